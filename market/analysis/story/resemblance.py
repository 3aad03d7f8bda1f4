"""What kind of forecaster a seat was, and which of the paper's models it most resembles.

The paper is "Machine Spirits", whose Table 2 gives the mean measures of each model's markets.
"""

import math
from typing import NamedTuple

import numpy as np

from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import measure_path
from market.analysis.measures.rule_fit import FIRST_FITTED_PERIOD, UNCLEAR, Rule, fit_rule
from market.analysis.measures.series import Series
from market.games.forecasting.economy import as_forecasting
from market.record.spans import Span
from market.record.state import RunState

# A price is flat if its mean change is no more than this share of it.
FLAT_PRICE_CHANGE = 0.005


class Resemblance(NamedTuple):
    kind: str
    """The kind of forecaster, such as `trend follower`."""
    model: str
    """The model of Table 2 nearest to a market in which everyone follows the seat's fitted rule.

    It is empty in any economy but the paper's asset market, with forecasts two periods ahead.
    """


def resemblance(state: RunState, seat: int) -> Resemblance | None:
    """Describe the last occupant of a seat by the rule that fits its forecasts.

    The result is `None` with too few forecasts for a fit, or with a fit that is mostly noise.
    """
    series = Series.of(state)
    last_span = state.spans(seat)[-1]
    rule = clear_rule(series, last_span)
    if rule is None:
        return None
    return Resemblance(rule.in_words(), nearest_model(rule, series, seat) or "")


def clear_rule(series: Series, span: Span, first: int = FIRST_FITTED_PERIOD) -> Rule | None:
    """Return the rule that fits the span's forecasts from period `first`, unless it is noise."""
    rule = fit_rule(series, span, first)
    if rule is None or rule.in_words() == UNCLEAR or not _is_fit_informative(series, span):
        return None
    return rule


def nearest_model(rule: Rule, series: Series, seat: int) -> str | None:
    """Return the model of Table 2 nearest to a market in which everyone follows the seat's rule.

    It is `None` in any economy but the paper's asset market, with forecasts two periods ahead.
    """
    economy = series.settings.base_economy
    if not economy.is_papers_kind:
        return None
    prices = np.array(_prices_if_all_followed(rule, series, seat))
    # Only the measures of prices are compared, so no forecasts are given and no bias is tested.
    no_forecasts = np.empty((0, 0))
    measures = measure_path(prices, no_forecasts, [economy] * prices.size, BiasTest())
    ranked = published.nearest(measures, economy.fundamental, count=len(published.table_2()))
    models: list[str] = [row["name"] for row in ranked if published.is_model(row)]
    return models[0] if models else None


def _is_fit_informative(series: Series, span: Span) -> bool:
    """Return whether the prices moved enough, while the occupant played, to show its rule.

    With flat prices, a fit mostly describes the scatter of the forecasts. It is still right about a
    seat whose forecasts move no more than the prices, since those have no scatter to speak of.
    """
    played = slice(span.periods[0] - 1, span.periods[-1] + span.horizon - 1)
    prices = series.prices[played]
    forecasts = series.forecasts[played, span.seat - 1]  # a row a period, a column a seat
    price_change = np.abs(np.diff(prices)).mean()
    # A fitted rule rests on neighbouring forecasts, so some of these changes are known.
    forecast_change = np.nanmean(np.abs(np.diff(forecasts)))
    is_moving = price_change > FLAT_PRICE_CHANGE * prices.mean()
    return bool(is_moving or forecast_change <= price_change)


def _prices_if_all_followed(rule: Rule, series: Series, seat: int) -> list[float]:
    """Simulate a market in which every seat follows `rule`, from the run's first two prices on."""
    economy = series.settings.base_economy
    prices: list[float] = series.prices[:2].tolist()
    forecast = float(series.forecasts[2, seat - 1])  # the one that the seat made in period 2
    if math.isnan(forecast):
        forecast = prices[-1]
    while len(prices) < published.PAPER_PERIODS:
        forecast = (
            rule.price_weight * prices[-1]
            + rule.own_weight * forecast
            + rule.fundamental_weight * economy.fundamental
            + rule.trend * (prices[-1] - prices[-2])
        )
        forecast = min(max(forecast, 0), series.settings.cap)
        prices.append(as_forecasting(economy).price([forecast]))
    return prices
