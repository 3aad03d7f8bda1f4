"""What happens to a market from outside: its terms change, or news reaches its seats."""

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from backends.protocol import Record
from market.economy import TERMS, Economy
from market.errors import suggest
from market.seats.base import refuse_booleans
from market.text import abridged, label_key, one_line, seats_in_words, seats_listed

EXAMPLE = '[{period = 25, dividend = 6, news = "The dividend has doubled."}]'


class MarketEvent(Record):
    period: int = Field(ge=1, description="It holds from this period on.")
    interest: float | None = Field(default=None, ge=1e-6, le=1, description="The new rate.")
    dividend: float | None = Field(default=None, gt=0, le=1e6, description="The new dividend.")
    fundamental: float | None = Field(
        default=None, ge=0.01, le=1e9, description="The new fundamental."
    )
    news: str = Field(
        default="",
        max_length=10_000,
        description="Stays in the prompt from then on. Without it, nobody is told of a change.",
    )
    seats: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(
        default=None, min_length=1, description="Who gets the news, if not all."
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        values = {label_key(str(key)): value for key, value in values.items()}
        for key in values.keys() - cls.model_fields.keys():
            raise ValueError(f"an event has no '{key}'. {suggest(key, cls.model_fields)}")
        if "period" not in values:
            raise ValueError("an event needs its period. Add a line such as period = 25")
        if isinstance(seats := values.get("seats"), str | int):
            values["seats"] = str(seats).replace(",", " ").split()
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _typed(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if self.seats and not self.news.strip():
            raise ValueError("seats says who gets the news, and there is none. Add news")
        if not self.terms and not self.news.strip():
            raise ValueError(f"the event does nothing. Give it news, or one of {', '.join(TERMS)}")
        return self

    @property
    def terms(self) -> dict[str, float]:
        return {term: value for term in TERMS if (value := getattr(self, term)) is not None}

    def reaches(self, seat: int) -> bool:
        return bool(self.news) and (self.seats is None or seat in self.seats)

    def in_words(self) -> str:
        """Without its period."""
        words = [f"{term}={value:.12g}" for term, value in self.terms.items()]
        if self.news:
            whose = f" to {seats_in_words(self.seats)}" if self.seats else ""
            words.append(f'news="{abridged(self.news)}"{whose}')
        return " ".join(words)

    def in_sentences(self) -> str:
        """What happens, for someone who is watching the market."""
        changes = []
        for term, value in self.terms.items():
            amount = f"{100 * value:.12g}%" if term == "interest" else f"{value:.12g}"
            changes.append(f"the {'interest rate' if term == 'interest' else term} is {amount}")
        whom = seats_listed(self.seats, 8) if self.seats else "all seats"
        news = f"News for {whom}: {one_line(self.news)}" if self.news else "The seats are not told."
        if not changes:
            return f"From period {self.period}, there is news for {whom}: {one_line(self.news)}"
        return f"From period {self.period}, {' and '.join(changes)}. {news}"


Events = tuple[MarketEvent, ...]


def events_in_words(events: Events) -> str:
    return "; ".join(f"period {each.period}: {each.in_words()}" for each in events) or "none"


def read_events(written: Any) -> Any:
    """A command line gives them as TOML text, and a file may have one table for the list."""
    if isinstance(written, str):
        try:
            written = tomllib.loads(f"events = {written}")["events"]
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ValueError(f"write them like {EXAMPLE}") from error
    return [written] if isinstance(written, Mapping) else written


@lru_cache(maxsize=256)
def course(economy: Economy, events: Events, periods: int) -> tuple[Economy, ...]:
    """The economy in each period from 1. Events of one period apply in their order."""
    found = []
    for period in range(1, periods + 1):
        for event in events:
            if event.period == period and event.terms:
                economy = economy.changed(event.terms)
        found.append(economy)
    return tuple(found)
