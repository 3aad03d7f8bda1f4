"""What kind of forecaster a seat was, and which of the paper's models that is most like."""

from typing import NamedTuple

import numpy as np

from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rows import measure_path
from market.analysis.measures.rule_fit import UNCLEAR, Rule, fit_rule
from market.analysis.measures.series import Series
from market.record.state import RunState

FLAT = 0.005
"""The mean change of a price that barely moves, as a share of it."""
NO_MODEL = ("RE (", "Humans")


class Resemblance(NamedTuple):
    kind: str
    model: str
    """The row of Table 2 nearest to a market in which everyone follows the seat's fitted rule.

    Empty in another economy than the paper's.
    """


def resemblance(state: RunState, seat: int) -> Resemblance | None:
    """`None` with too few forecasts to fit a rule, or a fit that is too flat or noisy to tell."""
    series = Series.of(state)
    rule = fit_rule(series, state.spans(seat)[-1])
    if rule is None or rule.in_words() == UNCLEAR or not _is_telling(series, seat):
        return None
    economy = state.settings.base_economy
    if not economy.is_papers_kind:
        return Resemblance(rule.in_words(), "")
    prices = np.array(_market_of_its_like(state, seat, rule))
    measures = measure_path(prices, np.empty((0, 0)), [economy] * prices.size, BiasTest())
    rows = published.nearest(measures, economy.fundamental, len(published.table_2()))
    names = (row["name"] for row in rows if not row["name"].startswith(NO_MODEL))
    return Resemblance(rule.in_words(), next(names))


def _is_telling(series: Series, seat: int) -> bool:
    """A fit to flat prices is noise, unless the seat's forecasts are steadier still."""
    moves = np.abs(np.diff(series.prices)).mean()
    own_moves = np.abs(np.diff(series.forecasts[:, seat - 1])).mean()
    return bool(moves > FLAT * series.prices.mean() or own_moves <= moves)


def _market_of_its_like(state: RunState, seat: int, rule: Rule) -> list[float]:
    """From the run's first two prices on."""
    economy = state.settings.base_economy
    prices = state.prices[:2]
    forecast = state.seats[seat].forecasts[2]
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
