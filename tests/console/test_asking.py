"""The screens on which a seat is questioned, and its answer is drawn again."""

import asyncio

import pytest

from backends.protocol import BackendError, Delta
from market.asking.talk import PLAIN_WORDS
from market.record.recordings import recordings
from market.record.runfile import read_run
from spirits_tui import api
from spirits_tui.runtime.playback import Replay
from tests.support.console import console, screen_text, see, until
from tests.support.remote import OPENAI
from tests.support.scripted import Scripted, answer, new_run, play

HOSTILE = "[/bold][@click=app.quit]up[/] \x1b[2J"
SMALL = (80, 24)


def replay_of(path, period):
    replay = Replay(read_run(path), path, paused=True)
    replay.jump_to(period)
    return replay


def recording(tmp_path, period=12):
    return replay_of(recordings()["smollm3-bubble"].unpack(tmp_path), period)


async def test_a_conversation_streams_at_the_cursor_and_is_there_on_return(tmp_path):
    may_finish = asyncio.Event()

    async def script(seat, request):
        if len(models.requests[1]) > 1:
            return "Quite sure."
        models.reports[seat](Delta("answer", "It is worth "))
        await may_finish.wait()
        return f"<think>Hm.</think>It is worth {HOSTILE}"

    models = Scripted(script)
    replay = recording(tmp_path, period=14)
    async with console(replay, models).run_test(size=SMALL) as pilot:
        await see(pilot, "period 14/50")
        # The seat that was looked at last is the one that is asked.
        await pilot.press("left", "left", "3", "escape", "k")
        await see(pilot, "Seat 3", "period 12", "It forecast 625.23", "What is the stock worth?")
        await pilot.press("enter")
        await see(pilot, "> What is the stock worth?", "It is worth")
        await pilot.press("tab")
        assert pilot.app.screen.seat == 3  # a reply under way is not dropped
        pilot.app.clear_notifications()
        may_finish.set()
        assert "\x1b" not in await see(pilot, "Hm.", "[/bold][@click=app.quit]up[/]")

        await pilot.press(*"quite?", "enter")
        await see(pilot, "> quite?", "Quite sure.")
        await pilot.press("escape", "k")
        await see(pilot, "> quite?", "Quite sure.")
        await pilot.press("ctrl+n")
        await until(pilot, lambda: "Quite sure." not in screen_text(pilot.app))

    first, second = models.requests[1]
    assert first.messages[:-2] == replay.state.seats[3].attempts[12][-1].messages
    assert second.messages[: len(first.messages)] == first.messages
    assert second.messages[-1].content == f"quite?\n\n{PLAIN_WORDS}"


async def test_a_failure_keeps_the_typed_question_and_escape_first_stops_the_model(tmp_path):
    async def script(seat, request):
        if len(models.requests[1]) == 1:
            raise BackendError("The model is away.")
        await asyncio.Event().wait()

    models = Scripted(script)
    async with console(recording(tmp_path), models).run_test(size=SMALL) as pilot:
        await see(pilot, "period 12/50")
        await pilot.press("k", *"why", "enter")
        await see(pilot, "The model is away.")
        await pilot.press("enter")
        await until(pilot, lambda: len(models.requests[1]) == 2)
        assert models.requests[1][0] == models.requests[1][1]
        await pilot.press("escape")
        assert "> why" not in await see(pilot, "Enter asks")
        await pilot.press("escape")
        await see(pilot, "period 12/50")


async def test_the_help_and_the_palette_have_both_keys(tmp_path):
    async with console(recording(tmp_path), Scripted()).run_test(size=(140, 50)) as pilot:
        await see(pilot, "period 12/50")
        commands = pilot.app.get_system_commands(pilot.app.screen)
        assert {"Ask a seat", "Draw again"} <= {command.title for command in commands}
        await pilot.press("?")
        await see(pilot, "k  Question a seat", "d  See what else")


async def test_quitting_in_mid_reply_closes_the_model(tmp_path, monkeypatch):
    closed = []

    async def close(pool):
        closed.append(pool)

    monkeypatch.setattr("backends.pool.ModelPool.close", close)
    models = Scripted(lambda seat, request: asyncio.Event().wait())
    app = console(recording(tmp_path), models)
    async with app.run_test(size=SMALL) as pilot:
        await see(pilot, "period 12/50")
        await pilot.press("d")
        await see(pilot, "0 of 12 drawn")
        pool_for_asking = app.screen.provider.pool
        await pilot.press("q")
    assert app.crash is None and pool_for_asking in closed and pool_for_asking is not app.pool


async def test_each_kind_of_seat_says_what_it_can(tmp_path):
    code = tmp_path / "mine.py"
    code.write_text("def guess(seen, rng):\n    return 60\n")
    run = new_run(tmp_path, seats=f"rule:trend,qwen3-14b,python:{code}:guess")
    async with console(run, Scripted()).run_test(size=SMALL) as pilot:
        await see(pilot, "paused")
        await pilot.press("k")
        await see(pilot, "Seat 2 has not answered yet")
        await pilot.press("escape", "n", "n")
        await see(pilot, "period 2/4", "paused")
        await pilot.press("k")
        await see(pilot, "Seat 2", "Enter asks")
        await pilot.press("tab")
        assert "Enter asks" not in await see(pilot, "was Python code")
        await pilot.press("tab")
        forecast = run.state.seats[1].answers[1].forecasts[-1]
        await see(pilot, "+ 2 x (", f"So it forecast {forecast:.2f}")
        await pilot.press("escape", "d")
        await see(pilot, "12 draws forecast", "not affect this seat")
        await pilot.press("3")
        await see(pilot, "was Python code")


async def test_draws_arrive_beside_the_forecast_given_and_more_can_be_had(tmp_path):
    run = await play(tmp_path, seats="2xqwen3-14b")

    async def script(seat, request):
        await asyncio.sleep(0)  # or else the first copy of the model would take every draw
        return "No idea." if seat == 12 else answer(request, 50 + seat, HOSTILE)

    models = Scripted(script)
    async with console(replay_of(run.path, 3), models).run_test(size=(140, 40)) as pilot:
        await see(pilot, "period 3/4")
        await pilot.press("d")
        text = await see(pilot, "11 draws forecast 51.00 to 61.00", "1 of 12 draws could not be")
        other = run.state.seats[2].answers[2].forecasts[-1]
        assert f"→ {((51 + other) / 2 + 3) / 1.05:.2f}" in text and "▲ Given." in text
        assert "[/bold][@click" in text and "\x1b" not in text
        await pilot.press("enter")
        await see(pilot, "2 of 24 draws")
        await pilot.press("left")
        await see(pilot, "period 2", "Enter draws it 12 times")
        await pilot.press("escape", "d")
        await see(pilot, "2 of 24 draws")
    assert sum(map(len, models.requests.values())) == 24


@pytest.mark.filterwarnings("ignore:Expected cost")
async def test_a_paid_model_is_called_only_after_a_yes_and_within_a_budget(provider):
    seat = {"model": OPENAI, "count": 1, "input_price": 1, "output_price": 100, "max_tokens": 200}
    path = await asyncio.to_thread(api.run_market, seats=[seat], periods=2, layout="brief")
    provider.calls.clear()
    async with console(replay_of(path, 2)).run_test(size=(140, 40)) as pilot:
        await see(pilot, "period 2/2")
        await pilot.press("d")
        await see(pilot, "This makes 12 calls", "Expected cost")
        await pilot.press("enter")  # which takes the first button, "Not now"
        await see(pilot, "Enter draws it")
        await pilot.press("escape", "k", "enter")
        await see(pilot, "This makes 1 call")
        assert not provider.calls
        await pilot.press("y")
        await see(pilot, '"prediction"', "$0.01", " of $0.05")
    assert len(provider.calls) == 1


async def test_a_recordings_model_is_offered_and_not_just_downloaded(hub, tmp_path):
    async with console(recording(tmp_path)).run_test(size=SMALL) as pilot:
        await see(pilot, "period 12/50")
        await pilot.press("k", "enter")
        await see(pilot, "Download?", "smollm3-3b-q4 (6.2 GB)")
        await pilot.press("escape")
        await see(pilot, "is not on disk")
    assert not hub.requests


@pytest.mark.parametrize(
    ("size", "theme"), [((140, 40), "dark"), (SMALL, "light")], ids=["wide", "narrow"]
)
@pytest.mark.parametrize(
    ("keys", "phrase"),
    [(["k", "enter"], "trend carries on."), (["d"], "would have been")],
    ids=["talk", "draws"],
)
def test_snapshot(snap_compare, tmp_path, size, theme, keys, phrase):
    def script(seat, request):
        if request.shape:
            return answer(request, 560 + request.seed % 1200 / 10, "The rise will go on. " * 3)
        return "About 625, as long as the trend carries on."

    async def drive(pilot):
        pilot.app.theme = f"spirits-{theme}"
        await see(pilot, "period 12/50")
        await pilot.press(*keys)
        await see(pilot, phrase)
        await until(pilot, lambda: not pilot.app.screen.writing)
        await until(pilot, lambda: not pilot.app.screen._layout_required)
        for field in pilot.app.screen.query("Input"):
            field.cursor_blink = False

    app = console(recording(tmp_path), Scripted(script))
    assert snap_compare(app, terminal_size=size, run_before=drive)
