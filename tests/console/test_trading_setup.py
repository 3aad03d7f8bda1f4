"""Setting up a trading market in the launcher, the editor and the dialogs."""

import pytest

from market.errors import InputError
from market.settings.changes import change_seat
from market.settings.plan import build_plan, load_plan
from spirits_tui.console.screens.editor.screen import EditorScreen
from spirits_tui.runtime.preferences import markets_dir
from spirits_tui.web.server import network
from tests.support.command import spirits
from tests.support.console import choose, console, see, until
from tests.support.scripted import Scripted, new_run

NARROW = (80, 24)


def editor(plan):
    return console(lambda: EditorScreen(plan, has_gpu=False))


async def switch_game(pilot, game, *phrases, key="y"):
    screen = pilot.app.screen
    screen.query_one("#game").value = game
    await see(pilot, f"Switch to {game}?")
    for phrase in phrases:
        assert phrase in pilot.app.screen.text
    await pilot.press(key)
    await until(pilot, lambda: all(worker.group != "switch" for worker in pilot.app.workers))


async def test_the_launcher_plays_the_trading_market_that_it_previews():
    async with console().run_test(size=NARROW) as pilot:
        await choose(pilot, "Trade shares")
        await choose(pilot, "Six models trade, live", "right")
        await see(pilot, "brief layout", "memory")
        await choose(pilot, "Shares that lose value", "right")
        await see(pilot, "Traders with cash and shares", "Nine rules trade")
        previewed = dict(pilot.app.screen._preview._chart.shown.series[1].points)
        await pilot.press("enter")
        await until(pilot, lambda: pilot.app.players and len(pilot.app.players[0].state.prices) > 1)
        assert pilot.app.players[0].state.prices[:2] == [previewed[1], previewed[2]]


async def test_switching_games_says_what_goes_and_switching_back_restores_it(tmp_path):
    instructions = tmp_path / "mine.txt"
    instructions.write_text("Forecast the price.")
    seats = ["rule:naive", {"model": "qwen3-14b", "history": 5, "talk": "all"}, "rule:anchor"]
    plan = build_plan(
        {"seats": seats, "cap": 500, "dividend": 4, "layout": "compact", "budget": 2}
        | {"events": [{"period": 40, "dividend": 6}], "instructions": instructions}
    )
    async with editor(plan).run_test(size=NARROW) as pilot:
        await see(pilot, "economy")
        screen = pilot.app.screen
        await switch_game(pilot, "trading", key="escape")
        assert screen._checked_plan().settings == plan.settings
        assert screen.query_one("#game").value == "forecasting"

        await switch_game(
            pilot,
            "trading",
            "cap, 1 event, your instructions",
            "Seat 1: rule:naive becomes rule:trend",
            "Seat 2: history is set aside",
        )
        await see(pilot, "buy-back 14", "fundamental 14.00", "such as talk=all")
        trading = screen._checked_plan()
        settings = trading.settings
        assert (settings.game, settings.layout, settings.periods) == ("trading", "full", 30)
        assert (settings.seed, settings.budget) == (plan.settings.seed, 2)
        assert settings.seat(2).talk == "all" and not trading.templates.instructions

        screen._rows[2].model_field.value = "rule:fundamental"  # an edit, which is kept
        await switch_game(pilot, "forecasting", "Back as you left them", "history is back")
        restored = screen._checked_plan()
    assert restored.settings.seat(3).model == "rule:fundamental"
    assert restored.settings.seats[:2] == plan.settings.seats[:2]
    assert dict(restored.settings) | {"seats": ()} == dict(plan.settings) | {"seats": ()}
    assert restored.templates == plan.templates


async def test_an_edited_trading_market_is_saved_and_loads_again():
    async with editor(load_plan("trading-ssw")).run_test(size=NARROW) as pilot:
        await see(pilot, "472, 292, 112", "fundamental 180.00 → 12.00")
        screen = pilot.app.screen
        await pilot.press("ctrl+l")
        assert "rule:naive" not in await see(pilot, "rule:zero-intelligence", "Who takes")
        await pilot.press("escape")
        screen._rows[0].model_field.value = "rule:naive"
        await see(pilot, "cannot play", "the trading game has no rule:naive")
        screen._rows[0].model_field.value = "human"
        for unclear in ("0,4", "0,4, 1", "1,000"):
            screen.query_one("#dividends").value = unclear
            assert screen._checked_plan() is None
            await see(pilot, "could be a decimal mark")
        screen.query_one("#dividends").value = "0.4, 1"
        screen._draft.terms._buyback.value = "2,5"
        await see(pilot, "fundamental 13.00 → 3.20")
        edited = screen._checked_plan().settings
        await pilot.press("f2")
        await see(pilot, "Save the line-up")
        await pilot.press("enter")
        await until(pilot, (markets_dir() / "my-market.toml").exists)
    assert load_plan(markets_dir() / "my-market.toml").settings == edited
    assert (edited.cash, edited.dividends, edited.buyback) == ((472, 292, 112), (0.4, 1), 2.5)


async def test_a_line_up_of_two_traders_is_hosted_from_the_editor(monkeypatch):
    monkeypatch.setattr(network, "DEFAULT_PORTS", ())
    plan = load_plan("trading-ssw", {"seats": "2xhuman,rule:fundamental"})
    async with editor(plan).run_test(size=NARROW) as pilot:
        await see(pilot, "as long as you take")
        await pilot.press("ctrl+r")
        assert "for a forecast" not in await see(pilot, "Host a class", "Timeout")
        await pilot.press("enter")
        await see(pilot, "open to join", "0 of 2 joined")
        [session] = pilot.app.class_sessions
        assert session.plan.settings.base_economy == plan.settings.base_economy


async def test_a_shock_may_set_a_list_of_dividends(tmp_path):
    run = new_run(tmp_path, "rule:fundamental", game="trading")
    async with console(run).run_test(size=NARROW) as pilot:
        await see(pilot, "paused")
        await pilot.press("i")
        await see(pilot, "such as dividends=[0, 2]")
        await pilot.press("tab", *"dividends=3, 5", "enter")
        await see(pilot, "one of interest, dividends, buyback")
        pilot.app.screen.focused.value = "dividends=[3, 5], buyback=80"
        await pilot.press("enter")
        await until(pilot, lambda: run.state.settings.events)
    assert run.state.settings.events[0].terms == {"dividends": (3, 5), "buyback": 80}


def test_a_stand_in_is_refused_before_its_data_are_asked_for():
    with pytest.raises(InputError, match="cannot trade"):
        change_seat(load_plan("trading").settings, 2, {"model": "standin:qwen3-14b"})


async def test_a_stopped_trader_can_be_replaced_by_the_games_rules_only(tmp_path):
    run = new_run(tmp_path, "qwen3-14b,rule:trend", game="trading", attempts=1, periods=1)
    provider = Scripted(lambda seat, request: "I would rather not.")
    async with console(run, provider, paused=False).run_test(size=NARROW) as pilot:
        await see(pilot, "The market stopped")
        await pilot.press("c")
        await see(pilot, "The new model for seat 1")
        await pilot.press(*"rule:naive", "enter")
        await see(pilot, "the trading game has no rule:naive")
        pilot.app.screen.focused.value = "rule:zero-intelligence"
        await pilot.press("enter")
        await until(pilot, lambda: run.state.finished)


@pytest.mark.parametrize("command", ["run", "resume", "fork"])
def test_the_help_of_the_playing_commands_covers_trading(command):
    assert "trading" in spirits(command, "--help").stdout
