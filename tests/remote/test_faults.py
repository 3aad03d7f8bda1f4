"""Every way that a call can fail, through the real SDKs."""

import asyncio
import json
import socket

import pytest

from backends.pool import ModelPool
from backends.protocol import Activity, BackendError, Booking, Fault, ModelSpec
from backends.remote.failure import retry_after
from tests.support.provider import GEMINI_KEY, OPENAI_KEY, TRANSIENT, Raw, error, sse
from tests.support.remote import ANSWER, GEMINI, OPENAI, REQUEST, complete
from tests.support.shared import STREAMS, needs

BOTH_PROVIDERS = pytest.mark.parametrize("model", [OPENAI, GEMINI])


def faults(updates):
    return [update for update in updates if isinstance(update, Fault)]


@BOTH_PROVIDERS
@pytest.mark.parametrize("fault", [*TRANSIENT, 409, Raw({"choices": []})], ids=str)
async def test_a_passing_fault_is_retried_with_the_same_request(provider, model, fault):
    provider.answer_with(fault)
    reply = await complete(model, updates := [], timeout=1 if fault == "stall" else 300)
    assert (reply.text, reply.thinking, reply.finish) == (ANSWER, "Pondering", "stop")
    assert len(faults(updates)) == len(provider.calls) - 1 >= 1
    assert provider.calls[0].body == provider.calls[-1].body


@BOTH_PROVIDERS
async def test_a_comment_line_does_no_harm(provider, model):
    provider.answer_with("comment")
    assert (await complete(model)).text == ANSWER


@BOTH_PROVIDERS
async def test_a_finished_reply_is_not_bought_again_because_its_stream_broke(provider, model):
    provider.answer_with("cut-after-finish")
    assert ((await complete(model)).text, len(provider.calls)) == (ANSWER, 1)


async def test_a_cut_stream_is_billed_or_marked_unknown(provider):
    provider.answer_with("cut", None, "cut", 500)
    await complete(GEMINI, updates := [])
    await complete(OPENAI, updates)
    billed, unknown, free = (fault.cost for fault in faults(updates))
    assert billed > 0 and unknown is None and free == 0


@BOTH_PROVIDERS
async def test_retries_back_off_and_end(provider, model):
    provider.script = lambda call: 503
    with pytest.raises(BackendError, match="503"):
        await complete(model, updates := [], retries=3)
    first, second, third, _ = (fault.retry_in for fault in faults(updates))
    assert first < second < third and len(provider.calls) == 4


DAILY_QUOTA_DETAILS = [
    {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]},
    {"retryDelay": "1s"},
]


@pytest.mark.parametrize(
    ("model", "response", "words"),
    [
        (
            OPENAI,
            error(401, f"Incorrect key {OPENAI_KEY[:9]}***"),
            "Check the key in OPENAI_API_KEY",
        ),
        (OPENAI, error(403, f"{OPENAI_KEY} may not"), "Check the key in OPENAI_API_KEY"),
        (GEMINI, error(400, f"API key not valid: {GEMINI_KEY}"), "Check the key in GEMINI_API_KEY"),
        (OPENAI, error(404), "Check the model's name"),
        ("openai:o3", error(404), "successor is gpt-6.1-sol"),
        (GEMINI, error(404), "Check the model's name"),
        (
            OPENAI,
            error(429, type="insufficient_quota", code="credit_balance_exhausted"),
            "credit is spent",
        ),
        (GEMINI, error(402), "credit is spent"),
        (GEMINI, error(429, "Your prepayment credits are depleted."), "credit is spent"),
        (GEMINI, error(429, details=DAILY_QUOTA_DETAILS), "daily quota"),
        (OPENAI, error(400, "Line one.\nLine two."), "Line one. Line two"),
    ],
)
async def test_what_waiting_cannot_mend_stops_at_once(provider, model, response, words):
    provider.script = lambda call: response
    with pytest.raises(BackendError, match=words) as stop:
        await complete(model, updates := [])
    assert len(provider.calls) == 1
    assert "test-" not in str(stop.value) + str(updates)


async def test_a_dead_address_is_given_up_early(provider):
    with socket.socket() as unused, pytest.raises(BackendError, match="cannot be reached"):
        unused.bind(("127.0.0.1", 0))
        await complete(
            OPENAI, updates := [], base_url=f"http://127.0.0.1:{unused.getsockname()[1]}"
        )
    assert len(faults(updates)) == 3


def test_the_forms_of_retry_after():
    forms = [
        {"retry-after": "7"},
        {"retry-after-ms": "250"},
        {"retry-after": "Sun, 06 Nov 1994 08:49:37 GMT"},
        {},
    ]
    assert [retry_after(headers) for headers in forms] == [7, 0.25, 0, None]


async def first_update(model, wanted):
    """Start a call, return its first update for which `wanted` is true, and cancel the call."""
    updates = asyncio.Queue()
    call = asyncio.create_task(model.complete(REQUEST, updates.put_nowait))
    while not wanted(update := await updates.get()):
        pass
    call.cancel()
    return update


@pytest.mark.parametrize(
    ("model", "response"),
    [
        (OPENAI, error(429, headers={"Retry-After": "340"})),
        (GEMINI, error(429, details=[{"retryDelay": "340.0s"}])),
    ],
)
async def test_the_servers_delay_holds_every_seat_of_that_provider(provider, model, response):
    provider.answer_with(response)
    async with ModelPool() as pool:
        first, second = await pool.open(
            [Booking(ModelSpec(model=model), (), 0, lambda update: None)] * 2
        )
        assert (await first_update(first, lambda update: isinstance(update, Fault))).retry_in == 340
        assert (
            await first_update(second, lambda update: isinstance(update, Activity))
        ).name == "waiting"
    assert len(provider.calls) == 1


@pytest.mark.parametrize(
    ("model", "event", "finish"),
    [
        (OPENAI, {"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}, "refusal"),
        (OPENAI, {"choices": [{"delta": {}, "finish_reason": "content_filter"}]}, "blocked"),
        (
            OPENAI,
            {"choices": [{"delta": {"reasoning": "Hm"}, "finish_reason": "length"}]},
            "length",
        ),
        (GEMINI, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "blocked"),
        (GEMINI, {"candidates": [{"finishReason": "A_NEW_REASON"}]}, "broken"),
        (GEMINI, {"candidates": [{"finishReason": "MAX_TOKENS"}]}, "length"),
        (GEMINI, {"candidates": [{"finishReason": "CONTINUATION"}]}, "length"),
    ],
)
@pytest.mark.filterwarnings("ignore:A_NEW_REASON")
async def test_endings(provider, model, event, finish):
    provider.answer_with(Raw(sse([event])))
    assert ((await complete(model)).finish, len(provider.calls)) == (finish, 1)


def recorded(name):
    data = (STREAMS / name).read_bytes()
    if name.endswith(".sse"):
        return Raw(data)
    body = json.loads(data)
    if isinstance(body, list):
        return Raw(sse(body))
    for status in (429, 400):
        if str(status) in name:
            return Raw(body, status)
    return Raw(body)


@needs(STREAMS)
@pytest.mark.parametrize(
    ("name", "finish", "answered_by", "start", "thinks"),
    [
        ("openai-json-schema.sse", "stop", "gpt-4o", '{"city', False),
        ("openai-length.sse", "length", "gpt-4o", '{"', False),
        ("openai-refusal.sse", "refusal", "gpt-4o", "I'm", False),
        ("openai-reasoning-usage.sse", "stop", "gpt-5", "Paris", False),
        ("openrouter-error-in-stream.sse", "length", "minimax", "", True),
        ("gemini-thinking.sse", "stop", "gemini-2.5-pro", "This", True),
        ("gemini-split-numbers.sse", "stop", "gemini-2.5-flash", "1\n2\n3", False),
        ("gemini-thinking-json.chunks.json", "stop", "gemini-3.6-flash", '{"', True),
        ("gemini-safety-block.json", "blocked", "gemini-1.5-flash", "", False),
    ],
)
async def test_recorded_replies(provider, name, finish, answered_by, start, thinks):
    provider.answer_with(recorded(name))
    reply = await complete(GEMINI if name.startswith("gemini") else OPENAI)
    assert (reply.finish, bool(reply.thinking), len(provider.calls)) == (finish, thinks, 1)
    assert reply.model.startswith(answered_by) and reply.text.startswith(start)
    assert name.startswith("openrouter") or reply.usage.prompt > 0


@needs(STREAMS)
async def test_recorded_errors(provider):
    provider.answer_with(recorded("openai-429-insufficient-quota.json"))
    with pytest.raises(BackendError, match="credit is spent"):
        await complete(OPENAI)
    provider.answer_with(recorded("openai-400-max-tokens.json"))
    await complete("openai:next-year")
    assert ["max_completion_tokens" in call.body for call in provider.calls[1:]] == [False, True]
    provider.answer_with(recorded("gemini-429-retry-info.json"))
    async with ModelPool() as pool:
        [model] = await pool.open([Booking(ModelSpec(model=GEMINI), (), 0, lambda update: None)])
        assert (
            await first_update(model, lambda update: isinstance(update, Fault))
        ).retry_in == 34.4
