"""The heuristic switching model of Anufriev and Hommes (2012), fitted to runs.

It is the model that `rule:switching` plays (`seats/heuristics.py`), for all runs at once. The fit
minimises the squared error of its price one step ahead, given the real prices so far.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group
from market.analysis.measures.rows import Row
from market.analysis.measures.series import Floats, Series
from market.seats import heuristics

RULES = tuple(name.replace(" ", "_") for name in heuristics.Switching.NAMES)
SINGLES = (*RULES, "naive", "fundamental")
FIRST_PERIOD = 4
"""The first in which the rules have been scored, at either horizon."""
FEWEST_PERIODS = 10
MOST_FOLDS = 5
LOG_INTENSITY = (-16.0, 5.0)


class Parameters(NamedTuple):
    intensity: float
    fitness_memory: float
    inertia: float


@dataclass(frozen=True)
class Sample:
    """Arrays by run and period, and then by rule. Short runs are padded, and do not count there."""

    forecasts: Floats
    """Each of `SINGLES`, as made in the period."""
    scores: Floats
    """Minus the squared error that each of `RULES` had learned of by then."""
    is_scored: Floats
    targets: Floats
    """The mean forecast that the price stands for."""
    slopes: Floats
    """Of the price in the mean forecast, and 0 in a period that does not count."""
    caps: Floats

    @classmethod
    def of(cls, runs: Sequence[Series]) -> Self:
        periods = max(series.prices.size for series in runs)
        parts = zip(*(_arrays(series, periods) for series in runs), strict=True)
        return cls(*map(np.array, parts))

    def only(self, counts: Floats) -> Self:
        return replace(self, slopes=self.slopes * counts)

    def shares(self, parameters: Parameters) -> Floats:
        from scipy.signal import lfilter
        from scipy.special import softmax

        intensity, memory, inertia = parameters
        fitness = lfilter([1], [1, -memory], self.scores, axis=1)
        even = 1 / len(RULES)
        pull = (softmax(intensity * fitness, axis=2) - even) * self.is_scored
        shares: Floats = even + lfilter([1 - inertia], [1, -inertia], pull, axis=1)
        return shares

    def errors(self, forecasts: Floats) -> Floats:
        """In the price, for each period that counts."""
        every = self.slopes * (np.clip(forecasts, 0, self.caps) - self.targets)
        counting: Floats = every[self.slopes != 0]
        return counting

    def errors_of(self, parameters: Parameters) -> Floats:
        return self.errors(
            (self.shares(parameters) * self.forecasts[..., : len(RULES)]).sum(axis=2)
        )


def _arrays(series: Series, periods: int) -> tuple[Floats, ...]:
    """Where a run has forecasts their mean is the target, which keeps price noise out of it."""
    prices = series.prices.tolist()
    course = series.settings.course
    horizon = course[0].horizon
    means = [
        row[np.isfinite(row)].mean() if np.isfinite(row).any() else None for row in series.forecasts
    ]
    forecasts = np.zeros((periods, len(SINGLES)))
    scores = np.zeros((periods, len(RULES)))
    is_scored = np.zeros((periods, 1))
    targets, slopes = np.zeros((2, periods))
    own = means[horizon - 1] or prices[0]
    for at in range(1, len(prices)):
        known = prices[:at]
        economy = course[at]
        estimates = heuristics.Switching.rules(known, own)
        own = estimates[0]
        forecasts[at] = [*estimates, known[-1], economy.fundamental]
        if at > horizon:
            scores[at] = -((known[-1] - forecasts[at - horizon, : len(RULES)]) ** 2)
            is_scored[at] = 1
        if at + 1 >= max(FIRST_PERIOD, series.since) and economy.slope:
            implied = economy.fundamental + (prices[at] - economy.fundamental) / economy.slope
            given = means[at + horizon - 1] if at + horizon <= len(means) else None
            targets[at] = implied if given is None else given
            is_noisier = given is None and economy.price_noise and series.has_forecasts
            slopes[at] = 0 if is_noisier else economy.slope
    return forecasts, scores, is_scored, targets, slopes, np.array([series.settings.cap])


def fit(sample: Sample) -> Parameters:
    """The error has several valleys, so the search starts from the best points of a grid."""
    from scipy.optimize import least_squares

    def parameters(point: Sequence[float]) -> Parameters:
        return Parameters(float(np.exp(point[0])), float(point[1]), float(point[2]))

    def errors(point: Sequence[float]) -> Floats:
        return sample.errors_of(parameters(point))

    grid = itertools.product((-12, -9, -6, -3, -1, 1), (0.1, 0.5, 0.9), (0.1, 0.5, 0.9))
    starts = sorted(grid, key=lambda point: np.square(errors(point)).sum())[:2]
    bounds = tuple(zip(LOG_INTENSITY, (0, 1), (0, 1), strict=True))
    found = [least_squares(errors, start, bounds=bounds, max_nfev=40) for start in starts]
    return parameters(min(found, key=lambda each: each.cost).x)


def _left_out_parts(sample: Sample) -> list[Floats]:
    """Whole runs, or of a single run each third of its periods."""
    runs, periods = sample.slopes.shape
    if runs > 1:
        count = min(runs, MOST_FOLDS)
        part_of = (np.arange(runs) % count)[:, None]
    else:
        count = 3
        counted = np.cumsum(sample.slopes[0] != 0)
        part_of = ((counted - 1) * count // counted[periods - 1])[None, :]
    return [(part_of == part).astype(float) for part in range(count)]


def _usable(group: Group) -> list[Series]:
    return [
        series
        for series in group.runs
        if series.prices.size - series.since + 1 >= FEWEST_PERIODS
        and series.settings.base_economy.slope
        and not series.horizon_in_doubt
        and series.fundamental_known
    ]


def _fit_row(group: Group) -> Row:
    row: Row = {"group": group.name, "runs": len(runs := _usable(group))}
    if not runs:
        return row | dict.fromkeys((*Parameters._fields, "fitted", "left_out", *SINGLES))
    sample = Sample.of(runs)
    best = fit(sample)
    unseen = [
        sample.only(part).errors_of(fit(sample.only(1 - part))) for part in _left_out_parts(sample)
    ]
    errors = {"fitted": sample.errors_of(best), "left_out": np.concatenate(unseen)}
    errors |= {name: sample.errors(sample.forecasts[..., at]) for at, name in enumerate(SINGLES)}
    return row | best._asdict() | {name: float(np.mean(own**2)) for name, own in errors.items()}


def fits(groups: Sequence[Group]) -> Table:
    legend = (
        "The fitted parameters, and then mean squared errors of the price one step ahead: the "
        "model's on the runs that it was fitted to, on runs that were left out, and each single "
        "rule's. Where one rule is always far ahead, the intensity is not pinned down. A run needs "
        f"{FEWEST_PERIODS} periods."
    )
    columns = ("group", "runs", *Parameters._fields, "fitted", "left_out", *SINGLES)
    table = Table("Heuristic switching", columns, list(map(_fit_row, groups)), legend=legend)
    return table.with_details(group.swept_values for group in groups)


def shares(groups: Sequence[Group]) -> Table:
    rows = []
    for group in groups:
        if runs := _usable(group):
            sample = Sample.of(runs)
            weights = sample.shares(fit(sample))
            for at in range(1, weights.shape[1]):
                reached = [at < series.prices.size for series in runs]
                means = dict(zip(RULES, weights[reached, at].mean(axis=0).tolist(), strict=True))
                rows.append({"group": group.name, "period": at + 1} | means)
    legend = "Each rule's weight in the fitted switching model, as a mean over the group's runs."
    return Table("The rules' shares over time", ("group", "period", *RULES), rows, legend=legend)
