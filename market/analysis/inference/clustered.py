"""95% confidence intervals for statistics of single answers, which are not independent.

The seats of one period see the same prices, one period is much like the next, and a seat that is
shown its earlier replies repeats itself. So the answers are put into clusters, and the uncertainty
is measured by leaving out one cluster at a time (the jackknife).

The clusters are the runs. A lone run is clustered in two ways at once: by seat, and by stretch of
consecutive periods.
"""

import math
from collections.abc import Callable, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, ndtri, stdtrit

from market.analysis.inference.intervals import EQUALITY_TOLERANCE
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.unknowns import UNBOUNDED, Bounds

MAX_STRETCHES = 5
"""More stretches would be shorter, and so more like their neighbours."""
MIN_STRETCH_PERIODS = 5

Values = NDArray[np.float64]
Partition = NDArray[np.int64]
"""The cluster of each answer. The clusters are numbered from 0, and none is empty."""
Statistic = Callable[[Values], Values]
"""Takes rows of column means, and computes a number from each row."""


class Clusters:
    """Some answers, known by the run, the seat and the period of each, sorted into clusters.

    Every method takes one value for each answer, in the same order. Where there are too few
    clusters for an interval, it returns `UNBOUNDED`, and `procedure` is `None`.
    """

    def __init__(
        self, runs: Sequence[Hashable], seats: Sequence[int], periods: Sequence[int]
    ) -> None:
        if len(set(runs)) > 1:
            self._partitions = [_partition_by(runs)]
            procedure = Procedure.BETWEEN_RUNS
        else:
            self._partitions = [_partition_by(_stretch_numbers(periods))]
            if len(set(seats)) > 1:
                self._partitions.append(_partition_by(seats))
            procedure = Procedure.WITHIN_A_RUN
        self._cluster_count = min(len(np.unique(partition)) for partition in self._partitions)
        self._period_count = len(set(zip(runs, periods, strict=True)))
        self.procedure = procedure if self._cluster_count > 1 else None

    def share_interval(self, scores: Values) -> Bounds:
        """Return the interval for the mean of scores from 0 to 1 (Korn and Graubard, 1998).

        It is Clopper and Pearson's, for as many independent answers as these ones are worth.
        """
        if not self.procedure:
            return UNBOUNDED
        return _exact_interval(float(scores.mean()), self._effective_count(scores))

    def median_interval(self, values: Values) -> Bounds:
        """Return the interval for a median (Woodruff, 1952).

        The interval for the share of values under the median says which quantiles are its ends.
        """
        if not self.procedure:
            return UNBOUNDED
        is_in_lower_half = (values <= np.median(values)).astype(float)
        shares = _exact_interval(0.5, self._effective_count(is_in_lower_half))
        low = np.quantile(values, shares.low, method="lower")
        high = np.quantile(values, shares.high, method="higher")
        return Bounds(float(low), float(high))

    def jackknife_interval(self, columns: Values, statistic: Statistic) -> Bounds:
        """Return the interval for a smooth function of means: value ± t(0.975, clusters - 1) SE.

        `columns` has a row for each answer.
        """
        if not self.procedure:
            return UNBOUNDED
        standard_error = math.sqrt(self._variance(columns, statistic))
        if standard_error < EQUALITY_TOLERANCE:
            return UNBOUNDED  # clusters that are all alike show nothing of the uncertainty
        value = float(statistic(columns.mean(axis=0, keepdims=True))[0])
        margin = self._t_quantile * standard_error
        return Bounds(value - margin, value + margin)

    @property
    def _t_quantile(self) -> float:
        return float(stdtrit(self._cluster_count - 1, 0.975))

    def _variance(self, columns: Values, statistic: Statistic) -> float:
        """Return the jackknife's estimate of a statistic's variance."""
        variances = [_jackknife(columns, statistic, partition) for partition in self._partitions]
        if len(variances) == 1:
            return variances[0]
        # Both variances hold that within a seat's stretch, so it is taken off their sum once. With
        # few clusters that can take off too much, so neither of the two is ever undercut.
        cells = _partition_by(list(zip(*self._partitions, strict=True)))
        return max(sum(variances) - _jackknife(columns, statistic, cells), *variances)

    def _effective_count(self, scores: Values) -> float:
        """Return how many independent yes-or-no answers would give as precise a mean."""
        share = scores.mean()
        variance = self._variance(scores[:, np.newaxis], lambda means: means[:, 0])
        # A few clusters can look alike by luck. So a period's answers are worth one at the most.
        most = float(self._period_count)
        if variance < EQUALITY_TOLERANCE:
            return most
        # A variance from few clusters is itself uncertain, which Student's t allows for.
        allowance = (ndtri(0.975) / self._t_quantile) ** 2
        return min(most, float(allowance * share * (1 - share) / variance))


def _partition_by(keys: Sequence[Hashable]) -> Partition:
    number_by_key = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([number_by_key[key] for key in keys], np.int64)


def _stretch_numbers(periods: Sequence[int]) -> list[int]:
    """Cut the periods into stretches of equal length, and return the stretch of each."""
    if not periods:
        return []
    first = min(periods)
    length = max(periods) - first + 1
    stretch_count = min(MAX_STRETCHES, length // MIN_STRETCH_PERIODS)
    return [(period - first) * stretch_count // length for period in periods]


def _jackknife(columns: Values, statistic: Statistic, partition: Partition) -> float:
    """Return a statistic's variance, from how it changes as each cluster in turn is left out."""
    sizes = np.bincount(partition)
    cluster_sums = np.column_stack([np.bincount(partition, column) for column in columns.T])
    sums_without = columns.sum(axis=0) - cluster_sums
    sizes_without = len(columns) - sizes
    values = statistic(sums_without / sizes_without[:, np.newaxis])
    return float((len(values) - 1) * np.var(values))


def _exact_interval(share: float, count: float) -> Bounds:
    """Return Clopper and Pearson's interval for a share of a `count` that need not be whole."""
    successes = share * count
    failures = count - successes
    low = betaincinv(successes, failures + 1, 0.025) if share > 0 else 0.0
    high = betaincinv(successes + 1, failures, 0.975) if share < 1 else 1.0
    return Bounds(float(low), float(high))
