"""Whole markets of tiny random-weight GGUFs, and what the user is told about them."""

import json
from pathlib import Path

import pytest

from backends.pool import ModelPool
from market.record.runfile import read_run
from tests.support.command import spirits
from tests.support.gguf_files import add_to_catalogue
from tests.support.scripted import play
from tests.support.tiny_family import MOST_DIGITS, tiny_gguf

RELEASED_KEYS = {
    *("backend", "source", "sha256", "quantisation", "build", "device", "gpu_layers", "threads"),
    *("sequences", "temperature", "top_p", "top_k", "min_p", "thinking_budget", "max_tokens"),
    *("grammar", "justification_limit"),
}


@pytest.fixture
def tiny(home):
    """Names a family's model `tiny`, with a limit without which its justification would not end."""

    def make(family, **sampling):
        home.mkdir(exist_ok=True)
        path = tiny_gguf(home / "tiny.gguf", family, sampling, MOST_DIGITS)
        add_to_catalogue(home, "tiny", path, justification_limit=5)

    return make


def run(*arguments):
    market = ("--seats", "1xtiny", "--layout", "brief", "--periods", 2, "--seed", 1)
    return spirits("run", *market, *arguments)


def as_released(path, **values):
    """Cuts the run after period 1, and records its model as the first release would have."""
    events = [json.loads(line) for line in path.read_text().splitlines()]
    events = events[: [event["event"] for event in events].index("period") + 1]
    for event in events:
        if identity := event.get("identity"):
            event["identity"] = {key: identity[key] for key in RELEASED_KEYS} | values
        event.get("reply", {}).pop("dropped", None)
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


@pytest.mark.parametrize("family", ["gpt-oss", "gemma4", "ministral", "granite3.3", "qwen3"])
async def test_one_seat_thinks_and_the_other_does_not(tiny, tmp_path, family):
    tiny(family)
    seats = [{"model": "tiny", "thinking_budget": 20}, {"model": "tiny", "reasoning": "off"}]
    async with ModelPool() as pool:
        state = (await play(tmp_path, pool, seats=seats, layout="compact", periods=2)).state
    for number, seat in state.seats.items():
        for attempt in (each for tries in seat.attempts.values() for each in tries):
            assert bool(attempt.reply.thinking) == (number == 1)
            assert "justification" in json.loads(attempt.reply.text)
    assert state.finished and state.seats[1].identity["thinking_start"] == "forced"


def test_reasoning_is_mentioned_only_if_the_user_chose_it_in_vain(tiny):
    tiny("llama3.2")
    assert "think" not in run().stderr
    done = run("--set", "reasoning=high")
    assert done.stderr.count("tiny does not think, so reasoning=high changes nothing.") == 1
    assert "reasoning=high (not sent)" in spirits("export", done.stdout.strip()).stdout


def test_a_sweep_of_reasoning_on_a_model_that_cannot_think_is_flagged(tiny, tmp_path):
    tiny("qwen3-instruct")
    (tmp_path / "sweep.toml").write_text(
        'seats = "1xtiny"\nlayout = "brief"\nperiods = 2\nrepeats = 1\nseed = 1\n'
        '[sweep]\nreasoning = ["off", "medium"]\n'
    )
    done = spirits("study", tmp_path / "sweep.toml", "--out", tmp_path / "runs")
    assert "tiny does not think, so reasoning=medium changes nothing." in done.stderr


def test_a_released_run_is_told_of_each_value_that_the_file_now_gives(tiny):
    tiny("ministral", top_k=200, temp=0.7)
    first = run("--set", "thinking_budget=8")
    assert "own sampling where a seat sets none: top_k 200." in first.stderr
    assert "not applied: temp 0.7." in first.stderr
    assert "its publisher's instructions to think" in first.stderr
    path = as_released(Path(first.stdout.strip()), top_k=0)
    said = spirits("resume", path).stderr
    assert "top_k was 0, is 200" in said and "thinking_start was none, is forced" in said
    assert [span.when for span in read_run(path).spans(1)] == ["1", "2"]
