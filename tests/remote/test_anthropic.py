"""Claude, through Anthropic's real SDK and a fake server."""

import logging

import pytest

from backends.model_spec import ModelSpec
from backends.protocol import BackendError, Delta, Fault, Usage
from backends.remote import servers
from backends.remote.access import check_access, key_route_needing_consent
from backends.remote.prices import tariff_for
from market.errors import InputError
from market.play.cost import estimate_cost
from market.record.runfile import read_run
from market.settings.plan import build_plan
from market.study.design import Amendments
from spirits_tui.runtime.studies import open_folder
from tests.support.command import spirits
from tests.support.provider import ANTHROPIC_KEY, TRANSIENT, Raw, sse
from tests.support.remote import ANSWER, CLAUDE, complete
from tests.support.servers import reply_with
from tests.support.streams import anthropic_error, anthropic_events

ADAPTIVE = {"type": "adaptive", "display": "summarized"}
COUNTS = {
    "input_tokens": 1000,
    "cache_read_input_tokens": 20_000,
    "cache_creation_input_tokens": 3000,
    "output_tokens": 1,
}
UNPRICED = "anthropic:claude-opus-5-6"


def budget(tokens):
    return {"type": "enabled", "budget_tokens": tokens, "display": "summarized"}


def stream(call, thought="Hm.", final_usage=None, stop_reason="end_turn"):
    final_usage = {"output_tokens": 400} if final_usage is None else final_usage
    return anthropic_events(call.model, thought, [call.answer], COUNTS, final_usage, stop_reason)


def faults(updates):
    return [update for update in updates if isinstance(update, Fault)]


async def test_thinking_streams_and_the_instructions_are_cached(provider):
    reply = await complete(CLAUDE, updates := [], json_schema=True)
    assert (reply.text, reply.thinking, reply.finish) == (ANSWER, "Pondering", "stop")
    kinds = [update.kind for update in updates if isinstance(update, Delta)]
    assert kinds == ["thinking", "answer", "answer"]
    assert (reply.usage.output, reply.usage.reasoning) == (100, 70)

    [call] = provider.calls
    assert call.headers["authorization"] == f"Bearer {ANTHROPIC_KEY}"
    cached = {"type": "text", "text": "Rules.", "cache_control": {"type": "ephemeral"}}
    assert call.body["system"] == [cached]
    assert call.body["messages"] == [{"role": "user", "content": "Forecast?"}]
    assert call.body["output_config"]["format"]["schema"]["additionalProperties"] is False


@pytest.mark.parametrize(
    ("model", "settings", "thinking", "effort", "dropped"),
    [
        ("claude-opus-5-6", {"reasoning": "high"}, ADAPTIVE, "high", ()),
        ("claude-not-yet-invented", {}, ADAPTIVE, "medium", ()),
        ("claude-opus-4-6", {"thinking_budget": 2000}, ADAPTIVE, "medium", ("thinking_budget",)),
        ("claude-opus-5", {"reasoning": "off"}, {"type": "disabled"}, None, ()),
        ("claude-sonnet-5-5", {"reasoning": "off"}, {"type": "between_tools"}, None, ()),
        ("claude-fable-5", {"reasoning": "off"}, ADAPTIVE, "low", ("reasoning=off (sent low)",)),
        ("claude-haiku-4-5-20251001", {}, budget(8192), None, ()),
        ("claude-haiku-4-5", {"thinking_budget": 2000}, budget(2000), None, ()),
        (
            "claude-haiku-4-5",
            {"thinking_budget": 100},
            budget(1024),
            None,
            ("thinking_budget=100 (sent 1024)",),
        ),
        (
            "claude-haiku-4-5",
            {"max_tokens": 3000},
            budget(2488),
            None,
            ("reasoning=medium (sent 2488)",),
        ),
        ("claude-haiku-4-5", {"max_tokens": 1000}, None, None, ("reasoning",)),
    ],
)
async def test_each_model_is_asked_to_think_in_its_own_way(
    provider, model, settings, thinking, effort, dropped
):
    reply = await complete(f"anthropic:{model}", **settings)
    [call] = provider.calls
    assert call.body.get("thinking") == thinking
    assert call.body.get("output_config", {}).get("effort") == effort
    assert reply.dropped == ("seed", *dropped)


@pytest.mark.parametrize(
    ("model", "ceiling", "limits_sent"),
    [
        ("claude-opus-4-1", 32_000, [32_000]),
        ("claude-not-yet-invented", 8192, [32_768, 16_384, 8192]),
    ],
)
async def test_the_default_max_tokens_gives_way_to_a_models_ceiling(
    provider, model, ceiling, limits_sent
):
    def refuse_long_replies(call):
        if call.body["max_tokens"] <= ceiling:
            return None
        message = (
            f"max_tokens: {call.body['max_tokens']} > {ceiling}, which is the maximum allowed "
            f"number of output tokens for {model}"
        )
        return Raw(anthropic_error("invalid_request_error", message), 400)

    provider.script = refuse_long_replies
    reply = await complete(f"anthropic:{model}", reasoning="high")
    assert [call.body["max_tokens"] for call in provider.calls] == limits_sent
    assert reply.dropped == ("seed", f"max_tokens=32768 (sent {ceiling})")


async def test_a_model_that_will_not_stop_thinking_gets_the_least_effort(provider):
    message = '"thinking.type.disabled" is not supported for this model.'
    provider.answer_with(Raw(anthropic_error("invalid_request_error", message), 400))
    reply = await complete("anthropic:claude-haiku-7", reasoning="off")
    assert provider.calls[1].body["output_config"] == {"effort": "low"}
    assert "reasoning=off (sent low)" in reply.dropped


async def test_sampling_and_the_seed_are_recorded_as_not_sent(provider):
    reply = await complete(CLAUDE, temperature=0.3, top_p=0.9, top_k=5, service_tier="flex")
    unsent = {"seed", "temperature", "top_p", "top_k", "service_tier"}
    assert set(reply.dropped) == unsent and not unsent & set(provider.calls[0].body)


@pytest.mark.parametrize(
    "seats",
    [CLAUDE, f"{CLAUDE},5xrule:trend", f"{CLAUDE},gpt-4.1", "openai:anthropic/claude-opus-5.5"],
)
def test_a_sweep_over_temperature_or_the_seed_is_refused(seats):
    def open_sweep(**sweep):
        return open_folder({"seats": seats, "sweep": sweep}, Amendments(), None, print)

    with pytest.raises(InputError, match=r"claude-opus.* takes no temperature"):
        open_sweep(temperature=[0.3, 1])
    with pytest.raises(InputError, match="seed"):
        open_sweep(seed=[1, 2])
    assert len(open_sweep(memory=[0, 2]).slots) == 2


def test_the_other_seats_temperature_can_still_be_swept():
    study = {"seats": f"{CLAUDE},2xgpt-4.1", "sweep": {"2-3.temperature": [0.3, 1]}}
    assert len(open_folder(study, Amendments(), None, print).slots) == 2


@pytest.mark.parametrize(
    ("reason", "finish"),
    [
        ("end_turn", "stop"),
        ("stop_sequence", "stop"),
        ("max_tokens", "length"),
        ("model_context_window_exceeded", "length"),
        ("refusal", "refusal"),
        ("schema_enforcement_failed", "broken"),
        ("tool_use", "broken"),
        ("pause_turn", "broken"),
        ("not_yet_invented", "broken"),
    ],
)
async def test_only_a_normal_end_is_a_stop_and_every_end_is_billed(provider, reason, finish):
    provider.script = lambda call: Raw(sse(stream(call, stop_reason=reason)))
    reply = await complete(CLAUDE)
    assert (reply.finish, len(provider.calls)) == (finish, 1) and reply.cost > 0


@pytest.mark.parametrize("fault", [*TRANSIENT, 529], ids=str)
async def test_a_passing_fault_is_retried(provider, fault):
    provider.answer_with(fault)
    reply = await complete(CLAUDE, updates := [], timeout=1 if fault == "stall" else 300)
    assert (reply.text, reply.thinking) == (ANSWER, "Pondering")
    [failed] = faults(updates)
    had_begun = isinstance(fault, str) and fault != "html"
    assert (failed.cost > 0) == had_begun
    if fault == "error-event":
        assert "answered 529: Overloaded" in failed.reason


async def test_a_finished_reply_survives_a_broken_stream(provider):
    provider.answer_with("cut-after-finish")
    reply = await complete(CLAUDE)
    assert (reply.text, reply.usage.output, len(provider.calls)) == (ANSWER, 100, 1)


@pytest.mark.parametrize("in_mid_stream", [False, True])
@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (401, anthropic_error("authentication_error", ANTHROPIC_KEY), "key in ANTHROPIC_API_KEY"),
        (402, anthropic_error("billing_error"), "credit is spent"),
        (
            400,
            anthropic_error("invalid_request_error", "Your credit balance is too low to access it"),
            "credit is spent",
        ),
        (
            400,
            anthropic_error("invalid_request_error", "You have reached your API usage limits."),
            "spending limit",
        ),
        (
            429,
            anthropic_error(
                "rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}
            ),
            "spending limit",
        ),
        (
            400,
            anthropic_error("invalid_request_error", "This organization has been disabled."),
            "Contact its support",
        ),
        (403, anthropic_error("permission_error"), "forbids"),
        (404, anthropic_error("not_found_error", "model: x"), "does not end in a version"),
        (
            400,
            anthropic_error("invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
            "must fit",
        ),
    ],
)
async def test_a_lasting_error_stops_at_once_with_its_remedy(
    provider, status, body, words, in_mid_stream
):
    if in_mid_stream:
        provider.script = lambda call: Raw(sse([*stream(call)[:-2], body]))
    else:
        provider.script = lambda call: Raw(body, status)
    with pytest.raises(BackendError, match=words) as raised:
        await complete(CLAUDE, updates := [], max_tokens=2000)
    assert len(provider.calls) == 1 and ANTHROPIC_KEY not in str(raised.value)
    [failed] = faults(updates)
    assert (failed.cost > 0) == in_mid_stream


async def test_the_opening_counts_never_pass_for_the_whole_replys(provider):
    provider.script = lambda call: Raw(sse(stream(call, final_usage={})))
    reply = await complete(CLAUDE)
    assert (reply.finish, reply.usage, reply.cost) == ("stop", None, None)

    block = anthropic_error("invalid_request_error", "Output blocked by content filtering policy")
    provider.script = lambda call: Raw(sse([*stream(call)[:-2], block]))
    reply = await complete(CLAUDE)
    assert (reply.finish, reply.usage, reply.cost) == ("blocked", None, None)


def test_thinking_that_was_not_counted_is_not_said_to_be_none(provider):
    provider.script = lambda call: Raw(sse(stream(call)))
    assert "400 output, $" in spirits("run", "--seats", CLAUDE, "--periods", 1).stderr


async def test_thinking_without_text_or_a_count_is_still_recorded(provider):
    provider.script = lambda call: Raw(sse(stream(call, thought="")))
    assert (await complete(CLAUDE)).thought_unseen
    provider.script = lambda call: Raw(sse(stream(call, thought=None)))
    assert not (await complete(CLAUDE)).thought_unseen


@pytest.mark.parametrize(
    ("model", "prices", "microdollars"),
    [
        (CLAUDE, {}, 1000 * 4 + 20_000 * 0.2 + 3000 * 5 + 400 * 20),
        (UNPRICED, {"input_price": 2, "output_price": 10}, 2000 + 4000 + 7500 + 4000),
    ],
)
async def test_cache_reads_and_writes_have_their_own_prices(provider, model, prices, microdollars):
    provider.script = lambda call: Raw(sse(stream(call)))
    reply = await complete(model, **prices)
    assert reply.usage == Usage(prompt=24_000, cached=20_000, cache_written=3000, output=400)
    assert reply.cost == pytest.approx(microdollars / 1e6)


def test_an_estimate_runs_from_reading_the_cache_to_writing_it_every_time(provider):
    def estimate(model):
        plan = build_plan({"seats": model, "input_price": 4, "output_price": 0})
        tariffs = {1: tariff_for(plan.settings.seat(1))}
        return estimate_cost(plan.settings, plan.templates, tariffs)

    cached, plain = estimate(CLAUDE), estimate("gpt-6-luna")
    assert cached.low < plain.low and plain.high < cached.high < 1.25 * plain.high


def test_a_model_without_a_price_is_never_free(provider, tmp_path):
    market = ("run", "--seats", UNPRICED, "--periods", 1, "--out", tmp_path / "run.jsonl")
    assert "price of claude-opus-5-6 is unknown" in spirits(*market, "--budget", 1, status=2).stderr
    assert not provider.calls
    assert "Expected cost: unknown" in spirits(*market).stderr
    assert read_run(tmp_path / "run.jsonl").bill.unpriced_calls == len(provider.calls) == 6


def test_the_key_reaches_no_file_log_or_screen(provider, tmp_path, caplog):
    echo = anthropic_error("api_error", f"Bad {ANTHROPIC_KEY}")
    provider.answer_with(Raw(echo, 500), Raw(sse([echo])))
    with caplog.at_level(logging.DEBUG, "anthropic"):
        done = spirits("run", "--seats", CLAUDE, "--periods", 2, "--out", tmp_path / "run.jsonl")
    assert "was not sent: seed" in done.stderr and "[key]" in (tmp_path / "run.jsonl").read_text()
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert ANTHROPIC_KEY not in "".join([done.stdout, done.stderr, caplog.text, *written])


async def test_another_server_gets_none_of_the_users_secrets(provider, other_server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "secret-token")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Api-Key: secret-header")
    await complete(CLAUDE, base_url=other_server.url)
    monkeypatch.setenv("GATEWAY_KEY", "the-gateways-own")
    await complete(CLAUDE, base_url=other_server.url, api_key_env="GATEWAY_KEY")
    with pytest.raises(BackendError, match="ANTHROPIC_API_KEY is not sent to"):
        await complete(CLAUDE, base_url=other_server.url, api_key_env="ANTHROPIC_API_KEY")

    keyless, keyed = (call.headers for call in other_server.calls)
    assert "secret" not in str([keyless, keyed]) and "anthropic-version" in keyless
    assert "authorization" not in keyless and keyed["authorization"] == "Bearer the-gateways-own"


def test_the_key_may_still_go_to_anthropics_compatible_endpoint_with_consent(provider):
    # No call is made here.
    spec = ModelSpec(
        model="openai:claude-opus-5",
        base_url="https://api.anthropic.com/v1",
        api_key_env="ANTHROPIC_API_KEY",
    )
    assert check_access(spec).key == ANTHROPIC_KEY
    assert key_route_needing_consent(spec).origin == "https://api.anthropic.com"
    with pytest.raises(BackendError, match="is not sent to"):
        check_access(spec.model_copy(update={"base_url": "http://api.anthropic.com/v1"}))


async def test_through_openais_api_claudes_lost_settings_are_recorded(provider, monkeypatch):
    provider.script = lambda call: reply_with(call, provider="Anthropic")
    at_a_gateway = await complete("openai:anthropic/claude-opus-5.5", temperature=0.3, top_p=0.9)
    assert set(at_a_gateway.dropped) == {"seed", "temperature", "top_p"}

    provider.script = lambda call: reply_with(call, headers={"anthropic-organization-id": "1"})
    monkeypatch.setitem(servers.KNOWN_HOSTS, "127.0.0.1", "anthropic")
    direct = await complete("openai:claude-opus-5", temperature=0.3, top_p=0.9)
    assert set(direct.dropped) == {"seed", "temperature", "top_p", "reasoning"}
    assert "name the model as anthropic:claude-opus-5" in direct.notes[0]
