"""The half-price tier of OpenAI and Google."""

import re

import pytest

from backends.model_spec import ModelSpec
from backends.pool import ModelPool
from backends.protocol import Activity, BackendError, Fault
from backends.remote import flex
from backends.remote.prices import tariff_for
from backends.thinking import unhonoured_by_local_model
from market.analysis.groups.grouping import make_groups
from market.analysis.measures.series import Series
from market.record.treatment import treatment_of, variant
from tests.support.command import spirits
from tests.support.provider import Raw, error, sse
from tests.support.remote import ANSWER, CLAUDE, GEMINI, OPENAI, complete
from tests.support.scripted import play
from tests.support.studies import runs_in, study_file

EVERY_API = pytest.mark.parametrize(
    ("model", "settings"),
    [(OPENAI, {}), (OPENAI, {"thinking_summary": True}), (GEMINI, {})],
    ids=["chat", "responses", "gemini"],
)
NO_RESOURCES = "Flex does not have sufficient resources available to fulfill your request."


def no_capacity(call):
    if call.gemini:
        return error(503, "This model is currently experiencing high demand.")
    return error(429, NO_RESOURCES, type="resource_unavailable", code="flex_unavailable")


def faults(updates):
    return [update for update in updates if isinstance(update, Fault)]


@EVERY_API
@pytest.mark.parametrize("prices", [{}, {"input_price": 1, "output_price": 10}], ids=str)
async def test_the_tier_that_the_reply_names_decides_the_price(provider, model, settings, prices):
    async def reply_in(tier):
        provider.tier = lambda call: tier
        reply = await complete(model, service_tier="flex", **settings, **prices)
        assert provider.calls[-1].asked_tier == "flex"
        return reply

    halved, full, unnamed = [await reply_in(tier) for tier in ("flex", "standard", None)]
    tariff = tariff_for(ModelSpec(model=model, **prices))
    list_price = full.usage.prompt * tariff.input + full.usage.output * tariff.output
    assert full.cost == pytest.approx(list_price, rel=0.02)  # ten of its tokens may be cached
    assert halved.cost == pytest.approx(full.cost / 2)
    assert "service_tier" not in str(halved.dropped)
    assert "service_tier=flex (taken as standard)" in full.dropped
    assert unnamed.cost is None
    assert (unnamed.cost_range.least, unnamed.cost_range.most) == (halved.cost, full.cost)


@pytest.mark.parametrize("tier", [None, "not-yet-invented"])
def test_an_uncertain_tier_is_not_blamed_on_the_token_counts(provider, tier):
    provider.tier = lambda call: tier
    provider.answer_with("cut")
    market = ("--seats", "2xgpt-6-luna", "--periods", 1, "--set", "service_tier=flex")
    printed = spirits("run", *market).stderr
    assert "1 call without full token counts, 2 calls at an uncertain price, $" in printed


async def test_google_may_name_the_tier_in_a_header_and_is_asked_to_wait(provider):
    provider.tier = lambda call: None
    provider.script = lambda call: Raw(sse(call.events()), 200, {"X-Gemini-Service-Tier": "flex"})
    reply = await complete(GEMINI, service_tier="flex")
    assert reply.service_tier == "flex" and reply.cost > 0
    assert provider.calls[0].path.startswith("/v1beta/")
    assert int(provider.calls[0].headers["x-server-timeout"]) >= 900


@EVERY_API
async def test_a_lack_of_capacity_costs_nothing_and_uses_no_retry(provider, model, settings):
    provider.script = lambda call: no_capacity(call) if len(provider.calls) <= 4 else None
    reply = await complete(model, updates := [], service_tier="flex", retries=0, **settings)
    assert reply.text == ANSWER and [fault.cost for fault in faults(updates)] == [0] * 4
    assert {call.asked_tier for call in provider.calls} == {"flex"}
    delays = [fault.retry_in for fault in faults(updates)]
    assert delays == sorted(delays)
    # A rate limit would have made all the server's seats wait.
    assert not any(update.name == "waiting" for update in updates if isinstance(update, Activity))


async def test_so_does_one_that_comes_inside_the_stream(provider):
    event = {"type": "error", "code": "resource_unavailable", "message": NO_RESOURCES}
    provider.answer_with(Raw(sse([event])))
    await complete(OPENAI, updates := [], service_tier="flex", thinking_summary=True, retries=0)
    assert [fault.cost for fault in faults(updates)] == [0]


async def test_a_reply_that_google_drops_part_way_is_billed_and_uses_a_retry(provider):
    provider.answer_with("error-event")
    with pytest.raises(BackendError, match="Every call failed"):
        await complete(GEMINI, updates := [], service_tier="flex", retries=0)
    assert faults(updates)[0].cost > 0


async def test_the_wait_for_capacity_ends_with_a_remedy(provider, monkeypatch):
    monkeypatch.setattr(flex, "PATIENCE_SECONDS", 0.02)
    provider.script = no_capacity
    with pytest.raises(BackendError, match="--set service_tier=standard"):
        await complete(OPENAI, updates := [], service_tier="flex")
    assert {fault.cost for fault in faults(updates)} == {0}


@pytest.mark.parametrize(("tier", "seconds"), [("standard", 0.06), ("flex", 0.16)])
async def test_only_a_flex_call_gets_time_for_the_queue(provider, monkeypatch, tier, seconds):
    monkeypatch.setattr(flex, "QUEUE_SECONDS", 0.1)
    provider.script = lambda call: Raw(b": queued\n\n", headers={"Content-Length": 10**6})
    with pytest.raises(BackendError, match=f"no whole reply in {seconds} s"):
        await complete(OPENAI, service_tier=tier, timeout=0.01, retries=0)


@EVERY_API
async def test_a_refused_tier_is_never_swapped_for_the_full_price(provider, model, settings):
    provider.script = lambda call: error(400, "Invalid service_tier argument.")
    with pytest.raises(BackendError, match="service_tier=standard"):
        await complete(model, service_tier="flex", **settings)
    assert len(provider.calls) == 1


@pytest.mark.parametrize("model", ["gpt-4.1", "gemma-4-31b-it", "openai:maker/model", CLAUDE])
async def test_a_seat_without_the_tier_is_marked_and_estimated_in_full(provider, model):
    reply = await complete(model, service_tier="flex")
    assert "service_tier" in reply.dropped and provider.calls[0].asked_tier is None
    spec = ModelSpec(model=model, service_tier="flex")
    assert tariff_for(spec) == tariff_for(ModelSpec(model=model))


def test_a_local_seat_is_marked_too():
    spec = ModelSpec(model="smollm2-135m", service_tier="flex", thinking_summary=True)
    marked = [entry.setting for entry in unhonoured_by_local_model(spec, budget=0)]
    assert marked == ["thinking_summary", "service_tier"]


async def test_the_tier_is_no_treatment(provider, tmp_path):
    market = {"seats": f"{OPENAI},{GEMINI},gpt-4.1", "periods": 2}
    async with ModelPool() as pool:
        standard = (await play(tmp_path, pool, **market)).state
        cheap = (await play(tmp_path, pool, **market, service_tier="flex", seed=2)).state
    assert treatment_of(cheap) == treatment_of(standard)
    assert cheap.seats[1].identity == standard.seats[1].identity
    [group] = make_groups(map(Series.of, (standard, cheap)))
    assert "differ" not in " ".join(group.warnings())


def test_an_unfinished_study_carries_on_in_flex_as_the_same_study(provider, tmp_path):
    study = study_file(tmp_path, {"a": f"1x{OPENAI}"}, "repeats = 1\nperiods = 3")
    command = ("study", study, "--out", tmp_path / "runs")
    provider.answer_with(None, 401)
    spirits(*command, status=3)
    done = spirits(*command, "--set", "service_tier=flex")
    assert "is not as it was" not in done.stderr

    [state] = runs_in(tmp_path / "runs").values()
    tiers = [attempts[0].reply.service_tier for attempts in state.seats[1].attempts.values()]
    assert tiers == ["", "flex", "flex"] and variant(state) == ""
    assert len(Series.of(state).spans) == 1


def test_a_dry_run_says_what_flex_would_save(provider, tmp_path):
    def dry_run(seats, *options):
        study = study_file(tmp_path, {"a": seats}, "repeats = 20")
        printed = spirits("study", study, "--dry-run", *options).stdout
        lines = dict(re.findall(r"^(cost|flex) +(.*)", printed, re.M))
        amounts = {
            heading: [
                float(amount.replace(",", "")) for amount in re.findall(r"\$([\d,.]*\d)", line)
            ]
            for heading, line in lines.items()
        }
        return amounts, lines.get("flex")

    seats = f"gpt-6.1-sol,{GEMINI}"
    standard, advice = dry_run(seats)
    half = pytest.approx([amount / 2 for amount in standard["cost"]], abs=0.01)
    assert standard["flex"] == half and "--set service_tier=flex would save" in advice
    cheap, remark = dry_run(seats, "--set", "service_tier=flex")
    assert cheap["cost"] == half and cheap["flex"] == half and remark.startswith("saves")

    assert dry_run(f"{seats},{CLAUDE}")[0]["flex"] == half
    assert dry_run(f"{CLAUDE},rule:trend")[1] is None
    assert not provider.calls
