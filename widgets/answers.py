"""How a seat's answer is put into words, which differs by game. `games.py` looks that up."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from rich.text import Text

from market.record.state import RunState
from widgets.colours import Colours


class AnswerSummary(NamedTuple):
    """A settled answer, as its seat's pane shows it around the seat's reasons."""

    headline: str
    """Goes in the top border, as in "61.25 for 2" or "bought 2"."""
    details: tuple[Text, ...] = ()
    """These go above the reasons, and none is broken across lines."""
    aside: str = ""
    """Follows the details, if there is room to spare."""
    remark: str = ""
    """Goes below the reasons, as a warning."""
    standing: str = ""
    """Goes in the bottom border, if there is room."""


class AnswerWords(ABC):
    """Words the answer that a seat gave in a period, at three lengths."""

    before_results = "   "
    """What separates the two parts of `in_brief`."""

    @abstractmethod
    def summary(
        self, state: RunState, seat: int, period: int, cleared: int, colours: Colours
    ) -> AnswerSummary:
        """Return it for a pane, telling nothing of any period after `cleared`."""

    @abstractmethod
    def in_brief(self, state: RunState, seat: int, period: int) -> tuple[str, list[str]]:
        """Return what the seat decided in a period that has a price, and the results."""

    @abstractmethod
    def in_full(self, state: RunState, seat: int, period: int) -> dict[str, str]:
        """Return the sections with which the inspector's page begins, by title."""
