"""The step-synchronised market: ask all seats at once, wait for all, clear the price."""

import asyncio
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

from backends.protocol import BackendError, Fault, Update
from market.errors import BudgetReached, InputError, MarketStopped
from market.play.observe import observe
from market.play.seeds import call_seed
from market.record.events import (
    Asked,
    Attempt,
    CallFault,
    Event,
    PeriodCleared,
    Stopped,
    Streamed,
    Substitution,
)
from market.record.state import RunState
from market.seats.base import Question, Seat
from market.text import counted, some_of, storable


class Engine:
    """Keeps nothing of its own: `emit` must fold each recorded event into `state`."""

    def __init__(
        self, state: RunState, seats: Mapping[int, Seat], emit: Callable[[Event], None]
    ) -> None:
        self._state = state
        self._seats = seats
        self._emit = emit

    async def step(self) -> None:
        """Play the period in hand, asking only the seats that have not answered it.

        A seat that fails does not interrupt the others, whose answers may already be paid for.
        """
        state = self._state
        settings = self._state.settings
        async with asyncio.TaskGroup() as group:
            turns = {seat: group.create_task(self._take_turn(seat)) for seat in state.unanswered}
        failures = {seat: failure for seat, turn in turns.items() if (failure := turn.result())}
        if failures and all(isinstance(failure, BudgetReached) for failure in failures.values()):
            raise next(iter(failures.values()))
        if failures:
            stop = Stopped(period=state.period, seats=tuple(failures), reason=_describe(failures))
            self._emit(stop)
            raise MarketStopped(stop.reason, stop.seats)
        forecasts = [seat.forecasts for seat in state.seats.values()]
        economy = settings.economy_in(state.period)
        noise = economy.noise_in(state.period, settings.seed)
        price, earned = economy.clear(state.period, forecasts, noise)
        self._emit(PeriodCleared(period=state.period, price=price, earnings=earned, noise=noise))

    async def _take_turn(self, seat: int) -> Exception | None:
        """Get the seat's answer into the state, or return why there is none.

        Attempts come in rounds of `settings.attempts`. An interrupted round is finished, not
        restarted, so a resumed run makes the same calls as a straight one. A spent round is
        followed by a new one.
        """
        allowed = self._state.settings.attempts
        attempts = self._state.seats[seat].attempts[self._state.period]
        if attempts and len(attempts) % allowed == 0 and self._substitute(attempts[-1]):
            return None
        for _ in range(allowed - len(attempts) % allowed):
            try:
                attempt = await self._ask(seat, attempts[-1] if attempts else None)
            # Whatever it is, the other seats' answers must still be recorded.
            except Exception as error:
                return error
            self._emit(attempt)
            if attempt.outcome == "accepted":
                return None
        if self._substitute(attempts[-1]):
            return None
        return MarketStopped(
            f"No usable answer in {counted(len(attempts), 'attempt')}: the last failed because "
            f"{attempts[-1].problem}. Trying again allows {allowed} more."
        )

    async def _ask(self, seat: int, previous: Attempt | None) -> Attempt:
        settings = self._state.settings
        period = self._state.period
        number = previous.number + 1 if previous else 1
        seed = call_seed(settings.seed, seat, period, number)
        # A forecast over the cap is answered by the note in the system prompt alone, as in the
        # paper.
        problem = previous.problem if previous and previous.outcome != "over-cap" else ""
        if settings.takeover == "fresh" and self._has_just_taken_over(seat):
            problem = ""
        self._emit(Asked(period, seat, number))
        started = time.perf_counter()
        economy = settings.economy_in(period)
        question = Question(observe(self._state, seat), seed, economy, settings.cap, problem)
        response = await self._seats[seat].respond(question, partial(self._relay, seat))
        forecasts = response.forecasts
        outcome = response.outcome
        problem = response.problem
        if settings.seat(seat).is_clipped:
            forecasts = tuple(min(max(forecast, 0.0), settings.cap) for forecast in forecasts)
        elif any(forecast > settings.cap for forecast in forecasts):
            outcome = "over-cap"
            problem = f"it was above the cap of {settings.cap:g}"
        return Attempt(
            period=period,
            seat=seat,
            number=number,
            seed=seed,
            outcome=outcome,
            problem=problem,
            forecasts=forecasts,
            justification=response.justification,
            clipped=forecasts != response.forecasts,
            far=response.far,
            seconds=round(time.perf_counter() - started, 3),
            reply=response.reply,
            messages=response.messages,
        )

    def _has_just_taken_over(self, number: int) -> bool:
        """Whether all attempts of the period in hand were those of the seat's predecessor."""
        seat = self._state.seats[number]
        so_far = (len(seat.answers), len(seat.attempts[self._state.period]))
        return so_far == (seat.predecessors_answers, seat.predecessors_attempts)

    def _relay(self, seat: int, update: Update) -> None:
        if isinstance(update, Fault):
            self._emit(CallFault(period=self._state.period, seat=seat, **asdict(update)))
        else:
            self._emit(Streamed(seat, update))

    def _substitute(self, last: Attempt) -> bool:
        """Put in the forecast that the rules prescribe after a spent round, if there is one."""
        settings = self._state.settings
        earlier = self._state.seats[last.seat].forecasts
        if last.outcome == "over-cap":
            capped = tuple(min(forecast, settings.cap) for forecast in last.forecasts)
            self._emit(
                Substitution(period=last.period, seat=last.seat, reason="capped", forecasts=capped)
            )
        elif settings.on_failure == "repeat" and earlier:
            repeated = min(earlier[-1], settings.cap)  # the cap may have been lowered since
            self._emit(
                Substitution(
                    period=last.period, seat=last.seat, reason="repeated", forecasts=(repeated,)
                )
            )
        else:
            return False
        return True


def _describe(failures: Mapping[int, Exception]) -> str:
    """One line, in which seats that failed alike are named together."""
    seats = defaultdict(list)
    for seat, failure in failures.items():
        seats[_reason(failure)].append(str(seat))
    return " ".join(
        f"{'Seats' if len(own) > 1 else 'Seat'} {some_of(own, 12)}: {reason}"
        for reason, own in list(seats.items())[:12]
    )


def _reason(failure: Exception) -> str:
    if isinstance(failure, BackendError | InputError | MarketStopped):
        return storable(str(failure))
    place = traceback.extract_tb(failure.__traceback__)[-1]
    where = f"{Path(place.filename).name}, line {place.lineno}"
    return storable(
        f"Unexpected {type(failure).__name__} in {where}: {failure}. Try again, or change this "
        "seat."
    )
