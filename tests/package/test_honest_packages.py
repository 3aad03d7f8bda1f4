"""Packages that a removal, a fork or a failure makes unusual must verify, and say what is true."""

import asyncio
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from market.package.manifest import read_manifest
from market.seats.base import WithMessage
from spirits_tui import api
from tests.support.altering import entries_of, find, mend_checksums
from tests.support.packages import laboratory_rows, pack, places_of
from tests.support.people import play_class
from tests.support.provider import Call, error

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MODEL = "openai:gpt-4.1"
CLASS = Path(__file__).parents[1] / "fixtures/additions/class"


def reply_with(monkeypatch, extra_keys):
    """Have the provider add to each reply the keys that `extra_keys()` returns."""
    plain = Call.answer.fget

    def answer(call):
        if not hasattr(call, "extra_keys"):
            call.extra_keys = extra_keys()
        return json.dumps(json.loads(plain(call)) | call.extra_keys)

    monkeypatch.setattr(Call, "answer", property(answer))


def test_messages_that_lose_something_wherever_they_are_cut(tmp_path, provider, monkeypatch):
    texts = []
    for private in ("/a/b.txt", "/srv/planted/long/way/b.txt", "x?token=1", "sk-Planted0123456789"):
        for start in (0, *range(254, 282, 4)):
            texts.append(f"{'so ' * 100:.{start}} {private} it is")
            texts.append(f"{private} {'so ' * 100:.{start}} it is")
    periods = len(texts) // 4 + 1
    reply_with(monkeypatch, lambda: {"message": texts.pop() if texts else "Up."})
    run = api.run_market(seats=f"4x{MODEL}", talk="all", periods=periods, layout="brief")

    package = pack(run, out=tmp_path / "package")
    result = api.verify(package)
    assert result, result
    assert result.unchecked["prompts that DIFFER, where something private was removed"]

    # The removals excuse no other line of those prompts.
    with entries_of(package / read_manifest(package).runs[0].file) as entries:
        question = find(entries, "attempt", period=3, seat=1)["messages"][-1]
        question["content"] = question["content"].replace("other advisors", "other fools")
    mend_checksums(package)
    assert "the prompt" in api.verify(package).difference.what


def test_a_message_cannot_be_changed_by_making_it_look_cleaned(tmp_path, provider, monkeypatch):
    reply_with(monkeypatch, lambda: {"message": "Up."})
    run = api.run_market(seats=f"2x{MODEL}", talk="all", periods=1, layout="brief")
    package = pack(run, out=tmp_path / "package")
    [packed] = read_manifest(package).runs
    assert packed.removed
    with entries_of(package / packed.file) as entries:
        find(entries, "attempt", seat=1)["said"]["message"] = "Down, says [name 1]."
    mend_checksums(package)
    assert api.verify(package).difference.file == packed.file


def test_code_that_was_saved_with_crlf_verifies(tmp_path):
    (tmp_path / "mine.py").write_bytes(b"\xef\xbb\xbfdef guess(seen, rng):\r\n    return 50\r\n")
    run = api.run_market(seats=f"python:{tmp_path}/mine.py:guess", periods=2)
    result = api.verify(pack(run, out=tmp_path / "package"))
    assert result and "declared to lack their hash" in str(result)


def test_no_id_of_an_account_gets_in_through_an_error(tmp_path, provider):
    ids = [
        "org-Ab12Cd34Ef56Gh78Ij90Kl12",
        "proj_Zx98Yw76Vu54Ts32Rq10Po98",
        "0f8fad5b-d9cb-469f-a165-70867728950e",
        "431209876543",
    ]
    message = "Limit of {} and {}, for your organization ({}), project_number:{}".format(*ids)
    provider.answer_with(error(429, message, headers={"Retry-After": "0"}))
    run = api.run_market(seats=MODEL, periods=1, layout="brief")
    assert all(account in run.read_text() for account in ids)
    package = pack(run, out=tmp_path / "package")
    assert places_of(ids, package) == {}
    assert api.verify(package)


@pytest.mark.parametrize("how", ["inherited", "rejected"])
def test_a_model_with_no_counted_answer_is_still_declared(tmp_path, provider, monkeypatch, how):
    run = tmp_path / "run.jsonl"
    seats = f"{MODEL},rule:naive"
    if how == "inherited":
        api.run_market(seats=seats, periods=3, layout="brief", out=run)
        run = api.fork_run(run, at=3, seat={1: "rule:naive"})
    else:
        monkeypatch.setattr(Call, "answer", "I would rather not.")
        with pytest.raises(api.MarketStopped):
            api.run_market(seats=seats, periods=3, layout="brief", out=run)
    rules = api.run_market(seats="rule:naive", periods=3)
    package = pack(run, rules, out=tmp_path / "package")
    for name in ("README.md", "GUIDE-LLM.md"):
        text = (package / name).read_text()
        assert f"hold replies of {MODEL}" in text
        assert "No language model answered" not in text and "does not apply." not in text


def test_people_in_a_target_are_declared(tmp_path):
    target = shutil.copytree(CLASS, tmp_path / "class") / "group-1.jsonl"
    periods = json.loads(target.read_text().splitlines()[0])["settings"]["periods"]
    run = api.run_market(seats="3xrule:trend", periods=periods, seed=1)
    exhibits = {"far": {"table": "distance", "target": str(target)}}
    readme = (pack(run, out=tmp_path / "package", exhibits=exhibits) / "README.md").read_text()
    assert "no human participant" not in readme and "their consent to publication" in readme


def test_a_fork_of_outside_data_says_where_its_first_periods_are_from(tmp_path):
    rows = laboratory_rows(["Ann", "Bob"], run=1, seed=1)
    pd.DataFrame(rows).to_csv(tmp_path / "lab.csv", index=False)
    study = {
        "fork": {"run": str(tmp_path / "lab.csv"), "at": [10]},
        "groups": {"rules": {"seat": {"1": "rule:naive", "2": "rule:trend"}}},
    }
    package = pack(api.run_study(study, tmp_path / "forks"), out=tmp_path / "package")
    readme = (package / "README.md").read_text()
    assert "The first periods of 1 fork came from data that were collected elsewhere" in readme
    assert "who collected those data" in readme and "no human participant" not in readme


def test_no_part_of_a_name_gets_in_where_a_message_was_cut(tmp_path, provider):
    async def person(seat, seen):
        message = f"{'so ' * (86 + seen.period)}Quïllfeatherton says buy now"
        return WithMessage((60.0,) * seen.forecasts_due, message)

    folder = tmp_path / "class"
    asyncio.run(play_class(folder, f"human,{MODEL}", person, talk="all", periods=7))
    (folder / "people.csv").write_text("name,outside_id,group,seat\nAnn Quïllfeatherton,,1,1\n")
    assert "Quïllf…" in next(folder.glob("*.jsonl")).read_text()

    package = pack(folder, out=tmp_path / "package")
    assert places_of(["Quï", "Qu\\u00ef", "llfea"], package / "data") == {}
    result = api.verify(package)
    assert result, result
