"""Goes back to one answer of one seat, to question the seat or to draw that answer again.

    moment.py       what the seat was sent and what it said, copied out of the run's state
    recalled.py     the seat's model, behind a journal and a budget
    talk.py         a conversation that carries on from the answer
    arithmetic.py   what a rule or a stand-in says in place of that
    redraw.py       the same question under fresh seeds
    spread.py       the draws in words, and as a dot plot
    tables.py       the draws and the turns of a conversation as tables

Nothing here writes to a run, or uses its models, its meter or its seeds.
"""
