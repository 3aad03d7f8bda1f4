"""How much runs differ from each other: the entropy of their categories, and their spread.

Both come with a 95% confidence interval that holds for few runs.
"""

import itertools
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import entr, ndtri

from market.analysis.inference.intervals import (
    EQUALITY_TOLERANCE,
    NO_INTERVAL,
    Interval,
    farther_hump,
    student_interval,
)
from market.analysis.inference.trading_humps import TradingHumps
from market.analysis.measures.prices import Floats
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.unknowns import Bounds

# The entropy's interval comes from this many simulated samples at each step of each family.
SAMPLES = 1000
STEPS = 36
MIN_RUNS_FOR_SPREAD_INTERVAL = 5
"""Bonett's trimmed mean is not defined for fewer."""


class _Family(NamedTuple):
    """Some distributions over the categories in order of entropy, and what samples of them show."""

    entropies: Floats
    lowest_seen: Floats
    """The 2.5% quantile of the entropy in a sample."""
    highest_seen: Floats


def entropy(counts: Sequence[int]) -> float:
    """Return Shannon's entropy in bits, -sum p log2 p, where p are the categories' shares."""
    return float(_bits(np.array(counts) / sum(counts)))


def chance_of_differing(counts: Sequence[int]) -> float:
    """Return the share of pairs of runs that are in different categories (Simpson, 1949).

    Unlike the entropy, it is unbiased for any number of runs from two.
    """
    return 1 - sum(math.comb(count, 2) for count in counts) / math.comb(sum(counts), 2)


def entropy_bounds(counts: Sequence[int], undecided: int) -> Bounds:
    """Return the least and the most entropy that the runs can have, once all are decided."""
    concentrated = sorted(counts)
    concentrated[-1] += undecided
    spread_out = list(counts)
    for _ in range(undecided):
        spread_out[spread_out.index(min(spread_out))] += 1
    return Bounds(entropy(concentrated), entropy(spread_out))


def entropy_interval(counts: Sequence[int], undecided: int = 0) -> Interval:
    """Return the interval for the entropy of the distribution that the runs were drawn from.

    A sample's entropy is too low, because it misses rare categories, and a bootstrap repeats that
    fault. So this inverts a test, as Clopper and Pearson's interval does. It holds the entropy of
    every distribution for which the sample's is in neither tail of 2.5%.
    """
    run_count = sum(counts) + undecided
    if run_count < 2:
        return NO_INTERVAL
    seen = entropy_bounds(counts, undecided)
    low, high = seen
    for family in _simulated_families(run_count, len(counts)):
        is_not_too_even = family.lowest_seen <= seen.high + EQUALITY_TOLERANCE
        is_not_too_uneven = family.highest_seen >= seen.low - EQUALITY_TOLERANCE
        # The true ends lie between two steps, so each is taken one step further out.
        if is_not_too_even.any():
            last_step = np.flatnonzero(is_not_too_even)[-1]
            high = max(high, family.entropies[min(last_step + 1, STEPS - 1)])
        if is_not_too_uneven.any():
            first_step = np.flatnonzero(is_not_too_uneven)[0]
            low = min(low, family.entropies[max(first_step - 1, 0)])
    return Interval(Bounds(float(low), float(high)), Procedure.ENTROPY)


@lru_cache(maxsize=256)
def _simulated_families(run_count: int, category_count: int) -> list[_Family]:
    """Simulate samples of the distributions that have some common categories and some rare ones.

    Each family goes from having only its common categories to having all of its own equally often.
    """
    random = np.random.default_rng(0)
    bits_by_count = entr(np.arange(run_count + 1) / run_count) / math.log(2)
    # The entropy rises fastest at first, so the steps are smallest there.
    evenness = np.linspace(0, 1, STEPS)[:, None] ** 2
    families = []
    for common, used in itertools.combinations(range(1, category_count + 1), 2):
        only_common = (np.arange(used) < common) / common
        shares = (1 - evenness) * only_common + evenness / used
        samples = random.multinomial(run_count, shares, size=(SAMPLES, STEPS))
        seen = bits_by_count[samples].sum(axis=-1)
        lowest_seen = np.quantile(seen, 0.025, axis=0, method="lower")
        highest_seen = np.quantile(seen, 0.975, axis=0, method="higher")
        families.append(_Family(_bits(shares), lowest_seen, highest_seen))
    return families


def _bits(shares: Floats) -> Floats:
    bits: Floats = entr(shares).sum(axis=-1) / math.log(2)
    return bits + 0.0  # which turns -0.0 into 0.0


def spread_interval(values: Sequence[float], humps: Bounds | None) -> Interval:
    """Return the interval for the standard deviation of a measure between runs.

    With `humps`, it also allows for one more run in the farther hump, and for one fewer.
    """
    if len(values) < MIN_RUNS_FOR_SPREAD_INTERVAL:
        return NO_INTERVAL
    if not humps:
        if np.ptp(values) < EQUALITY_TOLERANCE:
            return NO_INTERVAL
        return Interval(_bonett_interval(values), Procedure.SPREAD)

    median = float(np.median(values))
    usual_values = sorted(values, key=lambda value: abs(value - median))[:-1]
    samples = (values, [*values, farther_hump(humps, values)], [*usual_values, median])
    intervals = [_interval_from_squares(sample) for sample in samples]
    is_trading = isinstance(humps, TradingHumps)
    # Trading's bubbles vary much in size, and a spread depends most on the largest. So it allows
    # for one of twice the usual size, and for a long tail, as Bonett's interval does.
    if is_trading:
        intervals.append(_interval_from_squares([*values, 2 * humps.high]))
        if np.ptp(values) >= EQUALITY_TOLERANCE:
            intervals.append(_bonett_interval(values))
    low = min(interval.low for interval in intervals)
    high = max(interval.high for interval in intervals)
    procedure = Procedure.TRADING_SPREAD if is_trading else Procedure.SPREAD_TWO_HUMPS
    return Interval(Bounds(low, high), procedure)


def _interval_from_squares(values: Sequence[float]) -> Bounds:
    """Return the roots of Student's interval for the variance, which is a mean of squares.

    Bonett's interval takes one run of a rare kind for a sign of endless tails, and this does not.
    """
    n = len(values)
    squares = (np.array(values) - np.mean(values)) ** 2 * n / (n - 1)
    low, high = student_interval(squares.tolist())
    return Bounds(math.sqrt(max(low, 0)), math.sqrt(high))


def _bonett_interval(values: Sequence[float]) -> Bounds:
    """Return Bonett's (2006) interval for a standard deviation, which allows for long tails.

    The variance lies in exp(ln(c s²) ± z c √((k - (n - 3) / n) / (n - 1))), where c = n / (n - z),
    and k is the kurtosis around a trimmed mean.
    """
    ordered = np.sort(values)
    n = ordered.size
    trimmed_count = min(int(n / (2 * math.sqrt(n - 4))), (n - 1) // 2)
    centre = ordered[trimmed_count : n - trimmed_count].mean()
    kurtosis = n * ((ordered - centre) ** 4).sum() / ((ordered - ordered.mean()) ** 2).sum() ** 2

    z = ndtri(0.975)
    c = n / (n - z)
    margin = z * c * math.sqrt((kurtosis - (n - 3) / n) / (n - 1))
    variance = c * ordered.var(ddof=1)
    return Bounds(math.sqrt(variance / math.exp(margin)), math.sqrt(variance * math.exp(margin)))
