"""Where a share of runs, such as the bubble rate, crosses a half along a swept value.

No curve is fitted. A logistic one has no estimate when the share jumps from 0 to 1, and its
interval takes the cells for independent, which they are not when they share seeds. The interval
here tests one cell at a time, so neither matters.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaincinv

from market.analysis.measures.unknowns import UNBOUNDED, Bounds, Readings

HALF = 0.5
TAIL = 0.025
MIN_RUNS_FOR_A_TEST = 6
"""Five runs can all agree by luck once in 32 times, which is more often than `TAIL`."""
REVERSAL_TAIL = 0.05
"""A share has clearly turned back if two cells' exact 90% intervals are the wrong way round."""

Cells = Mapping[float, Readings]
"""The runs' outcomes of 0 and 1 at each swept value."""


class Course(StrEnum):
    """What a share does along the swept values, in the words of the table."""

    RISES = "rises"
    FALLS = "falls"
    NEVER_ABOVE = "never above"
    NEVER_BELOW = "never below"
    NOT_MONOTONE = "not monotone"
    ONE_VALUE = "one value"
    UNKNOWN = "unknown"


class Crossing(NamedTuple):
    """The value at which a share crosses a half, or else the reason why there is none."""

    course: Course
    value: float | None = None
    interval: Bounds = UNBOUNDED
    """The 95% confidence interval. Its ends are swept values, or infinite."""
    undecided_bounds: Bounds | None = None
    """Where `value` may lie once the undecided runs are decided, if there are any."""
    why_none: str = ""


def find_crossing(cells: Cells) -> Crossing:
    """Return where the share crosses a half. The cells may come in any order."""
    cells = dict(sorted(cells.items()))
    crossing = _estimate({x: cell.values for x, cell in cells.items() if cell.values})
    extremes = []
    if any(cell.undecided for cell in cells.values()):
        extremes.append(_estimate({x: cell.lowest for x, cell in cells.items()}))
        extremes.append(_estimate({x: cell.highest for x, cell in cells.items()}))
    if any(extreme.course is not crossing.course for extreme in extremes):
        return Crossing(Course.UNKNOWN, why_none="any crossing depends on the undecided runs")
    if crossing.value is None:
        return crossing

    interval = _interval(cells, is_rising=crossing.course is Course.RISES)
    value = float(np.clip(crossing.value, *interval))
    possible = [value, *(extreme.value for extreme in extremes if extreme.value is not None)]
    undecided_bounds = Bounds(min(possible), max(possible)) if extremes else None
    return Crossing(crossing.course, value, interval, undecided_bounds)


def _estimate(outcomes: Mapping[float, list[float]]) -> Crossing:
    """Return where straight lines between the shares cross a half, once they are made monotone."""
    from scipy.optimize import isotonic_regression  # it is slow to import

    if len(outcomes) < 2:
        return Crossing(Course.ONE_VALUE, why_none="fewer than two values have runs")
    xs = np.array(list(outcomes))
    counts = np.array([len(cell) for cell in outcomes.values()])
    shares = np.array([np.mean(cell) for cell in outcomes.values()])
    span = f"from {xs[0]:g} to {xs[-1]:g}"
    if shares.max() <= HALF:
        return Crossing(Course.NEVER_ABOVE, why_none=f"the share is never above a half {span}")
    if shares.min() >= HALF:
        return Crossing(Course.NEVER_BELOW, why_none=f"the share is never below a half {span}")

    is_above = shares[shares != HALF] > HALF
    is_rising = bool(is_above[-1])
    if is_above[0] == is_above[-1]:
        return Crossing(Course.NOT_MONOTONE, why_none="the share crosses a half and comes back")

    # From here on the share rises, since a falling one is turned upside down.
    rising = shares if is_rising else 1 - shares
    fitted = isotonic_regression(rising, weights=counts).x
    fitted[np.isclose(fitted, HALF)] = HALF  # a mean of shares may miss it by rounding
    if _clearly_falls(rising, counts) or not fitted[0] < HALF < fitted[-1]:
        return Crossing(Course.NOT_MONOTONE, why_none="the share both rises and falls")

    course = Course.RISES if is_rising else Course.FALLS
    at_half = xs[fitted == HALF]
    if at_half.size:
        return Crossing(course, float(at_half[0] + at_half[-1]) / 2)
    first_above = int(np.argmax(fitted > HALF))
    neighbours = slice(first_above - 1, first_above + 1)
    return Crossing(course, float(np.interp(HALF, fitted[neighbours], xs[neighbours])))


def _clearly_falls(shares: np.ndarray, counts: np.ndarray) -> bool:
    """Return whether some cell's exact interval lies wholly below that of an earlier cell."""
    successes = (shares * counts).round()
    failures = counts - successes
    lows = np.where(successes > 0, betaincinv(successes, failures + 1, REVERSAL_TAIL), 0)
    highs = np.where(failures > 0, betaincinv(successes + 1, failures, 1 - REVERSAL_TAIL), 1)
    return bool((highs < np.maximum.accumulate(lows)).any())


def _interval(cells: Cells, is_rising: bool) -> Bounds:
    """Return the interval, by going in from each end while the share is clearly on its side.

    An end is wrong only if the first cell past the true crossing passes its test, which it does
    in at most 2.5% of studies. That holds however the cells depend on each other.
    """
    testable = [(x, cell) for x, cell in cells.items() if cell.run_count >= MIN_RUNS_FOR_A_TEST]
    low, high = UNBOUNDED
    for x, cell in testable:
        if not _is_clearly_on_one_side(cell, above=not is_rising):
            break
        low = x
    for x, cell in reversed(testable):
        if not _is_clearly_on_one_side(cell, above=is_rising):
            break
        high = x
    return Bounds(low, high)


def _is_clearly_on_one_side(cell: Readings, above: bool) -> bool:
    """Make the exact binomial test against a half, with every undecided run counted against it."""
    runs_against = cell.run_count - cell.values.count(1 if above else 0)
    return bool(bdtr(runs_against, cell.run_count, HALF) <= TAIL)
