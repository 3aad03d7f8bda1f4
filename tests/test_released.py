"""What released versions wrote, in `fixtures/released`. It is never regenerated."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from backends.catalogue import resolve
from market.analysis.measures.series import Series
from market.play.run import Run
from market.prompts import templates
from market.record.runfile import read_run
from market.seats.kinds.model import ModelSettings
from market.settings.plan import build_plan, load_plan
from market.study.design import load_study
from market.study.folder import StudyFolder
from spirits_tui.cli import app
from tests.support.command import spirits
from tests.support.provider import Provider
from tests.support.scripted import Scripted, finish

RELEASED = Path(__file__).parent / "fixtures" / "released"
FIRST = RELEASED / "format-1"
SECOND = RELEASED / "4888feb"
RELEASES = (FIRST, SECOND)
PORT = 18765
"""The samples name this port on loopback, and it is part of their treatment."""
ONLY_MENTIONED = {
    "probe aggressiveness": "--seats",
    "models check": "--seats",
    "templates": "--set",
}
"""`flags.txt` was taken from the help, which names these flags of other commands."""


def sample_name(path):
    return path.relative_to(RELEASED).as_posix()


@pytest.fixture(params=RELEASES, ids=sample_name)
def release(request):
    return request.param


@pytest.fixture
def samples(release, tmp_path):
    """A copy of a release's files, which a test may change."""
    return Path(shutil.copytree(release, tmp_path / "samples"))


@pytest.fixture
def server():
    with Provider(PORT) as listening:
        yield listening


def assert_exports_the_values_of(run_file, released_csv, except_for=()):
    """Columns that were added since the release are not compared."""
    then = list(csv.DictReader(io.StringIO(released_csv.read_text())))
    now = list(csv.DictReader(io.StringIO(spirits("export", run_file).stdout)))
    assert len(now) == len(then)
    for column in then[0].keys() - set(except_for):
        assert [row[column] for row in now] == [row[column] for row in then], column


def attempts(state):
    return [
        attempt
        for seat in state.seats.values()
        for tries in seat.attempts.values()
        for attempt in tries
    ]


def play(*arguments):
    """The file of a new run."""
    return spirits("run", *arguments).stdout.strip()


@pytest.mark.parametrize("run_file", sorted(RELEASED.glob("*/*.jsonl")), ids=sample_name)
def test_a_run_exports_the_values_that_it_did(run_file):
    assert_exports_the_values_of(run_file, run_file.with_suffix(".csv"))


def test_a_seed_plays_the_rules_as_it_did(release):
    run_file = play("rules", "--seed", 7, "--periods", 20)
    assert_exports_the_values_of(run_file, release / "rules.csv", except_for=["run"])


def test_a_seed_plays_negative_feedback_as_it_did():
    run_file = play(
        *("--seats", "2xrule:adaptive,2xrule:naive,rule:switching,rule:fundamental"),
        *("--set", "economy=negative", "--set", "noise=0.5", "--seed", 7, "--periods", 12),
    )
    assert_exports_the_values_of(run_file, SECOND / "negative.csv", except_for=["run"])


def test_a_seed_plays_a_python_seat_as_it_did(tmp_path):
    code = shutil.copy(SECOND / "mine.py", tmp_path)
    run_file = play("--seats", f"python:{code}:shy,2xrule:trend", "--seed", 7, "--periods", 8)
    # The model's name holds the path of its file.
    assert_exports_the_values_of(run_file, SECOND / "python.csv", except_for=["run", "model"])


def test_a_stand_in_takes_a_seat(monkeypatch):
    monkeypatch.chdir(SECOND)
    state = read_run(Path(play("--seats", "standin:stand-in.json", "--seed", 7, "--periods", 8)))
    # It was fitted to a market that stayed at the fundamental.
    assert state.finished and state.prices[-1] == pytest.approx(60, abs=10)


@pytest.mark.parametrize(
    "run_file",
    [
        *(release / name for release in RELEASES for name in ("api.jsonl", "local.jsonl")),
        SECOND / "brief.jsonl",
    ],
    ids=sample_name,
)
async def test_each_layout_sends_the_very_messages_that_it_did(run_file, tmp_path):
    then = read_run(run_file)
    replies = {attempt.seed: attempt.reply for attempt in attempts(then)}
    plan = build_plan(then.settings.model_dump(exclude_none=True))
    run = await finish(
        Run.new(plan, tmp_path), Scripted(lambda seat, request: replies[request.seed])
    )
    assert [attempt.messages for attempt in attempts(run.state)] == [
        attempt.messages for attempt in attempts(then)
    ]
    assert Series.of(run.state).treatment["prompts"] == Series.of(then).treatment["prompts"]


def test_a_stopped_run_asks_only_for_its_missing_answers(release, samples, server):
    resumed = samples / "stopped.jsonl"
    spirits("resume", resumed)
    assert len(server.calls) == 7 and read_run(resumed).finished
    assert resumed.read_bytes().startswith((release / "stopped.jsonl").read_bytes())


def test_a_study_asks_only_for_its_missing_answers(samples, server, monkeypatch):
    monkeypatch.chdir(samples)
    spirits("study", "study.toml", "--out", "study")
    assert len(server.calls) == 6
    assert [read_run(path).finished for path in (samples / "study").glob("*.jsonl")] == [True] * 4


def test_a_study_of_forks_opens_with_nothing_left_to_play(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SECOND, tmp_path / "samples"))
    spirits("study", "forks.toml", "--out", "forks")
    before, after = (
        {path.name: path.read_bytes() for path in folder.glob("*.jsonl")}
        for folder in (SECOND / "forks", Path("forks"))
    )
    assert after == before
    effects = json.loads(spirits("analyse", "forks", "--table", "effects", "--json").stdout)
    [effect_on_rd] = [row for row in effects if row["measure"] == "rd"]
    assert (effect_on_rd["group"], effect_on_rd["pairs"]) == ("anchored, at=9", 2)
    assert effect_on_rd["effect"] == pytest.approx(0.00052083, rel=1e-4)


def test_a_new_template_strands_no_study(samples, monkeypatch):
    with_another = templates.shipped_texts() | {"instructions-future": "New."}
    monkeypatch.setattr(templates, "shipped_texts", lambda kind="": with_another)
    study_folder = StudyFolder(load_study(samples / "study.toml"), samples / "study")
    study_folder.survey()
    assert study_folder.counts == {"finished": 2, "failed": 2}


def test_a_probe_finds_its_journal_and_asks_nothing(release, home, server):
    shutil.copytree(release / "probes", home / "probes")
    address = f"base_url={server.url}/v1"
    printed = spirits(
        "probe", "aggressiveness", "openai:seat3", "--seed", 7, "--set", address, "--json"
    ).stdout
    assert not server.calls and json.loads(printed)[0]["answers"] == 5


def test_a_new_setting_changes_a_treatment_only_when_it_is_used():
    class Future(ModelSettings):
        mood: str = "calm"

    assert Future(model="a").treatment == ModelSettings(model="a").treatment
    assert Future(model="a", mood="wild").treatment != ModelSettings(model="a").treatment


def test_every_command_keeps_its_flags(release):
    for line in (release / "flags.txt").read_text().splitlines():
        path, _, flags = line.partition(":")
        command = get_command(app)
        for name in path.split():
            command = command.commands[name]
        listed = set(flags.split()) - {"--help", ONLY_MENTIONED.get(path)}
        assert listed <= {flag for parameter in command.params for flag in parameter.opts}, path


@pytest.mark.parametrize("preset", (SECOND / "presets.txt").read_text().split())
async def test_a_preset_starts(preset, tmp_path):
    """Its models follow a script, so that nothing is downloaded or paid for."""

    async def person(seat, seen):
        return (50.0,) * seen.forecasts_due

    plan = load_plan(preset, {"periods": 1})
    for model in plan.settings.models:
        resolve(model)
    run = Run.new(plan, tmp_path)
    try:
        await run.take_seats(Scripted(), person)
        await run.play()
    finally:
        run.close()
    assert run.state.finished
