"""Keys that arrive together, as over a slow connection, act in the order typed."""

from textual.events import Key

from backends.pool import ModelPool
from market.study.design import load_study
from tests.console.test_study_screen import study_app
from tests.support.console import choose, console, see
from tests.support.scripted import play
from tests.support.studies import study_file

SIZE = (120, 35)


def type_at_once(pilot, *keys):
    for key in keys:
        pilot.app.post_message(Key(key, key if len(key) == 1 else None))


async def test_the_launcher_starts_the_choice_moved_to():
    async with console().run_test(size=SIZE) as pilot:
        await choose(pilot, "Six smaller models", "right")
        type_at_once(pilot, "down", "enter")
        await see(pilot, "Earnings")
        assert pilot.app.screen.playback.state.settings.seat(2).model == "rule:trend"


async def test_past_runs_open_the_run_moved_to(home):
    for seats in ("rule:naive", "rule:trend"):
        await play(home / "runs", seats=seats)
    async with console().run_test(size=SIZE) as pilot:
        await see(pilot, "WATCH")
        await pilot.press("p")
        text = await see(pilot, "2 of 2 runs")
        second = max(("rule:naive", "rule:trend"), key=text.index)
        type_at_once(pilot, "down", "enter")
        await see(pilot, "Earnings")
        assert pilot.app.screen.playback.state.settings.seat(1).model == second


async def test_a_study_opens_the_run_moved_to(tmp_path):
    study = load_study(study_file(tmp_path, {"a": "rule:naive"}, "repeats = 2\nperiods = 4"))
    async with study_app(study, tmp_path / "out", ModelPool()).run_test(size=SIZE) as pilot:
        await see(pilot, "Table 2")
        await pilot.press("escape")
        await see(pilot, "finished:")
        second = int(str(pilot.app.screen.query_one("DataTable").get_row_at(1)[1]))
        type_at_once(pilot, "down", "enter")
        await see(pilot, "Earnings")
        assert pilot.app.screen.playback.state.settings.seed == second


async def test_a_fork_takes_all_that_was_typed(home):
    await play(home / "runs", seats="rule:naive")
    async with console().run_test(size=SIZE) as pilot:
        await see(pilot, "WATCH")
        await pilot.press("p")
        await see(pilot, "1 of 1 run")
        await pilot.press("f")
        await see(pilot, "Seats to change")
        await pilot.press(*["tab"] * 4)
        type_at_once(pilot, *"789", "enter")
        await see(pilot, "What happened")
        assert pilot.app.screen_stack[-2].playback.state.settings.seed == 789
