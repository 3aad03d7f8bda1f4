"""A new kind of seat and a new provider are one file each."""

import json
import re
import subprocess
import sys
from pathlib import Path

from backends.model_spec import API_SETTINGS, LOCAL_SETTINGS, ModelSpec
from market.record.runfile import read_run
from market.settings.changes import change_seat
from market.settings.plan import build_plan
from tests.support import PATIENCE
from tests.support.scripted import play

SEAT = re.search(
    r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/architecture.md").read_text(), re.S
)[1]
PROVIDER = """
from backends.remote.provider import Provider

class Wire:
    def __init__(self, endpoint):
        self.key = endpoint.key

    async def call(self, model, request, sent, draft):
        draft.write("answer", '{"prediction_1": 50, "prediction_2": %s}' % self.key)
        draft.end("stop")

    async def close(self):
        pass

def choose(parameters, model, server):
    parameters.send(system=True)

PROVIDER = Provider("http://127.0.0.1:1", "ACME_URL", ("ACME_KEY",), "openai", Wire, choose)
"""
COMMAND = """
import backends.remote.providers, market.seats.kinds
market.seats.kinds.__path__.append("kinds")
backends.remote.providers.__path__.append("providers")
from spirits_tui.__main__ import main
main()
"""


def test_the_manuals_seat_and_a_new_provider_play_a_market(tmp_path, monkeypatch):
    for name, text in {"kinds/stubborn.py": SEAT, "providers/acme.py": PROVIDER}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("ACME_KEY", "80")
    arguments = [
        "--seats",
        "stubborn,acme:large",
        "--set",
        "belief=40",
        "--periods",
        "1",
        "--out",
        "r.jsonl",
    ]
    subprocess.run(
        [sys.executable, "-c", COMMAND, "run", *arguments],
        cwd=tmp_path,
        check=True,
        timeout=PATIENCE,
    )
    header, *_, cleared = map(json.loads, (tmp_path / "r.jsonl").read_text().splitlines())
    assert header["settings"]["seats"][0] == {"model": "stubborn", "belief": 40}
    assert cleared["price"] == (60 + 3) / 1.05


async def test_a_seat_is_recorded_with_its_own_kinds_settings_alone(tmp_path):
    run = await play(tmp_path, seats="rule:trend,qwen3-14b")
    rule, model = json.loads(run.path.read_text().splitlines()[0])["settings"]["seats"]
    assert rule == {"model": "rule:trend", "noise": 0, "gain": 2}
    assert "temperature" in model and "noise" not in model


async def test_a_setting_for_all_seats_still_holds_when_a_seat_changes_kind(tmp_path):
    settings = read_run(
        (await play(tmp_path, seats="rule:trend,qwen3-14b", temperature=0.3, noise=2)).path
    ).settings
    assert change_seat(settings, 1, {"model": "qwen3-4b"}).seat(1).temperature == 0.3
    assert change_seat(settings, 2, {"model": "rule:naive"}).seat(2).noise == 2
    assert build_plan({"seats": "rule:trend", "temperature": "1"}).settings.seat(1).dormant == ()


def test_the_settings_of_one_kind_of_backend_say_so_in_the_manual():
    def described_as(prefix):
        fields = ModelSpec.model_fields
        return {key for key, field in fields.items() if field.description.startswith(prefix)}

    assert described_as("Local:") == set(LOCAL_SETTINGS)
    assert described_as("API:") == set(API_SETTINGS)
