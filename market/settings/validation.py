"""Validates settings, and turns pydantic's errors into messages that a user can act on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from market.errors import InputError
from market.seats.base import SeatSettings
from market.seats.kinds.rule import RULE_SEATS
from market.seats.loader import load_seat

MAY_HOLD_SECRETS = ("base_url", "api_key_env")
"""A message never quotes these settings, since a user may have pasted an API key into one."""
MAX_QUOTED_CHARACTERS = 80

ModelT = TypeVar("ModelT", bound=BaseModel)


def validate(model: type[ModelT], values: Mapping[str, Any], where: str = "") -> ModelT:
    """Build a pydantic model, or raise an `InputError` whose message begins with `where`."""
    with _as_input_error(where):
        return model.model_validate(values)


def validate_seat(values: Mapping[str, Any], where: str = "") -> SeatSettings:
    """Build a seat's settings from its table, ignoring any `count`. Raises like `validate`."""
    table = {key: value for key, value in values.items() if key != "count"}
    with _as_input_error(where):
        seat = load_seat(table)
    # A bare `trend` would otherwise pass as the name of a language model.
    if f"rule:{seat.model}" in RULE_SEATS:
        raise InputError(f"{where}model = {seat.model}: write a rule as rule:{seat.model}.")
    return seat


@contextmanager
def _as_input_error(where: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # Pydantic's own text quotes the input, which may be a secret, so it is not chained.
        raise InputError(where + _describe_first_error(error)) from None


def _describe_first_error(error: ValidationError) -> str:
    """Word an error as in `periods = 0: it should be greater than or equal to 1.`"""
    details = error.errors()[0]
    location = details["loc"]

    # An error inside an event is located like ("events", 0, "dividend").
    prefix = ""
    if len(location) > 1 and location[0] == "events":
        prefix = f"event {int(location[1]) + 1}: "
        location = location[2:]
    # An error about the settings as a whole has no key.
    key = location[0] if location else None

    if details["type"] == "missing":
        return f'{prefix}{key} is missing. Add a line such as {key} = "rule:trend".'

    problem = details["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    problem = problem.rstrip(".")
    if not problem.endswith("?"):
        problem += "."

    if not key:
        return f"{prefix}{problem}"
    if key in MAY_HOLD_SECRETS:
        return f"{prefix}{key}: {problem}"
    value = str(details["input"])[:MAX_QUOTED_CHARACTERS]
    return f"{prefix}{key} = {value}: {problem}"
