"""What kind of forecaster a seat was, and which of the paper's models it most resembles."""

from typing import NamedTuple

import numpy as np

from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import measure_path
from market.analysis.measures.rule_fit import UNCLEAR, Rule, fit_rule
from market.analysis.measures.series import Series
from market.record.state import RunState

# A price is flat if its mean change is no more than this share of it.
FLAT_PRICE_CHANGE = 0.005
# The rows of Table 2 whose names begin so are not language models.
NOT_A_MODEL = ("RE (", "Humans")


class Resemblance(NamedTuple):
    kind: str
    """The kind of forecaster, such as `trend follower`."""
    model: str
    """The model of Table 2 nearest to a market in which everyone follows the seat's fitted rule.

    It is empty in any economy but the paper's.
    """


def resemblance(state: RunState, seat: int) -> Resemblance | None:
    """Describe the last occupant of a seat by the rule that fits its forecasts.

    The result is `None` with too few forecasts for a fit, or with a fit that is mostly noise.
    """
    series = Series.of(state)
    rule = fit_rule(series, state.spans(seat)[-1])
    if rule is None or rule.in_words() == UNCLEAR or not _is_fit_informative(series, seat):
        return None
    economy = state.settings.base_economy
    if not economy.is_papers_kind:
        return Resemblance(rule.in_words(), "")

    prices = np.array(_prices_if_all_followed(rule, state, seat))
    no_forecasts = np.empty((0, 0))
    measures = measure_path(prices, no_forecasts, [economy] * prices.size, BiasTest())
    ranked = published.nearest(measures, economy.fundamental, count=len(published.table_2()))
    models = [row["name"] for row in ranked if not row["name"].startswith(NOT_A_MODEL)]
    return Resemblance(rule.in_words(), models[0])


def _is_fit_informative(series: Series, seat: int) -> bool:
    """Return whether the prices moved enough to show the seat's rule.

    A fit to flat prices is noise, unless the seat's forecasts are steadier still.
    """
    price_change = np.abs(np.diff(series.prices)).mean()
    forecast_change = np.abs(np.diff(series.forecasts[:, seat - 1])).mean()
    is_moving = price_change > FLAT_PRICE_CHANGE * series.prices.mean()
    return bool(is_moving or forecast_change <= price_change)


def _prices_if_all_followed(rule: Rule, state: RunState, seat: int) -> list[float]:
    """Simulate a market in which every seat follows `rule`, from the run's first two prices on."""
    economy = state.settings.base_economy
    prices = state.prices[:2]
    forecast = state.seats[seat].forecasts[2]  # the one that the seat made in period 2
    while len(prices) < published.PAPER_PERIODS:
        forecast = (
            rule.price_weight * prices[-1]
            + rule.own_weight * forecast
            + rule.fundamental_weight * economy.fundamental
            + rule.trend * (prices[-1] - prices[-2])
        )
        forecast = min(max(forecast, 0), state.settings.cap)
        prices.append(economy.price([forecast]))
    return prices
