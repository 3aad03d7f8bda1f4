"""Tests of whether two independent groups of runs differ: Mann-Whitney's and Fisher's."""

from typing import Literal

from market.analysis.measures.procedures import Procedure
from market.analysis.measures.unknowns import Readings

Alternative = Literal["two-sided", "greater", "less"]


def p_value(a: Readings, b: Readings, test: Procedure, alternative: Alternative) -> float:
    """The test's p, or the largest that it could be once the undecided runs were decided.

    Runs may fail because of a bubble, so leaving them out could make a difference out of nothing.
    """
    if not a.undecided and not b.undecided:
        return _complete_p_value(a.values, b.values, test, alternative)
    extremes = [(a.lowest, b.highest), (a.highest, b.lowest)]
    least, most = (wins(*groups) / (len(a.lowest) * len(b.lowest)) for groups in extremes)
    if alternative == "two-sided" and least <= 0.5 <= most:  # the groups could be level
        return 1.0
    return max(_complete_p_value(*groups, test, alternative) for groups in extremes)


def _complete_p_value(
    a: list[float], b: list[float], test: Procedure, alternative: Alternative
) -> float:
    from scipy.stats import fisher_exact, mannwhitneyu

    if test is Procedure.FISHER:
        counts = [[values.count(1), values.count(0)] for values in (a, b)]
        return float(fisher_exact(counts, alternative=alternative).pvalue)
    if len({*a, *b}) == 1:
        return 1.0
    return float(mannwhitneyu(a, b, alternative=alternative).pvalue)


def wins(a: list[float], b: list[float]) -> float:
    """Mann and Whitney's U: the pairs of runs in which A's is the higher, with a tie as a half."""
    from scipy.stats import rankdata

    return float(rankdata(a + b)[: len(a)].sum() - len(a) * (len(a) + 1) / 2)
