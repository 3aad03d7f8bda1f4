"""Whole markets of API seats."""

import os
import random
import re
import threading
from collections import Counter
from pathlib import Path

import pytest

from backends.pool import ModelPool
from market.record.entries import Attempt
from market.record.runfile import RunReader, read_run
from tests.support.command import spirits, start
from tests.support.console import console, see
from tests.support.provider import GEMINI_KEY, OPENAI_KEY, TRANSIENT, Raw, error, sse
from tests.support.remote import GEMINI, OPENAI, complete
from tests.support.scripted import new_run, play
from tests.support.tiny_family import TINY

API_SEATS = f"3x{OPENAI},2x{GEMINI},rule:trend"


def storm(seed):
    """30% of calls fail.

    Stalls are rarer than the other faults, since each takes a timeout to notice.
    """
    generator = random.Random(seed)
    kinds = [*[kind for kind in TRANSIENT if kind != "stall"] * 4, "stall"]
    return lambda call: generator.choice(kinds) if generator.random() < 0.3 else None


async def test_a_storm_of_faults_changes_no_price(provider, tmp_path):
    market = {"seats": API_SEATS, "periods": 50, "timeout": 1, "retries": 30}
    async with ModelPool() as pool:
        calm = await play(tmp_path, pool, **market)
        provider.script = storm(1)
        stormy = read_run((await play(tmp_path, pool, **market)).path)
    assert stormy.prices == calm.state.prices
    assert sum(len(seat.faults) for seat in stormy.seats.values()) > 60
    assert stormy.bill.dollars > calm.state.bill.dollars > 0


async def test_gguf_api_and_rule_seats_share_a_stormy_market(provider, tiny_model, tmp_path):
    seats = f"2x{TINY},{OPENAI},{GEMINI},rule:switching"
    market = {"seats": seats, "layout": "compact", "periods": 3, "timeout": 2, "retries": 30}
    async with ModelPool() as pool:
        calm = await play(tmp_path, pool, **market)
        provider.script = storm(3)
        stormy = await play(tmp_path, pool, **market)
    assert stormy.state.prices == calm.state.prices
    assert any(seat.faults for seat in stormy.state.seats.values())


def test_twenty_kills_change_no_price_and_repeat_only_calls_in_flight(provider, tmp_path):
    market = ("--seats", f"5x{OPENAI},rule:trend", "--seed", 5)
    path = tmp_path / "killed.jsonl"
    clean = read_run(Path(spirits("run", *market).stdout.strip()))
    provider.calls.clear()
    generator = random.Random(7)
    saved = set()
    for kill in range(21):
        known = len(provider.calls)
        with start(*(("resume", path) if kill else ("run", *market, "--out", path))) as process:
            if kill < 20:
                provider.wait_for_calls(known + generator.randint(1, 9))
                process.kill()
            process.communicate()
        assert not saved & {call.seed for call in provider.calls[known:]}
        saved = {event.seed for event in RunReader(path).entries() if isinstance(event, Attempt)}
    assert read_run(path).prices == clean.prices
    assert 250 < len(provider.calls) <= 250 + 20 * 5


def test_a_budget_stops_the_run_and_its_count_survives_a_resume(provider, tmp_path):
    path = tmp_path / "run.jsonl"
    stopped = spirits(
        "run", "--seats", "gpt-4.1", "--periods", 9, "--budget", 0.1, "--out", path, status=3
    )
    low, high = map(
        float, re.search(r"Expected cost: \$([\d.]+) to \$([\d.]+)\.", stopped.stderr).groups()
    )
    state = read_run(path)
    calls = len(provider.calls)
    assert 0.05 < state.bill.dollars <= 0.1 and calls == state.bill.priced_calls
    assert "--budget" in spirits("resume", path, status=3).stderr
    assert len(provider.calls) == calls
    spirits("resume", path, "--budget", 5)
    assert low < read_run(path).bill.dollars < high


def test_an_unknown_price_is_never_zero(provider):
    done = spirits("run", "--seats", "openai:mystery", "--periods", 1)
    assert "cost unknown" in done.stderr and "$0" not in done.stderr
    assert (
        "input_price" in spirits("run", "--seats", "openai:mystery", "--budget", 1, status=2).stderr
    )


def test_a_missing_key_is_named_before_any_call(provider, monkeypatch, home):
    monkeypatch.delenv("GEMINI_API_KEY")
    assert "GEMINI_API_KEY" in spirits("run", "--seats", API_SEATS, status=2).stderr
    assert not provider.calls and not list(home.rglob("*.jsonl"))


def test_retirements_reroutes_and_dropped_settings_are_said_and_keys_are_not(provider, home):
    def rerouted(call):
        events = [event | {"modelVersion": "gemini-3.5-flash-lite"} for event in call.events()]
        return Raw(sse(events)) if call.gemini else error(400, f"Bad {OPENAI_KEY} {GEMINI_KEY[:2]}")

    provider.script = rerouted
    said = spirits(
        "--debug", "run", "--seats", "gemini-2.5-flash,o3", "--set", "min_p=0.1", status=3
    ).stderr
    assert "gemini-2.5-flash was answered by gemini-3.5-flash-lite" in said
    assert "successor is gpt-6.1-sol" in said and "not sent: min_p" in said
    [path] = home.rglob("*.jsonl")
    assert read_run(path).seats[1].attempts[1][0].reply.model == "gemini-3.5-flash-lite"
    assert "secret" not in said + path.read_text()


def test_a_run_file_cannot_send_a_key_without_the_users_say(other_server, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_KEY", "my-own-secret")
    path = tmp_path / "run.jsonl"
    address = f"{other_server.url}/v1"
    other_server.answer_with(404)
    server = ("--set", f"base_url={address}", "--set", "api_key_env=MY_KEY")
    spirits("run", "--seats", "1xopenai:m", "--periods", 1, *server, "--out", path, status=3)
    assert f"--trust {address}" in spirits("resume", path, status=2).stderr
    assert len(other_server.calls) == 1
    spirits("resume", path, "--trust", address)
    assert read_run(path).finished


def test_models_check(provider):
    provider.script = lambda call: 401 if call.gemini else None
    said = spirits("models", "check", OPENAI, GEMINI, "qwen3-4b", status=2).stdout.splitlines()
    assert ["works" in line for line in said] == [True, False, False]
    assert "GEMINI_API_KEY" in said[1] and "not on disk" in said[2]


async def test_the_console_counts_down_and_offers_a_stuck_seat_another_model(provider, tmp_path):
    limited = threading.Event()

    def script(call):
        if limited.is_set():
            return error(429, headers={"Retry-After": "500"})
        return 404 if call.model == "o3" else None

    provider.script = script
    run = new_run(tmp_path, seats=f"o3,{GEMINI}")
    async with console(run).run_test(size=(140, 40)) as pilot:
        await pilot.press("n")
        await see(pilot, "Seat 1: o3", "Change model (c)")
        await pilot.press("c", *"gpt-6.1-so", "enter")
        await see(pilot, "Did you mean gpt-6.1-sol?")
        await pilot.press("l", "enter")
        await see(pilot, "1 gpt-6.1-sol", "Earnings, period 1", "paused", "$0.0")
        limited.set()
        await pilot.press("n")
        await see(pilot, "waiting 4", "429")
    state = read_run(run.path)
    assert [(change.period, change.settings.seat(1).model) for change in state.changes] == [
        (1, "gpt-6.1-sol")
    ]
    assert Counter(call.model for call in provider.calls[:3]) == {
        "o3": 1,
        "gemini-3.6-flash": 1,
        "gpt-6.1-sol": 1,
    }


LIVE_MODELS = os.environ.get("SPIRITS_LIVE_MODELS", "").split()
LIVE_ENVIRONMENT = dict(os.environ)


@pytest.mark.skipif(
    not LIVE_MODELS, reason="these calls are billed; set SPIRITS_LIVE_MODELS to make them"
)
@pytest.mark.parametrize("model", LIVE_MODELS or ["none"])
async def test_a_live_provider(model, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "GEMINI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, LIVE_ENVIRONMENT.get(name, ""))
    reply = await complete(model, json_schema=True, reasoning="low")
    assert reply.finish == "stop" and reply.usage.output > 0 and "prediction" in reply.text
