"""What servers other than the makers' own send, and what they refuse."""

import asyncio
import json
import threading
from pathlib import Path

import pytest

from backends.pool import ModelPool
from backends.protocol import MAX_REPLY_CHARS, BackendError, Booking, Delta, Fault, ModelSpec
from backends.remote.deadline import Deadline
from backends.remote.failure import CallFailed
from market.record.runfile import read_run
from spirits_tui.runtime.notices import about_reply
from tests.support import PATIENCE
from tests.support.provider import Raw, error, sse
from tests.support.remote import ANSWER, GEMINI, OPENAI, REQUEST, complete
from tests.support.scripted import new_run, play

MODEL = "openai:m"


def stored_response(name):
    path = Path(__file__).parents[1] / f"fixtures/cases/server-{name}.json"
    stored = json.loads(path.read_text())
    return Raw(stored.get("body") or sse(stored["events"]) + b"data: [DONE]\n\n", stored["status"])


def has_system_role(call):
    return call.body["messages"][0]["role"] == "system"


@pytest.mark.parametrize(
    "name", ["content-parts", "finish-eos", "no-finish-reason", "reasoning-on-top"]
)
async def test_an_odd_but_whole_reply_is_accepted(provider, tmp_path, name):
    provider.script = lambda call: stored_response(name)
    async with ModelPool() as pool:
        run = await play(
            tmp_path, pool, seats=f"1x{MODEL}", periods=1, input_price=1, output_price=10
        )
    [attempt] = run.state.seats[1].attempts[1]
    assert (attempt.forecasts, attempt.reply.notes, len(provider.calls)) == ((60, 61.5), (), 1)
    assert attempt.reply.thinking == ("Start near 60." if name == "content-parts" else "")
    if name == "reasoning-on-top":
        assert (attempt.reply.usage.output, attempt.reply.cost) == (5020, pytest.approx(0.0532))


async def test_one_body_in_place_of_a_stream_and_an_unknown_ending(provider):
    provider.answer_with(
        Raw({"choices": [{"message": {"content": ANSWER}, "finish_reason": "all_done"}]})
    )
    reply = await complete(MODEL)
    assert (reply.text, reply.finish, len(provider.calls)) == (ANSWER, "stop", 1)
    assert "all_done" in reply.notes[0]


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (stored_response("daily-quota"), "free-models-per-day.*daily quota is spent"),
        (stored_response("error-in-200"), "No such route.*ends in /v1"),
        (stored_response("system-resources"), "too few system resources"),
        (
            error(400, "Invalid request. See https://example.com/docs/reasoning for help."),
            "Invalid request",
        ),
        (
            error(403, "Country, region, or territory not supported"),
            "territory not supported. The server forbids",
        ),
        (
            Raw(sse([{"error": {"message": "Insufficient credits", "code": 402}}])),
            "credit is spent",
        ),
    ],
)
async def test_what_no_retry_can_cure_stops_at_once_in_the_servers_words(provider, response, words):
    provider.script = lambda call: response
    with pytest.raises(BackendError, match=words):
        await complete(MODEL)
    assert len(provider.calls) == 1


async def test_the_reason_inside_a_gateways_error_is_acted_on(provider):
    provider.script = lambda call: (
        stored_response("wrapped-error") if has_system_role(call) else None
    )
    assert (await complete(MODEL)).dropped == ("system",)


async def test_a_change_that_does_not_cure_the_refusal_is_not_kept(provider):
    provider.answer_with(*[error(400, "System role not supported")] * 2)
    async with ModelPool() as pool:
        [model] = await pool.open([Booking(ModelSpec(model=MODEL), (), 0, lambda update: None)])
        with pytest.raises(BackendError, match="System role not supported"):
            await model.complete(REQUEST, lambda update: None)
        assert not (await model.complete(REQUEST, lambda update: None)).dropped
    assert list(map(has_system_role, provider.calls)) == [True, False, True]


async def test_our_own_max_tokens_gives_way_to_a_small_context_and_the_users_does_not(provider):
    provider.script = lambda call: (
        stored_response("small-context") if call.body["max_tokens"] > 5000 else None
    )
    assert (await complete(MODEL)).dropped == ("max_tokens=8192 (sent 4096)",)
    with pytest.raises(BackendError, match=r"context holds 8192.*max_tokens"):
        await complete(MODEL, max_tokens=8192)


async def test_a_model_that_cannot_stop_thinking_gets_the_least_that_it_takes(provider):
    refusal = error(400, "Unsupported value.", param="reasoning_effort")
    provider.script = lambda call: (
        refusal if call.body.get("reasoning_effort") in ("none", "minimal") else None
    )
    reply = await complete(MODEL, reasoning="off")
    assert reply.dropped == ("reasoning=off (sent low)",)
    notices = about_reply(ModelSpec(model=MODEL, reasoning="off"), reply)
    assert any("thinks although" in notice for notice in notices)

    refusal = error(400, "Budget 0 is invalid. This model only works in thinking mode.")
    provider.answer_with(refusal)
    assert (await complete("gemini:gemini-2.5-pro", reasoning="off")).dropped == (
        "reasoning=off (sent 128)",
    )


async def test_a_model_that_cannot_think_is_sent_no_level(provider):
    provider.script = lambda call: (
        error(400, "Unknown field: reasoning_effort") if "reasoning_effort" in call.body else None
    )
    assert (await complete(MODEL, reasoning="off")).dropped == ("reasoning",)


async def test_endless_thinking_is_cut_off_and_its_run_file_opens(provider, tmp_path):
    provider.answer_with(Raw(sse([{"choices": [{"delta": {"reasoning": "hm " * 100_000}}]}] * 20)))
    async with ModelPool() as pool:
        run = await play(tmp_path, pool, seats=f"1x{MODEL}", periods=1)
    first, second = read_run(run.path).seats[1].attempts[1]
    assert (first.outcome, len(first.reply.thinking), second.outcome) == (
        "cut-off",
        MAX_REPLY_CHARS,
        "accepted",
    )


@pytest.mark.parametrize("model", [OPENAI, GEMINI])
async def test_a_call_that_we_gave_up_on_is_not_free_and_is_made_only_once_more(provider, model):
    test_is_over = threading.Event()
    provider.script = lambda call: test_is_over.wait(PATIENCE) and None
    with pytest.raises(BackendError, match="Raise this seat's timeout"):
        await complete(model, updates := [], timeout=0.02)
    test_is_over.set()
    assert [update.cost for update in updates if isinstance(update, Fault)] == [None, None]


async def test_silence_is_a_stall_only_in_mid_answer_and_a_queue_starts_the_clock_again(
    monkeypatch,
):
    clock = [asyncio.get_running_loop().time()]
    monkeypatch.setattr(asyncio.get_running_loop(), "time", lambda: clock[0])

    async def advance_clock(seconds):
        clock[0] += seconds
        for _ in range(3):
            await asyncio.sleep(0)

    calls_in_flight = set()
    queued = Deadline(10, calls_in_flight)
    with pytest.raises(CallFailed, match="stalled"):
        async with queued.running():
            async with (ahead := Deadline(10, calls_in_flight)).running():
                await advance_clock(55)
                ahead.on_delta(Delta("answer", "{}"))
            await advance_clock(55)
            queued.on_delta(Delta("thinking", "Hm."))
            await advance_clock(30)
            queued.on_delta(Delta("answer", "{"))
            answering = True
            await advance_clock(11)
    assert answering


async def test_an_interrupt_keeps_a_whole_reply_that_awaits_only_its_token_counts(
    provider, tmp_path
):
    provider.answer_with("stall-after-finish")
    run = new_run(tmp_path, seats=f"1x{OPENAI}")
    written = asyncio.Event()
    run.listeners.append(
        lambda event: written.set() if "}" in str(getattr(event, "update", "")) else None
    )
    async with ModelPool() as pool:
        await run.take_seats(pool)
        playing = asyncio.create_task(run.play())
        await written.wait()
        playing.cancel()
        with pytest.raises(asyncio.CancelledError):
            await playing
    run.close()
    assert (len(read_run(run.path).seats[1].answers), len(provider.calls)) == (1, 1)
