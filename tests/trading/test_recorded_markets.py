"""The auction and the cash, against eleven markets that Henning et al. (2025) recorded."""

import random

import pytest

from market.games.moves import Order
from market.games.trading.auction import hold_auction
from market.games.trading.orders import Holding
from market.games.trading.settlement import settled
from tests.support.shared import DATA, needs

FOLDER = DATA / "call-market"
pytestmark = needs(FOLDER)


def table(name):
    import pandas

    return pandas.read_parquet(FOLDER / f"{name}.parquet")


@pytest.mark.parametrize(("as_limit", "equal_prices"), [(int, 330), (float, 320)])
def test_the_prices_are_theirs_once_limits_are_cut_as_their_code_cuts_them(as_limit, equal_prices):
    books = {}
    for row in table("orders").itertuples():
        order = Order(side=row.side, quantity=row.quantity, limit=as_limit(row.limit))
        books.setdefault((row.session, row.period), []).append([order])

    same_prices = same_volumes = 0
    last_price = 14
    for row in table("periods").itertuples():
        book = books.get((row.session, row.period), [])
        auction = hold_auction(book, last_price, random.Random(0))
        same_prices += auction.price == row.price
        # Their price and its volume come from the cut limits, and their fills from the true ones.
        their_volume = row.recorded_volume if as_limit is int else row.filled_volume
        same_volumes += auction.volume == their_volume
        last_price = row.price
    assert (same_prices, same_volumes) == (equal_prices, 330)


def test_every_seats_cash_is_theirs_to_the_cent():
    orders = table("orders")
    orders["bought"] = orders.filled * orders.side.map({"buy": 1, "sell": -1})
    purchases = orders.groupby(["session", "period", "seat"]).bought.sum()
    seats = table("seats").merge(table("periods")[["session", "period", "price", "dividend"]])
    assert len(seats) == 5400
    for row in seats.itertuples():
        bought = int(purchases.get((row.session, row.period, row.seat), 0))
        after = settled(Holding(row.cash, int(row.shares)), bought, row.price, 0.05, row.dividend)
        assert after == (row.cash_after, row.shares_after)
