"""Verifies the seats that can be asked again, and classes whose names were removed."""

import asyncio
import json
import shutil

import pytest

from backends.catalogue import resolve
from backends.local.files import model_files
from market.package.manifest import read_manifest
from market.package.rebuild import rebuild
from market.package.verify.findings import Verification
from market.package.verify.replay import HIDDEN_IN_PART
from market.seats.base import WithMessage
from spirits_tui import api
from spirits_tui.runtime.verifying import _replay
from tests.support.altering import entries_of, find, mend_checksums
from tests.support.command import spirits
from tests.support.people import play_class
from tests.support.tiny_family import TINY

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ONE_TABLE = {"runs": {"table": "runs"}}
MATCHING = "runs played again from their seeds, which match"


def test_a_local_model_is_played_again_and_a_forged_reply_shows_only_then(
    tiny_model, hub, tmp_path
):
    run = api.run_market(seats=f"{TINY},rule:trend", periods=3, layout="brief", seed=1)
    fork = api.fork_run(run, at=2, seat={2: "rule:naive"})
    package = api.pack([run, fork], tmp_path / "package", exhibits=ONE_TABLE)
    assert api.verify(package, replay=2).checked[MATCHING] == 2

    # What `pack` takes out of a reply is written again by the model, which is no difference.
    file = read_manifest(package).runs[0].file
    with entries_of(package / file) as entries:
        attempt = find(entries, "attempt", period=3, seat=1, outcome="accepted")
        attempt["reply"]["text"] = attempt["reply"]["text"].replace("justification", "[key]")
    result = Verification()
    asyncio.run(_replay(package, [file], 1, result))
    assert (result.checked[MATCHING], result.unchecked[HIDDEN_IN_PART]) == (1, 1)

    # Someone rewrites the last reply, and makes everything that follows from it again.
    with entries_of(package / file) as entries:
        attempt = find(entries, "attempt", period=3, seat=1, outcome="accepted")
        attempt["justification"] = "Forged."
        reply = {"justification": "Forged.", "prediction": attempt["forecasts"][0]}
        attempt["reply"]["text"] = json.dumps(reply)
    shutil.copytree(rebuild(package, tmp_path / "rebuilt"), package, dirs_exist_ok=True)
    mend_checksums(package)
    assert api.verify(package)
    difference = api.verify(package, replay=2).difference
    assert (difference.file, difference.period, difference.seat) == (file, 3, 1)

    # On a machine that runs the model otherwise, the mismatch proves nothing, and is reported.
    with entries_of(package / file) as entries:
        find(entries, "model")["identity"]["threads"] = 64
    mend_checksums(package)
    result = api.verify(package, replay=2)
    assert result and result.checked[MATCHING] == 1
    assert "does NOT match, but tiny ran with threads 64" in str(result)

    model_files(resolve(TINY))[0].unlink()
    result = api.verify(package, replay=2)
    assert not result.checked[MATCHING]
    assert "2 runs could not be repeated here" in str(result) and "--download" not in str(result)
    assert not hub.requests


def test_a_model_that_is_named_by_its_path_is_never_loaded(tiny_model, tmp_path):
    run = api.run_market(seats=f"gguf:{tiny_model}", periods=1, layout="brief", seed=1)
    result = api.verify(api.pack(run, tmp_path / "package", exhibits=ONE_TABLE), replay=1)
    assert result and "has 0 runs of the kind" in str(result)


def test_a_stand_in_in_the_package_is_asked_again(tmp_path):
    teachers = [api.run_market(seats="3xrule:trend", noise=2, periods=12, seed=n) for n in (1, 2)]
    spirits("fit", *teachers, "--out", tmp_path / "trend.json")
    run = api.run_market(seats=f"2xstandin:{tmp_path}/trend.json", periods=5, seed=3)
    package = api.pack([*teachers, run], tmp_path / "package", exhibits=ONE_TABLE)
    assert api.verify(package).checked["answers of rules and stand-ins"] == 2 * 3 * 12 + 2 * 5

    [name] = read_manifest(package).stand_ins.values()
    (package / name).write_text("{}")
    mend_checksums(package)
    assert api.verify(package).difference.file == name

    alone = api.verify(api.pack(run, tmp_path / "alone", exhibits=ONE_TABLE))
    assert alone.unchecked["answers of stand-ins, whose files are not in the package"] == 10


def test_outside_data_and_a_missing_parent_are_counted_as_not_checked(tmp_path):
    parent = api.run_market(seats="2xrule:trend", periods=6, seed=1)
    spirits("export", parent, "--out", tmp_path / "lab.csv")
    fork = api.fork_run(api.run_market(seats="2xrule:naive", periods=6, seed=2), at=4)
    package = api.pack([tmp_path / "lab.csv", fork], tmp_path / "package", exhibits=ONE_TABLE)
    result = api.verify(package)
    assert result.unchecked["periods of outside data, which have no prompts or replies"] == 6
    assert result.unchecked["periods that forks inherit from a run that is not in the package"] == 3
    assert result and result.checked["prices"] == 6


def test_a_class_passes_although_names_were_removed_from_its_messages(tmp_path):
    async def person(seat, seen):
        return WithMessage((60.0,) * seen.forecasts_due, "Zuleika says buy. " * 100)

    folder = tmp_path / "class"
    asyncio.run(play_class(folder, "human,qwen3-14b", person, talk="all", periods=3))
    (folder / "people.csv").write_text("name,outside_id,group,seat\nZuleika,,1,1\n")

    package = api.pack(folder, tmp_path / "package", exhibits=ONE_TABLE)
    [run] = read_manifest(package).runs
    assert "name" in run.removed
    result = api.verify(package)
    assert result, result
    assert result.checked["replies of models, read again"] == 3

    with entries_of(package / run.file) as entries:
        find(entries, "attempt", period=2, seat=1)["forecasts"] = [61.0]
    mend_checksums(package)
    assert "the forecast" in api.verify(package).difference.what
