"""`MarketSettings`: everything that defines a market, validated."""

import itertools
import secrets
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from backends.record import Record
from market.bubble import has_room_for_bubble
from market.economy import (
    ECONOMIES,
    MAX_DIVIDEND,
    MAX_INTEREST,
    MIN_INTEREST,
    PAPER_ECONOMY,
    AssetEconomy,
    Economy,
    EconomyName,
    without_float_error,
)
from market.prompts.observation import News
from market.prompts.talk import SILENT, Voice
from market.prompts.talk_prompts import TALK_TEMPLATES
from market.prompts.templates import Layout, template_names
from market.prompts.tool_turns import TOOL_TEMPLATES
from market.seats.base import SeatSettings, refuse_booleans
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.python import PythonSettings
from market.seats.knowledge import OwnWords, access_of
from market.seats.loader import AnySeat
from market.seats.talking import voice_of
from market.seats.tools.names import functions_among
from market.settings.events import Events, economy_by_period, parse_events

DEFAULT_SEATS = 6
"""A line-up that names a single seat, with no count, gets this many of it."""
MAX_SEATS_SHOWN_SINGLY = 12
"""Up to this many seats can each have a row, a pane and a colour of their own."""
MAX_SEATS = 1000
MAX_PERIODS = 1000


def _is_unset(value: object) -> bool:
    """Return whether a setting of the economy is at its default, and so is left out of files."""
    return value in (None, (), "asset")


class MarketSettings(Record):
    """The seats of a market, its economy and its rules.

    The fields hold what the user gave, with `None` for the economy's own default. For the values
    that are in force, use `base_economy` or `economy_in`.
    """

    seats: tuple[AnySeat, ...] = Field(
        max_length=MAX_SEATS, description="Who takes each seat, in order."
    )
    seed: int = Field(
        default_factory=lambda: secrets.randbelow(1_000_000),
        ge=0,
        lt=2**63,
        description="The seed of the run. It is drawn at random if not given, and always recorded.",
    )
    periods: int = Field(default=50, ge=1, le=MAX_PERIODS, description="The length of the run.")
    layout: Layout = Field(
        default="paper",
        description="How prompts are laid out. Tables keep runs with different layouts apart.",
    )
    economy: EconomyName = Field(
        default="asset", exclude_if=_is_unset, description="How forecasts set the price."
    )
    horizon: int | None = Field(
        default=None,
        ge=1,
        le=2,
        exclude_if=_is_unset,
        description=(
            "How many periods past the last known price a seat forecasts. The default is 2 in "
            "`asset`, and otherwise 1."
        ),
    )
    slope: float | None = Field(
        default=None,
        ge=-10,
        le=10,
        exclude_if=_is_unset,
        description=(
            "How far the price moves when the mean forecast rises by 1. The default is 20/21, or "
            "-20/21 in `negative`. In `asset` it sets the interest."
        ),
    )
    fundamental: float | None = Field(
        default=None,
        ge=0.01,
        le=1e9,
        exclude_if=_is_unset,
        description=(
            "The price that comes true if every seat forecasts it. The default is 60. In `asset` "
            "it sets the dividend."
        ),
    )
    price_noise: float | None = Field(
        default=None,
        ge=0,
        le=1e6,
        exclude_if=_is_unset,
        description=(
            "The standard deviation of seeded noise in the price. The default is 0 in `asset`, "
            "and otherwise 0.5."
        ),
    )
    events: Events = Field(
        default=(),
        max_length=MAX_PERIODS,
        exclude_if=_is_unset,
        description="Shocks and news, each a table with the keys of an event.",
    )
    interest: float = Field(
        default=PAPER_ECONOMY.interest,
        ge=MIN_INTEREST,
        le=MAX_INTEREST,
        description="The risk-free interest rate per period, as a fraction.",
    )
    dividend: float = Field(
        default=PAPER_ECONOMY.dividend,
        gt=0,
        le=MAX_DIVIDEND,
        description="The stock's mean dividend.",
    )
    cap: float = Field(
        default=1000.0,
        gt=0,
        le=1e12,
        description="The highest forecast allowed. A seat is told it only after going above it.",
    )
    attempts: int = Field(
        default=5,
        ge=1,
        le=100,
        description=(
            "How often a seat is asked in one period before it has failed. A retry or a resume "
            "allows as many again."
        ),
    )
    on_failure: Literal["stop", "repeat"] = Field(
        default="stop",
        description=(
            "What happens when a seat has used up its attempts. `repeat` reuses its last "
            "forecast, marked `repeated`. In period 1 there is none, so the market still stops."
        ),
    )
    takeover: Literal["inherit", "fresh"] = Field(
        default="inherit",
        description=(
            "What a model is shown when it takes over a seat. With `inherit` it sees its "
            "predecessor's replies as its own, and the cap if that was found. With `fresh` it sees "
            "only the seat's numbers."
        ),
    )
    budget: float | None = Field(
        default=None,
        gt=0,
        description=(
            "The most to spend, in US dollars. No call is made that could take the run more than "
            "10% past it."
        ),
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @field_validator("events", mode="before")
    @classmethod
    def _parse_events(cls, written: Any) -> Any:
        return parse_events(written)

    @model_validator(mode="after")
    def _check_economy(self) -> Self:
        """Check that the economy's settings suit its kind, and give an asset market one form."""
        if self.economy == "asset":
            if self.slope is None and self.fundamental is None:
                return self
            return self._in_terms_of_interest_and_dividend()

        # The other economies have no interest or dividend. `changed` raises if either was set.
        asset_terms = {}
        for key, default in PAPER_ECONOMY.public_facts.items():
            if getattr(self, key) != default:
                asset_terms[key] = getattr(self, key)
        ECONOMIES[self.economy].changed(asset_terms)

        if self.slope and (self.slope < 0) != (self.economy == "negative"):
            raise ValueError(
                f"A slope of {self.slope:g} is not {self.economy} feedback, which is what the "
                "instructions would describe. Change the slope's sign, or the economy."
            )
        return self

    def _in_terms_of_interest_and_dividend(self) -> Self:
        """Convert an asset market's slope and fundamental, so that equal markets compare equal."""
        explicit_keys = self.model_fields_set & {"interest", "dividend"}
        terms: dict[str, float] = {key: getattr(self, key) for key in explicit_keys}
        if self.fundamental is not None:
            terms["fundamental"] = self.fundamental
        if self.slope is not None:
            if "interest" in explicit_keys or not 0.5 <= self.slope < 1:
                raise ValueError(
                    "In the asset economy the slope is 1 / (1 + interest), from 0.5 to under 1. "
                    "Give one of the two, or set economy to positive or negative."
                )
            terms["interest"] = without_float_error(1 / self.slope - 1)
        interest_and_dividend = PAPER_ECONOMY.changed(terms).public_facts
        return self.model_copy(update=interest_and_dividend | {"slope": None, "fundamental": None})

    @model_validator(mode="after")
    def _check_events(self) -> Self:
        for event in self.events:
            unknown_seats = set(event.seats or ()) - set(self.seat_numbers)
            if unknown_seats:
                raise ValueError(
                    f"The news of period {event.period} is for seat {min(unknown_seats)}, and the "
                    f"seats are 1 to {len(self.seats)}. Change its seats."
                )
        # This applies every event, and so raises if the economy cannot take one's values.
        self.economy_in(1)
        return self

    @property
    def human_seats(self) -> list[int]:
        """The numbers of the seats that people take."""
        numbers = []
        for number, seat in enumerate(self.seats, 1):
            if isinstance(seat, HumanSettings):
                numbers.append(number)
        return numbers

    @property
    def human_seat(self) -> int | None:
        """The seat of the person at the keyboard, which needs a market with exactly one person."""
        human_seats = self.human_seats
        return human_seats[0] if len(human_seats) == 1 else None

    @property
    def base_economy(self) -> Economy:
        """The economy before any event, which is the one that the instructions describe.

        Its horizon and its payoff hold for the whole run, since no event changes them.
        """
        return _build_economy(
            self.economy,
            self.interest,
            self.dividend,
            horizon=self.horizon,
            price_noise=self.price_noise,
            slope=self.slope,
            fundamental=self.fundamental,
        )

    def economy_in(self, period: int) -> Economy:
        """Return the economy in force in a period, after the events up to and including it."""
        if not self.events:
            return self.base_economy
        return self.course[period - 1]

    @property
    def fundamentals(self) -> list[float]:
        """The fundamental in each period of `course`."""
        return [economy.fundamental for economy in self.course]

    @property
    def course(self) -> tuple[Economy, ...]:
        """The economy in each period from 1, and in two more, since forecasts look ahead."""
        return economy_by_period(self.base_economy, self.events, self.periods + 2)

    @property
    def highest_prices(self) -> list[float]:
        """The most that each period's price can be under the cap, allowing for price noise."""
        return [economy.highest_price(self.cap) for economy in self.course[: self.periods]]

    def can_reach_bubble(self, since: int = 1) -> bool:
        """Return whether the economy, the cap and the length allow a bubble from period `since`."""
        if not self.base_economy.can_bubble:
            return False
        start = since - 1
        return has_room_for_bubble(self.highest_prices[start:], self.fundamentals[start:])

    def news_for(self, seat: int, period: int) -> tuple[News, ...]:
        """Return the news that has reached a seat by `period`, oldest first."""
        received = []
        for event in self.events:
            if event.period <= period and event.reaches(seat):
                received.append(News(event.period, event.news))
        return tuple(sorted(received, key=lambda news: news.period))

    @property
    def wording(self) -> list[str]:
        """The names of the templates that this market uses."""
        has_news = any(event.news for event in self.events)
        names = []
        for layout, wording in self._layouts_and_wordings():
            names += template_names(layout, self.base_economy, news=has_news, wording=wording)
        accesses = {access_of(seat) for seat in self.seats}
        if any(accesses):
            names.append("information")
        if any(access.history for access in accesses):
            names += ["history", "forgotten"]
        if any(voice_of(seat) != SILENT for seat in self.model_seats.values()):
            names += TALK_TEMPLATES
        if any(seat.tools for seat in self.model_seats.values()):
            names += TOOL_TEMPLATES
        return names

    @property
    def has_other_wordings(self) -> bool:
        return any(wording != 1 for _, wording in self._layouts_and_wordings())

    def _layouts_and_wordings(self) -> list[tuple[Layout, int]]:
        """Return each pair that some seat reads, or the market's own if no seat reads."""
        pairs: set[tuple[Layout, int]] = set()
        for seat in self.seats:
            if isinstance(seat, OwnWords):
                pairs.add((seat.seat_layout or self.layout, seat.wording))
        return sorted(pairs) or [(self.layout, 1)]

    @property
    def talking_seats(self) -> list[int]:
        """The numbers of the seats that post and read messages."""
        return [number for number, seat in enumerate(self.seats, 1) if voice_of(seat).talks]

    def voice(self, seat: int) -> Voice:
        """Return what a seat may say. Seat 0 stands for any, and may say all that some seat may."""
        if seat:
            return voice_of(self.seat(seat))
        voices = set(map(voice_of, self.seats))
        widest = min(voices, key=lambda voice: ("all", "neighbours", "off").index(voice.talk))
        return Voice(widest.talk, any(voice.notes for voice in voices))

    @property
    def code_files(self) -> set[str]:
        """The files that this market's `python:` seats and tools would run."""
        files = {seat.file for seat in self.seats if isinstance(seat, PythonSettings) and seat.file}
        for seat in self.model_seats.values():
            files.update(function.file for function in functions_among(seat.tools))
        return files

    @property
    def is_large(self) -> bool:
        """Whether there are too many seats to give each a row, a pane or a colour."""
        return len(self.seats) > MAX_SEATS_SHOWN_SINGLY

    @property
    def has_instant_seats_only(self) -> bool:
        """Whether it can be played at once, at no cost, and without running a user's code."""
        return all(seat.is_instant for seat in self.seats)

    @property
    def model_seats(self) -> dict[int, ModelSettings]:
        """The seats that language models take, by number."""
        model_seats = {}
        for number, seat in enumerate(self.seats, 1):
            if isinstance(seat, ModelSettings):
                model_seats[number] = seat
        return model_seats

    @property
    def lineup(self) -> str:
        """The seats in a few words, such as `5 x qwen3-14b + rule:naive`."""
        parts = []
        for name, neighbours in itertools.groupby(seat.short_name for seat in self.seats):
            count = len(list(neighbours))
            parts.append(f"{count} x {name}" if count > 1 else name)
        return " + ".join(parts)

    @property
    def models(self) -> list[str]:
        """The distinct language models, in seat order."""
        return list(dict.fromkeys(seat.model for seat in self.model_seats.values()))

    def seat(self, number: int) -> SeatSettings:
        """Return the settings of a seat. Seats are numbered from 1."""
        return self.seats[number - 1]

    @property
    def seat_numbers(self) -> range:
        return range(1, len(self.seats) + 1)


# Cached because `base_economy` is read for every seat in every period.
@lru_cache(maxsize=256)
def _build_economy(
    name: EconomyName, interest: float, dividend: float, **overrides: Any
) -> Economy:
    """Return the economy of this name, with each of `overrides` that is not `None`."""
    economy = AssetEconomy.of(interest, dividend) if name == "asset" else ECONOMIES[name]
    changes = {key: value for key, value in overrides.items() if value is not None}
    return replace(economy, **changes)
