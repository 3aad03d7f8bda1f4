"""The interface of all that differs in a class between one game and another.

`games.py` has the table of them. The rest of the package never asks which game is played.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

from market.classroom.history import History
from market.classroom.roster import Participant
from market.classroom.terms import Terms
from market.classroom.views import (
    CheckQuestion,
    Choice,
    Comparison,
    Facts,
    FittedRule,
    ParticipantView,
    RevealedSeat,
    Standing,
    TradeSummary,
)
from market.games.moves import Move, Order
from market.record.state import RunState
from market.settings.market import MarketSettings

StateOf = Callable[[int], RunState | None]
"""Gives the state of the group with this number, or `None` if it has not started."""


class Standpoint(NamedTuple):
    """What a person's view is built from."""

    person: Participant
    history: History
    settings: MarketSettings
    state: RunState | None
    """It is `None` for someone who has no seat or no run yet, who sees an empty market."""
    is_asked: bool
    is_unsaved: bool
    """Their answer has not reached the disk, and so must not be shown as taken."""


class Results(Protocol):
    """The debrief of a class that has ended."""

    @property
    def leaderboard(self) -> list[Standing]: ...
    @property
    def comparison(self) -> list[Comparison]: ...
    def seats(self, group: int) -> list[RevealedSeat]: ...
    def rank_of(self, person: Participant) -> int | None: ...
    def rule_of(self, person: Participant) -> FittedRule | None: ...
    def trades_of(self, person: Participant) -> TradeSummary | None: ...


class ClassGame(ABC):
    texts: ClassVar[Mapping[str, str]]
    """The game's texts that the server fills in, by key."""
    substitutes: ClassVar[tuple[str, ...]]
    """What the host is offered for a seat that is empty or has failed."""
    listed_decimals: ClassVar[int]
    """The decimals of points in the list of people, from which pay is worked out."""

    # Before joining
    @abstractmethod
    def facts(self, settings: MarketSettings, terms: Terms) -> Facts: ...

    @abstractmethod
    def questions(self, settings: MarketSettings, texts: Mapping[str, str]) -> list[CheckQuestion]:
        """Return questions on the rules, which hold under any instructions."""

    def notes_on_pay(self, settings: MarketSettings, terms: Terms) -> list[str]:
        """Return what the host should know about the pay before anyone joins."""
        return []

    # Answering
    @abstractmethod
    def move_from(self, forecasts: tuple[float, ...], orders: tuple[Order, ...] | None) -> Move:
        """Return what a person sent as a move, or raise `Refusal`. `None` is no word of orders."""

    def require_playable(self, move: Move, state: RunState, seat: int) -> None:  # noqa: B027
        """Raise `Refusal` for a move that is due, but that must not use up an attempt."""

    @abstractmethod
    def in_words(self, move: Move) -> str:
        """Describe a move, to follow "You answered"."""

    # What is shown
    def shown_prices(self, state: RunState) -> Sequence[float | None]:
        """Return the prices, with `None` for any that would give a secret away."""
        return state.prices

    @abstractmethod
    def participant_view(self, common: dict[str, Any], standpoint: Standpoint) -> ParticipantView:
        """Return a person's view. `common` has the fields of `ParticipantView` itself."""

    # Results
    @abstractmethod
    def points(self, person: Participant, state_of: StateOf) -> float:
        """Return the points in a person's row of the list. Their rows add up to their result."""

    @abstractmethod
    def points_of_seat(self, state: RunState, seat: int, model: str) -> float:
        """Return the points of a seat that no person holds. `model` is what holds it."""

    @abstractmethod
    def results(self, states: Mapping[int, RunState], people: Sequence[Participant]) -> Results:
        """Return the debrief of these groups, by number. It loads numpy and scipy."""


def check_question(
    texts: Mapping[str, str], key: str, choices: list[str], correct: str, **values: object
) -> CheckQuestion:
    """Build a question from the texts `key`, `key-CHOICE` and `key-explanation`."""
    explanation = texts[f"{key}-explanation"]
    for name, value in values.items():
        explanation = explanation.replace(f"{{{name}}}", str(value))
    choice_keys = [f"{key}-{choice}" for choice in choices]
    return CheckQuestion(
        key=key,
        text=texts[key],
        choices=[Choice(key=name, text=texts[name]) for name in choice_keys],
        correct=choices.index(correct),
        explanation=explanation,
    )
