"""Limits how long one call may take."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from backends.protocol import Delta
from backends.remote.failure import CallFailed

TIMEOUTS_PER_REPLY = 6


class Deadline:
    """The time limits on one streaming call, derived from the seat's `timeout`.

    - The first text must arrive within six timeouts, and the reply must end within six more.
    - After a piece of the answer, one timeout of silence is a stall. Earlier silence is not, since
      the model may be reasoning, or the call may be in the server's queue.
    - A call that has had no text yet gets a fresh limit whenever another reply at the same server
      ends, because it may have been queued behind that one.

    `calls_in_flight` is shared by all calls to one server. `queue_seconds` is added to the wait for
    the first text, for a call that is expected to stand in a queue.
    """

    def __init__(
        self, timeout: float, calls_in_flight: set["Deadline"], queue_seconds: float = 0.0
    ) -> None:
        self._queue_seconds = queue_seconds
        self._timeout = timeout
        self._calls_in_flight = calls_in_flight
        self._now = asyncio.get_running_loop().time
        self._has_text = False
        self._reply_deadline = self._now() + self._seconds_allowed
        self._timer = asyncio.timeout_at(self._reply_deadline)
        # A call is extended at most once for each call that can have been ahead of it. Otherwise
        # a hung call would live for as long as the other seats kept getting replies.
        self._max_extensions = 0
        self._extensions = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Run the block under the time limits, and raise `CallFailed` if one is exceeded."""
        try:
            async with self._timer:
                self._join_calls_in_flight()
                yield
        except TimeoutError:
            raise self._timeout_failure() from None
        finally:
            self._leave_calls_in_flight()

    def on_delta(self, delta: Delta) -> None:
        """Move the timer on, now that a piece of the reply has arrived."""
        if not self._has_text:
            self._has_text = True
            self._restart()
        if delta.kind == "answer":
            stall_deadline = self._now() + self._timeout
            self._set_timer(min(stall_deadline, self._reply_deadline))
        else:
            self._set_timer(self._reply_deadline)

    @property
    def _seconds_allowed(self) -> float:
        """How long the first text may take or, once it has come, the rest of the reply."""
        seconds = TIMEOUTS_PER_REPLY * self._timeout
        return seconds if self._has_text else seconds + self._queue_seconds

    def _timeout_failure(self) -> CallFailed:
        if self._timer.when() == self._reply_deadline:
            seconds = self._seconds_allowed
            return CallFailed(f"there was no whole reply in {seconds:g} s", cause="slow")
        return CallFailed(f"the reply stalled (timeout is {self._timeout:g} s)", cause="stalled")

    def _join_calls_in_flight(self) -> None:
        self._calls_in_flight.add(self)
        other_calls = len(self._calls_in_flight) - 1
        for call in self._calls_in_flight:
            call._max_extensions = max(call._max_extensions, other_calls)

    def _leave_calls_in_flight(self) -> None:
        self._calls_in_flight.discard(self)
        # Only a call that received text shows that the server's queue is moving.
        if self._has_text:
            for call in self._calls_in_flight:
                call._extend_if_queued()

    def _extend_if_queued(self) -> None:
        if not self._has_text and self._extensions < self._max_extensions:
            self._extensions += 1
            self._restart()

    def _restart(self) -> None:
        self._reply_deadline = self._now() + self._seconds_allowed
        self._set_timer(self._reply_deadline)

    def _set_timer(self, when: float) -> None:
        if not self._timer.expired():
            self._timer.reschedule(when)
