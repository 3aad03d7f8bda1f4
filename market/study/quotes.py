"""What a study keeps of the periods in which a run had a price and no trade."""

from typing import NamedTuple

from market.record.state import RunState


class Quotes(NamedTuple):
    periods: tuple[int, ...] = ()
    """The periods whose price is only a quote."""
    without_orders: tuple[int, ...] = ()
    """Those of them in which no seat sent an order, so that the quote is nobody's decision."""

    @staticmethod
    def of(state: RunState) -> "Quotes":
        periods, without_orders = [], []
        for period, trade in enumerate(state.trades, 1):
            if trade.is_quote:
                periods.append(period)
            if not any(trade.fills):  # each order has a fill, even if that is 0
                without_orders.append(period)
        return Quotes(tuple(periods), tuple(without_orders)) if periods else NO_QUOTES


NO_QUOTES = Quotes()
