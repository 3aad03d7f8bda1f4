"""Verifies a package as a journal's data editor would, and after someone has altered it."""

import json
import re
import socket
import subprocess
import sys
import zipfile

import matplotlib
import pandas as pd
import pytest

from market.package.manifest import read_manifest, seal
from market.record.runfile import read_header
from spirits_tui import api
from tests.support import LONG_PATIENCE
from tests.support.altering import copy_of, entries_of, find, mend_checksums, replace_once
from tests.support.command import spirits
from tests.support.provider import OPENAI_KEY, Provider

STUDY = """
periods = 8
repeats = 2
seed = 1
layout = "brief"
noise = 1

[groups]
models = "2xopenai:gpt-6-luna,rule:trend,python:mine.py:forecast"
rules = "3xrule:trend,rule:fundamental"

[exhibits.table-1]
table = "main"

[exhibits.figure-1]
figure = "prices"
format = "svg"
width = 3
"""
# It leaves a trace whenever it is run, even if it is only imported.
OWN_SEAT = """
import os, pathlib
pathlib.Path(os.environ["TRACE"]).touch()

def forecast(seen, rng):
    return round(rng.uniform(50, 70), 2)
"""
RUN = "data/runs/models-000.jsonl"
FORECASTS = "data/tidy/forecasts.csv"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A package of a study and a fork. Its author's folder and API server are gone."""
    author = tmp_path_factory.mktemp("author")
    (author / "study.toml").write_text(STUDY)
    (author / "mine.py").write_text(OWN_SEAT)
    with pytest.MonkeyPatch.context() as patch, Provider() as server:
        patch.setenv("SPIRITS_HOME", str(author / "home"))
        patch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        patch.setenv("OPENAI_API_KEY", OPENAI_KEY)
        patch.setenv("TRACE", str(author / "trace"))
        spirits("study", author / "study.toml", "--out", author / "runs", "--budget", 5)
        fork = ("--at", 4, "--seat", "3=rule:naive", "--trust", author / "mine.py", "--headless")
        spirits("fork", author / "runs/models-000.jsonl", *fork, "--out", author / "fork.jsonl")
        with matplotlib.rc_context({"lines.solid_capstyle": "round", "axes.grid": True}):
            api.pack([author / "runs", author / "fork.jsonl"], author / "package")
    package = (author / "package").rename(tmp_path_factory.mktemp("editor") / "deposit")
    author.rename(author.with_name("gone"))
    return package


@pytest.fixture
def package(original, tmp_path):
    return copy_of(original, tmp_path)


def fork_file(package):
    return next(path for path in package.glob("data/runs/*") if read_header(path).parent)


def difference_in(package):
    """Mend the checksums, and return the difference that is found all the same."""
    mend_checksums(package)
    result = api.verify(package)
    assert not result
    return result.difference


def test_it_passes_with_no_network_key_or_code_of_its_own(package, tmp_path, monkeypatch):
    def refuse(*_):
        raise AssertionError("it tried to connect")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setenv("TRACE", str(tmp_path / "trace"))
    monkeypatch.chdir(package / "design")  # where the runs' `python:mine.py` would be found
    before = {path: path.stat().st_mtime_ns for path in package.rglob("*")}

    report = spirits("verify", package, "--replay", 3).stdout
    checked, unchecked = report.split("Not checked")
    assert "48  prompts, rendered again" in checked
    assert "40  prices" in checked
    assert "3  periods that forks inherit" in checked
    assert "1  pictures, byte for byte" in checked
    assert "2  runs played again from their seeds, which match" in checked
    assert "24  answers of Python seats" in unchecked
    assert "1  replays that were asked for" in unchecked
    assert report.endswith("Passed: nothing differs in what could be checked.\n")
    assert not (tmp_path / "trace").exists()
    assert before == {path: path.stat().st_mtime_ns for path in package.rglob("*")}


def test_its_own_script_rebuilds_it_and_it_still_passes(package, tmp_path):
    script = [sys.executable, package / "rebuild.py"]
    subprocess.run(script, cwd=tmp_path, check=True, timeout=LONG_PATIENCE)
    for name in read_manifest(package).files:
        if name.startswith(("exhibits/", "data/tidy/")):
            assert (package / "rebuilt" / name).read_bytes() == (package / name).read_bytes()

    (package / "LICENSE").write_text("CC BY 4.0")
    (package / "data/.DS_Store").write_text("")
    (package / "README.md").write_text("Completed.")
    result = api.verify(package)
    assert result
    assert "added after packing (LICENSE, rebuilt)" in str(result)


def test_a_zip_passes_too(package, tmp_path):
    with zipfile.ZipFile(tmp_path / "deposit.zip", "x") as archive:
        for path in package.rglob("*"):
            archive.write(path, path.relative_to(tmp_path))
        archive.writestr("__MACOSX/copy/._manifest.json", "")
    assert api.verify(tmp_path / "deposit.zip")


def test_a_changed_forecast_is_named_with_its_place_and_both_values(package):
    with entries_of(package / RUN) as entries:
        attempt = find(entries, "attempt", period=3, seat=2)
        [forecast] = attempt["forecasts"]
        attempt["forecasts"] = [99.5]
    mend_checksums(package)
    assert spirits("verify", package, status=4).stdout.endswith(
        f"FAILED. {RUN}, line {entries.index(attempt) + 1}, run models-000, period 3, seat 2: the "
        f"forecast is not what the reply says\n  expected  {forecast}\n  found     99.5\n"
    )


@pytest.mark.parametrize("seat", [2, 4], ids=["model", "python"])
def test_a_forecast_that_is_changed_in_its_reply_too_shows_in_the_price(package, seat):
    with entries_of(package / RUN) as entries:
        attempt = find(entries, "attempt", period=3, seat=seat)
        attempt["reply"]["text"] = attempt["reply"]["text"].replace(
            str(attempt["forecasts"][0]), "99.5"
        )
        attempt["forecasts"] = [99.5]
    difference = difference_in(package)
    assert (difference.period, difference.what[:9]) == (3, "the price")


def test_a_changed_prompt_is_caught_even_in_a_run_that_is_declared_as_edited(package):
    with entries_of(package / RUN) as entries:
        find(entries, "attempt", period=5, seat=1)["messages"][-1]["content"] += " Buy!\x1b[2J"
    difference = difference_in(package)
    assert (difference.file, difference.period, difference.seat) == (RUN, 5, 1)
    assert "Buy!" in difference.found and "Buy!" not in difference.expected
    assert "\x1b" not in str(difference)

    runs = [run.model_copy(update={"prompts_edited": True}) for run in read_manifest(package).runs]
    mend_checksums(package, runs=tuple(runs))
    assert api.verify(package).difference == difference

    # Nor does it help to make the addition look like a removal.
    with entries_of(package / RUN) as entries:
        find(entries, "attempt", period=5, seat=1)["messages"][-1]["content"] += " [key]"
    assert difference_in(package).period == 5


def test_changed_code_of_a_python_seat_is_caught(package):
    with entries_of(package / RUN) as entries:
        find(entries, "source")["text"] += "# harmless\n"
    assert "Python code" in difference_in(package).what


def test_a_prompt_cannot_be_dropped_nor_its_seat_passed_off_as_another_kind(package):
    with entries_of(package / RUN) as entries:
        find(entries, "attempt", period=1, seat=1)["messages"] = []
    assert "prompt" in difference_in(package).what
    with entries_of(package / RUN) as entries:
        entries[0]["settings"]["seats"][0] = {"model": "human"}
    assert difference_in(package).seat == 1


def change_a_digit(path, after):
    """Change the first digit after a decimal point that comes after a text."""
    head, _, tail = path.read_text().partition(after)
    changed = re.sub(r"(?<=\d\.)\d", lambda digit: str((int(digit[0]) + 1) % 10), tail, count=1)
    assert changed != tail
    path.write_text(head + after + changed)


@pytest.mark.parametrize(
    ("name", "after"),
    [
        ("exhibits/table-1.json", '"rows"'),
        ("exhibits/table-1.tex", "midrule"),
        ("exhibits/table-1.md", "rules"),
        ("exhibits/table-1.csv", "rules"),
        ("exhibits/figure-1.json", '"lines"'),
        ("exhibits/figure-1.svg", "line2d_1"),
        (FORECASTS, "rules-001"),
        ("data/tidy/runs.csv", "rules-001"),
    ],
)
def test_a_changed_number_in_a_derived_file_is_caught(package, name, after):
    change_a_digit(package / name, after)
    assert difference_in(package).file == name


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("design/prompts/request-*.txt", "price", "value"),
        ("design/mine.py", "50", "51"),
        ("record/attrition.csv", "rules,2,2,2", "rules,2,2,1"),
        ("rebuild.py", "import sys", "import os, sys"),
    ],
)
def test_a_changed_copy_of_the_design_or_the_record_is_caught(package, pattern, old, new):
    path = next(package.glob(pattern))
    replace_once(path, old, new)
    assert package / difference_in(package).file == path


def test_a_changed_cell_in_the_stata_file_is_caught(package):
    path = package / "data/tidy/forecasts.dta"
    data = pd.read_stata(path)
    data.loc[5, "price"] += 1
    data.to_stata(path, write_index=False, version=118)
    difference = difference_in(package)
    assert "row 6, column price" in difference.what
    assert (difference.period, difference.seat) == (2, 2)


def test_a_fork_must_begin_as_its_parent_did(package):
    # A justification of a Python seat is in no prompt, so the fork is consistent in itself.
    with entries_of(fork_file(package)) as entries:
        attempt = find(entries, "attempt", period=2, seat=4)
        attempt["justification"] = "New."
        attempt["reply"]["text"] = json.dumps(
            {"justification": "New.", "prediction": attempt["forecasts"][0]}
        )
    difference = difference_in(package)
    assert f"not as in its parent, {RUN}" in difference.what
    assert (difference.period, difference.seat) == (2, 4)


def test_changed_missing_unlisted_and_linked_files_are_caught(package, original):
    def cause():
        return str(api.verify(package).difference)

    (package / "data/runs/extra.jsonl").write_text("")
    assert cause() == "data/runs/extra.jsonl: the manifest does not list this file"
    replace_once(package / "manifest.json", '"title": "', '"title": "A')
    assert cause().startswith("manifest.json: it does not have the SHA-256")
    (package / RUN).write_bytes((original / RUN).read_bytes().replace(b"\n", b"\r\n"))
    assert "changed to CRLF" in cause()
    (package / RUN).write_text("{}")
    assert cause().startswith(f"{RUN}: the file has changed")
    (package / RUN).unlink()
    assert cause() == f"{RUN}: the file is missing"
    (package / RUN).symlink_to(original / RUN)
    assert "it is a link" in cause()


def test_the_manifest_cannot_keep_a_file_out_of_the_checks(package):
    manifest = read_manifest(package)
    first, *others = manifest.runs
    table, figure = manifest.exhibits
    without_tex = table.model_copy(update={"files": (table.numbers,)})
    dodges = {
        "leaves this run out": {"runs": tuple(others)},
        "twice": {"runs": (first, first, *others)},
        "for a parent": {"runs": (first.model_copy(update={"role": "parent"}), *others)},
        "no exhibit of the manifest": {"exhibits": (without_tex, figure)},
        "exempts": {"editable": (*manifest.editable, "exhibits/table-1.md")},
    }
    for words, changes in dodges.items():
        seal(package, manifest.model_copy(update=changes))
        assert words in api.verify(package).difference.what


def test_a_run_that_is_cut_short_no_longer_gives_the_data(package):
    lines = (package / "data/runs/rules-001.jsonl").read_text().splitlines(True)
    (package / "data/runs/rules-001.jsonl").write_text("".join(lines[:-1]) + lines[-1][:-9])
    assert difference_in(package).run == "rules-001"


def test_another_machines_last_digits_and_fonts_pass(package):
    path = package / "exhibits/table-1.json"
    text = path.read_text()
    number = re.search(r"\d\.\d{12,}", text)[0]
    for suffix in (".json", ".csv"):
        replace_once(path.with_suffix(suffix), number, repr(float(number) * (1 + 1e-9)))
    replace_once(package / "exhibits/figure-1.svg", "<svg", "<svg ")
    replace_once(package / "record/environments.json", '"packed": {', '"packed": {}, "was": {')
    mend_checksums(package)
    result = api.verify(package)
    assert result, result
    assert "exhibits/figure-1.svg is not byte for byte" in str(result)


def test_a_later_release_may_word_things_otherwise_but_not_change_a_number(package):
    replace_once(package / "exhibits/table-1.tex", "Group", "Treatment")
    assert difference_in(package).file == "exhibits/table-1.tex"

    data = pd.read_csv(package / FORECASTS, dtype=str, keep_default_na=False)
    data.drop(columns="signal").to_csv(package / FORECASTS, index=False)
    mend_checksums(package, version="0.0.9")
    result = api.verify(package)
    assert result, result
    assert "1  texts of exhibits that this version words differently" in str(result)

    table = package / "exhibits/table-1.tex"
    reworded = table.read_text()
    table.write_text(re.sub(r"& (?=[1-9]\d*\.\d)", "& $-$", reworded, count=1))
    assert difference_in(package).file == "exhibits/table-1.tex"

    table.write_text(reworded)
    change_a_digit(table, "midrule")
    assert difference_in(package).file == "exhibits/table-1.tex"
