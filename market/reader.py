"""Reads forecasts out of a model's reply: lenient about the wrapping, strict about the number.

Repair libraries turn `1 050.5` into 1 and a cut-off `123.5` into 12. Here only string escapes are ever repaired.
Numbers go through the standard JSON parser, and anything that could be read two ways is refused.
"""

import json
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from backends.protocol import ReplyShape
from market.text import storable

MAX_REPLY_CHARS = 1_000_000
TEXT_KEY = "justification"

_TAG = "(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(rf"<{_TAG}>|\[THINK\]", re.I)
_CLOSING = re.compile(rf"</{_TAG}>|\[/THINK\]", re.I)
_OBJECT_START = re.compile(r'\{\s*"')
_LOOSE_FORECAST = re.compile(r"""prediction[ _-]?\d?\\?["'”’]\s*:|[{,]\s*prediction[ _-]?\d?\s*:""", re.I)
_FORECAST_KEY = re.compile(r"prediction\d*")
_QUOTED_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_VERDICTS = {"true": True, "yes": True, "false": False, "no": False}
_LATEX = r"[bf][a-z]|t(?:imes|ext|heta|ilde|frac|au\b|o\b)|n(?:eq\b|abla|u\b)|r(?:ight|angle|ho\b)"
_ESCAPE = re.compile(rf'(\\(?!{_LATEX})(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}))|\\')


class Unreadable(ValueError):
    """The reply gives no usable forecast. The message is shown to the model, so it must reveal nothing."""


class Reading(NamedTuple):
    forecasts: tuple[float, ...]
    justification: str


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps its duplicate keys."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Pairs, parse_int=float, strict=False)


def reply_shape(period: int) -> ReplyShape:
    keys = ("prediction_1", "prediction_2") if period == 1 else ("prediction",)
    return ReplyShape(text_key=TEXT_KEY, number_keys=keys)


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking and the answer in `text`. All up to the last closing tag is thinking, as is an unclosed block."""
    if not (_CLOSING.search(text) or _OPENING.search(text)) or _is_one_object(text):
        return "", text
    end = max((tag.end() for tag in _CLOSING.finditer(text)), default=0)
    if _OPENING.search(text, end):
        end = len(text)
    return strip_tags(text[:end]), text[end:].strip()


def strip_tags(thinking: str) -> str:
    return _CLOSING.sub("", _OPENING.sub("", thinking)).strip()


def read_reply(text: str, keys: Sequence[str]) -> Reading:
    """The forecasts under `keys`, from a reply that ended normally."""
    objects, prose = _objects_in_answer(text)
    answers = [each for each in objects if any(_FORECAST_KEY.fullmatch(_plain(key)) for key, _ in each)]
    if not answers:
        raise Unreadable(f'it had no "{keys[0]}" key')
    if _LOOSE_FORECAST.search(prose) or prose.count("{") > prose.count("}") or any(map(_nests_forecast, objects)):
        raise Unreadable("it held more than one answer")
    readings = [_read_object(answer, keys) for answer in answers]
    if len({reading.forecasts for reading in readings}) > 1:
        raise Unreadable("it held more than one answer")
    return readings[-1]


def read_flag(text: str, key: str) -> bool:
    """The one verdict under `key`: true or false, also as a quoted word, or yes or no."""
    values = [
        value for found in _objects_in_answer(text)[0] for written, value in found if _plain(written) == _plain(key)
    ]
    verdicts = {_VERDICTS.get(str(value).strip().lower()) for value in values}
    if len(verdicts) != 1 or None in verdicts:
        raise Unreadable(f'"{key}" was not one plain true or false')
    return bool(verdicts.pop())


def _objects_in_answer(text: str) -> tuple[list[_Pairs], str]:
    if len(text) > MAX_REPLY_CHARS:
        raise Unreadable("it was far too long")
    objects, prose = _find_objects(split_thinking(text)[1])
    if not objects:
        raise Unreadable("it held no JSON object with keys in double quotes")
    return objects, prose


def _is_one_object(text: str) -> bool:
    try:
        return isinstance(_DECODER.decode(_repair_escapes(text)), _Pairs)
    except (ValueError, RecursionError):
        return False


def _repair_escapes(text: str) -> str:
    r"""Double each backslash that is no JSON escape, or that starts a LaTeX command such as \frac or \times."""
    return _ESCAPE.sub(lambda match: match[1] or "\\\\", text)


def _find_objects(text: str) -> tuple[list[_Pairs], str]:
    """The top-level objects and the prose around them. One broken object spoils the reply: it may be the real one."""
    text = _repair_escapes(text)
    objects, prose, position = [], [], 0
    while start := _OBJECT_START.search(text, position):
        prose.append(text[position : start.start()])
        try:
            found, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise Unreadable("its JSON was not valid (a prediction must be one plain number)") from error
        objects.append(found)
    return objects, "".join([*prose, text[position:]])


def _nests_forecast(found: _Pairs) -> bool:
    inner = [value for _, value in found]
    while inner:
        value = inner.pop()
        if isinstance(value, tuple):
            if _FORECAST_KEY.fullmatch(_plain(value[0])):
                return True
            inner.append(value[1])
        elif isinstance(value, list):
            inner += value
    return False


def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


def _read_object(pairs: _Pairs, keys: Sequence[str]) -> Reading:
    forecasts = []
    for key in keys:
        values = {_number(key, value) for written, value in pairs if _plain(written) == _plain(key)}
        if len(values) != 1:
            raise Unreadable(f'it gave "{key}" more than once' if values else f'it had no "{key}" key')
        forecasts.append(values.pop())
    wanted = {_plain(key) for key in keys}
    if any(_FORECAST_KEY.fullmatch(_plain(written)) and _plain(written) not in wanted for written, _ in pairs):
        raise Unreadable("it gave predictions that were not asked for")
    texts = [value for written, value in pairs if _plain(written) == TEXT_KEY and isinstance(value, str)]
    return Reading(tuple(forecasts), storable(" ".join(texts)))


def _number(key: str, value: Any) -> float:
    if isinstance(value, str) and _QUOTED_NUMBER.fullmatch(value.strip()):
        value = float(value)
    if not isinstance(value, float) or not math.isfinite(value):
        raise Unreadable(f'"{key}" was not one plain number')
    if value < 0:
        raise Unreadable(f'"{key}" was negative')
    return abs(value)
