"""The interface of a game: what a seat sees, what it may answer, and how a period is cleared.

The engine, the record and the seats play any market through its `Game`, and never ask which one it
is. A game keeps no state. It reads the run so far from a `History`.

One period, in the order of the calls:

    game.observe      adds the game's own part to what a seat sees
    game.replies      reads the seat's answer as a `Move`
    game.judge        accepts the move, or says why the seat is asked again
    game.fall_back    may give a move for a seat that has used up its attempts
    game.fill_in      gives the move of a person who did not answer in time
    game.clear        sets the price and the earnings, once every seat has a move
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from backends.protocol import ReplyShape
from market.economy import Economy, GameName
from market.games.moves import Clearing, Move, Order, Outcome, OwnTrade, Trade
from market.prompts.conversation import Conversation
from market.prompts.observation import Observation


class HasOrders(Protocol):
    @property
    def orders(self) -> tuple[Order, ...]: ...


class SeatHistory(Protocol):
    """The parts of a `SeatState` that a game reads."""

    @property
    def forecasts(self) -> Sequence[float]: ...
    @property
    def answers(self) -> Sequence[HasOrders]: ...
    @property
    def trades(self) -> Sequence[OwnTrade]: ...
    def is_filled_in(self, period: int) -> bool: ...


class GameSettings(Protocol):
    """The parts of `MarketSettings` that a game reads during a run."""

    @property
    def seed(self) -> int: ...
    @property
    def cap(self) -> float: ...
    @property
    def on_failure(self) -> str: ...
    @property
    def base_economy(self) -> Economy: ...
    def economy_in(self, period: int) -> Economy: ...


class History(Protocol):
    """The parts of a `RunState` that a game reads."""

    @property
    def settings(self) -> GameSettings: ...
    @property
    def period(self) -> int: ...
    @property
    def prices(self) -> Sequence[float]: ...
    @property
    def trades(self) -> Sequence[Trade]: ...
    @property
    def seats(self) -> Mapping[int, SeatHistory]: ...


class Decision(NamedTuple):
    move: Move
    justification: str


class Verdict(NamedTuple):
    """What the market makes of a move."""

    move: Move
    """The move as it is recorded. It differs from the seat's only if it was clipped."""
    outcome: Outcome = "accepted"
    problem: str = ""


class Fallback(NamedTuple):
    reason: Literal["capped", "repeated"]
    move: Move


class Replies(ABC):
    """The written form of a game's moves. Each way to read one raises `Unreadable` if in doubt."""

    keys: ClassVar[tuple[str, ...]]
    """The keys of a move in a dict that a user's function returns. The first must be there, and a
    result that is no dict is taken as its value."""

    @abstractmethod
    def shape(self, seen: Observation) -> ReplyShape:
        """Return the form that a model's reply must have."""

    @abstractmethod
    def read(self, text: str, seen: Observation) -> Decision:
        """Read a model's reply."""

    @abstractmethod
    def read_returned(self, values: Mapping[Any, Any], seen: Observation) -> Move:
        """Read what a user's function returned."""

    @abstractmethod
    def write(self, move: Move) -> dict[str, Any]:
        """Return the move as a model would write it, since a model may later inherit the seat."""

    @abstractmethod
    def read_back(self, values: Mapping[str, Any], seen: Observation) -> Move:
        """Undo `write`."""


class RuleOptions(Protocol):
    """A rule seat's settings."""

    @property
    def model(self) -> str: ...
    @property
    def noise(self) -> float: ...
    @property
    def gain(self) -> float: ...
    @property
    def intensity(self) -> float: ...
    @property
    def fitness_memory(self) -> float: ...
    @property
    def inertia(self) -> float: ...


class Rule(ABC):
    """Decides for one rule seat."""

    descriptions: ClassVar[Mapping[str, str]]
    """The game's rules, such as `rule:trend`, with a sentence on each."""

    def __init__(self, options: RuleOptions) -> None:
        self.options = options

    @abstractmethod
    def decide(self, seen: Observation, economy: Economy, seed: int) -> Decision:
        """Return the seat's move. `economy` is the one in force, which no participant is told."""

    def noise_for(self, seed: int) -> float:
        """Return the random amount that is added to the rule's forecast."""
        # The prefix keeps this draw independent of the opening guess, which uses the same seed.
        return random.Random(f"noise {seed}").gauss(0, self.options.noise)


class Game(ABC):
    name: ClassVar[GameName]
    replies: ClassVar[Replies]
    conversation: ClassVar[type[Conversation]]
    rule: ClassVar[type[Rule]]

    # Settings
    defaults: ClassVar[Mapping[str, Any]] = {}
    """The market's settings whose default in this game is not that of their field."""
    own_keys: ClassVar[tuple[str, ...]]
    """The market's settings that no other game has."""
    economy_keys: ClassVar[tuple[str, ...]]
    """The market's settings from which `economy` is built. Only an event changes any in mid-run."""
    seats_left_out: ClassVar[Mapping[str, str]] = {}
    """The kinds of seat that cannot play, each with the reason."""
    seat_keys_left_out: ClassVar[tuple[str, ...]] = ()
    """The settings that no seat can have in this game."""

    @property
    def has_stand_ins(self) -> bool:
        return "standin" not in self.seats_left_out

    @abstractmethod
    def checked(self, values: Mapping[str, Any], given: set[str]) -> dict[str, Any]:
        """Check a market's settings, of which the user gave `given`, or raise `ValueError`.

        Return any that must be replaced, so that equal markets compare equal.
        """

    @abstractmethod
    def economy(self, **values: Any) -> Economy:
        """Return the economy before any event, from the settings in `economy_keys`."""

    def check_course(self, course: Sequence[Economy], seat_count: int) -> None:  # noqa: B027
        """Raise `ValueError` if a run cannot be played with these economies, one a period."""

    # A period
    def observe(self, seen: Observation, history: History, seat: int) -> Observation:
        """Return the view that a seat has in any game, with whatever this game adds to it."""
        return seen

    @abstractmethod
    def judge(self, move: Move, history: History, seat: int, *, may_clip: bool) -> Verdict:
        """Judge a seat's move. `may_clip` is for a seat that cannot learn from a refusal."""

    def fall_back(self, last: Verdict, history: History, seat: int) -> Fallback | None:
        """Return the move for a seat whose `last` attempt has failed, or `None` to stop the run."""
        return None

    @abstractmethod
    def fill_in(self, seen: Observation, cap: float) -> Move:
        """Return the move that is put in for a person who did not answer in time."""

    @abstractmethod
    def flaw_in_record(self, move: Move, history: History, seat: int) -> str:
        """Return why this cannot be the seat's recorded answer, to follow "seat 3", or ""."""

    @abstractmethod
    def clear(self, history: History, noise: float) -> Clearing:
        """Return the result of the current period, which every seat has answered."""
