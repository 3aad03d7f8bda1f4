"""Separates a model's thinking from its answer, and sets how much a local model may think.

Models put marks such as `<think>` and `</think>` around their thinking. The marks are listed in
families.toml, which both the reply reader and the local worker use.
"""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from backends.model_spec import ModelSpec
from backends.protocol import Completion, Unhonoured

THINKING_BUDGETS = {"off": 0, "low": 1024, "medium": 4096, "high": 16384}
"""How many tokens of thinking a local model is allowed at each level of `reasoning`."""

_MATCHES_NOTHING = "(?!)"


class Marks(NamedTuple):
    """The pair of strings that a family of models puts around its thinking."""

    opening: str
    closing: str
    opening_variants: str = _MATCHES_NOTHING
    """A regular expression for other forms of `opening`, which servers and sloppy models write."""
    closing_variants: str = _MATCHES_NOTHING
    """A regular expression for other forms of `closing`."""
    native: bool = True
    """Whether finding these marks in a chat template shows that its model can think."""

    @property
    def opening_pattern(self) -> str:
        return f"(?i:{re.escape(self.opening)})|{self.opening_variants}"

    @property
    def closing_pattern(self) -> str:
        return f"(?i:{re.escape(self.closing)})|{self.closing_variants}"


FAMILIES_FILE = tomllib.loads(Path(__file__).with_name("families.toml").read_text("utf-8"))
NAMED_MARKS = {name: Marks(**table) for name, table in FAMILIES_FILE["marks"].items()}
MARKS = tuple(NAMED_MARKS.values())
NATIVE_MARKS = tuple(marks for marks in MARKS if marks.native)

_OPENINGS = [re.compile(marks.opening_pattern) for marks in MARKS]
_CLOSINGS = [re.compile(marks.closing_pattern) for marks in MARKS]
_ANY_OPENING = "|".join(marks.opening_pattern for marks in MARKS)
_ANY_CLOSING = "|".join(marks.closing_pattern for marks in MARKS)
_ANY_MARK = re.compile(f"{_ANY_CLOSING}|{_ANY_OPENING}")

# JSON strings are matched only so that the search steps over any marks inside them.
_JSON_STRING = r'[:,\[]\s*+"(?:[^"\\]|\\.)*+"(?=\s*[,}\]])'
_MARK_OR_JSON_STRING = re.compile(
    f"(?P<closing>{_ANY_CLOSING})|(?P<opening>{_ANY_OPENING})|{_JSON_STRING}", re.S
)
# Text from "{" to "}", with nothing around it but an optional Markdown code fence.
_ONLY_A_JSON_OBJECT = re.compile(r"\s*(```\w*)?\s*\{.*\}\s*(```)?\s*", re.S)
# White space and end-of-turn tokens such as `<|im_end|>`, or nothing at all.
_ONLY_END_TOKENS = re.compile(r"(\s|<\|\w+\|>|</s>)*+")


class Parts(NamedTuple):
    """A reply's text, split into thinking and answer."""

    thinking: str
    answer: str
    afterthought: str = ""
    """The part of `thinking` that came after the answer, and so may retract it."""


def thinking_marks_in(chat_template: str) -> Marks | None:
    """Return the thinking marks that a chat template uses, or `None` if it has none."""
    for marks in NATIVE_MARKS:
        if marks.opening in chat_template or marks.closing in chat_template:
            return marks
    return None


def requested_thinking_budget(spec: ModelSpec) -> int:
    """Return how many tokens of thinking a seat's settings ask a local model for."""
    if spec.reasoning == "off":
        return 0
    return spec.thinking_budget or THINKING_BUDGETS[spec.reasoning]


def unhonoured_by_local_model(spec: ModelSpec, budget: int) -> tuple[Unhonoured, ...]:
    """Return the settings that a local model does not honour if it may think for `budget` tokens.

    The default `reasoning` only asks a model to think if it can, so it is never listed.
    """
    unhonoured = []
    if spec.json_schema:  # Schema mode exists only at an API.
        unhonoured.append(Unhonoured(setting="json_schema"))
    if spec.thinking_summary:
        unhonoured.append(Unhonoured(setting="thinking_summary"))
    if spec.service_tier != "standard":
        unhonoured.append(Unhonoured(setting="service_tier"))

    default_level = ModelSpec.model_fields["reasoning"].default
    has_chosen_level = spec.reasoning not in ("off", default_level)
    if not budget:
        if has_chosen_level:
            unhonoured.append(Unhonoured(setting="reasoning"))
        if spec.thinking_budget:
            unhonoured.append(Unhonoured(setting="thinking_budget"))
    elif spec.thinking_budget and budget < spec.thinking_budget:
        unhonoured.append(
            Unhonoured(setting="thinking_budget", asked=spec.thinking_budget, used=budget)
        )
    elif has_chosen_level and budget < requested_thinking_budget(spec):
        unhonoured.append(
            Unhonoured(setting="reasoning", asked=spec.reasoning, used=budget, unit="tokens")
        )
    return tuple(unhonoured)


def contains_thinking(reply: Completion) -> bool:
    """Return whether the model thought, by its token counts, its thinking field or its text."""
    return _reports_thinking(reply) or _shows_thinking(reply)


def hides_thinking(reply: Completion) -> bool:
    """Return whether the model thought, but the reply has no text of it."""
    return _reports_thinking(reply) and not _shows_thinking(reply)


def _reports_thinking(reply: Completion) -> bool:
    return reply.thought_unseen or bool(reply.usage and reply.usage.reasoning)


def _shows_thinking(reply: Completion) -> bool:
    return bool(reply.thinking.strip() or split_thinking(reply.text).thinking)


def strip_marks(thinking: str) -> str:
    return _ANY_MARK.sub("", thinking).strip()


def split_thinking(text: str) -> Parts:
    """Split a reply's text into its thinking and its answer.

    - A mark inside a JSON string is ordinary text.
    - A block that is never closed is thinking up to the end of the text.
    - Everything before a closing mark with no opening is thinking, because many chat templates
      open the block in the prompt. The exception is a stray mark after a finished answer.
    """
    marks = [match for match in _MARK_OR_JSON_STRING.finditer(text) if match.lastgroup]
    if not marks:
        return Parts("", text)

    thinking_pieces: list[str] = []
    answer_pieces: list[str] = []
    afterthoughts: list[str] = []
    position = 0
    for index, mark in enumerate(marks):
        if mark.start() < position:  # It lies inside a block that has been consumed.
            continue
        answer_pieces.append(text[position : mark.start()])
        position = mark.end()
        if mark.lastgroup == "opening":
            position = _end_of_block(text, marks, index)
            block = text[mark.end() : position]
            thinking_pieces.append(block)
            follows_an_answer = "}" in answer_pieces[-1]
            if follows_an_answer or afterthoughts:
                afterthoughts.append(block)
        elif not _trails_finished_answer(text, position, answer_pieces):
            # A closing mark with no opening: what looked like the answer so far was thinking.
            thinking_pieces += answer_pieces
            answer_pieces.clear()
            afterthoughts.clear()

    tail = text[position:]
    if "{" in tail:
        # The answer comes after the last mark, so any earlier text was a draft or a preamble.
        return Parts(strip_marks("".join(answer_pieces + thinking_pieces)), tail.strip())
    return Parts(
        thinking=strip_marks("".join(thinking_pieces)),
        answer="".join([*answer_pieces, tail]).strip(),
        afterthought=strip_marks("".join(afterthoughts)),
    )


def _trails_finished_answer(text: str, mark_end: int, answer_pieces: list[str]) -> bool:
    """Return whether a closing mark ends the text, and the answer so far is only a JSON object."""
    if not _ONLY_END_TOKENS.fullmatch(text, mark_end):
        return False
    return bool(_ONLY_A_JSON_OBJECT.fullmatch("".join(answer_pieces)))


def _end_of_block(text: str, marks: list[re.Match[str]], index: int) -> int:
    """Return the position just past the thinking block that `marks[index]` opens."""
    opening = marks[index]
    for opening_pattern, closing_pattern in zip(_OPENINGS, _CLOSINGS, strict=True):
        if opening_pattern.match(text, opening.start()):
            closing = closing_pattern.search(text, opening.end())
            if closing:
                return closing.end()
            break

    # The matching closing mark never comes. Accept another family's, if it is the very next mark.
    if index + 1 < len(marks) and marks[index + 1].lastgroup == "closing":
        return marks[index + 1].end()
    return len(text)
