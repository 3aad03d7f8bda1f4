"""What the tables along a swept value share: their rows are slices, and not groups."""

from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.grouping import Group, undecided_note
from market.analysis.groups.slices import Slice
from market.analysis.tables.far import with_far
from market.analysis.tables.fill_ins import with_fill_ins
from market.text import some_of

POOLED_SEEDS = "it pools runs that share their seeds, which --by or --where would keep apart"


def with_caveats(table: Table, slices: Sequence[Slice], groups: Sequence[Group]) -> Table:
    """Return the table with the reasons for its nulls, and with any stand-ins and fill-ins.

    Its rows have a `group`, a `setting`, a `measure`, and a `why_none` that may be `None`.
    """
    rows_by_reason: dict[str, list[str]] = {}
    for row in table.rows:
        if row["why_none"]:
            name = f"{row['group']} along {row['setting']}"
            if any(other["measure"] != row["measure"] for other in table.rows):
                name = f"{row['measure']} in {name}"
            rows_by_reason.setdefault(row["why_none"], []).append(name)
    sentences = [f"For {some_of(names)}, {reason}." for reason, names in rows_by_reason.items()]
    measures = list(dict.fromkeys(row["measure"] for row in table.rows))
    sentences.append(undecided_note(groups, measures))
    table = table.with_note(join_sentences(sentences))

    # Slices along different settings can have one name, and then they have the same runs.
    wholes = list({piece.whole.name: piece.whole for piece in slices}.values())
    table = with_far(with_fill_ins(table, wholes), wholes)
    if any(row["undecided"] for row in table.rows):
        table = replace(table, columns=(*table.columns, "undecided"))
    return table
