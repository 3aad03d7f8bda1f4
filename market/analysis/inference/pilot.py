"""Estimating, from a pilot, the power of a study that compares groups A and B.

Taking a pilot's estimates as the truth gives too little power on average. So the power here is a
mean over all the truths that the pilot leaves open (the assurance of O'Hagan, Stevens and
Campbell, 2005).

There are four cases. The measure is a number or a share of runs, and the effect to detect is given
by the user or is the one that the pilot shows.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import betainc, betaincinv, chdtri, ndtri, stdtrit

from market.analysis.inference.intervals import allowing_for_undecided, exact_interval
from market.analysis.inference.power import Goal, fisher_power, shift_power
from market.analysis.inference.two_groups import mann_whitney_u
from market.analysis.measures.prices import Floats
from market.analysis.measures.unknowns import Readings

# A mean over an uncertain quantity is taken at these quantiles of its distribution.
QUANTILES = (np.arange(100) + 0.5) / 100
# Paired with QUANTILES, these form a lattice that covers the unit square evenly. That serves for a
# mean over two independent quantities.
SHUFFLED_QUANTILES = QUANTILES[np.arange(100) * 61 % 100]
# The ends of a 95% interval.
TAILS = np.array([0.025, 0.975])


class PowerCurve(Protocol):
    def __call__(self, runs: int, goal: Goal) -> float:
        """Return the power of a study with `runs` runs in each group."""


class Outlook(NamedTuple):
    """The power of a planned study under four assumptions about the truth."""

    expected: PowerCurve
    """The mean over all that the pilot leaves open."""
    at_best: PowerCurve
    """The power at the favourable end of the pilot's 95% interval."""
    at_worst: PowerCurve
    """The power at its unfavourable end."""
    if_half: PowerCurve
    """The expected power if the effect is half as large."""


def for_a_given_difference(values: Sequence[float], effect: float) -> Outlook:
    """Return the outlook of a Mann-Whitney test, if B's mean is `effect` above that of `values`.

    The pilot leaves the standard deviation sigma open. It is taken to be as uncertain as a normal
    sample's, for which (n - 1) s² / sigma² is chi-squared with n - 1 degrees of freedom.
    """
    degrees_of_freedom = len(values) - 1

    def power_curve(difference: float, quantiles: Floats) -> PowerCurve:
        # A smaller sigma does the same as a larger effect, so the effect is scaled by s / sigma.
        effects = difference * np.sqrt(chdtri(degrees_of_freedom, quantiles) / degrees_of_freedom)
        return partial(shift_power, _hardest_shifts(values, effects))

    return Outlook(
        expected=power_curve(effect, QUANTILES),
        at_best=power_curve(effect, TAILS[:1]),
        at_worst=power_curve(effect, TAILS[1:]),
        if_half=power_curve(effect / 2, QUANTILES),
    )


def _hardest_shifts(values: Sequence[float], effects: Floats) -> Floats:
    """Convert each effect to the shift, in normal standard deviations, that is as hard to detect.

    An effect can come about in two ways, and the one that is harder to detect is taken. Every run
    may shift. Or a share effect / gap of the runs may cross from the lower hump to the upper, which
    raises the chance that B exceeds A by half of that share. A normal shift d has a chance of
    Φ(d / √2).
    """
    by_shifting = np.abs(effects) / np.std(values, ddof=1)
    share_crossing = np.minimum(np.abs(effects) / _gap_between_humps(values), 1)
    by_crossing = math.sqrt(2) * ndtri(0.5 + share_crossing / 2)
    shifts: Floats = np.sign(effects) * np.minimum(by_shifting, by_crossing)
    return shifts


def _gap_between_humps(values: Sequence[float]) -> float:
    """Return the distance between the means of the two clusters that explain the most variance."""
    ordered = np.sort(values)
    # Try every cut of the sorted values into a lower and an upper cluster.
    lower_sizes = np.arange(1, ordered.size)
    upper_sizes = ordered.size - lower_sizes
    lower_sums = ordered.cumsum()[:-1]
    gaps = (ordered.sum() - lower_sums) / upper_sizes - lower_sums / lower_sizes
    # The variance between the clusters is proportional to this product.
    best_cut = np.argmax(lower_sizes * upper_sizes * gaps**2)
    return float(gaps[best_cut])


def for_a_given_change_of_share(pilot: Readings, effect: float) -> Outlook:
    """Return the outlook of Fisher's test, if B's share is `effect` above A's.

    The pilot leaves A's share open. The power is a mean over its Jeffreys posterior, cut down to
    the shares that keep B's between 0 and 1.
    """
    possible_shares = max(0, -effect), min(1, 1 - effect)
    alpha, beta = _jeffreys_posterior(pilot)
    first_quantile, last_quantile = betainc(alpha, beta, possible_shares)
    quantiles = first_quantile + QUANTILES * (last_quantile - first_quantile)
    shares = np.clip(betaincinv(alpha, beta, quantiles), *possible_shares)

    # A difference is hardest to detect where the two shares lie on either side of a half.
    interval = np.clip(allowing_for_undecided(pilot, exact_interval), *possible_shares)
    hardest_of_all = (1 - effect) / 2
    hardest = np.clip(hardest_of_all, *interval)
    easiest = max(interval, key=lambda share: abs(share - hardest_of_all))

    def power_curve(share: Floats, change: float) -> PowerCurve:
        return partial(fisher_power, share, np.clip(share + change, 0, 1))

    return Outlook(
        expected=power_curve(shares, effect),
        at_best=power_curve(easiest, effect),
        at_worst=power_curve(hardest, effect),
        if_half=power_curve(shares, effect / 2),
    )


def for_the_pilots_shares(pilot_a: Readings, pilot_b: Readings) -> Outlook:
    """Return the outlook of Fisher's test, if both shares are known only from the pilot."""
    share_a = pilot_a.mean or 0.0
    share_b = pilot_b.mean or 0.0
    interval_a = allowing_for_undecided(pilot_a, exact_interval)
    interval_b = allowing_for_undecided(pilot_b, exact_interval)

    def power_towards(end_a: float, end_b: float) -> PowerCurve:
        # Both shares are seldom at the ends of their intervals together, so the two moves add as
        # independent errors do (Newcombe, 1998).
        move_a = end_a - share_a
        move_b = end_b - share_b
        total_move = abs(move_a) + abs(move_b)
        scale = math.hypot(move_a, move_b) / total_move if total_move else 0.0
        moved_a = share_a + scale * move_a
        moved_b = share_b + scale * move_b
        if (moved_b > moved_a) != (share_b > share_a):
            return _no_power  # the interval includes no difference at all
        return partial(fisher_power, moved_a, moved_b)

    favouring_a = power_towards(interval_a.high, interval_b.low)
    favouring_b = power_towards(interval_a.low, interval_b.high)
    if share_b > share_a:
        at_best, at_worst = favouring_b, favouring_a
    else:
        at_best, at_worst = favouring_a, favouring_b

    shares_a = betaincinv(*_jeffreys_posterior(pilot_a), QUANTILES)
    shares_b = betaincinv(*_jeffreys_posterior(pilot_b), SHUFFLED_QUANTILES)
    halfway = (shares_a + shares_b) / 2
    difference = share_b - share_a
    expected = _confirming(difference, partial(fisher_power, shares_a, shares_b))
    if_half = _confirming(difference, partial(fisher_power, shares_a, halfway))
    return Outlook(expected, at_best, at_worst, if_half)


def _jeffreys_posterior(outcomes: Readings) -> tuple[float, float]:
    """Return the parameters of a share's beta posterior, from the prior Beta(1/2, 1/2)."""
    return outcomes.values.count(1) + 0.5, outcomes.values.count(0) + 0.5


def for_the_pilots_difference(pilot_a: list[float], pilot_b: list[float]) -> Outlook:
    """Return the outlook of a Mann-Whitney test, if the difference is known only from the pilot.

    The difference is expressed as the normal shift d = √2 Φ⁻¹(P(B > A)). For groups of n and m
    runs, its standard error is √(1/n + 1/m + d² / (2 (n + m))).
    """
    n = len(pilot_a)
    m = len(pilot_b)
    # Half a win for each side keeps the shift finite when the groups do not overlap.
    chance_that_b_wins = (mann_whitney_u(pilot_b, pilot_a) + 0.5) / (n * m + 1)
    shift = math.sqrt(2) * ndtri(chance_that_b_wins)

    # Ties lower the variance of the test's statistic, by the chance that three runs are all tied.
    tied_triples = sum(math.comb(count, 3) for count in Counter(pilot_a + pilot_b).values())
    if shift:
        shift /= math.sqrt(1 - tied_triples / math.comb(n + m, 3))

    # The error has the shift's sign, so that the upper tail is the larger effect either way.
    error = math.copysign(math.sqrt(1 / n + 1 / m + shift**2 / (2 * (n + m))), shift)
    shifts = shift + error * ndtri(QUANTILES)
    smallest, largest = shift + error * stdtrit(n + m - 2, TAILS)
    return Outlook(
        expected=_confirming(shift, partial(shift_power, shifts)),
        at_best=_confirming(shift, partial(shift_power, largest)),
        at_worst=_confirming(shift, partial(shift_power, smallest)),
        if_half=_confirming(shift, partial(shift_power, shifts / 2)),
    )


def _confirming(difference: float, power_curve: PowerCurve) -> PowerCurve:
    """Return a power curve that counts only findings with the sign of the pilot's `difference`."""
    return lambda runs, goal: power_curve(runs, goal.in_the_direction_of(difference))


def _no_power(runs: int, goal: Goal) -> float:
    """Return the power to find a difference that is not there, which no number of runs raises."""
    return 0.0
