"""Orders as a person types them."""

import random

import pytest

from market.errors import InputError
from market.games.moves import Order
from market.games.trading.orders import orders_in_words
from market.games.trading.typed import read_order, read_orders


@pytest.mark.parametrize(
    "line",
    [
        "buy 2 at 9.50, sell 1 at 30",
        "buy 2 at 9,50,sell 1 at 30,00",
        "  BUY 2 shares at $9.5 and\tSell 1 share at 30; ",
        "b 2 9,5 s 1 30",
        "b2@9.5s1@30",
        "buy\xa02 at ９．５ sell 1 at 30",
    ],
)
def test_ways_of_typing_give_the_same_orders(line):
    assert orders_in_words(read_orders(line)) == "buy 2 at 9.50, sell 1 at 30.00"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("", "type hold"),
        ("buy 1,000 at 2", "could be 1 or 1000"),
        ("buy 1 at 1.000", "could be 1 or 1000"),
        ("buy 1 at 0.125", "at most two decimals"),
        ("buy 1,5 at 2", "whole number"),
        ("sell -1 at 2", "whole number"),
        ("buy 0 at 2", "whole number"),
        ("buy 9999999999 at 2", "at most"),
        ("buy 1 at 0", "from 0.01"),
        ("buy 1 at -", "from 0.01"),
        ("buy 2,14", "not an order"),
        ("buy 2 at 14, 20", "not an order"),
        ("buy 1 000 at 3", "not an order"),
        ("buy 2 at 14 or 15", "not an order"),
        ("buy 2 at 1k", "not an order"),
        ("buy 1 at 2, sell", "'sell' is not an order"),
        ("don't buy 1 at 2", "not an order"),
        ("hold, buy 1 at 2", "hold alone"),
        ("2 at 14", "not an order"),
        ("b 1 1 " * 200, "at most 1000 characters"),
    ],
)
def test_what_is_unclear_is_refused_with_the_reason(line, reason):
    with pytest.raises(InputError, match=reason):
        read_orders(line)


def test_orders_read_back_from_their_own_words_with_either_decimal_mark():
    rng = random.Random(1)
    for _ in range(300):
        orders = tuple(
            Order(
                side=rng.choice(["buy", "sell"]),
                quantity=rng.randint(1, 10 ** rng.randint(0, 6)),
                limit=rng.randint(1, 10 ** rng.randint(1, 8)) / 100,
            )
            for _ in range(rng.randint(0, 4))
        )
        words = orders_in_words(orders)
        assert read_orders(words) == read_orders(words.replace(".", ",")) == orders


def test_the_fields_of_a_form_are_read_alike():
    assert read_order("Sell", " 3 ", "1.050,5") == Order(side="sell", quantity=3, limit=1050.5)
    with pytest.raises(InputError, match="side"):
        read_order("short", "3", "5")
