"""The desk at which a group's people hand in their answers, and the engine collects them.

    a person          `answer`      leaves a submission, and waits
    the engine        `ask`         takes the submission, and records it as an attempt
    the run           `confirm`     says that the disk has the attempt, which ends the wait

Whether an answer is new, repeated or late is read from the run's state alone, so it is judged in
the same way after a restart.
"""

import asyncio
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from market.classroom.class_game import ClassGame
from market.classroom.deadlines import MISSES_UNTIL_AWAY, Deadlines
from market.classroom.refusals import Refusal
from market.classroom.roster import Participant
from market.games.moves import Move
from market.prompts.observation import Observation
from market.record.state import RunState
from market.seats.base import Absent, PersonsAnswer, WithMessage
from market.text import counted

SECONDS_FOR_THE_DISK = 10.0


@dataclass
class _Submission:
    move: Move
    message: object
    is_collected: bool = False
    wait_is_over: asyncio.Event = field(default_factory=asyncio.Event)


class Desk:
    """Takes the answers of one group's people, and tells the engine who is absent."""

    def __init__(
        self,
        state: RunState,
        game: ClassGame,
        deadlines: Deadlines,
        holder: Callable[[int], Participant | None],
    ) -> None:
        self.latest_period = len(state.prices)
        """The last period that has been opened."""
        self.is_open = False
        self._state = state
        self._game = game
        self._deadlines = deadlines
        self._holder = holder
        self._owing: set[int] = set()
        """The people's seats that have yet to get an answer in the open period."""
        self._submissions: dict[int, _Submission] = {}
        self._wake_engine: dict[int, asyncio.Future[None]] = {}
        self._answers_at_return: dict[int, int] = {}
        """For each seat, how many answers it had when its person last showed up."""
        self._timer: asyncio.TimerHandle | None = None

    # The run's side

    def open_period(self) -> None:
        state = self._state
        self.latest_period = state.period
        self.is_open = True
        self._owing = set(state.settings.human_seats).intersection(state.unanswered)
        self._deadlines.open(self._owing, state.settings.base_economy.forecasts_due(state.period))
        self.review()

    def close_period(self) -> None:
        """Stop asking, because the period has its price or the group has stopped."""
        self.is_open = False
        self._owing = set()
        self.review()
        for seat, submission in list(self._submissions.items()):
            submission.wait_is_over.set()
            # One that was collected is in the state, and a retry may still get it onto the disk.
            if not submission.is_collected:
                del self._submissions[seat]

    async def ask(self, seat: int, seen: Observation) -> PersonsAnswer:
        """Wait for a seat's answer. This is the run's `Person`."""
        while seat not in self._submissions:
            if seat not in self._owing:
                return Absent()
            self._wake_engine[seat] = asyncio.get_running_loop().create_future()
            await self._wake_engine[seat]
        submission = self._submissions[seat]
        submission.is_collected = True
        return WithMessage(submission.move.forecasts, submission.message, submission.move.orders)

    def confirm(self, seat: int) -> None:
        """Note that the run has recorded an attempt or a substitution for a person's seat."""
        submission = self._submissions.pop(seat, None)
        if submission:
            submission.wait_is_over.set()
        if len(self._state.seats[seat].answers) >= self.latest_period:
            self._owing.discard(seat)
        self.review()

    # A person's side

    async def answer(self, person: Participant, period: int, move: Move, message: object) -> bool:
        """Wait until this move is on the disk, and return whether it is new.

        If it is not, the message that first came with it stands.
        """
        self.note_return(person.seat)
        await self._wait_until_saved(person.seat)
        if self._is_recorded(person, period, move):
            return False
        # The run may drop a submission, as when the seat's attempts have just run out.
        while not self._is_recorded(person, period, move):
            self._require_due(person, period, move)
            self._submissions[person.seat] = _Submission(move, message)
            self._wake(person.seat)
            await self._wait_until_saved(person.seat)
        return True

    def note_return(self, seat: int) -> None:
        """Give a person who has shown up again their full time, for one more period."""
        self._answers_at_return[seat] = len(self._state.seats[seat].answers)

    def is_due(self, person: Participant) -> bool:
        """Return whether the group is waiting for this person's answer to reach the disk."""
        return person.seat in self._owing and self._person_in(person.seat) is person

    def is_unsaved(self, seat: int) -> bool:
        return seat in self._submissions

    def is_away(self, person: Participant) -> bool:
        seat = self._state.seats[person.seat]
        if not self._deadlines.exist or self._answers_at_return.get(person.seat) == len(
            seat.answers
        ):
            return False
        return person.history.update(seat).misses_in_a_row >= MISSES_UNTIL_AWAY

    def seconds_left(self, seat: int) -> float | None:
        """Return the time for which the group is sure to wait for a seat, if that has an end."""
        if seat not in self._owing or not self._deadlines.exist:
            return None
        briefly = not self._is_present(seat) and self._anyone_is_present()
        return round(self._deadlines.seconds_left(seat, briefly=briefly), 1)

    # The host's side

    @property
    def awaited_seats(self) -> set[int]:
        return self._owing - self._submissions.keys()

    def start_for_newcomer(self, seat: int) -> tuple[int, int]:
        """Return the first period that a newcomer to a seat can answer, and its attempts so far."""
        seat_state = self._state.seats[seat]
        period = len(seat_state.answers) + 1
        if self.is_open and seat not in self.awaited_seats:  # its answer may be on its way
            period = self.latest_period + 1
        return period, len(seat_state.attempts.get(period, ()))

    def fill(self, seats: Iterable[int]) -> None:
        """Stop waiting for these seats, so that each gets a fill-in."""
        self._give_up_on(self.awaited_seats.intersection(seats))
        self.review()

    def review(self) -> None:
        """Fill in for the seats whose time is up, and set the timer for the next."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if not self._deadlines.is_running:
            return
        waits = self._seconds_to_wait()
        overdue_seats = [seat for seat, seconds in waits.items() if not seconds]
        if overdue_seats:
            self._give_up_on(overdue_seats)
            self.review()
        elif min(waits.values(), default=math.inf) < math.inf:
            self._timer = asyncio.get_running_loop().call_later(min(waits.values()), self.review)

    def _seconds_to_wait(self) -> dict[int, float]:
        """Return how much longer each awaited seat has.

        A free seat, or one whose person is away, stays open for as long as the group is waiting for
        someone else anyway. If everyone is away, the network is the likely cause, so nobody is
        hurried. If every seat is free, the group waits for someone to take one.
        """
        awaited = self.awaited_seats
        waits = {seat: self._deadlines.seconds_left(seat) for seat in awaited}
        if not awaited or any(self._is_present(seat) for seat in awaited):
            return waits
        if not any(self._holder(seat) for seat in self._state.settings.human_seats):
            return {}
        for seat in awaited:
            if self._person_in(seat) is None:
                waits[seat] = 0.0
            elif self._anyone_is_present():
                waits[seat] = self._deadlines.seconds_left(seat, briefly=True)
        return waits

    def _person_in(self, seat: int) -> Participant | None:
        person = self._holder(seat)
        return person if person and person.history.first_period <= self.latest_period else None

    def _is_present(self, seat: int) -> bool:
        person = self._person_in(seat)
        return person is not None and not self.is_away(person)

    def _anyone_is_present(self) -> bool:
        return any(self._is_present(seat) for seat in self._state.settings.human_seats)

    def _give_up_on(self, seats: Iterable[int]) -> None:
        for seat in seats:
            self._owing.remove(seat)
            self._wake(seat)

    def _wake(self, seat: int) -> None:
        waiting = self._wake_engine.get(seat)
        if waiting and not waiting.done():
            waiting.set_result(None)

    async def _wait_until_saved(self, seat: int) -> None:
        while seat in self._submissions:
            submission = self._submissions[seat]
            with suppress(TimeoutError):
                async with asyncio.timeout(SECONDS_FOR_THE_DISK):
                    await submission.wait_is_over.wait()
            if self._submissions.get(seat) is submission:
                raise Refusal(
                    "not-saved",
                    "The host's computer has not been able to save your answer. Send it again in a "
                    "moment.",
                )

    def _is_recorded(self, person: Participant, period: int, move: Move) -> bool:
        """Return whether the person has made this move already, even if above the cap."""
        attempts = person.history.attempts_in(self._state.seats[person.seat], period)
        return any(attempt.move == move for attempt in attempts)

    def _require_due(self, person: Participant, period: int, move: Move) -> None:
        seat = self._state.seats[person.seat]
        history = person.history.update(seat)
        if period in history.answered:
            given = self._game.in_words(seat.answers[period - 1].move)
            raise Refusal(
                "already-answered", f"You answered {given} in period {period}, and that stands."
            )
        if period in history.missed:
            raise Refusal(
                "too-late",
                f"The time for period {period} ran out, so it was filled in. Answer the next one.",
            )
        if period != self.latest_period or not self.is_due(person):
            raise Refusal(
                "not-asked", f"No answer is wanted from you in period {period} at present."
            )
        due = self._state.settings.base_economy.forecasts_due(period)
        sent = len(move.forecasts)
        if sent != due:
            raise Refusal(
                "bad-forecast",
                f"Period {period} needs {counted(due, 'forecast')}, and you sent {sent}.",
            )
        self._game.require_playable(move, self._state, person.seat)
