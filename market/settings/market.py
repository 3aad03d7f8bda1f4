"""`MarketSettings`: everything that defines a market, validated."""

import itertools
import secrets
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from market.bubble import has_room_for_bubble
from market.economy import MAX_DIVIDEND, MAX_INTEREST, Economy, GameName
from market.games.base import Game
from market.games.forecasting.economy import PAPER_ECONOMY, EconomyName
from market.games.registry import DEFAULT_GAME, GAMES
from market.games.trading.fields import TradingFields
from market.prompts.observation import News
from market.prompts.talk import Voice
from market.prompts.templates import Layout
from market.seats.base import SeatSettings, refuse_booleans
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.python import PythonSettings
from market.seats.knowledge import OwnWords
from market.seats.loader import AnySeat
from market.seats.talking import voice_of
from market.seats.tools.names import functions_among
from market.settings.events import Events, economy_by_period, parse_events
from market.settings.game_checks import (
    check_layout,
    check_seats,
    keys_of_other_games,
    refuse_keys,
    with_defaults_of_game,
)
from market.settings.templates_used import templates_used

DEFAULT_SEATS = 6
"""A line-up that names a single seat, with no count, gets this many of it."""
MAX_SEATS_SHOWN_SINGLY = 12
"""Up to this many seats can each have a row, a pane and a colour of their own."""
MAX_SEATS = 1000
MAX_PERIODS = 1000


def _is_unset(value: object) -> bool:
    """Return whether a setting of the economy is at its default, and so is left out of files."""
    return value in (None, (), "asset")


def lineup_of(seats: Iterable[SeatSettings]) -> str:
    """Return seats in a few words, such as `5 x qwen3-14b + rule:naive`."""
    parts = []
    for name, neighbours in itertools.groupby(seat.short_name for seat in seats):
        count = len(list(neighbours))
        parts.append(f"{count} x {name}" if count > 1 else name)
    return " + ".join(parts)


class MarketSettings(TradingFields):
    """The seats of a market, its economy and its rules.

    The fields hold what the user gave, with `None` for the economy's own default. For the values
    that are in force, use `base_economy` or `economy_in`.
    """

    seats: tuple[AnySeat, ...] = Field(
        max_length=MAX_SEATS, description="Who takes each seat, in order."
    )
    game: GameName = Field(
        default=DEFAULT_GAME,
        exclude_if=lambda game: game == DEFAULT_GAME,
        description="Whether the seats forecast the price, or trade shares.",
    )
    seed: int = Field(
        default_factory=lambda: secrets.randbelow(1_000_000),
        ge=0,
        lt=2**63,
        description="The seed of the run. It is drawn at random if not given, and always recorded.",
    )
    periods: int = Field(
        default=50,
        ge=1,
        le=MAX_PERIODS,
        description="The length of the run. In trading the default is 30.",
    )
    layout: Layout = Field(
        default="paper",
        description=(
            "How prompts are laid out. Tables keep runs with different layouts apart. Trading has "
            "`brief`, and `full`, which is its default."
        ),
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
        ge=0,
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

    @model_validator(mode="before")
    @classmethod
    def _take_the_games_defaults(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        return with_defaults_of_game(values)

    @model_validator(mode="after")
    def _check_game(self) -> Self:
        """Check that the settings suit the game, and let it give them one form."""
        game = self.rules_of_game
        fields = type(self).model_fields
        other_keys = keys_of_other_games(game)
        refuse_keys(game, [key for key in other_keys if getattr(self, key) != fields[key].default])
        check_layout(game, self.layout)
        check_seats(game, self.seats)
        replaced = game.checked(dict(self), self.model_fields_set)
        return self.model_copy(update=replaced) if replaced else self

    @model_serializer(mode="wrap")
    def _write_the_games_settings(self, write: SerializerFunctionWrapHandler) -> Any:
        """Leave out the settings of other games, whose values would mislead a reader."""
        written = write(self)
        for key in keys_of_other_games(self.rules_of_game):
            written.pop(key, None)
        return written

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
        self.rules_of_game.check_course(self.course[: self.periods], len(self.seats))
        return self

    @property
    def rules_of_game(self) -> Game:
        return GAMES[self.game]

    @property
    def has_cap(self) -> bool:
        """Whether the game has a cap. If not, the value of `cap` means nothing."""
        return "cap" in self.rules_of_game.own_keys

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
        game = self.rules_of_game
        return game.economy(**{key: getattr(self, key) for key in game.economy_keys})

    def economy_in(self, period: int) -> Economy:
        """Return the economy in force in a period, after the events up to and including it."""
        if not self.events:
            return self.base_economy.in_period(period)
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
        game = self.rules_of_game
        return templates_used(game, self.base_economy, self.layout, self.seats, has_news=has_news)

    @property
    def has_other_wordings(self) -> bool:
        return any(isinstance(seat, OwnWords) and seat.wording != 1 for seat in self.seats)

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
        return lineup_of(self.seats)

    @property
    def models(self) -> list[str]:
        """The distinct language models, in seat order."""
        return list(dict.fromkeys(seat.model for seat in self.model_seats.values()))

    def with_seats_pinned(self) -> Self:
        """Return the settings with each seat as `SeatSettings.pinned` gives it."""
        pinned = {seat: seat.pinned() for seat in dict.fromkeys(self.seats)}
        if all(new is old for old, new in pinned.items()):
            return self
        return self.model_copy(update={"seats": tuple(pinned[seat] for seat in self.seats)})

    def seat(self, number: int) -> SeatSettings:
        """Return the settings of a seat. Seats are numbered from 1."""
        return self.seats[number - 1]

    @property
    def seat_numbers(self) -> range:
        return range(1, len(self.seats) + 1)
