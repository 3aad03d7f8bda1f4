"""How well a stand-in does on runs that it has not seen."""

import random
from collections.abc import Sequence

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.statistics import mean
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import Row, measure_path
from market.analysis.measures.series import Floats, Series
from market.fitting.learn import Fold, Lesson, folds
from market.seats.stand_in.analogues import Analogues
from market.seats.stand_in.file import StandIn
from market.seats.stand_in.situations import PRICE, situation_of
from market.text import counted

MARKET_MEASURES = ("bubble", "rd", "rdmax", "iqr")
ANSWERS_A_FOLD = 6000
"""So many are played, or one market if that takes more."""
COLUMNS = ("measure", "left_out_runs", "stand_in", "last_price")


def left_out_table(lessons: Sequence[Lesson], stand_in: StandIn) -> Table:
    title = f"The stand-in for {stand_in.of}, on runs that it left out"
    if not (every := list(folds(lessons, stand_in.horizon))):
        return Table(title, COLUMNS, [], "With one run, none can be left out. It is untested.")
    errors, naive, far = np.array(
        [_one_step(fold, example, stand_in.reach) for fold in every for example in fold.checked]
    ).T
    rows: list[Row] = [
        {"measure": "forecast error %", "stand_in": 100 * errors.mean()}
        | {"last_price": 100 * naive.mean()},
        {"measure": "far", "stand_in": far.mean()},
    ]
    note = (
        f"{counted(len(lessons), 'run')} in {len(every)} folds. The forecast error is the mean "
        "absolute difference in logs between a real forecast and the median of the stand-in's, "
        "or the last price. Far is the share of situations unlike any that it had seen."
    )
    real = [each for fold in every for each in fold.left_out if _is_whole(each)]
    if real:
        played = [row for fold in every for row in _markets(fold)]
        measured = [_measures(each.series, each.series.prices) for each in real]
        rows += [
            {"measure": name, "left_out_runs": mean(row[name] for row in measured)}
            | {"stand_in": mean(row[name] for row in played)}
            for name in MARKET_MEASURES
        ]
        note += (
            f" The other rows are means over {counted(len(played), 'whole market')} that "
            "stand-ins played from the start."
        )
    rows = [
        {key: float(cell) if isinstance(cell, np.floating) else cell for key, cell in full.items()}
        for full in (dict.fromkeys(COLUMNS) | row for row in rows)
    ]
    return Table(title, COLUMNS, rows, note)


def _one_step(fold: Fold, example: int, reach: float) -> tuple[float, float, bool]:
    """The stand-in's error on one left-out forecast, the last price's, and whether it was far."""
    situation = fold.asked.situations[example]
    answer = fold.asked.answers[example]
    candidates = fold.learned.candidates(situation)
    return (
        abs(np.median(candidates.forecasts) - answer),
        abs(situation[PRICE] - answer),
        fold.learned.is_far(situation, candidates.distance, reach),
    )


def _is_whole(lesson: Lesson) -> bool:
    """Only then is a market of stand-ins alone its counterpart."""
    series = lesson.series
    return len(lesson.seen.seats) == len(series.spans) and series.since == 1


def _markets(fold: Fold) -> list[Row]:
    whole = [each.series for each in fold.left_out if _is_whole(each)]
    repeats = max(ANSWERS_A_FOLD // max(sum(series.forecasts.size for series in whole), 1), 1)
    return [
        _measures(series, play_like(series, fold.learned, f"{series.run} {repeat}"))
        for series in whole
        for repeat in range(repeats)
    ]


def play_like(series: Series, analogues: Analogues, seed: str) -> Floats:
    """The prices of a market with the run's settings and a stand-in in every seat."""
    settings = series.settings
    base = settings.base_economy
    unit = base.fundamental
    rng = random.Random(seed)
    seats = [analogues.opening(base.horizon, unit, settings.cap, rng)[0] for _ in settings.seats]
    prices: list[float] = []
    for economy in settings.course[: series.prices.size]:
        if prices:
            for forecasts in seats:
                situation = situation_of(prices, forecasts, unit, settings.cap)
                forecasts.append(analogues.guess(situation, unit, settings.cap, rng).forecast)
        latest = [forecasts[-1] for forecasts in seats]
        prices.append(economy.price(latest, rng.gauss(0, base.price_noise)))
    return np.array(prices)


def _measures(series: Series, prices: Floats) -> Row:
    return measure_path(prices, np.empty((prices.size, 0)), series.settings.course, BiasTest())
