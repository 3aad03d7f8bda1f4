"""One period of a call market as typed facts: its curves, where they cross, and who traded."""

from collections import Counter
from typing import NamedTuple

from market.games.moves import Side, Trade
from market.games.trading.auction import Book, Level, best_limit, levels_of
from market.games.trading.economy import as_trading
from market.games.trading.orders import SIDES
from market.games.trading.settlement import book_of
from market.record.state import RunState

MAX_LIMIT_IN_VIEW = 3
"""A drawing of the curves reaches this many times the price or the fundamental, at most."""
MIN_BIDS_IN_VIEW = 30


class CurvesView(NamedTuple):
    """The shares, from 0, and the prices that a drawing of the curves shows."""

    shares: int
    low: float
    high: float


class Step(NamedTuple):
    """A level part of a curve: the shares from `start` to `end` all have this limit."""

    limit: float
    start: int
    end: int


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
    demand_curve: tuple[Step, ...]
    """The bids, from the highest down."""
    supply_curve: tuple[Step, ...]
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


def view_of_curves(facts: TradingPeriod) -> CurvesView:
    """Return the part of the curves to draw, so that one wild order cannot flatten the rest."""
    anchors = (facts.price, facts.fundamental)
    limits = [level.price for level in facts.levels]
    low = min(*anchors, *limits)
    high = min(max(*anchors, *limits), MAX_LIMIT_IN_VIEW * max(anchors))
    margin = max(0.1 * (high - low), 0.01 * high, 0.01)

    bid_for = facts.demand_curve[-1].end if facts.demand_curve else 0
    offered = facts.supply_curve[-1].end if facts.supply_curve else 0
    # Nobody can offer more shares than exist, but a bid at a cent can be for millions.
    if offered:
        bid_for = min(bid_for, max(3 * offered, MIN_BIDS_IN_VIEW))
    return CurvesView(max(bid_for, offered, 1), max(low - margin, 0), high + margin)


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
        demand_curve=_curve(book, "buy"),
        supply_curve=_curve(book, "sell"),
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


def _curve(book: Book, side: Side) -> tuple[Step, ...]:
    quantity_at: Counter[float] = Counter()
    for orders in book:
        for order in orders:
            if order.side == side:
                quantity_at[order.limit] += order.quantity

    steps = []
    shares_before = 0
    for limit in sorted(quantity_at, reverse=side == "buy"):
        steps.append(Step(limit, shares_before, shares_before + quantity_at[limit]))
        shares_before += quantity_at[limit]
    return tuple(steps)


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
        for step in _curve(book, side):
            if not step.start < trade.volume < step.end:
                continue
            seats = []
            for number, orders in enumerate(book, 1):
                if any(order.side == side and order.limit == step.limit for order in orders):
                    seats.append(number)
            if len(seats) > 1:
                return Tie(side, step.limit, tuple(seats))
    return None
