"""From the launcher to something worth watching."""

import psutil

from backends.catalogue import resolve
from backends.local.files import model_files
from market.analysis.story.facts import bubbles_of
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.settings.plan import load_plan
from tests.support.console import choose, console, screen_text, see, until
from tests.support.scripted import new_run

WIDE = 140, 40


async def test_the_first_enter_streams_the_recorded_bubble_with_nothing_installed(hub, monkeypatch):
    monkeypatch.setattr("backends.local.build._package_folder", lambda: None)
    async with console().run_test(size=(80, 24)) as pilot:
        text = await see(pilot, "Six AIs blow a bubble", "SmolLM3-3B")
        assert "60" not in text  # someone who takes a seat is to find the value out
        await pilot.press("enter")
        await see(pilot, "RECORDING", "answering", "b Twin", "g Go live", "q Quit")
        bubble = pilot.app.screen.playback.state
        assert len(pilot.app.screen.query("SeatPane")) == 6
        await pilot.press("b")
        await until(pilot, lambda: getattr(pilot.app.screen, "playback", None))
        await until(pilot, lambda: pilot.app.screen.playback.state.id != bubble.id)
        twin = pilot.app.screen.playback.state
    assert bubbles_of(bubble) and not bubbles_of(twin) and not hub.requests


async def test_going_live_says_what_it_needs_and_offers_a_smaller_model(hub, smollm_q4_file):
    earlier_processes = set(psutil.Process().children())
    async with console().run_test(size=WIDE) as pilot:
        await choose(pilot, "Six AIs blow a bubble")
        await see(pilot, "RECORDING")
        await pilot.press("g")
        await see(pilot, "6.2 GB from Hugging Face", "disk    7.9 GB", "with the cache", "period  ")
        await see(pilot, "Smaller model (s)")
        assert not hub.requests
        await pilot.press("y")
        await see(pilot, "Could not fetch smollm3-3b-q4", "smollm2-1.7b", "3.4 GB")
        # Its small sibling spares the tests that download.
        path = model_files(resolve("smollm2-1.7b"))[0]
        path.parent.mkdir(parents=True)
        path.symlink_to(smollm_q4_file)
        await pilot.press("s")
        await see(pilot, "6 x smollm2-1.7b", '"justification"')
        await pilot.press("m")
        await see(pilot, "CONTINUE", "Past runs")
        await pilot.press("q")
    assert set(psutil.Process().children()) <= earlier_processes
    played = read_run(pilot.app.players[-1].run.path).settings
    wanted = load_plan("smollm3-bubble").settings
    assert (played.layout, played.interest) == ("brief", wanted.interest)
    assert played.seat(1).instruction == wanted.seat(1).instruction != ""


async def test_a_model_that_does_not_fit_is_not_started_unasked(home, monkeypatch):
    monkeypatch.setattr("backends.local.machine.available_memory", lambda: 2e9)
    path = model_files(resolve("smollm3-3b-q4"))[0]
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        file.truncate(1_740_000_000)
    async with console().run_test(size=WIDE) as pilot:
        await choose(pilot, "Six models, live")
        await see(pilot, "does not fit the memory", "6 x smollm2-1.7b", "Smaller model (s)")
    assert not pilot.app.players


async def test_without_llama_cpp_a_recording_streams_and_can_be_forked(hub, monkeypatch):
    monkeypatch.setattr("backends.local.build._package_folder", lambda: None)
    async with console().run_test(size=WIDE) as pilot:
        await choose(pilot, recordings()["six-models"].title)
        await see(pilot, "replaying", "answering", '"justification"')
        recorded = pilot.app.screen.playback.state
        await pilot.press("f")
        await see(pilot, "From period")
        pilot.app.screen.query_one("SelectionList").select_all()
        for field, value in zip(
            pilot.app.screen.query("Input"), ["rule:naive", "", "9", "1", "", ""], strict=True
        ):
            field.value = value
        await pilot.press("enter")
        await until(
            pilot, lambda: pilot.app.players and len(pilot.app.players[-1].state.prices) > 9
        )
    assert pilot.app.players[-1].state.prices[:8] == recorded.prices[:8] and not hub.requests


async def test_the_launcher_shows_the_build_and_notices_its_end(building):
    print("[43/86] g++", file=building, flush=True)
    async with console().run_test(size=(80, 24)) as pilot:
        await see(pilot, "Building llama.cpp: 50%", "recorded")
        building.close()
        await until(pilot, lambda: "Building" not in screen_text(pilot.app))


async def test_a_local_market_waits_for_the_build_and_then_starts(building, smollm, tmp_path):
    print("[1/4] g++", file=building, flush=True)
    run = new_run(tmp_path, seats="1xsmollm2-135m", layout="brief")
    async with console(run, paused=False).run_test(size=WIDE) as pilot:
        await see(pilot, "building 25%")
        building.close()
        await see(pilot, '"justification"')
