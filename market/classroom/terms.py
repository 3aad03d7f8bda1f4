"""The terms of a class: all that its host decides beside the market itself."""

import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator

from backends.record import Record
from market.errors import InputError
from market.numbers import readings
from market.seats.base import SeatSettings
from market.settings.changes import change_seat
from market.settings.differences import describe_change, format_value
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.text import counted, one_line

MAX_PEOPLE = 1000
MAX_SECONDS = 86_400
MAX_AMOUNT = 1_000_000
DEFAULT_TIMEOUT = 60.0

_TEXT_TERMS = ("consent", "texts")
"""These come from files, and are too long to quote in a message."""


class Terms(Record):
    """Each field is the flag of `spirits host` that has its name."""

    groups: int | Literal["auto"] = 1
    """How many groups there are. With `auto`, another opens whenever every seat is taken."""
    timeout: float = Field(default=DEFAULT_TIMEOUT, ge=0, le=MAX_SECONDS)
    """The seconds that a person has for each forecast. With 0 there is no deadline."""
    in_step: bool = False
    start_after: float | None = Field(default=None, gt=0, le=MAX_SECONDS)
    """A group that is not full starts this many seconds after its first person joined."""
    spare_seat: str | None = None
    """What takes the seats that are still free when a group starts."""
    rate: str | None = None
    """The money for one point, or 1 of final wealth. It is text such as `1/2600`, to be exact."""
    fee: str | None = None
    """The money for taking part."""
    currency: str = Field(default="", max_length=10)
    consent: str | None = Field(default=None, min_length=1, max_length=50_000)
    outside_id: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    """The query parameter of the link that holds a person's outside id."""
    completion_url: str | None = Field(default=None, max_length=2000)
    texts: dict[str, str] = Field(default_factory=dict)
    """The host's replacements for the pages' texts, by key."""

    @field_validator("groups", mode="before")
    @classmethod
    def _parse_groups(cls, written: Any) -> int | str:
        text = str(written).strip().lower()
        if text == "auto":
            return text
        if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_PEOPLE):
            raise ValueError(f"give a whole number from 1 to {MAX_PEOPLE:,}, or auto")
        return int(text)

    @field_validator("rate", "fee", mode="before")
    @classmethod
    def _check_amount(cls, written: Any, info: ValidationInfo) -> str | None:
        if written is None:
            return None
        if any(unicodedata.category(character) == "Sc" for character in str(written)):
            raise ValueError("give the amount alone, and its currency with --currency")
        amount = exact_amount(str(written))
        if info.field_name == "fee" and (amount * 100).denominator != 1:
            raise ValueError("a fee has at most two decimals")
        return one_line(str(written))

    @field_validator("currency")
    @classmethod
    def _tidy_currency(cls, currency: str) -> str:
        return one_line(currency)

    @field_validator("completion_url")
    @classmethod
    def _require_web_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("give a whole address, which begins with https://")
        return url.strip()

    @property
    def is_paid(self) -> bool:
        return self.rate is not None or self.fee is not None


def exact_amount(text: str) -> Fraction:
    """Parse an amount of money such as `0.0005`, `0,0005` or `1/2600`, without rounding it."""
    numerator, slash, denominator = text.partition("/")
    amount = _exact_number(numerator)
    if slash:
        divisor = _exact_number(denominator)
        if not divisor:
            raise ValueError("it divides by zero")
        amount /= divisor
    if amount > MAX_AMOUNT:
        raise ValueError(f"it should be at most {MAX_AMOUNT:,}")
    return amount


def _exact_number(text: str) -> Fraction:
    values = set(readings(text).values())
    if not values or not all(0 <= value < 1e15 for value in values):
        raise ValueError("give an amount of zero or more, such as 0.0005 or 1/2600")
    if len(values) > 1:
        raise ValueError(f"it could be {min(values):g} or {max(values):g}. Write it as one of them")
    return Fraction(repr(values.pop()))


def check_class(settings: MarketSettings, terms: Terms) -> None:
    """Raise `InputError` if the market and the terms do not make a class."""
    people_per_group = len(settings.human_seats)
    if not people_per_group:
        raise InputError(
            f"The market {settings.lineup} has no seat for a person. Give it some, as in "
            "--seats 4xhuman,2xrule:trend."
        )
    if terms.groups != "auto" and terms.groups * people_per_group > MAX_PEOPLE:
        raise InputError(
            f"That makes {terms.groups * people_per_group:,} seats for people, and a class has at "
            f"most {MAX_PEOPLE:,}. Use fewer groups."
        )
    if terms.groups == "auto" and terms.in_step:
        raise InputError("Groups in step start together, so --in-step needs a number of --groups.")
    if terms.spare_seat:
        substitute_for(settings, settings.human_seats[0], terms.spare_seat)


def substitute_for(settings: MarketSettings, seat: int, name: str) -> SeatSettings:
    """Return the settings with which `name`, such as `rule:trend`, would take over a seat.

    The name may come from the host's web page. So it must be a rule, a stand-in or something that
    is in the line-up already, and cannot bring in a new bill, a download or a user's code.
    """
    for number in settings.seat_numbers:
        other = settings.seat(number)
        if number not in settings.human_seats and name.strip() in (other.model, other.short_name):
            return other
    left_out = settings.rules_of_game.seats_left_out
    scheme = name.strip().lower().partition(":")[0]
    if scheme in left_out:
        raise InputError(f"'{one_line(name)}' cannot take a seat: {left_out[scheme]}")
    if name.strip().lower().startswith(("rule:", "standin:")):
        return change_seat(settings, seat, {"model": name}).seat(seat)
    has_stand_ins = settings.rules_of_game.has_stand_ins
    stand_in = "a stand-in such as standin:qwen3-14b, " if has_stand_ins else ""
    raise InputError(
        f"'{one_line(name)}' cannot take a seat. Name a rule such as rule:trend, {stand_in}or a "
        "model that is in the line-up."
    )


def changes_to_class(stored: Plan, stored_terms: Terms, plan: Plan, terms: Terms) -> list[str]:
    """Say how a command differs from the one that opened a class, as in `--timeout 30 (was 60)`."""
    return [*_changes_to_market(stored, plan), *_changes_to_terms(stored_terms, terms)]


def _changes_to_market(stored: Plan, plan: Plan) -> Iterator[str]:
    before, after = stored.settings, plan.settings
    if "seed" not in after.model_fields_set:  # it was drawn at random just now
        after = after.model_copy(update={"seed": before.seed})
    if before.budget and after.budget:  # a class that ran out of money carries on with more
        after = after.model_copy(update={"budget": before.budget})

    if len(after.seats) != len(before.seats):
        yield f"{counted(len(after.seats), 'seat')} (was {before.lineup})"
    elif after != before:
        yield f"{describe_change(before, after)} (was {describe_change(after, before)})"
    elif plan.templates.only(after.wording) != stored.templates.only(before.wording):
        yield "other instructions or templates"
    if plan.name != stored.name:
        yield f"the name '{plan.name}' (was '{stored.name}')"


def _changes_to_terms(before: Terms, after: Terms) -> Iterator[str]:
    for key in Terms.model_fields:
        old, new = getattr(before, key), getattr(after, key)
        flag = f"--{key.replace('_', '-')}"
        if old == new:
            continue
        if key in _TEXT_TERMS:
            yield f"another text for {flag}" if new else f"no {flag}"
        elif new is None or new is False or new == "":
            yield f"no {flag}" if old is True else f"no {flag} (was {format_value(old)})"
        elif new is True:
            yield flag
        else:
            was = "not given" if old is None or old == "" else format_value(old)
            yield f"{flag} {format_value(new)} (was {was})"
