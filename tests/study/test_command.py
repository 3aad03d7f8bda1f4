import json
import signal

import psutil
import pytest
from filelock import FileLock

from tests.support.command import spirits, start
from tests.support.remote import GEMINI, OPENAI
from tests.support.studies import numbers_in, runs_in, study_file
from tests.support.tiny_family import TINY

RULES = {"trend": "6xrule:trend", "anchored": "2xrule:trend,4xrule:fundamental"}


def test_a_study_grows_equals_single_runs_and_ends_in_the_table(tmp_path):
    path = study_file(tmp_path, RULES, "repeats = 2\nseed = 7", "noise = [0, 1]")
    out = tmp_path / "out"
    assert "trend, noise=1" in spirits("study", path, "--out", out).stdout
    before = {file: file.read_bytes() for file in out.glob("*.jsonl")}
    assert "Table 2" in spirits("study", path, "--out", out, "--repeats", 3, "--jobs", 2).stdout
    assert len(before) == 8 and all(
        file.read_bytes() == content for file, content in before.items()
    )
    spirits(
        "run",
        "--seats",
        "rule:trend",
        "--seed",
        9,
        "--set",
        "noise=1",
        "--out",
        tmp_path / "one.jsonl",
    )
    assert numbers_in(out)["trend-noise-1-002"] == numbers_in(tmp_path)["one"]
    groups = json.loads(spirits("analyse", out, "--by", "group,noise", "--json").stdout)["groups"]
    assert sorted((group["runs"], group["bubble"]) for group in groups) == [
        (3, 0),
        (3, 0),
        (3, 1),
        (3, 1),
    ]
    assert "4 more runs" in spirits("study", path, "--out", out).stderr


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (["--seed", 5], "seed=5"),
        (["--set", "gain=1"], "gain=1)"),
        (["--swap", "rule:fundamental=rule:naive"], "rule:naive"),
        (["--seats", "rule:naive"], "not a run of this study"),
    ],
)
def test_changed_settings_are_refused(tmp_path, change, words):
    command = "study", study_file(tmp_path, RULES, "periods = 5"), "--out", tmp_path / "out"
    spirits(*command)
    assert words in spirits(*command, *change, "--repeats", 2, status=2).stderr
    assert len(runs_in(tmp_path / "out")) == 2


def test_a_dry_run_and_a_missing_key_call_and_write_nothing(tmp_path, provider, monkeypatch):
    path = study_file(
        tmp_path, {"rules": "rule:naive", "mix": f"5xrule:trend,{OPENAI}"}, "repeats = 3"
    )
    shown = spirits("study", path, "--out", tmp_path / "out", "--dry-run").stdout
    assert "6 to play" in shown and "150 to models" in shown and "$" in shown and "time" in shown
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "OPENAI_API_KEY" in spirits("study", path, "--out", tmp_path / "out", status=2).stderr
    assert not provider.calls and not (tmp_path / "out").exists()


def test_failures_in_a_bubble_are_reported_and_then_retried(tmp_path, provider):
    path = study_file(
        tmp_path,
        {"mix": f"11xrule:trend,{OPENAI}"},
        "repeats = 2\nperiods = 12\ngain = 4\nseed = 4",
    )
    provider.script = lambda call: 402 if "It is now period 9" in str(call.body) else None
    done = spirits("study", path, "--out", tmp_path / "out", status=3)
    assert "mix-000 (period 9, price" in done.stdout and "credit is spent" in done.stdout
    assert (
        "undecided in 2 of 2 runs" in " ".join(done.stdout.split()) and "To carry on" in done.stderr
    )
    provider.answer_with()
    assert (
        "Retried runs"
        in spirits("study", path, "--out", tmp_path / "out", "--set", "retries=3").stdout
    )
    assert len(provider.calls) == 2 * 12 + 2
    assert {run.settings.seat(12).retries for run in runs_in(tmp_path / "out").values()} == {3}


def test_a_group_that_never_gets_a_reply_is_given_up_and_the_others_go_on(tmp_path, provider):
    path = study_file(
        tmp_path, {"gone": f"1x{OPENAI}", "well": f"1x{GEMINI}"}, "repeats = 5\nperiods = 1"
    )
    provider.script = lambda call: None if call.gemini else 404
    done = spirits("study", path, "--out", tmp_path / "out", status=3)
    assert [line.split() for line in done.stdout.splitlines()[4:6]] == [
        ["gone", *"53030"],
        ["well", *"55500"],
    ]
    assert "not attempted" in done.stderr


def test_one_budget_covers_runs_played_at_once_and_across_commands(tmp_path, provider):
    # A cent a call.
    top = "repeats = 4\nperiods = 5\ninput_price = 0\noutput_price = 100\nmax_tokens = 100"
    command = (
        "study",
        study_file(tmp_path, {"a": f"2x{OPENAI}"}, top),
        "--out",
        tmp_path / "out",
        "--jobs",
        3,
    )
    for budget in (0.15, 0.3):
        assert "--budget" in spirits(*command, "--budget", budget, status=3).stderr
        assert budget - 0.08 < len(provider.calls) / 100 <= budget
    spirits(*command, "--budget", 1)
    assert len(provider.calls) == 40


def test_runs_played_at_once_share_one_rate_limit(tmp_path, provider):
    path = study_file(
        tmp_path, {"a": f"1x{OPENAI}"}, "repeats = 3\nperiods = 1\nrequests_per_minute = 0.01"
    )
    with start("study", path, "--out", tmp_path / "out", "--jobs", 3) as process:
        assert any("1/3 runs" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "To carry on" in process.stderr.read()
    assert (process.returncode, len(provider.calls), len(runs_in(tmp_path / "out"))) == (130, 1, 3)


def test_a_killed_study_repeats_only_the_call_in_flight(tmp_path, provider):
    path = study_file(tmp_path, {"a": f"1x{OPENAI}"}, "repeats = 2\nperiods = 4")
    provider.answer_with(*[None] * 5, "stall")
    with start("study", path, "--out", tmp_path / "out") as process:
        provider.wait_for_calls(6)
        process.kill()
    spirits("study", path, "--out", tmp_path / "out")
    assert len(provider.calls) == 9
    spirits("study", path, "--out", tmp_path / "straight")
    assert numbers_in(tmp_path / "out") == numbers_in(tmp_path / "straight")


def test_a_killed_study_leaves_no_process(tmp_path):
    with start(
        "study", "fundamentalists", "--out", tmp_path, "--repeats", 1000, "--jobs", 2
    ) as process:
        assert any("/6,000 runs" in line and not line.startswith("0/") for line in process.stderr)
        children = psutil.Process(process.pid).children()
        process.kill()
        assert children and process.stdout.read() == ""  # the pipe ends when the last of them has


def test_a_damaged_run_is_reported_and_kept_and_a_busy_folder_is_refused(tmp_path):
    command = "study", study_file(tmp_path, RULES, "periods = 5"), "--out", tmp_path / "out"
    spirits(*command)
    (damaged := tmp_path / "out" / "trend-000.jsonl").write_text(
        text := damaged.read_text().replace('"attempt"', '"x"')
    )
    (tmp_path / "out" / "anchored-000.jsonl").write_text("")
    assert "damaged at line 2" in spirits(*command, status=3).stdout
    assert damaged.read_text() == text and (tmp_path / "out" / "anchored-000.jsonl").stat().st_size
    with FileLock(tmp_path / "out" / ".lock"):
        assert "Another process" in spirits(*command, status=2).stderr


def test_a_shipped_study_on_a_local_model_loads_it_once(tmp_path, tiny_model, home):
    small = [
        "--swap",
        f"qwen3-14b={TINY}",
        "--repeats",
        "2",
        "--periods",
        "2",
        "--layout",
        "compact",
    ]
    assert (
        "Mann-Whitney" in spirits("study", "non-linear", "--out", tmp_path / "out", *small).stdout
    )
    runs = runs_in(tmp_path / "out")
    nudged = {
        name: "non-linear method" in run.seats[1].attempts[1][0].messages[0].content
        for name, run in runs.items()
    }
    assert nudged == {
        "neutral-000": False,
        "neutral-001": False,
        "non-linear-000": True,
        "non-linear-001": True,
    }
    assert (
        next(home.glob("logs/*.log"))
        .read_text(errors="replace")
        .count("load_tensors: loading model")
        == 1
    )


def test_a_stray_file_is_named_and_skipped_and_a_lost_terminal_is_no_fault(tmp_path):
    (tmp_path / "._rules-000.jsonl").write_bytes(b"\x00\x05\x16\x07")
    with start("study", "fundamentalists", "--out", tmp_path, "--repeats", 1000) as process:
        assert "._rules-000.jsonl is not a run file" in process.stderr.readline()
        assert any("/6,000 runs" in line for line in process.stderr)
        process.stderr.close()
        process.send_signal(signal.SIGHUP)
    assert process.returncode == 130
