"""What calls cost, from genai-prices' offline tables unless the user gives a price.

The first use is slow.
"""

from backends.catalogue import resolve
from backends.protocol import ModelSpec, Tariff, Usage
from backends.remote.access import endpoint_for, profile_for
from backends.remote.endpoint import Endpoint
from backends.remote.provider import PROVIDERS


def cost_of(usage: Usage, model: str, spec: ModelSpec, endpoint: Endpoint) -> float | None:
    """In US dollars, or `None` where the price is unknown."""
    if spec.input_price is not None and spec.output_price is not None:
        return (usage.prompt * spec.input_price + usage.output * spec.output_price) / 1e6
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.prompt,
        cache_read_tokens=min(usage.cached, usage.prompt),
        output_tokens=usage.output,
    )
    try:
        return float(
            genai_prices.calc_price(tokens, model, provider_api_url=endpoint.url).total_price
        )
    except LookupError:
        if profile_for(model, endpoint).compatible:
            return None
    try:  # the maker's own model behind a proxy
        return float(
            genai_prices.calc_price(
                tokens, model, provider_id=PROVIDERS[endpoint.scheme].price_id
            ).total_price
        )
    except LookupError:
        return None


def tariff_for(spec: ModelSpec) -> Tariff | None:
    entry = resolve(spec.model)
    if entry.is_local:
        return Tariff()
    endpoint = endpoint_for(spec)
    model = entry.answered_by or entry.location
    reading, writing = (
        cost_of(usage, model, spec, endpoint) for usage in (Usage(prompt=1000), Usage(output=1000))
    )
    if reading is None or writing is None:
        is_own_server = endpoint.is_loopback and endpoint.key_variable is None
        return Tariff() if is_own_server else None
    profile = profile_for(entry.location, endpoint)
    thinks = profile.efforts.get(spec.reasoning) not in (None, "none", "minimal", 0)
    return Tariff(reading / 1000, writing / 1000, thinks, spec.max_tokens or profile.max_tokens)
