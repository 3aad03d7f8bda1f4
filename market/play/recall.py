"""Brings Python seats to the state in which straight play would have left them.

A function may remember things between calls, and no run file holds that. So a function that is
loaded in the middle of a run is asked again all that it was asked, and must answer as it did.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from market.errors import InputError, MarketStopped
from market.play.observe import observe
from market.record.events import Attempt, Recorded, RunStarted
from market.record.state import RunState
from market.seats.base import Seat
from market.seats.kinds.python import PythonSeat, PythonSettings
from market.seats.own_code.calling import IF_IT_KEEPS_NO_STATE


async def recall(
    seats: Mapping[int, Seat], state: RunState, read_events: Callable[[], Iterable[Recorded]]
) -> None:
    """Catch up the seats that are behind. Raises `InputError` if one now answers otherwise."""
    behind = {
        number: seat
        for number, seat in seats.items()
        if isinstance(seat, PythonSeat) and seat.is_behind
    }
    first_periods = {}
    for number, seat in behind.items():
        seat.start_afresh()
        if any(state.seats[number].attempts.values()):
            first_periods[number] = _seated_since(state, number)
    if first_periods:
        await _ask_again(behind, first_periods, read_events())
    for seat in behind.values():
        seat.is_behind = False


def _seated_since(state: RunState, number: int) -> int:
    """The period since which a function of this name has held the seat, mended or not."""
    name = state.settings.seat(number).short_name
    answers = state.seats[number].answers
    period = len(answers) + 1
    while period > 1 and answers[period - 2].occupant.short_name == name:
        period -= 1
    return period


async def _ask_again(
    seats: Mapping[int, PythonSeat], first_periods: Mapping[int, int], events: Iterable[Recorded]
) -> None:
    """The run is folded anew, so each question is the one that was asked, in the same order."""
    header, *body = events
    assert isinstance(header, RunStarted)
    past = RunState(header)
    for event in body:
        if isinstance(event, Attempt) and event.period >= first_periods.get(event.seat, math.inf):
            await _repeat(event, seats[event.seat], past)
        past.apply(event)


async def _repeat(attempt: Attempt, seat: PythonSeat, past: RunState) -> None:
    then = past.settings.seat(attempt.seat)
    if not isinstance(then, PythonSettings) or then.short_name != seat.settings.short_name:
        return
    seen = observe(past, attempt.seat)
    if then.sha256 != seat.settings.sha256:
        # The change is on record. Mended code is shown the past, and need not agree with it.
        with suppress(MarketStopped):
            await seat.forecasts(seen, attempt.seed)
        return
    try:
        forecasts = await seat.forecasts(seen, attempt.seed)
    except MarketStopped as error:
        raise InputError(
            f"Seat {attempt.seat} fails when it is shown period {attempt.period} again, which it "
            f"once answered. {error}"
        ) from error
    for recorded, repeated in zip(attempt.forecasts, forecasts, strict=True):
        if not math.isclose(recorded, repeated):
            raise InputError(
                f"Seat {attempt.seat} ({then.short_name}) forecast {recorded:.10g} in period "
                f"{attempt.period}, and forecasts {repeated:.10g} when it is shown the same again, "
                "so the run cannot go on as it would have. Have it use nothing that changes from "
                "run to run, such as a file, the clock, or random numbers that are not from rng. "
                f"{IF_IT_KEEPS_NO_STATE}"
            )
