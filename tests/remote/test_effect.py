"""The record says what took effect, and arms that got one treatment are not compared."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.protocol import Booking, Completion, Unhonoured
from backends.remote import servers
from backends.remote.provider import PROVIDERS
from backends.remote.route import Route
from market.analysis.groups.grouping import make_groups
from market.analysis.measures.series import Series
from market.analysis.tables.compare import comparison_table
from market.analysis.tables.effects import NothingToPair, effects
from market.errors import InputError
from market.record.runfile import read_run
from market.report import methods
from market.study.design import Amendments
from spirits_tui.runtime.studies import open_folder
from tests.support.command import spirits
from tests.support.remote import GEMINI, REQUEST, complete
from tests.support.scripted import play
from tests.support.servers import as_ollama, give_routes, reply_with

SAMPLING = {"temperature": 0.3, "top_p": 0.9, "top_k": 5}


def ignored(reply):
    return {entry.setting for entry in reply.unhonoured if entry.ignored}


def answering_as(name):
    return lambda call: reply_with(call, **{"modelVersion" if call.gemini else "model": name})


async def identity_of(server, **settings):
    spec = ModelSpec(model="openai:m", base_url=f"{server.url}/v1", **settings)
    async with ModelPool() as pool:
        [model] = await pool.open([Booking(spec, (), 0, lambda update: None)])
        await model.complete(REQUEST, lambda update: None)
    return model.identity


@given(
    scheme=st.sampled_from(list(PROVIDERS)),
    model=st.sampled_from(
        [
            "gpt-4.1",
            "o3",
            "gpt-6-luna",
            "gemini-2.5-flash",
            "gemini-3.6-flash",
            "gemma-3-4b",
            "claude-haiku-4-5",
            "claude-opus-5",
            "m",
        ]
    ),
    setting=st.sampled_from(
        [
            *SAMPLING.items(),
            *{"min_p": 0.1, "thinking_budget": 77, "max_tokens": 100_001}.items(),
            *{"json_schema": True, "upstream": "acme", "reasoning": "high"}.items(),
            *{"thinking_summary": True, "service_tier": "flex"}.items(),
        ]
    ),
    kind=st.sampled_from(["official", "unknown", "ollama", "vllm", "anthropic", "openrouter"]),
)
def test_every_provider_sends_a_setting_or_records_that_it_did_not(scheme, model, setting, kind):
    def parameters(**settings):
        route = Route.expected(
            ModelSpec(model=f"{scheme}:{model}", reasoning="low").model_copy(update=settings)
        )
        return Route(route.spec, route.entry, route.endpoint, servers.Server(kind)).parameters()

    name, value = setting
    changed = parameters(**{name: value})
    is_recorded = name in [entry.setting for entry in changed.unhonoured]
    assert is_recorded or changed.sent != parameters().sent


@pytest.mark.parametrize(
    ("asked", "answered", "expected"),
    [
        ("gemini-2.5-flash", "gemini-3.5-flash-lite", set(SAMPLING)),
        ("gemini-2.5-flash", "gemini-2.5-flash", set()),
        ("gemini:gemini-flash-latest", "models/gemini-3.10-flash-001", set(SAMPLING)),
        ("gemini:gemini-flash-latest", "gemini-3.5-flash", set()),
        ("openai:google/gemini-3.6-flash", "google/gemini-3.6-flash", set(SAMPLING)),
        ("openai:openai/gpt-5-mini", "openai/gpt-5-mini", set(SAMPLING)),
        ("openai:qwen/qwen3-32b", "qwen/qwen3-32b", set()),
    ],
)
async def test_what_is_ignored_goes_by_the_model_that_answered(provider, asked, answered, expected):
    provider.script = answering_as(answered)
    reply = await complete(asked, **SAMPLING)
    assert ignored(reply) == set(reply.dropped) == expected


async def test_the_newer_geminis_are_sent_no_sampling(provider):
    reply = await complete(GEMINI, **SAMPLING)
    assert set(reply.dropped) == set(SAMPLING)
    assert not {"temperature", "topP", "topK"} & set(provider.calls[0].body["generationConfig"])


def test_at_its_maker_a_rerouted_name_is_its_successor_even_if_the_reply_echoes_it():
    route = Route.expected(ModelSpec(model="gemini-2.5-flash", temperature=0.3))
    assert route.unhonoured(route.parameters(), "gemini-2.5-flash") == (
        Unhonoured(setting="temperature", ignored=True),
    )


async def test_anthropics_endpoint_is_sent_only_what_it_honours(provider, monkeypatch):
    monkeypatch.setitem(servers.KNOWN_HOSTS, "127.0.0.1", "anthropic")
    reply = await complete("openai:claude-haiku-4-5", temperature=1.5, json_schema=True)
    assert reply.dropped == ("seed", "reasoning", "json_schema", "temperature=1.5 (sent 1)")
    body = provider.calls[0].body
    assert body["temperature"] == 1
    assert not {"seed", "reasoning_effort", "response_format"} & set(body)


async def test_behind_a_proxy_it_is_told_from_a_gateway_by_its_reply(provider):
    no_reasoning = {"completion_tokens_details": None}
    provider.script = lambda call: reply_with(call, no_reasoning)
    reply = await complete("openai:claude-haiku-4-5", temperature=1.5, json_schema=True)
    assert ignored(reply) >= {"seed", "reasoning", "json_schema"}
    assert "temperature=1.5 (taken as 1)" in reply.dropped

    provider.script = lambda call: reply_with(call, no_reasoning, {"x-litellm-version": "1"})
    assert (await complete("openai:claude-haiku-4-5", json_schema=True)).dropped == ("seed",)


async def test_an_upstream_is_pinned_and_never_given_up(provider):
    provider.script = lambda call: reply_with(call, provider="DeepInfra")
    reply = await complete("openai:qwen/qwen3-32b", upstream="deepinfra/fp8")
    assert (reply.served_by, reply.dropped) == ("DeepInfra", ())
    pin = {"only": ["deepinfra/fp8"], "allow_fallbacks": False}
    assert provider.calls[0].body["provider"] == pin

    provider.answer_with()
    assert ignored(await complete("openai:m", upstream="deepinfra")) == {"upstream"}


def test_who_served_a_run_is_recorded_said_and_compared(provider, tmp_path):
    def run(name, *servers):
        waiting = list(servers)

        def script(call):
            server = waiting.pop(0)
            return reply_with(call, provider=server, system_fingerprint=f"fp_{server}")

        provider.script = script
        market = ("--seats", "1xopenai:m", "--periods", 2, "--out", tmp_path / name)
        return spirits("run", *market).stderr, read_run(tmp_path / name)

    stderr, steady = run("steady.jsonl", "A", "A")
    assert "served by" not in stderr and "fingerprint" not in stderr
    stderr, mixed = run("mixed.jsonl", "A", "B")
    assert "served by A and also by B" in stderr and "fingerprint" in stderr
    assert mixed.seats[1].attempts[2][0].reply.fingerprint == "fp_B"
    [group] = make_groups(map(Series.of, (steady, mixed)))
    assert "differ in served_by, fingerprint" in group.warnings()[0]
    assert "passed the calls to A or A and B" in methods.group_paragraph(group)


async def test_vllm_is_sent_neutral_sampling_in_place_of_the_models_own(other_server):
    give_routes(other_server, {"/v1/models": {"data": [{"id": "m", "owned_by": "vllm"}]}})
    identity = await identity_of(other_server, top_p=0.8)
    sampling = {"top_p": 0.8, "top_k": 0, "min_p": 0, "repetition_penalty": 1}
    assert sampling.items() <= identity["parameters"].items()
    assert (sampling | {"top_k": -1}).items() <= other_server.calls[0].body.items()


@pytest.mark.parametrize(
    ("version", "modelfile", "penalty"),
    [
        ("0.32.9", "", 1.1),
        ("0.32.10", "", None),
        ("0.40.0-rc1", 'stop "<end>"\n\n', None),
        ("0.40.0", "repeat_penalty   1.05", 1.05),
    ],
)
async def test_ollamas_repeat_penalty_goes_by_its_version(
    other_server, version, modelfile, penalty
):
    as_ollama(other_server, version, modelfile)
    assert (await identity_of(other_server))["server_defaults"].get("repeat_penalty") == penalty


async def test_llama_servers_router_is_asked_about_the_model(other_server):
    params = {"top_k": 20, "top_p": 1, "presence_penalty": 1.5}
    routes = {
        "/props": {"role": "router", "default_generation_settings": {"params": None, "n_ctx": 0}},
        "/props?model=m": {"default_generation_settings": {"params": params}},
    }
    give_routes(other_server, routes)
    identity = await identity_of(other_server)
    assert identity["server_defaults"] == {"top_k": 20, "presence_penalty": 1.5}


async def test_a_template_without_levels_makes_every_level_one(other_server):
    props = {"default_generation_settings": {"params": {"top_k": 0}}}
    caps = {"chat_template_caps": {"supports_reasoning_effort": False}}
    give_routes(other_server, {"/props": props | caps})
    reply = await complete("openai:m", base_url=f"{other_server.url}/v1", reasoning="high")
    assert reply.dropped == ("reasoning=high (sent medium)",)


async def two_arms(folder, model, setting, values):
    async with ModelPool() as pool:
        runs = [
            await play(
                folder, pool, seats=f"1x{model}", periods=2, name=f"arm {value}", **{setting: value}
            )
            for value in values
        ]
    return make_groups(Series.of(read_run(run.path)) for run in runs)


@pytest.mark.parametrize(
    ("model", "answered", "setting", "values"),
    [
        ("gemini-2.5-flash", "gemini-3.5-flash-lite", "temperature", (0.3, 0.7)),
        ("gemini-2.5-flash", "gemini-3.5-flash-lite", "temperature", (0.3, 1)),
        ("openai:google/gemini-3.6-flash", "google/gemini-3.6-flash", "temperature", (0.3, 1)),
        ("gpt-4.1", "gpt-4.1", "reasoning", ("off", "high")),
        ("o3", "o3", "reasoning", ("off", "low")),
        ("gpt-4.1", "gpt-4.1", "grammar", (True, False)),
    ],
)
async def test_arms_that_got_one_treatment_are_not_tested(
    provider, tmp_path, model, answered, setting, values
):
    provider.script = answering_as(answered)
    groups = await two_arms(tmp_path, model, setting, values)
    with pytest.raises(InputError, match=f"differ only in {setting}, which made no difference"):
        comparison_table(*groups, ["rd"], "two-sided", None, named=False)
    with pytest.raises(NothingToPair, match="one treatment"):
        effects(groups)


@pytest.mark.parametrize(
    ("model", "setting", "values"),
    [
        ("gemini-2.5-flash", "temperature", (0.3, 1)),
        ("o3", "reasoning", ("off", "high")),
        (GEMINI, "memory", (0, 2)),
        (GEMINI, "seed", (1, 2)),
    ],
)
async def test_other_arms_are(provider, tmp_path, model, setting, values):
    groups = await two_arms(tmp_path, model, setting, values)
    assert comparison_table(*groups, ["rd"], "two-sided", None, named=False).rows


def test_a_sweep_that_only_the_replies_show_to_be_void_is_labelled_and_not_tested(
    provider, tmp_path
):
    provider.script = answering_as("gemini-3.5-flash-lite")
    study = tmp_path / "sweep.toml"
    study.write_text(
        'seats = "1xgemini-2.5-flash"\nperiods = 2\nrepeats = 2\ncompare = ["rd"]\n'
        "[sweep]\ntemperature = [0.3, 0.7]"
    )
    done = spirits("study", study, "--out", tmp_path / "runs")
    printed = " ".join((done.stdout + done.stderr).split())
    assert "temperature=0.3 (ignored)" in printed and "one treatment" in printed
    assert "Mann-Whitney" not in printed


def test_a_sweep_that_is_known_to_be_void_is_refused_before_it_costs_anything():
    def open_sweep(seats):
        study = {"seats": seats, "sweep": {"temperature": [0.3, 1]}}
        return open_folder(study, Amendments(), None, print)

    for seats in (GEMINI, "gemini-2.5-flash", "5xgpt-5-mini,o3"):
        with pytest.raises(InputError, match=r"one treatment.*temperature"):
            open_sweep(seats)
    assert len(open_sweep(f"{GEMINI},gpt-4.1").slots) == 2


@pytest.mark.parametrize(
    ("words", "typed"),
    [
        ("seed", {"setting": "seed"}),
        ("reasoning=off (sent 128)", {"setting": "reasoning", "asked": "off", "used": 128}),
        ("max_tokens=8192 (sent 512)", {"setting": "max_tokens", "asked": 8192, "used": 512}),
        (
            "reasoning=high (sent 300 tokens)",
            {"setting": "reasoning", "asked": "high", "used": 300, "unit": "tokens"},
        ),
    ],
)
def test_a_stored_reply_with_only_words_opens_with_their_meaning(words, typed):
    reply = Completion.model_validate_json(
        json.dumps({"text": "", "model": "m", "dropped": [words]})
    )
    stored = json.loads(reply.model_dump_json())
    assert (stored["unhonoured"], stored["dropped"]) == ([typed], [words])
    assert Completion.model_validate(stored) == reply
