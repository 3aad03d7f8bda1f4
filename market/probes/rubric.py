"""What a judge is asked about a justification: the paper's two questions, or a user's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from backends.protocol import Message, ReplyShape
from market.errors import InputError
from market.probes.interview import Query
from market.prompts.reader import TEXT_KEY, read_choice, read_flag
from market.prompts.templates import Templates
from market.text import abridged, comparable, composed, fingerprint, one_line

LABEL_KEY = "label"
"""The key of a judge's reply. It is also the topic, and the template, of a user's own question."""
FLAG_REPLY_SHAPE = ReplyShape(text_key=TEXT_KEY, flag_keys=(LABEL_KEY,))

DEFAULT_CHOICES = ("yes", "no")
MAX_CHOICES = 30
MAX_CHOICE_CHARS = 60
MAX_QUESTION_CHARS = 20_000


@dataclass(frozen=True)
class Rubric:
    """The topics on which justifications are labelled, and the labels that they can get."""

    journal_kind: str
    first_period_by_topic: Mapping[str, int]
    question: str = ""
    """The user's own question. The paper's are in the templates that are named after its topics."""
    choices: tuple[str, ...] = ()
    """The answers to the user's own question. Those to the paper's are true and false."""

    def topics_in(self, period: int) -> tuple[str, ...]:
        """Return the topics on which a justification of this period is judged."""
        return tuple(
            topic for topic, first in self.first_period_by_topic.items() if period >= first
        )

    def query(self, justification: str, topic: str, wording: Templates) -> Query:
        if not self.choices:
            message = Message(
                role="user", content=wording.render(topic, justification=justification)
            )
            read = partial(read_flag, key=LABEL_KEY)
            return Query(topic, (message,), FLAG_REPLY_SHAPE, read, about=text_hash(justification))
        quoted_choices = ", ".join(f'"{choice}"' for choice in self.choices)
        content = wording.render(
            topic, justification=justification, question=self.question, choices=quoted_choices
        )
        return choice_query(
            topic, Message(role="user", content=content), justification, self.choices
        )

    def wording_hash(self, wording: Templates) -> str:
        """Return a hash for the journal's name, so that labels of different wordings never mix."""
        texts = [wording.texts[topic] for topic in self.first_period_by_topic]
        if self.choices:
            texts += [self.question, *self.choices]
        return fingerprint(texts)


PAPER_RUBRIC = Rubric("labels", {"nonlinear": 4, "fundamental": 1})


def own_rubric(question: str, choices: Sequence[str]) -> Rubric:
    """Return the rubric for a user's question. Without `choices`, it is answered yes or no.

    Each of `choices` may list several, with commas.
    """
    question = composed("\n".join(line.rstrip() for line in question.strip().splitlines()))
    if not question:
        raise InputError("The question is empty. Write what the judge should say of each text.")
    if len(question) > MAX_QUESTION_CHARS:
        raise InputError(
            f"The question has {len(question):,} characters, and is sent with every justification. "
            f"Keep it under {MAX_QUESTION_CHARS:,}."
        )
    return Rubric("choices", {LABEL_KEY: 1}, question, _tidy_choices(choices or DEFAULT_CHOICES))


def _tidy_choices(written: Sequence[str]) -> tuple[str, ...]:
    choice_by_spelling: dict[str, str] = {}
    for part in ",".join(written).split(","):
        choice = composed(one_line(part)).strip(" \"'“”‘’")
        if not choice:
            continue
        if len(choice) > MAX_CHOICE_CHARS or '"' in choice or "\\" in choice:
            raise InputError(
                f"'{abridged(choice)}' cannot be a choice. Use up to {MAX_CHOICE_CHARS} characters "
                "with no quote or backslash, and explain the choices in the question."
            )
        if comparable(choice) in choice_by_spelling:
            raise InputError(f"The choice '{choice}' is given twice. Remove one.")
        choice_by_spelling[comparable(choice)] = choice
    if not 2 <= len(choice_by_spelling) <= MAX_CHOICES:
        raise InputError(
            f"Give 2 to {MAX_CHOICES} choices with commas between them, as in up,down,flat."
        )
    return tuple(choice_by_spelling.values())


def choice_query(
    topic: str, message: Message, justification: str, choices: tuple[str, ...]
) -> Query:
    """Return a question about a justification, whose answer is one of `choices`."""
    shape = ReplyShape(text_key=TEXT_KEY, choice_key=LABEL_KEY, choices=choices)
    read = partial(read_choice, key=LABEL_KEY, choices=choices)
    return Query(topic, (message,), shape, read, about=text_hash(justification))


def text_hash(justification: str) -> str:
    """Return the hash under which a journal files the labels of a justification."""
    return fingerprint(justification, length=32)
