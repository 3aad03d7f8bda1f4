"""What is sent, and to whom."""

import json
import re

import pytest

from backends.protocol import BackendError, Message, Request, Usage
from backends.remote.truncation import TruncationWatch
from benchmarks.workload import requests
from market.errors import InputError
from market.settings.plan import build_plan
from tests.support.provider import GEMINI_KEY, OPENAI_KEY, Raw, error, sse
from tests.support.remote import ANSWER, GEMINI, OPENAI, REQUEST, complete


@pytest.mark.parametrize(
    ("model", "reasoning", "sent", "dropped"),
    [
        ("gpt-4.1", "medium", {"temperature": 0.3}, ("reasoning",)),
        ("o3", "medium", {"reasoning_effort": "medium"}, ("temperature",)),
        (
            "gpt-5-mini",
            "off",
            {"reasoning_effort": "minimal"},
            ("temperature", "reasoning=off (sent minimal)"),
        ),
        ("gpt-6-luna", "high", {"reasoning_effort": "high"}, ("temperature",)),
        ("gpt-6-luna", "off", {"reasoning_effort": "none", "temperature": 0.3}, ()),
    ],
)
async def test_openai_models_get_only_what_they_accept(provider, model, reasoning, sent, dropped):
    reply = await complete(model, temperature=0.3, reasoning=reasoning)
    body = provider.calls[0].body
    del body["messages"], body["max_completion_tokens"]
    assert (
        body
        == {"model": model, "seed": 1234, "stream": True, "stream_options": {"include_usage": True}}
        | sent
    )
    assert reply.dropped == dropped


@pytest.mark.parametrize(
    ("model", "thinking", "temperature"),
    [
        ("gemini-3-flash", {"thinking_level": "MEDIUM"}, 0.3),
        ("gemini-2.5-flash", {"thinking_budget": 8192}, 0.3),
        ("gemini-3.6-flash", {"thinking_level": "MEDIUM"}, None),
        ("gemma-4-31b-it", {"thinking_level": "HIGH"}, 0.3),
    ],
)
async def test_gemini_models_get_only_what_they_accept(provider, model, thinking, temperature):
    await complete(model, temperature=0.3)
    [call] = provider.calls
    config = call.body["generationConfig"]
    assert call.path.startswith("/v1beta/models/") and call.headers["x-goog-api-key"] == GEMINI_KEY
    assert (config["thinkingConfig"], config.get("temperature")) == (
        thinking | {"include_thoughts": True},
        temperature,
    )
    assert (
        config["maxOutputTokens"]
        and "systemInstruction" in call.body
        and "responseJsonSchema" not in config
    )


async def test_a_model_without_a_system_role_or_schema_mode_works(provider):
    reply = await complete("gemma-3-27b-it", json_schema=True)
    body = provider.calls[0].body
    assert body["contents"] == [{"role": "user", "parts": [{"text": "Rules.\n\nForecast?"}]}]
    assert set(body["generationConfig"]) == {"seed", "maxOutputTokens"}
    assert (reply.text, set(reply.dropped)) == (ANSWER, {"system", "json_schema", "reasoning"})


@pytest.mark.parametrize("model", [OPENAI, GEMINI])
async def test_schema_mode_puts_the_justification_first_and_hides_no_cap(provider, model):
    await complete(model, json_schema=True)
    sent = json.dumps(provider.calls[0].body)
    assert '{"justification": {"type": "string"}, "prediction": {"type": "number"}}' in sent
    assert "temperature" not in sent


async def test_a_compatible_server_is_told_the_temperature_and_how_to_think(other_server):
    reply = await complete("openai:qwen3", base_url=other_server.url, reasoning="off", top_k=20)
    body = other_server.calls[0].body
    assert (body["temperature"], body["top_k"], body["max_tokens"], body["reasoning_effort"]) == (
        1,
        20,
        8192,
        "none",
    )
    assert body["chat_template_kwargs"] == {"enable_thinking": False}
    assert (reply.thinking, reply.text, reply.cost) == ("Pondering", ANSWER, None)


async def test_refused_parameters_are_dropped_one_by_one_and_recorded(other_server):
    whole = {"model": "m", "choices": [{"message": {"content": ANSWER}, "finish_reason": "stop"}]}
    other_server.answer_with(
        error(400, '"m" does not support thinking'),
        error(400, "Unknown field", param="seed"),
        error(400, "System role not supported"),
        error(400, "Your organization must be verified", param="stream"),
        Raw(whole),
    )
    reply = await complete("openai:m", base_url=other_server.url, retries=0)
    assert (reply.text, set(reply.dropped)) == (ANSWER, {"reasoning", "seed", "system", "stream"})
    assert not {"seed", "reasoning_effort", "stream"} & set(other_server.calls[-1].body)


async def test_another_server_gets_its_own_key_or_none(provider, other_server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret-header")
    monkeypatch.setenv("MY_KEY", "mine")
    for model in (OPENAI, GEMINI):
        await complete(model, base_url=other_server.url)
    await complete(OPENAI, base_url=other_server.url, api_key_env="MY_KEY")
    with pytest.raises(BackendError, match="OPENAI_API_KEY is not sent"):
        await complete(OPENAI, base_url=other_server.url, api_key_env="OPENAI_API_KEY")
    assert [call.headers.get("authorization") for call in other_server.calls] == [
        None,
        None,
        "Bearer mine",
    ]
    assert "secret" not in str(other_server.calls)
    await complete(OPENAI, base_url=f"{provider.url}/v1/")
    assert provider.calls[0].headers["authorization"] == f"Bearer {OPENAI_KEY}"


@pytest.mark.parametrize(
    "setting", [{"api_key_env": "sk-secret"}, {"base_url": "http://me:secret@127.0.0.1/v1"}]
)
def test_a_secret_pasted_into_a_setting_is_refused_and_not_repeated(setting):
    with pytest.raises(InputError) as refusal:
        build_plan({"seats": OPENAI} | setting)
    assert "secret" not in str(refusal.value)


async def test_a_truncated_prompt_is_noticed(provider):
    def reply_with_prompt_tokens(tokens):
        choice = {"delta": {"content": ANSWER}, "finish_reason": "stop"}
        return Raw(
            sse([{"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 9}}])
        )

    request = REQUEST.model_copy(
        update={"messages": (Message(role="user", content="word " * 6000),)}
    )
    provider.answer_with(reply_with_prompt_tokens(6010), reply_with_prompt_tokens(4096))
    assert not (await complete("openai:m", request=request)).notes
    assert "truncated" in (await complete("openai:m", request=request)).notes[0]


@pytest.mark.parametrize("layout", ["paper", "compact", "brief"])
def test_a_dropped_turn_is_noticed_in_its_period_and_a_whole_prompt_never_is(layout):
    def tokens(messages):
        return sum(
            4 + len(re.findall(r"\d|[^\W\d]{1,7}|[^\w\s]", message.content)) for message in messages
        )

    watch = TruncationWatch()
    for period in range(1, 51):
        messages = requests(layout, period)[0].messages
        if layout == "paper" and period > 10:
            assert watch.looks_truncated(
                Request(messages=messages, seed=0), tokens(messages[:1] + messages[2:])
            )
        assert not watch.looks_truncated(Request(messages=messages, seed=0), tokens(messages))


async def test_tokens_and_prices(provider):
    reply = await complete("gpt-4o-mini")
    tokens = reply.usage.prompt
    assert reply.usage == Usage(prompt=tokens, cached=10, output=100, reasoning=70)
    assert reply.cost == pytest.approx(((tokens - 10) * 0.15 + 10 * 0.075 + 100 * 0.60) / 1e6)
    reply = await complete(GEMINI, input_price=1, output_price=2)
    assert (reply.usage.output, reply.usage.reasoning) == (100, 70)
    assert reply.cost == pytest.approx((reply.usage.prompt + 200) / 1e6)
    assert (await complete("gemini:not-yet-invented")).cost is None
