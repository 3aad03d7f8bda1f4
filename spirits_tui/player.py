"""Plays a run under the user's control: run, pause, step, pace and retry."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from backends.protocol import BackendError, ModelProvider
from market.errors import InputError, MarketStopped
from market.live import Live
from market.run import Run
from market.settings import MarketSettings

PACES = (2.0, 1.0, 0.5, 0.25, 0.1, 0.0)
"""The least number of seconds that a period takes, so that instant seats can be watched."""


class Player:
    def __init__(self, run: Run, provider: ModelProvider, *, paused: bool = False) -> None:
        self.run = run
        self.state = run.state
        self.live = Live(run.state)
        self.error: Exception | None = None
        self.pace = 0.5
        self._provider = provider
        self._running = not paused
        self._until = 0
        """While not running, periods are played up to this one."""
        self._in_period = False
        self._changed = asyncio.Event()
        run.listeners.append(self.live.apply)

    @property
    def mode(self) -> str:
        if self.error:
            return "stopped"
        if self.state.finished:
            return "finished"
        if not self.run.seated:
            return "loading"
        if self._running:
            return "running"
        return "pausing" if self._wanted else "paused"

    @property
    def period(self) -> int:
        """The period being played, or else the last one played."""
        return min(len(self.state.prices) + (self._in_period or self.error is not None), self.state.settings.periods)

    def toggle(self) -> None:
        self._running = not self._running or self.error is not None
        self._until = self.state.period if self._in_period else 0
        self.retry()

    def step(self) -> None:
        """One more period. While running, that is the period in hand."""
        if self._running or self.error:
            self._running, self._until = False, self.state.period
        else:
            self._until = max(self._until + 1, self.state.period)
        self.retry()

    def retry(self) -> None:
        self.error = None
        self._changed.set()

    def change(self, settings: MarketSettings) -> None:
        self.run.change(settings)
        self.retry()

    def change_pace(self, steps: int) -> None:
        self.pace = PACES[min(max(PACES.index(self.pace) + steps, 0), len(PACES) - 1)]
        self._changed.set()

    async def play(self, on_change: Callable[[], None]) -> None:
        """Until the run is finished. `on_change` is called after each period and each stop."""
        while True:
            try:
                await self._play_to_the_end(on_change)
            except (MarketStopped, BackendError, InputError) as error:
                self.error = error
                on_change()
                while self.error:
                    await self._wait()
            else:
                return

    @property
    def _wanted(self) -> bool:
        return self._running or self.state.period <= self._until

    async def _play_to_the_end(self, on_change: Callable[[], None]) -> None:
        began = 0.0
        while not self.state.finished:
            if not self.run.seated:
                await self.run.take_seats(self._provider)
            elif not self._wanted:
                await self._wait()
            elif self._running and (rest := began + self.pace - time.monotonic()) > 0:
                await self._wait(rest)
            else:
                began, self._in_period = time.monotonic(), True
                try:
                    await self.run.step()
                finally:
                    self._in_period = False
                on_change()
        self.run.save()

    async def _wait(self, seconds: float | None = None) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()
