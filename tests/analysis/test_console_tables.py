"""The console's tables, for a seat that changed hands and for a forecast that was missed."""

from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.play.run import Run
from market.settings.changes import apply_seat_changes
from spirits_tui.runtime.playback import Replay
from tests.analysis.support import CASES
from tests.support.console import console, screen_text, see
from tests.support.scripted import finish, play


def replay_at(state, period):
    replay = Replay(state, None, paused=True)
    replay.jump_to(period)
    return replay


async def test_each_occupant_has_its_own_rule(tmp_path):
    child = Run.fork(
        (await play(tmp_path, seats="rule:fundamental,m", periods=24)).path, 12, tmp_path
    )
    child.change(apply_seat_changes(child.state.settings, {1: "rule:naive"}))
    async with console(replay_at((await finish(child)).state, 23)).run_test(
        size=(140, 40)
    ) as pilot:
        await see(pilot, "†rule:", "† replaced another player")
        await pilot.press("a")
        await see(pilot, "periods 1-11", "fundamentalist", "periods 12-23")


async def test_a_rule_fitted_to_noise_is_not_given_as_numbers(tmp_path):
    run = await play(tmp_path, seats="m,5xrule:fundamental", periods=20)
    async with console(replay_at(run.state, 9)).run_test(size=(140, 40)) as pilot:
        await pilot.press("a")
        await see(pilot, "unclear", "too few or too irregular", "No bubble so far")


async def test_a_missed_forecast_is_shown_as_missed():
    [state] = load_states([CASES / "missed-forecast.csv"], ImportOptions(), print)
    async with console(replay_at(state, 3)).run_test(size=(140, 40)) as pilot:
        await see(pilot, "Earnings, period 3", "missed")
        assert "nan" not in screen_text(pilot.app)
