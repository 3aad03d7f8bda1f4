"""What really shaped a model's replies, whatever its seat's settings say.

Two seats with equal effects are one treatment, even if they were set differently.
"""

from collections.abc import Iterable, Mapping

from backends.protocol import Identity, Unhonoured

TRANSPORT = ("stream", "stream_options", "max_completion_tokens")
"""Parameters whose absence cannot change a reply."""
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
CARRIED_BY_PARAMETERS = (
    *("temperature", "top_p", "top_k", "min_p", "reasoning", "thinking_budget", "max_tokens"),
    *("json_schema", "upstream"),
)
ONLY_LOCAL = ("grammar", "low_memory", "cache_type", "window_cache")
LOCAL_OPTIONS = (
    *("temperature", "top_p", "top_k", "min_p", "thinking_budget", "max_tokens"),
    *("reasoning_effort", "thinking_start"),
)


def effect_of(
    settings: Mapping[str, str], identity: Identity, unhonoured: Iterable[Unhonoured]
) -> tuple[tuple[str, str], ...]:
    """A seat's settings, with the values that took effect in place of those that were asked for."""
    effect: dict[str, object] = dict(settings)
    parameters = identity.get("parameters")
    if isinstance(parameters, dict):  # a model behind an API
        for name in (*CARRIED_BY_PARAMETERS, *ONLY_LOCAL):
            effect.pop(name, None)
        for name, value in parameters.items():
            if name in TOKEN_LIMITS:
                effect["max_tokens"] = value
            elif name not in TRANSPORT:
                effect[name] = value
    elif "thinking_budget" in identity:  # a local model, for which `reasoning` becomes a budget
        for name in CARRIED_BY_PARAMETERS:
            effect.pop(name, None)
        effect |= {name: identity[name] for name in LOCAL_OPTIONS if name in identity}
    for entry in unhonoured:
        if entry.used is None:
            effect.pop(entry.setting, None)
        elif entry.setting in effect:
            effect[entry.setting] = entry.used
    if settings.get("max_tokens") == "default":  # our own limit gives way to the server's
        effect.pop("max_tokens", None)
    return tuple((name, _spelt_alike(effect[name])) for name in sorted(effect))


def _spelt_alike(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
