"""Replays a run's questions to Python seats that were loaded in the middle of it.

A user's function may remember things between calls, and no run file holds that memory. So after a
resume or a fork, the function is asked again everything that it was asked before. That rebuilds its
memory, and it must give the same answers, or the run would not go on as it would have.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from market.errors import InputError, MarketStopped
from market.games.moves import Move
from market.play.observe import observe
from market.prompts.talk import Said
from market.record.entries import Attempt, RunEntry, RunStarted
from market.record.state import RunState
from market.seats.base import Seat
from market.seats.kinds.python import PythonSeat, PythonSettings
from market.seats.own_code.calling import IF_IT_KEEPS_NO_STATE


async def catch_up_python_seats(
    seats: Mapping[int, Seat], state: RunState, read_entries: Callable[[], Iterable[RunEntry]]
) -> None:
    """Replay the run so far to each Python seat that is behind it.

    `read_entries` is called only if there is something to replay. Raises `InputError` if a seat
    now answers differently.
    """
    seats_behind = {}
    for number, seat in seats.items():
        if isinstance(seat, PythonSeat) and seat.is_behind:
            seats_behind[number] = seat

    first_periods = {}
    for number, seat in seats_behind.items():
        seat.start_afresh()
        if any(state.seats[number].attempts.values()):
            first_periods[number] = _seated_since(state, number)
    if first_periods:
        await _replay(seats_behind, first_periods, read_entries())

    for seat in seats_behind.values():
        seat.is_behind = False


def _seated_since(state: RunState, number: int) -> int:
    """Return the period since which a function of this name has held the seat, edited or not."""
    name = state.settings.seat(number).short_name
    answers = state.seats[number].answers
    period = len(answers) + 1
    for answer in reversed(answers):
        if answer.occupant.short_name != name:
            break
        period -= 1
    return period


async def _replay(
    seats: Mapping[int, PythonSeat], first_periods: Mapping[int, int], entries: Iterable[RunEntry]
) -> None:
    """Repeat each seat's attempts from its first period on.

    The run is folded anew on the way, so each question is just as it was, and in the same order.
    """
    header, *later_entries = entries
    assert isinstance(header, RunStarted)
    past_state = RunState(header)
    for entry in later_entries:
        if isinstance(entry, Attempt) and entry.period >= first_periods.get(entry.seat, math.inf):
            await _repeat_attempt(entry, seats[entry.seat], past_state)
        past_state.apply(entry)


async def _repeat_attempt(attempt: Attempt, seat: PythonSeat, past_state: RunState) -> None:
    """Ask the question of `attempt` again, and check that the seat gives the recorded move."""
    past_settings = past_state.settings.seat(attempt.seat)
    if not isinstance(past_settings, PythonSettings):
        return
    if past_settings.short_name != seat.settings.short_name:
        return  # another function made this attempt

    observation = observe(past_state, attempt.seat)
    if past_settings.sha256 != seat.settings.sha256:
        # The code was edited since, and that is on record. It is shown the past so that it can
        # build its memory, but it need not agree with the old code.
        with suppress(MarketStopped):
            await seat.answer(observation, attempt.seed)
        return

    try:
        response = await seat.answer(observation, attempt.seed)
    except MarketStopped as error:
        raise InputError(
            f"Seat {attempt.seat} fails when it is shown period {attempt.period} again, which it "
            f"once answered. {error}"
        ) from error
    difference = _difference(attempt, response.move)
    if difference:
        raise _answers_differently(attempt, seat, difference)
    if attempt.outcome == "accepted" and _passed_on(attempt.said) != _passed_on(response.said):
        difference = f"writes another message or other notes for period {attempt.period}"
        raise _answers_differently(attempt, seat, difference)


def _difference(attempt: Attempt, move: Move) -> str:
    """Say how a repeated move differs from the recorded one, or return ""."""
    if attempt.orders != move.orders or len(attempt.forecasts) != len(move.forecasts):
        return f"gives another answer for period {attempt.period}"
    for recorded, repeated in zip(attempt.forecasts, move.forecasts, strict=True):
        if not math.isclose(recorded, repeated):
            return (
                f"forecast {recorded:.10g} in period {attempt.period}, and forecasts "
                f"{repeated:.10g}"
            )
    return ""


def _passed_on(said: Said | None) -> dict[str, str]:
    return said.as_reply if said else {}


def _answers_differently(attempt: Attempt, seat: PythonSeat, difference: str) -> InputError:
    return InputError(
        f"Seat {attempt.seat} ({seat.settings.short_name}) {difference} when it is shown the same "
        "again, so the run cannot go on as it would have. Have it use nothing that changes "
        "from run to run, such as a file, the clock, or random numbers that are not from "
        f"rng. {IF_IT_KEEPS_NO_STATE}"
    )
