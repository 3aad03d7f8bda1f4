"""The marks that models put around their thinking.

The reply reader and the local worker both go by this table.
"""

import re
from typing import NamedTuple

from backends.protocol import Completion


class Marks(NamedTuple):
    opening: str
    closing: str
    opening_variants: str = "(?!)"
    """A pattern for what servers and sloppy models make of the opening.

    The same goes for the closing.
    """
    closing_variants: str = "(?!)"

    @property
    def opening_pattern(self) -> str:
        return f"(?i:{re.escape(self.opening)})|{self.opening_variants}"

    @property
    def closing_pattern(self) -> str:
        return f"(?i:{re.escape(self.closing)})|{self.closing_variants}"


THINK = Marks("<think>", "</think>")
# Seed, and others with a prefix.
NATIVE = (
    THINK,
    Marks("[THINK]", "[/THINK]"),  # Ministral
    Marks("<seed:think>", "</seed:think>", r"<\w+[:_]think>", r"</\w+[:_]think>"),
    Marks("◁think▷", "◁/think▷"),  # Kimi
    Marks("<|channel>thought", "<channel|>"),  # Gemma 4
    Marks("<|START_THINKING|>", "<|END_THINKING|>"),  # Command
    Marks("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    Marks(  # gpt-oss. A server that hides control tokens leaves only the words between them.
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
        r"<\|channel\|>(?:analysis|commentary)|\A\s*analysis(?=[A-Z{])",
        r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>final(?:[^<{]*<\|constrain\|>\w*)?\s*<\|message\|>"
        r"|assistantfinal",
    ),
)
"""Marks that chat templates know of."""
MARKS = (
    *NATIVE,
    *(
        Marks(f"<{name}>", f"</{name}>")
        for name in ("thinking", "thought", "reasoning", "scratchpad")
    ),
    Marks("<|begin_of_thought|>", "<|end_of_thought|>"),
    Marks("Here is my thought process:", "Here is my response:"),  # Granite 3.2
)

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
    """The marks in which a model with this template thinks, if it can."""
    known = (
        marks
        for marks in NATIVE
        if marks.opening in chat_template or marks.closing in chat_template
    )
    return next(known, None)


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
