"""Studies of tools, through the command and a provider's real SDK."""

from market.record.runfile import read_run
from market.record.treatment import full_name
from tests.support.command import spirits
from tests.support.provider import Call
from tests.support.remote import OPENAI
from tests.support.tool_users import call


def test_the_shipped_study_plays(tmp_path, provider):
    small = ["--swap", f"qwen3-14b={OPENAI}", "--repeats", 1, "--set", "periods=2", "--budget", 5]
    spirits("study", "tools", *small, "--out", tmp_path / "out", "--headless")
    runs = [read_run(path) for path in (tmp_path / "out").glob("*.jsonl")]
    assert len(runs) == 4
    assert {run.group for run in runs if run.tool_uses(1, 2)} == {
        "calculator",
        "no-reasoning-calculator",
    }


def test_tools_are_swept_and_a_study_notices_an_edit(tmp_path, provider):
    (tmp_path / "mine.py").write_text("def half(text):\n    return float(text) / 2\n")
    study = tmp_path / "study.toml"
    study.write_text(
        f'seats = "1x{OPENAI}"\nperiods = 1\nbudget = 5\n'
        '[sweep]\ntools = [[], ["calculator"], ["calculator", "python:mine.py:half"]]'
    )
    command = ["study", study, "--out", tmp_path / "out", "--headless"]
    spirits(*command)
    names = {full_name(read_run(path)) for path in (tmp_path / "out").glob("*.jsonl")}
    assert {name.rpartition("tools=")[2] for name in names} == {
        "none",
        "calculator",
        "calculator+python:mine.py:half",
    }

    (tmp_path / "mine.py").write_text("def half(text):\n    return 0\n")
    assert "python:half@" in spirits(*command, status=2).stderr


def test_swept_lists_of_facts_are_named_as_a_flag_would_give_them(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(f'seats = "1x{OPENAI}"\n[sweep]\nsees = [[], ["forecasts", "equation"]]')
    shown = spirits("study", study, "--dry-run").stdout
    assert "sees=none" in shown and "sees=forecasts+equation" in shown


def test_a_recorded_call_is_not_noted_as_under_way_while_its_tool_runs(
    tmp_path, provider, monkeypatch
):
    code = tmp_path / "mine.py"
    code.write_text(
        "from pathlib import Path\n"
        "def open_calls(text):\n"
        "    return len(list(Path(__file__).parent.glob('.calls-*/*')))\n"
    )
    replies = [call("", "open_calls"), '{"prediction_1": 60, "prediction_2": 60}']
    monkeypatch.setattr(Call, "answer", property(lambda _: replies[len(provider.calls) - 1]))
    out = tmp_path / "run.jsonl"
    flags = ["--set", f"tools=python:{code}:open_calls", "--periods", 1, "--out", out]
    spirits("run", "--seats", f"1x{OPENAI}", *flags, "--headless")
    [use] = read_run(out).tool_uses(1, 1)
    assert use.result.text == "0"
