"""One period of a call market as typed facts: its curves, where they cross, and who traded."""

from collections import Counter
from typing import NamedTuple

from market.analysis.story.trading.curves import Curve, curve_of
from market.games.moves import Side, Trade
from market.games.trading.auction import Book, Level, best_limit, levels_of
from market.games.trading.economy import as_trading
from market.games.trading.orders import SIDES
from market.games.trading.settlement import book_of
from market.record.state import RunState


class Tie(NamedTuple):
    """Equal limits of several seats that could not all be filled, so that a lot decided."""

    side: Side
    limit: float
    seats: tuple[int, ...]


class TradingPeriod(NamedTuple):
    period: int
    price: float
    volume: int
    """If it is 0, the price is only a quote."""
    levels: tuple[Level, ...]
    """The demand and the supply at each submitted limit, from the lowest up."""
    demand_curve: Curve
    """The bids, from the highest down."""
    supply_curve: Curve
    """The asks, from the lowest up."""
    crossing: tuple[float, float] | None
    """The lowest and the highest limit at which `volume` shares can trade, unless none can."""
    best_bid: float | None
    best_ask: float | None
    bought: dict[int, int]
    sold: dict[int, int]
    """Like `bought`, the shares of each seat that traded."""
    tie: Tie | None
    dividend: float
    interest: float
    fundamental: float
    buyback: float | None
    """What each share was exchanged for afterwards. It is `None` before the last period."""

    @property
    def is_quote(self) -> bool:
        return self.volume == 0

    @property
    def demand(self) -> int:
        """The shares that were bid for at the price or more."""
        return max((step.end for step in self.demand_curve if step.limit >= self.price), default=0)

    @property
    def supply(self) -> int:
        """The shares that were offered at the price or less."""
        return max((step.end for step in self.supply_curve if step.limit <= self.price), default=0)


def trading_period(state: RunState, period: int) -> TradingPeriod:
    """Return the facts of a period that has a price. Raises `InputError` in another game."""
    economy = as_trading(state.settings.economy_in(period), "Supply and demand")
    trade = state.trades[period - 1]
    book = book_of(state, period)
    levels = levels_of(book)

    crossing = None
    if trade.volume:
        best_prices = [level.price for level in levels if level.volume == trade.volume]
        crossing = (best_prices[0], best_prices[-1])
    return TradingPeriod(
        period=period,
        price=state.prices[period - 1],
        volume=trade.volume,
        levels=tuple(levels),
        demand_curve=curve_of(book, "buy"),
        supply_curve=curve_of(book, "sell"),
        crossing=crossing,
        best_bid=best_limit(book, "buy"),
        best_ask=best_limit(book, "sell"),
        bought=_filled_by_seat(book, trade, "buy"),
        sold=_filled_by_seat(book, trade, "sell"),
        tie=_tie(book, trade),
        dividend=trade.dividend,
        interest=economy.interest,
        fundamental=economy.fundamental,
        buyback=economy.buyback if period == economy.periods else None,
    )


def _filled_by_seat(book: Book, trade: Trade, side: Side) -> dict[int, int]:
    shares_by_seat: Counter[int] = Counter()
    for number, (orders, fills) in enumerate(zip(book, trade.fills, strict=True), 1):
        for order, filled in zip(orders, fills, strict=True):
            if order.side == side and filled:
                shares_by_seat[number] += filled
    return dict(shares_by_seat)


def _tie(book: Book, trade: Trade) -> Tie | None:
    """Find the step that was filled only in part, if several seats share it.

    Only one side can have such a step, or else more shares could have traded.
    """
    for side in SIDES:
        for step in curve_of(book, side):
            if not step.start < trade.volume < step.end:
                continue
            seats = []
            for number, orders in enumerate(book, 1):
                if any(order.side == side and order.limit == step.limit for order in orders):
                    seats.append(number)
            if len(seats) > 1:
                return Tie(side, step.limit, tuple(seats))
    return None
