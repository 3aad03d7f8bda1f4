"""Running, pausing, stepping and pacing a market, whether it is live or a replay.

The market screen sees only a `Playback`. A `Player` (in `player.py`) plays a live run, a
`StudyRunPlayback` or a `GroupPlayback` follows a run that a study or a class plays, and a `Replay`
shows a stored run again.

The "pace" is the least number of seconds that a period takes, so that seats which answer at once
can still be watched. A period has "cleared" once its price is set.
"""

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
"""The paces that the user can step through."""
PACE_OF_RULES = 0.5
PACE_OF_MODELS = 6.0
READING_SHARE = 2 / 3
"""The share of the pace for which the finished answers stay in view before the next period."""


def default_pace(state: RunState) -> float:
    """Return the pace at which a run opens. It is slower if there are models' replies to read."""
    return PACE_OF_MODELS if state.settings.models else PACE_OF_RULES


class Playback:
    """The controls of a market on screen.

    Methods such as `toggle` and `step` only record what the user wants and wake `play`, the loop
    that each subclass supplies.
    """

    recording: Recording | None = None
    """The shipped recording that is being replayed, if it is one."""

    def __init__(self, state: RunState, path: Path | None, pace: float, paused: bool) -> None:
        self.state = state
        self.path = path
        self.pace = pace
        self.error: Exception | None = None
        """Why the market has stopped, until the user tries again."""
        self._running = not paused
        self._step_target = 0
        """While not running, periods are still played up to this one."""
        self._should_pause_after: Callable[[int], bool] | None = None
        self._in_period = False
        self._last_cleared_at = -math.inf
        self._controls_changed = asyncio.Event()

    @property
    def cleared(self) -> int:
        """The number of periods whose price is on screen."""
        raise NotImplementedError

    @property
    def done(self) -> bool:
        """Whether no period is left to play."""
        raise NotImplementedError

    @property
    def budget(self) -> float | None:
        """The budget to show beside the cost, in dollars."""
        return self.state.settings.budget

    def views(self) -> Mapping[int, SeatView]:
        """Return what each seat's pane should show now, by seat number."""
        raise NotImplementedError

    def seconds_left(self) -> float | None:
        """Return the expected time to the end of the run, if there is one to show."""
        return None

    async def play(self, on_change: Callable[[], None]) -> None:
        """Play as the controls say, calling `on_change` after each period and each stop."""
        raise NotImplementedError

    def jump_to(self, cleared: int) -> None:
        """Jump to the moment when `cleared` periods had cleared. A live run ignores this."""

    @property
    def mode(self) -> str:
        """The state of play in a word or two, as the screen shows it."""
        if self.error:
            return "stopped"
        if self.done:
            return "finished"
        if self._running:
            return "running"
        if self._wants_another_period:
            return "pausing"
        return "paused"

    @property
    def period(self) -> int:
        """The period being played, or else the last one played."""
        period = self.cleared
        # After an error, the period that failed is still open.
        if self._in_period or self.error is not None:
            period += 1
        return min(period, self.state.settings.periods)

    @property
    def running(self) -> bool:
        """Whether periods follow one another without a key press."""
        return self._running

    def run_on(self, until: Callable[[int], bool] | None = None) -> None:
        """Start running. After each period, pause if `until(periods cleared)` is true."""
        self._running = True
        self._should_pause_after = until
        self.retry()

    def toggle(self) -> None:
        """Switch between running and paused. After an error, always run."""
        self._running = not self._running or self.error is not None
        # A pause lets the period under way finish.
        self._step_target = self.cleared + 1 if self._in_period else 0
        self.retry()

    def step(self) -> None:
        """Play one more period and pause. While running, that is the period under way."""
        if self._running or self.error:
            self._running = False
            self._step_target = self.cleared + 1
        else:
            # Steps add up, so that three quick presses play three periods.
            self._step_target = max(self._step_target, self.cleared) + 1
        self.retry()

    def retry(self) -> None:
        """Clear any error, and wake the `play` loop."""
        self.error = None
        self._controls_changed.set()

    def change_pace(self, steps: int) -> None:
        """Move to the next faster pace if `steps` is positive, and else to the next slower."""
        if steps > 0:
            faster = [pace for pace in PACES if pace < self.pace]
            self.pace = max(faster, default=self.pace)
        else:
            slower = [pace for pace in PACES if pace > self.pace]
            self.pace = min(slower, default=self.pace)
        self._controls_changed.set()

    @property
    def _wants_another_period(self) -> bool:
        return self._running or self.cleared < self._step_target

    @property
    def _reading_time_left(self) -> float:
        """Seconds until the next period may start. A step that the user asks for never waits."""
        if not self._running:
            return 0.0
        return self._last_cleared_at + READING_SHARE * self.pace - time.monotonic()

    def _after_period(self) -> None:
        """Start the reading time, and pause if the condition given to `run_on` is met."""
        self._last_cleared_at = time.monotonic()
        if self._should_pause_after and self._should_pause_after(self.cleared):
            self._running = False
            self._step_target = 0
            self._should_pause_after = None

    async def _wait(self, seconds: float | None = None) -> None:
        """Wait until the user changes a control, but no longer than `seconds` if that is given."""
        self._controls_changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._controls_changed.wait()


class LivePlayback(Playback):
    """The playback of a run that is being played now."""

    def __init__(self, run: Run, live: Live, paused: bool = False) -> None:
        super().__init__(run.state, run.path, default_pace(run.state), paused)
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
        if self.mode not in ("running", "pausing"):
            return None
        return self.live.seconds_left(self.pace)


class StudyRunPlayback(LivePlayback):
    """Shows a run that a study is playing. The controls have no effect on it."""

    @property
    def mode(self) -> str:
        if self.done:
            return "finished"
        if self.state.stopped:
            return "stopped"
        return "running"

    @property
    def period(self) -> int:
        return min(self.state.period, self.state.settings.periods)

    @property
    def budget(self) -> float | None:
        """`None`, since only the study has a budget. A fork's settings may name its parent's."""
        return None

    async def play(self, on_change: Callable[[], None]) -> None:
        """Do nothing, since the study plays the run."""


class GroupPlayback(StudyRunPlayback):
    """Shows a group that a class is playing. `class_mode` gives `paused`, `ended` or `None`."""

    def __init__(self, run: Run, live: Live, class_mode: Callable[[], str | None]) -> None:
        super().__init__(run, live)
        self._class_mode = class_mode

    @property
    def mode(self) -> str:
        mode = super().mode
        if mode == "running":
            return self._class_mode() or mode
        return mode

    def seconds_left(self) -> float | None:
        """`None`, since that is up to the people."""
        return None


def views_at(state: RunState, period: int) -> dict[int, SeatView]:
    """Return each seat's finished answer in `period`, or an empty view if it has none."""
    views = {}
    for number, seat in state.seats.items():
        if 0 < period <= len(seat.answers):
            views[number] = SeatView.answered(seat, period)
        else:
            views[number] = SeatView()
    return views


class Replay(Playback):
    """Shows a stored run again, without any model.

    In each period the replies are first typed out, as if they were streaming, and then stay in
    view to be read.
    """

    def __init__(
        self, state: RunState, path: Path | None, pace: float | None = None, *, paused: bool = False
    ) -> None:
        if pace is None:
            pace = default_pace(state)
        super().__init__(state, path, pace, paused)
        self.recording = recording_of(state)
        self._cleared = 0
        self._period_began_at = 0.0

    @property
    def cleared(self) -> int:
        return self._cleared

    @property
    def done(self) -> bool:
        return self._cleared >= len(self.state.prices)

    @property
    def mode(self) -> str:
        if self.done:
            return "replay ended"
        mode = super().mode
        return "replaying" if mode == "running" else mode

    def jump_to(self, cleared: int) -> None:
        # A replay that had ended stays paused after a jump back.
        if self.done:
            self._running = False
        self._cleared = cleared
        self._step_target = 0
        self._in_period = False
        self._last_cleared_at = -math.inf
        self._controls_changed.set()

    @property
    def _typing_seconds(self) -> float:
        """How long it takes to type out a period's replies."""
        return (1 - READING_SHARE) * self.pace

    def views(self) -> Mapping[int, SeatView]:
        views = views_at(self.state, self.period)
        elapsed = time.monotonic() - self._period_began_at
        typed_share = elapsed / (self._typing_seconds or 1e-9)  # the pace may be 0
        if self._in_period and typed_share < 1:
            return {number: _partly_typed(view, typed_share) for number, view in views.items()}
        return views

    async def play(self, on_change: Callable[[], None]) -> None:
        # The user can end any wait early, so each pass looks at the controls afresh.
        while True:
            if self.done or not self._wants_another_period:
                await self._wait()
            elif self._in_period:
                await self._type_or_clear(on_change)
            elif self._reading_time_left > 0:
                await self._wait(self._reading_time_left)
            else:
                self._period_began_at = time.monotonic()
                self._in_period = True

    async def _type_or_clear(self, on_change: Callable[[], None]) -> None:
        """Wait while the replies are being typed out, or clear the period if they have been."""
        typing_time_left = self._period_began_at + self._typing_seconds - time.monotonic()
        if typing_time_left > 0:
            await self._wait(typing_time_left)
            return
        self._cleared += 1
        self._in_period = False
        self._after_period()
        on_change()
        # At a pace of 0 nothing else in the loop waits, and the screen would never be drawn.
        await asyncio.sleep(0)


def _partly_typed(view: SeatView, share: float) -> SeatView:
    """Return `view` with only the first `share` of its text: the thinking, then the answer."""
    characters = int(share * (len(view.thinking) + len(view.answer)))
    answer_characters = max(characters - len(view.thinking), 0)
    answer = view.answer[:answer_characters]
    status = "answering" if answer or not view.thinking else "thinking"
    thinking = view.thinking[:characters]
    return replace(
        view, status=status, thinking=thinking, answer=answer, answered_period=0, note=""
    )


def replay_of(recording: Recording) -> Replay:
    """Unpack a shipped recording, and return its replay."""
    path = recording.unpack(recordings_dir())
    return Replay(read_run(path), path)
