"""95% intervals for a measure's mean over runs, and for a paired difference.

Each one holds however the undecided runs turn out: its low end takes them at their lowest, and its
high end at their highest.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import YES_OR_NO, limits
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import UNBOUNDED, Bounds, Readings

BUBBLE_SIZES = {
    # Each measure in a large bubble, about the largest group mean in the authors' runs, and the
    # power of the fundamental with which it scales. In a calm run, all of these are near 0.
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
SAME = 1e-12


class Interval(NamedTuple):
    bounds: Bounds
    procedure: Procedure | None
    """`None` where the runs give no interval."""


NO_INTERVAL = Interval(UNBOUNDED, None)


def humps_of(measure: str, runs: Sequence[Series]) -> Bounds | None:
    """The two far-apart values around which such runs can cluster, if the measure has them."""
    if measure == "bias":  # the seats of one run tend to be biased together
        return limits(measure)
    first = runs[0]
    economy = first.settings.base_economy
    if not economy.can_bubble or not first.fundamental_known:
        return None
    if measure == "earnings":
        return limits(measure)
    if measure not in BUBBLE_SIZES:
        return None
    size, power = BUBBLE_SIZES[measure]
    return Bounds(0.0, size * economy.fundamental**power)


def mean_interval(readings: Readings, measure: str, humps: Bounds | None = None) -> Interval:
    """The interval for a measure's mean. Without `humps`, any but a share's is plain Student's."""
    if not readings.is_measurable:
        return NO_INTERVAL
    # A share of seats is a yes or no for the run, if the seats of every run agree.
    if measure in YES_OR_NO or (measure == "bias" and set(readings.values) <= {0, 1}):
        return Interval(_covering(readings, exact_interval), Procedure.CLOPPER_PEARSON)
    if len(readings.lowest) < 2:
        return NO_INTERVAL
    if humps:
        bounds = _covering(readings, lambda values: widened(values, [_farther(humps, values)]))
        return Interval(_within(bounds, limits(measure)), Procedure.TWO_HUMPS)
    if _are_all_alike(readings):
        return NO_INTERVAL
    bounds = _covering(readings, student_interval)
    return Interval(_within(bounds, limits(measure)), Procedure.STUDENT)


def difference_interval(differences: Readings, gap: float | None) -> Interval:
    """The interval for the mean of paired differences.

    `gap` is how far apart the calm runs and the bubbles lie, if both kinds were seen.
    """
    if len(differences.lowest) < 2:
        return NO_INTERVAL
    if gap:

        def with_one_more_pair(values: Sequence[float]) -> Bounds:
            flips = np.clip(np.mean(values) + np.array([-gap, gap]), -gap, gap)
            return widened(values, flips.tolist())

        return Interval(_covering(differences, with_one_more_pair), Procedure.PAIRED_TWO_HUMPS)
    if _are_all_alike(differences):
        return NO_INTERVAL
    return Interval(_covering(differences, student_interval), Procedure.STUDENT)


def student_interval(values: Sequence[float]) -> Bounds:
    """mean ± t(0.975, n - 1) s / √n (Student, 1908)."""
    margin = stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(len(values))
    return Bounds(float(np.mean(values) - margin), float(np.mean(values) + margin))


def widened(values: Sequence[float], unseen: Sequence[float]) -> Bounds:
    """Student's interval, stretched towards each `unseen` value as if it had been seen once.

    For values of 0 and 1 this comes close to the exact interval, as Agresti and Coull's does.
    """
    low, high = student_interval(values)
    for value in unseen:
        with_it = student_interval([*values, value])
        if value > np.mean(values):
            high = max(high, with_it.high)
        else:
            low = min(low, with_it.low)
    return Bounds(low, high)


def exact_interval(outcomes: Sequence[float]) -> Bounds:
    """The shares that leave neither binomial tail under 2.5% (Clopper and Pearson, 1934)."""
    yes = sum(outcomes)
    no = len(outcomes) - yes
    low = betaincinv(yes, no + 1, 0.025) if yes else 0.0
    high = betaincinv(yes + 1, no, 0.975) if no else 1.0
    return Bounds(float(low), float(high))


def paired_shares_interval(first: Sequence[float], second: Sequence[float]) -> Bounds:
    """For the first share less the second, from pairs of 0 and 1 (Bonett and Price, 2012).

    It is Wald's interval, after one pair has been added that differs each way.
    """
    differences = np.append(np.subtract(first, second), [1, -1])
    margin = ndtri(0.975) * differences.std() / math.sqrt(differences.size)
    centre = differences.mean()
    return _within(Bounds(float(centre - margin), float(centre + margin)), Bounds(-1.0, 1.0))


def _covering(readings: Readings, interval_of: Callable[[Sequence[float]], Bounds]) -> Bounds:
    low, high = UNBOUNDED
    if np.isfinite(readings.lowest).all():
        low = interval_of(readings.lowest).low
    if np.isfinite(readings.highest).all():
        high = interval_of(readings.highest).high
    return Bounds(low, high)


def _farther(humps: Bounds, values: Sequence[float]) -> float:
    centre = float(np.mean(values))
    return max(humps, key=lambda hump: abs(hump - centre))


def _are_all_alike(readings: Readings) -> bool:
    """Equal values do not show how values vary, so they give no interval."""
    return not readings.undecided and bool(np.ptp(readings.values) < SAME)


def _within(bounds: Bounds, possible: Bounds) -> Bounds:
    return Bounds(max(bounds.low, possible.low), min(bounds.high, possible.high))
