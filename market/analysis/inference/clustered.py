"""95% confidence intervals for statistics of single answers, which are not independent.

The seats of one period see the same prices, and one period is much like the next. So the answers
are put into clusters, and the uncertainty is measured by leaving out one cluster at a time (the
jackknife). The clusters are the runs. A lone run is cut into stretches of consecutive periods.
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
Statistic = Callable[[NDArray[np.bool_]], float]
"""Computes a number from some of the answers, given a mask that says which."""


class Clusters:
    """Some answers, known by the run and the period of each, sorted into clusters.

    Every method takes one value for each answer, in the same order. Where there are too few
    clusters for an interval, it returns `UNBOUNDED`, and `procedure` is `None`.
    """

    def __init__(self, runs: Sequence[Hashable], periods: Sequence[int]) -> None:
        number_by_run = {run: number for number, run in enumerate(dict.fromkeys(runs))}
        if len(number_by_run) > 1:
            self._cluster_of_answer = np.array([number_by_run[run] for run in runs])
            procedure = Procedure.BETWEEN_RUNS
        else:
            self._cluster_of_answer = _stretch_numbers(periods)
            procedure = Procedure.WITHIN_A_RUN
        self._clusters = np.unique(self._cluster_of_answer)
        self._period_count = len(set(zip(runs, periods, strict=True)))
        self.procedure = procedure if len(self._clusters) > 1 else None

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

    def jackknife_interval(self, statistic: Statistic) -> Bounds:
        """Return the interval for any smooth statistic: its value ± t(0.975, clusters - 1) SE."""
        if not self.procedure:
            return UNBOUNDED
        standard_error = math.sqrt(self._variance(statistic))
        if standard_error < EQUALITY_TOLERANCE:
            return UNBOUNDED  # clusters that are all alike show nothing of the uncertainty
        value = statistic(np.full(len(self._cluster_of_answer), True))
        margin = self._t_quantile * standard_error
        return Bounds(value - margin, value + margin)

    @property
    def _t_quantile(self) -> float:
        return float(stdtrit(len(self._clusters) - 1, 0.975))

    def _variance(self, statistic: Statistic) -> float:
        """Return the jackknife's estimate of a statistic's variance."""
        values = [statistic(self._cluster_of_answer != cluster) for cluster in self._clusters]
        return float((len(values) - 1) * np.var(values))

    def _effective_count(self, scores: Values) -> float:
        """Return how many independent yes-or-no answers would give as precise a mean."""
        share = scores.mean()
        variance = self._variance(lambda kept: float(scores[kept].mean()))
        # A few clusters can look alike by luck. So a period's answers are worth one at the most.
        count = float(self._period_count)
        if variance > EQUALITY_TOLERANCE:
            count = min(count, share * (1 - share) / variance)
        # A variance from few clusters is itself uncertain, which Student's t allows for.
        return float(count * (ndtri(0.975) / self._t_quantile) ** 2)


def _stretch_numbers(periods: Sequence[int]) -> NDArray[np.int64]:
    """Cut the periods into stretches of equal length, and return the stretch of each."""
    if not periods:
        return np.zeros(0, np.int64)
    offsets = np.array(periods) - min(periods)
    length = int(offsets.max()) + 1
    stretch_count = min(MAX_STRETCHES, length // MIN_STRETCH_PERIODS)
    return offsets * stretch_count // length


def _exact_interval(share: float, count: float) -> Bounds:
    """Return Clopper and Pearson's interval for a share of a `count` that need not be whole."""
    successes = share * count
    failures = count - successes
    low = betaincinv(successes, failures + 1, 0.025) if share > 0 else 0.0
    high = betaincinv(successes + 1, failures, 0.975) if share < 1 else 1.0
    return Bounds(float(low), float(high))
