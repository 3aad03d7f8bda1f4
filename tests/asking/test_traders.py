"""A trader's draws go through the real auction, and a trading rule shows its working."""

import json
from dataclasses import replace

import pytest

from market.asking import spread
from market.asking.moment import moment_of
from market.asking.presenters import presenter_of
from market.asking.redraw import Redraws
from market.asking.tables import draws_table
from market.errors import InputError
from market.play.run import Run
from market.record.runfile import read_run
from spirits_tui import api
from spirits_tui.runtime.playback import Replay
from tests.support.arithmetic import check_traders_working
from tests.support.command import spirits
from tests.support.console import console, see
from tests.support.scripted import Scripted, finish, play

MARKET = {"game": "trading", "seats": "qwen3-14b,2xrule:fundamental,2xrule:zero-intelligence"}
DRAWN = ([("buy", 3, 16)], [("sell", 1, 9.5)], [], [("buy", 1, 12), ("sell", 1, 13)])


def reply(orders):
    written = [dict(zip(("side", "quantity", "limit"), order, strict=True)) for order in orders]
    return json.dumps({"justification": "Because.", "prediction": 14, "orders": written})


def always(orders):
    return Scripted(lambda seat, request: reply(orders))


def in_turn(*replies):
    waiting = list(replies)
    return Scripted(lambda seat, request: waiting.pop(0))


async def test_a_draw_comes_to_what_a_market_does_in_which_the_seat_said_so(tmp_path):
    run = await play(tmp_path, always([("buy", 1, 13)]), **MARKET)
    moment = moment_of(run.state, 1, 3)
    draws = await Redraws(moment, tmp_path).draw(4, in_turn(*map(reply, DRAWN)), print)
    rows = draws_table(moment, draws).rows
    assert len({row["price"] for row in rows}) > 2
    for orders, row in zip(DRAWN, rows, strict=True):
        fork = (await finish(Run.fork(run.path, 3, tmp_path), always(orders))).state
        before, after = fork.trades[1:3]
        assert (row["price"], row["volume"]) == (fork.prices[2], after.volume)
        assert row["net_bought"] == after.shares[0] - before.shares[0]
    assert "1 only bid, 1 only offered, 1 did both, 1 held" in spread.summary(moment, draws)[0]
    plot = spread.dot_plot(moment, draws, 25)
    assert plot.dots == ["     ○    ● ○     ●"] and plot.axis == "9.50 ───────▲────── 16.00"


async def test_orders_are_judged_by_what_the_seat_held_then_and_never_trimmed(tmp_path):
    def sells_all_in_period_2(seat, request):
        return reply([("sell", 4, 0.01)] if len(models.requests[1]) == 2 else [])

    models = Scripted(sells_all_in_period_2)
    run = await play(tmp_path, models, game="trading", seats="qwen3-14b,5xrule:fundamental")
    assert run.state.trades[1].shares[0] == 0
    replies = (reply([("sell", 4, 13)]), reply([("sell", 5, 13)]), "I sell.")
    moment = moment_of(run.state, 1, 2)
    table = draws_table(moment, await Redraws(moment, tmp_path).draw(3, in_turn(*replies), print))
    assert [row["orders"] for row in table.rows] == ["sell 4 at 13.00", "sell 5 at 13.00", None]
    assert [row["volume"] for row in table.rows] == [4, None, None]
    assert table.rows[1]["remark"].startswith("refused: you offered to sell 5 shares")
    assert "1 of 3 draws sent orders that the market refuses" in table.note
    assert "1 of 3 draws could not be read" in table.note


@pytest.mark.parametrize(
    "market",
    [{"noise": 9, "gain": 3.21, "cash": [9, 100]}, {"interest": 0, "buyback": 2, "shares": [0, 2]}],
)
def test_every_rules_working_gives_its_recorded_orders(market):
    seats = "2xrule:trend,rule:fundamental,2xrule:zero-intelligence"
    state = read_run(api.run_market(game="trading", seats=seats, periods=20, seed=1, **market))
    for number, seat in state.seats.items():
        for period, answer in enumerate(seat.answers, 1):
            check_traders_working(presenter_of(moment_of(state, number, period)).working(), answer)

    moment = moment_of(state, 3, 1)
    edited = replace(moment, answer=replace(moment.answer, forecasts=(1234.0,)))
    with pytest.raises(InputError, match="now gives another answer"):
        presenter_of(edited).working()


def test_the_command_shows_a_rule_without_a_forecast():
    where = (api.run_market("trading", seed=1, periods=3), "--seat", 6, "--period", 2)
    asked = spirits("ask", *where)
    assert "The coin says" in asked.stdout and "nan" not in asked.stdout + asked.stderr
    rows = json.loads(spirits("ask", *where, "--again", 5, "--json").stdout)
    assert {row["forecast"] for row in rows} == {None} and len({row["orders"] for row in rows}) > 1


async def test_the_console_questions_and_redraws_a_trader(tmp_path):
    run = await play(tmp_path, always([("buy", 1, 13)]), **MARKET)
    replay = Replay(read_run(run.path), run.path, paused=True)
    replay.jump_to(3)
    models = in_turn("About 14.", *map(reply, DRAWN * 3))
    async with console(replay, models).run_test(size=(80, 24)) as pilot:
        await see(pilot, "period 3/4")
        await pilot.press("k")
        await see(pilot, "It forecast 14.00, and chose to buy 1 at 13.00", "What is a share worth?")
        await pilot.press("enter")
        await see(pilot, "About 14.")
        await pilot.press("escape", "d")
        await see(pilot, "Of 12 draws, 3 only bid", "○ an offer", "sell 1 at 9.50")
