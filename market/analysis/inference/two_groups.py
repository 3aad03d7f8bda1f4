"""Tests of whether two independent groups of runs differ: Mann-Whitney's and Fisher's.

scipy.stats is slow to import, so it loads on use.
"""

from typing import Literal

from market.analysis.measures.procedures import Procedure
from market.analysis.measures.unknowns import Readings

Alternative = Literal["two-sided", "greater", "less"]


def p_value(a: Readings, b: Readings, test: Procedure, alternative: Alternative) -> float:
    """Return the test's p-value, or the largest that the undecided runs could make it.

    Runs may fail because of a bubble, so leaving them out could make a difference out of nothing.
    """
    if not a.undecided and not b.undecided:
        return _p_value_of_values(a.values, b.values, test, alternative)

    # The two extremes are A's undecided runs at their lowest with B's at their highest, and the
    # reverse.
    pairs = a.run_count * b.run_count
    lowest_win_rate = mann_whitney_u(a.lowest, b.highest) / pairs
    highest_win_rate = mann_whitney_u(a.highest, b.lowest) / pairs
    if alternative == "two-sided" and lowest_win_rate <= 0.5 <= highest_win_rate:
        return 1.0  # somewhere between the extremes, the groups are level
    return max(
        _p_value_of_values(a.lowest, b.highest, test, alternative),
        _p_value_of_values(a.highest, b.lowest, test, alternative),
    )


def _p_value_of_values(
    a: list[float], b: list[float], test: Procedure, alternative: Alternative
) -> float:
    from scipy.stats import fisher_exact, mannwhitneyu

    if test is Procedure.FISHER:
        counts = [[a.count(1), a.count(0)], [b.count(1), b.count(0)]]
        return float(fisher_exact(counts, alternative=alternative).pvalue)
    if len({*a, *b}) == 1:
        return 1.0  # every run is tied, so the ranks have no variance
    return float(mannwhitneyu(a, b, alternative=alternative).pvalue)


def mann_whitney_u(a: list[float], b: list[float]) -> float:
    """Return the number of pairs of runs in which A's is the higher, with a tie as a half.

    This is U = R - n (n + 1) / 2, where R sums the ranks of A's n runs among all runs.
    """
    from scipy.stats import rankdata

    n = len(a)
    return float(rankdata(a + b)[:n].sum() - n * (n + 1) / 2)
