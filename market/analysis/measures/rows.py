"""Every measure of one run, or of one seat in it, as the row of a table.

A measure is `None` where it does not apply, and `Undecided` where the run does not settle it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from market.analysis.measures import bubbles, learning
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.game import GameMeasures
from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.rule_fit import WEIGHTS, Rule, fit_rule
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import (
    SHARE,
    UNBOUNDED,
    Bounds,
    Reason,
    Undecided,
    with_nulls,
)
from market.economy import Economy
from market.games.forecasting.economy import ForecastEconomy
from market.record.spans import Span
from market.record.state import RunState

Row = dict[str, Any]

# The measures that a run of any game has a cell for, in the order of a table's columns.
DEVIATIONS = ("rd", "rdmax", "rad", "gd", "gad")
PRICE_MEASURES = (*DEVIATIONS, "iqr", "std", "bubble", "bubble_mean")
SHAPE_MEASURES = ("start_period", "peak_period", "time_to_peak", "half_life", "speculative")
FORECAST_MEASURES = ("bias", "dispersion_error", "common_error", "earnings")
PAPERS_MEASURES = (*PRICE_MEASURES, *SHAPE_MEASURES, *FORECAST_MEASURES)
MEASURES = (*PAPERS_MEASURES, *learning.MEASURES, "forecast_error")

SEAT_MEASURES = ("earnings", "squared_error", "bias", *WEIGHTS)
# With those that only one game has, these are all that a user can name.
ALL_MEASURES = (*MEASURES, *(name for game in GAME_MEASURES.values() for name in game.own))
ALL_SEAT_MEASURES = (
    *SEAT_MEASURES,
    *(name for game in GAME_MEASURES.values() for name in game.own_of_seat),
)
TABLE_2 = ("rd", "rdmax", "iqr", "bubble", "time_to_peak", "half_life", "speculative", "bias")
# The measures that are true or false for a run, and so a share for a group.
YES_OR_NO = ("bubble", "bubble_mean", "speculative", "converged")
# The columns that show what the verdict `speculative` rests on.
SPEC_EVIDENCE = ("growth_rates", "speculative_p")
# The ways in which the market can put another forecast in the place of a seat's.
MARKS = ("capped", "repeated", "clipped", "filled")

CENT = 0.01


def possible_values(measure: str) -> Bounds:
    """Return the range that a measure, of a run or of a seat, has in any market."""
    if measure in (*YES_OR_NO, "bias", "coordination"):
        return SHARE
    if measure in ("rd", "rdmax", "gd"):
        return Bounds(-1.0, math.inf)
    if measure == "earnings":
        return Bounds(0.0, ForecastEconomy.best_payoff)
    if measure in Rule._fields:
        return UNBOUNDED
    for game in GAME_MEASURES.values():
        for ranges in (game.own, game.own_of_seat):
            if measure in ranges:
                return ranges[measure]
    return Bounds(0.0, math.inf)


def measure_run(series: Series, bias: BiasTest, *, so_far: bool = False) -> Row:
    """Return a run's measures from period `series.since` on. Some may be `Undecided`.

    With `so_far`, an unfinished run's averages, such as RD, are taken over the periods that it has.
    A yes or no stays undecided until the run has settled it, and so does turnover, which is a sum.
    """
    skipped_periods = series.since - 1
    row = _measure(series.path, series.forecasts[skipped_periods:], bias, so_far)
    # The path counts its periods from the first that is measured, and the row from the run's first.
    for name in ("start_period", "peak_period"):
        row[name] = _shifted(row[name], skipped_periods)

    row["periods"] = series.prices.size
    row["finished"] = series.finished
    for mark in MARKS:
        row[mark] = None if series.marks is None else series.marks[mark]
    row["missed"] = series.missed
    return row | GAME_MEASURES[series.settings.game].of_run(series, row, so_far)


def measure_path(
    prices: Floats, forecasts: Floats, course: Sequence[Economy], bias: BiasTest
) -> Row:
    """Return the measures of a whole price path, with `None` for any that is undecided.

    `course` has each period's economy.
    """
    return with_nulls(_measure(PricePath.whole(prices, course), forecasts, bias, so_far=False))


def run_has_bubble(state: RunState) -> bool | None:
    """Return whether a run has a bubble, or `None` if that is undecided or its economy has none."""
    if not state.settings.base_economy.can_bubble:
        return None
    verdict = bubbles.stays_above(Series.of(state).path)
    return None if isinstance(verdict, Undecided) else verdict


def measure_span(series: Series, span: Span, bias: BiasTest) -> Row:
    """Return the measures of the forecasts that the span's occupant made, with its fitted rule."""
    game = GAME_MEASURES[series.settings.game]
    indices = series.scored(span)
    prices = series.prices[indices]
    forecasts = series.forecasts[indices, span.seat - 1]
    errors = (forecasts - prices)[np.isfinite(forecasts)]

    row: Row = {"forecasts": errors.size, "earnings": None, "squared_error": None}
    if errors.size:
        row["earnings"] = game.mean_points(errors, series.settings.base_economy)
        row["squared_error"] = float((errors**2).mean())

    p = bias.p_value(prices, forecasts, span.horizon)
    row["bias"] = None if p is None else p < bias.level
    row["bias_p"] = p
    row |= game.of_span(series, span)

    rule = fit_rule(series, span)
    if rule is None:
        return row | dict.fromkeys(Rule._fields)
    return row | rule._asdict()


def share_biased(prices: Floats, forecasts: Floats, horizon: int, bias: BiasTest) -> float | None:
    """Return the share of biased seats, leaving out any that missed too many forecasts to test.

    It is `None` if the run itself is too short for the test.
    """
    verdicts = [bias.rejects(prices, seat_forecasts, horizon) for seat_forecasts in forecasts.T]
    if None in verdicts and not bias.has_enough_forecasts(prices.size, horizon):
        return None
    tested_seats = len(verdicts) - verdicts.count(None)
    if not tested_seats:
        return None
    return verdicts.count(True) / tested_seats


def _shifted(period: int | Undecided | None, offset: int) -> int | Undecided | None:
    """Add `offset` to a period, or to the bounds of one that is undecided."""
    if period is None:
        return None
    if isinstance(period, Undecided):
        low, high = period.bounds
        return Undecided(period.reason, Bounds(low + offset, high + offset))
    return period + offset


def _measure(path: PricePath, forecasts: Floats, bias: BiasTest, so_far: bool) -> Row:
    """Return every measure of a path. Those that do not apply to it stay `None`."""
    row: Row = dict.fromkeys((*MEASURES, "category", *SPEC_EVIDENCE))
    if not path.course:
        return row
    game = GAME_MEASURES[path.course[0].game]

    # Averages over periods need the whole run, unless the caller will take what there is.
    if path.is_finished or (so_far and path.prices.size):
        row |= _deviations(path.prices, path.fundamentals[: path.prices.size], game)
        row |= _volatility(path.prices)
        row |= _forecast_measures(path.prices, forecasts, path.course[0], bias)
    else:
        row |= _undecided_averages(path, game, has_seats=forecasts.shape[1] > 0)

    # These two decide for themselves how much an unfinished run has settled.
    row |= learning.convergence(path, game.shocks(path))
    if path.course[0].can_bubble:
        row |= bubbles.bubble_measures(path)

    if not path.fundamental_known:
        for name in DEVIATIONS:
            row[name] = Undecided(Reason.NO_FUNDAMENTAL, possible_values(name))
    return row | dict.fromkeys(game.not_applicable)


def _deviations(prices: Floats, fundamentals: Floats, game: GameMeasures) -> Row:
    """Return how far the prices p lie from the fundamentals f (the paper's A.4).

        RD = mean (p - f) / f       RDMAX = max (p - f) / f       RAD = mean |p - f| / f
        GD = exp(mean ln(p / f)) - 1                GAD = exp(mean |ln(p / f)|) - 1

    In the trading game the first three divide by the mean of f. GD and GAD are left out if
    a price is zero.
    """
    deviations = (prices - fundamentals) / game.scale(fundamentals)
    row = {
        "rd": float(deviations.mean()),
        "rdmax": float(deviations.max()),
        "rad": float(np.abs(deviations).mean()),
    }
    if prices.min() > 0:
        log_ratios = np.log(prices / fundamentals)
        row["gd"] = float(np.expm1(log_ratios.mean()))
        row["gad"] = float(np.expm1(np.abs(log_ratios).mean()))
    return row


def _volatility(prices: Floats) -> Row:
    """Return the interquartile range and the sample standard deviation of the prices (A.4)."""
    lower_quartile, upper_quartile = np.percentile(prices, [25, 75])
    return {
        "iqr": float(upper_quartile - lower_quartile),
        "std": float(prices.std(ddof=1)) if prices.size > 1 else None,
    }


def _undecided_averages(path: PricePath, game: GameMeasures, has_seats: bool) -> Row:
    """Return an unfinished run's averages as undecided, with bounds over every way to end it."""
    bounds = dict.fromkeys(("iqr", "std"), Bounds(0.0, float(path.ceilings.max())))

    # A deviation is at its extreme when the remaining prices are all at the bottom, all at the
    # fundamental or all at the top. The bottom is a cent, because GD takes logarithms.
    endings = []
    for filler in (CENT, path.fundamentals, path.ceilings):
        endings.append(_deviations(path.completed(filler), path.fundamentals, game))
    for name in endings[0]:
        values = [ending[name] for ending in endings]
        bounds[name] = Bounds(min(values), max(values))

    if has_seats:
        for name in (*FORECAST_MEASURES, *learning.AGREEMENT, "forecast_error"):
            bounds[name] = possible_values(name)
    return {name: Undecided(Reason.UNFINISHED, bounds[name]) for name in bounds}


def _forecast_measures(prices: Floats, forecasts: Floats, economy: Economy, bias: BiasTest) -> Row:
    """Return the measures of the seats' forecasts, or nothing if there are no forecasts.

    The paper's Equation 3 splits the mean squared error of the forecasts F in two. With M the mean
    forecast of a period,

        mean (F - p)² = mean (F - M)² + mean (M - p)²

    The first part is the dispersion error, and the second is the common error.
    """
    if not np.isfinite(forecasts).any():
        return {}
    has_forecast = np.isfinite(forecasts).any(axis=1)
    mean_forecasts = np.nanmean(forecasts[has_forecast], axis=1)
    dispersion = float(np.nanvar(forecasts[has_forecast], axis=1).mean())
    common = float(((mean_forecasts - prices[has_forecast]) ** 2).mean())

    errors = forecasts - prices[:, None]
    biased = share_biased(prices, forecasts, economy.horizon, bias)
    return learning.agreement(forecasts, common, dispersion) | {
        "bias": Undecided(Reason.TOO_SHORT) if biased is None else biased,
        "forecast_error": float(np.nanmean(np.abs(errors))),
        "dispersion_error": dispersion,
        "common_error": common,
        "earnings": GAME_MEASURES[economy.game].mean_points(errors, economy),
    }
