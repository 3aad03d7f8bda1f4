"""The call auction: finds one price for all of a period's orders, and who trades at it.

Demand at a price is the shares that are bid for at that price or more. Supply is those offered at
that price or less. Among the submitted limits, the auction finds those at which the most shares can
change hands, and takes the midpoint of the lowest and the highest. This is the rule of Henning et
al. (2025), on cents. With three orders:

    buy 2 at 15.00          limit    demand   supply   can trade
    sell 1 at 13.00         13.00       2        1         1
    sell 3 at 14.00         14.00       2        4         2
                            15.00       2        4         2        the price is 14.50

The offer at 13.00 is the better one, so it fills first, and the offer at 14.00 sells one share.
"""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from market.games.moves import Order, Side
from market.games.trading import money

Book = Sequence[Sequence[Order]]
"""Each seat's orders."""


class Level(NamedTuple):
    """One submitted limit, with the demand and the supply at that price."""

    price: float
    demand: int
    supply: int

    @property
    def volume(self) -> int:
        return min(self.demand, self.supply)


class Auction(NamedTuple):
    price: float
    volume: int
    """If it is 0 nothing crossed, and the price is a quote."""
    fills: tuple[tuple[int, ...], ...]
    """How many shares each order of the book bought or sold."""


def hold_auction(book: Book, last_price: float, rng: random.Random) -> Auction:
    """Clear the book. `rng` decides between equal limits that cannot all be filled."""
    levels = levels_of(book)
    volume = max((level.volume for level in levels), default=0)
    if volume:
        best_prices = [level.price for level in levels if level.volume == volume]
        price = _midpoint(best_prices[0], best_prices[-1])
    else:
        price = _quote(book, last_price)

    fills = [[0] * len(orders) for orders in book]
    for side in ("buy", "sell"):
        shares_left = volume
        for seat_index, order_index in _in_priority(book, side, rng):
            filled = min(book[seat_index][order_index].quantity, shares_left)
            fills[seat_index][order_index] = filled
            shares_left -= filled
    return Auction(price, volume, tuple(map(tuple, fills)))


def levels_of(book: Book) -> list[Level]:
    """Return the demand and supply curves, as one level for each limit, from the lowest up."""
    bid_at: Counter[float] = Counter()
    offered_at: Counter[float] = Counter()
    for orders in book:
        for order in orders:
            quantities = bid_at if order.side == "buy" else offered_at
            quantities[order.limit] += order.quantity

    levels = []
    demand = bid_at.total()
    supply = 0
    for price in sorted(bid_at.keys() | offered_at.keys()):
        supply += offered_at[price]
        levels.append(Level(price, demand, supply))
        demand -= bid_at[price]
    return levels


def best_limit(book: Book, side: Side) -> float | None:
    """Return the highest bid or the lowest ask, or `None` if that side has no order."""
    limits = [order.limit for orders in book for order in orders if order.side == side]
    best = max if side == "buy" else min
    return best(limits, default=None)


def _quote(book: Book, last_price: float) -> float:
    """Return the price of a period in which nothing traded."""
    best_bid = best_limit(book, "buy")
    best_ask = best_limit(book, "sell")
    if best_bid and best_ask:
        return _midpoint(best_bid, best_ask)
    return best_bid or best_ask or last_price


def _midpoint(low: float, high: float) -> float:
    return money.from_cents(money.midpoint(money.to_cents(low), money.to_cents(high)))


def _in_priority(book: Book, side: Side, rng: random.Random) -> list[tuple[int, int]]:
    """Return where one side's orders are in the book, from the best limit to the worst.

    Each seat draws one lot for its orders at equal limits. So it gains nothing by splitting an
    order, and its lot does not depend on what the others send.
    """
    ranked = []
    for seat_index, orders in enumerate(book):
        lot = rng.random()
        for order_index, order in enumerate(orders):
            if order.side == side:
                rank = -order.limit if side == "buy" else order.limit
                ranked.append((rank, lot, seat_index, order_index))
    return [(seat_index, order_index) for _, _, seat_index, order_index in sorted(ranked)]
