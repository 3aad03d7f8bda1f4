"""The column `filled`: how many answers were put in for people who did not answer in time.

Every table about runs with fill-ins has it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.fill_ins import fill_in_legend
from market.analysis.groups.group import Group, runs_of
from market.analysis.tables.far import KEY_COLUMNS, RowKey, row_key


def with_fill_ins(table: Table, groups: Sequence[Group], finished_only: bool = False) -> Table:
    """Return the table with the column `filled`, or unchanged if nobody was absent.

    A row gets the count for whatever it is about: a group, a run, a seat or a model.
    `finished_only` says that the table takes nothing from the runs that a group leaves out.
    """
    key_columns = [column for column in (*KEY_COLUMNS, "label") if column in table.all_columns]
    counts: Counter[RowKey] = Counter()
    unknown: set[RowKey] = set()
    for group in groups:
        runs = group.runs if finished_only else group.every_run
        for series in runs:
            for span in series.spans:
                key = row_key(key_columns, group, series, span)
                counts[key] += series.fill_ins(span)
                if series.marks is None:  # outside data do not say what was filled in
                    unknown.add(key)
    if not counts.total():
        return table

    table = replace(table, legend=join_sentences([table.legend, fill_in_legend(runs_of(groups))]))
    if "filled" in table.columns:
        return table
    rows = []
    for row in table.rows:
        key = tuple(row[column] for column in key_columns)
        rows.append(row | {"filled": None if key in unknown else counts.get(key)})
    return replace(table, columns=(*table.columns, "filled"), rows=rows)
