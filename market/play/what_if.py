"""Plays markets of rules and stand-ins in memory, to see what would happen. No file is written."""

import asyncio
from collections.abc import Callable, Sequence

from backends.protocol import Booking, ChatModel
from market.bubble import stretches_above
from market.games.forecasting.economy import ForecastEconomy
from market.play.engine import Engine
from market.play.fork import Recast, branch_off
from market.play.run import header_for
from market.play.seating import fill_seats
from market.record.entries import Asked, RunUpdate, Seated, SettingsChanged, Streamed
from market.record.stages import due_change
from market.record.state import RunState, fold
from market.settings.changes import change_seats
from market.settings.market import MarketSettings
from market.settings.plan import Plan

FUNDAMENTAL_RULE = "rule:fundamental"
MAX_INSTANT_ANSWERS = 2400
"""The most answers (seats times periods) of a market that is played while the user waits."""


class NoModels:
    """A model provider for a market that has no language models, and so never asks for one."""

    async def open(self, bookings: Sequence[Booking]) -> list[ChatModel]:
        assert not bookings
        return []


def plays_instantly(settings: MarketSettings) -> bool:
    """Return whether the market costs nothing and is small enough to play while the user waits."""
    answer_count = len(settings.seats) * settings.periods
    return settings.has_instant_seats_only and answer_count <= MAX_INSTANT_ANSWERS


def has_cures(settings: MarketSettings) -> bool:
    """Return whether a bubble of this market can be replayed, to find what would have stopped it.

    The replays seat stand-ins, and go by the paper's bubble, so they need the forecasting game.
    """
    return isinstance(settings.base_economy, ForecastEconomy)


def simulate(plan: Plan) -> RunState:
    """Play a whole market in memory, and return the finished run.

    This starts an event loop, so call it from a thread that has none running.
    """
    state = RunState(header_for(plan, "", {}))
    return asyncio.run(play_out(state))


def with_fundamental_rule(settings: MarketSettings, seats: Sequence[int]) -> MarketSettings:
    """Return the settings with `seats` given to the rule that always forecasts the fundamental."""
    return change_seats(settings, {seat: {"model": FUNDAMENTAL_RULE} for seat in seats})


def exceeds_bubble_level(state: RunState, first_period: int) -> bool:
    """Return whether any price from `first_period` on is above the threshold of a bubble.

    A change counts as having stopped a bubble only if no price is. Two periods at six times the
    fundamental are no bubble by the paper's definition, but nobody would call that stopped.
    """
    prices = state.prices[first_period - 1 :]
    fundamentals = state.settings.fundamentals[first_period - 1 :]
    return bool(stretches_above(prices, fundamentals))


def what_if(state: RunState, at: int, change: Recast, recast: Recast | None = None) -> RunState:
    """Return an unplayed fork in memory: the run as it stood before period `at`, with `change`.

    `recast` first puts others, such as stand-ins, into the seats, as it does in `branch_off`.
    """
    branch = fold(branch_off(state, at, "", recast=recast))
    branch.apply(SettingsChanged(period=at, settings=change(branch.settings)))
    return branch


async def play_out(
    state: RunState, should_stop: Callable[[RunState], bool] = lambda state: False
) -> RunState:
    """Play `state` on, in place, until it is finished or `should_stop` says so, and return it."""

    def record(event: RunUpdate) -> None:
        # These three kinds of event only feed a live display, and are no part of the state.
        if not isinstance(event, Asked | Streamed | Seated):
            state.apply(event)

    async def new_engine() -> Engine:
        templates = state.header.templates
        seats, _ = await fill_seats(state.settings, templates, NoModels(), lambda *_: None, None)
        return Engine(state, seats, record)

    engine = await new_engine()
    while not state.finished and not should_stop(state):
        await engine.step()
        # A fork follows the changes that its parent made later, and those may replace seats.
        inherited_change = due_change(state)
        if inherited_change:
            state.apply(inherited_change)
            engine = await new_engine()
    return state
