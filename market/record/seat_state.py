"""One seat's part of a run's state: what it was asked, what it answered and what it earned."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from backends.protocol import Identity
from market.games.moves import Move, Order, OwnTrade
from market.prompts.information import Signal
from market.record.bill import Bill
from market.record.entries import Attempt, CallFault, ToolCalled
from market.record.marks import Mark
from market.record.spans import Occupant
from market.record.tool_uses import ToolLog
from market.seats.stand_in.names import is_stand_in
from market.settings.market import MarketSettings


@dataclass(frozen=True, slots=True)
class Answer:
    """What the market took from a seat in one period."""

    forecasts: tuple[float, ...]
    """One that was due and not given, as by a trader who only sent orders, is NaN."""
    justification: str
    text: str | None
    """The reply without its reasoning, as later prompts quote it.

    It is `None` for a substitution and for imported data, which have no reply.
    """
    mark: Mark | None
    """How the forecasts differ from what the seat itself gave, if they do."""
    occupant: Occupant
    thought: bool = False
    """Whether the model reasoned before it answered."""
    far: bool = False
    """Whether a stand-in gave it in a situation unlike any that it learned from."""
    orders: tuple[Order, ...] = ()

    @property
    def move(self) -> Move:
        """The answer as the seat gave it, without the forecasts that are NaN."""
        given = tuple(forecast for forecast in self.forecasts if not math.isnan(forecast))
        return Move(given, self.orders)

    @property
    def model(self) -> str:
        """The seat's `model` setting when the answer was given."""
        return self.occupant.model

    @property
    def is_far(self) -> bool | None:
        """The value of `far` if a stand-in answered, and `None` for any other seat."""
        return self.far if is_stand_in(self.model) else None


class Conditions(NamedTuple):
    """What was in force when a seat made an attempt. Either can change in mid-period."""

    settings: MarketSettings
    identity: Identity


@dataclass
class SeatState:
    """Everything that one seat has done so far.

    `answers` goes by the period in which the seat spoke, and `forecasts` by the period that it
    spoke about. At a horizon of 2 the first answer holds two forecasts, so `forecasts` runs one
    ahead:

        answers      (50, 54)    (60,)    (63,)     given in periods 1, 2 and 3
        forecasts     50, 54,     60,      63       of periods 1, 2, 3 and 4
    """

    horizon: int
    forecasts: list[float] = field(default_factory=list)
    """`forecasts[k]` is the forecast of period k + 1. One that was not given is NaN."""
    answers: list[Answer] = field(default_factory=list)
    """`answers[k]` was given in period k + 1."""
    earnings: list[float] = field(default_factory=list)
    """`earnings[k]` is what the game gave the seat for period k + 1. See `Clearing.earnings`.

    It is NaN where imported data lack the forecast.
    """
    trades: list[OwnTrade] = field(default_factory=list)
    """`trades[k]` is the seat's part of period k + 1's trade. It is empty in a game without."""
    attempts: dict[int, list[Attempt]] = field(default_factory=lambda: defaultdict(list))
    """Every attempt, accepted or not, by period."""
    tools: ToolLog = field(default_factory=ToolLog)
    conditions: dict[int, Conditions] = field(default_factory=dict)
    """The conditions of the seat's last attempt in each period."""
    signals: dict[int, Signal] = field(default_factory=dict)
    """The private signal with which the seat answered, in each period in which it had one."""
    found_cap: int | None = None
    """The period in which the seat first forecast above the cap, and so was told of it."""
    latecomers: int = 0
    """How many people have taken the seat while the run was on."""

    # With `takeover = "fresh"`, a model that takes over the seat is not shown what its
    # predecessors wrote or were told. These three say where its own history starts.
    answers_before_takeover: int = 0
    """How many of `answers` were given before the present model took the seat."""
    attempts_before_takeover: int = 0
    """How many attempts had failed in the period in which the present model took the seat."""
    occupant_found_cap: bool = False
    """Whether the present model has itself forecast above the cap."""

    identity: Identity = field(default_factory=dict)
    """The backend's description of the model, from the seat's latest `ModelReady` entry."""
    faults: list[CallFault] = field(default_factory=list)
    bill: Bill = field(default_factory=Bill)

    def answer_for(self, period: int) -> Answer:
        """Return the answer that holds the forecast of `period`."""
        return self.answers[max(period - self.horizon, 0)]

    def signal_for(self, period: int) -> float | None:
        """Return the newest signal that the seat had when it forecast `period`, if it had one."""
        signal = self.signals.get(max(period - self.horizon + 1, 1))
        return signal.value if signal else None

    def replies_in(self, period: int) -> list[ToolCalled | Attempt]:
        """Return the seat's calls to tools and its attempts in a period, in the order made."""
        calls = [use.call for use in self.tools.in_period(period)]
        attempts = self.attempts.get(period, [])
        if not calls:
            return list(attempts)
        # The sort is stable, so calls stay before the attempt that they lead up to.
        return sorted([*calls, *attempts], key=_attempt_number)

    @property
    def absences(self) -> list[int]:
        """The periods in which the seat's person gave no answer, so that one was filled in."""
        return [period for period, answer in enumerate(self.answers, 1) if answer.mark == "filled"]

    @property
    def given_forecasts(self) -> list[float]:
        """`forecasts`, with NaN in the place of each fill-in."""
        forecasts = list(self.forecasts)
        for period in self.absences:
            # An opening answer may hold the forecasts of two periods.
            first_index = 0 if period == 1 else period + self.horizon - 2
            for index in range(first_index, min(period + self.horizon - 1, len(forecasts))):
                forecasts[index] = math.nan
        return forecasts

    def is_filled_in(self, period: int) -> bool:
        """Return whether the forecast of `period` was put in for an absent person."""
        return period <= len(self.forecasts) and self.answer_for(period).mark == "filled"

    def refusals(self, period: int) -> list[Attempt]:
        """Return the period's attempts whose orders the market refused."""
        attempts = self.attempts.get(period, ())
        return [attempt for attempt in attempts if attempt.outcome == "bad-orders"]

    def own_refusals(self, period: int) -> int:
        """Count the `refusals` of whoever answered, without those of a model that it replaced."""
        refusals = self.refusals(period)
        if not refusals:
            return 0
        last_model = self.attempts[period][-1].reply.model
        return sum(attempt.reply.model == last_model for attempt in refusals)

    def total(self, cleared: int | None = None) -> float:
        """Return the points earned so far, or in the first `cleared` periods."""
        return sum(points for points in self.earnings[:cleared] if not math.isnan(points))

    def note_takeover(self) -> None:
        """Note that another model holds the seat from now on."""
        next_period_to_answer = len(self.answers) + 1
        self.answers_before_takeover = len(self.answers)
        self.attempts_before_takeover = len(self.attempts.get(next_period_to_answer, ()))
        self.occupant_found_cap = False


def _attempt_number(reply: ToolCalled | Attempt) -> int:
    return reply.attempt if isinstance(reply, ToolCalled) else reply.number
