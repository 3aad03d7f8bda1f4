"""Asks the real engine which entry it would write next for a seat.

The engine keeps nothing but in the run's state. So it can be started before any entry of a file,
and stopped at the first entry that it makes.
"""

from contextlib import closing

from market.package.verify.recorded_seats import CannotFollow, SeatEntry
from market.play.engine import Engine
from market.record.entries import RunUpdate
from market.record.state import RunState
from market.seats.base import Seat


class _EntryMade(BaseException):
    """Stops the engine. It is no `Exception`, which the engine would take for a seat's failure."""

    def __init__(self, entry: SeatEntry) -> None:
        self.entry = entry


def _stop_at_an_entry(update: RunUpdate) -> None:
    if isinstance(update, SeatEntry):
        raise _EntryMade(update)


def entry_due(state: RunState, recorded: SeatEntry, seat: Seat) -> SeatEntry:
    """Return what the engine writes in place of `recorded`, with `seat` in its seat.

    Raises `CannotFollow` if the engine would write nothing.
    """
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
