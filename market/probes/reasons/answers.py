"""Gathers the answers whose reasons can be tested, by the model that gave them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from market.analysis.inference.clustered import Clusters
from market.analysis.measures.rows import Row
from market.record.spans import Occupant, distinctions
from market.record.state import RunState
from market.record.treatment import full_name
from market.seats.formula import is_formula
from market.text import fingerprint, some_of

FIRST_PERIOD = 2
"""In period 1 there is no price yet, from which a forecast could go up or down."""
MIN_ANSWERS = 10
"""With fewer answers than this, a test gives no result."""

A_FORMULA = "a rule or a stand-in has no words of its own"
NO_JUSTIFICATIONS = "no forecast of its own has a justification"
TOO_FEW_PERIODS = "an interval needs two runs, or answers that span ten periods"


@dataclass(frozen=True)
class Reasoned:
    """A forecast with its justification, and where it was given."""

    occupant: Occupant
    group: str
    run: str
    run_number: int
    """The run's place among those that were read. Unlike its id, no other run has it."""
    period: int
    seat: int
    price: float
    """The latest price that the seat had seen."""
    forecast: float
    justification: str
    history: str
    """A hash of all the prices that the seat had seen."""
    is_seats_own: bool = True
    """It is false if the number is a fill-in, or was moved after the seat gave it."""

    @cached_property
    def identity(self) -> str:
        """A hash that is the same for copies of this answer, as in a run and its fork."""
        return fingerprint(self.history, self.seat, self.forecast, self.justification, length=32)

    @property
    def place(self) -> tuple[int, int, int]:
        """The key that sorts answers into the order in which they were given."""
        return self.run_number, self.period, self.seat

    @property
    def is_testable(self) -> bool:
        return self.is_seats_own and bool(self.justification.strip())

    def lot(self, *draw: object) -> str:
        """Return a random sort key for the answer, which depends only on it and on `draw`.

        A sample takes the lowest lots. So a larger sample holds a smaller one, and reuses its
        replies.
        """
        return fingerprint(self.identity, *draw, length=16)


@dataclass
class ModelAnswers:
    """The answers of one model under one treatment. Each is here once, however many runs had it."""

    occupant: Occupant
    name: str = ""
    answers: list[Reasoned] = field(default_factory=list)
    left_out: int = 0
    """How many forecasts had no justification, or were not the seat's own number."""
    _first_run_by_identity: dict[str, int] = field(default_factory=dict)
    _earlier_relative: dict[int, int] = field(default_factory=dict)
    """For a run that shares an answer with an earlier one, the number of that run."""

    @property
    def obstacle(self) -> str:
        """Why neither test applies to this model, or "" if it has answers to test."""
        if is_formula(self.occupant.model):
            return A_FORMULA
        return "" if self.answers else NO_JUSTIFICATIONS

    def add(self, answer: Reasoned) -> bool:
        """Take an answer, and return whether it is a new one that can be tested."""
        first_run = self._first_run_by_identity.get(answer.identity)
        if first_run is None:
            self._first_run_by_identity[answer.identity] = answer.run_number
            if answer.is_testable:
                self.answers.append(answer)
            else:
                self.left_out += 1
            return answer.is_testable

        # Unrelated runs can hit on the same number, but hardly on the same words too.
        earlier, later = sorted([self._family(first_run), self._family(answer.run_number)])
        if answer.is_testable and earlier != later:
            self._earlier_relative[later] = earlier
        return False

    def sample(self, size: int | None, seed: int) -> list[Reasoned]:
        """Return up to `size` answers drawn at random, in order, or all if there is no `size`."""
        if size is None:
            return self.answers
        drawn = sorted(self.answers, key=lambda answer: answer.lot(seed))[:size]
        return sorted(drawn, key=lambda answer: answer.place)

    def run_count(self, answers: Iterable[Reasoned]) -> int:
        """Return how many independent runs these answers come from."""
        return len({self._family(answer.run_number) for answer in answers})

    def clusters(self, answers: Sequence[Reasoned]) -> Clusters:
        """Return the clusters of these answers, in which runs that share an answer are one run."""
        return Clusters(
            runs=[self._family(answer.run_number) for answer in answers],
            seats=[answer.seat for answer in answers],
            periods=[answer.period for answer in answers],
        )

    def _family(self, run_number: int) -> int:
        """Return the number of the first run to which shared answers tie this one."""
        while run_number in self._earlier_relative:
            run_number = self._earlier_relative[run_number]
        return run_number


class AnswersByModel:
    """Takes runs one at a time, and credits each answer to whoever held the seat then."""

    def __init__(self) -> None:
        self._by_occupant: dict[Occupant, ModelAnswers] = {}
        self._run_count = 0

    def add_run(self, state: RunState) -> list[Reasoned]:
        """Take a run's answers, and return those that can be tested and that no earlier run had."""
        self._run_count += 1
        new_answers = []
        for answer in _answers_in(state, self._run_count):
            if answer.occupant not in self._by_occupant:
                self._by_occupant[answer.occupant] = ModelAnswers(answer.occupant)
            model = self._by_occupant[answer.occupant]
            if not is_formula(answer.occupant.model) and model.add(answer):
                new_answers.append(answer)
        return new_answers

    def models(self) -> list[ModelAnswers]:
        """Return whoever held a seat, each with a name that tells it from the others."""
        for occupant, distinction in distinctions(self._by_occupant).items():
            model = self._by_occupant[occupant]
            model.name = f"{occupant.title} with {distinction}" if distinction else occupant.title
        return list(self._by_occupant.values())


def notes_on_nulls(rows: Iterable[Row]) -> list[str]:
    """Return a sentence for each `reason` in a table's rows, with the models that it is about."""
    models_by_reason: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        if row["reason"] and row["model"] not in models_by_reason[row["reason"]]:
            models_by_reason[row["reason"]].append(row["model"])
    return [f"Blank for {some_of(names)}: {reason}." for reason, names in models_by_reason.items()]


def _answers_in(state: RunState, run_number: int) -> Iterator[Reasoned]:
    """Yield a run's answers from period 2 on, period by period."""
    group = full_name(state)
    history = ""
    for period, price in enumerate(state.prices, FIRST_PERIOD):
        history = fingerprint(history, price, length=32)
        for seat_number, seat in state.seats.items():
            if len(seat.answers) < period:
                continue
            answer = seat.answers[period - 1]
            # A fork of outside data begins with a copy of them, which names no model.
            is_copied = not state.imported and not seat.attempts.get(period)
            if is_copied or not answer.forecasts or math.isnan(answer.forecasts[-1]):
                continue
            yield Reasoned(
                occupant=answer.occupant,
                group=group,
                run=state.id,
                run_number=run_number,
                period=period,
                seat=seat_number,
                price=price,
                forecast=answer.forecasts[-1],
                justification=answer.justification,
                history=history,
                is_seats_own=answer.mark is None,
            )
