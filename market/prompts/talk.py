"""What seats say besides their forecasts: messages for each other, and notes for themselves.

Both are untrusted text that goes into a prompt. So each is made safe once, when it is taken from a
reply, and the run file holds the very text that its readers get.
"""

import json
import re
import unicodedata
from typing import Literal, NamedTuple

from pydantic import Field

from backends.protocol import ExtraText
from backends.record import Record
from market.text import cut_between_numbers, one_line, storable

MESSAGE_KEY = "message"
NOTES_KEY = "notes"
MAX_MESSAGE_CHARACTERS = 280
MAX_NOTES_CHARACTERS = 500
MAX_MESSAGES_READ = 12
"""No seat reads more messages than this in a period, which bounds a prompt in a large market."""

Talk = Literal["off", "all", "neighbours"]


class Voice(NamedTuple):
    """What a seat may add to its forecast, by its settings `talk` and `notes`."""

    talk: Talk = "off"
    notes: bool = False

    @property
    def talks(self) -> bool:
        return self.talk != "off"

    @property
    def extra_texts(self) -> tuple[ExtraText, ...]:
        """The keys that a reply may have after its forecasts, with their limits."""
        texts = []
        if self.talks:
            texts.append(ExtraText(MESSAGE_KEY, MAX_MESSAGE_CHARACTERS))
        if self.notes:
            texts.append(ExtraText(NOTES_KEY, MAX_NOTES_CHARACTERS))
        return tuple(texts)


SILENT = Voice()


class Post(NamedTuple):
    """A message as its readers get it. It says nothing of who or what holds the seat."""

    seat: int
    text: str


class Inbox(NamedTuple):
    """What one seat is shown in a period, all of which was written in the period before."""

    period: int
    voice: Voice = SILENT
    messages: tuple[Post, ...] = ()
    """Other seats' messages, in order of seat."""
    notes: str = ""
    seat: int = 1
    """The reader's own number, by which the others may address it."""


class Said(Record):
    """The message and the notes of an accepted answer, exactly as they are passed on."""

    message: str = Field(default="", max_length=MAX_MESSAGE_CHARACTERS)
    notes: str = Field(default="", max_length=MAX_NOTES_CHARACTERS)
    remark: str = Field(default="", exclude_if=lambda remark: not remark)
    """Says so if a text was cut short, or was not passed on."""

    @property
    def as_reply(self) -> dict[str, str]:
        """The texts as a model would have put them in its reply."""
        texts = {MESSAGE_KEY: self.message, NOTES_KEY: self.notes}
        return {key: text for key, text in texts.items() if text}


def said_by(voice: Voice, message: object = None, notes: object = None) -> Said | None:
    """Return what is passed on of the values that a seat gave, or `None` if it gave nothing.

    It never raises, since a bad message must not cost the forecast that came with it.
    """
    message_text, message_remark = _take(message, "message", MAX_MESSAGE_CHARACTERS, voice.talks)
    notes_text, notes_remark = _take(notes, "note", MAX_NOTES_CHARACTERS, voice.notes)
    remark = f"{message_remark} {notes_remark}".strip()
    if not (message_text or notes_text or remark):
        return None
    return Said(message=message_text, notes=notes_text, remark=remark)


def _take(value: object, noun: str, limit: int, is_allowed: bool) -> tuple[str, str]:
    """Return the text to pass on, and a remark if that is less than the seat gave."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return "", ""
    if not is_allowed:
        return "", f"The {noun} was not passed on, since the seat's setting for it is off."
    if not isinstance(value, str):
        return "", f"The {noun} was not passed on, since it was not text."
    # Making text safe takes time by the character, so whatever is far past the limit goes first.
    line = one_line(value)
    text = quotable(line[: 2 * limit])
    if len(text) > limit or len(line) > 2 * limit:
        return cut_between_numbers(
            text, limit - 1
        ) + "…", f"The {noun} was cut to {limit} characters."
    return text, ""


# Quotation marks could close the quotation, and a backslash could escape its end. Brackets and
# braces make tokens such as `[INST]`, template expressions, and JSON that looks like an answer.
_REPLACEMENTS = str.maketrans(
    dict.fromkeys('"“”„‟〝〞〟❝❞ʺ˝″', "'")
    | dict.fromkeys("[{", "(")
    | dict.fromkeys("]}", ")")
    | {"\\": "∖", "◁": "‹", "▷": "›"}
)
# `<|im_end|>` and `</s>` are tags, while `p < 60`, `<=` and `>70` are comparisons, and stay.
_TAG_START = re.compile(r"<(?![\s\d=])")
_TAG_END = re.compile(r"(?<=[^\s\d=-])>(?![\d=])")
# Qwen3 and SmolLM3 switch their thinking on or off when a prompt holds one of these.
_THINKING_SWITCH = re.compile(r"/(?=(no_?)?think|system_override)", re.I)
# The start of a token such as `[INST]` or `◁think▷`.
_OTHER_TOKEN_START = re.compile(r"\[(?=/?[A-Z]\w+\]|gMASK)|◁")
_STRUCTURAL_CHARACTERS = frozenset('"[]{}<>\\')
_JOINERS = "\u200c\u200d"
"""These are invisible, but Persian words and many emoji need them."""


def quotable(text: str) -> str:
    """Return text that, between double quotes on a line, can be taken for nothing but a quotation.

    It has no line break, double quote, bracket or brace, and no tag such as `<|im_end|>`.
    """
    text = one_line(storable(text))
    if not text.isascii():
        text = one_line("".join(map(_plain_character, text)))
    text = text.translate(_REPLACEMENTS)
    text = _TAG_END.sub("›", _TAG_START.sub("‹", text))
    return _THINKING_SWITCH.sub("∕", text)


def as_json_string(text: str) -> str:
    """Return text as a JSON string of one line, in which no chat template finds a token or switch.

    Unlike `quotable`, it loses nothing: `</s>` is written `\\u003c/s>`, which JSON reads the same.
    """
    string = json.dumps(text, ensure_ascii=False)
    for pattern in (_TAG_START, _THINKING_SWITCH, _OTHER_TOKEN_START):
        string = pattern.sub(lambda match: f"\\u{ord(match[0]):04x}", string)
    return string


def _plain_character(character: str) -> str:
    """Drop an invisible character, and turn a wide bracket or quote into the usual one."""
    is_invisible = unicodedata.category(character) in ("Cf", "Co") and character not in _JOINERS
    is_noncharacter = "\ufdd0" <= character <= "\ufdef"
    if is_invisible or is_noncharacter:
        return ""
    # Some tokenizers normalise text so. Doing it to all characters would turn 1.1² into 1.12.
    usual = unicodedata.normalize("NFKC", character)
    return usual if usual in _STRUCTURAL_CHARACTERS else character
