"""Statistics over runs. scipy.stats and statsmodels are slow to import, so they load on use."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from market.analysis.measures.unknowns import Bounds


def without_nulls(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None]


def mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are not `None`, or `None` if there are none."""
    present = without_nulls(values)
    return sum(present) / len(present) if present else None


def standard_error(values: Sequence[float]) -> float | None:
    """Return the standard error of the mean, s / √n, or `None` for fewer than two values."""
    if len(values) < 2:
        return None
    return float(np.std(values, ddof=1) / np.sqrt(len(values)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values, in their order, corrected for multiple testing (Holm, 1979).

    The i-th smallest of m becomes min(1, max over j <= i of (m - j + 1) p(j)).
    """
    if len(p_values) < 2:
        return list(p_values)
    from statsmodels.stats.multitest import multipletests

    _, corrected, *_ = multipletests(p_values, method="holm")
    return [float(p) for p in corrected]


def cohens_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Return Cohen's kappa between two raters, over the cases that both labelled.

        kappa = (observed agreement - chance agreement) / (1 - chance agreement)

    It is undefined, and `None`, where both always give one and the same label.
    """
    from statsmodels.stats import inter_rater

    pairs = [pair for pair in zip(first, second, strict=True) if None not in pair]
    labels: set[Hashable] = set()
    for pair in pairs:
        labels.update(pair)
    if len(labels) < 2:
        return None

    confusion_matrix = []
    for first_label in labels:
        confusion_matrix.append([pairs.count((first_label, label)) for label in labels])
    return float(inter_rater.cohens_kappa(np.array(confusion_matrix), return_results=False))


def censored_mean(times: Sequence[float], unended: Sequence[Bounds]) -> float:
    """Return the mean of waiting times, some of which had not ended (Kaplan and Meier, 1958).

    Times are whole numbers. Each of `unended` gives the least that such a wait could still be. The
    mean is the area under the survival curve up to the longest time on record, so it is too low if
    the longest had not ended. It assumes that when a wait was cut short says nothing of its length.
    """
    from scipy.stats import CensoredData, ecdf

    shortest_possible = [bounds.low for bounds in unended]
    censored_after = [time - 1 for time in shortest_possible]
    survival = ecdf(CensoredData(uncensored=times, right=censored_after)).sf
    longest = max([*times, *shortest_possible])
    return float(survival.evaluate(np.arange(longest)).sum())
