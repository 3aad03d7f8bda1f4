"""95% confidence intervals for a measure's mean over runs, and for a paired difference.

Each one holds however the undecided runs turn out: its low end takes them at their lowest, and its
high end at their highest.

Many measures are bimodal, with one hump of calm runs and another of bubbles. A few runs can miss a
hump, and Student's interval is then far too narrow, so it is widened towards the unseen hump.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from market.analysis.inference.trading_humps import TradingHumps, trading_humps
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import YES_OR_NO, possible_values
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import UNBOUNDED, Bounds, Readings

# In a large bubble, a measure is about size * fundamental ** exponent. The sizes are near the
# largest group means in the authors' runs. In a calm run, all of these measures are near 0.
BUBBLE_SIZES = {
    # measure: (size, exponent)
    "rd": (6.0, 0),
    "rad": (6.0, 0),
    "rdmax": (15.0, 0),
    "gd": (4.0, 0),
    "gad": (5.0, 0),
    "iqr": (11.0, 1),
    "std": (6.0, 1),
    "forecast_error": (2.0, 1),
    "forecast_spread": (1.0, 1),
    "dispersion_error": (3.5, 2),
    "common_error": (4.5, 2),
}
# Values that lie closer together than this count as equal.
EQUALITY_TOLERANCE = 1e-12


class Interval(NamedTuple):
    """A 95% confidence interval, with the method that gave it."""

    bounds: Bounds
    procedure: Procedure | None
    """It is `None` where the runs give no interval."""


NO_INTERVAL = Interval(UNBOUNDED, None)


def modes_of(measure: str, runs: Sequence[Series]) -> Bounds | None:
    """Return the two values around which a bimodal measure clusters, or `None` if it has one."""
    if measure == "bias":  # the seats of one run tend to be biased together
        return possible_values(measure)
    first_run = runs[0]
    economy = first_run.settings.base_economy
    if not economy.can_bubble or not first_run.fundamental_known:
        return None
    if first_run.trading:
        return trading_humps(measure, runs)
    if measure == "earnings":
        return possible_values(measure)
    if measure not in BUBBLE_SIZES:
        return None
    size, exponent = BUBBLE_SIZES[measure]
    return Bounds(0.0, size * economy.fundamental**exponent)


def mean_interval(readings: Readings, measure: str, humps: Bounds | None = None) -> Interval:
    """Return the interval for a measure's mean over runs.

    A share of runs gets the exact binomial interval. Any other measure gets Student's, which is
    widened if `humps` are given.
    """
    if not readings.is_measurable:
        return NO_INTERVAL

    # The share of biased seats is a yes or no for the run, if the seats of every run agree.
    is_unanimous_bias = measure == "bias" and set(readings.values) <= {0, 1}
    if measure in YES_OR_NO or is_unanimous_bias:
        bounds = allowing_for_undecided(readings, exact_interval)
        return Interval(bounds, Procedure.CLOPPER_PEARSON)

    if readings.run_count < 2:
        return NO_INTERVAL
    if humps:
        is_trading = isinstance(humps, TradingHumps)

        def widened_interval(values: Sequence[float]) -> Bounds:
            unseen = list(humps) if is_trading else [farther_hump(humps, values)]
            return _widened_interval(values, unseen)

        bounds = allowing_for_undecided(readings, widened_interval)
        procedure = Procedure.TRADING_TWO_HUMPS if is_trading else Procedure.TWO_HUMPS
        return Interval(_clipped(bounds, possible_values(measure)), procedure)

    if _are_all_equal(readings):
        return NO_INTERVAL
    bounds = allowing_for_undecided(readings, student_interval)
    return Interval(_clipped(bounds, possible_values(measure)), Procedure.STUDENT)


def difference_interval(differences: Readings, gap: float | None) -> Interval:
    """Return the interval for the mean of paired differences.

    `gap` is how far apart the calm runs and the bubbles lie, if both kinds were seen. The interval
    then allows for one more pair in which only one of the two runs has a bubble.
    """
    if differences.run_count < 2:
        return NO_INTERVAL
    if gap:

        def widened_interval(values: Sequence[float]) -> Bounds:
            unseen_differences = np.clip(np.mean(values) + np.array([-gap, gap]), -gap, gap)
            return _widened_interval(values, unseen_differences.tolist())

        bounds = allowing_for_undecided(differences, widened_interval)
        return Interval(bounds, Procedure.PAIRED_TWO_HUMPS)

    if _are_all_equal(differences):
        return NO_INTERVAL
    return Interval(allowing_for_undecided(differences, student_interval), Procedure.STUDENT)


def student_interval(values: Sequence[float]) -> Bounds:
    """Return the interval mean ± t(0.975, n - 1) s / √n (Student, 1908)."""
    n = len(values)
    margin = stdtrit(n - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(n)
    centre = np.mean(values)
    return Bounds(float(centre - margin), float(centre + margin))


def exact_interval(outcomes: Sequence[float]) -> Bounds:
    """Return the exact interval for a share, from outcomes of 0 and 1 (Clopper and Pearson, 1934).

    It holds every share that leaves neither binomial tail under 2.5%. With x successes in n, its
    ends are the beta quantiles B(0.025; x, n - x + 1) and B(0.975; x + 1, n - x).
    """
    successes = sum(outcomes)
    failures = len(outcomes) - successes
    low = betaincinv(successes, failures + 1, 0.025) if successes else 0.0
    high = betaincinv(successes + 1, failures, 0.975) if failures else 1.0
    return Bounds(float(low), float(high))


def paired_shares_interval(first: Sequence[float], second: Sequence[float]) -> Bounds:
    """Return the interval for the first share minus the second, from paired outcomes of 0 and 1.

    It is Wald's interval, mean ± z(0.975) s / √n, after one pair has been added that differs in
    each direction (Bonett and Price, 2012).
    """
    differences = np.append(np.subtract(first, second), [1, -1])
    margin = ndtri(0.975) * differences.std() / math.sqrt(differences.size)
    centre = differences.mean()
    return _clipped(Bounds(float(centre - margin), float(centre + margin)), Bounds(-1.0, 1.0))


def allowing_for_undecided(
    readings: Readings, interval_of: Callable[[Sequence[float]], Bounds]
) -> Bounds:
    """Return the widest interval that `interval_of` gives as the undecided runs go low or high.

    An end is infinite if an undecided run has no bound on that side.
    """
    low, high = UNBOUNDED
    if np.isfinite(readings.lowest).all():
        low = interval_of(readings.lowest).low
    if np.isfinite(readings.highest).all():
        high = interval_of(readings.highest).high
    return Bounds(low, high)


def _widened_interval(values: Sequence[float], unseen: Sequence[float]) -> Bounds:
    """Return Student's interval, stretched towards each `unseen` value as if it had been seen once.

    For values of 0 and 1 this comes close to the exact interval, as Agresti and Coull's does.
    """
    low, high = student_interval(values)
    for value in unseen:
        with_value = student_interval([*values, value])
        if value > np.mean(values):
            high = max(high, with_value.high)
        else:
            low = min(low, with_value.low)
    return Bounds(low, high)


def farther_hump(humps: Bounds, values: Sequence[float]) -> float:
    centre = float(np.mean(values))
    return max(humps, key=lambda hump: abs(hump - centre))


def _are_all_equal(readings: Readings) -> bool:
    """Return whether every run has one value. Such runs show no variance, and give no interval."""
    return not readings.undecided and bool(np.ptp(readings.values) < EQUALITY_TOLERANCE)


def _clipped(bounds: Bounds, possible: Bounds) -> Bounds:
    return Bounds(max(bounds.low, possible.low), min(bounds.high, possible.high))
