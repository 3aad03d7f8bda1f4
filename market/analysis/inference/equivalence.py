"""Two one-sided tests that the means of two groups differ by less than a margin.

One test is against a difference of at least the margin upwards, and the other downwards
(Schuirmann, 1987). The p-value is the larger of the two. It is under 5% just when the 90% interval
for the difference lies within the margin.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from market.analysis.inference.intervals import EQUALITY_TOLERANCE
from market.analysis.inference.share_difference import p_paired_shares, p_unpaired_shares
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.unknowns import UNBOUNDED, Bounds

LEVEL = 0.05
BISECTIONS = 12

Values = Sequence[float]
Sample = Sequence[Bounds]
"""The lowest and the highest value of each run. They are equal unless the run is undecided."""


class Equivalence(NamedTuple):
    p: float | None
    """It is `None` where the runs are too few, or too alike, for a test."""
    interval: Bounds
    """The 90% confidence interval for the first mean minus the second."""
    procedure: Procedure | None


NO_TEST = Equivalence(None, UNBOUNDED, None)


class _OneSide(NamedTuple):
    """The test that one mean exceeds another by less than the margin."""

    p: float
    limit: float
    """The 95% upper confidence limit for the difference."""


def shares_equivalence(a: Sample, b: Sample, margin: float, is_paired: bool) -> Equivalence:
    """Test two shares, from outcomes of 0 and 1. Paired runs are in the same order."""
    (a_low, a_high), (b_low, b_high) = _extremes(a), _extremes(b)
    upwards = _shares_one_side(a_high, b_low, margin, is_paired)
    downwards = _shares_one_side(b_high, a_low, margin, is_paired)
    procedure = Procedure.ALIKE_PAIRED_SHARES if is_paired else Procedure.ALIKE_SHARES
    return _both_sides(upwards, downwards, procedure)


def means_equivalence(
    a: Sample, b: Sample, margin: float, is_paired: bool, humps: Bounds | None
) -> Equivalence:
    """Test two means. With `humps`, it allows for one more run in either hump."""
    if min(len(a), len(b)) < 2:
        return NO_TEST
    (a_low, a_high), (b_low, b_high) = _extremes(a), _extremes(b)
    upwards = _means_one_side(a_high, b_low, margin, is_paired, humps)
    downwards = _means_one_side(b_high, a_low, margin, is_paired, humps)
    if upwards is None or downwards is None:
        return NO_TEST
    if humps:
        procedure = Procedure.ALIKE_PAIRED_TWO_HUMPS if is_paired else Procedure.ALIKE_TWO_HUMPS
    else:
        procedure = Procedure.ALIKE_PAIRED_MEANS if is_paired else Procedure.ALIKE_MEANS
    return _both_sides(upwards, downwards, procedure)


def _extremes(sample: Sample) -> tuple[Values, Values]:
    return [run.low for run in sample], [run.high for run in sample]


def _both_sides(upwards: _OneSide, downwards: _OneSide, procedure: Procedure) -> Equivalence:
    interval = Bounds(-downwards.limit, upwards.limit)
    return Equivalence(max(upwards.p, downwards.p), interval, procedure)


def _shares_one_side(first: Values, second: Values, margin: float, is_paired: bool) -> _OneSide:
    p_value = p_paired_shares if is_paired else p_unpaired_shares
    p = p_value(first, second, margin)

    # The limit is the least margin that passes. The search begins on the side of `margin` that
    # its own test shows, so that the interval and the p-value always agree.
    difference = float(np.mean(first) - np.mean(second))
    failing, passing = (difference, margin) if p < LEVEL else (max(difference, margin), 1.0)
    if failing >= 1:
        return _OneSide(p, 1.0)
    for _ in range(BISECTIONS):
        middle = (failing + passing) / 2
        if p_value(first, second, middle) < LEVEL:
            passing = middle
        else:
            failing = middle
    return _OneSide(p, passing)


def _means_one_side(
    first: Values, second: Values, margin: float, is_paired: bool, humps: Bounds | None
) -> _OneSide | None:
    if not np.isfinite([*first, *second]).all():
        return _OneSide(1.0, math.inf)  # an undecided run could make the difference any size
    samples = [(first, second)]
    if humps and is_paired:
        samples.append(([*first, humps.high], [*second, humps.low]))
    elif humps:
        samples += [([*first, humps.high], second), (first, [*second, humps.low])]

    tests = []
    for sample in samples:
        test = _t_test(*sample, margin, is_paired)
        if test:
            tests.append(test)
    if not tests:
        return None
    return _OneSide(max(test.p for test in tests), max(test.limit for test in tests))


def _t_test(first: Values, second: Values, margin: float, is_paired: bool) -> _OneSide | None:
    """Make Student's paired test or Welch's. Values that do not vary give `None`."""
    samples = [np.subtract(first, second)] if is_paired else [np.array(first), np.array(second)]
    variances = np.array([sample.var(ddof=1) / sample.size for sample in samples])
    standard_error = math.sqrt(variances.sum())
    if standard_error < EQUALITY_TOLERANCE:
        return None
    sizes = np.array([sample.size for sample in samples])
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()

    difference = np.mean(first) - np.mean(second)
    p = stdtr(freedom, (difference - margin) / standard_error)
    return _OneSide(float(p), float(difference + stdtrit(freedom, 1 - LEVEL) * standard_error))
