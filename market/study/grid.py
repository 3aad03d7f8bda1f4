"""Lists the combinations of swept values that a study plays."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

from market.errors import InputError
from market.settings.plan import Table
from market.study.condition import KEY, read_condition
from market.study.sweep import variables_in
from market.text import label_key

MAX_CELLS = 2000
MAX_COMBINATIONS = 50_000
"""The most combinations on which a sweep's `where` is tested."""


def split_off_condition(table: Table) -> tuple[Table, object]:
    """Return a study's table without its sweep's `where`, and that `where` or else `None`."""
    if KEY in map(label_key, table):
        raise InputError("where belongs to the sweep. Move it under [sweep].")
    condition = None
    rest = dict(table)
    for key, sweep in table.items():
        if label_key(key) != "sweep" or not isinstance(sweep, dict):
            continue
        rest[key] = {}
        for name, value in sweep.items():
            # A study may have a variable of its own that is called `where`.
            is_variable = isinstance(value, list) and name in variables_in(table)
            if label_key(name) != KEY or is_variable:
                rest[key][name] = value
            elif condition is None:
                condition = value
            else:
                raise InputError("[sweep] where is given twice. Join the two with and.")
    return rest, condition


def points_of(
    sweep: Mapping[str, list[Any]], written_condition: object, fixed: Table, group_count: int
) -> list[Table]:
    """Return each combination of swept values that meets the condition, if there is one.

    `fixed` has the command line's settings. They are no longer swept, but a condition may use them.
    """
    combination_count = math.prod(map(len, sweep.values()))
    if written_condition is None:
        _check_cell_count(group_count * combination_count)
    elif combination_count > MAX_COMBINATIONS:
        raise InputError(
            f"The swept values have more than {MAX_COMBINATIONS:,} combinations, before where "
            "leaves any out. Sweep fewer values."
        )

    points = []
    for values in itertools.product(*sweep.values()):
        points.append(dict(zip(sweep, values, strict=True)))
    if written_condition is None:
        return points

    condition = read_condition(written_condition, [*sweep, *fixed])
    points = [point for point in points if condition.holds(fixed | point)]
    condition.check_values(sweep)
    if not points:
        raise InputError(
            f"No combination of the swept values meets where = {condition.written!r}. Change the "
            "condition, or the values."
        )
    _check_cell_count(group_count * len(points))
    return points


def _check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(
            f"The groups and the swept values combine into more than {MAX_CELLS:,} markets. Use "
            "fewer groups, or sweep fewer values."
        )
