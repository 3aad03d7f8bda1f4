"""What the tables along a swept value share: their rows are slices, and not groups."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.group import Group, undecided_note
from market.analysis.groups.slices import Slice
from market.analysis.measures.rows import Row
from market.analysis.tables.far import with_far
from market.analysis.tables.fill_ins import with_fill_ins
from market.text import some_of

POOLED_SEEDS = "it pools runs that share their seeds, which --by or --where would keep apart"


def reasons_for_nulls(rows: Sequence[Row]) -> str:
    """Return a sentence for each `why_none` in these rows, with the rows that it is about."""
    names_by_reason = defaultdict(list)
    for row in rows:
        if row["why_none"]:
            name = f"{row['measure']} along {row['setting']} in {row['group']}"
            names_by_reason[row["why_none"]].append(name)
    sentences = [f"For {some_of(names)}: {reason}." for reason, names in names_by_reason.items()]
    return join_sentences(sentences)


def with_caveats(table: Table, slices: Sequence[Slice], groups: Sequence[Group]) -> Table:
    """Return the table with its undecided runs, stand-ins and fill-ins, where there are any."""
    measures = list(dict.fromkeys(row["measure"] for row in table.rows))
    table = table.with_note(undecided_note(groups, measures))

    # Slices along different settings can have one name, and then they have the same runs.
    wholes = list({piece.whole.name: piece.whole for piece in slices}.values())
    table = with_far(with_fill_ins(table, wholes), wholes)
    if any(row["undecided"] for row in table.rows):
        table = replace(table, columns=(*table.columns, "undecided"))
    return table
