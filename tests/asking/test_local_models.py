"""Asking and redrawing with llama.cpp, on tiny models."""

import json

import psutil
import pytest

from backends.pool import ModelPool
from market.asking.moment import moment_of
from market.asking.redraw import Redraws
from market.asking.talk import Talk
from spirits_tui import api
from tests.support.command import spirits
from tests.support.console import console, see, until
from tests.support.gguf_files import add_to_catalogue
from tests.support.scripted import new_run, play
from tests.support.tiny_family import MOST_DIGITS, TINY, tiny_gguf

MARKET = {"seats": f"2x{TINY}", "layout": "brief", "reasoning": "off", "periods": 3}


def replies_in(state):
    attempts = [attempt for seat in state.seats.values() for attempt in seat.attempts.values()]
    return [attempt.reply.text for period in attempts for attempt in period]


def ignore(update):
    pass


async def test_draws_read_their_prompt_once_and_turns_only_what_is_new(tiny_model, tmp_path):
    async with ModelPool() as pool:
        state = (await play(tmp_path, pool, **MARKET)).state
    moment = moment_of(state, 2, 3)
    async with ModelPool() as pool:
        draws = await Redraws(moment, tmp_path).draw(12, pool, ignore)
        usages = [draw.replies[0].usage for draw in draws]
        prompt = moment.attempts[-1].reply.usage.prompt
        assert {usage.prompt for usage in usages} == {prompt}
        # A prompt's last token is never prefilled, since the first decode step takes it.
        assert sorted(usage.cached for usage in usages) == [0] + [prompt - 1] * 11
        assert len({draw.replies[0].text for draw in draws}) == 12

        talk = Talk(moment, tmp_path)
        first = await talk.ask("Why?", pool, ignore)
        second = await talk.ask("Sure?", pool, ignore)
        assert second.reply.usage.cached > prompt and not first.reply.notes

        # The cache was sized anew for the conversation, and must be for more draws too.
        assert len(await Redraws(moment, tmp_path).draw(15, pool, ignore)) == 15


async def test_asking_in_the_console_leaves_a_live_local_run_as_it_was(tiny_model, tmp_path):
    def workers():
        children = psutil.Process().children()
        return {child.pid for child in children if "backends.local.worker" in child.cmdline()}

    async with ModelPool() as pool:
        undisturbed = (await play(tmp_path, pool, **MARKET)).state

    run = new_run(tmp_path, **MARKET)
    async with console(run).run_test(size=(80, 24)) as pilot:
        await see(pilot, "paused")
        await pilot.press("n")
        await see(pilot, "period 1/3", "paused")
        await until(pilot, lambda: run.state.prices)
        markets_workers = workers()
        await pilot.press("d")
        await see(pilot, "draws forecast")
        await until(pilot, lambda: not pilot.app.screen.writing)
        await pilot.press("escape", "k", "enter")
        await until(pilot, lambda: not pilot.app.screen.writing)
        # The market plays on while the model that answers questions is still loaded.
        assert len(workers() - markets_workers) == 1
        pilot.app.players[-1].run_on()
        await until(pilot, lambda: run.state.finished)
        await pilot.press("escape")
        await until(pilot, lambda: workers() <= markets_workers)
    assert replies_in(run.state) == replies_in(undisturbed)
    assert run.state.prices == undisturbed.prices


def test_the_recorded_sampling_is_used_and_another_file_is_reported(home, tmp_path):
    home.mkdir()
    model = tiny_gguf(home / "tiny.gguf", "qwen3", {}, MOST_DIGITS)
    add_to_catalogue(home, "tiny", model, justification_limit=5, top_k=700, max_tokens=150)
    path = api.run_market(seats="1xtiny", layout="brief", reasoning="off", periods=1, seed=1)

    (home / "catalogue.toml").unlink()
    other_model = tiny_gguf(home / "other.gguf", "qwen2.5", {}, MOST_DIGITS)
    add_to_catalogue(home, "tiny", other_model, top_k=99, max_tokens=500)
    done = spirits("ask", path, "--seat", 1, "--period", 1, "Why?", cwd=tmp_path)
    assert "not the one that played" in done.stderr
    [journal] = (home / "asked").iterdir()
    identity = json.loads(journal.read_text())["identity"]
    assert (identity["top_k"], identity["max_tokens"]) == (700, 150)


def test_a_recordings_model_is_not_downloaded_unasked(hub, home):
    done = spirits("ask", "smollm3-bubble", "--seat", 3, "--period", 12, "Why?", status=2)
    assert "not on disk" in done.stderr and "--download" in done.stderr
    with pytest.raises(api.BackendError, match="not on disk"):
        api.redraw_answer("smollm3-bubble", seat=3, period=12)
    assert not hub.requests and not (home / "models").exists()
