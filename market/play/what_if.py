"""Markets of rules and stand-ins, played in memory to see what would happen. Nothing is written."""

import asyncio
from collections.abc import Callable, Sequence

from backends.protocol import Booking, ChatModel
from market.bubble import stretches_above
from market.play.engine import Engine
from market.play.fork import Recast, branch_off
from market.play.run import header_for
from market.play.seating import fill_seats
from market.record.events import Asked, Event, Seated, SettingsChanged, Streamed
from market.record.stages import due_change
from market.record.state import RunState, fold
from market.settings.changes import change_seats
from market.settings.market import MarketSettings
from market.settings.plan import Plan

SCEPTIC = "rule:fundamental"
MOST_ANSWERS = 2400


class NoModels:
    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        assert not bookings
        return []


def plays_at_once(settings: MarketSettings) -> bool:
    answers = len(settings.seats) * settings.periods
    return settings.has_free_seats_only and answers <= MOST_ANSWERS


def prices_of(plan: Plan) -> list[float]:
    """Call it from a thread without an event loop."""
    return asyncio.run(play_out(RunState(header_for(plan, "", {})))).prices


def with_sceptics(settings: MarketSettings, seats: Sequence[int]) -> MarketSettings:
    return change_seats(settings, {seat: {"model": SCEPTIC} for seat in seats})


def runs_high(state: RunState, at: int) -> bool:
    """Whether any price from period `at` on is above the threshold of a bubble.

    A change has stopped a bubble only if none is. Two periods at six times the fundamental are no
    bubble by the paper's definition, but nobody would call that stopped.
    """
    return bool(stretches_above(state.prices[at - 1 :], state.settings.fundamentals[at - 1 :]))


def what_if(state: RunState, at: int, change: Recast, recast: Recast | None = None) -> RunState:
    """A fork in memory: the run as it stood before period `at`, with `change` made to it."""
    branch = fold(branch_off(state, at, "", recast=recast))
    branch.apply(SettingsChanged(period=at, settings=change(branch.settings)))
    return branch


async def play_out(
    state: RunState, is_decided: Callable[[RunState], bool] = lambda state: False
) -> RunState:
    def record(event: Event) -> None:
        if not isinstance(event, Asked | Streamed | Seated):
            state.apply(event)

    async def seat_everyone() -> Engine:
        templates = state.header.templates
        seats, _ = await fill_seats(state.settings, templates, NoModels(), lambda *_: None, None)
        return Engine(state, seats, record)

    engine = await seat_everyone()
    while not state.finished and not is_decided(state):
        await engine.step()
        if change := due_change(state):
            state.apply(change)
            engine = await seat_everyone()
    return state
