"""The events that carry a run. Recorded ones are the lines of a run file; live ones are only shown.

Seats, periods and attempts count from 1. Released run files must keep opening, so a field may be
added here with a default, but never removed or given a new meaning without raising `FORMAT` and
migrating.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from backends.protocol import Completion, CostRange, Identity, Message, Record, Update, Usage
from market.prompts.templates import Templates
from market.record.marks import Mark
from market.seats.base import Outcome
from market.settings.market import MarketSettings

FORMAT = 1

Forecast = Annotated[float, Field(ge=0)]


class Stage(Record):
    """The settings that a run had from `period` on."""

    period: int
    settings: MarketSettings
    part_way: bool = False
    """Whether they came in while that period was being played, so that a branch cannot match it."""


class Parent(Record):
    """The run from which a fork branched, at `period`."""

    id: str
    period: int
    prices: tuple[float, ...]
    earnings: tuple[tuple[float, ...], ...] = ()
    """Each seat's, by period."""
    stages: tuple[Stage, ...] = ()
    """Its settings at the fork, and after each later change. A fork of version 0.1 has none."""
    followed: bool = False
    """Whether the fork makes those later changes too."""


class RunStarted(Record):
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
    """What stands behind a seat from here on."""

    event: Literal["model"] = "model"
    seat: int
    identity: Identity


class SourceKept(Record):
    """The code of a `python:` seat, as evidence. It is never run from here."""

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
    seed: int
    outcome: Outcome
    problem: str = ""
    forecasts: tuple[Forecast, ...] = ()
    justification: str = ""
    clipped: bool = False
    far: bool = Field(default=False, exclude_if=lambda far: not far)
    """Whether a stand-in answered in a situation unlike any that it has seen."""
    seconds: float = 0.0
    reply: Completion
    messages: tuple[Message, ...] = ()


class CallFault(Record):
    """A call that failed on the way. It uses up no attempt."""

    event: Literal["fault"] = "fault"
    period: int
    seat: int
    reason: str
    retry_in: float = 0.0
    usage: Usage | None = None
    cost: float | None = 0.0
    cost_range: CostRange | None = Field(default=None, exclude_if=lambda given: given is None)


class Substitution(Record):
    """A forecast that the seat did not give, put in its place once its attempts ran out."""

    event: Literal["substitution"] = "substitution"
    period: int
    seat: int
    reason: Literal["capped", "repeated"]
    forecasts: tuple[Forecast, ...]


class PeriodCleared(Record):
    event: Literal["period"] = "period"
    period: int
    price: float = Field(ge=0)
    earnings: tuple[float, ...]
    noise: float = Field(default=0.0, exclude_if=lambda noise: not noise)
    """What chance added to the price."""


class ImportedSeat(Record):
    forecasts: tuple[Forecast | None, ...]
    """`None` where the participant missed one."""
    justifications: tuple[str, ...] = ()
    occupants: tuple[tuple[str, str], ...] = ()
    """The model and the settings behind each forecast, where the data say."""
    labels: tuple[str, ...] = ()
    marks: tuple[Mark | None, ...] | None = None
    """One for each justification. Older files lack them, and have each in front of its text."""


class Imported(Record):
    """A whole run from outside data, which may lack its last forecasts, or all of them."""

    event: Literal["imported"] = "imported"
    source: str
    prices: tuple[Forecast, ...]
    seats: tuple[ImportedSeat, ...]
    marked: bool = False
    """Whether the data say which forecasts were capped, clipped or repeated."""
    horizon_in_doubt: bool = False
    """Nobody stated the horizon, and the prices do not fit the one that was assumed."""
    fundamental_known: bool = Field(default=True, exclude_if=lambda known: known)
    """If not, the settings hold the paper's in its place, and nothing may be measured by it."""
    caps: tuple[float, ...] = Field(default=(), exclude_if=lambda caps: not caps)
    """By period, from one of our exports. The last one holds on."""
    first_counted: int = Field(default=1, ge=1, exclude_if=lambda period: period == 1)
    """The first period to measure, which for an exported study of forks is that of the fork."""
    continued: bool = Field(default=False, exclude_if=lambda continued: not continued)
    """These are only the first periods of a fork, and seats play the rest."""


class Stopped(Record):
    event: Literal["stopped"] = "stopped"
    period: int
    seats: tuple[int, ...] = ()
    reason: str


class Resumed(Record):
    event: Literal["resumed"] = "resumed"
    period: int
    at: datetime


class SettingsChanged(Record):
    """The user stepped in.

    These settings hold from `period` on; the number of seats never changes, and the economy only
    by a new event.
    """

    event: Literal["settings"] = "settings"
    period: int
    settings: MarketSettings
    inherited: bool = Field(default=False, exclude_if=lambda inherited: not inherited)
    """Whether it is a fork's copy of a change that its parent made, and not the user's own."""


Recorded = (
    RunStarted
    | ModelReady
    | SourceKept
    | Attempt
    | CallFault
    | Substitution
    | PeriodCleared
    | Stopped
    | Resumed
    | SettingsChanged
    | Imported
)


@dataclass(frozen=True, slots=True)
class Asked:
    """An attempt has begun."""

    period: int
    seat: int
    number: int


@dataclass(frozen=True, slots=True)
class Streamed:
    seat: int
    update: Update


@dataclass(frozen=True, slots=True)
class Seated:
    """Every seat is ready, and none has been asked yet."""


Event = Recorded | Asked | Streamed | Seated
