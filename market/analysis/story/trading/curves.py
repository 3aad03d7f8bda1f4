"""Demand and supply as staircases, and the part of them that a drawing shows."""

from collections import Counter
from typing import NamedTuple

from market.games.moves import Side
from market.games.trading.auction import Book

MAX_LIMIT_IN_VIEW = 3
"""A drawing reaches this many times the price or the fundamental, at most."""
MAX_BIDS_IN_VIEW = 3
"""It shows bids for this many times the shares on offer, at most, or else `MIN_BIDS_IN_VIEW`."""
MIN_BIDS_IN_VIEW = 30


class Step(NamedTuple):
    """A level part of a curve: the shares from `start` to `end` all have this limit."""

    limit: float
    start: int
    end: int


Curve = tuple[Step, ...]


class CurvesView(NamedTuple):
    """The shares, from 0, and the prices that a drawing of the curves shows."""

    shares: int
    low: float
    high: float


def curve_of(book: Book, side: Side) -> Curve:
    """Return the demand or the supply curve, from the best limit to the worst."""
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


def view_of_curves(demand: Curve, supply: Curve, price: float, fundamental: float) -> CurvesView:
    """Return the part of the curves to draw, so that one wild order cannot flatten the rest."""
    limits = [step.limit for step in (*demand, *supply)]
    low = min(price, fundamental, *limits)
    high = min(max(price, fundamental, *limits), MAX_LIMIT_IN_VIEW * max(price, fundamental))
    margin = max(0.1 * (high - low), 0.01 * high, 0.01)

    bid_for = demand[-1].end if demand else 0
    offered = supply[-1].end if supply else 0
    # Nobody can offer more shares than exist, but a bid at a cent can be for millions.
    if offered:
        bid_for = min(bid_for, max(MAX_BIDS_IN_VIEW * offered, MIN_BIDS_IN_VIEW))
    # The view may dip a little below 0, so that the axis does not hide an offer at a cent.
    return CurvesView(max(bid_for, offered, 1), max(low - margin, -margin / 3), high + margin)
