"""The marks that models put around their thinking, and how much of it they are allowed.

The reply reader and the local worker both go by the marks in families.toml.
"""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from backends.protocol import Completion, ModelSpec, Unhonoured

BUDGETS = {"off": 0, "low": 1024, "medium": 4096, "high": 16384}
"""The tokens that a local model may think in, for each `reasoning`."""


class Marks(NamedTuple):
    opening: str
    closing: str
    opening_variants: str = "(?!)"
    """A pattern for what servers and sloppy models make of the opening.

    The same goes for the closing.
    """
    closing_variants: str = "(?!)"
    native: bool = True
    """Whether a chat template that has them belongs to a model that may think in them."""

    @property
    def opening_pattern(self) -> str:
        return f"(?i:{re.escape(self.opening)})|{self.opening_variants}"

    @property
    def closing_pattern(self) -> str:
        return f"(?i:{re.escape(self.closing)})|{self.closing_variants}"


TABLES = tomllib.loads(Path(__file__).with_name("families.toml").read_text("utf-8"))
NAMED_MARKS = {name: Marks(**table) for name, table in TABLES["marks"].items()}
MARKS = tuple(NAMED_MARKS.values())
NATIVE = tuple(marks for marks in MARKS if marks.native)

_OPENINGS = [re.compile(marks.opening_pattern) for marks in MARKS]
_CLOSINGS = [re.compile(marks.closing_pattern) for marks in MARKS]
_OPENING = "|".join(each.pattern for each in _OPENINGS)
_CLOSING = "|".join(each.pattern for each in _CLOSINGS)
_JSON_STRING = r'[:,\[]\s*+"(?:[^"\\]|\\.)*+"(?=\s*[,}\]])'
_ANY_MARK = re.compile(f"{_CLOSING}|{_OPENING}")
_MARK_OR_STRING = re.compile(
    f"(?P<closing>{_CLOSING})|(?P<opening>{_OPENING})|{_JSON_STRING}", re.S
)
_BARE_OBJECT = re.compile(r"\s*(```\w*)?\s*\{.*\}\s*(```)?\s*", re.S)
_END_TOKENS = re.compile(r"(\s|<\|\w+\|>|</s>)*+")


class Parts(NamedTuple):
    thinking: str
    answer: str
    afterthought: str = ""
    """The part of `thinking` that came after the answer, and so may take it back."""


def marks_of(chat_template: str) -> Marks | None:
    """The marks in which a model with this template thinks, if it does."""
    known = (
        marks
        for marks in NATIVE
        if marks.opening in chat_template or marks.closing in chat_template
    )
    return next(known, None)


def budget_asked(spec: ModelSpec) -> int:
    return 0 if spec.reasoning == "off" else spec.thinking_budget or BUDGETS[spec.reasoning]


def unheeded(spec: ModelSpec, budget: int) -> tuple[Unhonoured, ...]:
    """The settings that a local model with `budget` tokens to think in does not honour.

    The default `reasoning` asks only that a model think if it can, so it is never listed.
    """
    unhonoured = [Unhonoured(setting="json_schema")] if spec.json_schema else []
    is_chosen = spec.reasoning not in ("off", ModelSpec.model_fields["reasoning"].default)
    if not budget:
        if is_chosen:
            unhonoured.append(Unhonoured(setting="reasoning"))
        if spec.thinking_budget:
            unhonoured.append(Unhonoured(setting="thinking_budget"))
    elif spec.thinking_budget and budget < spec.thinking_budget:
        unhonoured.append(
            Unhonoured(setting="thinking_budget", asked=spec.thinking_budget, used=budget)
        )
    elif is_chosen and budget < budget_asked(spec):
        unhonoured.append(
            Unhonoured(setting="reasoning", asked=spec.reasoning, used=budget, unit="tokens")
        )
    return tuple(unhonoured)


def has_thought(reply: Completion) -> bool:
    """In a field of its own, in its text, or only by the bill."""
    billed = reply.usage.reasoning if reply.usage else 0
    return bool(billed or reply.thinking.strip() or split_thinking(reply.text).thinking)


def strip_marks(thinking: str) -> str:
    return _ANY_MARK.sub("", thinking).strip()


def split_thinking(text: str) -> Parts:
    """Tell thinking from the answer. A mark inside a JSON string is only text.

    A block that is never closed is thinking to the end. So is all before a closing mark that has no
    opening, since many templates open the block themselves, unless that mark merely trails a
    finished answer.
    """
    found = [match for match in _MARK_OR_STRING.finditer(text) if match.lastgroup]
    if not found:
        return Parts("", text)
    thinking: list[str] = []
    answer: list[str] = []
    afterthoughts: list[str] = []
    position = 0
    for index, mark in enumerate(found):
        if mark.start() < position:
            continue
        answer.append(text[position : mark.start()])
        position = mark.end()
        if mark.lastgroup == "opening":
            position = _end_of_block(text, mark, found, index)
            thinking.append(text[mark.end() : position])
            if "}" in answer[-1] or afterthoughts:
                afterthoughts.append(thinking[-1])
        elif not (
            _END_TOKENS.fullmatch(text, position) and _BARE_OBJECT.fullmatch("".join(answer))
        ):
            thinking += answer
            answer.clear()
            afterthoughts.clear()
    answer.append(text[position:])
    if "{" in answer[-1]:  # what came before the last block was a draft, or a preamble
        return Parts(strip_marks("".join([*answer[:-1], *thinking])), answer[-1].strip())
    return Parts(
        strip_marks("".join(thinking)), "".join(answer).strip(), strip_marks("".join(afterthoughts))
    )


def _end_of_block(text: str, opening: re.Match[str], found: list[re.Match[str]], index: int) -> int:
    """Past the block's own closing mark, or else the next mark if that closes, or the end."""
    closing = next(
        _CLOSINGS[kind] for kind, each in enumerate(_OPENINGS) if each.match(text, opening.start())
    )
    if own := closing.search(text, opening.end()):
        return own.end()
    following = found[index + 1 : index + 2]
    return following[0].end() if following and following[0].lastgroup == "closing" else len(text)
