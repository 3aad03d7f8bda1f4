"""Two groups tested against each other by Mann-Whitney, as in the paper's 3.3 and B.5."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from market.analysis.groups import Group, differing_settings
from market.analysis.measures import MEASURES, SEAT_MEASURES, Row
from market.analysis.statistics import known
from market.analysis.tables import Table
from market.errors import InputError, suggest

Alternative = Literal["two-sided", "greater", "less"]


def pick_two(groups: Sequence[Group], names: Sequence[str], ordered: bool) -> tuple[Group, Group]:
    """Each name is a group's, or a part of only one's. Two groups need no names, unless order matters."""
    if not names and not ordered and len(groups) == 2:
        return groups[0], groups[1]
    if len(names) != 2:
        listed = ", ".join(group.name for group in groups[:30])
        raise InputError(f"Name two groups with --group A --group B. The runs have: {listed}.")
    picked = []
    for name in names:
        found = [group for group in groups if group.name == name]
        found = found or [group for group in groups if name.lower() in group.name.lower()]
        if len(found) != 1:
            raise InputError(f"'{name}' is not one group. {suggest(name, (each.name for each in found or groups))}")
        picked += found
    if picked[0] is picked[1]:
        raise InputError(f"Both names mean {picked[0].name}. Name two different groups.")
    return picked[0], picked[1]


def comparison_table(
    first: Group, second: Group, measures: Sequence[str], alternative: Alternative, seat: int | None, named: bool
) -> Table:
    rows = [_compare(first, second, measure, alternative, seat) for measure in measures]
    columns = tuple(column for column in rows[0] if named or column not in ("group_a", "group_b", "seat"))
    note = f"A run is one observation. The groups differ in {', '.join(differing_settings(first.runs + second.runs))}."
    title = "Mann-Whitney U test" + (f" of seat {seat}" if seat else "")
    return Table(title, columns, rows, note.removesuffix(" The groups differ in ."))


def _compare(first: Group, second: Group, measure: str, alternative: Alternative, seat: int | None = None) -> Row:
    """`greater` tests whether the first group's values tend to be the larger."""
    from scipy.stats import mannwhitneyu

    a, b = (_observations(group, measure, seat) for group in (first, second))
    test = mannwhitneyu(a, b, alternative=alternative)
    return {
        "measure": measure,
        "seat": seat,
        "group_a": first.name,
        "group_b": second.name,
        "runs_a": len(a),
        "runs_b": len(b),
        "mean_a": float(np.mean(a)),
        "mean_b": float(np.mean(b)),
        "alternative": alternative,
        "u": float(test.statistic),
        "p": 1.0 if len({*a, *b}) == 1 else float(test.pvalue),
    }


def _observations(group: Group, measure: str, seat: int | None) -> list[float]:
    choices = MEASURES if seat is None else SEAT_MEASURES
    if measure not in choices:
        raise InputError(
            f"A {'run' if seat is None else 'seat'} has no measure '{measure}'. {suggest(measure, choices)}"
        )
    rows = group.run_rows if seat is None else [row for row in group.seat_rows if row["seat"] == seat]
    values = known(row[measure] for row in rows)
    if not values:
        whose = "" if seat is None else f" for seat {seat}"
        raise InputError(f"No finished run of {group.name} has a value of {measure}{whose}. Choose another measure.")
    return values
