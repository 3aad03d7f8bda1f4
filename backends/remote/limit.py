"""One rate limit, shared by every seat that calls the same server, and found from its refusals."""

import asyncio
import random
import time

from backends.protocol import Activity, Report

FIRST_GAP = 0.01
LONGEST_GAP = 60.0
EASING = 0.99
"""Each call narrows the gap by this factor, so the rate creeps up until the server objects."""
JITTER = 0.2
FORGET_SECONDS = 120.0


class SharedLimit:
    """Kept in this process.

    A cluster overrides `hold` and `claim` to keep the pace on the scheduler.
    """

    def __init__(self) -> None:
        self.ever_answered = False
        self._open_at = 0.0
        self._held_until = 0.0
        self._gap = 0.0
        self._measured_since = time.monotonic()
        self._calls = 0
        self._queue = asyncio.Lock()
        self._vain_rounds = 0
        self._last_round = 0.0

    async def hold(self, seconds: float) -> None:
        """After a refusal, pause every seat, then space calls at the rate that got through."""
        now = time.monotonic()
        self._calls = max(self._calls - 1, 0)
        if now >= self._held_until and self._calls:
            achieved = (now - self._measured_since) / self._calls
            self._gap = min(
                max(achieved, FIRST_GAP), max(2 * self._gap, 5 * FIRST_GAP), LONGEST_GAP
            )
            self._measured_since = now
            self._calls = 0
        self._held_until = max(self._held_until, now + seconds)
        self._open_at = max(self._open_at, self._held_until)

    async def claim(self, spacing: float) -> float:
        """Take a turn and return 0, or else return how long to wait."""
        now = time.monotonic()
        if now < self._open_at:
            return self._open_at - now
        self._calls += 1
        self._gap = self._gap * EASING if self._gap > FIRST_GAP / 2 else 0.0
        self._open_at = now + max(spacing, self._gap * random.uniform(1 - JITTER, 1 + JITTER))
        return 0.0

    async def take_turn(self, requests_per_minute: float | None, report: Report) -> None:
        """Seats go in the order in which they came, so none starves or wakes with another."""
        if self._queue.locked():
            report(Activity("waiting"))
        async with self._queue:
            while wait := await self.claim(
                60 / requests_per_minute if requests_per_minute else 0.0
            ):
                report(Activity("waiting", seconds=wait))
                await asyncio.sleep(wait)

    def refused(self, call_began: float) -> int:
        """How many rounds of calls have met the limit since any seat had a reply.

        Calls in flight together are one.
        """
        now = time.monotonic()
        if call_began - self._last_round > FORGET_SECONDS:
            self._vain_rounds = 0
        if call_began >= self._last_round or not self._vain_rounds:
            self._vain_rounds += 1
            self._last_round = now
        return self._vain_rounds

    def replied(self) -> None:
        self._vain_rounds = 0
