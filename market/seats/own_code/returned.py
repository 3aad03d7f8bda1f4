"""Reads what a user's function returns: a forecast, or a dict with the keys of a model's reply."""

import json
import reprlib
import sys
from collections.abc import Mapping
from numbers import Real
from typing import Any

from backends.protocol import Completion
from market.errors import MarketStopped, suggest
from market.prompts.observation import Observation
from market.prompts.reader import TEXT_KEY, reply_shape
from market.prompts.talk import MESSAGE_KEY, NOTES_KEY, said_by
from market.seats.base import Response
from market.text import storable

FORECAST_KEY = "prediction"
KEYS = (FORECAST_KEY, TEXT_KEY, MESSAGE_KEY, NOTES_KEY)
MAX_JUSTIFICATION_CHARACTERS = 100_000


def response_from(result: object, seen: Observation, name: str, location: str) -> Response:
    """Return the response of the function `name`. Raises `MarketStopped` if `result` is not one."""
    values = result if isinstance(result, Mapping) else {FORECAST_KEY: result}
    _check_keys(values, location)
    forecasts = _forecasts(values[FORECAST_KEY], seen.forecasts_due, location)
    justification = _justification(values.get(TEXT_KEY), location)
    said = said_by(seen.inbox.voice, values.get(MESSAGE_KEY), values.get(NOTES_KEY))

    # The reply is written as a model would write it, since a model may later inherit the seat.
    reply: dict[str, object] = {TEXT_KEY: justification} if justification else {}
    reply.update(zip(reply_shape(len(forecasts)).number_keys, forecasts, strict=True))
    if said:
        reply.update(said.as_reply)
    completion = Completion(text=json.dumps(reply, ensure_ascii=False), model=name)
    return Response(completion, forecasts, justification, said=said)


def _check_keys(values: Mapping[object, object], location: str) -> None:
    if FORECAST_KEY not in values:
        raise MarketStopped(
            f'{location}: it returned {reprlib.repr(values)}, which has no "{FORECAST_KEY}". '
            "Put the forecast under that key, and try again."
        )
    # A misspelt key would otherwise silence the seat for a whole run.
    for key in values:
        if key not in KEYS:
            raise MarketStopped(
                f"{location}: it returned the unknown key {reprlib.repr(key)}. "
                f"{suggest(str(key), KEYS)}"
            )


def _forecasts(given: object, due: int, location: str) -> tuple[float, ...]:
    # When two forecasts are due, the function may return a pair, or one number for both.
    values: list[Any] = [given] * due
    if due > 1 and isinstance(given, tuple | list):
        values = list(given)
    if len(values) != due or not all(_is_price(value) for value in values):
        raise MarketStopped(
            f"{location}: it returned {reprlib.repr(given)}, but a forecast must be a finite "
            "number of zero or more. Mend it, and try again."
        )
    return tuple(float(value) for value in values)


def _is_price(value: object) -> bool:
    # `Real` includes numpy's numbers. The comparison excludes NaN, infinity and huge integers.
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and 0 <= value < sys.float_info.max  # type: ignore[operator]


def _justification(given: object, location: str) -> str:
    if given is None:
        return ""
    if not isinstance(given, str) or len(given) > MAX_JUSTIFICATION_CHARACTERS:
        raise MarketStopped(
            f"{location}: its {TEXT_KEY} was {reprlib.repr(given)}, but it must be text of at "
            f"most {MAX_JUSTIFICATION_CHARACTERS:,} characters. Mend it, and try again."
        )
    return storable(given)
