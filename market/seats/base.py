"""The interface between the engine and a seat, and the settings that every kind of seat has.

A kind of seat is a subclass of `SeatSettings`. When a run starts, its `take` method gives a `Seat`.
The engine then sends that seat a `Question` in each period, and gets back a `Response`.
"""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

from pydantic import Field, ValidationInfo, field_validator

from backends.protocol import ChatModel, Completion, Message, Report
from backends.record import Record
from market.economy import Economy
from market.games.base import Game
from market.games.moves import Move, Order, Outcome
from market.prompts.observation import Observation
from market.prompts.talk import Said
from market.prompts.templates import Layout, SeatInstructions, Templates
from market.prompts.tool_calls import ToolRequest
from market.prompts.tool_turns import ToolTurn
from market.text import one_line

SettingValue = bool | int | float | str | tuple[str, ...] | SeatInstructions


@dataclass(frozen=True, slots=True)
class Absent:
    """Says that a person gave no answer: the deadline passed, or the host filled their seat."""


@dataclass(frozen=True, slots=True)
class WithMessage:
    """A person's answer, with a message for the other seats."""

    forecasts: tuple[float, ...]
    message: object
    """As it came. Whatever is not text is not passed on, and costs no forecast."""
    orders: tuple[Order, ...] = ()


PersonsAnswer = tuple[float, ...] | Move | WithMessage | Absent
Person = Callable[[int, Observation], Awaitable[PersonsAnswer]]
"""A function that asks the person in a seat, given the seat's number and its observation.

It returns as many forecasts as are due, a `Move`, or `Absent()`. It is called again if the game
refuses the answer, and after a forecast above the cap the observation then has the cap. An answer
is on disk once the run's listeners hear of its `Attempt`, so that is the moment to tell the person
that it has arrived.
"""


@dataclass(frozen=True, slots=True)
class Question:
    """What the engine gives a seat for one attempt.

    `economy` and `cap` are secrets of the experiment, and must never reach a participant.
    """

    seen: Observation
    seed: int
    """The seed for any randomness in this attempt."""
    economy: Economy
    """The economy after any events so far. `rule:fundamental` forecasts from it, and a stand-in
    uses it to tell that the market is unlike those that it learned from."""
    cap: float
    """The true cap. A stand-in needs it, since the forecasts that it imitates were capped."""
    problem: str = ""
    """What was wrong with the seat's previous attempt in this period."""
    tool_turns: tuple[ToolTurn, ...] = ()
    """The calls to tools that the seat has made in this period, with their results."""


@dataclass(frozen=True, slots=True)
class Response:
    """A seat's raw reply, and the move read from it, which the game has yet to judge."""

    reply: Completion
    forecasts: tuple[float, ...] = ()
    justification: str = ""
    outcome: Outcome = "accepted"
    problem: str = ""
    """Why the reply cannot be used, in the words that a model is sent when it is asked again."""
    messages: tuple[Message, ...] = ()
    """The request that a language model was sent."""
    call: ToolRequest | None = None
    """A call to a tool, which a language model made in place of an attempt."""
    far: bool = False
    """Whether a stand-in answered in a situation unlike any that it learned from."""
    absent: bool = False
    """Whether the seat's person gave no answer, so that the engine must fill one in."""
    said: Said | None = None
    """The message and the notes that came with the move."""
    orders: tuple[Order, ...] = ()

    @classmethod
    def of(cls, reply: Completion, move: Move, justification: str = "", **others: Any) -> Self:
        return cls(reply, move.forecasts, justification, orders=move.orders, **others)

    @property
    def move(self) -> Move:
        return Move(self.forecasts, self.orders)


class Seat(Protocol):
    async def respond(self, question: Question, report: Report) -> Response:
        """Make one attempt at an answer. `report` takes updates, such as streamed text."""


@dataclass(frozen=True)
class Place:
    """Everything that a seat may need in order to start playing. Each kind uses only a part."""

    number: int
    game: Game
    templates: Templates
    layout: Layout
    model: ChatModel | None
    """The opened model, if the seat is a language model's."""
    person: Person | None
    """The way to ask a human, if the console or a class is running."""
    trusted: Collection[str] = ()
    """The files whose code the user has agreed to run."""


def refuse_booleans(value: Any, info: ValidationInfo, model: type[Record]) -> Any:
    """Refuse `true` or `false` for a field that is not a boolean. Pydantic would read 1 or 0."""
    if isinstance(value, bool) and model.model_fields[str(info.field_name)].annotation is not bool:
        raise ValueError("true and false are not values of this setting.")
    return value


def titled(label: str, short_name: str) -> str:
    """Return a seat's title, as in `optimist: qwen3-14b`. It always says who takes the seat."""
    return f"{label}: {short_name}" if label else short_name


class SeatSettings(Record):
    """The settings that all seats have.

    A kind of seat is a subclass that adds its own settings as fields, each with a default.
    """

    model: str = Field(min_length=1, description="Who takes the seat.")
    label: str = Field(
        default="",
        max_length=200,
        exclude_if=lambda label: not label,
        description="Your own name for the seat, in tables and on screen. The seat is not told it.",
    )
    dormant: tuple[tuple[str, SettingValue], ...] = Field(
        default=(), exclude_if=lambda pairs: not pairs
    )
    """Settings that the user gave but that only another kind of seat has, as (key, value) pairs.

    They take effect if that kind later takes the seat. See `loader.py`.
    """

    example: ClassVar[str] = "any"
    """A valid value of `model` for this kind."""
    plays_unattended: ClassVar[bool] = True
    """Whether it can forecast with nobody at the keyboard."""
    is_instant: ClassVar[bool] = False
    """Whether it answers at once, costs nothing and runs no user code, as a preview requires."""
    is_clipped: ClassVar[bool] = False
    """Whether a forecast outside 0 to the cap is moved into range, instead of asked for again."""

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans(cls, value: Any, info: ValidationInfo) -> Any:
        return refuse_booleans(value, info, cls)

    @field_validator("model")
    @classmethod
    def _tidy_model(cls, model: str) -> str:
        """Strip spaces, and put a scheme or a catalogue name in lower case."""
        scheme, colon, location = (part.strip() for part in model.partition(":"))
        # A name that ends like `Model.gguf` may be a file's, whose case matters.
        looks_like_a_file = not colon and "." in scheme[-5:]
        if looks_like_a_file:
            return scheme
        return f"{scheme.lower()}{colon}{location}"

    @field_validator("label", mode="before")
    @classmethod
    def _tidy_label(cls, label: Any) -> Any:
        """Accept a number as a label, and keep the label to one line."""
        if type(label) in (str, int, float):
            return one_line(str(label))
        return label

    @classmethod
    def resolve_files(cls, table: dict[str, Any], folder: Path) -> dict[str, Any]:
        """Return a user's table for such a seat, with any file in it located from `folder`."""
        return table

    def pinned(self) -> Self:
        """Return the seat with the hash of any file that is looked for only once it is seated."""
        return self

    @property
    def is_random(self) -> bool:
        """Whether the seed can affect its forecasts after period 1."""
        return True

    @property
    def short_name(self) -> str:
        return self.short_name_of(self.model)

    @property
    def title(self) -> str:
        return titled(self.label, self.short_name)

    @staticmethod
    def short_name_of(model: str) -> str:
        """Return a form of `model` that is short enough for a pane's title."""
        return model

    def take(self, place: Place) -> Seat:
        """Return the seat, ready to forecast. Raises `InputError` if it cannot play."""
        raise NotImplementedError
