"""The share of a measure's variance that is due to a setting, with an interval and a test.

With B the variance of the true means at the setting's values, and W the mean variance between the
runs at one value, the share is B / (B + W). Each value counts equally, however many runs it has.

The means of a few runs differ by chance as well, so their variance overstates B. That part is
taken off, as in Hays's omega squared. Runs that share a seed may be alike, which makes the part
smaller, so it comes from the covariances between the values.
"""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ncfdtr, stdtrit

from market.analysis.inference.intervals import EQUALITY_TOLERANCE
from market.analysis.measures.prices import Floats
from market.analysis.measures.unknowns import UNBOUNDED, Bounds

PERMUTATIONS = 1999
MAX_VALUES_SHUFFLED_AT_ONCE = 2_000_000
MIN_RUNS_FOR_INTERVAL = 3
MAX_JACKKNIFE_BLOCKS = 50
MAX_F = 1e6
"""The noncentral F distribution cannot be computed much further out."""


class VarianceShare(NamedTuple):
    share: float
    """It is below 0 when the means differ less than chance alone would make them."""
    interval: Bounds
    p: float
    """The p-value of the hypothesis that the setting makes no difference."""


class _Block(NamedTuple):
    """Runs that are shuffled among themselves."""

    values: Floats
    cells: np.ndarray
    """The column of each run's cell."""


class _Parts(NamedTuple):
    """The variances behind the share."""

    of_means: float
    by_chance: float
    """What `of_means` would be on average if the setting made no difference."""
    within: float

    @property
    def share(self) -> float:
        between = self.of_means - self.by_chance
        total = between + self.within
        return between / total if total > EQUALITY_TOLERANCE else 0.0


def variance_share(cells: Sequence[Mapping[Hashable, float]], has_humps: bool) -> VarianceShare:
    """Return the share that is due to the cells, each of which has its runs' values by seed.

    Every cell needs two runs, and the values must not all be equal. `has_humps` says that the runs
    fall into two kinds, as they do for a yes or no.
    """
    seeds: dict[Hashable, None] = {}
    for cell in cells:
        seeds |= dict.fromkeys(cell)
    grid = np.array([[cell.get(seed, math.nan) for cell in cells] for seed in seeds])
    grid = (grid - np.nanmean(grid)) / np.nanstd(grid)  # so that the tolerances fit any unit

    interval = UNBOUNDED
    if min(map(len, cells)) >= MIN_RUNS_FOR_INTERVAL:
        interval = _interval(grid, has_humps)
    return VarianceShare(_parts(grid).share, interval, _permutation_p_value(grid))


def _parts(grid: Floats) -> _Parts:
    """Split the variance of a grid with a row for each seed, and NaN where a cell has no run."""
    has_run = np.isfinite(grid).astype(float)
    counts = has_run.sum(axis=0)
    means = np.nansum(grid, axis=0) / counts
    deviations = np.nan_to_num(grid - means)

    # The covariance of each two cells, from the seeds that both have, and that of their means.
    shared = has_run.T @ has_run
    count_products = np.outer(counts, counts)
    freedom = shared * (1 - np.add.outer(1 / counts, 1 / counts) + shared / count_products)
    covariances = np.divide(
        deviations.T @ deviations, freedom, out=np.zeros_like(shared), where=shared > 0
    )
    of_mean_pairs = covariances * shared / count_products
    by_chance = max(np.diag(of_mean_pairs).mean() - of_mean_pairs.mean(), 0.0)
    return _Parts(float(means.var()), float(by_chance), float(np.diag(covariances).mean()))


def _interval(grid: Floats, has_humps: bool) -> Bounds:
    """Return the 95% interval, which spans those of two methods. The grid's mean is 0.

    The noncentral F distribution is right near a share of 0, but assumes normal values of one
    variance. The jackknife assumes neither, but fails near 0.
    """
    intervals = [_noncentral_interval(grid), _jackknife_interval(grid)]
    if has_humps:
        # Each cell may show only one kind of run by luck. So the cell at either extreme is given
        # one more run, of the other kind.
        means = np.nanmean(grid, axis=0)
        upper_hump, lower_hump = grid[grid > 0].mean(), grid[grid <= 0].mean()
        for cell, value in ((means.argmin(), upper_hump), (means.argmax(), lower_hump)):
            extra_row = np.where(np.arange(means.size) == cell, value, math.nan)
            widened = np.vstack([grid, extra_row])
            lows = (_noncentral_interval(widened).low, _jackknife_interval(widened).low)
            intervals.append(Bounds(min(lows), 0.0))
    low = min(interval.low for interval in intervals)
    high = max(interval.high for interval in intervals)
    return Bounds(max(low, 0.0), min(high, 1.0))


def _noncentral_interval(grid: Floats) -> Bounds:
    """Return the interval that comes from inverting the F-test (Steiger, 2004)."""
    from scipy.optimize import brentq  # it is slow to import

    parts = _parts(grid)
    if parts.by_chance * MAX_F <= parts.of_means:
        return Bounds(parts.share, parts.share)
    seed_count, cell_count = grid.shape
    run_count = int(np.isfinite(grid).sum())
    between_freedom = cell_count - 1
    within_freedom = run_count - cell_count
    if seed_count < run_count:  # the seeds' own effects are estimated too
        shared_seeds = int((np.isfinite(grid).sum(axis=1) > 1).sum())
        within_freedom = max(within_freedom - shared_seeds + 1, 1)
    f = parts.of_means / parts.by_chance

    def share_with_tail(chance_below: float) -> float:
        def excess(noncentrality: float) -> float:
            chance = ncfdtr(between_freedom, within_freedom, noncentrality, f)
            return float(np.nan_to_num(chance)) - chance_below

        if excess(0) <= 0:
            return 0.0
        noncentrality = brentq(excess, 0, 10 * between_freedom * f + 100, rtol=1e-6)
        between = noncentrality * parts.by_chance / between_freedom
        return float(between / (between + parts.within))

    # Means that are closer than chance would put them say no more than means that are as close.
    low = share_with_tail(0.975)
    f = max(f, 1.0)
    return Bounds(low, share_with_tail(0.025))


def _jackknife_interval(grid: Floats) -> Bounds:
    """Return the share ± t standard errors, from leaving out one block of seeds at a time."""
    block_count = min(len(grid), MAX_JACKKNIFE_BLOCKS)
    blocks = np.arange(len(grid)) % block_count
    shares = []
    for block in range(block_count):
        rest = grid[blocks != block]
        if np.isfinite(rest).sum(axis=0).min() >= 2:
            shares.append(_parts(rest).share)

    def margin(values: Floats) -> float:
        return float(stdtrit(block_count - 1, 0.975) * math.sqrt((values.size - 1) * values.var()))

    share = _parts(grid).share
    plain_margin = margin(np.array(shares))
    # A share that came out too low has too small a margin as well, and its root does not.
    highest_root = math.sqrt(max(share, 0)) + margin(np.sqrt(np.maximum(shares, 0)))
    return Bounds(share - plain_margin, max(share + plain_margin, highest_root**2))


def _permutation_p_value(grid: Floats) -> float:
    """Return how often the cells' means differ as much when the runs are shuffled between them.

    Runs that share a seed are shuffled only among themselves, and all other runs together. If there
    are no more than `PERMUTATIONS` ways to do so, each is taken once, and the p-value is exact.
    """
    has_run = np.isfinite(grid)
    is_shared = has_run.sum(axis=1) > 1
    blocks = []
    for rows in [*np.flatnonzero(is_shared)[:, None], np.flatnonzero(~is_shared)]:
        _, cells = np.nonzero(has_run[rows])
        blocks.append(_Block(grid[rows][has_run[rows]], cells))

    # The first row of `sums` is for the runs as they are, and each other row for one shuffle.
    cell_count = grid.shape[1]
    log_order_count = sum(math.lgamma(block.values.size + 1) for block in blocks)
    if log_order_count <= math.log(PERMUTATIONS):
        sums = _sums_in_every_order(blocks, cell_count)
    else:
        sums = np.vstack([np.nansum(grid, axis=0), _sums_in_random_orders(blocks, cell_count)])
    between_squares = (sums**2 / has_run.sum(axis=0)).sum(axis=1)
    return float(np.mean(between_squares >= between_squares[0] - 1e-9))


def _sums_in_every_order(blocks: Sequence[_Block], cell_count: int) -> Floats:
    """Return each cell's sum, with a row for each order of the runs. Their own order is first."""
    sums = np.zeros((1, cell_count))
    for values, cells in blocks:
        orders = itertools.permutations(values)
        block_sums = np.array([np.bincount(cells, order, cell_count) for order in orders])
        sums = (sums[:, None] + block_sums).reshape(-1, cell_count)
    return sums


def _sums_in_random_orders(blocks: Sequence[_Block], cell_count: int) -> Floats:
    """Return each cell's sum, with a row for each of `PERMUTATIONS` shuffles."""
    random = np.random.default_rng(0)
    sums = np.zeros((PERMUTATIONS, cell_count))
    for values, cells in blocks:
        batch_count = 1 + PERMUTATIONS * values.size // MAX_VALUES_SHUFFLED_AT_ONCE
        for batch in np.array_split(sums, batch_count):
            shuffled = random.permuted(np.tile(values, (len(batch), 1)), axis=1)
            for cell in np.unique(cells):
                batch[:, cell] += shuffled[:, cells == cell].sum(axis=1)
    return sums
