"""The measures of a trading run, and of one occupant of a seat in it."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.analysis.measures.game import GameMeasures
from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.series import Series
from market.analysis.measures.trades import TradingSeries
from market.analysis.measures.unknowns import SHARE, UNBOUNDED, Bounds, Reason, Undecided
from market.games.trading.economy import as_trading
from market.record.spans import Span

NOT_NEGATIVE = Bounds(0.0, math.inf)
RELATIVE = Bounds(-1.0, math.inf)
# People who trade blow bubbles that stay well below the paper's 5 times the fundamental. So a run
# counts as one of that kind from about half of their RAD, which is 1.32 in Henning et al.
WILD_RAD = 0.75

# What would rest on nobody's decision if no order was sent, with the possible values of each.
PRICE_MEASURES = {
    **dict.fromkeys(("rd", "rdmax", "gd"), RELATIVE),
    **dict.fromkeys(("rad", "gad", "iqr", "std", "peak_price"), NOT_NEGATIVE),
    **dict.fromkeys(("bubble", "bubble_mean", "converged"), SHARE),
}
TIMING_MEASURES = (
    *("start_period", "peak_period", "time_to_peak", "half_life"),
    *("periods_to_converge", "periods_to_reconverge"),
)


class TradingMeasures(GameMeasures):
    own = MappingProxyType(
        {
            "peak_price": NOT_NEGATIVE,
            "turnover": NOT_NEGATIVE,
            "quote_share": SHARE,
            "traded_rd": RELATIVE,
            "traded_rad": NOT_NEGATIVE,
            "consistency": SHARE,
        }
    )
    own_of_seat = MappingProxyType(
        {
            "wealth": NOT_NEGATIVE,
            "gain": UNBOUNDED,
            "trade_profit": UNBOUNDED,
            "shares_traded": NOT_NEGATIVE,
            "consistency": SHARE,
            "forecast_error": NOT_NEGATIVE,
        }
    )
    known_at_the_end = ("wealth", "gain", "trade_profit")
    own_counts = ("quotes", "refused")
    # Forecasts earn no points, and the other two are defined for the paper's market.
    not_applicable = ("earnings", "speculative", "category")
    fits_rules = False
    headlines = ("rd", "rad")
    compared = ("rd", "rad")
    compared_for_seat = "gain"
    effects = ("rd", "rad", "turnover")
    fill_in_legend = (
        "A trader who did not answer in time has a fill-in, which sends no orders and gives no "
        "forecast. The seat still earns its interest and dividends."
    )
    kinds_of_run = MappingProxyType(
        {True: f"with a RAD above {WILD_RAD}", False: f"with a RAD up to {WILD_RAD}"}
    )

    def is_wild(self, measures: Mapping[str, Any]) -> bool | None:
        rad = measures["rad"]
        return rad > WILD_RAD if isinstance(rad, float) else None

    def scale(self, fundamentals: Floats) -> float:
        # As in Stöckl, Huber and Kirchler (2010). Dividing by each period's own fundamental would
        # let the last periods decide everything where it falls towards 0.
        return float(fundamentals.mean())

    def shocks(self, path: PricePath) -> list[int]:
        """Return the periods with new terms. The fundamental also moves without any."""
        terms = [economy.terms for economy in path.course]
        return [index for index in range(1, len(terms)) if terms[index] != terms[index - 1]]

    def of_run(self, series: Series, common: Mapping[str, Any], so_far: bool) -> dict[str, Any]:
        trading = trading_of(series)
        path = series.path
        measured = slice(series.since - 1, None)
        is_quote = trading.is_quote[measured]

        row: dict[str, Any] = dict.fromkeys(self.own)
        row |= {"quotes": int(is_quote.sum()), "refused": trading.refused}
        if not path.course:
            return row
        if path.is_finished or (so_far and path.prices.size):
            row["peak_price"] = float(path.prices.max())
            row["quote_share"] = float(is_quote.mean())
            row["consistency"] = _mean_of_known(trading.consistent[measured])
            row |= _deviations_at_trades(path, ~is_quote)
        else:
            row |= self._undecided(path, row["quotes"])

        row["turnover"] = trading.turnover(series.since)
        if not path.is_finished:
            # It is a sum, and not a mean, so a part of a run cannot stand for the whole. In one
            # period a share changes hands at most once.
            periods_left = len(path.course) - path.prices.size
            bounds = Bounds(row["turnover"], row["turnover"] + periods_left)
            row["turnover"] = Undecided(Reason.UNFINISHED, bounds)

        if path.prices.size and not trading.order_counts[measured].any():
            row |= _without_orders({**common, **row})
        return row

    def _undecided(self, path: PricePath, quotes: int) -> dict[str, Undecided]:
        """Return an unfinished run's measures, with bounds over every way to end it."""
        periods = len(path.course)
        periods_left = periods - path.prices.size
        bounds = dict(self.own)
        bounds["peak_price"] = Bounds(float(path.prices.max(initial=0)), math.inf)
        bounds["quote_share"] = Bounds(quotes / periods, (quotes + periods_left) / periods)
        return {name: Undecided(Reason.UNFINISHED, bounds[name]) for name in bounds}

    def of_span(self, series: Series, span: Span) -> dict[str, Any]:
        """Return the occupant's measures. Those of money are `None` until the run has ended."""
        trading = trading_of(series)
        periods = series.scored(span)
        column = span.seat - 1
        purchases = trading.net_purchases(span.seat)[periods]
        errors = series.forecasts[periods, column] - series.prices[periods]

        row: dict[str, Any] = dict.fromkeys((*self.own_of_seat, "opening_wealth", "refused"))
        if not periods:
            return row
        row["shares_traded"] = int(np.abs(purchases).sum())
        row["consistency"] = _mean_of_known(trading.consistent[periods, column])
        row["forecast_error"] = _mean_of_known(np.abs(errors))
        row["opening_wealth"] = float(trading.wealth_before(periods[0] + 1)[column])
        # A person's orders are checked before they are sent, so no refusal is on record.
        if not span.occupant.is_person:
            row["refused"] = int(trading.refusals[periods, column].sum())

        if series.finished:
            row["gain"] = _to_the_cent(trading.gains(span.seat)[periods].sum())
            row["trade_profit"] = _to_the_cent(purchases @ _profit_on_a_share(series)[periods])
            if periods[-1] == series.prices.size - 1:
                row["wealth"] = float(trading.wealth[-1, column])
        return row


def trading_of(series: Series) -> TradingSeries:
    assert series.trading is not None, "only a trading run has trades"
    return series.trading


def _mean_of_known(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if known.size else None


def _to_the_cent(amount: Any) -> float:
    return round(float(amount), 2) + 0.0  # adding turns -0.0 into 0.0


def _deviations_at_trades(path: PricePath, has_trade: NDArray[np.bool_]) -> dict[str, float]:
    """Return RD and RAD over the periods in which shares changed hands, if there are any."""
    if not has_trade.any():
        return {}
    fundamentals = path.fundamentals[: path.prices.size][has_trade]
    deviations = (path.prices[has_trade] - fundamentals) / fundamentals.mean()
    return {"traded_rd": float(deviations.mean()), "traded_rad": float(np.abs(deviations).mean())}


def _without_orders(row: Mapping[str, Any]) -> dict[str, Undecided]:
    """Return the measures of prices as undecided. With no orders, a price only repeats the last.

    Period 1's is then the fundamental, so such a run would pass for a perfectly priced one.
    """
    undecided = {}
    for name, bounds in PRICE_MEASURES.items():
        if not isinstance(row[name], Undecided):
            undecided[name] = Undecided(Reason.NO_ORDERS, bounds)
    for name in TIMING_MEASURES:
        if row[name] is not None:
            undecided[name] = Undecided(Reason.NO_ORDERS, NOT_NEGATIVE)
    return undecided


def _profit_on_a_share(series: Series) -> Floats:
    """Return, for each period of a finished run, what buying one share adds to the final wealth.

    That is the buy-back and the dividends that the share went on to pay, minus its price, each
    with the interest that it would have earned by the end. Selling one adds the opposite.
    """
    dividends = trading_of(series).dividends
    course = [as_trading(economy) for economy in series.settings.course[: dividends.size]]
    profits = np.zeros(dividends.size)
    share_value = course[-1].buyback
    growth = 1.0  # what a unit of cash at the end of the period has become by the end of the run
    for index in reversed(range(dividends.size)):
        share_value += dividends[index] * growth
        growth *= 1 + course[index].interest
        profits[index] = share_value - series.prices[index] * growth
    return profits
