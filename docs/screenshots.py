"""Takes the pictures in docs/images from the running app. `make screenshots` runs it."""

import asyncio
import os
import tempfile
from pathlib import Path

from textual.pilot import Pilot

from backends.home import models_dir, runs_dir
from backends.pool import ModelPool
from market.play.run import Run
from market.settings.changes import apply_seat_changes
from market.settings.plan import load_plan
from market.study.design import load_study
from market.study.folder import StudyFolder
from spirits_tui.console.app import SpiritsApp
from spirits_tui.console.host import Opening
from spirits_tui.console.screens.study import StudyScreen
from spirits_tui.runtime.executors.this_machine import ThisMachine
from spirits_tui.runtime.study_progress import StudyProgress

IMAGES = Path(__file__).with_name("images")
SIZE = 140, 40
Step = str | list[str] | Path
"""A key to press, phrases to wait for, or a picture to take."""


def new_run(preset: str, **settings: object) -> Run:
    return Run.new(load_plan(preset, {"seed": 1} | settings), runs_dir())


async def taken_over(model: str, after: int) -> Run:
    """Rules blow a bubble, and then `model` takes every seat."""
    run = new_run("bubble", layout="compact")
    await run.take_seats(ModelPool())
    for _ in range(after):
        await run.step()
    run.change(
        apply_seat_changes(run.state.settings, [f"{seat}={model}" for seat in run.state.seats])
    )
    return run


async def wait_for(pilot: Pilot[None], phrases: list[str]) -> None:
    while True:
        await pilot.pause(0.1)
        text = "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())
        if all(phrase in text for phrase in phrases):
            return


async def tour(opening: Opening | None, *steps: Step) -> None:
    app = SpiritsApp(ModelPool(["smollm2-135m"]), opening, paused=True)
    async with app.run_test(size=SIZE) as pilot, asyncio.timeout(900):
        for step in steps:
            if isinstance(step, Path):
                app.save_screenshot(f"{step}.svg", str(IMAGES))
            else:
                await (wait_for(pilot, step) if isinstance(step, list) else pilot.press(step))


async def main() -> None:
    await tour(None, ["bubble", "a guess"], Path("launcher"))
    await tour(
        new_run("bubble", seats="5xrule:trend,rule:switching"),
        *["n"] * 30,
        *(["period 30/50", "paused"], Path("market"), "a", ["trend follower"], Path("analysis")),
    )
    await tour(
        await taken_over("smollm2-135m", after=22),
        *(
            ["paused"],
            "space",
            ["period 26/50", "reading"],
            ["answering", "answered"],
            Path("live"),
        ),
        *("space", ["paused"], "1", ["Forecast"], "tab", ["system"], Path("inspector")),
    )
    forecasts = [
        step
        for period in range(1, 6)
        for step in ([f"forecast of period {period}"], *f"5{period}", "enter")
    ]
    await tour(new_run("take-a-seat"), *forecasts, ["forecast of period 6"], Path("human"))
    await new_run("rules").play_through(ModelPool())
    await new_run("bubble").play_through(ModelPool())
    await tour(None, ["bubble"], "p", ["5 of 5 runs"], Path("library"))
    study_progress = StudyProgress(
        StudyFolder(load_study("fundamentalists"), runs_dir() / "study"),
        ThisMachine(ModelPool(), 1),
    )
    await tour(lambda: StudyScreen(study_progress), ["120/120 runs", "finished:"], Path("study"))


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    os.environ["SPIRITS_MODELS"] = str(models_dir())
    with tempfile.TemporaryDirectory() as os.environ["SPIRITS_HOME"]:
        asyncio.run(main())
