"""Works out what calls cost, in US dollars.

The sources are, in this order: the server's own figure, the seat's prices, and the offline tables
of the genai-prices package. The first use of those tables is slow.
"""

from contextlib import suppress
from dataclasses import replace

from backends.catalogue import resolve
from backends.model_spec import ModelSpec
from backends.protocol import CostRange, Tariff, Usage
from backends.remote import flex
from backends.remote.route import Route
from backends.remote.wire import Draft

STANDARD_TIERS = ("", "default", "auto", "standard", "unspecified", "on_demand")
SAMPLE_TOKENS = 1000
"""A price per token is found by pricing a call of this size."""


def cost_of_call(draft: Draft, route: Route) -> float | None:
    """Return what a call cost, or `None` if that is unknown.

    The tier that the reply names decides the price. If it names none, the one asked for does.
    """
    return _cost_in_tier(draft, route, draft.service_tier or _tier_asked_for(route))


def range_if_tier_is_unknown(draft: Draft, route: Route) -> CostRange | None:
    """Return the costs in the flex and the standard tier, if a flex call's reply names no tier.

    A proxy may have dropped the tier from the request as well as from the reply.
    """
    if draft.service_tier or not _tier_asked_for(route):
        return None
    least = _cost_in_tier(draft, route, flex.FLEX)
    most = _cost_in_tier(draft, route, tier="")
    if least is None or most is None or least == most:
        return None
    return CostRange(least=least, most=most)


def uses_flex(spec: ModelSpec) -> bool:
    """Return whether a seat asks for the flex tier, and its model is expected to have one."""
    if spec.service_tier != flex.FLEX or resolve(spec.model).is_local:
        return False
    return flex.is_sent(Route.expected(spec).parameters().sent)


def _tier_asked_for(route: Route) -> str:
    return flex.FLEX if flex.is_sent(route.parameters().sent) else ""


def _cost_in_tier(draft: Draft, route: Route, tier: str) -> float | None:
    if draft.cost:
        return draft.cost
    # A gateway also reports 0 when someone else bills the call, so the seat's prices overrule a 0.
    seat_has_prices = bool(route.spec.input_price or route.spec.output_price)
    if draft.cost == 0 and not seat_has_prices:
        return draft.cost
    if draft.usage is None:
        return None

    requested_model = route.entry.location
    cost = _cost_of_usage(draft.usage, draft.model or requested_model, route, tier)
    if cost is None and draft.model.startswith(requested_model):
        # The reply names a dated snapshot of the model that is newer than the tables.
        return _cost_of_usage(draft.usage, requested_model, route, tier)
    return cost


def tariff_for(spec: ModelSpec) -> Tariff | None:
    """Return a seat's prices per token, or `None` if they are unknown. No server is called."""
    entry = resolve(spec.model)
    if entry.is_local:
        return Tariff()

    route = Route.expected(spec)
    model = entry.answered_by or entry.location
    tier = _tier_asked_for(route)

    def price(sample: Usage) -> float | None:
        cost = _cost_of_usage(sample, model, route, tier)
        return None if cost is None else cost / SAMPLE_TOKENS

    input_price = price(Usage(prompt=SAMPLE_TOKENS))
    output_price = price(Usage(output=SAMPLE_TOKENS))
    if input_price is None or output_price is None:
        # A server on this machine that takes no key is assumed to be the user's own, and free.
        is_free = route.endpoint.is_loopback and route.endpoint.key_variable is None
        return Tariff() if is_free else None

    parameters = route.parameters()
    tariff = Tariff(
        input=input_price,
        output=output_price,
        thinks=parameters.asks_for_thinking,
        max_tokens=parameters.token_limit,
    )
    if "cache_control" in parameters.sent:
        tariff = replace(
            tariff,
            cache_read=price(Usage(prompt=SAMPLE_TOKENS, cached=SAMPLE_TOKENS)),
            cache_write=price(Usage(prompt=SAMPLE_TOKENS, cache_written=SAMPLE_TOKENS)),
        )
    if tier:
        tariff = replace(tariff, standard_factor=1 / flex.PRICE_FACTOR)
    return tariff


def _cost_of_usage(usage: Usage, model: str, route: Route, tier: str) -> float | None:
    """Return what these tokens cost by the seat's prices or the tables, or `None` if unknown."""
    tier = tier.lower()
    spec = route.spec
    if spec.input_price is not None and spec.output_price is not None:
        reads, writes = _cache_counts(usage)
        factors = route.provider.cache_factors
        plain = usage.prompt - reads - writes
        prompt = plain + reads * factors.read + writes * factors.write
        cost = (prompt * spec.input_price + usage.output * spec.output_price) / 1e6
        # A seat that does not ask for flex has given the prices of whatever tier it gets.
        if tier == flex.FLEX and _tier_asked_for(route):
            return cost * flex.PRICE_FACTOR
        return cost

    standard_cost = _cost_from_tables(usage, model, route, tier="")
    if not standard_cost or tier in STANDARD_TIERS:
        return standard_cost

    # For a tier that they do not list, the tables silently give the standard price.
    tier_cost = _cost_from_tables(usage, model, route, tier)
    if tier_cost != standard_cost:
        return tier_cost
    if tier == flex.FLEX and not route.is_third_party:
        return standard_cost * flex.PRICE_FACTOR
    return None


def _cache_counts(usage: Usage) -> tuple[int, int]:
    """Return the tokens that were read from the cache, and those written to it.

    Both are parts of the prompt, but a server's counts may add up to more.
    """
    reads = min(usage.cached, usage.prompt)
    return reads, min(usage.cache_written, usage.prompt - reads)


def _cost_from_tables(usage: Usage, model: str, route: Route, tier: str) -> float | None:
    import genai_prices

    cache_reads, cache_writes = _cache_counts(usage)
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
