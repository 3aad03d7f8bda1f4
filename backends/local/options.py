"""The sampling values, thinking and token limits in force for one seat of a local model."""

import math
import re
from collections.abc import Mapping
from operator import not_
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer

from backends.catalogue import Entry
from backends.protocol import ModelSpec, Record, Unhonoured
from backends.thinking import budget_asked, unheeded

ANSWER_ROOM = 1024
CUTS = ("top_p", "top_k", "min_p")
NAMED_A_THINKER = re.compile(r"think|reason|(?<![a-z0-9])r1(?![a-z0-9])", re.I)
NAMED_A_PLAIN_MODEL = re.compile(r"instruct", re.I)
IF_USED = Field(exclude_if=not_)
"""Options are a run's record of its model, in which a new key reads as a change of treatment."""

ThinkingStart = Literal["forced", "skipped", "left to the model"]


class Traits(Record):
    """What a model's file says about how it writes."""

    name: str = ""
    can_think: bool | None = False
    """`None` if the template only tidies away earlier thinking, as non-thinkers' often do too."""
    opens_thinking: bool = False
    """Whether the template writes the opening mark."""
    has_switch: bool = False
    """Whether the template can turn thinking off."""
    efforts: dict[str, str] = Field(default_factory=dict)
    thinking_instructions: str = ""
    template_date: str = ""
    suppressed_tokens: int = 0
    sampling: dict[str, str] = Field(default_factory=dict)
    """Its `general.sampling` keys."""


class Options(Record):
    temperature: float
    top_p: float
    top_k: int
    min_p: float
    thinking_budget: int
    max_tokens: int
    grammar: bool
    justification_limit: int | None
    thinking_start: Annotated[ThinkingStart | None, IF_USED] = None
    """What is done about the opening mark, where the template does not see to it."""
    reasoning_effort: Annotated[str, IF_USED] = ""
    thinking_instructions: Annotated[str, IF_USED] = ""
    template_date: Annotated[str, IF_USED] = ""
    suppressed_tokens: Annotated[int, IF_USED] = 0
    from_file: Annotated[str, IF_USED] = ""
    """The sampling values in force that are the GGUF's own."""
    unused_from_file: Annotated[str, IF_USED] = ""
    unhonoured: Annotated[tuple[Unhonoured, ...], PlainSerializer(list), IF_USED] = ()

    @classmethod
    def resolve(cls, spec: ModelSpec, entry: Entry, traits: Traits) -> Self:
        can_think = _can_think(entry, traits)
        budget = 0 if can_think is False else budget_asked(spec)
        max_tokens = spec.max_tokens or budget + (entry.max_tokens or ANSWER_ROOM)
        # Thinking ends early enough to leave the answer room within the limit.
        budget = min(budget, max(max_tokens - ANSWER_ROOM, max_tokens // 2))
        return cls(
            **_sampling(spec, entry, traits.sampling),
            thinking_budget=budget,
            max_tokens=max_tokens,
            grammar=spec.grammar,
            justification_limit=entry.justification_limit if spec.grammar else None,
            thinking_start=_thinking_start(can_think, traits, budget),
            reasoning_effort=traits.efforts.get(spec.reasoning, ""),
            thinking_instructions=traits.thinking_instructions if budget else "",
            template_date=traits.template_date,
            suppressed_tokens=traits.suppressed_tokens,
            unhonoured=unheeded(spec, budget),
        )

    @property
    def answer_tokens(self) -> int:
        return self.max_tokens - self.thinking_budget


def _can_think(entry: Entry, traits: Traits) -> bool | None:
    """By the catalogue, the template or the name, in that order. `None` if they leave a doubt."""
    if "thinks" in entry.model_fields_set:
        return entry.thinks
    if traits.can_think:
        return True
    names = f"{traits.name} {PurePath(entry.location).name}"
    has_marks = traits.can_think is None
    if NAMED_A_THINKER.search(names):
        return True if has_marks else None
    return None if has_marks and not NAMED_A_PLAIN_MODEL.search(names) else False


def _thinking_start(can_think: bool | None, traits: Traits, budget: int) -> ThinkingStart | None:
    if can_think is None:
        return "left to the model"
    if not can_think or traits.opens_thinking:
        return None
    if budget:
        return "forced"
    return None if traits.has_switch else "skipped"


def _sampling(spec: ModelSpec, entry: Entry, in_file: Mapping[str, str]) -> dict[str, Any]:
    """Each cut is the seat's, or else the catalogue's, or else the file's.

    A seat always has a temperature, which is part of the experiment's design.
    """
    values = {"temperature": spec.temperature}
    used = []
    unused = {key: text for key, text in in_file.items() if key not in CUTS}
    if _number(unused.get("temp", "")) == spec.temperature:
        del unused["temp"]
    for key in CUTS:
        values[key] = getattr(entry, key) if getattr(spec, key) is None else getattr(spec, key)
        if key in in_file and getattr(spec, key) is None and key not in entry.model_fields_set:
            if (value := _cut(key, in_file[key])) is None:
                unused[key] = in_file[key]
            elif value != values[key]:
                values[key] = value
                used.append(f"{key} {value:g}")
    return values | {
        "from_file": ", ".join(used),
        "unused_from_file": ", ".join(f"{key} {text}" for key, text in unused.items()),
    }


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _cut(key: str, text: str) -> float | None:
    """A file's value, if a seat could have set it. For llama.cpp a top-k of -1 cuts nothing."""
    value = 0 if (key, text) == ("top_k", "-1") else _number(text)
    try:
        ModelSpec.model_validate({"model": "any", key: value})
    except ValueError:
        return None
    return value
