"""Which parameters a model accepts, and so what is sent for a seat's settings."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from backends.protocol import ModelSpec

ANSWER_TOKENS = 4096
THINKING_TOKENS = 32_768
SERVER_TOKENS = 8192
SMALLEST_LIMIT = 512
LIMIT_NAMES = ("max_tokens", "max_completion_tokens")
LEVELS = {"low": "low", "medium": "medium", "high": "high"}
LADDERS: tuple[tuple[str | int, ...], ...] = (("none", "minimal", *LEVELS), (0, 128, 512))


@dataclass(frozen=True)
class Profile:
    efforts: Mapping[str, str | int] = field(default_factory=dict)
    """What to send for each `reasoning`. Empty for a model that cannot think."""
    temperature: Literal["yes", "no", "without reasoning"] = "yes"
    max_tokens: int = THINKING_TOKENS
    ceiling: int | None = None
    refuses: tuple[str, ...] = ()
    compatible: bool = False
    """Another maker's server, whose defaults are not the paper's."""


@dataclass(frozen=True)
class Parameters:
    """What goes into a request, by our own names, and the settings that could not be honoured."""

    sent: dict[str, Any]
    dropped: tuple[str, ...]


def choose(spec: ModelSpec, profile: Profile, refused: Collection[str] = ()) -> Parameters:
    """`refused` holds what the model has turned down: parameters, and `name=value`."""
    effort = _effort(spec, profile, refused)
    barred = {*profile.refuses, *refused}
    changed = []
    if effort is None and profile.efforts:
        barred.add("reasoning")
        effort = spec.reasoning
    if profile.temperature == "no" or (
        profile.temperature == "without reasoning" and effort != "none"
    ):
        barred |= {"temperature", "top_p"}
    if isinstance(effort, int):
        if spec.reasoning != "off":
            effort = spec.thinking_budget or effort
        elif effort and "reasoning" not in barred:
            changed.append(f"reasoning=off (sent {effort})")
    else:
        barred.add("thinking_budget")
        if effort not in (None, "none", spec.reasoning) and "reasoning" not in barred:
            changed.append(f"reasoning={spec.reasoning} (sent {effort})")
    if not profile.efforts:
        barred.add("reasoning")
    asked = spec.max_tokens or profile.max_tokens
    limit = min(asked, profile.ceiling or asked)
    while f"max_tokens={limit}" in refused:
        limit //= 2
    if limit != asked:
        changed.append(f"max_tokens={asked} (sent {limit})")
    # Ollama reads only max_tokens, and OpenAI's reasoning models only max_completion_tokens.
    limit_names = LIMIT_NAMES if profile.compatible else LIMIT_NAMES[::-1]
    wanted = {
        "system": True,
        "seed": True,
        "stream": True,
        "stream_options": True,
        "temperature": spec.temperature if profile.compatible or spec.temperature != 1 else None,
        "top_p": spec.top_p,
        "top_k": spec.top_k,
        "min_p": spec.min_p,
        "reasoning": effort if profile.efforts or spec.reasoning == "off" else spec.reasoning,
        "chat_template_kwargs": {"enable_thinking": spec.reasoning != "off"}
        if profile.compatible
        else None,
        "thinking_budget": spec.thinking_budget,
        "json_schema": spec.json_schema or None,
        next((name for name in limit_names if name not in barred), "max_tokens"): limit,
    }
    wanted = {name: value for name, value in wanted.items() if value is not None}
    sent = {name: value for name, value in wanted.items() if name not in barred}
    return Parameters(sent, (*(name for name in wanted if name in barred), *changed))


def _effort(spec: ModelSpec, profile: Profile, refused: Collection[str]) -> str | int | None:
    """A model that cannot stop thinking gets the least that it takes.

    If it takes none, the parameter is dropped.
    """
    effort = profile.efforts.get(spec.reasoning)
    ladder = next((steps for steps in LADDERS if effort in steps), ())
    rungs = ladder[ladder.index(effort) :] if ladder else (effort,)
    return next((rung for rung in rungs if f"reasoning={rung}" not in refused), None)
