"""Styles a seat's thinking and its JSON answer for display."""

import re

from rich.text import Text

from backends.thinking import split_thinking, strip_marks
from market.text import without_controls
from widgets.colours import Colours

JSON_TOKEN = re.compile(
    r"""
    (?P<string>"(?:[^"\\]|\\.)*"?)  # a string, which may be unfinished while the answer streams
    (?P<colon>\s*:)?                # a colon after it makes it a key
    | (?P<number>-?\d[\d.]*)
    | [{}\[\],]                     # punctuation
    """,
    re.DOTALL | re.VERBOSE,
)


def separate_thinking(thinking: str, answer: str) -> tuple[str, str]:
    """Return a reply's thinking and its answer, without marks such as `<think>`.

    Some servers send the thinking inside the answer. It is then moved to the thinking.
    """
    inline_thinking, answer, _ = split_thinking(answer)
    return strip_marks(thinking + inline_thinking), answer.strip()


def thinking_text(thinking: str, colours: Colours) -> Text:
    """Return the thinking in dim italics, without control characters."""
    return Text.assemble((without_controls(thinking), f"italic {colours.muted}"))


def answer_text(answer: str, key_colour: str, colours: Colours) -> Text:
    """Return the answer with its JSON highlighted, without control characters.

    Keys are coloured, numbers are bold and punctuation is dim. The JSON need not be valid.
    """
    text = Text(without_controls(answer))
    for token in JSON_TOKEN.finditer(text.plain):
        if token["colon"]:
            text.stylize(key_colour, *token.span("string"))
        elif token["number"]:
            text.stylize(f"bold {colours.price}", *token.span())
        elif not token["string"]:
            text.stylize(colours.muted, *token.span())
    return text
