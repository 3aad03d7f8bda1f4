"""Reading one seat's justifications down the page."""

from pathlib import Path

import pytest

from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from spirits_tui.runtime.playback import Replay
from tests.support.console import console, see
from tests.support.people import people, play_class
from tests.support.scripted import Scripted, answer, new_run

HOSTILE = "[/bold][@click=app.quit]up[/] \x1b[2J"


async def play(pilot, periods):
    for period in range(1, periods + 1):
        await pilot.press("n")
        await see(pilot, f"period {period}/4", "paused")


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_a_seats_reasons_stand_beside_each_periods_price_as_text(tmp_path, size):
    def script(seat, request):
        reply = answer(request, 60 + seat, f"Seat {seat} says {HOSTILE}")
        return f"<think>Seat {seat} ponders.</think>{reply}"

    run = new_run(tmp_path)
    async with console(run, Scripted(script)).run_test(size=size) as pilot:
        await see(pilot, "paused")
        await play(pilot, 2)
        await pilot.press("j")
        price = f"price {run.state.prices[1]:.2f}"
        text = await see(pilot, "What it wrote", "61.00 for 2", "61.00 for 3", price)
        assert text.count("Seat 1 says") == text.count("[/bold][@click") == 2
        assert "\x1b" not in text and "ponders" not in text and "Seat 2" not in text

        await pilot.press("3", "up")
        await see(pilot, "63.00 for 3", "Seat 3 says", "period 1")
        await pilot.press("enter")
        await see(pilot, "Seat 3 ponders.", "period 1")


async def test_the_list_grows_with_a_live_market(tmp_path):
    run = new_run(tmp_path, seats="rule:trend", periods=6)
    async with console(run).run_test(size=(140, 40)) as pilot:
        await see(pilot, "paused")
        await pilot.press("space", "j")
        await see(pilot, "What it wrote", " for 7")
        assert pilot.app.screen._list.option_count == 6


async def test_a_forecast_that_outside_data_lack_is_listed_as_none():
    path = Path(__file__).parents[1] / "fixtures/cases/missed-forecast.csv"
    [state] = load_states([path], ImportOptions(), lambda warning: None)
    [number] = [n for n, seat in state.seats.items() if not all(a.forecasts for a in seat.answers)]
    async with console(Replay(state, None, paused=True)).run_test(size=(140, 80)) as pilot:
        await see(pilot, "paused")
        await pilot.press("j", str(number))
        await see(pilot, "What it wrote", "no forecast")


async def test_a_forecast_that_the_market_put_in_is_not_said_to_lack_a_reason(tmp_path):
    too_high = Scripted(lambda seat, request: answer(request, 5000, "To the moon."))
    absent = people(absent={(1, 1), (1, 2)})
    run = await play_class(tmp_path, "human,qwen3-14b", absent, too_high, periods=2)
    async with console(Replay(run.state, None, paused=True)).run_test(size=(140, 40)) as pilot:
        await see(pilot, "paused")
        await pilot.press("j", "1")
        assert "gave no reason" not in await see(pilot, "No answer came in time.")
        await pilot.press("2")
        assert "gave no reason" not in await see(pilot, "Its own forecasts were above the cap.")


async def test_the_answer_that_is_being_read_can_be_asked_about_and_drawn_again(tmp_path):
    run = new_run(tmp_path, seats="rule:naive,rule:trend")
    async with console(run).run_test(size=(80, 24)) as pilot:
        await see(pilot, "paused")
        await play(pilot, 3)
        await pilot.press("j", "2", "up", "k")
        await see(pilot, "Seat 2", "period 2", "This seat is a rule")
        await pilot.press("escape", "d")
        await see(pilot, "Seat 2", "period 2", "12 draws forecast")
        await pilot.press("escape")
        await see(pilot, "What it wrote", "period 2")
