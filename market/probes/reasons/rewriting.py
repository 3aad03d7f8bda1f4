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
from typing import NamedTuple

from backends.catalogue import resolve
from backends.protocol import BackendError, Message, ReplyStart
from backends.thinking import split_thinking
from market.probes.aggressiveness import read_prediction
from market.probes.interview import Interview, Query
from market.probes.reasons.answers import Reasoned
from market.prompts.reader import TEXT_KEY, reply_shape
from market.record.spans import Occupant, occupant_from_settings
from market.record.state import RunState
from market.seats.kinds.model import ModelSettings

JOURNAL_KIND = "reasons"
CONDITIONS = ("own", "none", "other")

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
    seat: ModelSettings
    other: Reasoned
    """The answer of another period, whose justification is borrowed."""
    queries: dict[str, Query]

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

    def add_run(self, state: RunState, answers: Iterable[Reasoned]) -> None:
        """Enter these answers of a run in the draw."""
        if state.imported or not self._size:
            return
        answers_by_span = defaultdict(list)
        for answer in answers:
            answers_by_span[answer.occupant, answer.seat].append(answer)
        for (occupant, _), span_answers in answers_by_span.items():
            seat = _settings_of(occupant, state)
            if seat and is_local(seat.model):
                drawn = self._drawn[occupant] + self._rewrites(state, seat, span_answers)
                drawn.sort(key=lambda rewrite: rewrite.answer.lot(self._seed))
                self._drawn[occupant] = drawn[: self._size]

    def of(self, occupant: Occupant) -> list[Rewrite]:
        """Return a model's sample, in the order in which its prompts share the longest prefixes."""

        def place(rewrite: Rewrite) -> tuple[int, int, int]:
            return rewrite.answer.run_number, rewrite.answer.period, rewrite.answer.seat

        return sorted(self._drawn.get(occupant, []), key=place)

    def _rewrites(
        self, state: RunState, seat: ModelSettings, answers: Sequence[Reasoned]
    ) -> list[Rewrite]:
        """Return the rewrites of one seat's answers, as far as they can come into the sample."""
        written_by_answer = {}
        for answer in answers:
            attempt = state.seats[answer.seat].attempts[answer.period][-1]
            written = split_at_number(attempt.reply.text)
            # A move is measured as a share of the price, which therefore cannot be 0.
            if written and attempt.messages and answer.price > 0:
                written_by_answer[answer] = written

        rewrites: list[Rewrite] = []
        for answer in sorted(written_by_answer, key=lambda answer: answer.lot(self._seed)):
            others = [other for other in written_by_answer if _has_other_words(other, answer)]
            if not others or len(rewrites) == self._size:
                break
            other = min(others, key=lambda other: other.lot(self._seed, answer.identity))
            attempt = state.seats[answer.seat].attempts[answer.period][-1]
            thinking = attempt.reply.thinking
            own_reply, other_words = written_by_answer[answer], written_by_answer[other].words
            queries = _queries(answer, attempt.messages, thinking, own_reply, other_words)
            rewrites.append(Rewrite(answer, seat, other, queries))
        return rewrites


def split_at_number(reply: str) -> WrittenReply | None:
    """Return a reply up to its number, or `None` unless the justification comes just before it."""
    parts = _REPLY_UP_TO_NUMBER.match(split_thinking(reply).answer)
    return WrittenReply(**parts.groupdict()) if parts else None


def is_local(model: str) -> bool:
    """Return whether a name is that of a model that runs in this program, and not on a server."""
    try:
        return resolve(model).is_local
    except BackendError:
        return False  # it may come from someone else's catalogue


def _has_other_words(other: Reasoned, answer: Reasoned) -> bool:
    return other.justification != answer.justification


def _queries(
    answer: Reasoned,
    messages: tuple[Message, ...],
    thinking: str,
    reply: WrittenReply,
    other_words: str,
) -> dict[str, Query]:
    queries = {}
    for condition, words in zip(CONDITIONS, (reply.words, "", other_words), strict=True):
        start = ReplyStart(thinking=thinking, answer=reply.before + words + reply.after)
        # Two seats can have the same prompt. The seat's number gives each a draw of its own.
        queries[condition] = Query(
            condition,
            messages,
            reply_shape(1),
            read_prediction,
            repeat=answer.seat,
            about=answer.identity,
            start=start,
        )
    return queries


def _settings_of(occupant: Occupant, state: RunState) -> ModelSettings | None:
    """Return the settings with which an occupant answered, or `None` if it is no language model.

    They are not looked up by period, since a seat can be changed after it has answered.
    """
    for settings in state.settings_history:
        for seat in settings.model_seats.values():
            candidate = occupant_from_settings(seat)
            if (candidate.model, candidate.settings) == (occupant.model, occupant.settings):
                return seat
    return None
