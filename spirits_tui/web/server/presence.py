"""Who is there: which pages are open, and when each program last called."""

import math
import time
from collections import Counter
from typing import Literal

from market.classroom.roster import Participant

SECONDS_STILL_CONNECTED = 5.0
"""A program that has no socket counts as connected for this long after each request."""

Viewer = Participant | Literal["host", "projector"]
"""Whose token a request has."""


class Presence:
    def __init__(self) -> None:
        self.has_had_a_visitor = False
        """Whether anyone but the host and the projector has come since this process began."""
        self.has_had_a_visitor_from_elsewhere = False
        self.have_seen_the_end: set[Participant] = set()
        self._open_pages: Counter[Viewer] = Counter()
        self._last_heard_from: dict[Viewer, float] = {}
        self._last_heard_at = time.monotonic()

    def note_request(self, viewer: Viewer) -> None:
        self._last_heard_at = self._last_heard_from[viewer] = time.monotonic()
        if isinstance(viewer, Participant):
            self.has_had_a_visitor = True

    def note_page_opened(self, viewer: Viewer) -> None:
        self._open_pages[viewer] += 1

    def note_page_closed(self, viewer: Viewer) -> None:
        self._open_pages[viewer] -= 1
        self._last_heard_from.pop(viewer, None)
        self._last_heard_at = time.monotonic()

    def is_connected(self, viewer: Viewer) -> bool:
        silence = time.monotonic() - self._last_heard_from.get(viewer, -math.inf)
        return self._open_pages[viewer] > 0 or silence < SECONDS_STILL_CONNECTED

    @property
    def seconds_deserted(self) -> float:
        """For how long no page has been open, and nobody with a token has called."""
        if self._open_pages.total():
            return 0.0
        return time.monotonic() - self._last_heard_at
