"""Has the real game judge another move of one seat, and clear its period again with that move."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from market.games.base import Verdict
from market.games.moves import Clearing, Move, Trade
from market.prompts.observation import Observation
from market.prompts.talk import Inbox
from market.record.seat_state import SeatState
from market.record.state import RunState
from market.settings.market import MarketSettings


@dataclass(frozen=True)
class Snapshot:
    """A run just before a period's price was set, as the `History` that a game reads."""

    settings: MarketSettings
    period: int
    prices: Sequence[float]
    trades: Sequence[Trade]
    seats: Mapping[int, SeatState]

    @classmethod
    def of(cls, state: RunState, period: int) -> Self:
        settings = state.settings_in(period)
        forecast_count = settings.base_economy.target(period)
        seats = {}
        for number, seat in state.seats.items():
            seats[number] = SeatState(
                seat.horizon,
                forecasts=seat.forecasts[:forecast_count],
                answers=seat.answers[:period],
                earnings=seat.earnings[: period - 1],
                trades=seat.trades[: period - 1],
            )
        return cls(settings, period, state.prices[: period - 1], state.trades[: period - 1], seats)


@dataclass(frozen=True)
class Rerun:
    """One seat's turn, with every other seat's answer as it was. No seat is ever shown this."""

    before: Snapshot
    seat: int
    asked_under: MarketSettings
    """The settings of the seat's last attempt. They may have changed again before the price."""
    noise: float | None
    """The period's noise, or `None` while the period has no price."""

    @property
    def view_for_reading(self) -> Observation:
        """As much of the seat's view as decides the form of its reply, and how that is read."""
        settings = self.asked_under
        period = self.before.period
        seen = Observation(
            period=period,
            periods=settings.periods,
            economy=settings.base_economy,
            prices=tuple(self.before.prices),
            inboxes=(Inbox(period, settings.voice(self.seat)),),
        )
        return settings.rules_of_game.observe(seen, self.before, self.seat)

    def judge(self, move: Move) -> Verdict:
        """Return what the market would have made of this move."""
        settings = self.asked_under
        history = replace(self.before, settings=settings)
        may_clip = settings.seat(self.seat).is_clipped
        return settings.rules_of_game.judge(move, history, self.seat, may_clip=may_clip)

    def clear_with(self, move: Move) -> Clearing | None:
        """Return the period's result with an accepted `move`, or `None` if it has no price yet."""
        if self.noise is None:
            return None
        seat = self.before.seats[self.seat]
        *earlier_answers, given = seat.answers
        answer = replace(given, forecasts=move.forecasts or (math.nan,), orders=move.orders)
        forecasts = [*seat.forecasts[: -len(given.forecasts)], *answer.forecasts]
        changed_seat = replace(seat, answers=[*earlier_answers, answer], forecasts=forecasts)
        history = replace(self.before, seats={**self.before.seats, self.seat: changed_seat})
        return history.settings.rules_of_game.clear(history, self.noise)


def rerun_of(state: RunState, seat: int, period: int, asked_under: MarketSettings) -> Rerun:
    # The noise is taken from the record, since a fork may have another seed than it had then.
    noise = state.noise[period - 1] if period <= len(state.prices) else None
    return Rerun(Snapshot.of(state, period), seat, asked_under, noise)
