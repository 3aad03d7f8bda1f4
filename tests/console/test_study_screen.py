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
from tests.support.talk import with_texts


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


async def test_a_study_with_trading_shows_mispricing_as_its_tables_do(tmp_path):
    groups = {"idle": "qwen3-14b", "level": "rule:fundamental"}
    path = study_file(tmp_path, groups, "periods = 4", 'game = ["forecasting", "trading"]')

    def holds(seat, request):
        return with_texts(answer(request, 123), orders=[])

    app = study_app(load_study(path), tmp_path / "out", ScriptedPool(Scripted(holds)))
    async with app.run_test(size=(140, 40)) as pilot:
        # 123 makes a price of 120. Traders who never send an order have no mispricing at all.
        text = await see(pilot, "idle, game=forecasting: RAD 1.00, RD 1.00 in 1 run")
        assert "idle, game=trading: no run to measure" in text
        assert "level, game=trading: RAD 0.00, RD 0.00 in 1 run, 4 quotes" in text
        await pilot.press("escape")
        text = await see(pilot, "mean RAD", "/ mean fundamental", "(14.00)", "no orders")
        assert "bubble" not in text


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
