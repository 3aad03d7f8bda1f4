"""Reads the forecast out of a model's reply.

A model is asked for `{"justification": "...", "prediction": 61.5}`. The reader is lenient about
what surrounds that object and strict about the number, because asking again costs one call, while
a misread number would set the price.

    Here you are: {"Prediction": "61.5"} Good luck!             61.5
    <think>{"prediction": 70}</think> {"prediction": 61.5}      61.5, since thinking is a draft
    {"prediction": "about 60"}                                  refused: not a plain number
    {"prediction": 61.5} {"prediction": 70}                     refused: two answers
    {"prediction": 61.5, "final_answer": 70}                    refused: another key disagrees
    {"prediction": 61.5} Sorry, I meant 70.                     refused: the prose takes it back

`reply_json.py` finds the objects, this module reads them, and `doubt.py` judges the prose.
"""

import math
import re
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

from backends.protocol import ReplyShape
from market.prompts import doubt
from market.prompts.reply_json import (
    JsonObject,
    SplitReply,
    Unreadable,
    leaves,
    normalise_key,
    split_reply,
    values_under,
    without_keys,
)
from market.prompts.talk import SILENT, Said, Voice, said_by
from market.text import comparable, storable

FORECAST_KEY = "prediction"
TEXT_KEY = "justification"
"""The key under which a model is asked to give its reasons."""
JUSTIFICATION_KEYS = (
    TEXT_KEY,
    "reasoning",
    "reason",
    "reasons",
    "explanation",
    "rationale",
    "analysis",
)
"""The keys under which models do give them, in order of preference."""

# The next three patterns are matched against normalised keys.
_FORECAST_KEY = re.compile(r"prediction\d*")
# A key that may hold a competing forecast, such as `final_answer` or `revised_price`.
_RIVAL_KEY = re.compile(
    r"predict|forecast|answer|estimate|guess|final|correct|revis|updat|adjust|actually"
    r"|^(new|next|expected)?price$"
)
# A word that makes such a key harmless, as in `previous_prediction` or `forecast_range`.
_REMARK_KEY = re.compile(
    r"previous|last|past|prior|initial|history|error|confiden|period$|horizon|range|interval"
    r"|lower|upper|change|growth|rate|factor|ment$|fundamental|dividend|earning|method"
)
# A forecast in something that is nearly JSON: `{'prediction': 70}` or `{prediction: 70}`.
_MALFORMED_FORECAST = re.compile(
    r"""prediction[ _-]?\d?\\?["'”’]\s*:|[{,]\s*prediction[ _-]?\d?\s*:""", re.I
)
# Stricter than `float`, which would also take "nan", "1_0" and the digits of other scripts.
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_BOOLEAN_WORDS = {"true": True, "yes": True, "false": False, "no": False}


class ParsedReply(NamedTuple):
    forecasts: tuple[float, ...]
    justification: str


def reply_shape(forecasts: int, voice: Voice = SILENT) -> ReplyShape:
    """Return the keys of a reply with so many forecasts.

    A single forecast goes under `prediction`, and two under `prediction_1` and `prediction_2`.
    """
    if forecasts > 1:
        keys = tuple(f"prediction_{number}" for number in range(1, forecasts + 1))
    else:
        keys = (FORECAST_KEY,)
    return ReplyShape(text_key=TEXT_KEY, number_keys=keys, extra_texts=voice.extra_texts)


def read_reply(text: str, keys: Sequence[str], voice: Voice = SILENT) -> ParsedReply:
    """Return the forecasts under `keys`, and the justification.

    Raises `Unreadable` unless the reply gives one clear answer. The caller must already have
    checked that the reply ended normally, and was not cut off.
    """
    return read_split_reply(without_talk(split_reply(text), voice), keys)


def read_split_reply(reply: SplitReply, keys: Sequence[str]) -> ParsedReply:
    """Work like `read_reply`, on a reply from which the caller has taken its own keys."""
    # Find the objects that give a forecast, and make sure that no other forecast is hiding.
    answer_indices = []
    for index, json_object in enumerate(reply.objects):
        if _forecast_keys(json_object):
            answer_indices.append(index)
    if not answer_indices:
        raise Unreadable(f'it had no "{keys[0]}" key')
    if _may_hide_another_answer(reply):
        raise Unreadable("it held more than one answer")

    # A model may repeat its answer, as long as the forecasts are the same each time.
    answers = [_read_answer(reply.objects[index], keys) for index in answer_indices]
    last_answer = answers[-1]
    if any(answer.forecasts != last_answer.forecasts for answer in answers):
        raise Unreadable("it held more than one answer")

    if _is_in_doubt(reply, answer_indices[-1], last_answer.forecasts):
        raise Unreadable(
            "it left doubt about its forecast (give the JSON object alone, with no other forecast)"
        )
    return last_answer


def is_price(value: object) -> bool:
    """Return whether a value from a user's function is a finite number of zero or more."""
    # `Real` includes numpy's numbers. The comparison excludes NaN, infinity and huge integers.
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and 0 <= value < sys.float_info.max  # type: ignore[operator]


def read_said(text: str, voice: Voice) -> Said | None:
    """Return the message and the notes of a reply that `read_reply` has accepted.

    If either is given twice, the later one counts.
    """
    if voice == SILENT:
        return None
    values = {}
    for json_object in split_reply(text).objects:
        for extra in voice.extra_texts:
            for value in values_under(json_object, extra.key):
                values[extra.key] = value
    return said_by(voice, **values)


def without_talk(reply: SplitReply, voice: Voice) -> SplitReply:
    """Take out the message and the notes, so that nothing in them counts for or against a forecast.

    A seat may well tell the others another number than it forecasts.
    """
    return without_keys(reply, [extra.key for extra in voice.extra_texts])


def read_flag(text: str, key: str) -> bool:
    """Return the true or false that a reply gives under `key`. "yes" and "no" count too.

    Raises `Unreadable` if it is missing, is anything else, or is given both ways.
    """
    flags = set()
    for json_object in split_reply(text).objects:
        for value in values_under(json_object, key):
            flags.add(_BOOLEAN_WORDS.get(str(value).strip().lower()))
    if len(flags) != 1 or None in flags:
        raise Unreadable(f'"{key}" was not one plain true or false')
    return bool(flags.pop())


def read_choice(text: str, key: str, choices: Sequence[str]) -> str:
    """Return the one of `choices` that a reply gives under `key`, whatever its capitals.

    Raises `Unreadable` if it is missing, is anything else, or is given in two ways.
    """
    choice_by_spelling = {comparable(choice): choice for choice in choices}
    given = set()
    for json_object in split_reply(text).objects:
        for value in values_under(json_object, key):
            given.add(choice_by_spelling.get(comparable(str(value))))
    choice = given.pop() if len(given) == 1 else None
    if choice is None:
        raise Unreadable(f'"{key}" was not exactly one of: {", ".join(choices)}')
    return choice


def _forecast_keys(json_object: JsonObject) -> set[str]:
    """Return the object's top-level keys of the form `prediction` or `prediction2`, normalised."""
    keys = {normalise_key(key) for key, _ in json_object}
    return {key for key in keys if _FORECAST_KEY.fullmatch(key)}


def _may_hide_another_answer(reply: SplitReply) -> bool:
    """Return whether a forecast may stand somewhere other than at the top of a valid object."""
    prose = "".join(reply.prose)
    if _MALFORMED_FORECAST.search(prose):
        return True
    # A brace that is never closed may be the start of a second answer.
    if prose.count("{") > prose.count("}"):
        return True
    # A forecast may be nested, as in {"prediction": 60, "final": {"prediction": 70}}.
    for json_object in reply.objects:
        for path, _ in leaves(json_object):
            if any(_FORECAST_KEY.fullmatch(key) for key in path[1:]):
                return True
    return False


def _read_answer(json_object: JsonObject, keys: Sequence[str]) -> ParsedReply:
    """Read one object, which must give one number for each of `keys` and no further forecast."""
    forecasts = []
    for key in keys:
        numbers = {_as_forecast(key, value) for value in values_under(json_object, key)}
        if not numbers:
            raise Unreadable(f'it had no "{key}" key')
        if len(numbers) > 1:
            raise Unreadable(f'it gave "{key}" more than once')
        forecasts.append(numbers.pop())

    requested_keys = {normalise_key(key) for key in keys}
    if _forecast_keys(json_object) - requested_keys:
        raise Unreadable("it gave predictions that were not asked for")
    return ParsedReply(tuple(forecasts), storable(_justification(json_object)))


def _as_forecast(key: str, value: Any) -> float:
    """Return a JSON value as a forecast: a finite number of zero or more, perhaps in quotes."""
    if is_quoted_number(value):
        value = float(value)
    if not isinstance(value, float) or not math.isfinite(value):
        raise Unreadable(f'"{key}" was not one plain number')
    if value < 0:
        raise Unreadable(f'"{key}" was negative')
    return abs(value)  # turns -0.0 into 0.0


def is_quoted_number(value: Any) -> bool:
    return isinstance(value, str) and bool(_PLAIN_NUMBER.fullmatch(value.strip()))


def _justification(json_object: JsonObject) -> str:
    """Return the text under the first of `JUSTIFICATION_KEYS` that has any, or else "".

    If the value is a list or an object, its strings are joined in order.
    """
    for key in JUSTIFICATION_KEYS:
        texts = []
        for path, value in leaves(json_object):
            if path[0] == key and isinstance(value, str):
                texts.append(value)
        if texts:
            return " ".join(texts)
    return ""


def _is_in_doubt(reply: SplitReply, answer_index: int, forecasts: Sequence[float]) -> bool:
    """Return whether the rest of the reply suggests that the model does not mean this answer."""
    prose_before = reply.prose[answer_index]
    prose_after = "\n".join([*reply.prose[answer_index + 1 :], reply.afterthought])
    all_prose = "".join(reply.prose) + reply.afterthought
    return (
        doubt.introduces_a_quotation(prose_before)
        or doubt.boxes_another_number(all_prose, forecasts)
        or doubt.takes_back(prose_after, forecasts)
        or any(_another_key_disagrees(json_object, forecasts) for json_object in reply.objects)
    )


def _another_key_disagrees(json_object: JsonObject, forecasts: Sequence[float]) -> bool:
    """Return whether another key gives a different forecast, or a later note corrects this one.

    {"prediction": 70, "final_answer": 62.5}                    yes
    {"prediction": 70, "note": "Sorry, that should be 62.5."}   yes
    {"prediction": 70, "previous_prediction": 62.5}             no
    """
    is_after_forecast = False
    for path, value in leaves(json_object):
        top_key = path[0]
        is_words = isinstance(value, str) and not is_quoted_number(value)
        if _FORECAST_KEY.fullmatch(top_key):
            is_after_forecast = True
        elif top_key in JUSTIFICATION_KEYS and is_words:
            # The words of a justification never count against the forecast. Asking again would
            # bias the experiment against seats that criticise their own earlier forecasts.
            continue
        elif _names_a_rival_forecast(path):
            if doubt.takes_back(str(value), forecasts):
                return True
        elif is_after_forecast and isinstance(value, str) and doubt.corrects(value, forecasts):
            return True
    return False


def _names_a_rival_forecast(path: Sequence[str]) -> bool:
    """Return whether the keys that lead to a value present it as a forecast of the same price."""
    sounds_like_a_forecast = any(_RIVAL_KEY.search(key) for key in path)
    return sounds_like_a_forecast and not any(_REMARK_KEY.search(key) for key in path)
