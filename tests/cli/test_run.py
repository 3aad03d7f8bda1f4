import asyncio
import csv
import io
import resource
import signal
from pathlib import Path

import psutil
import pytest

from market.record.runfile import read_run
from tests.support import PATIENCE
from tests.support.command import read_until, spirits, start
from tests.support.remote import OPENAI
from tests.support.scripted import Scripted, answer, play
from tests.support.tiny_family import TINY, listed_wordy_model

LOCAL = ("run", "--seats", f"2x{TINY}", "--layout", "compact", "--periods", 3, "--seed", 1)


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_without_a_terminal_a_run_is_headless_and_exports(home):
    done = spirits("run", "bubble")
    path = Path(done.stdout.strip())
    assert path.parent == home / "runs" and "period 50/50" in done.stderr
    rows = table(spirits("export", path.stem))
    assert list(rows[0])[:9] == [
        "run",
        "group",
        "period",
        "seat",
        "model",
        "forecast",
        "price",
        "earnings",
        "justification",
    ]
    assert len(rows) == 51 * 6
    assert [float(row["price"]) for row in rows[:-6:6]] == read_run(path).prices
    assert (rows[-1]["period"], rows[-1]["seat"], rows[-1]["price"]) == ("51", "6", "")
    assert any(row["justification"].startswith("[clipped]") for row in rows)


def test_model_text_cannot_become_a_formula_or_drive_the_terminal(tmp_path):
    run = asyncio.run(
        play(tmp_path, Scripted(lambda seat, request: answer(request, 5, '\x1b =1+1,"x"\n\x9by')))
    )
    assert table(spirits("export", run.path))[0]["justification"] == '\' =1+1,"x"\ny'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "--seats"),
        (["run", "buble"], "Did you mean bubble"),
        (["run", "--seats", "qwen3-14"], "Did you mean qwen3-14b"),
        (["run", "bubble", "--set", "memory"], "KEY=VALUE"),
        (["run", "bubble", "--instructions", "nowhere.txt"], "nowhere.txt"),
        (["run", "bubble", "--out", __file__], "never overwritten"),
        (["resume", __file__], "not a run file"),
        (["export", "nowhere.jsonl"], "nowhere.jsonl"),
        ([], "needs a terminal"),
    ],
)
def test_bad_input_exits_2_with_a_remedy(arguments, message):
    assert message in spirits(*arguments, status=2).stderr


def test_a_stuck_seat_exits_3_with_the_resume_command(tiny_model, tmp_path):
    done = spirits(*LOCAL, "--set", "max_tokens=2", "--out", tmp_path / "a b.jsonl", status=3)
    assert f"resume '{tmp_path}/a b.jsonl'" in done.stderr
    assert "in 10 attempts" in spirits("resume", tmp_path / "a b.jsonl", status=3).stderr


def test_a_full_disk_exits_3_and_the_run_resumes(tmp_path, monkeypatch):
    # Under the limit Python would cache cut-off bytecode, which breaks every later import.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def small_disk():
        # There is room for the header, with its templates, and for some of the periods.
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))

    assert (
        "Free some space"
        in spirits("run", "bubble", "--out", tmp_path / "r", status=3, preexec_fn=small_disk).stderr
    )
    assert 0 < len(table(spirits("export", tmp_path / "r"))) < 306
    spirits("resume", tmp_path / "r")
    assert (
        read_run(tmp_path / "r").prices
        == read_run(Path(spirits("run", "bubble").stdout.strip())).prices
    )


@pytest.mark.parametrize(("signal_number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_run_leaves_no_worker_and_resumes(provider, home, tmp_path, signal_number, status):
    # The API seat stalls in period 2, so the run cannot finish before the signal arrives.
    provider.answer_with(None, "stall")
    seats = f"2x{listed_wordy_model(home)},{OPENAI}"
    market = ("--seats", seats, "--layout", "brief", "--periods", 3, "--seed", 1)
    with start("run", *market, "--out", tmp_path / "r.jsonl") as process:
        read_until(process, "period 1/3")
        provider.wait_for_calls(2)
        [worker] = psutil.Process(process.pid).children()
        process.send_signal(signal_number)
        assert process.wait() == status
    worker.wait(PATIENCE)
    spirits("resume", tmp_path / "r.jsonl")
    assert read_run(tmp_path / "r.jsonl").finished


def test_the_users_folder_cannot_shadow_our_packages(tiny_model, tmp_path):
    for name in ("market", "backends"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('shadowed')")
    assert "Finished 1 period" in spirits(*LOCAL, "--periods", 1, cwd=tmp_path).stderr


def test_an_ascii_locale_still_gets_utf_8(tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "data.csv").write_text("period,price,Zoë\n1,50,49\n2,51,48\n", "utf-8")
    assert "Zoë" in spirits("export", tmp_path / "data.csv", encoding="utf-8").stdout
