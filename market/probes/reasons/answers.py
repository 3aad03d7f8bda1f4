"""Gathers the answers whose reasons can be tested, by the model that gave them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from market.analysis.inference.clustered import Clusters
from market.record.seat_state import Answer
from market.record.spans import Occupant, distinctions
from market.record.state import RunState
from market.record.treatment import full_name
from market.seats.stand_in.names import is_stand_in
from market.text import fingerprint

FIRST_PERIOD = 2
"""In period 1 there is no price yet, from which a forecast could go up or down."""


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

    @cached_property
    def identity(self) -> str:
        """A hash that is the same for copies of this answer, as in a run and its fork."""
        return fingerprint(self.history, self.seat, self.forecast, self.justification, length=32)

    def lot(self, *draw: object) -> str:
        """Return a random sort key for the answer, which depends only on it and on `draw`.

        A sample takes the lowest lots. So a larger sample holds a smaller one, and reuses its
        replies.
        """
        return fingerprint(self.identity, *draw, length=16)


@dataclass
class ModelAnswers:
    """The answers of one model under one treatment. Each is here once, however many runs had it."""

    name: str = ""
    answers: list[Reasoned] = field(default_factory=list)
    left_out: int = 0
    """How many forecasts had no justification, or were not the seat's own number."""
    _first_run_by_identity: dict[str, int] = field(default_factory=dict)
    _earlier_relative: dict[int, int] = field(default_factory=dict)
    """For a run that shares an answer with an earlier one, the number of that run."""

    def add(self, answer: Reasoned, is_testable: bool) -> bool:
        """Take an answer, and return whether it is a new one that can be tested."""
        first_run = self._first_run_by_identity.get(answer.identity)
        if first_run is None:
            self._first_run_by_identity[answer.identity] = answer.run_number
            if is_testable:
                self.answers.append(answer)
            else:
                self.left_out += 1
            return is_testable

        # Unrelated runs can hit on the same number, but hardly on the same words too.
        earlier, later = sorted([self._family(first_run), self._family(answer.run_number)])
        if is_testable and earlier != later:
            self._earlier_relative[later] = earlier
        return False

    def run_count(self, answers: Iterable[Reasoned]) -> int:
        """Return how many independent runs these answers come from."""
        return len({self._family(answer.run_number) for answer in answers})

    def clusters(self, answers: list[Reasoned]) -> Clusters:
        """Return the clusters of these answers, in which runs that share an answer are one run."""
        families = [self._family(answer.run_number) for answer in answers]
        return Clusters(families, [answer.period for answer in answers])

    def _family(self, run_number: int) -> int:
        """Return the number of the first run to which shared answers tie this one."""
        while run_number in self._earlier_relative:
            run_number = self._earlier_relative[run_number]
        return run_number


class AnswersByModel:
    """Takes runs one at a time, and credits each answer to whoever held the seat then."""

    def __init__(self) -> None:
        self._by_occupant: dict[Occupant, ModelAnswers] = defaultdict(ModelAnswers)
        self._run_count = 0

    def add_run(self, state: RunState) -> list[Reasoned]:
        """Take a run's answers, and return those that can be tested and that no earlier run had."""
        self._run_count += 1
        new_answers = []
        for reasoned, answer in _answers_in(state, self._run_count):
            # A mark says that the number is a fill-in, or was moved after the seat gave it.
            is_testable = bool(answer.justification.strip()) and answer.mark is None
            if self._by_occupant[answer.occupant].add(reasoned, is_testable):
                new_answers.append(reasoned)
        return new_answers

    def models(self) -> dict[Occupant, ModelAnswers]:
        """Return the models that gave any answer to test, each with a name that no other has."""
        models = {key: model for key, model in self._by_occupant.items() if model.answers}
        for occupant, distinction in distinctions(models).items():
            models[occupant].name = occupant.title
            if distinction:
                models[occupant].name += f" with {distinction}"
        return models


def sample(answers: list[Reasoned], size: int | None, seed: int) -> list[Reasoned]:
    """Return up to `size` answers drawn at random, in their order, or all if there is no `size`."""
    if size is None:
        return answers
    drawn = sorted(answers, key=lambda answer: answer.lot(seed))[:size]
    return sorted(drawn, key=lambda answer: (answer.run_number, answer.period, answer.seat))


def _answers_in(state: RunState, run_number: int) -> Iterator[tuple[Reasoned, Answer]]:
    """Yield a run's answers from period 2 on, period by period, apart from those of formulas."""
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
            if is_copied or not answer.forecasts or _is_formula(answer.model):
                continue
            reasoned = Reasoned(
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
            )
            yield reasoned, answer


def _is_formula(model: str) -> bool:
    """Return whether a seat is a rule or a stand-in, whose words this program wrote itself."""
    return model.removeprefix("data:").startswith("rule:") or is_stand_in(model)
