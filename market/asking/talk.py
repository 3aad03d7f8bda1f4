"""A conversation with a seat, which carries on from one of its answers.

    system, user, ...   the very messages that the seat was sent
    assistant           its own reply
    user                the first question
    assistant, user     its answer, the next question, and so on

The seat is shown nothing else, so it knows neither that period's price nor any later one.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from backends.protocol import Completion, Finish, Message, ModelProvider, Report, Request
from backends.thinking import split_thinking, strip_marks
from market.asking.moment import Moment
from market.asking.presenters import presenter_of
from market.asking.recalled import Call, RecalledModel
from market.errors import InputError
from market.play.seeds import call_seed
from market.text import fingerprint, storable

TOPIC = "question"
MAX_QUESTION_CHARS = 20_000
PLAIN_WORDS = "Answer in plain words, not in JSON."
"""This follows each question, since the seat's instructions tell it to reply only in JSON."""
SPARE_TOKENS = 2048
"""Room for several turns. A KV cache that has to grow reads the whole prompt again."""
TYPICAL_ANSWER = "word " * 200
"""Stands in for an answer that is not written yet, when later questions are priced."""

ENDINGS: dict[Finish, str] = {
    "length": "The answer was cut off at the seat's max_tokens.",
    "refusal": "The model refused to answer.",
    "blocked": "A content filter blocked the answer.",
    "broken": "The answer did not end normally.",
}


def ready_questions(moment: Moment) -> list[str]:
    """Return a few questions that suit the seat's economy."""
    return presenter_of(moment).ready_questions()


@dataclass(frozen=True)
class Turn:
    """A question, and the seat's answer to it."""

    question: str
    answer: str
    thinking: str = ""
    reply: Completion | None = None
    """The model's whole reply. It is `None` if the seat has no model to ask."""
    from_journal: bool = False
    """Whether it had been asked before, and so cost nothing this time."""

    @property
    def problem(self) -> str:
        """A sentence on why the answer is missing or incomplete, or "" if it is whole."""
        if self.reply and self.reply.finish in ENDINGS:
            return ENDINGS[self.reply.finish]
        return "" if self.answer else "The model wrote no answer."


class Talk:
    """The questions that one seat has been asked about one answer, each knowing those before it.

    A rule or a stand-in answers every question with its arithmetic. For any other seat that is no
    language model, this raises `InputError`. With `verbatim`, questions go without `PLAIN_WORDS`.
    """

    def __init__(self, moment: Moment, folder: Path, *, verbatim: bool = False) -> None:
        moment.require_a_seat_to_ask()
        if moment.has_model and not moment.reply.strip():
            # Servers refuse a conversation that holds an empty turn.
            raise InputError(
                f"{moment.heading} wrote no reply, so there is no conversation to carry on. "
                "Choose another period."
            )
        self.moment = moment
        self.turns: list[Turn] = []
        self.model = RecalledModel(moment, folder) if moment.has_model else None
        self._verbatim = verbatim

    @property
    def replies(self) -> list[Completion]:
        """The model's whole replies, in the order of the turns."""
        return [turn.reply for turn in self.turns if turn.reply]

    def pending(self, questions: Sequence[str]) -> list[Request]:
        """Return roughly the requests that asking these questions next would send."""
        cleaned_questions = [_cleaned(question) for question in questions]
        if self.model is None:
            return []
        turns = list(self.turns)
        requests = []
        for question in cleaned_questions:
            turn = self._stored_turn(turns, question)
            if turn is None:
                requests.append(self._call_for(turns, question).request)
                turn = Turn(question, TYPICAL_ANSWER)
            turns.append(turn)
        return requests

    async def ask(self, question: str, provider: ModelProvider, report: Report) -> Turn:
        """Add a turn. Its answer streams through `report`, unless the journal has it."""
        question = _cleaned(question)
        if self.model is None:
            # A stand-in's file can take a second to load.
            turn = Turn(question, await asyncio.to_thread(presenter_of(self.moment).working))
        else:
            turn = self._stored_turn(self.turns, question) or await self._ask_the_model(
                self.model, question, provider, report
            )
        self.turns.append(turn)
        return turn

    def carry_on_from_journal(self) -> None:
        """Restore the turns that led to the journal's newest answer."""
        if self.model is None:
            return
        # The journal is in the order of asking, so each turn comes after the one that it follows.
        conversations: list[list[Turn]] = [[]]
        for key, exchanges in self.model.journal.exchanges.items():
            if exchanges[-1].topic != TOPIC:
                continue
            question = exchanges[-1].about
            for earlier_turns in reversed(conversations):
                if self._key_for(earlier_turns, question) == key:
                    turn = self._stored_turn(earlier_turns, question)
                    if turn:
                        conversations.append([*earlier_turns, turn])
                    break
        self.turns = conversations[-1]

    async def _ask_the_model(
        self, recalled: RecalledModel, question: str, provider: ModelProvider, report: Report
    ) -> Turn:
        with recalled.writing():
            # Another process may have asked the same since the journal was last read.
            stored_turn = self._stored_turn(self.turns, question)
            if stored_turn:
                return stored_turn
            call = self._call_for(self.turns, question)
            [model] = await recalled.open(provider, 1, report, SPARE_TOKENS)
            reply = await recalled.complete(model, call, report)
        return _turn_of(question, reply, from_journal=False)

    def _stored_turn(self, earlier_turns: Sequence[Turn], question: str) -> Turn | None:
        """Return the journal's answer. An empty one does not count, so it can be asked again."""
        assert self.model
        for reply in self.model.replies_to(self._key_for(earlier_turns, question)):
            turn = _turn_of(question, reply, from_journal=True)
            if turn.answer:
                return turn
        return None

    def _call_for(self, earlier_turns: Sequence[Turn], question: str) -> Call:
        assert self.model
        key = self._key_for(earlier_turns, question)
        attempt_number = len(self.model.replies_to(key)) + 1
        # The seed of the seat's answer and the question's key take the places of a run and a seat.
        seed = call_seed(self.moment.attempts[-1].seed, int(key, 16), 0, attempt_number)
        messages = (
            *self.moment.sent,
            Message(role="assistant", content=self.moment.reply),
            *self._later_messages(earlier_turns, question),
        )
        return Call(key, TOPIC, question, Request(messages=messages, seed=seed))

    def _key_for(self, earlier_turns: Sequence[Turn], question: str) -> str:
        messages = self._later_messages(earlier_turns, question)
        return fingerprint(TOPIC, [message.content for message in messages], length=32)

    def _later_messages(self, earlier_turns: Sequence[Turn], question: str) -> list[Message]:
        """Return the messages that follow the seat's own reply."""
        messages = []
        for turn in earlier_turns:
            if turn.answer:  # servers refuse an empty turn
                messages.append(self._as_message(turn.question))
                messages.append(Message(role="assistant", content=turn.answer))
        return [*messages, self._as_message(question)]

    def _as_message(self, question: str) -> Message:
        content = question if self._verbatim else f"{question}\n\n{PLAIN_WORDS}"
        return Message(role="user", content=content)


def _turn_of(question: str, reply: Completion, *, from_journal: bool) -> Turn:
    parts = split_thinking(reply.text)
    thinking = strip_marks(reply.thinking + parts.thinking)
    return Turn(question, parts.answer.strip(), thinking, reply, from_journal)


def _cleaned(question: str) -> str:
    """Return a question as it is sent. Raises `InputError` if it is empty or too long."""
    if len(question) > MAX_QUESTION_CHARS:
        raise InputError(f"A question may have {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    if not question.strip():
        raise InputError('The question is empty. Ask something, such as "Why that number?"')
    return storable(question.strip())
