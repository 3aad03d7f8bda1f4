"""Every table about stand-ins says how often they were far from all that they have seen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group
from market.analysis.measures.series import far_share

KEYS = ("group", "run", "seat", "model")
LEGEND = (
    "Stand-ins played here, and not the models or people that they learned from. Far is the share "
    "of their forecasts made far from anything that they had seen."
)


def with_far(table: Table, groups: Sequence[Group]) -> Table:
    """A row gets the share for whatever it names: a group, a run, a seat or a model."""
    if far_share(series for group in groups for series in group.runs) is None:
        return table
    keys = [key for key in KEYS if key in table.all_columns]
    far = Counter[tuple[object, ...]]()
    given = Counter[tuple[object, ...]]()
    for group in groups:
        for series in (
            (*group.runs, *group.left_out, *group.copies) if "run" in keys else group.runs
        ):
            for span, counts in series.far.items():
                names = {"group": group.name, "run": series.run, "seat": span.seat}
                names["model"] = span.occupant.short_name
                whose = tuple(names[key] for key in keys)
                far[whose] += counts[0]
                given[whose] += counts[1]
    rows = []
    for row in table.rows:
        whose = tuple(row[key] for key in keys)
        rows.append(row | {"far": far[whose] / given[whose] if given[whose] else None})
    return replace(
        table, columns=(*table.columns, "far"), rows=rows, legend=f"{table.legend} {LEGEND}".strip()
    )
