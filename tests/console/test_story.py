"""What the console says of a market is computed from its record."""

import asyncio
import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from backends.protocol import Activity, BackendError, Fault
from market.analysis.story.explanation import explain
from market.analysis.story.facts import bubbles_in
from market.analysis.story.moments import moments_of
from market.analysis.story.resemblance import resemblance
from market.analysis.story.summary import summarise
from market.bubble import Bubble
from market.play.run import Run
from market.record.runfile import read_run
from market.settings.plan import load_plan
from spirits_tui.runtime.playback import Replay
from tests.support.console import console, screen_text, see, until
from tests.support.scripted import Scripted, answer, new_run, play
from widgets.axis import value_axis

NARROW = (80, 24)
BUBBLE = {"seats": "6xrule:trend", "noise": 2, "periods": 50}


def test_each_bubble_has_its_start_peak_and_crash():
    prices = [50, 70, 310, 500, 400, 200, 100, 350, 360, 370, 20, 400]
    settings = load_plan("bubble").settings
    assert bubbles_in(prices, settings) == [Bubble(2, 4, 6), Bubble(8, 10, 11)]


@given(st.floats(0, 1e6), st.floats(0, 1e6), st.integers(2, 60), st.booleans())
def test_an_axis_holds_its_values_and_its_ticks_are_even(low, span, rows, log):
    axis = value_axis(low, low + span, rows, log=log)
    if rows > 4:
        assert round(axis.place(low)) >= 0 and round(axis.place(low + span)) < rows
    assert len({b - a for a, b in itertools.pairwise(axis.labels)}) <= 1


async def test_a_step_gives_its_equation_and_who_pulled_at_80_columns(tmp_path):
    provider = Scripted(lambda seat, request: answer(request, {2: 90, 5: 30}.get(seat, 66)))
    run = new_run(tmp_path)
    async with console(run, provider).run_test(size=NARROW) as pilot:
        await pilot.press("n")
        text = await see(
            pilot, "(64.00 + 3) / 1.05 = 63.81. Seat 2 pulled up, 5 down.", "90.00 for 2"
        )
    assert re.search(r"# +for 2 +pull +error +total", text)
    assert re.search(r"5 +30.00 +-34.0 +-33.81 +0", text)
    assert '"justification"' not in text and "Because." in text and "q Quit" in text
    assert len(explain(run.state, 1)[-1]) < 78


async def test_the_screen_tells_who_started_a_bubble_and_what_stops_it(tmp_path):
    run = new_run(tmp_path, **BUBBLE)
    async with console(run).run_test(size=NARROW) as pilot:
        await pilot.press(*"+++", "e")
        await see(pilot, "paused", "▲ Period 6: a bubble begins.")
        assert not moments_of(run.state, len(run.state.prices) - 1)
        await pilot.press("[")
        await see(pilot, "period 6/50", "REWOUND")
        await pilot.press("escape", "space")
        await see(pilot, "What would have stopped it? Press w")
        await pilot.press("w")
        text = " ".join((await see(pilot, "The rules themselves played the replays")).split())
        assert "It takes seats 4 and 6, forecasting the fundamental from period 6" in text
        assert "30 of 30 replays, against 0 of 30" in text and "peak was 125, against 955" in text
        await pilot.press("enter")
        await see(pilot, "Seats to change", "picked: seats 4 and 6")
        await pilot.press("enter")
        await see(pilot, "Fork from period 6")
        await pilot.press(*"+++")
        await see(pilot, "The fork removed 3 bubbles")
        await pilot.press("escape", "z")
        await until(pilot, lambda: "Earnings" not in screen_text(pilot.app))
        await pilot.press("escape", "escape")
        await see(pilot, "MACHINE SPIRITS")
    fork = read_run(pilot.app.players[-1].run.path)
    assert max(fork.prices) < 300 and summarise(fork).startswith("The fork removed 3 bubbles")


async def test_one_key_says_which_seat_would_have_stopped_the_bubble_and_asks_no_model(tmp_path):
    def forecast(seat, request):
        asked = len(provider.requests[seat])
        return answer(request, min(70 * 1.9**asked, 990) if seat == 2 else 60)

    provider = Scripted(forecast)
    seats = [{"model": "smollm2-135m"}, {"model": "smollm2-135m", "instruction": "Be bold."}]
    run = await play(tmp_path, provider, seats=seats, periods=14)
    async with console(Replay(run.state, run.path, None, paused=True)).run_test(
        size=NARROW
    ) as pilot:
        await pilot.press("end", "c")
        text = " ".join((await see(pilot, "Stand-ins fitted to this one run")).split())
        await pilot.press("enter")
        await see(pilot, "Stand-ins take the seats")
        await pilot.press("enter")
        await until(pilot, lambda: pilot.app.players and pilot.app.players[-1].state.finished)
    assert pilot.app.players[-1].state.settings.seat(1).model.startswith("standin:")
    assert "Seat 2 (smollm2-135m), replaced from period" in text
    assert "30 of 30 replays, against 0 of 30" in text
    assert len(provider.requests[2]) == 14


@pytest.mark.parametrize("key", ["w", "c"])
async def test_w_and_c_both_search_the_bubble_in_view(tmp_path, key):
    run = await play(tmp_path, seats="6xrule:trend", periods=14, gain=3.0)
    async with console(Replay(run.state, run.path, paused=True)).run_test(size=NARROW) as pilot:
        await pilot.press("end", key)
        await see(pilot, "What would have stopped this bubble?", "The rules themselves", "Fork it")
        await pilot.press(key)
        await see(pilot, "period 14/14")


async def test_a_seat_that_had_answered_shows_its_answer_after_a_resume(tmp_path):
    run = await play(tmp_path, Scripted(lambda seat, request: answer(request, 61.25)))
    run.path.write_text("".join(run.path.read_text().splitlines(True)[:14]))

    class Reporting(Scripted):
        async def open(self, bookings):
            for booking in bookings:
                booking.report(Activity("loading"))
                booking.report(Activity("ready"))
            return await super().open(bookings)

    async with console(Run.resume(run.path), Reporting()).run_test(size=NARROW) as pilot:
        assert (await see(pilot, "paused")).count("61.25 for 2") == 6


async def test_a_fork_of_paid_seats_asks_and_a_local_server_is_not_paid(
    provider, other_server, tmp_path
):
    for settings, asks in (({}, True), ({"base_url": f"{other_server.url}/v1"}, False)):
        run = new_run(tmp_path, seats="1xopenai:m", periods=2, **settings)
        async with console(run).run_test(size=NARROW) as pilot:
            await pilot.press("n")
            await see(pilot, "Earnings, period 1")
            await pilot.press("f")
            await see(pilot, "Seats to change")
            await pilot.press("enter")
            await see(pilot, "It calls paid models" if asks else "What happened")
    assert (len(provider.calls), len(other_server.calls)) == (1, 2)


async def test_the_game_gives_the_miss_asks_about_a_wild_number_and_ends_in_a_verdict(tmp_path):
    run = new_run(tmp_path, seats="human,2xrule:naive", periods=9)
    async with console(run).run_test(size=NARROW) as pilot:
        for period in range(1, 11):
            await see(pilot, f"Your forecast of period {period}", f"you forecast period {period}")
            if period == 3:
                await see(pilot, f"You were {abs(60 - run.state.prices[0]):.2f} too")
                await pilot.press(*"600", "enter")
                await see(pilot, "far from the last price")
            await pilot.press("ctrl+u", *"60", "enter")
        await see(pilot, "You earned", "fundamentalist", "Another round")
        await pilot.press("r")
        await see(pilot, "Your forecast of period 1:")
        await pilot.press("f1")
        assert "dark and light" not in await see(pilot, "Send your forecast")
        await pilot.press("escape", "escape")
        await see(pilot, "Take a seat")
    assert run.state.seats[1].forecasts == [60] * 10


async def test_the_game_says_when_another_seat_is_held_up(tmp_path):
    async def script(seat, request):
        provider.reports[seat](Fault("the server cannot be reached", 30, None, 0))
        await asyncio.Event().wait()
        raise BackendError

    provider = Scripted(script)
    async with console(new_run(tmp_path, seats="human,qwen3-4b"), provider).run_test(
        size=(120, 35)
    ) as pilot:
        await see(pilot, "held up", "cannot be reached")


@pytest.mark.parametrize(
    ("rule", "kind", "bubbles"),
    [("trend", "trend follower", True), ("fundamental", "fundamentalist", False)],
)
async def test_a_forecaster_resembles_a_model_that_behaves_alike(tmp_path, rule, kind, bubbles):
    state = (await play(tmp_path, seats=f"rule:{rule},5xrule:trend", noise=0.1, periods=30)).state
    like = resemblance(state, 1)
    assert like.kind == kind
    assert (like.model in ("o3-mini", "OLMO-Think", "Qwen3-14B", "Qwen3-32B", "o3")) == bubbles


async def test_flat_prices_give_no_verdict(tmp_path):
    seats = [{"model": "rule:fundamental", "noise": 1}, {"model": "rule:fundamental", "count": 5}]
    assert resemblance((await play(tmp_path, seats=seats, periods=30)).state, 1) is None


async def test_seats_that_tie_are_named_together(tmp_path):
    provider = Scripted(lambda seat, request: answer(request, {2: 90, 4: 90}.get(seat, 66)))
    told = explain((await play(tmp_path, provider)).state, 1)
    assert told[0].endswith("Seats 2 and 4 pulled it up most, and 4 seats down.")


async def test_the_footer_still_fits_after_a_resize(tmp_path):
    async with console(new_run(tmp_path, **BUBBLE)).run_test(size=(140, 40)) as pilot:
        await see(pilot, "Quit")
        await pilot.resize_terminal(*NARROW)
        await see(pilot, "? Help q Quit")


async def test_a_burst_of_keys_is_typed_in_order(tmp_path):
    async with console(new_run(tmp_path, seats="human,rule:naive")).run_test(size=NARROW) as pilot:
        await see(pilot, "Your forecast of period 1")
        for key in ("6", "5", "backspace", "2"):
            pilot.app.post_message(events.Key(key, key if key.isdecimal() else None))
        await until(pilot, lambda: pilot.app.focused.value.endswith("2"))
        await pilot.pause()
        assert pilot.app.focused.value == "62"
