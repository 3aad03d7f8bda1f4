"""What the first release wrote, in `fixtures/released`. It is never regenerated."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from market.analysis.series import Series
from market.play.run import Run
from market.prompts import templates
from market.record.runfile import read_run
from market.seats.kinds.model import ModelSettings
from market.settings.plan import build_plan
from market.study.design import load_study
from market.study.folder import StudyFolder
from spirits_tui.cli import app
from tests.support.command import spirits
from tests.support.provider import Provider
from tests.support.scripted import Scripted, finish

RELEASED = Path(__file__).parent / "fixtures" / "released" / "format-1"
PORT = 18765
"""The samples name this port on loopback, and it is part of their treatment."""
ONLY_MENTIONED = {
    "probe aggressiveness": "--seats",
    "models check": "--seats",
    "templates": "--set",
}
"""`flags.txt` was taken from the help, which names these flags of other commands."""


@pytest.fixture
def samples(tmp_path):
    return Path(shutil.copytree(RELEASED, tmp_path / "samples"))


@pytest.fixture
def server():
    with Provider(PORT) as listening:
        yield listening


def rows(text, without=()):
    return [
        {key: row[key] for key in row if key not in without}
        for row in csv.DictReader(io.StringIO(text))
    ]


def attempts(state):
    return [
        each for seat in state.seats.values() for tries in seat.attempts.values() for each in tries
    ]


@pytest.mark.parametrize("name", ["rules", "fork", "local", "api", "stopped"])
def test_a_run_exports_the_values_that_it_did(name):
    then = rows((RELEASED / f"{name}.csv").read_text())
    now = rows(spirits("export", RELEASED / f"{name}.jsonl").stdout)
    assert [{key: row[key] for key in then[0]} for row in now] == then


def test_a_seed_plays_the_rules_as_it_did():
    path = spirits("run", "rules", "--seed", 7, "--periods", 20).stdout.strip()
    then = rows((RELEASED / "rules.csv").read_text(), ["run"])
    now = rows(spirits("export", path).stdout)
    assert [{key: row[key] for key in then[0]} for row in now] == then


@pytest.mark.parametrize("name", ["api", "local"])
async def test_the_paper_and_compact_layouts_send_the_very_messages_that_they_did(name, tmp_path):
    then = read_run(RELEASED / f"{name}.jsonl")
    replies = {each.seed: each.reply for each in attempts(then)}
    plan = build_plan(then.settings.model_dump(exclude_none=True))
    run = await finish(
        Run.new(plan, tmp_path), Scripted(lambda seat, request: replies[request.seed])
    )
    assert [each.messages for each in attempts(run.state)] == [
        each.messages for each in attempts(then)
    ]
    assert Series.of(run.state).treatment["prompts"] == Series.of(then).treatment["prompts"]


def test_a_stopped_run_asks_only_for_its_missing_answers(samples, server):
    spirits("resume", samples / "stopped.jsonl")
    assert len(server.calls) == 7 and read_run(samples / "stopped.jsonl").finished
    assert (
        (samples / "stopped.jsonl")
        .read_bytes()
        .startswith((RELEASED / "stopped.jsonl").read_bytes())
    )


def test_a_study_asks_only_for_its_missing_answers(samples, server):
    spirits("study", "study.toml", "--out", "study", cwd=samples)
    assert len(server.calls) == 6
    assert [read_run(path).finished for path in (samples / "study").glob("*.jsonl")] == [True] * 4


def test_a_new_template_strands_no_study(samples, monkeypatch):
    with_another = templates.shipped_texts() | {"instructions-future": "New."}
    monkeypatch.setattr(templates, "shipped_texts", lambda kind="": with_another)
    study_folder = StudyFolder(load_study(samples / "study.toml"), samples / "study")
    study_folder.survey()
    assert study_folder.counts == {"finished": 2, "failed": 2}


def test_a_probe_finds_its_journal_and_asks_nothing(home, server):
    shutil.copytree(RELEASED / "probes", home / "probes")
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


@pytest.mark.parametrize(
    "line", (RELEASED / "flags.txt").read_text().splitlines(), ids=lambda line: line.split(":")[0]
)
def test_a_command_keeps_its_flags(line):
    path, _, flags = line.partition(":")
    command = get_command(app)
    for name in path.split():
        command = command.commands[name]
    listed = set(flags.split()) - {"--help", ONLY_MENTIONED.get(path)}
    assert listed <= {flag for parameter in command.params for flag in parameter.opts}
