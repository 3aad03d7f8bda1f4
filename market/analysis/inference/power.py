"""The power of `spirits compare`'s two tests, and the fewest runs that reach a goal.

Groups A and B have the same number of runs throughout.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, ndtr, stdtrit, xlogy

from market.analysis.inference.two_groups import Alternative
from market.analysis.measures.prices import Floats
from market.errors import InputError

MAX_RUNS = 2000
# The power of a test of counts is a sawtooth: one more run can lower it. So after its bisection,
# the search also tries this many smaller sizes.
SAWTOOTH_WIDTH = 10


@dataclass(frozen=True)
class Goal:
    """The power that a study should have, in a test with this level and alternative."""

    power: float = 0.8
    level: float = 0.05
    alternative: Alternative = "two-sided"

    def __post_init__(self) -> None:
        if not 0 < self.level < self.power < 1:
            raise InputError(
                f"A power of {self.power:g} at a level of {self.level:g} cannot be planned for. "
                "Both must lie between 0 and 1, with the power above the level, such as 0.8 and "
                "0.05."
            )

    @property
    def tail(self) -> float:
        """The probability in one tail at or below which the test rejects.

        With groups of one size, the two-sided p of both tests is twice the smaller tail.
        """
        level = self.level * (1 + 1e-9)  # a p of exactly the level rejects, despite rounding
        return level / 2 if self.alternative == "two-sided" else level

    def in_the_direction_of(self, difference: float) -> "Goal":
        """Return the same test, counting only the rejections that give B minus A this sign."""
        if self.alternative != "two-sided":
            return self
        return Goal(self.power, self.level / 2, "less" if difference > 0 else "greater")

    def power_of(self, finds_a_less: ArrayLike, finds_a_greater: ArrayLike) -> float:
        """Return the mean power, given the chances of rejecting in each tail."""
        power = 0.0
        if self.alternative != "greater":
            power += float(np.mean(np.asarray(finds_a_less)))
        if self.alternative != "less":
            power += float(np.mean(np.asarray(finds_a_greater)))
        return min(power, 1.0)


def fisher_power(share_a: ArrayLike, share_b: ArrayLike, runs: int, goal: Goal) -> float:
    """Return the exact power of Fisher's test for two shares, or its mean over arrays of them.

    It is the sum of P(x) P(y) over the pairs of binomial counts (x, y) at which the test rejects.
    """
    chances_a = np.exp(_log_binomial(runs, share_a))
    chances_b = np.exp(_log_binomial(runs, share_b))
    limits = _rejection_limits(runs, goal.tail)

    def chance_of_finding_greater(chances: Floats, other_chances: Floats) -> ArrayLike:
        other_has_fewer_than = other_chances.cumsum(axis=1) - other_chances
        return np.asarray((chances * other_has_fewer_than[:, limits]).sum(axis=1))

    return goal.power_of(
        finds_a_less=chance_of_finding_greater(chances_b, chances_a),
        finds_a_greater=chance_of_finding_greater(chances_a, chances_b),
    )


def _log_binomial(runs: int, shares: ArrayLike) -> Floats:
    """Return the log probability of each count from 0 to `runs`, in a row for each share.

    scipy's `binom` gives the same, but is far slower.
    """
    successes = np.arange(runs + 1)
    failures = runs - successes
    share_column = np.reshape(shares, (-1, 1))
    log_ways = gammaln(runs + 1) - gammaln(successes + 1) - gammaln(failures + 1)
    return np.asarray(log_ways + xlogy(successes, share_column) + xlogy(failures, 1 - share_column))


@lru_cache(maxsize=256)
def _rejection_limits(runs: int, tail: float) -> NDArray[np.intp]:
    """Return, for each count in one group, the count in the other below which the test rejects."""
    counts = np.arange(runs + 1)
    # At a share of a half, the probabilities are proportional to the binomial coefficients.
    [log_ways] = _log_binomial(runs, 0.5)
    limits = np.zeros(runs + 1, np.intp)
    # Given the total of both groups, the first group's count is hypergeometric under the null.
    for total in range(2 * runs + 1):
        first_counts = counts[max(total - runs, 0) : total + 1]
        log_weights = log_ways[first_counts] + log_ways[total - first_counts]
        weights = np.exp(log_weights - log_weights.max())
        upper_tails = weights[::-1].cumsum()[::-1] / weights.sum()
        limits[first_counts[upper_tails <= tail]] += 1
    return limits


def shift_power(shifts: ArrayLike, runs: int, goal: Goal) -> float:
    """Return the mean power of a Mann-Whitney test, if B is A moved up by each of `shifts`.

    Both are normal, and the shifts are in standard deviations. The power is that of a t-test with
    3/π as many runs (Hodges and Lehmann, 1956), less a half for the coarseness of ranks.
    """
    # The smallest possible p is 1 / C(2n, n), for groups with no overlap. It is negligible from 50
    # runs on, and the limit keeps the coefficient within the range of a float.
    limited_runs = min(runs, 50)
    if math.comb(2 * limited_runs, limited_runs) * goal.tail < 1:
        return 0.0

    effective_runs = runs * 3 / math.pi - 0.5
    degrees_of_freedom = 2 * effective_runs - 2
    critical = stdtrit(degrees_of_freedom, 1 - goal.tail)
    noncentrality = np.asarray(shifts) * math.sqrt(effective_runs / 2)
    # Johnson and Welch's (1940) normal approximation to the non-central t.
    spread = math.sqrt(1 + critical**2 / (2 * degrees_of_freedom))
    return goal.power_of(
        finds_a_less=ndtr((noncentrality - critical) / spread),
        finds_a_greater=ndtr((-noncentrality - critical) / spread),
    )


def fewest_runs(power_with: Callable[[int], float], goal: Goal, least: int = 2) -> int | None:
    """Return the fewest runs a group that reach the goal, or `None` if `MAX_RUNS` are too few."""

    @cache
    def is_enough(runs: int) -> bool:
        return power_with(runs) >= goal.power

    # Double the runs until they are enough, and then bisect.
    low = high = least
    while not is_enough(high):
        if high == MAX_RUNS:
            return None
        low = high
        high = min(2 * high, MAX_RUNS)
    while high - low > 1:
        middle = (low + high) // 2
        if is_enough(middle):
            high = middle
        else:
            low = middle

    for runs in range(max(high - SAWTOOTH_WIDTH, least), high):
        if is_enough(runs):
            return runs
    return high
