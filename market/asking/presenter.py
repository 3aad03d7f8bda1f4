"""What differs by game when an answer is questioned or drawn again, which is how it is shown."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from market.asking.moment import Moment
from market.asking.redraw import Draw

DOT = "●"
OPEN_DOT = "○"

Cell = str | int | float | None


class Plotted(NamedTuple):
    """The numbers of a dot plot."""

    values_by_dot: dict[str, list[float]]
    meaning_by_dot: dict[str, str]
    """What each kind of dot counts, as a noun such as `draw`."""
    given: list[float]
    given_meaning: str
    title: str


class Presenter(ABC):
    """Puts one answer, and the draws of it, into words, cells and dots."""

    columns: ClassVar[tuple[str, ...]]
    """The columns of `cells` that people are shown. The others are only in CSV and JSON."""
    given_columns: ClassVar[tuple[str, ...]]
    """The columns that a table repeats for the answer that was really given."""
    how_question: ClassVar[str]
    """The one question that a rule or a stand-in can answer."""
    list_title: ClassVar[str]
    list_widths: ClassVar[tuple[int, int]]
    """The widths of the two texts of `in_list`."""

    def __init__(self, moment: Moment) -> None:
        self.moment = moment

    @property
    @abstractmethod
    def deed(self) -> str:
        """What the seat did, to follow its name, as in `forecast 61.50`."""

    @property
    @abstractmethod
    def headline(self) -> str:
        """The same with more detail, as a sentence without a full stop."""

    @property
    @abstractmethod
    def table_title(self) -> str: ...

    @abstractmethod
    def ready_questions(self) -> list[str]:
        """Return a few questions that suit the seat's economy."""

    @abstractmethod
    def working(self) -> str:
        """Return a rule's or a stand-in's working, a step to a line.

        Raises `InputError` if that cannot be done again, or now gives another answer.
        """

    @abstractmethod
    def cells(self, draw: Draw) -> dict[str, Cell]:
        """Return what a draw said and what would have followed. What is unknown is `None`."""

    @abstractmethod
    def in_list(self, draw: Draw) -> tuple[str, str]:
        """Return the same as two short texts: what it said, and what would have followed."""

    @abstractmethod
    def rank(self, draw: Draw) -> tuple[float, ...]:
        """Return the key by which draws that the market would take are listed."""

    @abstractmethod
    def summary(self, draws: Sequence[Draw]) -> list[str]:
        """Return sentences on the spread of the draws, and on those that gave no answer."""

    @abstractmethod
    def plotted(self, draws: Sequence[Draw]) -> Plotted: ...
