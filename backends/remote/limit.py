"""One rate limit, shared by every seat that calls the same provider."""

import asyncio
import time

from backends.protocol import Activity, Report


class SharedLimit:
    def __init__(self) -> None:
        self._open_at = 0.0
        self.ever_answered = False

    def hold(self, seconds: float) -> None:
        self._open_at = max(self._open_at, time.monotonic() + seconds)

    async def take_turn(self, requests_per_minute: float | None, report: Report) -> None:
        while (wait := self._open_at - time.monotonic()) > 0:
            report(Activity("waiting", seconds=wait))
            await asyncio.sleep(wait)
        if requests_per_minute:
            self.hold(60 / requests_per_minute)
