"""Holds people's attempts back from a run's listeners until the disk has them."""

import asyncio
from collections.abc import Awaitable, Callable

from market.record.entries import Attempt


class UnconfirmedAttempts:
    """The attempts that are in a run's file, but that the disk has not confirmed yet.

    A listener tells a person that their answer has arrived, so it must not hear of one that could
    still be lost. Attempts that come in while the disk is busy share the next wait.
    """

    def __init__(
        self, wait_for_disk: Callable[[], Awaitable[None]], announce: Callable[[Attempt], None]
    ) -> None:
        self._wait_for_disk = wait_for_disk
        self._announce = announce
        self._attempts: list[Attempt] = []
        self._one_wait_at_a_time = asyncio.Lock()

    def add(self, attempt: Attempt) -> None:
        self._attempts.append(attempt)

    async def confirm(self) -> None:
        """Wait for the disk, and announce every attempt that was added before this call.

        If the disk fails, its error is raised, and the attempts stay for the next call.
        """
        async with self._one_wait_at_a_time:
            count = len(self._attempts)
            if not count:
                return
            await self._wait_for_disk()
            confirmed = self._attempts[:count]
            del self._attempts[:count]
            for attempt in confirmed:
                self._announce(attempt)
