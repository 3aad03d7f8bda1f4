"""The market screen of the trading game, driven through the real app."""

import asyncio
import json
import re
from collections import Counter

import pytest

from backends.protocol import Delta
from market.play.run import Run
from market.settings.plan import load_plan
from spirits_tui.console.screens.common.help import explained_bindings
from spirits_tui.runtime.playback import Replay
from tests.support.console import console, screen_text, see
from tests.support.scripted import Scripted, finish, new_run, play

WIDE = (120, 35)
NARROW = (80, 24)
RULES = "2xrule:trend,2xrule:fundamental,2xrule:zero-intelligence"

# Each seat's orders in each period. Seat 1's first attempt sells more than it has.
REFUSED = [("sell", 9, 15)]
BOOKS = [
    [[("buy", 3, 15)], [("sell", 2, 13), ("buy", 1, 12)], [("sell", 1, 999)], [], [], []],
    [[("buy", 1, 13)], [("sell", 1, 16)], [], [], [], []],
    [[("buy", 1, 12.5)], [], [], [], [], []],
    [[], [], [], [], [], []],
]


def reply(orders, justification):
    written = [dict(zip(("side", "quantity", "limit"), order, strict=True)) for order in orders]
    return json.dumps({"justification": justification, "prediction": 14.5, "orders": written})


def by_the_books():
    calls = Counter()

    def script(seat, request):
        calls[seat] += 1
        period = calls[seat] - (seat == 1)
        orders = BOOKS[period - 1][seat - 1] if period else REFUSED
        return reply(orders, f"[b]Reason[/] {seat}.{period}")

    return script


@pytest.fixture(scope="module")
def booked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("booked")
    return asyncio.run(play(folder, Scripted(by_the_books()), game="trading"))


def replay_at(run, period):
    replay = Replay(run.state, run.path, paused=True)
    replay.jump_to(period)
    return console(replay)


def lines_of(pilot, selector):
    """Return one widget's part of the screen, with its border."""
    region = pilot.app.screen.query_one(selector).region
    rows = screen_text(pilot.app).splitlines()[region.y : region.bottom]
    return [row[region.x : region.right] for row in rows]


def text_of(pilot, selector):
    return "\n".join(lines_of(pilot, selector))


def offered_actions(pilot):
    return {binding.action for binding in explained_bindings(pilot.app.screen)}


async def test_a_pane_streams_then_shows_its_orders_and_last_what_was_filled(tmp_path):
    books = by_the_books()
    may_retry, last_may_answer = asyncio.Event(), asyncio.Event()

    async def script(seat, request):
        if seat == 1 and len(provider.requests[1]) == 2:
            await may_retry.wait()
        if seat == 6:
            provider.reports[6](Delta("thinking", "Let me see"))
            await last_may_answer.wait()
        return books(seat, request)

    provider = Scripted(script)
    async with console(new_run(tmp_path, game="trading"), provider).run_test(size=WIDE) as pilot:
        await pilot.press("n")
        await see(pilot, "1 retrying", "to sell 9 shares", "6 thinking", "Let me see")
        may_retry.set()
        before = await see(
            pilot, "1 sent 1 order", "2 sent 2 orders", "4 holds", "[b]Reason[/] 1.1"
        )
        assert "sell 2 at 13.00, buy 1 at 12.00" in before
        assert "✓" not in before
        last_may_answer.set()
        await see(pilot, "1 bought 2", "2 sold 2", "3 no trade", "4 held", "2 shares at 14.00")
        first_pane = text_of(pilot, "#seat-1")
        assert "buy 3 at 15.00 ✓2" in first_pane
        assert "Attempt 1 refused: you offered" in first_pane
        assert "sell 2 at 13.00 ✓, buy 1 at 12.00" in text_of(pilot, "#seat-2")


async def test_each_period_that_is_rewound_to_has_its_own_curves_and_holdings(booked):
    async with replay_at(booked, 4).run_test(size=WIDE) as pilot:
        await see(pilot, "Period 4: no trade", "Nobody sent an order.", "quote 12.50", "○ quote")
        assert "shares bought back at 14.00" in text_of(pilot, ".seats")
        assert "".join(lines_of(pilot, "PriceChart")[:-1]).count("○") == 3
        await pilot.press("left")
        await see(pilot, "Period 3: no trade", "no asks", "valued at 12.50 (quote)")
        await pilot.press("left")
        await see(pilot, "Period 2: no trade", "quote 14.50", "━ demand  ━ supply")
        assert "●" not in text_of(pilot, "CurvesChart")
        await pilot.press("left")
        await see(pilot, "Period 1: 2 shares at 14.00", "price 14.00", "↑999.00")
        assert re.search(r"\b14 .*●", text_of(pilot, "CurvesChart"))

        cash = (100 - 2 * 14) * 1.05 + 6 * booked.state.trades[0].dividend
        first_row = lines_of(pilot, ".seats")[2].strip("│").split()
        assert first_row == ["1", "+2", "6", f"{cash:.2f}", f"{cash + 6 * 14:.2f}"]


async def test_a_replay_tells_nothing_of_the_period_that_is_being_typed(booked):
    replay = Replay(booked.state, booked.path, pace=3600, paused=True)
    async with console(replay).run_test(size=WIDE) as pilot:
        await pilot.press("n")
        text = await see(pilot, "1 answering", "Opening holdings", "appear here")
        assert not re.search("✓|bought|●", text)


async def test_a_narrow_screen_switches_between_the_curves_and_the_table(booked):
    async with replay_at(booked, 1).run_test(size=NARROW) as pilot:
        assert "wealth" not in await see(pilot, "━ demand", "x Table", "q Quit")
        await pilot.press("x")
        assert "━ demand" not in await see(pilot, "wealth", "x Curves")
        await pilot.resize_terminal(*WIDE)
        await see(pilot, "wealth", "━ demand")
        assert not any(action.startswith("show_part") for action in offered_actions(pilot))


@pytest.mark.parametrize(
    "seats", [RULES, "12xrule:zero-intelligence", "6xqwen3-14b", "9xqwen3-14b"]
)
async def test_every_part_stays_on_the_screen_at_any_size(tmp_path, seats):
    holders = Scripted(lambda seat, request: reply([], "I hold."))
    run = await play(tmp_path, holders, game="trading", seats=seats, periods=2)
    async with replay_at(run, 1).run_test(size=NARROW) as pilot:
        for size in [NARROW, (120, 24), WIDE, (100, 48), (180, 50), (200, 60)]:
            await pilot.resize_terminal(*size)
            await see(pilot, "fundamental 14", "Quit")
            screen = pilot.app.screen
            for part in screen.query("PriceChart, CurvesChart, .seats, StoryLines, SeatPane"):
                if part.display:
                    assert part.size.height >= 1, (size, part)
                    assert part.region.bottom < size[1], (size, part)
            assert screen.query_one("CurvesChart").size.height >= 5, size


async def test_a_large_market_has_a_row_for_each_kind_of_seat(tmp_path):
    seats = "60xrule:fundamental,40xrule:zero-intelligence"
    run = await play(tmp_path, game="trading", seats=seats, periods=2)
    trade = run.state.trades[1]
    async with replay_at(run, 2).run_test(size=WIDE) as pilot:
        await see(pilot, "Mean holdings, 100 seats", f"{trade.volume} shares at")
        *_, shares, cash, wealth = lines_of(pilot, ".seats")[2].strip("│").split()
    assert float(shares) == pytest.approx(sum(trade.shares[:60]) / 60, abs=0.051)
    assert float(cash) == pytest.approx(sum(trade.cash[:60]) / 60, abs=0.0051)
    assert float(wealth) == pytest.approx(sum(trade.wealth[:60]) / 60, abs=0.0051)


async def test_the_inspector_the_reading_view_and_the_search_tell_of_orders(booked):
    async with replay_at(booked, 4).run_test(size=WIDE) as pilot:
        await pilot.press("/", *"1.1")
        await see(pilot, "1 found")
        await pilot.press("enter")
        text = await see(pilot, "buy 3 at 15.00: 2 filled.", "Before: 4 shares and 100.00 in cash")
        assert "Attempt 1: you offered to sell 9 shares, and you have only 4." in text
        assert "points" not in text
        await pilot.press("right", "tab", "tab", "tab")
        text = await see(pilot, "dividend", "○14.50", "marks a quote")
        assert "12.50" not in text
        await pilot.press("escape", "j")
        await see(pilot, "buy 3 at 15.00", "bought 2, price 14.00", "no trade, quote 14.50")


async def test_even_a_bubble_offers_nothing_that_is_for_forecasting(tmp_path):
    def script(seat, request):
        return reply([("buy", 1, 90)], "Up.")

    run = await play(tmp_path, Scripted(script), game="trading", seats="2xqwen3-14b")
    async with replay_at(run, 4).run_test(size=WIDE) as pilot:
        text = await see(pilot, "quote 90.00", "Quit")
        assert not re.search("What if|bubble above", text)
        assert not offered_actions(pilot) & {"what_if", "toggle_chart('rational')"}
        tooltips = " ".join(binding.tooltip for binding in explained_bindings(pilot.app.screen))
        assert not re.search(r"\bcap\b|\brule\b|forecast", tooltips)
        await pilot.press("w", "o", "s")
        assert not re.search("What if|Press w", await see(pilot, "What happened", "Fork (f)"))


async def test_a_fork_shows_its_parent_and_compares_wealth(tmp_path):
    parent = await play(tmp_path, game="trading", seats=RULES)
    app = console(Replay(parent.state, parent.path, paused=True))
    async with app.run_test(size=WIDE) as pilot:
        await pilot.press("right", "right", "f")
        await see(pilot, "Seats to change")
        await pilot.press("space", "tab", *"rule:fundamental", "enter")
        text = await see(pilot, "What happened", "wealth      parent")
        child = app.players[-1].state
        wealth = f"{child.trades[-1].wealth[0]:.2f} +{parent.state.trades[-1].wealth[0]:.2f}"
        assert re.search(wealth, text)
        await pilot.press("escape")
        await see(pilot, "parent (v)", "fork at 2")
        await pilot.press("v")
        assert "volume" not in await see(pilot, "The parent's price")


async def test_a_parents_quotes_are_marked_behind_and_in_front(tmp_path):
    # Fundamentalists never trade with each other, and the fork has no price of its own yet.
    parent = await play(tmp_path, game="trading", seats="2xrule:fundamental", periods=4)
    fork = Run.fork(parent.path, 1, tmp_path)
    async with console(fork, paused=True).run_test(size=WIDE) as pilot:
        assert (await see(pilot, "parent (v)")).count("○") == 4
        await pilot.press("v")
        text = await see(pilot, "The parent's price", "○ quote")
        assert text.count("○") == 4 + 1


async def test_a_person_is_ranked_by_wealth_once_the_game_is_over(tmp_path):
    run = new_run(tmp_path, "human,rule:fundamental", game="trading", periods=1, dividends=[0.7])
    async with console(run).run_test(size=WIDE) as pilot:
        await see(pilot, "that you expect")
        await pilot.press(*"14", "enter", *"b 1 15.99", "enter")
        # It pays 15 for a share that is worth 14, which with interest costs it 1.05.
        text = await see(pilot, "You came 2 of 2")
        assert "Your final wealth is 162.75, 2.10 behind" in text
        assert "164.85  seat 2 (rule:fundamental)" in text
        assert "points" not in text


@pytest.mark.parametrize(
    ("size", "theme"), [(WIDE, "dark"), (NARROW, "light")], ids=["wide", "narrow"]
)
def test_the_look_of_a_trading_market(snap_compare, booked, size, theme):
    async def drive(pilot):
        pilot.app.theme = f"spirits-{theme}"
        await see(pilot, "bought 2", "Quit")
        pilot.app.screen.redraw()

    assert snap_compare(replay_at(booked, 1), terminal_size=size, run_before=drive)


def test_the_look_of_a_falling_fundamental(snap_compare, tmp_path):
    run = asyncio.run(finish(Run.new(load_plan("trading-ssw", {"seed": 1}), tmp_path)))

    async def drive(pilot):
        await see(pilot, "fundamental 48", "Quit")

    assert snap_compare(replay_at(run, 12), terminal_size=NARROW, run_before=drive)
