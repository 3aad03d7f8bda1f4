import json
import math
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from market.analysis.story.trading.parent import against_parent
from market.errors import InputError, MarketStopped
from market.games.moves import Move, Order
from market.play.run import Run
from market.record.runfile import read_run
from market.seats.base import Absent
from tests.support.people import play_class
from tests.support.scripted import Scripted, finish, new_run, play

SAMPLE = Path(__file__).parents[1] / "fixtures" / "additions" / "trading.jsonl"


def reply(*orders):
    written = [dict(zip(("side", "quantity", "limit"), order, strict=True)) for order in orders]
    return json.dumps({"justification": "Because.", "prediction": 14, "orders": written})


async def test_a_period_that_was_worked_out_by_hand(tmp_path):
    seats = [lambda seen, rng: [("buy", 2, 15)], lambda seen, rng: [("sell", 3, 14.2)]]
    run = await play(tmp_path, game="trading", seats=seats, periods=1, dividends=0.4, buyback=10)
    [trade] = run.state.trades
    assert (run.state.prices, trade.volume, trade.shares) == ([14.6], 2, (6, 2))
    # (100 - 29.20) x 1.05 + 6 x 0.40, and (100 + 29.20) x 1.05 + 2 x 0.40
    assert trade.cash == (76.74, 136.46)
    assert trade.wealth == (136.74, 156.46)
    assert math.isnan(run.state.seats[1].forecasts[0])


async def test_a_model_is_told_why_its_orders_were_refused_and_they_are_not_trimmed(tmp_path):
    def script(seat, request):
        quantity = (9, 2.5, 7)[len(models.requests[seat]) - 1]
        return reply(("buy", quantity, 14))

    models = Scripted(script)
    run = await play(tmp_path, models, game="trading", seats="1xqwen3-14b", periods=1)
    seat = read_run(run.path).seats[1]
    assert [attempt.outcome for attempt in seat.attempts[1]] == [
        "bad-orders",
        "unreadable",
        "accepted",
    ]
    assert seat.answers[0].orders == (Order(side="buy", quantity=7, limit=14),)
    assert (
        "could cost 126.00, and you have only 100.00" in models.requests[1][1].messages[-1].content
    )


async def test_a_seat_that_never_sends_orders_that_it_can_honour_stops_the_market(tmp_path):
    run = new_run(
        tmp_path, game="trading", seats=[lambda seen, rng: [("sell", 5, 14)], "rule:trend"]
    )
    with pytest.raises(MarketStopped, match="sell 5 shares, and you have only 4"):
        await finish(run)
    assert not run.state.prices and run.state.unanswered == [1]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, r"or \[\] to hold"),
        (14.5, "a list of orders"),
        (("buy", 2, 14), "each has a side, a quantity and a limit"),
        ([("buy", 2, 14.567)], "more than two decimals"),
        ({"prediction": 14}, 'has no "orders"'),
        ({"orders": [], "prediction": -1}, "its prediction was -1"),
    ],
)
async def test_a_functions_unclear_result_is_not_guessed(tmp_path, result, message):
    with pytest.raises(MarketStopped, match=message):
        await play(tmp_path, game="trading", seats=[lambda seen, rng: result, "rule:trend"])


async def test_a_function_sees_its_own_holding_and_nothing_that_gives_the_value_away(tmp_path):
    views = []

    def trader(seen, rng):
        views.append(seen)
        return {"orders": [("sell", 1, 0.01)], "prediction": 13, "justification": "Out."}

    run = await play(tmp_path, game="trading", seats=[trader, "rule:fundamental"], periods=3)
    trades = run.state.trades
    assert [(seen.cash, seen.shares) for seen in views] == [
        (100, 4),
        (trades[0].cash[0], 3),
        (trades[1].cash[0], 2),
    ]
    last = views[-1]
    assert (last.volumes, last.forecasts, last.earnings, last.cap) == ((1, 1), (13, 13), (), None)
    assert last.dividends_paid == (trades[0].dividend, trades[1].dividend)


async def test_a_function_that_now_sends_other_orders_cannot_carry_on(tmp_path):
    limit_file = tmp_path / "limit.txt"
    limit_file.write_text("10")

    def trader(seen, rng):
        return [("buy", 1, float(limit_file.read_text()))]

    parent = await play(tmp_path, game="trading", seats=[trader, "rule:trend"])
    limit_file.write_text("11")
    with pytest.raises(InputError, match="another answer for period 1"):
        await finish(Run.fork(parent.path, 3, tmp_path))


async def test_an_absent_person_holds_and_no_forecast_is_made_up(tmp_path):
    async def person(seat, seen):
        if seen.period == 2:
            return Absent()
        return Move((15,), (Order(side="buy", quantity=1, limit=20),))

    run = await play_class(tmp_path, "human,rule:fundamental", person, game="trading", periods=3)
    seat = read_run(run.path).seats[1]
    assert [trade.shares for trade in seat.trades] == [5, 5, 6]
    assert seat.answers[1].mark == "filled" and seat.answers[1].move == Move()


async def test_dividends_depend_on_the_seed_and_the_period_alone(tmp_path):
    async def dividends(**settings):
        run = await play(tmp_path, game="trading", periods=40, **settings)
        return [trade.dividend for trade in run.state.trades]

    drawn = await dividends(seats="2xrule:trend")
    assert drawn == await dividends(seats="3xrule:zero-intelligence")
    assert drawn != await dividends(seats="2xrule:trend", seed=2)
    assert 12 < drawn.count(0.4) == 40 - drawn.count(1.0) < 28


async def test_fundamentalists_alone_quote_the_fundamental_and_never_trade(tmp_path):
    ssw = {"dividends": [0, 4, 14, 30], "interest": 0, "buyback": 0, "cash": 500}
    run = await play(tmp_path, game="trading", seats="rule:fundamental", **ssw)
    assert run.state.prices == [48, 36, 24, 12]
    assert all(trade.is_quote for trade in run.state.trades)


@pytest.mark.parametrize("key", ["cash", "shares", "wealth", "volume", "dividend"])
def test_an_edited_trade_shows(tmp_path, key):
    entries = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
    trade = next(entry["trade"] for entry in entries if entry["event"] == "period")
    if isinstance(trade[key], list):
        trade[key][0] += 1
    else:
        trade[key] += 1
    edited = tmp_path / "edited.jsonl"
    edited.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    with pytest.raises(InputError, match="the trade of period 1 does not fit"):
        read_run(edited)


async def test_the_stored_sample_carries_on_as_it_did(tmp_path):
    """The sample is never regenerated, so this also pins the rules, the lots and the dividends."""
    cut = tmp_path / "cut.jsonl"
    cut.write_text("".join(SAMPLE.read_text().splitlines(True)[:4]))
    resumed = (await finish(Run.resume(cut))).state
    whole = read_run(SAMPLE)
    assert whole.finished and (resumed.prices, resumed.trades) == (whole.prices, whole.trades)


def test_a_stored_fork_knows_which_of_its_parents_prices_were_quotes():
    fork = read_run(SAMPLE.with_name("trading-fork.jsonl"))
    parent = fork.header.parent
    assert (parent.prices, parent.quotes) == ((16.2, 16.2, 9.32, 0.01, 0.02), (2, 4, 5))
    # From period 2 on, the parent missed 14 by 2.20, 4.68, 13.99 and 13.98.
    assert against_parent(fork, parent, periods=5, cleared=5).endswith(
        "(parent 0.62), RD -0.36 (parent -0.54). That counts 0 quotes (parent 3)."
    )


async def test_money_may_come_as_decimals_and_arrays(tmp_path):
    seats = [lambda seen, rng: [("buy", 1, Decimal("14.10"))], lambda seen, rng: []]
    terms = {"cash": np.array([100, 200]), "shares": range(1, 3), "buyback": Decimal("14.5")}
    run = await play(tmp_path, game="trading", seats=seats, periods=1, **terms)
    settings = run.state.settings
    assert (settings.cash, settings.shares, settings.buyback) == ((100, 200), (1, 2), 14.5)
    assert run.state.prices == [14.1]


async def test_an_absurd_forecast_is_asked_for_again(tmp_path):
    def script(seat, request):
        forecast = ("1" + "0" * 200, "15")[len(models.requests[seat]) - 1]
        return f'{{"justification": "Up.", "prediction": {forecast}, "orders": []}}'

    models = Scripted(script)
    run = await play(tmp_path, models, game="trading", seats="1xqwen3-14b", periods=1)
    assert run.state.seats[1].forecasts == [15]
    assert "above a trillion" in run.path.read_text()
