"""Takes the pictures in docs/images from the running app. `make screenshots` runs it."""

import asyncio
import os
import tempfile
from pathlib import Path

from textual.pilot import Pilot

from backends.home import recordings_dir, runs_dir
from backends.pool import ModelPool
from market.classroom.terms import Terms
from market.play.run import Run
from market.record.recordings import recordings
from market.record.runfile import read_run
from market.settings.plan import load_plan
from market.study.design import load_study
from market.study.folder import StudyFolder
from spirits_tui.console.app import SpiritsApp
from spirits_tui.console.class_session import ClassSession
from spirits_tui.console.host import Opening
from spirits_tui.console.screens.host.screen import ClassScreen
from spirits_tui.console.screens.study.screen import StudyScreen
from spirits_tui.runtime.executors.this_machine import ThisMachine
from spirits_tui.runtime.playback import Replay
from spirits_tui.runtime.study_progress import StudyProgress
from spirits_tui.web.server.network import Network

IMAGES = Path(__file__).with_name("images")
SIZE = 120, 35
Step = str | list[str] | Path
"""A key to press, phrases to wait for, or a picture to take."""


def new_run(preset: str, **settings: object) -> Run:
    return Run.new(load_plan(preset, {"seed": 1} | settings), runs_dir())


def recorded(name: str, period: int) -> Replay:
    """A shipped recording, paused after `period`."""
    path = recordings()[name].unpack(recordings_dir())
    replay = Replay(read_run(path), path, paused=True)
    replay.jump_to(period)
    return replay


async def wait_for(pilot: Pilot[None], phrases: list[str]) -> None:
    while True:
        await pilot.pause(0.1)
        text = "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())
        if all(phrase in text for phrase in phrases):
            return


async def tour(opening: Opening | None, *steps: Step) -> None:
    app = SpiritsApp(ModelPool(), opening, paused=True)
    async with app.run_test(size=SIZE) as pilot, asyncio.timeout(120):
        for step in steps:
            if isinstance(step, Path):
                await wait_for(pilot, ["Quit"])  # The footer is drawn last.
                app.save_screenshot(f"{step}.svg", str(IMAGES))
            else:
                await (wait_for(pilot, step) if isinstance(step, list) else pilot.press(step))


async def class_in_play() -> None:
    """Six groups of scripted people, who extrapolate the price, are part way through period 15."""
    plan = load_plan(None, {"seats": "4xhuman,2xrule:trend", "seed": 1, "noise": 1, "periods": 25})
    session = ClassSession(plan, Terms(groups=6), None, ModelPool(), Network(port=0))
    app = SpiritsApp(ModelPool(), lambda: ClassScreen(session))
    async with app.run_test(size=SIZE) as pilot, asyncio.timeout(120):
        await wait_for(pilot, ["open to join"])
        assert session.hosting
        classroom = session.hosting.classroom
        people = [classroom.join(f"Student {number}").person for number in range(1, 25)]
        await pilot.pause(1)
        await pilot.press("s")
        for period in range(1, 16):
            for person in people:
                group = classroom.group_of(person)
                assert group.desk and group.state
                while group.period < period or not group.desk.is_open:
                    await asyncio.sleep(0.01)
                if period == 15 and person.seat > 1 + person.group % 3:
                    continue
                before, last = [50.0 + person.seat, 52.0 + person.seat, *group.state.prices][-2:]
                forecast = min(max(last + person.group * (last - before) / 4, 1), 900)
                due = plan.settings.base_economy.forecasts_due(period)
                await classroom.answer(person, period, (forecast,) * due)
                session.hosting.presence.note_request(person)
        await pilot.press("down", "down", "down", "down")
        await pilot.pause(1)
        app.save_screenshot("class.svg", str(IMAGES))


async def trading() -> None:
    await tour(new_run("trading-ssw"), *"n" * 11, ["period 11/15", "paused"], Path("trading"))


async def main() -> None:
    await tour(None, ["3 seeds were tried"], Path("launcher"))
    await tour(
        recorded("smollm3-bubble", 12),
        ["paused"],
        Path("live"),
        "1",
        "tab",
        ["system"],
        Path("inspector"),
        *("escape", "j", ["What it wrote"], "2", ["Seat 2"], Path("reading")),
    )
    await tour(
        new_run("bubble"),
        *"n" * 22,
        *(["period 22/50", "paused"], Path("market"), "a", ["trend follower"], Path("analysis")),
        *("escape", *"+++", "space", ["What if (w)"], "w", ["The rules themselves"], "enter"),
        *(["Seats to change"], "enter"),
        *(["fork at"], *"+++", ["What happened"], "escape", ["parent (v)"], Path("fork")),
    )
    await tour(
        recorded("model-among-trend-followers", 50), ["50/50"], "c", ["Stand-ins"], Path("cure")
    )
    forecasts = [
        step
        for period in range(1, 6)
        for step in ([f"forecast of period {period}"], *f"5{period}", "enter")
    ]
    await tour(new_run("take-a-seat"), *forecasts, ["forecast of period 6"], Path("human"))
    await new_run("rules").play_through(ModelPool())
    await tour(None, ["Past runs"], "p", ["4 of 4 runs"], "down", "down", "down", Path("library"))
    await class_in_play()
    study_progress = StudyProgress(
        StudyFolder(load_study("fundamentalists"), runs_dir() / "study"),
        ThisMachine(ModelPool(), 1),
    )
    await tour(
        lambda: StudyScreen(study_progress), ["Table 2"], "escape", ["finished:"], Path("study")
    )
    await trading()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as os.environ["SPIRITS_HOME"]:
        asyncio.run(main())
