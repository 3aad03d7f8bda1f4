"""What a trader sees: its own orders and holdings, and each period's volume and dividend."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

from market.games.moves import Order, OwnTrade
from market.games.trading.economy import as_trading
from market.games.trading.orders import Holding
from market.prompts.observation import Observation


@dataclass(frozen=True, slots=True, kw_only=True)
class TraderView(Observation):
    """It holds nothing of another seat's orders, cash or shares.

    No participant may be shown `earnings`: that of period 1 is measured from the fundamental.
    """

    opening: Holding
    orders: tuple[tuple[Order, ...], ...] = ()
    """The seat's orders in each earlier period."""
    trades: tuple[OwnTrade, ...] = ()
    """What each earlier period came to for the seat."""
    unpriced_periods: int = 0
    """How many periods went by before anybody sent an order. Their quote is the fundamental."""

    @classmethod
    def of(cls, seen: Observation, **trading_parts: Any) -> Self:
        common_parts = {field.name: getattr(seen, field.name) for field in fields(Observation)}
        return cls(**common_parts, **trading_parts)

    @property
    def holding(self) -> Holding:
        """The cash and the shares that the seat has now."""
        if not self.trades:
            return self.opening
        return Holding(self.trades[-1].cash, self.trades[-1].shares)

    @property
    def for_functions(self) -> dict[str, Any]:
        economy = as_trading(self.economy)
        return {
            "cash": self.holding.cash,
            "shares": self.holding.shares,
            "dividends": economy.dividends,
            "buyback": economy.buyback,
            "volumes": tuple(trade.volume for trade in self.trades),
            "dividends_paid": tuple(trade.dividend for trade in self.trades),
            "earnings": (),
        }

    def earlier(self, period: int) -> Self:
        view = Observation.earlier(self, period)  # `super()` fails in a dataclass with slots
        finished_periods = period - 1
        return replace(
            view,
            orders=self.orders[:finished_periods],
            trades=self.trades[:finished_periods],
            unpriced_periods=min(self.unpriced_periods, finished_periods),
        )


def as_trader(seen: Observation) -> TraderView:
    assert isinstance(seen, TraderView), "the trading game makes every view that it is given"
    return seen
