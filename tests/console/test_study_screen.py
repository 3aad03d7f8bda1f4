"""The screen of a running study."""

import asyncio
import itertools

import pytest

from backends.pool import ModelPool
from market.study.design import Amendments, load_study
from market.study.folder import StudyFolder
from spirits_tui.console.screens.study.screen import StudyScreen
from spirits_tui.runtime.executors.this_machine import ThisMachine
from spirits_tui.runtime.study_progress import StudyProgress
from tests.support.console import ScriptedPool, console, see, until
from tests.support.scripted import Scripted, answer
from tests.support.studies import runs_in, study_file


def study_app(study, folder, pool):
    study_progress = StudyProgress(StudyFolder(study, folder), ThisMachine(pool, 1))
    return console(lambda: StudyScreen(study_progress))


async def test_enter_watches_a_run_while_the_study_goes_on(tmp_path):
    release = asyncio.Event()

    async def script(seat, request):
        if "now period 3" in request.messages[-1].content:
            await release.wait()
        return answer(request, 61, "Watched words.")

    study = load_study(study_file(tmp_path, {'"[b]old"': "qwen3-14b"}, "repeats = 2\nperiods = 4"))
    async with study_app(study, tmp_path / "out", ScriptedPool(Scripted(script))).run_test(
        size=(140, 40)
    ) as pilot:
        await see(pilot, "0/2 runs", "running", "60.95", "[b]old")
        await pilot.press("enter")
        await see(pilot, "period 3/4", "Watched words.")
        release.set()
        await until(pilot, lambda: pilot.app.screen_stack[1]._study_progress.done)
        await pilot.press("escape")
        await see(pilot, "2/2 runs", "r shows the results", "calm")
        await pilot.press("down", "enter")
        await see(pilot, "seed 2", "period 4/4")
    assert all(run.finished for run in runs_in(tmp_path / "out").values())


async def test_a_failed_run_leaves_the_share_of_bubbles_a_range(tmp_path):
    calls = itertools.count()

    def script(seat, request):
        return answer(request) if next(calls) < 8 else "No number."

    settings = "repeats = 2\nperiods = 6\nattempts = 1"
    study = load_study(study_file(tmp_path, {"one": "1xqwen3-14b"}, settings))
    app = study_app(study, tmp_path / "out", ScriptedPool(Scripted(script)))
    async with app.run_test(size=(140, 40)) as pilot:
        await see(pilot, "a bubble in 0 of 2 runs, and 1 undecided")
        await pilot.press("escape")
        await see(pilot, "0-50%")


@pytest.mark.parametrize(
    ("theme", "size"), [("spirits-dark", (140, 40)), ("spirits-light", (80, 24))]
)
def test_study_snapshot(snap_compare, tmp_path, theme, size):
    async def finish(pilot):
        pilot.app.theme = theme
        await see(pilot, "Results", "a bubble in")
        await pilot.press("escape")
        await see(pilot, "18/18 runs", "finished:")
        pilot.app.screen.redraw()

    app = study_app(
        load_study("fundamentalists", Amendments({"repeats": 3})), tmp_path, ModelPool()
    )
    assert snap_compare(app, terminal_size=size, run_before=finish)


async def test_p_on_the_results_packs_the_study_beside_its_folder(tmp_path):
    top = 'periods = 4\nexhibits = { one = { table = "main" } }'
    study = load_study(study_file(tmp_path, {"trend": "2xrule:trend"}, top))
    app = study_app(study, tmp_path / "out", ModelPool())
    async with app.run_test(size=(140, 40), notifications=True) as pilot:
        await see(pilot, "Results", "Pack")
        await pilot.press("p")
        await see(pilot, "Write a replication package", "out-package")
        await pilot.press("enter")
        await see(pilot, "Packed in")
    assert (tmp_path / "out-package/exhibits/one.tex").exists()
