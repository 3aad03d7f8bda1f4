"""Axes with round ticks, each a whole number of rows from the next."""

import math
from dataclasses import dataclass

LOG_FLOOR = 0.1
MOST_TICKS = 9


def round_step(span: float, most: int) -> float:
    """The smallest step of 1, 2 or 5 times a power of ten that makes at most `most` parts."""
    rough = span / max(most, 1)
    power = 10.0 ** math.floor(math.log10(rough))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= rough)


@dataclass(frozen=True)
class Axis:
    rows: int
    first: int
    """The tick at row 0, in steps."""
    step: float
    """Between ticks: an amount, or on a log axis so many powers of ten."""
    rows_a_step: int
    log: bool = False

    def place(self, value: float) -> float:
        """In rows above the bottom one."""
        value = math.log10(max(value, LOG_FLOOR)) if self.log else value
        return (value / self.step - self.first) * self.rows_a_step

    @property
    def labels(self) -> dict[int, str]:
        rows = range(0, self.rows, self.rows_a_step)
        ticks = {row: (self.first + row // self.rows_a_step) * self.step for row in rows}
        return {row: f"{10**tick if self.log else tick:g}" for row, tick in ticks.items()}


def value_axis(low: float, high: float, rows: int, *, log: bool = False) -> Axis:
    """Of those that hold the values, the one on which they take the most rows."""
    if log:
        low = math.log10(max(low, LOG_FLOOR))
        high = math.log10(max(high, LOG_FLOOR))
    high = high if high - low > 1e-6 else low + 1
    power = 10.0 ** math.floor(math.log10((high - low) / MOST_TICKS))
    steps = (1, 2, 5, 20) if log else [each * power for each in (1, 2, 2.5, 5, 10, 20, 25, 50, 100)]
    axes = []
    for step in steps:
        first = math.floor(low / step)
        parts = high / step - first
        rows_a_step = math.floor((rows - 0.51) / parts)
        if parts <= MOST_TICKS and rows_a_step >= 1:
            axes.append(Axis(rows, first, step, rows_a_step, log))
    readable = [axis for axis in axes if 2 <= axis.rows_a_step < rows] or axes
    fallback = Axis(rows, math.floor(low / steps[-1]), steps[-1], 1, log)
    return max(readable, key=_merit, default=fallback)


def _merit(axis: Axis) -> float:
    """Rows to a unit of value, less a third if there is no tick between the ends."""
    scale = axis.rows_a_step / axis.step
    return scale if len(axis.labels) > 2 else scale * 2 / 3
