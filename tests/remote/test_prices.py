"""The price of one reply."""

import pytest

from tests.support.remote import GEMINI, complete
from tests.support.servers import reply_with

MILLION_IN = {"prompt_tokens": 1_000_000, "completion_tokens": 0, "completion_tokens_details": {}}
OWN_PRICES = {"input_price": 3, "output_price": 0}


def upstream(cost):
    return {"cost_details": {"upstream_inference_cost": cost}}


@pytest.mark.parametrize(
    ("usage", "prices", "cost"),
    [
        ({"cost": 0, "is_byok": True} | upstream(0.05), {}, 0.05),
        ({"cost": 0, "is_byok": True} | upstream(0.05), OWN_PRICES, 0.05),
        ({"cost": 0.0025, "is_byok": True} | upstream(0.05), {}, 0.0525),
        ({"cost": 0} | upstream(0.05), {}, 0.05),
        ({"cost": 0.05, "is_byok": False} | upstream(0.05), {}, 0.05),
        ({"cost": 0, "is_byok": True} | upstream(None), {}, None),
        ({"cost": 0, "is_byok": True}, OWN_PRICES, 3),
        ({"cost": 0}, OWN_PRICES, 3),
        ({"cost": 0, "is_byok": False}, {}, 0),
        ({"cost": -1}, {}, None),
        ({"cost": float("nan")}, OWN_PRICES, 3),
    ],
)
async def test_a_gateways_figure_counts_what_the_provider_bills(provider, usage, prices, cost):
    provider.script = lambda call: reply_with(call, MILLION_IN | usage)
    assert (await complete("openai:maker/model", **prices)).cost == pytest.approx(cost)


@pytest.mark.parametrize(
    ("model", "written", "tier", "share"),
    [
        ("gpt-6.1-sol", 1000, "default", 1.25),
        ("gpt-6.1-sol", 400, "default", 1.1),
        ("gpt-6.1-sol", 5000, "default", 1.25),
        ("gpt-4.1", 1000, "default", 1),
        ("gpt-6.1-sol", 0, "flex", 0.5),
        ("gpt-6.1-sol", 1000, "priority", 2.5),
        ("gpt-4.1", 0, "priority", 1.75),
        ("gpt-6.1-sol", 0, "scale", None),
    ],
)
async def test_cache_writes_and_the_tier_are_priced(provider, model, written, tier, share):
    def usage(written):
        details = {"cache_write_tokens": written}
        return MILLION_IN | {"prompt_tokens": 1000, "prompt_tokens_details": details}

    provider.script = lambda call: reply_with(call, usage(0))
    standard = (await complete(model)).cost
    provider.script = lambda call: reply_with(call, usage(written), service_tier=tier)
    reply = await complete(model)
    assert standard > 0 and reply.cost == pytest.approx(share and share * standard)
    assert (reply.usage.cache_written, reply.service_tier) == (written, tier)


@pytest.mark.parametrize(("tier", "share"), [("standard", 1), ("flex", 0.5), ("priority", None)])
async def test_geminis_tier_is_priced_or_else_unknown(provider, tier, share):
    standard = (await complete(GEMINI)).cost
    provider.script = lambda call: reply_with(call, {"serviceTier": tier})
    assert (await complete(GEMINI)).cost == pytest.approx(share and share * standard)
