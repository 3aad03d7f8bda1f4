"""The tools that a language model may call before it answers.

    setting.py      the `tools` setting
    names.py        how a tool is written, and the pinning of a user's file by its hash
    calculator.py   the one shipped tool
    toolbox.py      describes a seat's tools to its model, and runs them

`prompts/tool_calls.py` reads a call out of a reply, and `prompts/tool_turns.py` puts the calls and
their results into the next request. `play/tool_rounds.py` records each before the next is made.
"""
