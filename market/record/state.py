"""The one fold from recorded events to a run's state.

Everything that shows or measures a run reads this.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backends.protocol import Completion, Fault, Identity, Message, Usage
from backends.thinking import has_thought, split_thinking
from market.record.events import (
    Attempt,
    CallFault,
    Imported,
    ImportedSeat,
    ModelReady,
    PeriodCleared,
    Recorded,
    Resumed,
    RunStarted,
    SettingsChanged,
    SourceKept,
    Stopped,
    Substitution,
)
from market.record.far_prefix import split_far
from market.record.marks import Mark, mark_in_front_of, without_mark_in_front
from market.record.spans import Occupant, Span, occupant_of, spans_of
from market.seats.stand_in.names import is_stand_in
from market.settings.market import MarketSettings


class BrokenRecord(ValueError):
    """An event that cannot follow those before it."""


@dataclass(frozen=True, slots=True)
class Answer:
    """A seat's forecasts in one period.

    `mark` says how they differ from what the seat itself gave.
    """

    forecasts: tuple[float, ...]
    justification: str
    text: str | None
    mark: Mark | None
    occupant: Occupant
    thought: bool = False
    """Whether the model reasoned before it answered."""
    far: bool = False

    @property
    def model(self) -> str:
        """As the seat was set at the time."""
        return self.occupant.model

    @property
    def is_far(self) -> bool | None:
        """Whether a stand-in gave it far from all that it has seen. `None` for any other seat."""
        return self.far if is_stand_in(self.model) else None


@dataclass(frozen=True, slots=True)
class Bill:
    """Tokens and US dollars. Calls whose cost is unknown are counted, and never taken as free."""

    usage: Usage = field(default_factory=Usage)
    dollars: float = 0.0
    priced_calls: int = 0
    unpriced_calls: int = 0
    uncounted_calls: int = 0
    """Those with a price but without full token counts. `dollars` has the least that they cost."""
    doubt: float = 0.0
    """How many dollars more the uncounted calls may have cost."""

    @classmethod
    def of(cls, call: Completion | Fault | CallFault) -> "Bill":
        usage = call.usage or Usage()
        if bounds := call.cost_range:
            return cls(usage, bounds.least, uncounted_calls=1, doubt=bounds.most - bounds.least)
        if call.cost is None:
            return cls(usage, unpriced_calls=1)
        return cls(usage, call.cost, priced_calls=1 if call.cost else 0)

    @property
    def at_most(self) -> float:
        """Of all but the unpriced calls."""
        return self.dollars + self.doubt

    @property
    def is_exact(self) -> bool:
        return not (self.unpriced_calls or self.uncounted_calls)

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(
            self.usage + other.usage,
            self.dollars + other.dollars,
            self.priced_calls + other.priced_calls,
            self.unpriced_calls + other.unpriced_calls,
            self.uncounted_calls + other.uncounted_calls,
            self.doubt + other.doubt,
        )


@dataclass
class SeatState:
    horizon: int
    forecasts: list[float] = field(default_factory=list)
    """`forecasts[k]` is the forecast of period k + 1.

    One that imported data lack is NaN, as are its earnings.
    """
    answers: list[Answer] = field(default_factory=list)
    """`answers[k]` was given in period k + 1."""
    earnings: list[float] = field(default_factory=list)
    attempts: dict[int, list[Attempt]] = field(default_factory=lambda: defaultdict(list))
    found_cap: int | None = None
    """The period in which the seat first forecast above the cap."""
    predecessors_answers: int = 0
    """How many of `answers` were given before the seat's present model took it over."""
    predecessors_attempts: int = 0
    """The same for the attempts of the period in which it took over."""
    occupant_found_cap: bool = False
    """Whether the present model has itself forecast above the cap."""
    identity: Identity = field(default_factory=dict)
    faults: list[CallFault] = field(default_factory=list)
    bill: Bill = field(default_factory=Bill)

    def answer_for(self, period: int) -> Answer:
        """The answer that holds the forecast of `period`."""
        return self.answers[max(period - self.horizon, 0)]

    def total(self, cleared: int | None = None) -> float:
        """The points earned so far, or in the first `cleared` periods."""
        return sum(points for points in self.earnings[:cleared] if not math.isnan(points))


class Progress(NamedTuple):
    """The seats that have answered the period in hand, and those that have tried and failed."""

    answered: frozenset[int]
    failed: frozenset[int]


class RunState:
    def __init__(self, header: RunStarted) -> None:
        self.header = header
        self.settings = header.settings
        self.horizon = self.settings.base_economy.horizon
        self.seats = {number: SeatState(self.horizon) for number in self.settings.seat_numbers}
        self.prices: list[float] = []
        self.noise: list[float] = []
        self.sources: dict[str, str] = {}
        """The code of `python:` seats, by its hash."""
        self.stopped: Stopped | None = None
        self.stops = 0
        self.imported = False
        self.marks_known = True
        self.fundamental_known = True
        self.imported_first_counted = 1
        self._imported_caps: tuple[float, ...] = ()
        self.horizon_in_doubt = False
        self.labels = dict(header.labels)
        """The header's, and any that the user joins to them."""
        self.changes: list[SettingsChanged] = []
        self.progress_at_changes: list[Progress] = []
        """How far its period had come, for each of `changes`."""
        self._messages: dict[Message, Message] = {}

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def group(self) -> str:
        return self.labels.get("group", self.header.settings.lineup)

    @property
    def period(self) -> int:
        """The period in hand; one past the last in a finished run."""
        return len(self.prices) + 1

    @property
    def finished(self) -> bool:
        return len(self.prices) >= self.settings.periods

    @property
    def unanswered(self) -> list[int]:
        return [number for number, seat in self.seats.items() if len(seat.answers) < self.period]

    @property
    def progress(self) -> Progress:
        waiting = self.unanswered
        failed = [number for number in waiting if self.seats[number].attempts.get(self.period)]
        return Progress(frozenset(self.seats) - frozenset(waiting), frozenset(failed))

    @property
    def open_period(self) -> int:
        """The first in which no seat has answered, and so the first that news can reach."""
        return self.period if len(self.unanswered) == len(self.seats) else self.period + 1

    @property
    def caps(self) -> list[float]:
        """The cap in each period that the run is to have. Empty for data that do not give it."""
        periods = range(1, self.settings.periods + 1)
        if not self.imported:
            return [self.settings_in(period).cap for period in periods]
        stated = self._imported_caps
        return [stated[min(period, len(stated)) - 1] for period in periods] if stated else []

    @property
    def highest_prices(self) -> list[float]:
        """The most that each period's price can be under its cap. Empty where that is unknown."""
        economies = self.settings.course
        return [
            economy.highest_price(cap) for economy, cap in zip(economies, self.caps, strict=False)
        ]

    @property
    def bill(self) -> Bill:
        return sum((seat.bill for seat in self.seats.values()), Bill())

    @property
    def every_settings(self) -> list[MarketSettings]:
        """Those with which the run began, and then those of each change."""
        return [self.header.settings, *(change.settings for change in self.changes)]

    def settings_in(self, period: int) -> MarketSettings:
        return next(
            (each.settings for each in reversed(self.changes) if each.period <= period),
            self.header.settings,
        )

    def spans(self, seat: int, periods: int | None = None) -> list[Span]:
        """Who held the seat, in the whole run or in its first `periods`."""
        occupants = [answer.occupant for answer in self.seats[seat].answers[:periods]]
        return spans_of(seat, occupants, self.horizon)

    def apply(self, event: Recorded) -> None:
        match event:
            case RunStarted():
                raise BrokenRecord("a second run starts here")
            case ModelReady():
                self._seat(event.seat).identity = event.identity
            case SourceKept():
                self.sources[event.sha256] = event.text
            case Attempt():
                self._attempt(event)
            case Substitution():
                self._answer(event, "", None, event.reason)
            case PeriodCleared():
                self._clear(event)
            case CallFault():
                seat = self._seat(event.seat)
                seat.faults.append(event)
                seat.bill += Bill.of(event)
            case SettingsChanged():
                self._change(event)
            case Imported():
                self._import(event)
            case Stopped():
                self.stopped = event
                self.stops += 1
            case Resumed():
                self.stopped = None

    def _change(self, event: SettingsChanged) -> None:
        if len(event.settings.seats) != len(self.seats):
            raise BrokenRecord("the number of seats changes")
        then, now = (
            (each.base_economy, [known for known in each.events if known.period < self.period])
            for each in (self.settings, event.settings)
        )
        if then != now:
            raise BrokenRecord("the economy of earlier periods changes")
        for number, seat in self.seats.items():
            if event.settings.seat(number).model != self.settings.seat(number).model:
                seat.predecessors_answers = len(seat.answers)
                seat.predecessors_attempts = len(seat.attempts.get(len(seat.answers) + 1, ()))
                seat.occupant_found_cap = False
        self.settings = event.settings
        self.changes.append(event)
        self.progress_at_changes.append(self.progress)

    def _seat(self, number: int) -> SeatState:
        if number not in self.seats:
            raise BrokenRecord(f"there is no seat {number}")
        return self.seats[number]

    def _asked_seat(self, event: Attempt | Substitution) -> SeatState:
        seat = self._seat(event.seat)
        if event.period != self.period or self.finished or len(seat.answers) >= self.period:
            raise BrokenRecord(f"seat {event.seat} was not due to answer in period {event.period}")
        return seat

    def _attempt(self, attempt: Attempt) -> None:
        seat = self._asked_seat(attempt)
        if attempt.messages:  # most were in an earlier request too, and one copy is enough
            shared = tuple(
                self._messages.setdefault(message, message) for message in attempt.messages
            )
            attempt = attempt.model_copy(update={"messages": shared})
        seat.attempts[attempt.period].append(attempt)
        # And paid for there.
        inherited = self.header.parent and attempt.period < self.header.parent.period
        if (attempt.reply.usage or attempt.reply.cost != 0) and not inherited:
            seat.bill += Bill.of(attempt.reply)
        if attempt.outcome == "over-cap":
            seat.found_cap = seat.found_cap or attempt.period
            seat.occupant_found_cap = True
        if attempt.outcome == "accepted":
            mark: Mark | None = "clipped" if attempt.clipped else None
            text = split_thinking(attempt.reply.text).answer
            self._answer(attempt, attempt.justification, text, mark, has_thought(attempt.reply))

    def _answer(
        self,
        event: Attempt | Substitution,
        justification: str,
        text: str | None,
        mark: Mark | None,
        thought: bool = False,
    ) -> None:
        seat = self._asked_seat(event)
        tries = seat.attempts.get(event.period)
        occupant = occupant_of(
            self.settings.seat(event.seat), tries[-1].reply if tries else None, seat.identity
        )
        far, justification = split_far(occupant.model, justification)  # in older files
        far = far or (isinstance(event, Attempt) and event.far)
        answer = Answer(event.forecasts, justification, text, mark, occupant, thought, far)
        if len(answer.forecasts) != self.settings.base_economy.forecasts_due(event.period):
            raise BrokenRecord(f"seat {event.seat} has the wrong number of forecasts")
        seat.answers.append(answer)
        seat.forecasts += answer.forecasts

    def _clear(self, event: PeriodCleared) -> None:
        if event.period != self.period or self.unanswered or len(event.earnings) != len(self.seats):
            raise BrokenRecord(f"period {event.period} has a price without all its answers")
        self._check_arithmetic(event)
        self.prices.append(event.price)
        self.noise.append(event.noise)
        for seat, earned in zip(self.seats.values(), event.earnings, strict=True):
            seat.earnings.append(earned)

    def _check_arithmetic(self, event: PeriodCleared) -> None:
        """The price and the earnings follow from the forecasts, so an edit to any of them shows."""
        forecasts = [seat.forecasts for seat in self.seats.values()]
        economy = self.settings.economy_in(event.period)
        if abs(event.noise - economy.noise_in(event.period, self.settings.seed)) > 2e-4:
            raise BrokenRecord(f"the noise of period {event.period} is not the seed's")
        price, earnings = economy.clear(event.period, forecasts, event.noise)
        if event.price != price:
            raise BrokenRecord(
                f"period {event.period} has the price {event.price}, but its forecasts give {price}"
            )
        for number, recorded, earned in zip(self.seats, event.earnings, earnings, strict=True):
            if abs(recorded - earned) > 1e-6:
                raise BrokenRecord(
                    f"the earnings of seat {number} in period {event.period} do not fit its "
                    "forecast"
                )

    def _import(self, event: Imported) -> None:
        short = any(len(seat.forecasts) < len(event.prices) for seat in event.seats)
        if self.prices or short or len(event.seats) != len(self.seats):
            raise BrokenRecord("the imported data do not fit the run")
        self.imported = not event.continued
        self.marks_known = event.marked or event.continued
        self.noise = [0.0] * len(event.prices)
        self.horizon_in_doubt = event.horizon_in_doubt
        self.fundamental_known = event.fundamental_known
        self.imported_first_counted = event.first_counted
        self._imported_caps = event.caps
        self.prices = list(event.prices)
        economy = self.settings.base_economy
        for (number, seat), given in zip(self.seats.items(), event.seats, strict=True):
            seat.forecasts = [
                math.nan if forecast is None else forecast for forecast in given.forecasts
            ]
            seat.earnings = [
                math.nan if forecast is None else economy.payoff(price - forecast)
                for price, forecast in zip(self.prices, given.forecasts, strict=False)
            ]
            seat.answers = _imported_answers(given, seat, self.settings.seat(number).model)


def fold(events: Sequence[Recorded]) -> RunState:
    header, *body = events
    assert isinstance(header, RunStarted)
    state = RunState(header)
    for event in body:
        state.apply(event)
    return state


def _imported_answers(given: ImportedSeat, seat: SeatState, model: str) -> list[Answer]:
    """The first answer holds every forecast up to the horizon, and each later one holds one."""
    forecasts = seat.forecasts
    opening = seat.horizon - 1
    holders = list(zip(given.occupants, given.labels or itertools.repeat(""), strict=False))
    named = {
        (who, label): Occupant(f"data:{who[0]}", stated=who[1], label=label)
        for who, label in set(holders)
    }
    unnamed = Occupant(model)
    answers = []
    for at in range(min(opening, len(forecasts) - 1), len(forecasts) or -1):
        mark, reasons = _mark_and_justification(given, at)
        own = tuple(forecasts[at if at > opening else 0 : at + 1])
        occupant = named[holders[at]] if at < len(given.occupants) else unnamed
        far, reasons = split_far(occupant.model, reasons)
        answers.append(
            Answer(() if all(map(math.isnan, own)) else own, reasons, None, mark, occupant, far=far)
        )
    return answers


def _mark_and_justification(given: ImportedSeat, index: int) -> tuple[Mark | None, str]:
    text = given.justifications[index] if index < len(given.justifications) else ""
    if given.marks is None:
        mark = mark_in_front_of(text)
        return mark, without_mark_in_front(mark, text)
    return (given.marks[index] if index < len(given.marks) else None), text
