"""Trade makes and loses no share and no cent, whatever happens to a run on the way."""

import asyncio
import json
import random
import tempfile
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from market.games.moves import Move, Order
from market.play.run import Run
from market.record.runfile import read_run
from market.record.treatment import changes_in_words
from market.seats.base import Absent
from market.settings.changes import apply_assignments, apply_seat_changes
from tests.support.scripted import Scripted, new_run
from tests.support.talk import with_texts_asked_for

PERIODS = 8
CENT = Decimal("0.01")
CHANGES = {
    # The words that a fork's label must have, and the change: of seats, and of the market.
    "interest=0.013": ({}, {"interest": 0.013}),
    "dividends=[0.07, 3]": ({}, {"dividends": "[3, 0.07]"}),
    "buyback=1.11": ({}, {"buyback": 1.11}),
    'news="Sell."': ({}, {"news": "Sell."}),
    "layout=full": ({}, {"layout": "full"}),
    "seat 1 qwen3-4b": ({"1": "qwen3-4b"}, {}),
    "seat 2 rule:fundamental": ({"2": "rule:fundamental"}, {}),
    "talk=all": ({"all.talk": "all"}, {}),
}
changes = st.sampled_from(list(CHANGES))


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


def careless_model(seat, request):
    """Send random orders, many of which the seat cannot honour."""
    rng = random.Random(request.seed)
    orders = []
    for _ in range(rng.randrange(3)):
        side = rng.choice(["buy", "sell"])
        orders.append(
            {"side": side, "quantity": rng.randint(1, 3), "limit": rng.randint(900, 1900) / 100}
        )
    return with_texts_asked_for(
        request, json.dumps({"justification": "Why not.", "prediction": 14, "orders": orders})
    )


async def person_who_goes_all_in(seat, seen):
    cash, shares = seen.holding
    if seen.period % 3 == 0:
        return Absent()
    if seen.period % 2 and cash:
        return Move((14,), (Order(side="buy", quantity=1, limit=cash),))
    return Move((14,), (Order(side="sell", quantity=shares, limit=0.01),) if shares else ())


def exact(amount):
    value = Decimal(str(amount))
    assert value == value.quantize(CENT)
    return value


def check_books(state):
    """Keep each seat's account anew, in decimals, from the orders and their fills."""
    market = state.settings
    holdings = [market.base_economy.opening_holding(seat) for seat in state.seats]
    cash = [exact(holding.cash) for holding in holdings]
    shares = [holding.shares for holding in holdings]
    shares_outstanding = sum(shares)

    for period, (price, trade) in enumerate(zip(state.prices, state.trades, strict=True), 1):
        economy = market.economy_in(period)
        assert trade.dividend in economy.dividends
        cash_before_trading = sum(cash)
        for index, seat in enumerate(state.seats.values()):
            for order, filled in zip(
                seat.answers[period - 1].orders, trade.fills[index], strict=True
            ):
                bought = filled if order.side == "buy" else -filled
                assert bought * (exact(order.limit) - exact(price)) >= 0
                shares[index] += bought
                cash[index] -= bought * exact(price)
        assert (sum(cash), sum(shares)) == (cash_before_trading, shares_outstanding)
        assert min(cash) >= 0 and min(shares) >= 0

        share_value = exact(economy.buyback if period == PERIODS else price)
        for index in range(len(cash)):
            interest = cash[index] * Decimal(str(economy.interest))
            cash[index] += interest.quantize(CENT, ROUND_HALF_UP)
            cash[index] += shares[index] * exact(trade.dividend)
            assert exact(trade.wealth[index]) == cash[index] + shares[index] * share_value
        assert (list(map(exact, trade.cash)), list(trade.shares)) == (cash, shares)


class TradingLineage(RuleBasedStateMachine):
    """Plays, changes, crashes and forks a trading market in any order."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.run = None

    def teardown(self):
        if self.run:
            self.run.close()
        self.scratch.cleanup()

    @initialize(
        seed=st.integers(0, 999),
        cash=st.lists(st.sampled_from([0, 0.01, 14.33, 100, 1234.57]), min_size=1, max_size=3),
        shares=st.sampled_from([[4], [1, 0], [1, 2, 3]]),
        interest=st.sampled_from([0, 0.05, 0.0375]),
    )
    def begin(self, **terms):
        seats = "rule:trend,rule:zero-intelligence,2xqwen3-14b,human"
        self.run = new_run(
            self.folder,
            seats,
            game="trading",
            periods=PERIODS,
            layout="brief",
            attempts=60,
            **terms,
        )
        self.play(2)

    def advance(self, run, until):
        async def steps():
            await run.take_seats(Scripted(careless_model), person_who_goes_all_in)
            while len(run.state.prices) < min(until, PERIODS):
                await run.step()

        asyncio.run(steps())

    def with_change(self, market, name, period):
        seat_changes, market_changes = CHANGES[name]
        return apply_assignments(apply_seat_changes(market, seat_changes), market_changes, period)

    @rule(periods=st.integers(1, 3))
    def play(self, periods):
        self.advance(self.run, len(self.run.state.prices) + periods)

    @precondition(lambda self: not self.run.state.finished)
    @rule(name=changes)
    def change(self, name):
        self.run.change(self.with_change(self.run.state.settings, name, self.run.state.period))
        self.play(1)

    @rule(lines=st.integers(1, 4))
    def crash_and_resume(self, lines):
        before = self.run.state
        self.run.close()
        kept = self.run.path.read_bytes().splitlines(True)[:-lines]
        self.run.path.write_bytes(b"".join(kept) + b'{"event":"att')
        self.run = Run.resume(self.run.path)
        self.advance(self.run, len(before.prices))
        assert (self.run.state.prices, self.run.state.trades) == (before.prices, before.trades)

    @rule(data=st.data(), name=st.none() | changes)
    def fork(self, data, name):
        parent = self.run.state
        period = data.draw(st.integers(1, len(parent.prices)))
        child = Run.fork(self.run.path, period, self.folder)
        inherited = child.state.settings
        asked = self.with_change(inherited, name, period) if name else inherited
        child.change(asked)
        self.advance(child, len(parent.prices))
        assert child.state.trades[: period - 1] == parent.trades[: period - 1]
        if asked == inherited:
            assert child.state.trades == parent.trades
        else:
            assert name in changes_in_words(child.state)
        self.run.close()
        self.run = child

    @invariant()
    def the_books_balance(self):
        check_books(read_run(self.run.path))


TestTradingLineage = TradingLineage.TestCase
TestTradingLineage.settings = settings(
    max_examples=30, stateful_step_count=6, phases=[Phase.generate]
)
