"""An adaptive rate limit that is shared by every seat that calls the same server."""

import asyncio
import random
import time

from backends.protocol import Activity, Report

# The gap is the number of seconds from the start of one call to the start of the next.
MIN_GAP = 0.01
MAX_FIRST_GAP = 5 * MIN_GAP
MAX_GAP = 60.0
GAP_DECAY = 0.99
"""Each call narrows the gap by this factor, so the rate creeps up until the server objects."""
JITTER = 0.2
FORGET_REFUSALS_SECONDS = 120.0


class SharedLimit:
    """Paces the calls to one server, and learns its rate limit from its 429 responses.

    Calls start with no gap between them. A refusal pauses all seats, and sets the gap to the rate
    that had been getting through. The gap then shrinks slowly until the next refusal.

    The state lives in this process. A cluster overrides `hold` and `claim` to keep it on the
    scheduler, where all its workers share it.
    """

    def __init__(self) -> None:
        self.ever_answered = False
        """Whether any call has reached the server, which shows that the address is right."""
        self._queue = asyncio.Lock()
        self._next_call_time = 0.0
        self._paused_until = 0.0
        self._gap = 0.0
        # The calls that got through since the gap was last set, which give the achieved rate.
        self._window_start = time.monotonic()
        self._calls_in_window = 0
        # The rounds of calls that were refused since any seat last had a reply.
        self._refused_rounds = 0
        self._last_refused_round_time = 0.0

    async def hold(self, seconds: float) -> None:
        """Pause every seat for `seconds` after a refusal, and adjust the gap between calls."""
        now = time.monotonic()
        # The refused call was counted when it started, but it did not get through.
        self._calls_in_window = max(self._calls_in_window - 1, 0)

        # Refusals that arrive during a pause belong to the same burst, and leave the gap alone.
        if now >= self._paused_until and self._calls_in_window:
            achieved_gap = (now - self._window_start) / self._calls_in_window
            # The window may include idle time, so the gap is only allowed to double.
            widest_allowed = max(2 * self._gap, MAX_FIRST_GAP)
            self._gap = min(max(achieved_gap, MIN_GAP), widest_allowed, MAX_GAP)
            self._window_start = now
            self._calls_in_window = 0

        self._paused_until = max(self._paused_until, now + seconds)
        self._next_call_time = max(self._next_call_time, self._paused_until)

    async def claim(self, spacing: float) -> float:
        """Try to start a call. Return 0 if it may start, and otherwise the seconds to wait.

        `spacing` is the least gap that the seat's own settings ask for.
        """
        now = time.monotonic()
        if now < self._next_call_time:
            return self._next_call_time - now

        self._calls_in_window += 1
        if self._gap > MIN_GAP / 2:
            self._gap *= GAP_DECAY
        else:
            self._gap = 0.0
        jittered_gap = self._gap * random.uniform(1 - JITTER, 1 + JITTER)
        self._next_call_time = now + max(spacing, jittered_gap)
        return 0.0

    async def wait_for_turn(self, requests_per_minute: float | None, report: Report) -> None:
        """Wait until the caller may start a call.

        Seats are served first come, first served, so none starves and no two wake together.
        """
        spacing = 60 / requests_per_minute if requests_per_minute else 0.0
        if self._queue.locked():
            report(Activity("waiting"))
        async with self._queue:
            while True:
                wait = await self.claim(spacing)
                if not wait:
                    return
                report(Activity("waiting", seconds=wait))
                await asyncio.sleep(wait)

    def record_refusal(self, call_start_time: float) -> int:
        """Count a 429, and return how many rounds have been refused since any seat had a reply.

        Calls that were in flight together are one round. Six seats that are all refused at once
        therefore use up one retry, and not six.
        """
        if call_start_time - self._last_refused_round_time > FORGET_REFUSALS_SECONDS:
            self._refused_rounds = 0
        starts_new_round = call_start_time >= self._last_refused_round_time
        if starts_new_round or not self._refused_rounds:
            self._refused_rounds += 1
            self._last_refused_round_time = time.monotonic()
        return self._refused_rounds

    def record_reply(self) -> None:
        self._refused_rounds = 0
