"""Plays a live run under the user's control."""

import time
from collections.abc import Callable, Mapping

from backends.protocol import BackendError, ModelProvider
from market.errors import InputError, MarketStopped
from market.live import Live, SeatView
from market.run import Run
from market.seats.human import Person
from market.settings import MarketSettings
from spirits_tui.playback import Playback


class Player(Playback):
    def __init__(self, run: Run, provider: ModelProvider, *, paused: bool = False) -> None:
        super().__init__(run.state, run.path, 0.5, paused)
        self.run = run
        self.live = Live(run.state)
        self.person: Person | None = None
        self._provider = provider
        run.listeners.append(self.live.apply)

    @property
    def cleared(self) -> int:
        return len(self.state.prices)

    @property
    def done(self) -> bool:
        return self.state.finished

    @property
    def mode(self) -> str:
        return super().mode if self.run.seated or self.done or self.error else "loading"

    def views(self) -> Mapping[int, SeatView]:
        return self.live.seats

    def seconds_left(self) -> float | None:
        return self.live.seconds_left(self.pace) if self.mode in ("running", "pausing") else None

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
        began = 0.0
        while not self.done:
            if not self.run.seated:
                await self.run.take_seats(self._provider, self.person)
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
