"""What the engine asks of a seat, and what every kind of seat has."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from pydantic import Field, ValidationInfo, field_validator

from backends.protocol import ChatModel, Completion, Message, Record, Report
from market.economy import Economy
from market.prompts.observation import Observation
from market.prompts.templates import Layout, Templates
from market.text import one_line

Outcome = Literal["accepted", "unreadable", "over-cap", "cut-off", "refused", "blocked"]
Person = Callable[[Observation], Awaitable[tuple[float, ...]]]


@dataclass(frozen=True, slots=True)
class Question:
    seen: Observation
    seed: int
    economy: Economy
    """As it truly is in this period. Only for a benchmark that is meant to know it."""
    cap: float
    """Only for a stand-in, which plays what a model forecast once the cap had had its effect."""
    problem: str = ""
    """What was wrong with the seat's previous attempt in this period."""


@dataclass(frozen=True, slots=True)
class Response:
    """A seat's reply and what it makes of it. The cap is the engine's to check."""

    reply: Completion
    forecasts: tuple[float, ...] = ()
    justification: str = ""
    outcome: Outcome = "accepted"
    problem: str = ""
    messages: tuple[Message, ...] = ()
    far: bool = False
    """Whether a stand-in answered in a situation unlike any that it has seen."""


class Seat(Protocol):
    async def respond(self, question: Question, report: Report) -> Response: ...


@dataclass(frozen=True)
class Place:
    """What a seat may need to begin."""

    number: int
    templates: Templates
    layout: Layout
    model: ChatModel | None
    person: Person | None
    trusted: Collection[str] = ()
    """The files whose code the user has agreed to run."""


def refuse_booleans(value: Any, info: ValidationInfo, model: type[Record]) -> Any:
    """Left alone, pydantic would read `true` as the number 1."""
    if isinstance(value, bool) and model.model_fields[str(info.field_name)].annotation is not bool:
        raise ValueError("true and false are not values of this setting.")
    return value


def titled(label: str, short_name: str) -> str:
    """A label never hides who takes the seat."""
    return f"{label}: {short_name}" if label else short_name


class SeatSettings(Record):
    """A kind of seat is a subclass, with its own settings as fields. Each needs a default."""

    model: str = Field(min_length=1, description="Who takes the seat.")
    label: str = Field(
        default="",
        max_length=200,
        exclude_if=lambda label: not label,
        description="Your own name for it, in tables and on screen. The seat is not told.",
    )
    dormant: tuple[tuple[str, bool | int | float | str], ...] = Field(
        default=(), exclude_if=lambda pairs: not pairs
    )
    """Settings that the user gave and only another kind reads. They wake if the seat changes kind.
    """

    example: ClassVar[str] = "any"
    """A valid `model`."""
    plays_unattended: ClassVar[bool] = True
    is_instant: ClassVar[bool] = False
    """Whether it may be played unasked, for a preview: at once, free, and no user's code."""
    is_clipped: ClassVar[bool] = False
    """Whether a forecast outside 0 to the cap is moved into range, and not asked for again."""

    @field_validator("*", mode="before")
    @classmethod
    def _typed(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @field_validator("model")
    @classmethod
    def _tidy_model(cls, model: str) -> str:
        """A scheme or a catalogue name is in lower case. A file's name keeps its own."""
        scheme, colon, location = (part.strip() for part in model.partition(":"))
        return f"{scheme.lower()}{colon}{location}" if colon or "." not in scheme[-5:] else scheme

    @field_validator("label", mode="before")
    @classmethod
    def _tidy_label(cls, label: Any) -> Any:
        return one_line(str(label)) if type(label) in (str, int, float) else label

    @classmethod
    def anchored(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        """A user's table for such a seat, with any file that it names found from `folder`."""
        return table

    @property
    def is_random(self) -> bool:
        """Whether the seed can shape its answers after the opening."""
        return True

    @property
    def short_name(self) -> str:
        return self.short_name_of(self.model)

    @property
    def title(self) -> str:
        return titled(self.label, self.short_name)

    @staticmethod
    def short_name_of(model: str) -> str:
        """A name short enough for a pane's title."""
        return model

    def take(self, place: Place) -> Seat:
        """Raises `InputError` if it cannot play."""
        raise NotImplementedError
