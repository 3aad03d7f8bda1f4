"""Works out the sampling values, thinking and token limits for one seat of a local model.

They come from three sources: the seat's settings, the catalogue's entry, and the GGUF itself.
docs/model-families.md gives the rules as a user sees them.
"""

import math
import re
from collections.abc import Mapping
from operator import not_
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer

from backends.catalogue import Entry
from backends.model_spec import ModelSpec
from backends.protocol import ReplyShape, Unhonoured
from backends.record import Record
from backends.thinking import requested_thinking_budget, unhonoured_by_local_model

TOKENS_FOR_A_KEY = 8
DEFAULT_ANSWER_TOKENS = 1024
TRUNCATION_KEYS = ("top_p", "top_k", "min_p")
"""The samplers that cut off unlikely tokens. Only their values are ever taken from a GGUF."""
THINKING_MODEL_NAME = re.compile(r"think|reason|(?<![a-z0-9])r1(?![a-z0-9])", re.I)
INSTRUCT_MODEL_NAME = re.compile(r"instruct", re.I)
OMIT_IF_EMPTY = Field(exclude_if=not_)
"""Leaves a field out of the run file where it does not apply.

Options are a run's record of its model. On a resume, a key that the record lacks would be taken
for a change in how the seat is treated.
"""

ThinkingStart = Literal["forced", "skipped", "left to the model"]


class Traits(Record):
    """What a GGUF's metadata and chat template show about how the model writes."""

    name: str = ""
    can_think: bool | None = False
    """It is `None` if the template has thinking marks, but only to strip them from earlier turns.

    That proves nothing, since the templates of models that cannot think often do the same.
    """
    opens_thinking: bool = False
    """Whether the template itself writes the opening mark."""
    has_switch: bool = False
    """Whether the template can turn thinking off."""
    efforts: dict[str, str] = Field(default_factory=dict)
    """The `reasoning_effort` to give the template for each value of the `reasoning` setting."""
    thinking_instructions: str = ""
    """The template's default system prompt, if the model needs that in order to think."""
    template_date: str = ""
    """The fixed date that the template is given, if it prints today's date."""
    suppressed_tokens: int = 0
    """How many tokens the GGUF says must never be sampled."""
    sampling: dict[str, str] = Field(default_factory=dict)
    """The GGUF's `general.sampling` values, as text."""


class Options(Record):
    """The values in force for one seat. They are sent to the worker and written to the run file."""

    temperature: float
    top_p: float
    top_k: int
    min_p: float
    thinking_budget: int
    """The most tokens of thinking. It is 0 if the model is not to think."""
    max_tokens: int
    """The most tokens of thinking and answer together."""
    grammar: bool
    justification_limit: int | None
    """The most characters that the grammar allows in the answer's text field."""
    thinking_start: Annotated[ThinkingStart | None, OMIT_IF_EMPTY] = None
    """What we do about the opening mark. It is `None` if nothing has to be done."""
    reasoning_effort: Annotated[str, OMIT_IF_EMPTY] = ""
    thinking_instructions: Annotated[str, OMIT_IF_EMPTY] = ""
    template_date: Annotated[str, OMIT_IF_EMPTY] = ""
    suppressed_tokens: Annotated[int, OMIT_IF_EMPTY] = 0
    from_file: Annotated[str, OMIT_IF_EMPTY] = ""
    """The GGUF's own sampling values that are in force, such as "top_k 20"."""
    unused_from_file: Annotated[str, OMIT_IF_EMPTY] = ""
    """The GGUF's own sampling values that we do not apply, such as "temp 0.6"."""
    unhonoured: Annotated[tuple[Unhonoured, ...], PlainSerializer(list), OMIT_IF_EMPTY] = ()
    """The seat's settings that this model cannot follow."""

    @classmethod
    def resolve(cls, spec: ModelSpec, entry: Entry, traits: Traits) -> Self:
        """Combine a seat's settings with the model's catalogue entry and the traits of its file."""
        can_think = _can_think(entry, traits)
        budget = 0 if can_think is False else requested_thinking_budget(spec)
        answer_tokens = entry.max_tokens or DEFAULT_ANSWER_TOKENS
        max_tokens = spec.max_tokens or budget + answer_tokens
        # Thinking must leave the answer its usual room, or half the tokens if they are few.
        max_budget = max(max_tokens - DEFAULT_ANSWER_TOKENS, max_tokens // 2)
        budget = min(budget, max_budget)
        return cls(
            **_sampling_fields(spec, entry, traits.sampling),
            thinking_budget=budget,
            max_tokens=max_tokens,
            grammar=spec.grammar,
            justification_limit=entry.justification_limit if spec.grammar else None,
            thinking_start=_thinking_start(can_think, traits, budget),
            reasoning_effort=traits.efforts.get(spec.reasoning, ""),
            thinking_instructions=traits.thinking_instructions if budget else "",
            template_date=traits.template_date,
            suppressed_tokens=traits.suppressed_tokens,
            unhonoured=unhonoured_by_local_model(spec, budget),
        )

    def with_room_for(self, shape: ReplyShape | None) -> Self:
        """Return the options with tokens to spare for the extra texts of a reply.

        A long text would otherwise cut off the answer that it follows. Digits take a token each, so
        one is allowed for each character, and a few for the key.
        """
        extra_texts = shape.extra_texts if shape else ()
        spare_tokens = sum(extra.max_characters + TOKENS_FOR_A_KEY for extra in extra_texts)
        return self.model_copy(update={"max_tokens": self.max_tokens + spare_tokens})

    @property
    def answer_tokens(self) -> int:
        """The tokens that are left for the answer if the thinking uses its whole budget."""
        return self.max_tokens - self.thinking_budget


def _can_think(entry: Entry, traits: Traits) -> bool | None:
    """Return whether the model can think, or `None` if that is left for its first token to show.

    The catalogue decides first, then the chat template, and then the model's name.
    """
    if "thinks" in entry.model_fields_set:
        return entry.thinks
    if traits.can_think:
        return True

    # Marks in the template and a telling name are each only a hint. Together they settle it.
    names = f"{traits.name} {PurePath(entry.location).name}"
    has_marks = traits.can_think is None
    if THINKING_MODEL_NAME.search(names):
        return True if has_marks else None
    if has_marks and not INSTRUCT_MODEL_NAME.search(names):
        return None
    return False


def _thinking_start(can_think: bool | None, traits: Traits, budget: int) -> ThinkingStart | None:
    """Return what must be done about the opening mark, or `None` if nothing must."""
    if can_think is None:
        return "left to the model"
    if not can_think or traits.opens_thinking:
        return None
    if budget:
        return "forced"
    if traits.has_switch:
        return None
    return "skipped"


def _sampling_fields(
    spec: ModelSpec, entry: Entry, file_values: Mapping[str, str]
) -> dict[str, Any]:
    """Return the fields of `Options` that concern sampling.

    Each of top-p, top-k and min-p is the seat's, or else the catalogue's, or else the file's. The
    temperature is always the seat's, since it is part of the experiment's design.
    """
    fields: dict[str, Any] = {"temperature": spec.temperature}
    used_from_file = []
    unused = {key: text for key, text in file_values.items() if key not in TRUNCATION_KEYS}
    if _parse_number(unused.get("temp", "")) == spec.temperature:
        del unused["temp"]

    for key in TRUNCATION_KEYS:
        seat_value = getattr(spec, key)
        if seat_value is not None:
            fields[key] = seat_value
            continue
        # An entry that does not set the key has a default that cuts nothing.
        fields[key] = getattr(entry, key)
        if key in entry.model_fields_set or key not in file_values:
            continue
        file_value = _parse_truncation_value(key, file_values[key])
        if file_value is None:
            unused[key] = file_values[key]
        elif file_value != fields[key]:
            fields[key] = file_value
            used_from_file.append(f"{key} {file_value:g}")

    fields["from_file"] = ", ".join(used_from_file)
    fields["unused_from_file"] = ", ".join(f"{key} {text}" for key, text in unused.items())
    return fields


def _parse_number(text: str) -> float:
    """Return the number in `text`, or NaN, which equals nothing and passes no validation."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _parse_truncation_value(key: str, text: str) -> float | None:
    """Return a GGUF's value of top-p, top-k or min-p, or `None` if no seat could have set it."""
    if key == "top_k" and text == "-1":
        return 0  # llama.cpp's way and ours to say that top-k cuts nothing
    value = _parse_number(text)
    try:
        ModelSpec.model_validate({"model": "any", key: value})
    except ValueError:
        return None
    return value
