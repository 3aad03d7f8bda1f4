"""What a pilot says of the power of a study, and how little a small one says.

Taking a pilot at its word gives too little power on average. So the power here is a mean over the
truths that the pilot leaves open (the assurance of O'Hagan, Stevens and Campbell, 2005).
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import betainc, betaincinv, chdtri, ndtri, stdtrit

from market.analysis.inference.intervals import exact_interval
from market.analysis.inference.power import Goal, fisher_power, shift_power
from market.analysis.measures.prices import Floats
from market.analysis.measures.unknowns import Bounds, Readings

QUANTILES = (np.arange(100) + 0.5) / 100
"""An average over what the pilot leaves open is taken at these points."""
SHUFFLED_QUANTILES = QUANTILES[np.arange(100) * 61 % 100]
"""Beside `QUANTILES`, these cover the square evenly, for two independent unknowns."""
TAILS = np.array([0.025, 0.975])


class Power(Protocol):
    def __call__(self, runs: int, goal: Goal) -> float:
        """The power with so many runs in each group."""


class Outlook(NamedTuple):
    expected: Power
    at_best: Power
    at_worst: Power
    """These two are the ends of a 95% interval."""
    if_half: Power


def for_a_given_difference(values: Sequence[float], effect: float) -> Outlook:
    """For Mann-Whitney's test, where group B's mean is `effect` above that of the pilot's `values`.

    What is left open is the spread, which is as uncertain as a normal sample's.
    """
    freedom = len(values) - 1

    def power(difference: float, quantiles: Floats) -> Power:
        effects = difference * np.sqrt(chdtri(freedom, quantiles) / freedom)
        return partial(shift_power, _hardest_shifts(values, effects))

    at_best, at_worst = (power(effect, tail) for tail in TAILS[:, None])
    return Outlook(power(effect, QUANTILES), at_best, at_worst, power(effect / 2, QUANTILES))


def _hardest_shifts(values: Sequence[float], effects: Floats) -> Floats:
    """Each effect as the shift, in normal standard deviations, that is as hard to detect.

    An effect can come by every run shifting, or by a share effect / gap of runs crossing from the
    lower hump to the upper. Crossing raises the chance that B exceeds A by half of that share.
    """
    by_shifting = np.abs(effects) / np.std(values, ddof=1)
    crossing = np.minimum(np.abs(effects) / _gap_between_humps(values), 1)
    by_crossing = math.sqrt(2) * ndtri(0.5 + crossing / 2)
    shifts: Floats = np.sign(effects) * np.minimum(by_shifting, by_crossing)
    return shifts


def _gap_between_humps(values: Sequence[float]) -> float:
    """The distance between the means of the two clusters that explain most of the variance."""
    ordered = np.sort(values)
    below = np.arange(1, ordered.size)
    above = ordered.size - below
    sums_below = ordered.cumsum()[:-1]
    gaps = (ordered.sum() - sums_below) / above - sums_below / below
    return float(gaps[np.argmax(below * above * gaps**2)])


def for_a_given_change_of_share(pilot: Readings, effect: float) -> Outlook:
    """For Fisher's test, where group B's share is `effect` above A's.

    The power is averaged over A's share, by Jeffreys's posterior, where the effect is possible.
    """
    possible = max(0, -effect), min(1, 1 - effect)
    yes, no = _jeffreys(pilot)
    start, end = betainc(yes, no, possible)
    shares = np.clip(betaincinv(yes, no, start + QUANTILES * (end - start)), *possible)
    ends = np.clip(_interval_of(pilot), *possible)
    # A difference is hardest to detect where the two shares lie on either side of a half.
    middle = (1 - effect) / 2
    hardest = np.clip(middle, *ends)
    easiest = max(ends, key=lambda share: abs(share - middle))

    def power(share: Floats, change: float) -> Power:
        return partial(fisher_power, share, np.clip(share + change, 0, 1))

    return Outlook(
        power(shares, effect),
        power(easiest, effect),
        power(hardest, effect),
        power(shares, effect / 2),
    )


def for_the_pilots_shares(a: Readings, b: Readings) -> Outlook:
    """For Fisher's test, where both shares are known only as well as the pilot gives them."""
    share_a, share_b = a.mean or 0.0, b.mean or 0.0
    lowest_a, highest_a = _interval_of(a)
    lowest_b, highest_b = _interval_of(b)

    def power(end_a: float, end_b: float) -> Power:
        # Both shares are seldom at their ends together, so the two moves add as independent
        # errors do (Newcombe, 1998).
        move_a, move_b = end_a - share_a, end_b - share_b
        scale = math.hypot(move_a, move_b) / (abs(move_a) + abs(move_b) or 1)
        moved_a, moved_b = share_a + scale * move_a, share_b + scale * move_b
        if (moved_b > moved_a) != (share_b > share_a):
            return _no_power
        return partial(fisher_power, moved_a, moved_b)

    at_best, at_worst = power(highest_a, lowest_b), power(lowest_a, highest_b)
    if share_b > share_a:
        at_best, at_worst = at_worst, at_best
    shares_a = betaincinv(*_jeffreys(a), QUANTILES)
    shares_b = betaincinv(*_jeffreys(b), SHUFFLED_QUANTILES)
    expected, if_half = (
        _confirming(share_b - share_a, partial(fisher_power, shares_a, shares))
        for shares in (shares_b, (shares_a + shares_b) / 2)
    )
    return Outlook(expected, at_best, at_worst, if_half)


def _jeffreys(shares: Readings) -> tuple[float, float]:
    """The parameters of the beta posterior of a share."""
    return shares.values.count(1) + 0.5, shares.values.count(0) + 0.5


def _interval_of(shares: Readings) -> Bounds:
    return Bounds(exact_interval(shares.lowest).low, exact_interval(shares.highest).high)


def for_the_pilots_difference(a: list[float], b: list[float]) -> Outlook:
    """For Mann-Whitney's test, where the difference is known only as well as the pilot gives it."""
    from scipy.stats import rankdata

    runs = len(a) + len(b)
    wins = rankdata(b + a)[: len(b)].sum() - len(b) * (len(b) + 1) / 2
    # The normal shift with this chance that B exceeds A. Half a win each way keeps it finite.
    shift = math.sqrt(2) * ndtri((wins + 0.5) / (len(a) * len(b) + 1))
    # Ties lower the variance of the test's statistic, by the chance that three runs are all tied.
    tied_triples = sum(math.comb(count, 3) for count in Counter(a + b).values())
    if shift:
        shift /= math.sqrt(1 - tied_triples / math.comb(runs, 3))
    error = math.copysign(math.sqrt(1 / len(a) + 1 / len(b) + shift**2 / (2 * runs)), shift)
    shifts = shift + error * ndtri(QUANTILES)
    smallest, largest = shift + error * stdtrit(runs - 2, TAILS)
    cases = (shifts, largest, smallest, shifts / 2)
    return Outlook(*(_confirming(shift, partial(shift_power, case)) for case in cases))


def _confirming(difference: float, power: Power) -> Power:
    """Counts only the studies that find a difference of the pilot's sign."""
    return lambda runs, goal: power(runs, goal.in_the_direction_of(difference))


def _no_power(runs: int, goal: Goal) -> float:
    """Where there may be no difference at all, no number of runs is enough."""
    return 0.0
