"""Studies of tools, through the command and a provider's real SDK."""

from market.record.runfile import read_run
from market.record.treatment import full_name
from tests.support.command import spirits
from tests.support.remote import OPENAI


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
