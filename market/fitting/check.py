"""Cross-validates a stand-in: how well does it do on runs that it has not seen?

There are two tests. The first puts it into the situations of the left-out runs, and compares its
forecasts with the real ones. The second lets stand-ins play whole markets, and compares their
prices with those of the left-out runs, since small errors can add up over many periods.
"""

import random
from collections.abc import Sequence

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.statistics import mean
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.prices import Floats
from market.analysis.measures.rows import Row, measure_path
from market.analysis.measures.series import Series
from market.fitting.learn import TrainingRun, ValidationFold, validation_folds
from market.games.forecasting.economy import as_forecasting
from market.seats.stand_in.analogues import Analogues
from market.seats.stand_in.file import StandIn
from market.seats.stand_in.situations import PRICE, situation_of
from market.text import counted

MARKET_MEASURES = ("bubble", "rd", "rdmax", "iqr")
SIMULATED_ANSWERS_PER_FOLD = 6000
"""Each left-out run is simulated as often as fits within this many answers, and at least once."""
COLUMNS = ("measure", "left_out_runs", "stand_in", "last_price")


def left_out_table(runs: Sequence[TrainingRun], stand_in: StandIn) -> Table:
    """Return the table of both tests, which `spirits fit` prints."""
    title = f"The stand-in for {stand_in.of}, on runs that it left out"
    folds = list(validation_folds(runs, stand_in.horizon))
    if not folds:
        return Table(title, COLUMNS, [], "With one run, none can be left out. It is untested.")

    rows = _forecast_rows(folds, stand_in.reach)
    note = (
        f"{counted(len(runs), 'run')} in {len(folds)} folds. The forecast error is the mean "
        "absolute difference in logs between a real forecast and the median of the stand-in's, "
        "or the last price. Far is the share of situations unlike any that it had seen."
    )

    real_markets: list[Row] = []
    simulated_markets: list[Row] = []
    for fold in folds:
        comparable = [run.series for run in fold.left_out if _is_wholly_learned(run)]
        real_markets += [_measure(series, series.prices) for series in comparable]
        simulated_markets += _simulate_and_measure(comparable, fold.model)
    if real_markets:
        for name in MARKET_MEASURES:
            real_mean = mean(market[name] for market in real_markets)
            simulated_mean = mean(market[name] for market in simulated_markets)
            rows.append(_row(name, left_out_runs=real_mean, stand_in=simulated_mean))
        note += (
            f" The other rows are means over {counted(len(simulated_markets), 'whole market')} "
            "that stand-ins played from the start."
        )
    return Table(title, COLUMNS, rows, note)


def _row(measure: str, **values: float | None) -> Row:
    """Return a row with every column, and with plain floats in place of numpy's."""
    row: Row = dict.fromkeys(COLUMNS)
    row["measure"] = measure
    for column, value in values.items():
        row[column] = float(value) if isinstance(value, np.floating) else value
    return row


def _forecast_rows(folds: Sequence[ValidationFold], reach: float) -> list[Row]:
    """Return the rows of the first test. Forecasting the last price is the baseline to beat."""
    results = []
    for fold in folds:
        for index in fold.tested_indices:
            results.append(_test_one_forecast(fold, index, reach))
    errors, baseline_errors, is_far = np.array(results).T
    # A small difference in logs, times 100, is about a difference in percent.
    error_row = _row(
        "forecast error %", stand_in=100 * errors.mean(), last_price=100 * baseline_errors.mean()
    )
    return [error_row, _row("far", stand_in=is_far.mean())]


def _test_one_forecast(fold: ValidationFold, index: int, reach: float) -> tuple[float, float, bool]:
    """Return the stand-in's error and the baseline's, in logs, and whether the case was far."""
    situation = fold.test_examples.situations[index]
    real_forecast = fold.test_examples.answers[index]
    candidates = fold.model.candidates(situation)
    return (
        abs(np.median(candidates.forecasts) - real_forecast),
        abs(situation[PRICE] - real_forecast),
        fold.model.is_far(situation, candidates.distance, reach),
    )


def _is_wholly_learned(run: TrainingRun) -> bool:
    """Return whether the stand-in learns from every seat of the run, from period 1 on.

    Only then can the run be compared with a market that has a stand-in in every seat.
    """
    return len(run.kept.seats) == len(run.series.spans) and run.series.since == 1


def _simulate_and_measure(real_runs: Sequence[Series], model: Analogues) -> list[Row]:
    """Simulate each run's market several times, and return the measures of every simulation."""
    if not real_runs:
        return []
    answers_per_repeat = sum(series.forecasts.size for series in real_runs)
    repeats = max(SIMULATED_ANSWERS_PER_FOLD // max(answers_per_repeat, 1), 1)
    rows = []
    for series in real_runs:
        for repeat in range(repeats):
            prices = _simulate(series, model, seed=f"{series.run} {repeat}")
            rows.append(_measure(series, prices))
    return rows


def _simulate(series: Series, model: Analogues, seed: str) -> Floats:
    """Return the prices of a market with the run's settings, and a stand-in in every seat."""
    settings = series.settings
    base_economy = settings.base_economy
    fundamental = base_economy.fundamental
    cap = settings.cap
    rng = random.Random(seed)

    forecasts_by_seat = []
    for _ in settings.seats:
        opening = model.opening(base_economy.horizon, fundamental, cap, rng)
        forecasts_by_seat.append(opening.forecasts)

    prices: list[float] = []
    for economy in settings.course[: series.prices.size]:
        if prices:  # the first period is played with the opening forecasts
            for forecasts in forecasts_by_seat:
                situation = situation_of(prices, forecasts, fundamental, cap)
                forecasts.append(model.guess(situation, fundamental, cap, rng).forecast)
        latest_forecasts = [forecasts[-1] for forecasts in forecasts_by_seat]
        noise = rng.gauss(0, base_economy.price_noise)
        prices.append(as_forecasting(economy).price(latest_forecasts, noise))
    return np.array(prices)


def _measure(series: Series, prices: Floats) -> Row:
    """Measure a price path in the run's economy. `MARKET_MEASURES` need no forecasts."""
    no_forecasts = np.empty((prices.size, 0))
    return measure_path(prices, no_forecasts, series.settings.course, BiasTest())
