"""Decides whether the market takes a seat's orders. None is ever trimmed, rounded or guessed.

Each problem is worded to follow "because", and is told to the seat when it is asked again.
"""

from collections.abc import Sequence
from typing import NamedTuple

from market.games.moves import Order, Side
from market.games.trading import money
from market.text import counted

SIDES: tuple[Side, ...] = ("buy", "sell")
MAX_ORDERS = 20
"""The most orders that a seat may send in one period."""
MAX_QUANTITY = 1_000_000_000
MAX_LIMIT = 1_000_000


class Holding(NamedTuple):
    cash: float
    shares: int


class Traded(NamedTuple):
    """At most one of the two is above 0, since a seat's bids lie below its offers."""

    bought: int
    sold: int

    @property
    def net_purchases(self) -> int:
        return self.bought - self.sold


class UnclearOrder(ValueError):
    """What was given is not one definite order."""


def order_from(side: object, quantity: object, limit: object) -> Order:
    """Return the order with these values, however they arrived. Raises `UnclearOrder`."""
    tidy_side = side.strip().lower() if isinstance(side, str) else None
    if tidy_side not in SIDES:
        raise UnclearOrder('an order\'s side was not "buy" or "sell"')

    shares = money.as_number(quantity)
    if not 1 <= shares <= MAX_QUANTITY or not shares.is_integer():
        raise UnclearOrder("an order's quantity was not a whole number of 1 or more")

    price = money.as_number(limit)
    if not 0.01 <= price <= MAX_LIMIT:
        raise UnclearOrder(f"an order's limit was not a price from 0.01 to {MAX_LIMIT}")
    if not money.is_whole_cents(price):
        raise UnclearOrder("an order's limit had more than two decimals")

    exact_price = money.to_the_cent(price)
    return Order(side=tidy_side, quantity=int(shares), limit=exact_price)


def problem_with(orders: Sequence[Order], holding: Holding) -> str:
    """Return why a seat with this holding cannot send these orders, or "" if it can.

    A seat must be able to honour all its orders at once, at their limits. What it might get from a
    sale does not count, since the sale may not happen.
    """
    if len(orders) > MAX_ORDERS:
        return f"you sent {len(orders)} orders, and the most is {MAX_ORDERS}"
    bids = [order for order in orders if order.side == "buy"]
    asks = [order for order in orders if order.side == "sell"]

    cost = sum(bid.quantity * money.to_cents(bid.limit) for bid in bids)
    if cost > money.to_cents(holding.cash):
        return (
            f"your buy orders could cost {money.in_words(money.from_cents(cost))}, and you have "
            f"only {money.in_words(holding.cash)} in cash"
        )

    offered = sum(ask.quantity for ask in asks)
    if offered > holding.shares:
        held = f"only {holding.shares}" if holding.shares else "none"
        return f"you offered to sell {counted(offered, 'share')}, and you have {held}"

    if bids and asks:
        highest_bid = max(bid.limit for bid in bids)
        lowest_ask = min(ask.limit for ask in asks)
        if highest_bid >= lowest_ask:
            return (
                f"your buy limit of {money.in_words(highest_bid)} was not below your sell limit "
                f"of {money.in_words(lowest_ask)}, so you could trade with yourself"
            )
    return ""


def shares_traded(orders: Sequence[Order], fills: Sequence[int]) -> Traded:
    """Add up what one seat's orders of a period bought and sold."""
    by_side = dict.fromkeys(SIDES, 0)
    for order, filled in zip(orders, fills, strict=True):
        by_side[order.side] += filled
    return Traded(bought=by_side["buy"], sold=by_side["sell"])


def orders_in_words(orders: Sequence[Order]) -> str:
    """Describe orders on one line, as in `buy 2 at 14.20, sell 1 at 15.00`, or `hold`."""
    words = [f"{order.side} {order.quantity} at {money.in_words(order.limit)}" for order in orders]
    return ", ".join(words) or "hold"
