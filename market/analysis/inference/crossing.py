"""Where a share of runs, such as the bubble rate, crosses a half along a swept value.

No curve is fitted. A logistic one has no estimate when the share jumps from 0 to 1, and its
interval takes the cells for independent, which they are not when they share seeds. The interval
here tests one cell at a time, so neither matters.
"""

from collections.abc import Mapping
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


class Crossing(NamedTuple):
    """The value at which a share crosses a half, or else the reason why there is none."""

    value: float | None = None
    is_rising: bool | None = None
    interval: Bounds = UNBOUNDED
    """The 95% confidence interval. Its ends are swept values, or infinite."""
    undecided_bounds: Bounds | None = None
    """Where `value` may lie once the undecided runs are decided, if there are any."""
    why_none: str = ""


def find_crossing(cells: Cells) -> Crossing:
    """Return where the share crosses a half. The cells may come in any order."""
    cells = dict(sorted(cells.items()))
    crossing = _estimate({x: cell.values for x, cell in cells.items() if cell.values})
    if crossing.value is None:
        if any(cell.undecided for cell in cells.values()):
            return Crossing(why_none=f"{crossing.why_none}, in the decided runs")
        return crossing

    interval = _interval(cells, bool(crossing.is_rising))
    value = float(np.clip(crossing.value, *interval))
    crossing = crossing._replace(value=value, interval=interval)
    if not any(cell.undecided for cell in cells.values()):
        return crossing

    possible_values = [value]
    for outcomes in (
        {x: cell.lowest for x, cell in cells.items()},
        {x: cell.highest for x, cell in cells.items()},
    ):
        extreme = _estimate(outcomes)
        if extreme.value is None or extreme.is_rising != crossing.is_rising:
            return Crossing(why_none="any crossing depends on the undecided runs")
        possible_values.append(extreme.value)
    return crossing._replace(undecided_bounds=Bounds(min(possible_values), max(possible_values)))


def _estimate(outcomes: Mapping[float, list[float]]) -> Crossing:
    """Return where straight lines between the shares cross a half, once they are made monotone."""
    from scipy.optimize import isotonic_regression  # it is slow to import

    if len(outcomes) < 2:
        return Crossing(why_none="fewer than two values have runs")
    xs = np.array(list(outcomes))
    counts = np.array([len(cell) for cell in outcomes.values()])
    shares = np.array([np.mean(cell) for cell in outcomes.values()])
    span = f"from {xs[0]:g} to {xs[-1]:g}"
    if shares.max() <= HALF:
        return Crossing(why_none=f"the share is never above a half {span}")
    if shares.min() >= HALF:
        return Crossing(why_none=f"the share is never below a half {span}")

    is_above = shares[shares != HALF] > HALF
    is_rising = bool(is_above[-1])
    if is_above[0] == is_above[-1]:
        return Crossing(why_none="the share is not monotone, as it crosses a half and comes back")

    # From here on the share rises, since a falling one is turned upside down.
    rising = shares if is_rising else 1 - shares
    fitted = isotonic_regression(rising, weights=counts).x.round(12)
    if _clearly_falls(rising, counts) or not fitted[0] < HALF < fitted[-1]:
        return Crossing(why_none="the share is not monotone, as it both rises and falls")

    at_half = xs[fitted == HALF]
    if at_half.size:
        return Crossing(float(at_half[0] + at_half[-1]) / 2, is_rising)
    first_above = int(np.argmax(fitted > HALF))
    neighbours = slice(first_above - 1, first_above + 1)
    return Crossing(float(np.interp(HALF, fitted[neighbours], xs[neighbours])), is_rising)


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
