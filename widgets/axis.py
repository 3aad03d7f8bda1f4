"""Chooses a chart's value axis, so that its ticks are round numbers and evenly spaced in rows."""

import math
from dataclasses import dataclass

LOG_FLOOR = 0.1
"""A log axis draws smaller values as this one, since a price can be zero."""
MAX_TICK_INTERVALS = 9
MIN_SPAN = 1e-6
"""Values that lie closer together than this count as one value."""
LINEAR_STEP_FACTORS = (1, 2, 2.5, 5, 10, 20, 25, 50, 100)
"""The steps to try on a linear axis, as multiples of a power of ten."""
LOG_STEPS = (1, 2, 5, 20)
"""The steps to try on a log axis, in powers of ten."""


def round_step(span: float, max_intervals: int) -> float:
    """Return the smallest round step that cuts `span` into at most `max_intervals` intervals.

    A round step is 1, 2 or 5 times a power of ten. For example, `round_step(51, 11)` is 5.
    """
    exact_step = span / max(max_intervals, 1)
    power_of_ten = 10.0 ** math.floor(math.log10(exact_step))
    for factor in (1, 2, 5):
        if factor * power_of_ten >= exact_step:
            return factor * power_of_ten
    return 10 * power_of_ten


@dataclass(frozen=True)
class Axis:
    """A vertical axis that maps values to rows. Row 0 is at the bottom, and always has a tick."""

    rows: int
    first_tick: int
    """The tick at row 0, as a multiple of `step`."""
    step: float
    """The distance between two ticks. On a log axis it is in powers of ten."""
    rows_per_step: int
    log: bool = False

    def place(self, value: float) -> float:
        """Return the row of `value`. It may be fractional, and may lie beyond the axis."""
        if self.log:
            value = _floored_log10(value)
        return (value / self.step - self.first_tick) * self.rows_per_step

    def holds(self, value: float) -> bool:
        """Return whether `value` lies in one of the rows, each of which reaches half a row out."""
        return -0.5 <= self.place(value) <= self.rows - 0.5

    @property
    def labels(self) -> dict[int, str]:
        """The text of each tick, by row."""
        labels = {}
        for row in range(0, self.rows, self.rows_per_step):
            tick = (self.first_tick + row // self.rows_per_step) * self.step
            value = 10**tick if self.log else tick
            labels[row] = f"{value:g}"
        return labels


def value_axis(low: float, high: float, rows: int, *, log: bool = False) -> Axis:
    """Return the axis with round ticks that spreads `low` to `high` over the most rows."""
    if log:
        low = _floored_log10(low)
        high = _floored_log10(high)
    is_a_range = high - low > MIN_SPAN
    if not is_a_range:
        high = low + 1

    steps = _steps_to_try(high - low, log)
    # A row reaches half a row past its centre, so the highest value may lie just under half a
    # row above the top row, which is number `rows - 1`.
    highest_row = rows - 0.51
    candidates = []
    for step in steps:
        first_tick = math.floor(low / step)
        intervals = high / step - first_tick
        rows_per_step = math.floor(highest_row / intervals)
        if intervals <= MAX_TICK_INTERVALS and rows_per_step >= 1:
            candidates.append(Axis(rows, first_tick, step, rows_per_step, log))
    if not candidates:
        widest_step = steps[-1]
        return Axis(rows, math.floor(low / widest_step), widest_step, 1, log)

    # An axis reads best with at least two ticks, and a blank row between them.
    readable = [axis for axis in candidates if 2 <= axis.rows_per_step < rows]
    return max(readable or candidates, key=_score)


def _floored_log10(value: float) -> float:
    return math.log10(max(value, LOG_FLOOR))


def _steps_to_try(span: float, log: bool) -> list[float]:
    """Return the round steps that might suit an axis of this span, the smallest first."""
    if log:
        return list(LOG_STEPS)
    power_of_ten = 10.0 ** math.floor(math.log10(span / MAX_TICK_INTERVALS))
    return [factor * power_of_ten for factor in LINEAR_STEP_FACTORS]


def _score(axis: Axis) -> float:
    """Rate an axis by its rows per unit of value, less a third if it has under three ticks."""
    rows_per_unit = axis.rows_per_step / axis.step
    if len(axis.labels) > 2:
        return rows_per_unit
    return rows_per_unit * 2 / 3
