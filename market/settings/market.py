"""Everything that defines a market, validated."""

import itertools
import secrets
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from backends.protocol import Record
from market.bubble import has_room_for_bubble
from market.economy import ECONOMIES, PAPERS, AssetEconomy, Economy, EconomyName
from market.prompts.observation import News
from market.prompts.templates import Layout, wording
from market.seats.base import SeatSettings, refuse_booleans
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.python import PythonSettings
from market.seats.loader import AnySeat
from market.settings.events import Events, course, read_events

DEFAULT_SEATS = 6
FEW_SEATS = 12
MAX_SEATS = 1000
MAX_PERIODS = 1000


def _unset(value: object) -> bool:
    """Such settings are left out of files, so the paper's market is stored as it always was."""
    return value in (None, (), "asset")


class MarketSettings(Record):
    seats: tuple[AnySeat, ...] = Field(max_length=MAX_SEATS, description="The line-up, in order.")
    seed: int = Field(
        default_factory=lambda: secrets.randbelow(1_000_000),
        ge=0,
        lt=2**63,
        description="Drawn at random if not given, and always recorded.",
    )
    periods: int = Field(default=50, ge=1, le=MAX_PERIODS, description="The length of the run.")
    layout: Layout = Field(
        default="paper", description="How prompts are laid out. Each is a treatment of its own."
    )
    economy: EconomyName = Field(
        default="asset", exclude_if=_unset, description="How forecasts set the price."
    )
    horizon: int | None = Field(
        default=None,
        ge=1,
        le=2,
        exclude_if=_unset,
        description="Periods from the last known price to the one forecast: 2 in `asset`, else 1.",
    )
    slope: float | None = Field(
        default=None,
        ge=-10,
        le=10,
        exclude_if=_unset,
        description="Of the price in the mean forecast: ±20/21. In `asset` it sets the interest.",
    )
    fundamental: float | None = Field(
        default=None,
        ge=0.01,
        le=1e9,
        exclude_if=_unset,
        description="The price that confirms its forecast: 60. In `asset` it sets the dividend.",
    )
    price_noise: float | None = Field(
        default=None,
        ge=0,
        le=1e6,
        exclude_if=_unset,
        description="The standard deviation of seeded noise in the price: 0 in `asset`, else 0.5.",
    )
    events: Events = Field(
        default=(), max_length=MAX_PERIODS, exclude_if=_unset, description="Shocks and news."
    )
    interest: float = Field(
        default=PAPERS.interest, ge=1e-6, le=1, description="The safe rate a period."
    )
    dividend: float = Field(
        default=PAPERS.dividend, gt=0, le=1e6, description="The stock's mean dividend."
    )
    cap: float = Field(
        default=1000.0, gt=0, le=1e12, description="The highest forecast. Seats are not told it."
    )
    attempts: int = Field(
        default=5,
        ge=1,
        le=100,
        description="For each seat and period. A retry or a resume grants as many again.",
    )
    on_failure: Literal["stop", "repeat"] = Field(
        default="stop",
        description=(
            "`repeat` reuses the seat's last forecast, marked `repeated`. Period 1 has none, so "
            "it still stops."
        ),
    )
    takeover: Literal["inherit", "fresh"] = Field(
        default="inherit",
        description=(
            "A model that takes over a seat is shown its predecessor's replies as its own, and "
            "told the cap if that was found. `fresh` shows it only the seat's numbers."
        ),
    )
    budget: float | None = Field(
        default=None,
        gt=0,
        description="US dollars. No call is made that could take the run over 10% past it.",
    )

    @field_validator("*", mode="before")
    @classmethod
    def _typed(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @field_validator("events", mode="before")
    @classmethod
    def _listed(cls, written: Any) -> Any:
        return read_events(written)

    @model_validator(mode="after")
    def _one_economy(self) -> Self:
        """An asset market is kept by its interest and dividend, however it was given."""
        if self.economy == "asset":
            is_plain = self.slope is None and self.fundamental is None
            return self if is_plain else self._by_interest_and_dividend()
        ECONOMIES[self.economy].changed(
            {
                key: value
                for key, value in PAPERS.public_facts.items()
                if getattr(self, key) != value
            }
        )
        if self.slope and (self.slope < 0) != (self.economy == "negative"):
            raise ValueError(
                f"A slope of {self.slope:g} is not {self.economy} feedback, which seats would be "
                "told. Change its sign, or the economy."
            )
        return self

    def _by_interest_and_dividend(self) -> Self:
        given = self.model_fields_set & {"interest", "dividend"}
        terms: dict[str, float] = {key: getattr(self, key) for key in given}
        if self.fundamental is not None:
            terms["fundamental"] = self.fundamental
        if self.slope is not None:
            if "interest" in given or not 0.5 <= self.slope < 1:
                raise ValueError(
                    "In the asset economy the slope is 1 / (1 + interest), from 0.5 to under 1. "
                    "Give one of the two, or set economy to positive or negative."
                )
            terms["interest"] = float(f"{1 / self.slope - 1:.12g}")
        derived = PAPERS.changed(terms).public_facts
        return self.model_copy(update=derived | {"slope": None, "fundamental": None})

    @model_validator(mode="after")
    def _possible_events(self) -> Self:
        for event in self.events:
            if strangers := set(event.seats or ()) - set(self.seat_numbers):
                raise ValueError(
                    f"The news of period {event.period} is for seat {min(strangers)}, and the "
                    f"seats are 1 to {len(self.seats)}. Change its seats."
                )
        self.economy_in(1)  # raises if any event's terms make no sense
        return self

    @model_validator(mode="after")
    def _one_person(self) -> Self:
        if len([seat for seat in self.seats if isinstance(seat, HumanSettings)]) > 1:
            raise ValueError("One keyboard takes one human seat. Write it like human,5xrule:trend.")
        return self

    @property
    def human_seat(self) -> int | None:
        return next(
            (
                number
                for number, seat in enumerate(self.seats, 1)
                if isinstance(seat, HumanSettings)
            ),
            None,
        )

    @property
    def base_economy(self) -> Economy:
        """Before any event. Instructions describe this one, and the timing and pay never change."""
        given = (self.horizon, self.price_noise, self.slope, self.fundamental)
        return _economy(self.economy, self.interest, self.dividend, *given)

    def economy_in(self, period: int) -> Economy:
        return self.course[period - 1] if self.events else self.base_economy

    @property
    def fundamentals(self) -> list[float]:
        """Of each period from 1, as far as any forecast reaches."""
        return [economy.fundamental for economy in self.course]

    @property
    def course(self) -> tuple[Economy, ...]:
        """The economy in each period from 1."""
        return course(self.base_economy, self.events, self.periods + 2)

    @property
    def highest_prices(self) -> list[float]:
        """The most that each period's price can be under the cap, allowing for price noise."""
        return [economy.highest_price(self.cap) for economy in self.course[: self.periods]]

    def can_reach_bubble(self, since: int = 1) -> bool:
        """Whether the economy, the cap and the run's length allow a bubble from period `since`."""
        highest, fundamentals = self.highest_prices[since - 1 :], self.fundamentals[since - 1 :]
        return self.base_economy.can_bubble and has_room_for_bubble(highest, fundamentals)

    def news_for(self, seat: int, period: int) -> tuple[News, ...]:
        """What has reached the seat by `period`, oldest first."""
        told = (each for each in self.events if each.period <= period and each.reaches(seat))
        return tuple(News(each.period, each.news) for each in sorted(told, key=lambda e: e.period))

    @property
    def wording(self) -> list[str]:
        """The names of the templates that it uses."""
        news = any(event.news for event in self.events)
        return wording(self.layout, self.base_economy, news=news)

    @property
    def code_files(self) -> set[str]:
        """Those that its `python:` seats would run."""
        return {seat.file for seat in self.seats if isinstance(seat, PythonSettings) and seat.file}

    @property
    def is_large(self) -> bool:
        """Too many seats for a row, a pane or a colour each."""
        return len(self.seats) > FEW_SEATS

    @property
    def has_free_seats_only(self) -> bool:
        """Whether it can be played at once, at no cost, and without running a user's code."""
        return all(seat.is_instant for seat in self.seats)

    @property
    def model_seats(self) -> dict[int, ModelSettings]:
        """The seats that language models take, by number."""
        return {
            number: seat
            for number, seat in enumerate(self.seats, 1)
            if isinstance(seat, ModelSettings)
        }

    @property
    def lineup(self) -> str:
        """Such as `5 x qwen3-14b + rule:naive`."""
        stretches = [
            (label, len(list(same)))
            for label, same in itertools.groupby(seat.short_name for seat in self.seats)
        ]
        return " + ".join(
            f"{count} x {label}" if count > 1 else label for label, count in stretches
        )

    @property
    def models(self) -> list[str]:
        """The distinct language models, in seat order."""
        return list(dict.fromkeys(seat.model for seat in self.model_seats.values()))

    def seat(self, number: int) -> SeatSettings:
        return self.seats[number - 1]

    @property
    def seat_numbers(self) -> range:
        return range(1, len(self.seats) + 1)


@lru_cache(maxsize=256)
def _economy(name: EconomyName, interest: float, dividend: float, *others: float | None) -> Economy:
    keys = ("horizon", "price_noise", "slope", "fundamental")
    given: dict[str, Any] = {
        key: value for key, value in zip(keys, others, strict=True) if value is not None
    }
    usual = AssetEconomy.of(interest, dividend) if name == "asset" else ECONOMIES[name]
    return replace(usual, **given)
