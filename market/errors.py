"""Errors that are shown to the user. Each message names the cause and the remedy."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """A setting, argument or file cannot be used."""


class StrayFile(InputError):
    """A file holds no runs at all, so it can be skipped when it is one of several."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(f"{path} {cause}.")
        self.cause = cause


class MarketStopped(RuntimeError):
    """The market cannot finish its current period.

    Every answer so far is kept, and the run can be resumed.
    """

    def __init__(self, message: str, seats: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.seats = tuple(seats)
        """The numbers of the seats that gave no answer."""
        self.path: Path | None = None
        """The run file or study folder to resume. The Python API fills it in."""


class BudgetReached(MarketStopped):
    """The next call could cost more than the budget allows."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to a misspelt word, or lists them all."""
    choices = list(choices)
    choice_by_lower_case = {choice.lower(): choice for choice in choices}
    close_matches = difflib.get_close_matches(word.lower(), choice_by_lower_case, n=1)
    if close_matches:
        return f"Did you mean {choice_by_lower_case[close_matches[0]]}?"
    return f"The choices are {', '.join(choices)}."
