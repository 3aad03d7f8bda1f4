"""The settings that really shaped a model's replies, as opposed to those that the user asked for.

A backend may drop a setting, replace its value or fill in a default. So two seats that were set
differently can have the same effective settings, and are then one treatment.
"""

from collections.abc import Iterable, Mapping

from backends.protocol import Identity, Unhonoured

TRANSPORT_PARAMETERS = (
    "stream",
    "stream_options",
    "max_completion_tokens",
    "cache_control",
    "service_tier",
)
"""Request parameters that a server can reject without any effect on its reply."""

TOKEN_LIMIT_PARAMETERS = ("max_tokens", "max_completion_tokens")
"""The names that APIs have for the longest allowed reply."""

SAMPLING_SETTINGS = ("temperature", "top_p", "top_k", "min_p", "thinking_budget", "max_tokens")

RESOLVED_BY_BACKEND = (
    *SAMPLING_SETTINGS,
    "reasoning",
    "json_schema",
    "upstream",
    "thinking_summary",
)
"""Settings that count only through the values that the backend reports in the model's identity."""

LOCAL_ONLY_SETTINGS = ("grammar", "low_memory", "cache_type", "window_cache")

LOCAL_IDENTITY_KEYS = (*SAMPLING_SETTINGS, "reasoning_effort", "thinking_start")
"""The values in a local model's identity that shape its replies."""


def effect_of(
    settings: Mapping[str, str], identity: Identity, unhonoured: Iterable[Unhonoured]
) -> tuple[tuple[str, str], ...]:
    """Return a seat's effective settings, as (name, value) pairs in order of name.

    `settings` are as the user gave them, `identity` is the backend's account of what it uses, and
    `unhonoured` lists what turned out not to take effect.
    """
    effective: dict[str, object] = dict(settings)

    # Put the backend's values in place of the user's.
    parameters = identity.get("parameters")
    if isinstance(parameters, dict):  # a model behind an API
        for name in (*RESOLVED_BY_BACKEND, *LOCAL_ONLY_SETTINGS):
            effective.pop(name, None)
        for name, value in parameters.items():
            if name in TOKEN_LIMIT_PARAMETERS:
                effective["max_tokens"] = value
            elif name not in TRANSPORT_PARAMETERS:
                effective[name] = value
    elif "thinking_budget" in identity:  # a local model, for which `reasoning` becomes a budget
        for name in RESOLVED_BY_BACKEND:
            effective.pop(name, None)
        effective |= {name: identity[name] for name in LOCAL_IDENTITY_KEYS if name in identity}

    # Drop or replace what the model did not go by.
    for deviation in unhonoured:
        if deviation.used is None:
            effective.pop(deviation.setting, None)
        elif deviation.setting in effective:
            effective[deviation.setting] = deviation.used

    # A limit that the user did not set is our own default, which gives way to the server's.
    if settings.get("max_tokens") == "default":
        effective.pop("max_tokens", None)
    return tuple((name, _as_text(effective[name])) for name in sorted(effective))


def _as_text(value: object) -> str:
    """Write a value so that equal numbers, such as 1.0 and 1, give the same text."""
    return f"{value:.12g}" if isinstance(value, float) else str(value)
