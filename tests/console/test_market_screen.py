"""Playing a market on its screen: stepping, pausing, streaming and stops."""

import asyncio

import pytest

from backends.protocol import Activity, Completion, Delta
from market.record.runfile import read_run
from tests.support.console import console, screen_text, see, until
from tests.support.scripted import Scripted, answer, new_run

WIDE = (140, 40)


async def test_n_plays_one_period_and_space_plays_the_rest(tmp_path):
    run = new_run(tmp_path, seats="rule:trend", periods=20)
    async with console(run).run_test(size=WIDE) as pilot:
        await see(pilot, "paused")
        await pilot.press("n")
        await see(pilot, "period 1/20", "paused")
        assert len(run.state.prices) == 1
        await pilot.press("l", "+", "+", "+", "space")
        await see(pilot, "finished", "What happened", "A bubble began in period")
        await pilot.press("escape")
        await see(pilot, "log scale")
        assert f"price {run.state.prices[-1]:.2f}" in screen_text(pilot.app)
    assert read_run(run.path).finished


async def test_panes_say_what_seats_are_doing_and_a_pause_lets_the_period_finish(tmp_path):
    release = asyncio.Event()

    async def script(seat, request):
        await release.wait()
        return answer(request, 61.25, "Kept in view.")

    provider = Scripted(script)
    run = new_run(tmp_path)
    async with console(run, provider, paused=False).run_test(size=WIDE) as pilot:
        await until(pilot, lambda: len(provider.reports) == 6)
        provider.reports[1](Activity("reading", 0.62))
        provider.reports[2](Delta("thinking", "Let me see"))
        provider.reports[3](Delta("answer", '{"justifi'))
        await pilot.press("space")
        await see(
            pilot,
            "reading 62%",
            "2 thinking",
            "Let me see",
            "3 answering",
            "pausing",
        )
        release.set()
        await see(pilot, "paused", "6 61.25 for 2")
        assert len(run.state.prices) == 1
        release.clear()
        await pilot.press("n")
        assert "Kept in view." in await see(pilot, "period 2/4", "asked")


async def test_a_stuck_seat_can_be_retried(tmp_path):
    provider = Scripted(
        lambda seat, request: (
            "No." if seat == 2 and len(provider.requests[2]) < 7 else answer(request)
        )
    )
    run = new_run(tmp_path, periods=1)
    async with console(run, provider, paused=False).run_test(size=WIDE) as pilot:
        await see(pilot, "The market stopped", "Seat 2: No usable answer in 5 attempts")
        await pilot.press("r")
        await see(pilot, "What happened")
        await pilot.press("escape")
        await see(pilot, "finished", "attempt 7")
    assert [len(requests) for requests in provider.requests.values()] == [1, 7, 1, 1, 1, 1]


async def test_model_text_is_inert(tmp_path):
    hostile = "[/bold] [@click=app.quit]x[/] \x1b]0;title\x07 \x9b2J"
    provider = Scripted(
        lambda seat, request: Completion(
            text=answer(request, 60, hostile), thinking=hostile, model="m"
        )
    )
    async with console(new_run(tmp_path, seats="gguf:[red]\x1b[b].gguf"), provider).run_test(
        size=WIDE
    ) as pilot:
        await pilot.press("n")
        text = await see(pilot, "60.00 for 2", "[/bold] [@click=app.quit]x[/]", "[red][b]")
    assert not {"\x1b", "\x07", "\x9b"} & set(text)


@pytest.mark.parametrize("seats", [1, 2, 7, 12])
async def test_every_seat_stays_on_screen_through_resizes_and_long_thinking(tmp_path, seats):
    thinking = "価格は上がる " * 20_000 + "END"
    provider = Scripted(
        lambda seat, request: Completion(text=answer(request), thinking=thinking, model="m")
    )
    async with console(new_run(tmp_path, seats=f"{seats}xqwen3-14b"), provider).run_test(
        size=WIDE
    ) as pilot:
        await pilot.press("n")
        for size in [(250, 70), (20, 6), (80, 24)]:
            await pilot.resize_terminal(*size)
        await until(pilot, lambda: screen_text(pilot.app).count("60.00 for 2") == seats)


async def test_a_download_that_was_not_asked_for_is_a_question(hub, tmp_path):
    async with console(new_run(tmp_path)).run_test(size=WIDE) as pilot:
        await see(pilot, "qwen3-14b (9 GB)")
        await pilot.press("escape")
        await see(pilot, "The market cannot start")
        await pilot.press("m")
        await see(pilot, "Six models, live")
    assert not hub.requests


async def test_the_earnings_title_moves_on_when_its_numbers_do_not(tmp_path):
    provider = Scripted(lambda seat, request: answer(request, 100 * seat))
    async with console(new_run(tmp_path, seats="2xqwen3-14b"), provider).run_test(
        size=(140, 40)
    ) as pilot:
        await pilot.press("n", "n")
        await see(pilot, "period 2/4", "paused", "Earnings, period 2")
        await pilot.press("n")
        assert "Earnings, period 3" in await see(pilot, "period 3/4", "paused")
