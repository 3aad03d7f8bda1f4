"""The heuristic switching model of Anufriev and Hommes (2012), fitted to a group's runs.

The market's mean forecast is a weighted mean of four rules. A rule's fitness U and its share n are

    U(t) = memory U(t-1) - error(t)²
    n(t) = inertia n(t-1) + (1 - inertia) softmax(intensity U(t))

from U = 0 and equal shares. It is the model that `rule:switching` plays (`seats/heuristics.py`),
computed here for all runs at once. The fit minimises the squared error of its price one step ahead,
given the real prices so far.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group
from market.analysis.measures.prices import Floats
from market.analysis.measures.rows import Row
from market.analysis.measures.series import Series
from market.games.forecasting import heuristics
from market.games.forecasting.economy import as_forecasting

RULES = tuple(name.replace(" ", "_") for name in heuristics.Switching.NAMES)
# The rules whose errors, each on its own, are shown beside the model's.
SINGLE_RULES = (*RULES, "naive", "fundamental")
# The first period by which the rules have been scored, at either horizon.
FIRST_FITTED_PERIOD = 4
FEWEST_PERIODS = 10

# Cross-validation leaves out whole runs, in up to MAX_FOLDS folds, or thirds of a single run.
MAX_FOLDS = 5
FOLDS_OF_ONE_RUN = 3

# The search is over points (ln intensity, memory, inertia).
LOWER_BOUNDS = (-16.0, 0, 0)
UPPER_BOUNDS = (5.0, 1, 1)
START_GRID = ((-12, -9, -6, -3, -1, 1), (0.1, 0.5, 0.9), (0.1, 0.5, 0.9))
STARTS_TRIED = 2
MAX_EVALUATIONS = 40


class Parameters(NamedTuple):
    intensity: float
    fitness_memory: float
    inertia: float


@dataclass(frozen=True)
class Sample:
    """All that the fit needs from some runs, as arrays by run, then period, then rule.

    Short runs are padded with periods that are not fitted.
    """

    forecasts: Floats
    """The forecast that each of `SINGLE_RULES` makes in the period."""
    scores: Floats
    """Minus the latest squared error of each of `RULES` that is known in the period."""
    is_scored: Floats
    """It is 1 in the periods that have scores, and 0 in the others."""
    targets: Floats
    """The mean forecast that the model should have made."""
    slopes: Floats
    """How much the price moves with the mean forecast. It is 0 in a period that is not fitted."""
    caps: Floats
    """Each run's cap, as a column."""

    @classmethod
    def of(cls, runs: Sequence[Series]) -> Self:
        periods = max(series.prices.size for series in runs)
        forecasts = np.zeros((len(runs), periods, len(SINGLE_RULES)))
        scores = np.zeros((len(runs), periods, len(RULES)))
        is_scored = np.zeros((len(runs), periods, 1))
        targets = np.zeros((len(runs), periods))
        slopes = np.zeros((len(runs), periods))
        for run, series in enumerate(runs):
            played = series.prices.size
            mean_forecasts = _mean_forecasts(series)
            forecasts[run, :played], scores[run, :played] = _play_rules(series, mean_forecasts)
            is_scored[run, series.settings.course[0].horizon + 1 : played] = 1
            targets[run, :played], slopes[run, :played] = _targets(series, mean_forecasts)
        caps = np.array([[series.settings.cap] for series in runs])
        return cls(forecasts, scores, is_scored, targets, slopes, caps)

    def only(self, mask: Floats) -> Self:
        """Return the sample with only those periods fitted in which `mask` is 1."""
        return replace(self, slopes=self.slopes * mask)

    def shares(self, parameters: Parameters) -> Floats:
        """Return each rule's share n(t) under these parameters."""
        from scipy.signal import lfilter  # slow to import
        from scipy.special import softmax

        # Both recursions are first-order linear filters. A filter starts from zero, so the second
        # runs on the shares' deviations from equal ones.
        intensity, memory, inertia = parameters
        fitness = lfilter([1], [1, -memory], self.scores, axis=1)
        equal_share = 1 / len(RULES)
        deviations = (softmax(intensity * fitness, axis=2) - equal_share) * self.is_scored
        shares: Floats = equal_share + lfilter([1 - inertia], [1, -inertia], deviations, axis=1)
        return shares

    def price_errors(self, mean_forecasts: Floats) -> Floats:
        """Return the error in the price that these forecasts give, in each fitted period."""
        errors = self.slopes * (np.clip(mean_forecasts, 0, self.caps) - self.targets)
        fitted_errors: Floats = errors[self.slopes != 0]
        return fitted_errors

    def model_errors(self, parameters: Parameters) -> Floats:
        """Return the price errors of the switching model with these parameters."""
        weighted = self.shares(parameters) * self.forecasts[..., : len(RULES)]
        return self.price_errors(weighted.sum(axis=2))


def _mean_forecasts(series: Series) -> list[float | None]:
    """Return the seats' mean forecast of each period's price, or `None` where there is none."""
    means = []
    for forecasts in series.forecasts:
        made = forecasts[np.isfinite(forecasts)]
        means.append(made.mean() if made.size else None)
    return means


def _play_rules(series: Series, mean_forecasts: list[float | None]) -> tuple[Floats, Floats]:
    """Play each rule along the run's real prices, and return its `forecasts` and its `scores`."""
    prices = series.prices.tolist()
    course = series.settings.course
    horizon = course[0].horizon
    forecasts = np.zeros((len(prices), len(SINGLE_RULES)))
    scores = np.zeros((len(prices), len(RULES)))

    # The adaptive rule needs a forecast to start from.
    adaptive_forecast = mean_forecasts[horizon - 1] or prices[0]
    for index in range(1, len(prices)):
        last_price = prices[index - 1]
        rule_forecasts = heuristics.Switching.rules(prices[:index], adaptive_forecast)
        adaptive_forecast = rule_forecasts[0]
        forecasts[index] = [*rule_forecasts, last_price, as_forecasting(course[index]).fundamental]
        if index > horizon:
            # The last price was forecast `horizon` periods ago.
            scores[index] = -((last_price - forecasts[index - horizon, : len(RULES)]) ** 2)
    return forecasts, scores


def _targets(series: Series, mean_forecasts: list[float | None]) -> tuple[Floats, Floats]:
    """Return the run's `targets` and `slopes`.

    The target is the seats' mean forecast if the run has it, which keeps price noise out of the
    fit. Otherwise it is the mean forecast that the price implies.
    """
    prices = series.prices.tolist()
    course = series.settings.course
    horizon = course[0].horizon
    targets = np.zeros(len(prices))
    slopes = np.zeros(len(prices))
    first_period = max(FIRST_FITTED_PERIOD, series.since)
    for index in range(first_period - 1, len(prices)):
        economy = as_forecasting(course[index])
        if not economy.slope:
            continue
        forecast_index = index + horizon - 1
        recorded = mean_forecasts[forecast_index] if forecast_index < len(mean_forecasts) else None
        if recorded is not None:
            targets[index] = recorded
        elif any(index + 1 in periods for periods in series.absences.values()):
            continue  # the price holds a fill-in, which is nobody's forecast
        elif economy.price_noise and series.has_forecasts:
            continue  # this target alone would carry the price's noise
        else:
            f = economy.fundamental
            targets[index] = f + (prices[index] - f) / economy.slope
        slopes[index] = economy.slope
    return targets, slopes


def fit(sample: Sample) -> Parameters:
    """Return the parameters with the least squared error in the price.

    The error has several local minima, so the search starts from the best points of a grid.
    """
    from scipy.optimize import least_squares  # slow to import

    def parameters_at(point: Sequence[float]) -> Parameters:
        log_intensity, memory, inertia = point
        return Parameters(float(np.exp(log_intensity)), float(memory), float(inertia))

    def errors_at(point: Sequence[float]) -> Floats:
        return sample.model_errors(parameters_at(point))

    grid = itertools.product(*START_GRID)
    starts = sorted(grid, key=lambda point: np.square(errors_at(point)).sum())[:STARTS_TRIED]
    bounds = (LOWER_BOUNDS, UPPER_BOUNDS)
    results = []
    for start in starts:
        results.append(least_squares(errors_at, start, bounds=bounds, max_nfev=MAX_EVALUATIONS))
    best = min(results, key=lambda result: result.cost)
    return parameters_at(best.x)


def _fold_masks(sample: Sample) -> list[Floats]:
    """Return a mask for each fold of the cross-validation, which is 1 in the periods left out."""
    run_count = sample.slopes.shape[0]
    if run_count > 1:
        fold_count = min(run_count, MAX_FOLDS)
        fold_numbers = (np.arange(run_count) % fold_count)[:, None]
    else:
        fold_count = FOLDS_OF_ONE_RUN
        fitted_so_far = np.cumsum(sample.slopes[0] != 0)
        fold_numbers = ((fitted_so_far - 1) * fold_count // fitted_so_far[-1])[None, :]
    return [(fold_numbers == fold).astype(float) for fold in range(fold_count)]


def _usable_runs(group: Group) -> list[Series]:
    """Return the group's runs to which the model can be fitted."""
    runs = []
    for series in group.runs:
        measured_periods = series.prices.size - series.since + 1
        if (
            measured_periods < FEWEST_PERIODS
            or not as_forecasting(series.settings.base_economy).slope
        ):
            continue
        if series.fundamental_known and not series.horizon_in_doubt:
            runs.append(series)
    return runs


def _fit_row(group: Group) -> Row:
    runs = _usable_runs(group)
    row: Row = {"group": group.name, "runs": len(runs)}
    if not runs:
        return row | dict.fromkeys((*Parameters._fields, "fitted", "left_out", *SINGLE_RULES))

    sample = Sample.of(runs)
    best = fit(sample)
    row |= best._asdict()
    row["fitted"] = _mean_square(sample.model_errors(best))

    out_of_sample_errors = []
    for left_out in _fold_masks(sample):
        parameters = fit(sample.only(1 - left_out))
        out_of_sample_errors.append(sample.only(left_out).model_errors(parameters))
    row["left_out"] = _mean_square(np.concatenate(out_of_sample_errors))

    for index, rule in enumerate(SINGLE_RULES):
        row[rule] = _mean_square(sample.price_errors(sample.forecasts[..., index]))
    return row


def _mean_square(errors: Floats) -> float:
    return float(np.mean(errors**2))


def fits(groups: Sequence[Group]) -> Table:
    """Return each group's fitted parameters, with the errors of the model and of single rules."""
    legend = (
        "The fitted parameters, and then mean squared errors of the price one step ahead: the "
        "model's on the runs that it was fitted to, on runs that were left out, and each single "
        "rule's. Where one rule is always far ahead, the intensity is not pinned down. A run needs "
        f"{FEWEST_PERIODS} periods."
    )
    columns = ("group", "runs", *Parameters._fields, "fitted", "left_out", *SINGLE_RULES)
    rows = [_fit_row(group) for group in groups]
    table = Table("Heuristic switching", columns, rows, legend=legend)
    return table.with_details(group.swept_values for group in groups)


def shares(groups: Sequence[Group]) -> Table:
    """Return each rule's share in each period of the fitted model, as a mean over the runs."""
    rows = []
    for group in groups:
        runs = _usable_runs(group)
        if not runs:
            continue
        sample = Sample.of(runs)
        rule_shares = sample.shares(fit(sample))
        # No rule forecasts in period 1, which has no price before it.
        for index in range(1, rule_shares.shape[1]):
            has_period = [index < series.prices.size for series in runs]
            mean_shares = rule_shares[has_period, index].mean(axis=0).tolist()
            row: Row = {"group": group.name, "period": index + 1}
            rows.append(row | dict(zip(RULES, mean_shares, strict=True)))
    legend = "Each rule's weight in the fitted switching model, as a mean over the group's runs."
    return Table("The rules' shares over time", ("group", "period", *RULES), rows, legend=legend)
