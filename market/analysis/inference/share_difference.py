"""Exact tests that one share of runs exceeds another by less than a margin.

The normal approximation passes far too often when nearly all runs agree, which is usual here. So
every possible result is ranked by its score statistic. The p-value is the largest chance of a
result that ranks as low as the real one, over all true shares that differ by the margin (Chan,
1998; Hsueh, Liu and Chen, 2001).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, ndtr, xlogy

from market.analysis.measures.prices import Floats

MAX_EXACT_RUNS = 200
"""With more runs than this in both groups, the score statistic is taken to be normal."""
# Where the true shares are tried, from one end of their range to the other. Chances change
# fastest near the ends, so the steps are smallest there.
GRID = np.sin(np.linspace(0, np.pi / 2, 61)) ** 2
TIE = 1e-9
TINY = 1e-12


def p_unpaired_shares(first: Sequence[float], second: Sequence[float], margin: float) -> float:
    """Return the p-value for independent groups, from their outcomes of 0 and 1."""
    n, m = len(first), len(second)
    score = _unpaired_score(np.array(np.mean(first)), np.array(np.mean(second)), n, m, margin)
    if min(n, m) > MAX_EXACT_RUNS:
        return float(ndtr(score))
    scores = _unpaired_score(np.arange(n + 1)[:, None] / n, np.arange(m + 1) / m, n, m, margin)
    second_shares = max(-margin, 0) + GRID * (1 - abs(margin))
    first_chances = _binomial_chances(n, np.clip(second_shares + margin, 0, 1))
    second_chances = _binomial_chances(m, second_shares)
    chances = ((first_chances @ (scores <= score + TIE)) * second_chances).sum(axis=1)
    return min(float(chances.max()), 1.0)


def _binomial_chances(n: int, shares: Floats) -> Floats:
    """Return the chance of each count from 0 to n, with a row for each true share."""
    counts = np.arange(n + 1)
    log_ways = gammaln(n + 1) - gammaln(counts + 1) - gammaln(n - counts + 1)
    column = shares[:, None]
    chances: Floats = np.exp(log_ways + xlogy(counts, column) + xlogy(n - counts, 1 - column))
    return chances


def _unpaired_score(p1: Floats, p2: Floats, n: int, m: int, margin: float) -> Floats:
    """Return Farrington and Manning's (1990) statistic for the shares p1 of n and p2 of m.

    Its variance is at the likeliest true shares that differ by the margin, which solve a cubic.
    """
    ratio = m / n
    a = 1 + ratio
    b = -(1 + ratio + p1 + ratio * p2 + margin * (ratio + 2))
    c = margin**2 + margin * (2 * p1 + ratio + 1) + p1 + ratio * p2
    d = -p1 * margin * (1 + margin)
    v = b**3 / (3 * a) ** 3 - b * c / (6 * a**2) + d / (2 * a)
    u = np.copysign(np.sqrt(np.maximum(b**2 / (3 * a) ** 2 - c / (3 * a), TINY)), v)
    w = (np.pi + np.arccos(np.clip(v / u**3, -1, 1))) / 3
    true_1 = 2 * u * np.cos(w) - b / (3 * a)
    true_2 = true_1 - margin
    variance = true_1 * (1 - true_1) / n + true_2 * (1 - true_2) / m
    scores: Floats = (p1 - p2 - margin) / np.sqrt(np.maximum(variance, TINY))
    return scores


def p_paired_shares(first: Sequence[float], second: Sequence[float], margin: float) -> float:
    """Return the p-value for pairs of runs, from their outcomes of 0 and 1 in the same order."""
    n = len(first)
    differences = np.subtract(first, second)
    real_ups, real_downs = np.array(sum(differences > 0)), np.array(sum(differences < 0))
    score = _paired_score(real_ups, real_downs, n, margin)
    if n > MAX_EXACT_RUNS:
        return float(ndtr(score))

    # A result is the number of pairs in which only the first has a yes, and only the second.
    ups, downs = np.nonzero(np.add.outer(np.arange(n + 1), np.arange(n + 1)) <= n)
    is_as_low = _paired_score(ups, downs, n, margin) <= score + TIE
    ups, downs = ups[is_as_low], downs[is_as_low]
    ties = n - ups - downs
    log_ways = gammaln(n + 1) - gammaln(ups + 1) - gammaln(downs + 1) - gammaln(ties + 1)

    down_chances = max(-margin, 0) + GRID * (1 - abs(margin)) / 2
    up_chances = down_chances + margin
    chances = np.column_stack([up_chances, down_chances, 1 - up_chances - down_chances])
    log_chances = np.log(np.maximum(chances, TINY)) @ np.array([ups, downs, ties])
    return min(float(np.exp(log_ways + log_chances).sum(axis=1).max()), 1.0)


def _paired_score(ups: np.ndarray, downs: np.ndarray, n: int, margin: float) -> Floats:
    """Return Tango's (1998) statistic. Its variance is at the likeliest true chances."""
    b = (2 * n - ups + downs) * margin - ups - downs
    discriminant = b**2 + 8 * n * downs * margin * (1 - margin)
    down_chance = (np.sqrt(np.maximum(discriminant, 0)) - b) / (4 * n)
    variance = n * (2 * down_chance + margin * (1 - margin))
    scores: Floats = (ups - downs - n * margin) / np.sqrt(np.maximum(variance, TINY))
    return scores
