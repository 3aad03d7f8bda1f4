"""Which parameters each family of models accepts, and so what is sent for a seat's settings."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from backends.protocol import ModelSpec
from backends.remote.endpoint import Endpoint

ANSWER_TOKENS, THINKING_TOKENS, SERVER_TOKENS = 4096, 32_768, 8192
LEVELS = {"low": "low", "medium": "medium", "high": "high"}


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


OPENAI_ONLY = ("top_k", "min_p")
GEMINI_LEVELS = {"off": "minimal"} | LEVELS
FAMILIES = {
    "openai": (
        (r"gpt-4o", Profile(max_tokens=ANSWER_TOKENS, ceiling=16_384, refuses=OPENAI_ONLY)),
        (r"gpt-4", Profile(max_tokens=ANSWER_TOKENS, ceiling=32_768, refuses=OPENAI_ONLY)),
        (r"o\d($|-)", Profile({"off": "low"} | LEVELS, "no", ceiling=100_000, refuses=OPENAI_ONLY)),
        (r"gpt-5($|-)", Profile({"off": "minimal"} | LEVELS, "no", ceiling=128_000, refuses=OPENAI_ONLY)),
        (r"gpt-\d", Profile({"off": "none"} | LEVELS, "without reasoning", ceiling=128_000, refuses=OPENAI_ONLY)),
    ),
    "gemini": (
        (r"gemma-3", Profile(max_tokens=ANSWER_TOKENS, ceiling=8192, refuses=("system", "json_schema", "min_p"))),
        (
            r"gemma-",
            Profile(
                {"off": "minimal", "low": "minimal", "medium": "high", "high": "high"},
                ceiling=32_768,
                refuses=("min_p",),
            ),
        ),
        (
            r"gemini-2\.5",
            Profile({"off": 0, "low": 1024, "medium": 8192, "high": 24_576}, ceiling=65_536, refuses=("min_p",)),
        ),
        (r"gemini-(3\.5-flash-lite|3\.[6-9]|[4-9])", Profile(GEMINI_LEVELS, "no", ceiling=65_536, refuses=("min_p",))),
        (r"", Profile(GEMINI_LEVELS, ceiling=65_536, refuses=("min_p",))),
    ),
}
UNKNOWN_AT_OPENAI = Profile({"off": "none"} | LEVELS, refuses=OPENAI_ONLY)
COMPATIBLE = Profile({"off": "none"} | LEVELS, max_tokens=SERVER_TOKENS, compatible=True)


def profile_for(model: str, endpoint: Endpoint) -> Profile:
    for pattern, profile in FAMILIES[endpoint.scheme]:
        if re.match(pattern, model.removeprefix("models/")):
            return profile
    return UNKNOWN_AT_OPENAI if endpoint.host == "api.openai.com" else COMPATIBLE


@dataclass(frozen=True)
class Parameters:
    """What goes into a request, by our own names, and the settings that could not be honoured."""

    sent: dict[str, Any]
    dropped: tuple[str, ...]


def choose(spec: ModelSpec, profile: Profile, refused: Collection[str] = ()) -> Parameters:
    """`refused` holds what this model has answered with a 400."""
    effort = profile.efforts.get(spec.reasoning)
    barred, changed = {*profile.refuses, *refused}, []
    if profile.temperature == "no" or (profile.temperature == "without reasoning" and effort != "none"):
        barred |= {"temperature", "top_p"}
    if isinstance(effort, int):
        effort = spec.thinking_budget if spec.thinking_budget and effort else effort
    else:
        barred.add("thinking_budget")
        if effort not in (None, "none", spec.reasoning) and "reasoning" not in barred:
            changed.append(f"reasoning={spec.reasoning} (sent {effort})")
    if not profile.efforts:
        barred.add("reasoning")
    limit = spec.max_tokens or profile.max_tokens
    if profile.ceiling and limit > profile.ceiling:
        changed.append(f"max_tokens={limit} (sent {profile.ceiling})")
        limit = profile.ceiling
    # Ollama reads only max_tokens, and OpenAI's reasoning models only max_completion_tokens.
    limit_names = ("max_tokens", "max_completion_tokens")[:: 1 if profile.compatible else -1]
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
        "chat_template_kwargs": {"enable_thinking": spec.reasoning != "off"} if profile.compatible else None,
        "thinking_budget": spec.thinking_budget,
        "json_schema": spec.json_schema or None,
        next((name for name in limit_names if name not in barred), "max_tokens"): limit,
    }
    wanted = {name: value for name, value in wanted.items() if value is not None}
    sent = {name: value for name, value in wanted.items() if name not in barred}
    return Parameters(sent, (*(name for name in wanted if name in barred), *changed))


BLAME = {
    "reasoning": r"reasoning|thinking|think\b",
    "json_schema": r"schema|response_?format|json mode|mime_?type",
    "system": r"\bsystem\b|system_?instruction|developer instruction",
    "max_completion_tokens": r"max_completion_tokens|max_?output_?tokens",
    "stream": r"\bstream(ing)?\b",
}


def blamed_parameter(sent: Collection[str], *clues: str) -> str | None:
    """The parameter that a 400 is about: the first one named in the first clue that names any."""
    for clue in clues:
        found = {name: re.search(BLAME.get(name, name.replace("_", "_?")), clue, re.I) for name in sent}
        if places := {name: match.start() for name, match in found.items() if match}:
            return min(places, key=places.__getitem__)
    return None
