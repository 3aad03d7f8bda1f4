"""The supply and demand curves, the volume bars and the lists of orders, without a screen."""

import random
import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.text import Text

from market.analysis.story.trading.period import trading_period
from market.games.moves import Order, Trade
from market.games.trading.auction import hold_auction
from market.settings.plan import load_plan
from widgets.bars import bar_lines, bars_label
from widgets.chart_data import ChartData, Series
from widgets.colours import DARK
from widgets.columns import listed
from widgets.plot import Plot
from widgets.trading.curves import curves_chart

SETTINGS = load_plan("trading").settings


def period_with(*orders):
    """Return the facts of a period in which each seat sends one (side, quantity, limit)."""
    book = [(Order(side=side, quantity=size, limit=limit),) for side, size, limit in orders]
    auction = hold_auction(book, 14, random.Random(1))
    trade = Trade(
        volume=auction.volume, dividend=1, fills=auction.fills, cash=(), shares=(), wealth=()
    )
    seats = {
        number: SimpleNamespace(answers=[SimpleNamespace(orders=seat_orders)])
        for number, seat_orders in enumerate(book, 1)
    }
    state = SimpleNamespace(settings=SETTINGS, trades=[trade], prices=[auction.price], seats=seats)
    return trading_period(state, 1)


def drawn(facts, width=40, height=12):
    return Plot(curves_chart(facts, DARK), width, height, DARK).lines()


def cells_in(colour, line):
    return sum(span.end - span.start for span in line.spans if colour in str(span.style))


ORDERS = st.tuples(
    st.sampled_from(["buy", "sell"]),
    st.integers(1, 5) | st.integers(1, 10**9),
    (st.integers(1300, 1500) | st.integers(1, 10**8)).map(lambda cents: cents / 100),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(ORDERS, min_size=1, max_size=12), st.integers(24, 60), st.integers(5, 20))
def test_any_orders_fit_and_are_marked_once_in_the_row_of_their_price(orders, width, height):
    facts = period_with(*orders)
    lines = [line.plain for line in drawn(facts, width, height)]
    assert len(lines) == height
    assert max(map(len, lines)) <= width
    (marked,) = [line for line in lines if re.search("[●○]", line)]
    assert ("●" in marked) == (facts.volume > 0)
    assert float(marked.split()[0]) == pytest.approx(facts.price, rel=1e-3)


def test_the_crossing_is_above_its_volume():
    facts = period_with(("buy", 3, 15), ("sell", 2, 13), ("sell", 2, 16))
    *rows, share_labels = [line.plain for line in drawn(facts)]
    (column,) = [row.index("●") for row in rows if "●" in row]
    assert share_labels[column] == "2"


@pytest.mark.parametrize("far_order", [("sell", 1, 9999), ("buy", 5000, 0.01), ("buy", 1, 9999)])
def test_one_far_limit_does_not_flatten_the_others(far_order):
    near = [("buy", 2, 14.2), ("buy", 1, 13.9), ("sell", 1, 13.8), ("sell", 2, 14.1)]
    facts = period_with(*near, far_order)
    chart = curves_chart(facts, DARK)
    assert 13.5 < chart.low <= 13.8
    assert 14.2 <= chart.high < 14.5
    assert chart.periods < 10


def test_a_step_off_the_axis_is_not_drawn_along_its_edge():
    corners = ((0, 500), (8, 500), (8, 5), (10, 5))
    chart = ChartData((Series(corners, DARK.buy, "steps"),), 10, 0, 10, first=0)
    assert cells_in(DARK.buy, Plot(chart, 40, 12, DARK).lines()[0]) == 1


def test_curves_that_coincide_both_show():
    (shared_row,) = [
        line for line in drawn(period_with(("buy", 1, 14), ("sell", 1, 14))) if "●" in line.plain
    ]
    assert cells_in(DARK.buy, shared_row) > 3
    assert cells_in(DARK.sell, shared_row) > 3


@pytest.mark.parametrize(
    ("counts", "columns", "expected"),
    [
        ([8, 0, 4], [0, 2, 4, 6], "■8 █   ▄  "),
        ([1, 800], [0, 2], "■800 ▁ █"),
        ([8, 2, 0, 4], [0, 0, 1, 1], "■8 █▄"),
        ([0, 0], [0, 2], "    "),
    ],
    ids=["a quote has no bar", "a small volume shows", "periods share a column", "no trade"],
)
def test_volume_bars(counts, columns, expected):
    (line,) = bar_lines(counts, columns, 1, len(bars_label(counts)) + 1, DARK)
    assert line.plain == expected


def test_a_list_of_orders_is_cut_between_them():
    orders = [Text(f"buy 1 at 1{number}.25") for number in range(5)]
    lines = listed(orders, width=31, max_lines=2)
    assert [line.plain for line in lines] == ["buy 1 at 10.25, buy 1 at 11.25", "buy 1 at 12.25, …"]
