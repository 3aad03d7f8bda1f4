"""How long a call may take."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from backends.protocol import Delta
from backends.remote.failure import CallFailed

TIMEOUTS_A_REPLY = 6


class Deadline:
    """Silence is a stall only once the answer has begun.

    Before that, a model may be reasoning, or in a queue.
    """

    def __init__(self, timeout: float, at_this_server: set["Deadline"]) -> None:
        self._timeout = timeout
        self._others = at_this_server
        self._now = asyncio.get_running_loop().time
        self._deadline = self._now() + TIMEOUTS_A_REPLY * timeout
        self._timer = asyncio.timeout_at(self._deadline)
        self._began = False
        self._longest_queue = 0
        self._turns_waited = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises `CallFailed` when it runs out."""
        try:
            async with self._timer:
                self._others.add(self)
                for call in self._others:
                    call._longest_queue = max(call._longest_queue, len(self._others) - 1)
                yield
        except TimeoutError:
            if self._timer.when() == self._deadline:
                seconds = TIMEOUTS_A_REPLY * self._timeout
                raise CallFailed(
                    f"there was no whole reply in {seconds:g} s", cause="slow"
                ) from None
            raise CallFailed(
                f"the reply stalled (timeout is {self._timeout:g} s)", cause="stalled"
            ) from None
        finally:
            self._others.discard(self)
            for call in self._others if self._began else ():
                call._move_up_the_queue()

    def heard(self, delta: Delta) -> None:
        if not self._began:
            self._began = True
            self._start_again()
        stall = self._now() + self._timeout if delta.kind == "answer" else self._deadline
        self._set(min(stall, self._deadline))

    def _move_up_the_queue(self) -> None:
        if not self._began and self._turns_waited < self._longest_queue:
            self._turns_waited += 1
            self._start_again()

    def _start_again(self) -> None:
        self._deadline = self._now() + TIMEOUTS_A_REPLY * self._timeout
        self._set(self._deadline)

    def _set(self, when: float) -> None:
        if not self._timer.expired():
            self._timer.reschedule(when)
