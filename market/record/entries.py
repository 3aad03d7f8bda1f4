"""The entries of a run file, and the live updates that are shown but never stored.

An entry is one line of a run file. Its `event` key says which kind of entry it is, and has nothing
to do with a market's events, which are shocks and news. Seats, periods and attempts count from 1.

Released run files must keep opening. So a field may be added here if it has a default, but to
remove one or to change its meaning needs a higher `FORMAT` and a migration. A field with
`exclude_if` is left out of the file while it has its default.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from backends.protocol import Completion, CostRange, Identity, Message, Update, Usage
from backends.record import Record
from market.games.moves import Move, Order, Outcome, Trade
from market.prompts.talk import Said
from market.prompts.templates import Templates
from market.record.marks import Mark
from market.settings.market import MarketSettings

FORMAT = 1
"""The version of the run-file format."""

Forecast = Annotated[float, Field(ge=0)]


class Stage(Record):
    """The settings that a run had from `period` on."""

    period: int
    settings: MarketSettings
    part_way: bool = False
    """Whether they were set in the middle of that period, which a fork cannot reproduce."""


class Parent(Record):
    """What a fork keeps about the run from which it branched."""

    id: str
    period: int
    """The first period that the fork plays itself."""
    prices: tuple[float, ...]
    """All of the parent's prices, with those after the fork, for comparison."""
    earnings: tuple[tuple[float, ...], ...] = ()
    """Each seat's earnings, by period."""
    stages: tuple[Stage, ...] = ()
    """The parent's settings at the fork and after each later change. Older files have none."""
    followed: bool = False
    """Whether the fork makes those later changes too."""
    quotes: tuple[int, ...] = Field(default=(), exclude_if=lambda periods: not periods)
    """The periods in which nothing traded, so that the parent's price is only a quote."""


class RunStarted(Record):
    """The header, which is the first entry of every run."""

    event: Literal["run"] = "run"
    format: int = FORMAT
    id: str
    created: datetime
    version: str
    settings: MarketSettings
    templates: Templates
    labels: dict[str, str] = Field(default_factory=dict)
    parent: Parent | None = None


class ModelReady(Record):
    """The model behind a seat from here on, such as its file's hash and its sampling values."""

    event: Literal["model"] = "model"
    seat: int
    identity: Identity


class SourceKept(Record):
    """A copy of the code of a `python:` seat or tool, kept as evidence. This copy is never run."""

    event: Literal["source"] = "source"
    sha256: str
    text: str


class Attempt(Record):
    """One question to a seat and its reply.

    An accepted attempt is the seat's answer for the period.
    """

    event: Literal["attempt"] = "attempt"
    period: int
    seat: int
    number: int
    """Which of the seat's attempts in this period it is."""
    seed: int
    outcome: Outcome
    problem: str = ""
    """Why it was not accepted, in words that can follow "because"."""
    forecasts: tuple[Forecast, ...] = ()
    orders: tuple[Order, ...] = Field(default=(), exclude_if=lambda orders: not orders)
    justification: str = ""
    said: Said | None = Field(default=None, exclude_if=lambda said: said is None)
    """The seat's message and notes. Only an accepted attempt has them."""
    clipped: bool = False
    """Whether a forecast was moved into the range from 0 to the cap."""
    far: bool = Field(default=False, exclude_if=lambda far: not far)
    """Whether a stand-in answered in a situation unlike any that it has seen."""
    latecomer: bool = Field(default=False, exclude_if=lambda latecomer: not latecomer)
    """Whether this is the first period of a person who took the seat while the run was on."""
    seconds: float = 0.0
    reply: Completion
    messages: tuple[Message, ...] = ()
    """The prompt that was sent, if the seat is a language model."""

    @property
    def move(self) -> Move:
        return Move(self.forecasts, self.orders)


class ToolCalled(Record):
    """A model's reply that calls a tool. It is billed like an attempt, and uses up none."""

    event: Literal["tool-call"] = "tool-call"
    period: int
    seat: int
    number: int
    """Which of the seat's calls in this period it is."""
    attempt: int
    """The number of the attempt that it leads up to."""
    seed: int
    tool: str
    input: str
    seconds: float = 0.0
    reply: Completion
    messages: tuple[Message, ...]


class ToolReturned(Record):
    """The result of the seat's call with the same `period` and `number`."""

    event: Literal["tool-result"] = "tool-result"
    period: int
    seat: int
    number: int
    text: str
    failed: bool = False
    """Whether `text` says what went wrong, in place of a result."""
    seconds: float = 0.0


class CallFault(Record):
    """A call to a model that gave no reply, as after a timeout. It uses up no attempt."""

    event: Literal["fault"] = "fault"
    period: int
    seat: int
    reason: str
    retry_in: float = 0.0
    """Seconds until the call is tried again."""
    usage: Usage | None = None
    cost: float | None = 0.0
    cost_range: CostRange | None = Field(default=None, exclude_if=lambda bounds: bounds is None)


class Substitution(Record):
    """An answer that the seat did not give, put in its place. `marks.py` has the reasons.

    It never has orders, so a trader holds.
    """

    event: Literal["substitution"] = "substitution"
    period: int
    seat: int
    reason: Literal["capped", "repeated", "filled"]
    forecasts: tuple[Forecast, ...]
    latecomer: bool = Field(default=False, exclude_if=lambda latecomer: not latecomer)
    """As in `Attempt`."""

    @property
    def move(self) -> Move:
        return Move(self.forecasts)


class PeriodCleared(Record):
    """A period's price and each seat's earnings, set once every seat has answered."""

    event: Literal["period"] = "period"
    period: int
    price: float = Field(ge=0)
    earnings: tuple[float, ...]
    noise: float = Field(default=0.0, exclude_if=lambda noise: not noise)
    """The random part of the price."""
    trade: Trade | None = Field(default=None, exclude_if=lambda trade: trade is None)


class ImportedSeat(Record):
    """One seat's part of an `Imported` entry. Item k of each field is about period k + 1."""

    forecasts: tuple[Forecast | None, ...]
    """A forecast that the participant missed is `None`."""
    justifications: tuple[str, ...] = ()
    occupants: tuple[tuple[str, str], ...] = ()
    """The model and the settings behind each forecast, where the data say."""
    labels: tuple[str, ...] = ()
    marks: tuple[Mark | None, ...] | None = None
    """Older files lack this field, and have each mark in front of its justification."""


class Imported(Record):
    """A whole run from outside data, which may lack its last forecasts, or all of them."""

    event: Literal["imported"] = "imported"
    source: str
    prices: tuple[Forecast, ...]
    seats: tuple[ImportedSeat, ...]
    marked: bool = False
    """Whether the data say which forecasts were capped, clipped, repeated or filled in."""
    horizon_in_doubt: bool = False
    """Whether the horizon had to be assumed, and the prices do not fit that assumption."""
    fundamental_known: bool = Field(default=True, exclude_if=lambda known: known)
    """If false, the settings hold the paper's fundamental, and nothing may be measured by it."""
    caps: tuple[float, ...] = Field(default=(), exclude_if=lambda caps: not caps)
    """The cap by period, which our own exports give. The last one holds for later periods too."""
    first_counted: int = Field(default=1, ge=1, exclude_if=lambda period: period == 1)
    """The first period to measure, which for an exported study of forks is that of the fork."""
    continued: bool = Field(default=False, exclude_if=lambda continued: not continued)
    """Whether these are only the first periods of a fork, whose seats play the rest."""


class Stopped(Record):
    """The market could not finish a period, because `seats` gave no answer."""

    event: Literal["stopped"] = "stopped"
    period: int
    seats: tuple[int, ...] = ()
    reason: str


class Resumed(Record):
    """Play went on after a stop or an interruption."""

    event: Literal["resumed"] = "resumed"
    period: int
    at: datetime


class SettingsChanged(Record):
    """New settings, which hold from `period` on.

    The number of seats never changes, and the economy changes only by a new shock in `events`.
    """

    event: Literal["settings"] = "settings"
    period: int
    settings: MarketSettings
    inherited: bool = Field(default=False, exclude_if=lambda inherited: not inherited)
    """Whether it is a fork's copy of a change that its parent made, and not the user's own."""


RunEntry = (
    RunStarted
    | ModelReady
    | SourceKept
    | Attempt
    | ToolCalled
    | ToolReturned
    | CallFault
    | Substitution
    | PeriodCleared
    | Stopped
    | Resumed
    | SettingsChanged
    | Imported
)
"""Any entry of a run file."""


@dataclass(frozen=True, slots=True)
class Asked:
    """A live update: a seat has been asked, and its attempt `number` has begun."""

    period: int
    seat: int
    number: int


@dataclass(frozen=True, slots=True)
class Streamed:
    """A live update: a piece of a seat's reply, or what its model is doing meanwhile."""

    seat: int
    update: Update


@dataclass(frozen=True, slots=True)
class Seated:
    """A live update: every seat is ready, and none has been asked yet."""


RunUpdate = RunEntry | Asked | Streamed | Seated
"""Anything that a run tells its listeners: an entry, or a live update."""
