"""Run, pause, step and pace: what a live market and a replay have in common."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from backends.home import recordings_dir
from market.play.run import Run
from market.record.live import Live, SeatView
from market.record.recordings import Recording, recording_of
from market.record.runfile import read_run
from market.record.state import RunState

PACES = (12.0, 6.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.1, 0.0)
"""The least number of seconds that a period takes, so that instant seats can be watched."""
PACE_OF_RULES = 0.5
PACE_OF_MODELS = 6.0
READING_SHARE = 2 / 3
"""The share of the pace for which the settled answers stay in view before the next period."""


def usual_pace(state: RunState) -> float:
    return PACE_OF_MODELS if state.settings.models else PACE_OF_RULES


class Playback:
    recording: Recording | None = None
    """The shipped recording that is being replayed, if it is one."""

    def __init__(self, state: RunState, path: Path | None, pace: float, paused: bool) -> None:
        self.state = state
        self.path = path
        self.pace = pace
        self.error: Exception | None = None
        self._running = not paused
        self._until = 0
        """While not running, periods are played up to this one."""
        self._stop_when: Callable[[int], bool] | None = None
        self._in_period = False
        self._settled_at = -math.inf
        self._changed = asyncio.Event()

    @property
    def cleared(self) -> int:
        raise NotImplementedError

    @property
    def done(self) -> bool:
        raise NotImplementedError

    @property
    def budget(self) -> float | None:
        return self.state.settings.budget

    def views(self) -> Mapping[int, SeatView]:
        raise NotImplementedError

    def seconds_left(self) -> float | None:
        return None

    async def play(self, on_change: Callable[[], None]) -> None:
        """`on_change` is called after each period and each stop."""
        raise NotImplementedError

    def go_on_from(self, cleared: int) -> None:
        """Only a replay can."""

    @property
    def mode(self) -> str:
        if self.error:
            return "stopped"
        if self.done:
            return "finished"
        if self._running:
            return "running"
        return "pausing" if self._wanted else "paused"

    @property
    def period(self) -> int:
        """The period being played, or else the last one played."""
        under_way = self._in_period or self.error is not None
        return min(self.cleared + 1 if under_way else self.cleared, self.state.settings.periods)

    @property
    def running(self) -> bool:
        return self._running

    def run_on(self, until: Callable[[int], bool] | None = None) -> None:
        """`until` is asked after each period, with the number cleared, whether to pause."""
        self._running = True
        self._stop_when = until
        self.retry()

    @property
    def _reading_time_left(self) -> float:
        """Seconds until the next period may start. A step that the user asks for never waits."""
        if not self._running:
            return 0.0
        return self._settled_at + READING_SHARE * self.pace - time.monotonic()

    def _after_period(self) -> None:
        self._settled_at = time.monotonic()
        if self._stop_when and self._stop_when(self.cleared):
            self._running = False
            self._until = 0
            self._stop_when = None

    def toggle(self) -> None:
        self._running = not self._running or self.error is not None
        self._until = self.cleared + 1 if self._in_period else 0
        self.retry()

    def step(self) -> None:
        """One more period. While running, that is the period in hand."""
        if self._running or self.error:
            self._running = False
            self._until = self.cleared + 1
        else:
            self._until = max(self._until, self.cleared) + 1
        self.retry()

    def retry(self) -> None:
        self.error = None
        self._changed.set()

    def change_pace(self, steps: int) -> None:
        faster = (pace for pace in PACES if pace < self.pace)
        slower = (pace for pace in PACES if pace > self.pace)
        self.pace = max(faster, default=self.pace) if steps > 0 else min(slower, default=self.pace)
        self._changed.set()

    @property
    def _wanted(self) -> bool:
        return self._running or self.cleared < self._until

    async def _wait(self, seconds: float | None = None) -> None:
        """For so long, or until the user does something."""
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()


class LivePlayback(Playback):
    """A run that is being played now."""

    def __init__(self, run: Run, live: Live, paused: bool = False) -> None:
        super().__init__(run.state, run.path, usual_pace(run.state), paused)
        self.run = run
        self.live = live

    @property
    def cleared(self) -> int:
        return len(self.state.prices)

    @property
    def done(self) -> bool:
        return self.state.finished

    def views(self) -> Mapping[int, SeatView]:
        return self.live.seats

    def seconds_left(self) -> float | None:
        return self.live.seconds_left(self.pace) if self.mode in ("running", "pausing") else None


class Watch(LivePlayback):
    """A run that a study plays. It cannot be paused from here."""

    @property
    def mode(self) -> str:
        return "finished" if self.done else "stopped" if self.state.stopped else "running"

    @property
    def period(self) -> int:
        return min(self.state.period, self.state.settings.periods)

    @property
    def budget(self) -> float | None:
        """Only the study has one. A fork's settings may still name its parent's."""
        return None

    async def play(self, on_change: Callable[[], None]) -> None:
        """The study does the playing."""


def views_at(state: RunState, period: int) -> dict[int, SeatView]:
    return {
        number: SeatView.answered(seat, period) if 0 < period <= len(seat.answers) else SeatView()
        for number, seat in state.seats.items()
    }


class Replay(Playback):
    """A recorded run, with its replies written out again over each period. No model is involved."""

    def __init__(
        self, state: RunState, path: Path | None, pace: float | None = None, *, paused: bool = False
    ) -> None:
        super().__init__(state, path, usual_pace(state) if pace is None else pace, paused)
        self.recording = recording_of(state)
        self._cleared = 0
        self._began = 0.0

    @property
    def cleared(self) -> int:
        return self._cleared

    @property
    def done(self) -> bool:
        return self._cleared >= len(self.state.prices)

    @property
    def mode(self) -> str:
        return (
            "replay ended"
            if self.done
            else {"running": "replaying"}.get(super().mode, super().mode)
        )

    def go_on_from(self, cleared: int) -> None:
        self._running = self._running and not self.done
        self._cleared = cleared
        self._until = 0
        self._in_period = False
        self._settled_at = -math.inf
        self._changed.set()

    @property
    def _writing_seconds(self) -> float:
        return (1 - READING_SHARE) * self.pace

    def views(self) -> Mapping[int, SeatView]:
        views = views_at(self.state, self.period)
        share = (time.monotonic() - self._began) / (self._writing_seconds or 1e-9)
        return (
            {number: _partly(view, share) for number, view in views.items()}
            if self._in_period and share < 1
            else views
        )

    async def play(self, on_change: Callable[[], None]) -> None:
        while True:
            if self.done or not self._wanted:
                await self._wait()
            elif not self._in_period and self._reading_time_left > 0:
                await self._wait(self._reading_time_left)
            elif not self._in_period:
                self._began = time.monotonic()
                self._in_period = True
            elif (rest := self._began + self._writing_seconds - time.monotonic()) > 0:
                await self._wait(rest)
            else:
                self._cleared = self._cleared + 1
                self._in_period = False
                self._after_period()
                on_change()
                await asyncio.sleep(0)


def _partly(view: SeatView, share: float) -> SeatView:
    written = int(share * (len(view.thinking) + len(view.answer)))
    answer = view.answer[: max(written - len(view.thinking), 0)]
    status = "answering" if answer or not view.thinking else "thinking"
    return replace(
        view, status=status, thinking=view.thinking[:written], answer=answer, forecasts=(), note=""
    )


def replay_of(recording: Recording) -> Replay:
    path = recording.unpack(recordings_dir())
    return Replay(read_run(path), path)
