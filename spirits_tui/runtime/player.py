"""Plays a live run under the user's control."""

import math
import time
from collections.abc import Callable
from typing import Protocol

from backends.protocol import BackendError, ModelProvider
from market.errors import InputError, MarketStopped
from market.play.run import Run
from market.record.live import Live
from market.seats.base import Person
from market.settings.market import MarketSettings
from spirits_tui.runtime.playback import LivePlayback


class Gatekeeper(ModelProvider, Protocol):
    async def vouch_for(self, run: Run) -> None:
        """Trust those of the run's code files that the user agrees to."""


class Player(LivePlayback):
    def __init__(self, run: Run, provider: Gatekeeper, *, paused: bool = False) -> None:
        super().__init__(run, Live(run.state), paused)
        self.person: Person | None = None
        self._provider = provider
        run.listeners.append(self.live.apply)

    @property
    def mode(self) -> str:
        return super().mode if self.run.seated or self.done or self.error else "loading"

    def change(self, settings: MarketSettings) -> None:
        self.run.change(settings)
        self.retry()

    async def play(self, on_change: Callable[[], None]) -> None:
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

    async def _play_to_the_end(self, on_change: Callable[[], None]) -> None:
        began = -math.inf
        while not self.done:
            if not self.run.seated:
                await self._provider.vouch_for(self.run)
                await self.run.take_seats(self._provider, self.person)
            elif not self._wanted:
                self.run.read_ahead()
                await self._wait()
            elif self._running and (rest := self._seconds_to_wait(began)) > 0:
                self.run.read_ahead()
                await self._wait(rest)
            else:
                began = time.monotonic()
                self._in_period = True
                try:
                    await self.run.step()
                finally:
                    self._in_period = False
                self._after_period()
                on_change()
        self.run.save()

    def _seconds_to_wait(self, last_period_began: float) -> float:
        """Until the pace has passed, and the last answers have been in view for long enough."""
        return max(last_period_began + self.pace - time.monotonic(), self._reading_time_left)
