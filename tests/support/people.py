"""Plays markets with scripted people, some of whom are absent."""

import itertools

from market.play.run import Run
from market.seats.base import Absent
from market.settings.plan import load_plan
from tests.support.scripted import Scripted


def trend_follower(seat, seen):
    """Extrapolate the last change, each seat a little differently."""
    if len(seen.prices) < 2:
        return 45.0 + seat
    change = seen.prices[-1] - seen.prices[-2]
    return round(min(max(seen.prices[-1] + (0.3 + seat / 10) * change + seat / 7, 0), 900), 2)


def people(forecast=trend_follower, absent=()):
    """Return a `Person` for all seats. `absent` holds the (seat, period) pairs with no answer."""

    async def person(seat, seen):
        if (seat, seen.period) in absent:
            return Absent()
        return (forecast(seat, seen),) * seen.forecasts_due

    return person


def absences(seats, periods, every):
    """Return (seat, period) pairs in which each seat misses every so many periods."""
    pairs = itertools.product(seats, range(1, periods + 1))
    return {(seat, period) for seat, period in pairs if (seat + period) % every == 2}


async def play_class(folder, seats="3xhuman,rule:trend", person=None, provider=None, **settings):
    """Play one group to its end, and return its closed run."""
    run = Run.new(load_plan(None, {"seats": seats, "seed": 1, "periods": 12} | settings), folder)
    try:
        await run.take_seats(provider or Scripted(), person or people())
        await run.play()
    finally:
        run.close()
    return run
