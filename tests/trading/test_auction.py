import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from market.games.moves import Order
from market.games.trading.auction import hold_auction
from market.games.trading.orders import Holding, UnclearOrder, order_from, problem_with


def buy(quantity, limit):
    return Order(side="buy", quantity=quantity, limit=limit)


def sell(quantity, limit):
    return Order(side="sell", quantity=quantity, limit=limit)


def clear(*orders, seed=0):
    """Clear a book with one order for each seat. The last price was 9.99."""
    return hold_auction([[order] for order in orders], 9.99, random.Random(seed))


@pytest.mark.parametrize(
    ("orders", "price", "fills"),
    [
        ([buy(2, 15), sell(1, 13), sell(3, 14)], 14.5, [2, 1, 1]),
        ([buy(1, 14), sell(1, 14)], 14, [1, 1]),
        ([buy(1, 14.2), buy(1, 14.9), sell(1, 14.1)], 14.5, [0, 1, 1]),
        ([buy(1, 14.02), sell(1, 14.01)], 14.02, [1, 1]),
        ([buy(1, 14.03), sell(1, 14.02)], 14.02, [1, 1]),
        # Nothing trades, and the price is a quote.
        ([buy(1, 12), buy(1, 13), sell(1, 16), sell(1, 20)], 14.5, [0, 0, 0, 0]),
        ([buy(1, 12), buy(1, 13)], 13, [0, 0]),
        ([sell(1, 16), sell(1, 20)], 16, [0, 0]),
        ([], 9.99, []),
    ],
)
def test_books_that_were_cleared_by_hand(orders, price, fills):
    auction = clear(*orders)
    assert (auction.price, [filled for (filled,) in auction.fills]) == (price, fills)
    assert auction.volume == sum(fills) / 2


limits = st.integers(1395, 1405).map(lambda cents: cents / 100)
orders = st.builds(
    Order, side=st.sampled_from(["buy", "sell"]), quantity=st.integers(1, 5), limit=limits
)


@given(st.lists(st.lists(orders, max_size=3), max_size=8), st.integers(0, 99))
def test_no_price_would_trade_more_and_better_limits_fill_first(book, seed):
    auction = hold_auction(book, 14, random.Random(seed))
    placed = [
        pair
        for orders, fills in zip(book, auction.fills, strict=True)
        for pair in zip(orders, fills, strict=True)
    ]

    def tradable(price):
        demand = sum(o.quantity for o, _ in placed if o.side == "buy" and o.limit >= price)
        supply = sum(o.quantity for o, _ in placed if o.side == "sell" and o.limit <= price)
        return min(demand, supply)

    assert auction.volume == tradable(auction.price)
    assert auction.volume == max(tradable(cents / 100) for cents in range(1390, 1411))
    for side, sign in (("buy", 1), ("sell", -1)):
        of_side = [(order, filled) for order, filled in placed if order.side == side]
        assert sum(filled for _, filled in of_side) == auction.volume
        for order, filled in of_side:
            assert 0 <= filled <= order.quantity
            if filled:
                assert sign * order.limit >= sign * auction.price
                better = [pair for pair in of_side if sign * pair[0].limit > sign * order.limit]
                assert all(other.quantity == other_filled for other, other_filled in better)


def test_a_lot_decides_between_equal_limits_and_splitting_an_order_does_not_help():
    book = [[buy(1, 14)] * 5, [buy(5, 14)], [buy(1, 14)], [sell(1, 14)]]
    wins = Counter()
    for seed in range(900):
        fills = hold_auction(book, 14, random.Random(seed)).fills
        wins[[sum(of_seat) for of_seat in fills].index(1)] += 1
    assert all(260 < wins[seat_index] < 340 for seat_index in range(3))


@pytest.mark.parametrize(
    ("orders", "problem"),
    [
        ([buy(3, 33.33), buy(1, 0.01), sell(4, 33.34)], ""),
        ([buy(3, 33.33), buy(1, 0.02)], "could cost 100.01, and you have only 100.00"),
        ([buy(8, 14), sell(4, 15)], "could cost 112.00"),
        ([sell(3, 15), sell(2, 16)], "sell 5 shares, and you have only 4"),
        ([buy(1, 15), sell(1, 15)], "15.00 was not below your sell limit of 15.00"),
        ([buy(1, 0.01)] * 21, "the most is 20"),
    ],
)
def test_a_seat_must_be_able_to_honour_all_its_orders(orders, problem):
    found = problem_with(orders, Holding(100, 4))
    assert problem in found and bool(found) == bool(problem)


@pytest.mark.parametrize(
    "parts",
    [
        ("hold", 1, 14),
        (None, 1, 14),
        *(("buy", quantity, 14) for quantity in (0, -1, 1.5, True, "2", 10**400, float("nan"))),
        *(("buy", 1, limit) for limit in (0, -14, 14.205, True, None, float("inf"), 1e7)),
    ],
)
def test_an_unclear_order_is_never_guessed(parts):
    with pytest.raises(UnclearOrder):
        order_from(*parts)


def test_a_floats_own_error_does_not_make_an_order_unclear():
    assert order_from(" Buy", 2.0, 14 * 1.05) == buy(2, 14.7)
