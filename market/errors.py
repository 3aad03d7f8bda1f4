"""Errors meant for the user. Each message names the cause and the remedy."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """A setting, argument or file cannot be used."""


class StrayFile(InputError):
    """A file that holds no runs at all, and so can be skipped among others."""

    def __init__(self, path: object, cause: str) -> None:
        super().__init__(f"{path} {cause}.")
        self.cause = cause


class MarketStopped(RuntimeError):
    """The market cannot finish its period.

    Every answer so far is kept, and the run can be carried on.
    """

    def __init__(self, message: str, seats: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.seats = tuple(seats)
        self.path: Path | None = None


class BudgetReached(MarketStopped):
    """The next call could cost more than the budget allows."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them all."""
    choices = list(choices)
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, 1)
    return (
        f"Did you mean {by_lower[close[0]]}?" if close else f"The choices are {', '.join(choices)}."
    )
