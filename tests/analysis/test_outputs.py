"""Stray files, damaged records, full disks, and names that try to be more than text."""

import asyncio
import errno
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from market.analysis.formats import latex
from market.analysis.formats.table import Table
from market.analysis.formats.writers import render
from market.errors import InputError
from market.files import write_all_new
from market.record.runfile import read_run
from tests.analysis.support import CASES
from tests.support import PATIENCE
from tests.support.command import SPIRITS, spirits
from tests.support.scripted import play

STRAYS = {
    "empty.jsonl": b"",
    "foreign.jsonl": b'{"event": "click"}\n',
    "binary.jsonl": b"\x00\xff\xfe",
    "cut.jsonl": b'{"event":"run","format":1,"id":"2',
    "._run.jsonl": b"\x00\x05\x16\x07",
    "notes.csv": b"a,b\n1,2\n",
}


@pytest.fixture
def run(tmp_path):
    return asyncio.run(play(tmp_path / "runs", seats="rule:trend"))


@pytest.mark.parametrize("data", [False, True], ids=["run files", "data files"])
def test_stray_files_are_named_and_skipped(run, data):
    folder = run.path.parent
    if data:
        run.path.unlink()
        (folder / "lab.csv").write_bytes((CASES / "otree-export.csv").read_bytes())
    clean = [spirits(command, folder).stdout for command in ("analyse", "export")]
    for name, content in STRAYS.items():
        (folder / name).write_bytes(content)
    for command, expected in zip(("analyse", "export"), clean, strict=True):
        printed = spirits(command, folder)
        assert printed.stdout == expected and all(name in printed.stderr for name in STRAYS)


def test_strays_alone_are_an_error(tmp_path):
    for name in ("empty.jsonl", "foreign.jsonl"):
        (tmp_path / name).write_bytes(STRAYS[name])
    assert re.search("There is no run in", spirits("analyse", tmp_path, status=2).stderr)
    assert re.search(
        r"empty\.jsonl is empty", spirits("analyse", tmp_path / "empty.jsonl", status=2).stderr
    )


@pytest.mark.parametrize(
    ("kind", "edit", "message"),
    [
        ("period", lambda event: event.update(price=event["price"] + 0.01), "its answers give"),
        ("period", lambda event: event["earnings"].__setitem__(2, 1234.5), "earnings of seat 3"),
        ("attempt", lambda event: event.update(forecasts=[777]), "its answers give"),
        ("run", lambda event: event["settings"].update(dividend=4), "its answers give"),
    ],
)
def test_an_edited_number_is_noticed_and_leaves_no_partial_export(run, kind, edit, message):
    events = [json.loads(line) for line in run.path.read_text().splitlines()]
    edit([event for event in events if event["event"] == kind][-1])
    edited = run.path.with_name("z.jsonl")
    edited.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    with pytest.raises(InputError, match=rf"z\.jsonl is damaged at line \d+: .*{message}"):
        read_run(edited)
    refused = spirits("export", run.path.parent, status=2)
    assert "damaged" in refused.stderr and refused.stdout == ""


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_files_appear_whole_or_not_at_all(tmp_path, monkeypatch, failure):
    files = {tmp_path / "report.html": b"page", tmp_path / "figure.pdf": b"figure"}
    outcomes = iter([None, failure])

    def fsync(descriptor):
        outcome = next(outcomes, None)
        if outcome:
            raise outcome

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises((InputError, KeyboardInterrupt)):
        write_all_new(files)
    assert not list(tmp_path.iterdir())
    write_all_new(files)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("command", ["export", "analyse"])
def test_a_full_disk_behind_standard_output(run, command):
    with Path("/dev/full").open("w") as full:
        process = subprocess.run(
            [SPIRITS, command, run.path],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            timeout=PATIENCE,
        )
    assert process.returncode == 2 and process.stderr.splitlines()[-1].startswith(
        "Error: Cannot write the output: No space"
    )


def test_titles_and_notes_stay_text():
    hostile = "a\x1b[2J\n\\input{x} <b>α\x9b"
    table = Table(hostile, (hostile,), [{hostile: hostile}], hostile)
    assert not re.search(
        "[\x1b\x9b]",
        "".join(render(table, style) for style in ("table", "markdown", "latex", "csv")),
    )
    assert "<b" not in render(table, "markdown").replace("\\<", "")
    assert render(table, "latex").isascii() and "\\input" not in render(table, "latex")


def test_latex_gets_only_what_pdflatex_can_set():
    assert latex.escape("α=1, Zu\u0308rich, 中") == r"\ensuremath{\alpha}=1, Z\"{u}rich, {[}U+4E2D]"
