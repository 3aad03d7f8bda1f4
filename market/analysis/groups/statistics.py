"""Statistics over runs."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from market.analysis.measures.unknowns import Bounds


def known(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None]


def mean(values: Iterable[float | None]) -> float | None:
    present = known(values)
    return sum(present) / len(present) if present else None


def standard_error(values: Sequence[float]) -> float | None:
    """s / √n."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None


def holm(p_values: Sequence[float]) -> list[float]:
    """The i-th smallest of m becomes min(1, max over j <= i of (m - j + 1) p(j)) (Holm, 1979)."""
    if len(p_values) < 2:
        return list(p_values)
    from statsmodels.stats.multitest import multipletests

    return [float(p) for p in multipletests(p_values, method="holm")[1]]


def cohens_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """(observed - chance) / (1 - chance) agreement, over the cases that both raters labelled.

    It is undefined where both always give one and the same label.
    """
    from statsmodels.stats import inter_rater

    pairs = [pair for pair in zip(first, second, strict=True) if None not in pair]
    labels = list({label for pair in pairs for label in pair})
    if len(labels) < 2:
        return None
    counts = np.array([[pairs.count((row, column)) for column in labels] for row in labels])
    return float(inter_rater.cohens_kappa(counts, return_results=False))


def censored_mean(times: Sequence[float], unended: Sequence[Bounds]) -> float:
    """The mean of whole waiting times, some of which had not ended (Kaplan and Meier, 1958).

    It is the area under the survival curve up to the longest time on record, so it is too low if
    the longest had not ended. It assumes that when a wait was cut short says nothing of its length.
    """
    from scipy.stats import CensoredData, ecdf

    survived = [bounds.low - 1 for bounds in unended]
    survival = ecdf(CensoredData(uncensored=times, right=survived)).sf
    longest = max([*times, *(bounds.low for bounds in unended)])
    return float(survival.evaluate(np.arange(longest)).sum())
