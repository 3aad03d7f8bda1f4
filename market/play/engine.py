"""Plays one period: asks all seats at once, waits for every answer, and then sets the price."""

import asyncio
import time
import traceback
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

from backends.protocol import BackendError, Fault, Update
from market.errors import BudgetReached, InputError, MarketStopped
from market.games.base import Verdict
from market.play.observe import observe
from market.play.seeds import call_seed
from market.play.tool_rounds import ToolRounds
from market.record.entries import (
    Asked,
    Attempt,
    CallFault,
    PeriodCleared,
    RunUpdate,
    Stopped,
    Streamed,
    Substitution,
)
from market.record.state import RunState
from market.seats.base import Question, Response, Seat
from market.seats.kinds.human import HumanSeat
from market.seats.kinds.model import ModelSeat
from market.text import counted, some_of, storable

# These keep the message about a stop readable in a large market.
MAX_REASONS_LISTED = 12
MAX_SEATS_LISTED = 12


class Engine:
    """Gets each seat's answer within the number of attempts, and has the game judge and clear.

    The engine keeps no state of its own, so a new one carries on wherever another stopped. It only
    reads `state`, and reports to `emit`, which must apply each entry to `state` before it returns.
    A person's attempt goes to `emit_durably`, if there is one, which also waits for the disk.
    `save` raises `MarketStopped` if an entry could not be written.
    """

    def __init__(
        self,
        state: RunState,
        seats: Mapping[int, Seat],
        emit: Callable[[RunUpdate], None],
        emit_durably: Callable[[Attempt], Awaitable[None]] | None = None,
        save: Callable[[], None] = lambda: None,
    ) -> None:
        self._save = save
        self._state = state
        self._seats = seats
        self._emit = emit
        self._emit_durably = emit_durably

    async def step(self) -> None:
        """Play the current period, asking only the seats that have not answered it.

        Raises `MarketStopped` if a seat gives no answer. The other seats finish their turns first,
        since their calls may already be paid for.
        """
        state = self._state
        settings = state.settings
        async with asyncio.TaskGroup() as group:
            turns = {seat: group.create_task(self.take_turn(seat)) for seat in state.unanswered}

        failures = {}
        for seat, turn in turns.items():
            failure = turn.result()
            if failure:
                failures[seat] = failure
        if failures:
            raise self._stop(failures)

        noise = settings.economy_in(state.period).noise_in(state.period, settings.seed)
        clearing = state.clearing(noise)
        self._emit(
            PeriodCleared(
                period=state.period,
                price=clearing.price,
                earnings=clearing.earnings,
                noise=clearing.noise,
                trade=clearing.trade,
            )
        )

    def _stop(self, failures: Mapping[int, Exception]) -> Exception:
        """Record why the period cannot be finished, and return the error to raise."""
        errors = list(failures.values())
        if all(isinstance(error, BudgetReached) for error in errors):
            return errors[0]  # `Run` decides whether a lack of money is recorded as a stop
        reason = _describe_failures(failures)
        stop = Stopped(period=self._state.period, seats=tuple(failures), reason=reason)
        self._emit(stop)
        return MarketStopped(stop.reason, stop.seats)

    async def take_turn(self, seat: int) -> Exception | None:
        """Get the seat's answer into the state, or return the error that prevents it.

        Attempts come in rounds of `settings.attempts`, say 5. A run that was interrupted after 2
        makes the other 3, and so the same calls as a run that was not. One that stopped after all
        5 gets a new round of 5.
        """
        round_size = self._state.settings.attempts
        # This is the state's own list, so it grows as attempts are emitted.
        attempts = self._state.seats[seat].attempts[self._state.period]
        used_in_round = len(attempts) % round_size

        # The run may have been interrupted between a round's last attempt and its substitution.
        if attempts and used_in_round == 0 and self._substitute(attempts[-1]):
            return None

        for _ in range(round_size - used_in_round):
            previous = attempts[-1] if attempts else None
            try:
                attempt = await self._ask(seat, previous)
            except Exception as error:
                return error  # raising it would cancel the other seats' turns
            if attempt is None:
                self._fill_in(seat)
                return None
            try:
                await self._emit_attempt(attempt)
            except MarketStopped as disk_failure:
                return disk_failure
            if attempt.outcome == "accepted":
                return None

        if self._substitute(attempts[-1]):
            return None
        return MarketStopped(
            f"No usable answer in {counted(len(attempts), 'attempt')}: the last failed because "
            f"{attempts[-1].problem}. Trying again allows {round_size} more."
        )

    async def _ask(self, seat: int, previous: Attempt | None) -> Attempt | None:
        """Ask the seat once, have the game judge its move, and return the attempt.

        It returns `None` if the seat's person is absent, which is no attempt.
        """
        settings = self._state.settings
        period = self._state.period
        number = previous.number + 1 if previous else 1
        seed = call_seed(settings.seed, seat, period, number)
        problem_to_tell = self._problem_to_tell(seat, previous)

        asked = Asked(period, seat, number)
        self._emit(asked)
        economy = settings.economy_in(period)
        observation = observe(self._state, seat)
        question = Question(observation, seed, economy, settings.cap, problem_to_tell)
        question, response, seconds = await self._get_response(asked, question)
        if response.absent:
            return None

        verdict = Verdict(response.move, response.outcome, response.problem)
        if response.outcome == "accepted":
            may_clip = settings.seat(seat).is_clipped
            verdict = self._state.game.judge(response.move, self._state, seat, may_clip=may_clip)

        return Attempt(
            period=period,
            seat=seat,
            number=number,
            seed=question.seed,
            outcome=verdict.outcome,
            problem=verdict.problem,
            forecasts=verdict.move.forecasts,
            orders=verdict.move.orders,
            justification=response.justification,
            said=response.said if verdict.outcome == "accepted" else None,
            clipped=verdict.move != response.move,
            far=response.far,
            seconds=round(seconds, 3),
            reply=response.reply,
            messages=response.messages,
        )

    async def _get_response(
        self, asked: Asked, question: Question
    ) -> tuple[Question, Response, float]:
        """Return the question as it was last put, the response to it, and the seconds it took."""
        seat = self._seats[asked.seat]
        report = partial(self._relay, asked.seat)
        if isinstance(seat, ModelSeat) and seat.toolbox.offered:
            rounds = ToolRounds(self._state, seat, asked, self._emit, self._save)
            return await rounds.respond(question, report)
        started = time.perf_counter()
        response = await seat.respond(question, report)
        return question, response, time.perf_counter() - started

    async def _emit_attempt(self, attempt: Attempt) -> None:
        if self._emit_durably and isinstance(self._seats[attempt.seat], HumanSeat):
            await self._emit_durably(attempt)
        else:
            self._emit(attempt)

    def _fill_in(self, seat: int) -> None:
        """Emit the answer that stands in for an absent person's."""
        state = self._state
        forecasts = state.game.fill_in(observe(state, seat), state.settings.cap).forecasts
        self._emit(
            Substitution(period=state.period, seat=seat, reason="filled", forecasts=forecasts)
        )

    def _problem_to_tell(self, seat: int, previous: Attempt | None) -> str:
        """Return what the seat is to be told was wrong with the previous attempt, or ""."""
        if previous is None:
            return ""
        if previous.outcome == "over-cap":
            return ""  # as in the paper, only a note in the system prompt tells it of the cap
        if self._state.settings.takeover == "fresh" and self._has_just_taken_over(seat):
            return ""  # the mistake was its predecessor's
        return previous.problem

    def _has_just_taken_over(self, number: int) -> bool:
        """Return whether the seat's present model has made no attempt yet."""
        seat = self._state.seats[number]
        return (
            len(seat.answers) == seat.answers_before_takeover
            and len(seat.attempts[self._state.period]) == seat.attempts_before_takeover
        )

    def _relay(self, seat: int, update: Update) -> None:
        """Emit a backend's update. Only a fault becomes an entry, since it may have been billed."""
        if isinstance(update, Fault):
            self._emit(CallFault(period=self._state.period, seat=seat, **asdict(update)))
        else:
            self._emit(Streamed(seat, update))

    def _substitute(self, last_attempt: Attempt) -> bool:
        """Emit the answer that the game prescribes after a failed round, if it prescribes one.

        Return whether it did.
        """
        period, seat = last_attempt.period, last_attempt.seat
        last_verdict = Verdict(last_attempt.move, last_attempt.outcome)
        fallback = self._state.game.fall_back(last_verdict, self._state, seat)
        if fallback is None:
            return False
        reason, move = fallback
        self._emit(Substitution(period=period, seat=seat, reason=reason, forecasts=move.forecasts))
        return True


def _describe_failures(failures: Mapping[int, Exception]) -> str:
    """Describe the failures on one line, naming together the seats that failed alike."""
    seats_by_reason = defaultdict(list)
    for seat, failure in failures.items():
        seats_by_reason[_describe_error(failure)].append(str(seat))

    sentences = []
    for reason, seats in seats_by_reason.items():
        noun = "Seats" if len(seats) > 1 else "Seat"
        sentences.append(f"{noun} {some_of(seats, MAX_SEATS_LISTED)}: {reason}")
    return " ".join(sentences[:MAX_REASONS_LISTED])


def _describe_error(error: Exception) -> str:
    """Return an error's message for the user. An unexpected one also says where it was raised."""
    if isinstance(error, BackendError | InputError | MarketStopped):
        return storable(str(error))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = f"{Path(frame.filename).name}, line {frame.lineno}"
    return storable(
        f"Unexpected {type(error).__name__} in {location}: {error}. Try again, or change this seat."
    )
