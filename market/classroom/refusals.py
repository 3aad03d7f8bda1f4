"""The reasons for which a class refuses a request. A page can show its own text for each code."""

from typing import Literal

from market.errors import InputError

Code = Literal[
    # Any request
    "bad-request",
    "bad-token",
    "forbidden",
    "not-found",
    "too-large",
    "too-fast",
    "too-many-connections",
    "not-saved",
    # Joining
    "bad-name",
    "name-taken",
    "consent-needed",
    "outside-id-needed",
    "outside-id-taken",
    "class-full",
    # Answering
    "bad-forecast",
    "ambiguous-forecast",
    "bad-orders",
    "not-asked",
    "too-late",
    "already-answered",
    "removed",
    # The host's actions
    "cannot-do-that",
]


class Refusal(InputError):
    """A request cannot be granted. Nothing has changed."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
