"""The column `far`: how often stand-ins forecast in situations unlike any that they learned from.

Every table about runs with stand-ins has it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group
from market.analysis.measures.series import Series, far_share
from market.record.spans import Span

# The columns that can say what a row is about.
KEY_COLUMNS = ("group", "run", "seat", "model")
LEGEND = (
    "Stand-ins played here, and not the models or people that they learned from. Far is the share "
    "of their forecasts made far from anything that they had seen."
)

RowKey = tuple[object, ...]


def with_far(table: Table, groups: Sequence[Group]) -> Table:
    """Return the table with the column `far`, or unchanged if no stand-in played.

    A row gets the share for whatever it is about: a group, a run, a seat or a model.
    """
    if all(far_share(group.runs) is None for group in groups):
        return table
    key_columns = [column for column in KEY_COLUMNS if column in table.all_columns]
    far_answers, all_answers = _count_answers(groups, key_columns)

    rows = []
    for row in table.rows:
        key = tuple(row[column] for column in key_columns)
        share = far_answers[key] / all_answers[key] if all_answers[key] else None
        rows.append(row | {"far": share})
    legend = f"{table.legend} {LEGEND}".strip()
    return replace(table, columns=(*table.columns, "far"), rows=rows, legend=legend)


def row_key(key_columns: Sequence[str], group: Group, series: Series, span: Span) -> RowKey:
    """Return the values of `key_columns` in the row to which a span's answers belong."""
    cells = {
        "group": group.name,
        "run": series.run,
        "seat": span.seat,
        "model": span.occupant.short_name,
        "label": span.occupant.label,
    }
    return tuple(cells[column] for column in key_columns)


def _count_answers(
    groups: Sequence[Group], key_columns: Sequence[str]
) -> tuple[Counter[RowKey], Counter[RowKey]]:
    """Count the stand-ins' far answers, and all their answers, by the values of `key_columns`."""
    far_answers: Counter[RowKey] = Counter()
    all_answers: Counter[RowKey] = Counter()
    for group in groups:
        runs = group.runs
        if "run" in key_columns:
            # A table of single runs may also list those that the means leave out.
            runs = [*group.every_run, *group.copies]
        for series in runs:
            for span, (far_count, answer_count) in series.far.items():
                key = row_key(key_columns, group, series, span)
                far_answers[key] += far_count
                all_answers[key] += answer_count
    return far_answers, all_answers
