"""Plays a live run under the user's control."""

import math
import time
from collections.abc import Callable
from typing import Protocol

from backends.protocol import BackendError, ModelProvider
from market.errors import InputError, MarketStopped
from market.play.run import Run
from market.play.seating import require_at_most_one_person
from market.record.live import Live
from market.seats.base import Person
from market.settings.market import MarketSettings
from spirits_tui.runtime.playback import LivePlayback


class ConsentAskingProvider(ModelProvider, Protocol):
    """A provider of models that can also ask the user whether a run's code may be run."""

    async def ask_to_trust_code(self, run: Run) -> None:
        """Ask about each of the run's untrusted Python files, and trust those agreed to."""


class Player(LivePlayback):
    """Steps a `Run` through its periods, as the user runs, pauses and steps it."""

    def __init__(self, run: Run, provider: ConsentAskingProvider, *, paused: bool = False) -> None:
        super().__init__(run, Live(run.state), paused)
        self.person: Person | None = None
        """Answers for the human seat. The screen sets it, if the market has such a seat."""
        self._provider = provider
        run.listeners.append(self.live.apply)

    @property
    def mode(self) -> str:
        if self.run.seated or self.done or self.error:
            return super().mode
        return "loading"

    def change(self, settings: MarketSettings) -> None:
        """Give the run new settings, and try again if it had stopped."""
        self.run.change(settings)
        self.retry()

    async def play(self, on_change: Callable[[], None]) -> None:
        """Play to the end. After an error, wait for the user to try again."""
        while True:
            try:
                await self._play_to_the_end(on_change)
                return
            except (MarketStopped, BackendError, InputError) as error:
                self.error = error
                on_change()
                while self.error:
                    await self._wait()

    async def _play_to_the_end(self, on_change: Callable[[], None]) -> None:
        period_began_at = -math.inf
        # The user can end any wait early, so each pass looks at the controls afresh.
        while not self.done:
            delay = self._seconds_to_wait(period_began_at)
            # The seats are taken at the start, and again after a change of settings needs it.
            if not self.run.seated:
                require_at_most_one_person(self.state.settings)
                await self._provider.ask_to_trust_code(self.run)
                await self.run.take_seats(self._provider, self.person)
            elif not self._wants_another_period:
                self.run.read_ahead()
                await self._wait()
            elif self._running and delay > 0:
                self.run.read_ahead()
                await self._wait(delay)
            else:
                period_began_at = time.monotonic()
                await self._play_period()
                on_change()
        self.run.save()

    async def _play_period(self) -> None:
        self._in_period = True
        try:
            await self.run.step()
        finally:
            self._in_period = False
        self._after_period()

    def _seconds_to_wait(self, period_began_at: float) -> float:
        """Return the time until the pace has passed and the last answers have been read."""
        pace_time_left = period_began_at + self.pace - time.monotonic()
        return max(pace_time_left, self._reading_time_left)
