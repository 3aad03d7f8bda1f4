"""Reads forecasts out of a model's reply: lenient about the wrapping, strict about the number.

Repair libraries turn `1 050.5` into 1 and a cut-off `123.5` into 12. Here only string escapes are
ever repaired. Numbers go through the standard JSON parser, and anything that could be read two ways
is refused.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from backends.protocol import MAX_REPLY_CHARS, ReplyShape
from backends.thinking import split_thinking
from market.prompts import doubt
from market.text import storable

TEXT_KEY = "justification"
OTHER_TEXT_KEYS = ("reasoning", "reason", "reasons", "explanation", "rationale", "analysis")
JUSTIFICATION_KEYS = (TEXT_KEY, *OTHER_TEXT_KEYS)

_OBJECT_START = re.compile(r'\{\s*"')
_LOOSE_FORECAST = re.compile(
    r"""prediction[ _-]?\d?\\?["'”’]\s*:|[{,]\s*prediction[ _-]?\d?\s*:""", re.I
)
_FORECAST_KEY = re.compile(r"prediction\d*")
_RIVAL_KEY = re.compile(
    r"predict|forecast|answer|estimate|guess|final|correct|revis|updat|adjust|actually|^(new|next|expected)?price$"
)
_REMARK_KEY = re.compile(
    r"previous|last|past|prior|initial|history|error|confiden|period$|horizon|range|interval|lower|upper|change|growth"
    r"|rate|factor|ment$|fundamental|dividend|earning|method"
)
_QUOTED_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_VERDICTS = {"true": True, "yes": True, "false": False, "no": False}
_LATEX = r"[bf][a-z]|t(?:imes|ext|heta|ilde|frac|au\b|o\b)|n(?:eq\b|abla|u\b)|r(?:ight|angle|ho\b)"
_ESCAPE = re.compile(rf'(\\(?!{_LATEX})(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}))|\\')


class Unreadable(ValueError):
    """The reply gives no usable forecast.

    The message is shown to the model, so it must reveal nothing.
    """


class Reading(NamedTuple):
    forecasts: tuple[float, ...]
    justification: str


class _Pairs(list[tuple[str, Any]]):
    """A JSON object that keeps its duplicate keys."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Pairs, parse_int=float, strict=False)


def reply_shape(forecasts: int) -> ReplyShape:
    numbered = tuple(f"prediction_{number}" for number in range(1, forecasts + 1))
    keys = numbered if forecasts > 1 else ("prediction",)
    return ReplyShape(text_key=TEXT_KEY, number_keys=keys)


def read_reply(text: str, keys: Sequence[str]) -> Reading:
    """The forecasts under `keys`, from a reply that ended normally and leaves no doubt of them."""
    objects, prose, afterthought = _objects_in_answer(text)
    places = [
        at
        for at, each in enumerate(objects)
        if any(_FORECAST_KEY.fullmatch(_plain(key)) for key, _ in each)
    ]
    if not places:
        raise Unreadable(f'it had no "{keys[0]}" key')
    outside = "".join(prose)
    if (
        _LOOSE_FORECAST.search(outside)
        or outside.count("{") > outside.count("}")
        or any(map(_nests_forecast, objects))
    ):
        raise Unreadable("it held more than one answer")
    readings = [_read_object(objects[at], keys) for at in places]
    forecasts = readings[-1].forecasts
    if any(reading.forecasts != forecasts for reading in readings):
        raise Unreadable("it held more than one answer")
    after = "\n".join([*prose[places[-1] + 1 :], afterthought])
    if (
        doubt.is_quotation(prose[places[-1]])
        or doubt.boxes_another(outside + afterthought, forecasts)
        or doubt.takes_back(after, forecasts)
        or any(_has_rival(each, forecasts) for each in objects)
    ):
        raise Unreadable(
            "it left doubt about its forecast (give the JSON object alone, with no other forecast)"
        )
    return readings[-1]


def read_flag(text: str, key: str) -> bool:
    """The one verdict under `key`: true or false, also as a quoted word, or yes or no."""
    values = [
        value
        for found in _objects_in_answer(text)[0]
        for written, value in found
        if _plain(written) == _plain(key)
    ]
    verdicts = {_VERDICTS.get(str(value).strip().lower()) for value in values}
    if len(verdicts) != 1 or None in verdicts:
        raise Unreadable(f'"{key}" was not one plain true or false')
    return bool(verdicts.pop())


def _objects_in_answer(text: str) -> tuple[list[_Pairs], list[str], str]:
    """The objects, the prose before each and after the last, and any thinking after them."""
    if len(text) > MAX_REPLY_CHARS:
        raise Unreadable("it was far too long")
    parts = split_thinking(text)
    objects, prose = _find_objects(parts.answer)
    if not objects:
        raise Unreadable("it held no JSON object with keys in double quotes")
    return objects, prose, parts.afterthought


def _repair_escapes(text: str) -> str:
    r"""Double each backslash that is no JSON escape, or that starts LaTeX such as \frac."""
    return _ESCAPE.sub(lambda match: match[1] or "\\\\", text)


def _find_objects(text: str) -> tuple[list[_Pairs], list[str]]:
    """The top-level objects and the prose around them.

    One broken object spoils the reply: it may be the real one.
    """
    text = _repair_escapes(text)
    objects = []
    prose = []
    position = 0
    while start := _OBJECT_START.search(text, position):
        prose.append(text[position : start.start()])
        try:
            found, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise Unreadable(
                "its JSON was not valid (a prediction must be one plain number)"
            ) from error
        objects.append(found)
    return objects, [*prose, text[position:]]


def _leaves(value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each text and number within a value, in order, with the plain keys that lead to it."""
    waiting: list[tuple[tuple[str, ...], Any]] = [((), value)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, _Pairs):
            waiting += [((*path, _plain(key)), inner) for key, inner in reversed(value)]
        elif isinstance(value, list):
            waiting += [(path, inner) for inner in reversed(value)]
        else:
            yield path, value


def _nests_forecast(found: _Pairs) -> bool:
    return any(_FORECAST_KEY.fullmatch(key) for path, _ in _leaves(found) for key in path[1:])


def _has_rival(pairs: _Pairs, forecasts: Sequence[float]) -> bool:
    """Whether another key gives a different forecast, or a note after the forecast corrects it.

    The words of a justification are never held against the forecast: asking again would select
    against seats that criticise themselves.
    """
    answered = False
    for path, value in _leaves(pairs):
        if _FORECAST_KEY.fullmatch(path[0]):
            answered = True
        elif path[0] in JUSTIFICATION_KEYS and _is_words(value):
            continue
        elif any(map(_RIVAL_KEY.search, path)) and not any(map(_REMARK_KEY.search, path)):
            if doubt.takes_back(str(value), forecasts):
                return True
        elif answered and isinstance(value, str) and doubt.corrects(value, forecasts):
            return True
    return False


def _is_words(value: Any) -> bool:
    return isinstance(value, str) and not _QUOTED_NUMBER.fullmatch(value.strip())


def _plain(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


def _read_object(pairs: _Pairs, keys: Sequence[str]) -> Reading:
    forecasts = []
    for key in keys:
        values = {_number(key, value) for written, value in pairs if _plain(written) == _plain(key)}
        if len(values) != 1:
            raise Unreadable(
                f'it gave "{key}" more than once' if values else f'it had no "{key}" key'
            )
        forecasts.append(values.pop())
    wanted = {_plain(key) for key in keys}
    if any(
        _FORECAST_KEY.fullmatch(_plain(written)) and _plain(written) not in wanted
        for written, _ in pairs
    ):
        raise Unreadable("it gave predictions that were not asked for")
    return Reading(tuple(forecasts), storable(_justification(pairs)))


def _justification(pairs: _Pairs) -> str:
    """From the first of the known keys that has one.

    A list or an object gives its texts in order.
    """
    for key in JUSTIFICATION_KEYS:
        if texts := [
            value for path, value in _leaves(pairs) if path[0] == key and isinstance(value, str)
        ]:
            return " ".join(texts)
    return ""


def _number(key: str, value: Any) -> float:
    if isinstance(value, str) and _QUOTED_NUMBER.fullmatch(value.strip()):
        value = float(value)
    if not isinstance(value, float) or not math.isfinite(value):
        raise Unreadable(f'"{key}" was not one plain number')
    if value < 0:
        raise Unreadable(f'"{key}" was negative')
    return abs(value)
