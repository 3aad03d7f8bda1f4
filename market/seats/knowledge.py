"""The seat settings that decide what a seat is told, and in which words.

Each class is mixed into the kinds of seat that can use its settings. Every field is left out of a
run file while it has its default.
"""

import re
from typing import Any

from pydantic import Field, field_validator

from backends.record import Record
from market.errors import suggest
from market.prompts.information import FACTS, Access, Fact
from market.prompts.templates import WORDINGS, Layout, SeatInstructions
from market.seats.base import SeatSettings
from market.text import label_key

WORDS_FOR_OFF = ("", "none", "off", "default")
"""TOML and flags have no null, so any of these turns a setting off."""


def _is_off(value: object) -> bool:
    return value is None or value == ()


def _none_if_off(value: Any, *other_words: str) -> Any:
    if isinstance(value, str) and value.strip().lower() in (*WORDS_FOR_OFF, *other_words):
        return None
    return value


class ExtraInformation(Record):
    """For a language model, a person or a Python function."""

    sees: tuple[Fact, ...] = Field(
        default=(),
        exclude_if=_is_off,
        description=(
            "What else the seat is told: any of `mean_forecast`, `forecasts`, `seat_count`, "
            "`equation` and `fundamental`."
        ),
    )
    signal_sd: float | None = Field(
        default=None,
        ge=0,
        le=1e6,
        exclude_if=_is_off,
        description=(
            "Gives the seat a private reading of the fundamental in each period, whose error has "
            "this standard deviation. 0 is an exact reading, and `none` is no reading."
        ),
    )

    @field_validator("sees", mode="before")
    @classmethod
    def _read_facts(cls, written: Any) -> Any:
        """Take a list, or text such as `equation,fundamental`, and give it one order."""
        if isinstance(written, str):
            written = re.split(r"""[\s,+\[\]"']+""", written)
        if not isinstance(written, list | tuple):
            raise ValueError('write a list, as in sees = ["mean_forecast", "seat_count"].')
        names = {label_key(str(name)) for name in written} - set(WORDS_FOR_OFF)
        unknown_names = sorted(names - set(FACTS))
        if unknown_names:
            name = unknown_names[0]
            raise ValueError(f"a seat cannot see '{name}'. {suggest(name, FACTS)}")
        return tuple(fact for fact in FACTS if fact in names)

    @field_validator("signal_sd", mode="before")
    @classmethod
    def _read_signal_sd(cls, written: Any) -> Any:
        return _none_if_off(written)


class ShortHistory(Record):
    """For a language model or a Python function. A person cannot be made to forget a price."""

    history: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        exclude_if=_is_off,
        description="How many of the latest prices the seat is shown. The default is `all`.",
    )

    @field_validator("history", mode="before")
    @classmethod
    def _read_history(cls, written: Any) -> Any:
        return _none_if_off(written, "all")


class OwnWords(Record):
    """For the seats that read: a language model or a person."""

    wording: int = Field(
        default=1,
        ge=WORDINGS[0],
        le=WORDINGS[-1],
        exclude_if=lambda wording: wording == 1,
        description="Which of five wordings of the same facts the seat reads.",
    )
    # These two have longer names than users write, since the market has settings of those names.
    seat_layout: Layout | None = Field(
        default=None,
        exclude_if=_is_off,
        description="A layout in place of the market's. In a seat's table, write `layout`.",
    )
    seat_instructions: SeatInstructions | None = Field(
        default=None,
        exclude_if=_is_off,
        description=(
            "Instructions in place of the market's. In a seat's table, write `instructions` and "
            "the file's name."
        ),
    )

    @field_validator("seat_layout", mode="before")
    @classmethod
    def _read_layout(cls, written: Any) -> Any:
        written = _none_if_off(written)
        return written.strip().lower() if isinstance(written, str) else written

    @field_validator("seat_instructions", mode="before")
    @classmethod
    def _refuse_a_file_name(cls, written: Any) -> Any:
        if isinstance(_none_if_off(written), str):
            raise ValueError("give the file as `instructions`, for the market or for one seat.")
        return _none_if_off(written)


KNOWLEDGE_KEYS = (
    *ExtraInformation.model_fields,
    *ShortHistory.model_fields,
    *OwnWords.model_fields,
)


def access_of(seat: SeatSettings) -> Access:
    """Return how much a seat of any kind may know."""
    if not isinstance(seat, ExtraInformation):
        return Access()
    history = seat.history if isinstance(seat, ShortHistory) else None
    return Access(seat.sees, history, seat.signal_sd)
