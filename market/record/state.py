"""The one fold from recorded events to a run's state.

Everything that shows or measures a run reads this.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from backends.protocol import Identity, Message, Usage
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
from market.record.spans import Occupant, Span, occupant_of, spans_of
from market.seats.stand_in.names import FAR, is_stand_in
from market.settings.market import MarketSettings

Mark = Literal["capped", "repeated", "clipped"]


def marked(answer: "Answer") -> str:
    """The justification as exported: a forecast that is not the seat's own says so first."""
    return (
        f"[{answer.mark}] {answer.justification}".strip() if answer.mark else answer.justification
    )


def unmarked(text: str) -> tuple[Mark | None, str]:
    for mark in get_args(Mark):
        if text.startswith(f"[{mark}]"):
            return mark, text.removeprefix(f"[{mark}]").strip()
    return None, text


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

    @property
    def model(self) -> str:
        """As the seat was set at the time."""
        return self.occupant.model

    @property
    def is_far(self) -> bool | None:
        """Whether a stand-in gave it far from all that it has seen. `None` for any other seat."""
        return self.justification.startswith(FAR) if is_stand_in(self.model) else None


@dataclass(frozen=True, slots=True)
class Bill:
    """Tokens and US dollars. Calls whose cost is unknown are counted, and never taken as free."""

    usage: Usage = field(default_factory=Usage)
    dollars: float = 0.0
    priced_calls: int = 0
    unpriced_calls: int = 0

    @classmethod
    def of_call(cls, usage: Usage | None, cost: float | None) -> "Bill":
        return cls(usage or Usage(), cost or 0.0, 1 if cost else 0, 1 if cost is None else 0)

    def __add__(self, other: "Bill") -> "Bill":
        return Bill(
            self.usage + other.usage,
            self.dollars + other.dollars,
            self.priced_calls + other.priced_calls,
            self.unpriced_calls + other.unpriced_calls,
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
    identity: Identity = field(default_factory=dict)
    faults: list[CallFault] = field(default_factory=list)
    bill: Bill = field(default_factory=Bill)

    def answer_for(self, period: int) -> Answer:
        """The answer that holds the forecast of `period`."""
        return self.answers[max(period - self.horizon, 0)]

    def total(self, cleared: int | None = None) -> float:
        """The points earned so far, or in the first `cleared` periods."""
        return sum(points for points in self.earnings[:cleared] if not math.isnan(points))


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
        self.horizon_in_doubt = False
        self.labels = dict(header.labels)
        """The header's, and any that the user joins to them."""
        self.changes: list[SettingsChanged] = []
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
    def open_period(self) -> int:
        """The first in which no seat has answered, and so the first that news can reach."""
        return self.period if len(self.unanswered) == len(self.seats) else self.period + 1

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
                seat.bill += Bill.of_call(event.usage, event.cost)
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
        self.settings = event.settings
        self.changes.append(event)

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
            seat.bill += Bill.of_call(attempt.reply.usage, attempt.reply.cost)
        if attempt.outcome == "over-cap" and seat.found_cap is None:
            seat.found_cap = attempt.period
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
        answer = Answer(event.forecasts, justification, text, mark, occupant, thought)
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
        mark, reasons = (
            unmarked(given.justifications[at]) if at < len(given.justifications) else (None, "")
        )
        own = tuple(forecasts[at if at > opening else 0 : at + 1])
        occupant = named[holders[at]] if at < len(given.occupants) else unnamed
        answers.append(
            Answer(() if all(map(math.isnan, own)) else own, reasons, None, mark, occupant)
        )
    return answers
