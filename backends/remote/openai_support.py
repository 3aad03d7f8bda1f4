"""Which parameters the models behind OpenAI's API accept, and which they silently ignore."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from backends.protocol import Unhonoured
from backends.remote.claude import is_claude, is_claude_without_sampling
from backends.remote.parameters import DEFAULT_TEMPERATURE, sent_but_ignored
from backends.remote.wire import Draft

IGNORED_BY_OLLAMA = ("top_k", "min_p", "chat_template_kwargs")
IGNORED_BY_ANTHROPIC = (
    "seed",
    "top_k",
    "min_p",
    "reasoning",
    "chat_template_kwargs",
    "json_schema",
)
ANTHROPIC_MAX_TEMPERATURE = 1


class ModelFamily(NamedTuple):
    """What a family of OpenAI's models accepts."""

    lowest_level: str | None
    """The lowest level of reasoning that the models take, or `None` if they cannot reason."""
    takes_temperature: Literal["always", "never", "without reasoning"]
    token_ceiling: int | None
    """The most output tokens that the models can be asked for, if that is known."""

    def takes_temperature_at(self, level: object) -> bool:
        """Return whether the models take `temperature` and `top_p` at this level of reasoning."""
        if self.takes_temperature == "without reasoning":
            return level == "none"
        return self.takes_temperature == "always"


FAMILIES = {
    r"gpt-3": ModelFamily(None, "always", 4096),
    r"gpt-4o|gpt-5-chat": ModelFamily(None, "always", 16_384),
    r"gpt-4": ModelFamily(None, "always", 32_768),
    r"o\d($|-)": ModelFamily("low", "never", 100_000),
    r"gpt-5($|-)": ModelFamily("minimal", "never", 128_000),
    r"gpt-\d": ModelFamily("none", "without reasoning", 128_000),
}
"""The keys are patterns for the start of a model's name. The first that matches is used."""
UNKNOWN_FAMILY = ModelFamily("none", "always", None)
WITHOUT_FLEX = re.compile(r"gpt-[34]|gpt-5-(chat|pro)|o1|o3-(mini|pro)")
"""Matches the start of the names of the models that have no flex tier."""


def family_of(model: str) -> ModelFamily | None:
    """Return the family of one of OpenAI's models, or `None` for any other name."""
    for pattern, family in FAMILIES.items():
        if re.match(pattern, model):
            return family
    return None


def ignored_according_to_reply(
    sent: Mapping[str, Any], draft: Draft, headers: Mapping[str, str]
) -> list[Unhonoured]:
    """Return the sent parameters that had no effect, judging by who turns out to have answered.

    The address of a proxy or a gateway does not show what is behind it, but the reply often does.
    """
    names: list[str] = []
    # Ollama gets here only behind a proxy that hides its own API.
    if draft.fingerprint == "fp_ollama":
        names += IGNORED_BY_OLLAMA
    # A server that names no provider is no gateway, so it cannot be told which one to use.
    if not draft.served_by:
        names.append("upstream")

    # A gateway drops what OpenAI itself would refuse.
    bare_name = draft.model.rpartition("/")[2]
    family = family_of(bare_name)
    if family:
        names += ["top_k", "min_p"]
        if not family.lowest_level:
            names += ["reasoning", "chat_template_kwargs"]
        if not family.takes_temperature_at(sent.get("reasoning")):
            names += ["temperature", "top_p"]

    is_from_anthropic = _came_from_anthropic(draft, headers)
    if is_from_anthropic:
        names += IGNORED_BY_ANTHROPIC
    elif is_claude(bare_name):  # Claude takes no seed, through any API.
        names.append("seed")

    temperature = sent.get("temperature", DEFAULT_TEMPERATURE)
    if is_claude_without_sampling(bare_name):
        names += ["top_p", "top_k", "min_p"]
        if temperature != DEFAULT_TEMPERATURE:
            names.append("temperature")

    ignored = sent_but_ignored(names, sent)
    is_capped = is_from_anthropic and temperature > ANTHROPIC_MAX_TEMPERATURE
    if is_capped and "temperature" not in names:
        capped = Unhonoured(
            setting="temperature", asked=temperature, used=ANTHROPIC_MAX_TEMPERATURE, ignored=True
        )
        ignored.append(capped)
    return ignored


def note_on_anthropic(draft: Draft, headers: Mapping[str, str]) -> list[str]:
    """Return advice for the user if Anthropic's OpenAI-compatible endpoint answered."""
    if not _came_from_anthropic(draft, headers):
        return []
    return [
        "Anthropic's OpenAI-compatible endpoint ignores reasoning and json_schema, and caches "
        f"nothing. For those, name the model as anthropic:{draft.model or 'MODEL'}."
    ]


def _came_from_anthropic(draft: Draft, headers: Mapping[str, str]) -> bool:
    """Return whether Anthropic's OpenAI-compatible endpoint answered, perhaps through a proxy.

    A gateway that translates the call for Anthropic's own API is different: it does pass on
    reasoning and a schema. It shows itself by its headers, by naming the provider, or by counting
    reasoning tokens.
    """
    if any(name.startswith("anthropic-") for name in headers):
        return True
    is_litellm = any(name.startswith("x-litellm") for name in headers)
    counts_reasoning = bool(draft.usage and draft.usage.reasoning)
    is_translated = is_litellm or bool(draft.served_by) or counts_reasoning
    return draft.model.startswith("claude-") and not is_translated
