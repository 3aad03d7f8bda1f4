"""A seat's thinking and JSON answer as styled text."""

import re

from rich.text import Text

from backends.thinking import split_thinking, strip_marks
from market.text import inert
from widgets.colours import Colours

# Strings may be unfinished, since the answer is still arriving.
TOKEN = re.compile(
    r'(?P<string>"(?:[^"\\]|\\.)*"?)(?P<colon>\s*:)?|(?P<number>-?\d[\d.]*)|[{}\[\],]', re.S
)


def separate(thinking: str, answer: str) -> tuple[str, str]:
    """Thinking and answer, also where a server sends both in one field."""
    inline, answer, _ = split_thinking(answer)
    return strip_marks(thinking + inline), answer.strip()


def thinking_text(thinking: str, colours: Colours) -> Text:
    return Text.assemble((inert(thinking), f"italic {colours.muted}"))


def answer_text(answer: str, accent: str, colours: Colours) -> Text:
    text = Text(inert(answer))
    for token in TOKEN.finditer(text.plain):
        if token["colon"]:
            text.stylize(accent, *token.span("string"))
        elif token["number"]:
            text.stylize(f"bold {colours.price}", *token.span())
        elif not token["string"]:
            text.stylize(colours.muted, *token.span())
    return text
