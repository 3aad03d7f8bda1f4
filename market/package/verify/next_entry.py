"""Asks the real engine which entry it would write next for a seat.

The engine keeps nothing but in the run's state. So it can be started before any entry of a file,
and stopped at the first entry that it makes.
"""

from contextlib import closing

from market.errors import InputError
from market.package.verify.recorded_seats import CannotFollow, SeatEntry, recorded_seat
from market.play.engine import Engine
from market.record.entries import RunUpdate
from market.record.state import RunState


class _EntryMade(BaseException):
    """Stops the engine. It is no `Exception`, which the engine would take for a seat's failure."""

    def __init__(self, entry: SeatEntry) -> None:
        self.entry = entry


def _stop_at_an_entry(update: RunUpdate) -> None:
    if isinstance(update, SeatEntry):
        raise _EntryMade(update)


def entry_due(state: RunState, recorded: SeatEntry) -> SeatEntry:
    """Return what the engine writes in place of `recorded`, given the reply that it holds.

    Raises `CannotFollow` if the engine would write nothing.
    """
    try:
        seat = recorded_seat(state, recorded)
    except (InputError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
        # A tool's description is parsed from the copy of its code, which may be anything.
        raise CannotFollow(f"the seat cannot be set up: {error}") from error
    engine = Engine(state, {recorded.seat: seat}, _stop_at_an_entry)

    # A recorded seat never waits, so the turn needs no event loop.
    with closing(engine.take_turn(recorded.seat)) as turn:
        try:
            turn.send(None)
        except _EntryMade as made:
            return made.entry
        except StopIteration as ending:
            raise CannotFollow(str(ending.value)) from ending.value
    raise AssertionError("a recorded seat waited for something")
