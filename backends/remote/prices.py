"""What calls cost: by the server's own figure, the user's prices or genai-prices' offline tables.

The first use of the tables is slow.
"""

from contextlib import suppress

from backends.catalogue import resolve
from backends.protocol import ModelSpec, Tariff, Usage
from backends.remote.route import Route
from backends.remote.wire import Draft

STANDARD_TIERS = ("", "default", "auto", "standard", "unspecified", "on_demand")
FLEX_SHARE = 0.5
"""Of the standard price, at both OpenAI and Google."""


def cost_of_call(draft: Draft, route: Route) -> float | None:
    """What a call cost in US dollars, or `None` where that is unknown.

    A server's own figure is the bill. But a gateway also says 0 when someone else bills the call,
    so a 0 never overrules the user's prices.
    """
    has_own_prices = bool(route.spec.input_price or route.spec.output_price)
    if draft.cost or (draft.cost == 0 and not has_own_prices):
        return draft.cost
    if draft.usage is None:
        return None
    asked = route.entry.location
    cost = cost_of(draft.usage, draft.model or asked, route, draft.service_tier)
    if cost is None and draft.model.startswith(asked):  # a dated snapshot newer than the tables
        return cost_of(draft.usage, asked, route, draft.service_tier)
    return cost


def cost_of(usage: Usage, model: str, route: Route, tier: str = "") -> float | None:
    """What these tokens cost in US dollars, or `None` where the price is unknown."""
    spec = route.spec
    if spec.input_price is not None and spec.output_price is not None:
        return (usage.prompt * spec.input_price + usage.output * spec.output_price) / 1e6
    standard = _listed_cost(usage, model, route, "")
    if not standard or tier.lower() in STANDARD_TIERS:
        return standard
    # For a tier that they do not list, the tables silently give the standard price.
    in_tier = _listed_cost(usage, model, route, tier.lower())
    if in_tier != standard:
        return in_tier
    return standard * FLEX_SHARE if tier.lower() == "flex" and not route.is_imitation else None


def _listed_cost(usage: Usage, model: str, route: Route, tier: str) -> float | None:
    import genai_prices

    cached = min(usage.cached, usage.prompt)
    tokens = genai_prices.Usage(
        input_tokens=usage.prompt,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_written, usage.prompt - cached),
        output_tokens=usage.output,
    )
    context = {"service_tier": tier} if tier else None
    with suppress(LookupError):
        price = genai_prices.calc_price(
            tokens, model, provider_api_url=route.endpoint.url, price_context=context
        )
        return float(price.total_price)
    if not route.is_imitation:  # the maker's own model behind a proxy
        with suppress(LookupError):
            price = genai_prices.calc_price(
                tokens, model, provider_id=route.provider.price_id, price_context=context
            )
            return float(price.total_price)
    return None


def tariff_for(spec: ModelSpec) -> Tariff | None:
    entry = resolve(spec.model)
    if entry.is_local:
        return Tariff()
    route = Route.expected(spec)
    model = entry.answered_by or entry.location
    reading, writing = (
        cost_of(usage, model, route) for usage in (Usage(prompt=1000), Usage(output=1000))
    )
    if reading is None or writing is None:
        is_own_server = route.endpoint.is_loopback and route.endpoint.key_variable is None
        return Tariff() if is_own_server else None
    parameters = route.parameters()
    return Tariff(
        reading / 1000, writing / 1000, parameters.asks_for_thinking, parameters.token_limit
    )
