"""Rewinding, inspecting, forking and replaying runs, and the list of past runs."""

import asyncio
import re
import threading

import psutil
import pytest

from backends.protocol import Completion
from market.analysis.story.run_cards import cards
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.record.runfile import read_run
from spirits_tui.console.screens.common.help import explained_bindings
from spirits_tui.runtime.playback import Replay
from tests.support import PATIENCE
from tests.support.console import choose, console, screen_text, see, until
from tests.support.scripted import Scripted, answer, new_run, play

WIDE = (140, 40)


def chatty(seat, request):
    """Answer with a justification that names the seat and period. Seat 2 fails once in period 2."""
    match = re.search(r"It is now period (\d+)", request.messages[-1].content)
    period = int(match[1]) if match else 1
    if (seat, period) == (2, 2) and "could not be used" not in request.messages[-1].content:
        return "Mumble."
    return Completion(
        text=answer(request, 50 + period, f"said{seat}in{period}"), thinking="Pondering", model="m"
    )


async def test_rewind_holds_its_period_while_the_market_runs_on(tmp_path):
    run = new_run(tmp_path, periods=9)
    async with console(run, Scripted(chatty)).run_test(size=WIDE) as pilot:
        await pilot.press(*"nnn")
        await see(pilot, "said1in3", "paused")
        await pilot.press("left", "n", "n")
        assert "said1in2" in await see(pilot, "REWOUND from 5", "paused", "Earnings, period 2")
        await pilot.press("escape")
        assert "REWOUND" not in await see(pilot, "said1in5")
        await pilot.click("PriceChart", offset=(7, 4))
        await see(pilot, "said1in1")


async def test_search_leads_to_the_inspector_whose_pages_can_be_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with console(new_run(tmp_path), Scripted(chatty)).run_test(size=WIDE) as pilot:
        await pilot.press(*"nnn")
        await see(pilot, "said1in3", "paused")
        await pilot.press("/", *"SAID2in2", "enter")
        await see(pilot, "Seat 2", "Pondering", "52.00 for period 3")
        await pilot.press("tab")
        await see(pilot, "system, attempt 2")
        await pilot.press("tab")
        await see(pilot, "Attempt 1: unreadable", "Mumble.", "Attempt 2: accepted")
        await pilot.press("c", "s", "enter", "escape")
        await see(pilot, "REWOUND")
    assert "Mumble." in pilot.app.clipboard
    assert (tmp_path / "seat-2-period-2-attempts.txt").read_text().strip() == pilot.app.clipboard


async def test_forking_at_the_cursor(tmp_path):
    run = new_run(tmp_path, seats="rule:trend", periods=6)
    async with console(run).run_test(size=WIDE) as pilot:
        await pilot.press(*"nnnn")
        await see(pilot, "period 4/6", "paused")
        await pilot.press("left", "f")
        await see(pilot, "Seats to change")
        await pilot.press("tab", *"rule:fundamental", "enter")
        await see(pilot, "Pick the seats")
        await pilot.press("shift+tab", *["space", "down"] * 6, "enter")
        await see(pilot, "What happened", "seat    points    parent")
        await pilot.press("escape")
        await see(pilot, "parent (v)", "fork at 3", "Neither has a bubble by period 4")
        await pilot.press("v")
        await see(pilot, "The parent's price")
    assert read_run(pilot.app.players[-1].run.path).prices == [
        *run.state.prices[:2],
        60,
        60,
        60,
        60,
    ]
    assert len(read_run(run.path).prices) == 4


async def test_a_person_sees_only_a_participants_view_until_the_end(tmp_path):
    run = new_run(tmp_path, seats="human,5xrule:trend", periods=2)
    async with console(run).run_test(size=WIDE) as pilot:
        for typed, then in [
            ("x", "Type a price"),
            ("50", "of period 2"),
            ("62,5", "of period 3"),
            ("5000", "Enter again"),
            ("5000", "above 1000"),
        ]:
            assert not re.search(
                "rule:|fundamental|1000|seed", await see(pilot, "Your forecast of")
            )
            await pilot.press("ctrl+u", *typed, "enter")
            await see(pilot, then)
        await pilot.press(*"70", "enter")
        await see(pilot, "You earned", "seat 1 (you)", "rule:trend")
    assert read_run(run.path).seats[1].forecasts == [50, 62.5, 70]


async def test_a_replay_streams_without_a_model(tmp_path):
    run = await play(tmp_path, Scripted(chatty))
    replay = Replay(read_run(run.path), run.path, pace=3600, paused=True)
    async with console(replay).run_test(size=WIDE) as pilot:
        await pilot.press("n")
        assert "said1in1" not in await see(pilot, "1 thinking")
        await pilot.press(*"+" * 8, "space")
        await see(pilot, "replay ended", "What happened")


@pytest.mark.parametrize(
    "text", ["period,price\n1,50\n2,51\n", "period,price,[b]Ann\n1,50,49\n2,51,48\n"]
)
async def test_outside_data_replays_on_the_same_screen(tmp_path, text):
    (tmp_path / "data.csv").write_text(text)
    [state] = load_states([tmp_path / "data.csv"], ImportOptions(), print)
    async with console(Replay(state, None, pace=0)).run_test(size=WIDE) as pilot:
        await see(pilot, "replay ended", "price 51.00", "no bubble can be told")
        assert "fundamental 60" not in screen_text(pilot.app)
        await pilot.press("a")
        await see(pilot, "The fundamental is not known")
        await pilot.press("escape")
        text = await see(pilot, "replay ended")
    assert not re.search("seed|Fork|no reasons", text)


async def test_the_library_marks_damage_filters_exports_and_resumes(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    await play(home / "runs", seats="rule:trend", periods=50)
    cut = (await play(home / "runs", seats="rule:naive")).path
    cut.write_text("".join(cut.read_text().splitlines(True)[:10]))
    (home / "runs" / "junk.jsonl").write_text("junk")
    async with console().run_test(size=WIDE) as pilot:
        await see(pilot, "Past runs")
        await pilot.press("p")
        await see(pilot, "3 of 3 runs", "damaged", "bubbles", "paused 1/4", "█")
        await pilot.press("/", *"naive", "enter", "x", "enter")
        await see(pilot, "1 of 3 runs")
        await pilot.press("r")
        await see(pilot, "period 1/4", "paused")
        await pilot.press("space")
        await see(pilot, "What happened")
    assert read_run(cut).finished and (tmp_path / f"{cut.stem}.csv").read_text().startswith(
        "run,group"
    )


def test_the_library_reads_only_what_changed(tmp_path, monkeypatch):
    asyncio.run(play(tmp_path))
    first = list(cards(tmp_path, tmp_path / "cache.json"))
    monkeypatch.setattr("market.analysis.story.run_cards.read_run", pytest.fail)
    assert list(cards(tmp_path, tmp_path / "cache.json")) == first != []


async def test_a_download_shows_progress_and_can_be_cancelled(hub, home):
    release = threading.Event()
    hub.files["Qwen3-4B-Q4_K_M.gguf"] = b"GGUF"
    hub.tamper = lambda data: release.wait(PATIENCE) and b""
    # An earlier test may have started one that stays, such as the one for users' templates.
    earlier_processes = set(psutil.Process().children())
    async with console().run_test(size=WIDE) as pilot:
        await choose(pilot, "More line-ups")
        await choose(pilot, "A larger model, for a GPU", "d")
        await see(pilot, "qwen3-4b (2.5 GB)", "0%")
        await until(pilot, lambda: len(hub.requests) >= 3)
        assert set(psutil.Process().children()) - earlier_processes
        await pilot.press("escape")
        await until(pilot, lambda: set(psutil.Process().children()) <= earlier_processes)
    release.set()
    assert not list(home.rglob("*.gguf"))


async def test_every_action_is_in_the_palette_and_the_theme_is_remembered(tmp_path):
    async with console(new_run(tmp_path, seats="rule:trend")).run_test(size=WIDE) as pilot:
        screen = pilot.app.screen
        described = {binding.description for binding in screen.BINDINGS if binding.description}
        # These are of no use in this market yet.
        described -= {"Pause", "What if", "Parent", "Panes", "Words", "Twin", "Go live", "Messages"}
        described -= {"Table", "Curves"}  # These are for trading.
        assert described <= {command.title for command in pilot.app.get_system_commands(screen)}
        assert described <= {binding.description for binding in explained_bindings(screen)}
        await pilot.click("StatusLine")
        await pilot.press(*"dark or light")
        await see(pilot, "Switch between the dark")
        await pilot.press("enter")
        await until(pilot, lambda: pilot.app.theme == "spirits-light")
    assert console().theme == "spirits-light"


async def test_no_color_leaves_only_greys(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with console(new_run(tmp_path, seats="rule:trend")).run_test(size=WIDE) as pilot:
        await pilot.press("n")
        await see(pilot, "Earnings, period 1")
        styles = [
            segment.style
            for strip in pilot.app.screen._compositor.render_strips()
            for segment in strip
        ]
        assert "pulled it up most" in screen_text(pilot.app)
    assert all(
        len(set(style.color.get_truecolor())) == 1 for style in styles if style and style.color
    )
