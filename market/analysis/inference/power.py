"""The power of `spirits compare`'s two tests, and the fewest runs that reach a goal."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, ndtr, stdtrit, xlogy

from market.analysis.inference.two_groups import Alternative
from market.errors import InputError

MOST_RUNS = 2000
SAWTOOTH = 10
"""A test of counts can lose power with one more run, so the search looks this much further back."""


@dataclass(frozen=True)
class Goal:
    power: float = 0.8
    level: float = 0.05
    alternative: Alternative = "two-sided"

    def __post_init__(self) -> None:
        if not 0 < self.level < self.power < 1:
            raise InputError(
                f"A power of {self.power:g} at a level of {self.level:g} makes no sense. Give "
                "shares, such as 0.8 and 0.05."
            )

    @property
    def tail(self) -> float:
        """With groups of one size, the two-sided p of both tests is twice the smaller tail."""
        level = self.level * (1 + 1e-9)
        return level / 2 if self.alternative == "two-sided" else level

    def in_the_direction_of(self, difference: float) -> "Goal":
        """The same test, counting only the rejections that give B less A this sign."""
        if self.alternative != "two-sided":
            return self
        return Goal(self.power, self.level / 2, "less" if difference > 0 else "greater")

    def power_of(self, finds_a_less: ArrayLike, finds_a_greater: ArrayLike) -> float:
        """The mean power, from the chances of rejecting in each tail."""
        less = 0 if self.alternative == "greater" else np.mean(np.asarray(finds_a_less))
        greater = 0 if self.alternative == "less" else np.mean(np.asarray(finds_a_greater))
        return float(min(less + greater, 1))


def fisher_power(a: ArrayLike, b: ArrayLike, runs: int, goal: Goal) -> float:
    """The exact power of Fisher's test for shares `a` and `b`, or its mean over arrays of them."""
    chances_a, chances_b = (np.exp(_log_binomial(runs, share)) for share in (a, b))
    limits = _fisher_limits(runs, goal.tail)

    def finds_greater(higher: NDArray[np.float64], lower: NDArray[np.float64]) -> ArrayLike:
        chance_of_fewer = lower.cumsum(axis=1) - lower
        return np.asarray((higher * chance_of_fewer[:, limits]).sum(axis=1))

    return goal.power_of(finds_greater(chances_b, chances_a), finds_greater(chances_a, chances_b))


def _log_binomial(runs: int, shares: ArrayLike) -> NDArray[np.float64]:
    """The log chance of each count, in a row for each share. scipy's `binom` is far slower."""
    yes = np.arange(runs + 1)
    no = runs - yes
    column = np.reshape(shares, (-1, 1))
    log_ways = gammaln(runs + 1) - gammaln(yes + 1) - gammaln(no + 1)
    return np.asarray(log_ways + xlogy(yes, column) + xlogy(no, 1 - column))


@lru_cache(maxsize=256)
def _fisher_limits(runs: int, tail: float) -> NDArray[np.intp]:
    """For each count in one group, the count in the other below which the test rejects."""
    counts = np.arange(runs + 1)
    [log_ways] = _log_binomial(runs, 0.5)
    limits = np.zeros(runs + 1, np.intp)
    for total in range(2 * runs + 1):
        first = counts[max(total - runs, 0) : total + 1]
        logs = log_ways[first] + log_ways[total - first]
        null = np.exp(logs - logs.max())
        upper_tails = null[::-1].cumsum()[::-1] / null.sum()
        limits[first[upper_tails <= tail]] += 1
    return limits


def shift_power(shifts: ArrayLike, runs: int, goal: Goal) -> float:
    """The mean power of Mann-Whitney's test if normal B lies `shifts` standard deviations above A.

    It is that of a t-test with 3/π as many runs (Hodges and Lehmann, 1956), less a half for the
    coarseness of ranks.
    """
    if math.comb(2 * min(runs, 50), min(runs, 50)) * goal.tail < 1:
        return 0.0  # not even two groups with no overlap would be significant
    worth = runs * 3 / math.pi - 0.5
    freedom = 2 * worth - 2
    critical = stdtrit(freedom, 1 - goal.tail)
    centres = np.asarray(shifts) * math.sqrt(worth / 2)
    # Johnson and Welch's (1940) normal approximation to the non-central t.
    spread = math.sqrt(1 + critical**2 / (2 * freedom))
    return goal.power_of(ndtr((centres - critical) / spread), ndtr((-centres - critical) / spread))


def fewest_runs(power_with: Callable[[int], float], goal: Goal, least: int = 2) -> int | None:
    """The fewest runs of each group that reach the goal. `None` if `MOST_RUNS` are too few."""
    is_enough = cache(lambda runs: power_with(runs) >= goal.power)
    low = high = least
    while not is_enough(high):
        if high == MOST_RUNS:
            return None
        low, high = high, min(2 * high, MOST_RUNS)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return next(filter(is_enough, range(max(high - SAWTOOTH, least), high + 1)))
