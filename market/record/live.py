"""What each seat is doing right now, for a screen or a progress line.

`RunState` holds only what is stored. `Live` adds what passes: the text of a reply as it streams in,
each seat's status, and the pace of the run.
"""

import time
from collections import deque
from dataclasses import dataclass
from typing import Self, get_args

from backends.protocol import Activity, Delta, Unseen
from backends.thinking import hides_thinking
from market.record.entries import (
    Asked,
    Attempt,
    CallFault,
    PeriodCleared,
    RunUpdate,
    SettingsChanged,
    Stopped,
    Streamed,
    Substitution,
    ToolCalled,
    ToolReturned,
)
from market.record.seat_state import SeatState
from market.record.state import RunState
from market.record.tool_uses import ToolUse
from market.text import counted

PERIODS_TIMED = 5
"""The pace is taken from this many recent periods, since prompts grow as a run goes on."""
UNSEEN_STATUSES = get_args(Unseen)


@dataclass
class SeatView:
    """What is shown of one seat."""

    status: str = "ready"
    progress: float | None = None
    """How far a slow activity, such as a download, has come."""
    attempt: int = 1
    thinking: str = ""
    answer: str = ""
    note: str = ""
    """Why the last attempt or call failed."""
    answered_period: int = 0
    """The period whose settled answer is in view. It is 0 while a reply is still arriving."""
    justification: str = ""
    waiting_until: float | None = None
    """When a wait will end, by `time.monotonic()`."""
    answered_by: str = ""
    """The model that gave the last reply, as its backend names it."""
    thought_unseen: bool = False
    """Whether the model thought before `answer`, and showed none of it."""
    reasoning_tokens: int = 0
    """How many tokens of thinking the server counted. It is 0 if it gave no count."""
    tool_uses: tuple[ToolUse, ...] = ()
    """The calls to tools in the period that the text is from."""

    @property
    def unseen_thinking(self) -> str:
        """The sentence that stands in for thinking that the model did not show, or ""."""
        if not self.thought_unseen:
            return ""
        if not self.reasoning_tokens:
            return "Thought unseen."
        return f"Thought unseen for {counted(self.reasoning_tokens, 'token')}."

    @classmethod
    def answered(cls, seat: SeatState, period: int) -> Self:
        """Return the view of a seat as it stood once it had answered `period`."""
        answer = seat.answers[period - 1]
        view = cls(
            status=answer.mark or "answered",
            answered_period=period,
            justification=answer.justification,
            answer=answer.justification,
            tool_uses=seat.tools.in_period(period),
        )
        attempts = seat.attempts.get(period)
        if attempts:  # imported periods have none
            last_attempt = attempts[-1]
            view.attempt = last_attempt.number
            view.thinking = last_attempt.reply.thinking
            view.answer = last_attempt.reply.text
            view.answered_by = last_attempt.reply.model
            # A local model hides nothing, though it counts the marks around an empty thought.
            is_local = answer.occupant.model_file_sha256 is not None
            view.thought_unseen = not is_local and hides_thinking(last_attempt.reply)
            if last_attempt.reply.usage:
                view.reasoning_tokens = last_attempt.reply.usage.reasoning
            if last_attempt.problem:
                view.note = _describe_failure(last_attempt)
        return view


class Live:
    """Keeps a `SeatView` of each seat up to date, and times the periods."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self.seats: dict[int, SeatView] = {}
        for number, seat in state.seats.items():
            if seat.answers:
                self.seats[number] = SeatView.answered(seat, len(seat.answers))
            else:
                self.seats[number] = SeatView()
        self._seats_with_old_text: set[int] = set()
        """Seats whose text stays in view only until their next reply starts to arrive."""
        self._period_began: float | None = None
        self._period_durations: deque[float] = deque(maxlen=PERIODS_TIMED)

    @property
    def seconds_per_period(self) -> float | None:
        """The mean duration of the last few periods, or `None` until one has been timed."""
        if not self._period_durations:
            return None
        return sum(self._period_durations) / len(self._period_durations)

    def seconds_left(self, at_least_per_period: float = 0.0) -> float | None:
        """Estimate how long the rest of the run will take at its recent pace."""
        if self.seconds_per_period is None:
            return None
        per_period = max(self.seconds_per_period, at_least_per_period)
        periods_left = self._state.settings.periods - len(self._state.prices)
        elapsed = time.monotonic() - self._period_began if self._period_began else 0.0
        # A current period that overruns does not make the later ones any shorter.
        return per_period * periods_left - min(elapsed, per_period)

    def apply(self, update: RunUpdate) -> None:
        """Update the views. An entry must have been applied to the run's state first."""
        match update:
            case Streamed(seat, Delta() as delta):
                self._show_text(seat, delta)
            case Streamed(seat, Activity() as activity):
                self._show_activity(seat, activity)
            case Asked():
                self._show_asked(update)
            case CallFault():
                self._seats_with_old_text.add(update.seat)
                view = self.seats[update.seat]
                view.status = "waiting"
                view.note = f"{update.reason}."
                view.waiting_until = time.monotonic() + update.retry_in
            case Attempt() if update.outcome != "accepted":
                view = self.seats[update.seat]
                view.status = "retrying"
                view.note = _describe_failure(update)
            case Attempt() | Substitution():
                seat_state = self._state.seats[update.seat]
                self.seats[update.seat] = SeatView.answered(seat_state, update.period)
            case ToolCalled() | ToolReturned():
                self._show_tool_step(update)
            case SettingsChanged():
                for view in self.seats.values():
                    view.answered_by = ""  # the seat may have another model now
            case PeriodCleared():
                if self._period_began:
                    self._period_durations.append(time.monotonic() - self._period_began)
                self._period_began = None
            case Stopped():
                self._period_began = None
                for seat in update.seats:
                    self.seats[seat].status = "stuck"
                    self.seats[seat].progress = None

    def _show_asked(self, asked: Asked) -> None:
        if not self._period_began:
            self._period_began = time.monotonic()
        self._seats_with_old_text.add(asked.seat)
        view = self.seats[asked.seat]
        view.status = "asked"
        view.progress = None
        view.attempt = asked.number
        if asked.number == 1:  # a retry keeps the note that says why it is needed
            view.note = ""

    def _show_tool_step(self, step: ToolCalled | ToolReturned) -> None:
        """Show the period's calls in place of the JSON of the latest."""
        old_view = self.seats[step.seat]
        self.seats[step.seat] = SeatView(
            status="using a tool" if isinstance(step, ToolCalled) else "asked",
            attempt=old_view.attempt,
            answered_by=old_view.answered_by,
            tool_uses=self._state.seats[step.seat].tools.in_period(step.period),
        )

    def _show_activity(self, seat: int, activity: Activity) -> None:
        view = self.seats[seat]
        # A model that is loaded in mid-run reports "ready" while the last answer is still shown.
        if activity.name == "ready" and view.answered_period:
            view.status = "answered"
        else:
            view.status = activity.name
        view.progress = activity.progress
        view.waiting_until = time.monotonic() + activity.seconds if activity.seconds else None

    def _show_text(self, seat: int, delta: Delta) -> None:
        view = self.seats[seat]
        if seat in self._seats_with_old_text:
            self._seats_with_old_text.remove(seat)
            view.thinking = view.answer = ""
            view.answered_period = 0
            view.thought_unseen = view.status in UNSEEN_STATUSES
            view.reasoning_tokens = 0
            view.tool_uses = self._state.seats[seat].tools.in_period(self._state.period)
        view.progress = None
        if delta.kind == "thinking":
            view.status = "thinking"
            view.thought_unseen = False
            view.thinking += delta.text
        else:
            view.status = "answering"
            view.answer += delta.text


def _describe_failure(attempt: Attempt) -> str:
    return f"Attempt {attempt.number} failed because {attempt.problem}."
