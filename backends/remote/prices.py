"""Works out what calls cost, in US dollars.

The sources are, in this order: the server's own figure, the seat's prices, and the offline tables
of the genai-prices package. The first use of those tables is slow.
"""

from contextlib import suppress

from backends.catalogue import resolve
from backends.protocol import ModelSpec, Tariff, Usage
from backends.remote.route import Route
from backends.remote.wire import Draft

STANDARD_TIERS = ("", "default", "auto", "standard", "unspecified", "on_demand")
FLEX_PRICE_FACTOR = 0.5
"""The flex tier costs half the standard price at both OpenAI and Google."""
SAMPLE_TOKENS = 1000
"""A price per token is found by pricing a call of this size."""


def cost_of_call(draft: Draft, route: Route) -> float | None:
    """Return what a call cost, or `None` if that is unknown."""
    if draft.cost:
        return draft.cost
    # A gateway also reports 0 when someone else bills the call, so the seat's prices overrule a 0.
    seat_has_prices = bool(route.spec.input_price or route.spec.output_price)
    if draft.cost == 0 and not seat_has_prices:
        return draft.cost
    if draft.usage is None:
        return None

    requested_model = route.entry.location
    cost = _cost_of_usage(draft.usage, draft.model or requested_model, route, draft.service_tier)
    if cost is None and draft.model.startswith(requested_model):
        # The reply names a dated snapshot of the model that is newer than the tables.
        return _cost_of_usage(draft.usage, requested_model, route, draft.service_tier)
    return cost


def tariff_for(spec: ModelSpec) -> Tariff | None:
    """Return a seat's prices per token, or `None` if they are unknown. No server is called."""
    entry = resolve(spec.model)
    if entry.is_local:
        return Tariff()

    route = Route.expected(spec)
    model = entry.answered_by or entry.location
    input_cost = _cost_of_usage(Usage(prompt=SAMPLE_TOKENS), model, route)
    output_cost = _cost_of_usage(Usage(output=SAMPLE_TOKENS), model, route)
    if input_cost is None or output_cost is None:
        # A server on this machine that takes no key is assumed to be the user's own, and free.
        is_free = route.endpoint.is_loopback and route.endpoint.key_variable is None
        return Tariff() if is_free else None

    parameters = route.parameters()
    return Tariff(
        input=input_cost / SAMPLE_TOKENS,
        output=output_cost / SAMPLE_TOKENS,
        thinks=parameters.asks_for_thinking,
        max_tokens=parameters.token_limit,
    )


def _cost_of_usage(usage: Usage, model: str, route: Route, tier: str = "") -> float | None:
    """Return what these tokens cost by the seat's prices or the tables, or `None` if unknown."""
    spec = route.spec
    if spec.input_price is not None and spec.output_price is not None:
        return (usage.prompt * spec.input_price + usage.output * spec.output_price) / 1e6

    tier = tier.lower()
    standard_cost = _cost_from_tables(usage, model, route, tier="")
    if not standard_cost or tier in STANDARD_TIERS:
        return standard_cost

    # For a tier that they do not list, the tables silently give the standard price.
    tier_cost = _cost_from_tables(usage, model, route, tier)
    if tier_cost != standard_cost:
        return tier_cost
    if tier == "flex" and not route.is_third_party:
        return standard_cost * FLEX_PRICE_FACTOR
    return None


def _cost_from_tables(usage: Usage, model: str, route: Route, tier: str) -> float | None:
    import genai_prices

    # Cache reads and writes are parts of the prompt, but a server's counts may add up to more.
    cache_reads = min(usage.cached, usage.prompt)
    cache_writes = min(usage.cache_written, usage.prompt - cache_reads)
    tokens = genai_prices.Usage(
        input_tokens=usage.prompt,
        cache_read_tokens=cache_reads,
        cache_write_tokens=cache_writes,
        output_tokens=usage.output,
    )
    context = {"service_tier": tier} if tier else None

    with suppress(LookupError):
        price = genai_prices.calc_price(
            tokens, model, provider_api_url=route.endpoint.url, price_context=context
        )
        return float(price.total_price)
    # The tables do not know a proxy's address, but the provider's model behind it has its price.
    if not route.is_third_party:
        with suppress(LookupError):
            price = genai_prices.calc_price(
                tokens, model, provider_id=route.provider.price_id, price_context=context
            )
            return float(price.total_price)
    return None
