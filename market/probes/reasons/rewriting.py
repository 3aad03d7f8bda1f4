"""Has a local model write a forecast again, after its own justification and after other words.

The model gets the very prompt that the seat had, and any thinking that it did. Its reply is begun
for it, up to where the number comes:

    own     {"justification": "The rise will go on.", "prediction":
    none    {"justification": "", "prediction":
    other   {"justification": "Prices are levelling off.", "prediction":

The third has the same seat's words from another period. The first shows how far the number moves by
chance alone. If the words make no difference, it moves no further after the other two.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from backends.protocol import ReplyStart
from backends.thinking import split_thinking
from market.probes.aggressiveness import read_prediction
from market.probes.interview import Interview, Query
from market.probes.reasons.answers import MIN_ANSWERS, Reasoned
from market.probes.recorded_sampling import LOCAL_BACKEND, with_recorded_sampling
from market.prompts.reader import TEXT_KEY, reply_shape
from market.prompts.talk import Voice
from market.record.entries import Attempt
from market.record.spans import Occupant
from market.record.state import RunState
from market.seats.kinds.model import ModelSettings

JOURNAL_KIND = "reasons"
CONDITIONS = ("own", "none", "other")

NO_PROMPTS = "exports and outside data do not hold the prompts, so name the run files"
NOT_A_MODEL = "it is no language model"
NOT_LOCAL = "only a local model can be made to carry on a reply, and this one is on a server"
TOO_FEW_REPLIES = (
    f"fewer than {MIN_ANSWERS} of its replies have a justification just before the number, and "
    "different words in another period"
)

# The words are matched as the model wrote them, escapes and all, so that they go back unchanged.
_REPLY_UP_TO_NUMBER = re.compile(
    rf'(?P<before>[^{{]*\{{\s*"{TEXT_KEY}"\s*:\s*")'
    r'(?P<words>(?:[^"\\]|\\.)*+)'
    r'(?P<after>"\s*,\s*"prediction"\s*:)',
    re.S | re.I,
)


class WrittenReply(NamedTuple):
    """A reply up to its number, in three parts, of which the middle one is the justification."""

    before: str
    words: str
    after: str


@dataclass(frozen=True)
class Rewrite:
    """One answer, with the question that has its number written again under each condition."""

    answer: Reasoned
    other: Reasoned
    """The answer of another period, whose justification is borrowed."""
    queries: dict[str, Query]
    has_thinking: bool

    def numbers(self, interview: Interview) -> dict[str, float]:
        """Return the number that the model wrote under each condition, if it wrote one."""
        numbers = {}
        for condition, query in self.queries.items():
            exchange = interview.answer(query)
            if exchange is not None and exchange.value is not None:
                numbers[condition] = float(exchange.value)
        return numbers


class RewriteSample:
    """Draws up to `size` answers of each local model, from runs that it is given one at a time.

    It keeps only the prompts of the answers drawn so far, since those of a study can fill memory.
    """

    def __init__(self, size: int, seed: int) -> None:
        self._size = size
        self._seed = seed
        self._drawn: dict[Occupant, list[Rewrite]] = defaultdict(list)
        self._obstacles: dict[Occupant, str] = {}
        self.seats: dict[Occupant, ModelSettings] = {}
        """The settings with which each local model answered."""

    def add_run(self, state: RunState, answers: Iterable[Reasoned]) -> None:
        """Enter these answers of a run in the draw."""
        answers_by_span = defaultdict(list)
        for answer in answers:
            answers_by_span[answer.occupant, answer.seat].append(answer)
        for (occupant, seat_number), span_answers in answers_by_span.items():
            if state.imported:
                self._obstacles[occupant] = NO_PROMPTS
                continue
            market, identity = state.seats[seat_number].conditions[span_answers[0].period]
            seat = market.seat(seat_number)
            if not isinstance(seat, ModelSettings):
                self._obstacles[occupant] = NOT_A_MODEL
            elif identity.get("backend") != LOCAL_BACKEND:
                self._obstacles[occupant] = NOT_LOCAL
            else:
                self.seats[occupant] = with_recorded_sampling(seat, identity)
                drawn = self._drawn[occupant] + self._rewrites(state, span_answers)
                drawn.sort(key=lambda rewrite: rewrite.answer.lot(self._seed))
                self._drawn[occupant] = drawn[: self._size]

    def of(self, occupant: Occupant) -> list[Rewrite]:
        """Return a model's sample, in the order in which its prompts share the longest prefixes."""
        return sorted(self._drawn[occupant], key=lambda rewrite: rewrite.answer.place)

    def obstacle(self, occupant: Occupant) -> str:
        """Return why a model's numbers cannot be written again, or "" if they can."""
        if occupant not in self.seats:
            return self._obstacles[occupant]
        return TOO_FEW_REPLIES if len(self._drawn[occupant]) < MIN_ANSWERS else ""

    def _rewrites(self, state: RunState, answers: Sequence[Reasoned]) -> list[Rewrite]:
        """Return the rewrites of one seat's answers, as far as they can come into the sample."""
        written_by_answer = {}
        for answer in answers:
            written = split_at_number(_accepted_attempt(state, answer).reply.text)
            # A move is measured as a share of the price, which therefore cannot be 0.
            if written and answer.price > 0:
                written_by_answer[answer] = written

        rewrites = []
        drawn = sorted(written_by_answer, key=lambda answer: answer.lot(self._seed))[: self._size]
        for answer in drawn:
            others = [other for other in written_by_answer if _has_other_words(other, answer)]
            if not others:
                break
            other = min(others, key=lambda other: other.lot(self._seed, answer.identity))
            attempt = _accepted_attempt(state, answer)
            own_reply, other_words = written_by_answer[answer], written_by_answer[other].words
            voice = state.seats[answer.seat].conditions[answer.period].settings.voice(answer.seat)
            queries = _queries(answer, attempt, own_reply, other_words, voice)
            rewrites.append(Rewrite(answer, other, queries, bool(attempt.reply.thinking)))
        return rewrites


def split_at_number(reply: str) -> WrittenReply | None:
    """Return a reply up to its number, or `None` unless the justification comes just before it."""
    parts = _REPLY_UP_TO_NUMBER.match(split_thinking(reply).answer)
    return WrittenReply(**parts.groupdict()) if parts else None


def _accepted_attempt(state: RunState, answer: Reasoned) -> Attempt:
    return state.seats[answer.seat].attempts[answer.period][-1]


def _has_other_words(other: Reasoned, answer: Reasoned) -> bool:
    return other.justification != answer.justification


def _queries(
    answer: Reasoned, attempt: Attempt, reply: WrittenReply, other_words: str, voice: Voice
) -> dict[str, Query]:
    queries = {}
    for condition, words in zip(CONDITIONS, (reply.words, "", other_words), strict=True):
        begun_answer = reply.before + words + reply.after
        # Two seats can have the same prompt. The seat's number gives each a draw of its own.
        queries[condition] = Query(
            condition,
            attempt.messages,
            reply_shape(1, voice),
            partial(read_prediction, voice=voice),
            repeat=answer.seat,
            about=answer.identity,
            start=ReplyStart(thinking=attempt.reply.thinking, answer=begun_answer),
        )
    return queries
