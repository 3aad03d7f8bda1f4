import shlex
from dataclasses import replace

import pytest
from typer.main import get_command

from benchmarks.sense import sense_of
from market.analysis.story.facts import bubbles_of
from market.play.observe import observe
from market.play.seating import conversation_for
from market.record.recordings import SHIPPED, recording_of, recordings
from market.record.runfile import read_run
from market.settings.changes import apply_seat_changes
from market.settings.plan import load_plan, parse_assignments
from spirits_tui.cli import app
from tests.support.command import spirits
from tests.support.scripted import Scripted, answer, play


def test_they_take_under_a_megabyte():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 1e6


def test_the_first_is_a_bubble_whose_twin_differs_in_the_instruction_alone(tmp_path):
    first = next(iter(recordings().values()))
    assert recordings()[first.twin].twin == first.name
    bubble, calm = (
        read_run(recordings()[name].unpack(tmp_path)) for name in (first.name, first.twin)
    )
    assert bubbles_of(bubble) and not bubbles_of(calm)
    assert apply_seat_changes(bubble.settings, {"all.instruction": ""}) == calm.settings
    assert bubble.seats[1].identity == calm.seats[1].identity


@pytest.mark.parametrize("name", recordings())
def test_a_recording_is_a_whole_run_of_real_models_by_its_own_command(name, tmp_path):
    state = read_run(recordings()[name].unpack(tmp_path))
    given = (
        get_command(app)
        .commands["run"]
        .make_context("run", shlex.split(recordings()[name].command)[2:])
        .params
    )
    flags = {key: given[key] for key in ("seats", "seed", "layout")}
    plan = load_plan(given["market"], flags | parse_assignments(list(given["assignments"] or ())))
    assert (state.finished, state.settings, state.changes) == (True, plan.settings, [])
    assert recording_of(state) is recordings()[name]
    if preset := recordings()[name].preset:
        assert load_plan(preset, {"seed": state.settings.seed}).settings == state.settings
    number = next(
        number
        for number, seat in state.seats.items()
        if seat.identity.get("backend") == "llama.cpp"
    )
    today = conversation_for(plan.settings, plan.templates, number).messages(
        replace(observe(state, number).earlier(5), cap=None)
    )
    assert state.seats[number].attempts[5][0].messages == today


def test_commands_know_a_recording_by_name():
    assert "six-models" in spirits("recorded").stdout
    assert "period 50/50" in spirits("replay", "six-models").stdout


async def test_the_benchmark_of_sense_tells_followers_from_copiers_and_strays(tmp_path):
    def script(seat, request):
        """The mean is 60, so the price is too."""
        return answer(request, {1: 60, 2: 63, 3: 57, 4: 70, 5: 50, 6: 60}[seat])

    sense = sense_of([(await play(tmp_path, Scripted(script), periods=6)).state])
    assert sense == pytest.approx((4 / 6, 2 / 6, (2 * 1300 + 2 * 1300 * 40 / 49) / 6))


async def test_the_report_of_one_run_has_its_models_words_as_text(tmp_path):
    def script(seat, request):
        return answer(request, 60).replace('"justification": "', '"justification": "<b>up</b> ')

    path = (await play(tmp_path / "runs", Scripted(script))).path
    spirits("report", path, "--out", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("&lt;b&gt;up&lt;/b&gt;") == 6 * 4
