"""Events: shocks to the terms of a market's economy, and news for its seats."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from backends.record import Record
from market.economy import MAX_DIVIDEND, MAX_INTEREST, Economy
from market.errors import suggest
from market.games.trading.fields import Buyback, Dividends
from market.seats.base import refuse_booleans
from market.text import (
    abridged,
    label_key,
    numbers_in_words,
    one_line,
    seats_in_words,
    seats_listed,
)

TERMS = ("interest", "dividend", "fundamental", "dividends", "buyback")
"""The values that an event can set. Each economy has some of them."""

EVENTS_EXAMPLE = '[{period = 25, dividend = 6, news = "The dividend has doubled."}]'


class MarketEvent(Record):
    """A shock, a piece of news, or both, which holds from its period to the end of the run."""

    period: int = Field(ge=1, description="The first period in which the event holds.")
    interest: float | None = Field(
        default=None, ge=0, le=MAX_INTEREST, description="The new interest rate."
    )
    dividend: float | None = Field(
        default=None, gt=0, le=MAX_DIVIDEND, description="The new dividend."
    )
    fundamental: float | None = Field(
        default=None, ge=0.01, le=1e9, description="The new fundamental."
    )
    dividends: Dividends = Field(
        default=None,
        exclude_if=lambda dividends: dividends is None,
        description="In trading, the new list of dividends.",
    )
    buyback: Buyback = Field(
        default=None,
        exclude_if=lambda buyback: buyback is None,
        description="In trading, the new buy-back.",
    )
    news: str = Field(
        default="",
        max_length=10_000,
        description=(
            "Text that stays in the prompts from then on. Without it, no seat is told of the "
            "change."
        ),
    )
    seats: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(
        default=None,
        min_length=1,
        description="The numbers of the seats that get the news. The default is all of them.",
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy_table(cls, values: Any) -> Any:
        """Accept keys in any spelling, and give plain messages for unknown or missing ones."""
        if not isinstance(values, Mapping):
            return values
        values = {label_key(str(key)): value for key, value in values.items()}
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(f"an event has no '{key}'. {suggest(key, cls.model_fields)}")
        if "period" not in values:
            raise ValueError("an event needs its period. Add a line such as period = 25")
        # `--set seats=1,2` gives text, and a file may have one number in place of a list.
        seats = values.get("seats")
        if isinstance(seats, str | int):
            values["seats"] = str(seats).replace(",", " ").split()
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @model_validator(mode="after")
    def _require_an_effect(self) -> Self:
        if self.seats and not self.news.strip():
            raise ValueError("the event has seats to tell, but no news to tell them. Add news")
        if not self.terms and not self.news.strip():
            raise ValueError(
                "the event does nothing. Give it news, or a new value such as interest"
            )
        return self

    @property
    def terms(self) -> dict[str, Any]:
        """The values of the economy that this event sets, such as `{"dividend": 6.0}`."""
        terms = {}
        for term in TERMS:
            value = getattr(self, term)
            if value is not None:
                terms[term] = value
        return terms

    def reaches(self, seat: int) -> bool:
        """Return whether the event has news for this seat."""
        return bool(self.news) and (self.seats is None or seat in self.seats)

    def in_words(self) -> str:
        """Describe it for a label, without its period: `dividend=6 news="Up." to seats 1/2`."""
        words = [f"{term}={numbers_in_words(value)}" for term, value in self.terms.items()]
        if self.news:
            words.append(f'news="{abridged(self.news)}"')
            if self.seats:
                words.append(f"to {seats_in_words(self.seats)}")
        return " ".join(words)

    def in_sentences(self) -> str:
        """Describe it for someone who is watching: `From period 25, the dividend is 6. ...`"""
        audience = seats_listed(self.seats, most=8) if self.seats else "all seats"
        news = one_line(self.news)
        if not self.terms:
            return f"From period {self.period}, there is news for {audience}: {news}"

        changes = []
        for term, value in self.terms.items():
            if term == "interest":
                changes.append(f"the interest rate is {100 * value:.12g}%")
            elif term == "dividends":
                changes.append(f"the dividend is {' or '.join(map(numbers_in_words, value))}")
            else:
                changes.append(f"the {term} is {value:.12g}")
        who_is_told = f"News for {audience}: {news}" if self.news else "The seats are not told."
        return f"From period {self.period}, {' and '.join(changes)}. {who_is_told}"


Events = tuple[MarketEvent, ...]


def events_in_words(events: Events) -> str:
    """Describe events on one line, as in `period 21: fundamental=41; period 44: fundamental=62`."""
    if not events:
        return "none"
    return "; ".join(f"period {event.period}: {event.in_words()}" for event in events)


def parse_events(written: Any) -> Any:
    """Turn the `events` setting into a list, if it is TOML text from a flag or a single table."""
    if isinstance(written, str):
        try:
            written = tomllib.loads(f"events = {written}")["events"]
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ValueError(f"write them like {EVENTS_EXAMPLE}") from error
    if isinstance(written, Mapping):
        return [written]
    return written


@lru_cache(maxsize=256)
def economy_by_period(economy: Economy, events: Events, periods: int) -> tuple[Economy, ...]:
    """Return the economy in each period from 1. Events of one period apply in the order given."""
    shocks_by_period = defaultdict(list)
    for event in events:
        if event.terms:
            shocks_by_period[event.period].append(event.terms)

    economies = []
    for period in range(1, periods + 1):
        economy = economy.in_period(period)
        for terms in shocks_by_period[period]:
            economy = economy.changed(terms)
        economies.append(economy)
    return tuple(economies)
