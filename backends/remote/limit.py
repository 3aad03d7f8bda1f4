"""One rate limit, shared by every seat that calls the same provider."""

import asyncio
import time

from backends.protocol import Activity, Report


class SharedLimit:
    """Kept in this process. A cluster overrides `hold` and `claim` to keep it on the scheduler."""

    def __init__(self) -> None:
        self._open_at = 0.0
        self.ever_answered = False

    async def hold(self, seconds: float) -> None:
        self._open_at = max(self._open_at, time.monotonic() + seconds)

    async def claim(self, spacing: float) -> float:
        """Take a turn and return 0, or else return how long to wait."""
        wait = max(self._open_at - time.monotonic(), 0.0)
        if not wait:
            self._open_at = time.monotonic() + spacing
        return wait

    async def take_turn(self, requests_per_minute: float | None, report: Report) -> None:
        while wait := await self.claim(60 / requests_per_minute if requests_per_minute else 0.0):
            report(Activity("waiting", seconds=wait))
            await asyncio.sleep(wait)
