"""Asks one model a list of questions, several at a time, and stores every reply in a journal.

A question that the journal has already settled is not asked again, so an interrupted interview
carries on where it stopped.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from backends.protocol import (
    BackendError,
    Booking,
    ChatModel,
    Completion,
    Fault,
    Message,
    ModelProvider,
    ReplyShape,
    ReplyStart,
    Report,
    Request,
    Tariff,
    Update,
)
from market.errors import BudgetReached, MarketStopped
from market.play.charges import max_cost
from market.play.cost import (
    TERSE,
    WORDY,
    CostEstimate,
    TokenAssumptions,
    require_prices,
    tokens_cost,
)
from market.play.meter import Meter
from market.play.metered import MeteredModel
from market.play.open_calls import OpenCalls
from market.play.seeds import call_seed
from market.probes.journal import JOURNAL_SUFFIX, Exchange, FailedCall, Journal
from market.prompts.reply_json import Unreadable
from market.record.bill import Bill
from market.seats.kinds.model import BAD_ENDINGS, with_storable_text
from market.settings.plan import Plan
from market.text import fingerprint, slug

CONCURRENT_QUERIES = 6
"""This is fixed, because a local model's text can depend on how many sequences share a batch."""

Value = bool | float | str


@dataclass(frozen=True)
class Query:
    """One question for a model, and how to read its reply."""

    topic: str
    messages: tuple[Message, ...]
    shape: ReplyShape | None
    """The JSON object that is asked for, or `None` for free text."""
    read: Callable[[str], Value]
    """Returns the answer in a reply's text, or raises `Unreadable`."""
    repeat: int = 0
    """Tells apart the copies of a question that is asked several times."""
    about: str = ""
    """Identifies the question's subject, so that its answer can be found without the prompt."""
    start: ReplyStart | None = None
    """The first part of the reply, for a local model to carry on from."""

    @cached_property
    def key(self) -> str:
        """The hash under which the journal files this question."""
        texts = [message.content for message in self.messages]
        if self.start:
            texts += [self.start.thinking, self.start.answer]
        return fingerprint(texts, self.repeat, length=32)


class Interview:
    """The questions for one model, and the journal of its replies.

    The model, its sampling, the seed and the number of attempts come from `plan`, which is a market
    with one seat. The journal's name starts with `kind`, and ends with a hash of the seat's
    treatment, the seed and `wording`. A change to any of those therefore starts a new journal.
    """

    def __init__(
        self, plan: Plan, queries: Sequence[Query], folder: Path, kind: str, wording: str = ""
    ) -> None:
        self.plan = plan
        self.seat = plan.settings.model_seats[1]
        query_by_key = {query.key: query for query in queries}
        self.queries = list(query_by_key.values())

        setup_hash = fingerprint(self.seat.treatment, plan.settings.seed, wording, length=8)
        file_name = f"{kind}-{slug(self.seat.short_name, 40)}-{setup_hash}{JOURNAL_SUFFIX}"
        self.journal = Journal(folder / file_name)
        self.journal.read()

        self.bill = Bill()
        """What this process's own calls have cost."""
        self.settled = 0
        """How many questions are answered or out of attempts. `conduct` keeps it up to date."""
        self._first_error: Exception | None = None
        self._open_calls = OpenCalls(self.journal.path)

    def attempts(self, query: Query) -> list[Exchange]:
        return self.journal.exchanges.get(query.key, [])

    def answer(self, query: Query) -> Exchange | None:
        """Return the accepted attempt at a question, or `None` if there is none."""
        for attempt in self.attempts(query):
            if not attempt.problem:
                return attempt
        return None

    @property
    def pending(self) -> list[Query]:
        """The questions that have no answer yet, and still have attempts left."""
        return [query for query in self.queries if self._is_pending(query)]

    def estimate(self, tariff: Tariff | None) -> CostEstimate:
        """Return the cost of asking each pending question once, for a terse and a wordy model."""
        pending = self.pending
        if tariff is None:
            unpriced_seats = 1 if pending else 0
            return CostEstimate(0, 0, unpriced_seats)
        low = sum(self._estimate_query(query, tariff, TERSE) for query in pending)
        high = sum(self._estimate_query(query, tariff, WORDY) for query in pending)
        return CostEstimate(low, high, 0)

    def dearest_call(self, tariff: Tariff) -> float:
        """Return the most that one pending question could cost, with the longest possible reply."""
        requests = [Request(messages=query.messages, seed=0) for query in self.pending]
        return max((max_cost(request, tariff) for request in requests), default=0)

    @property
    def earlier_bill(self) -> Bill:
        """What these questions have cost so far, including any calls that a crash cut short."""
        # The journal may hold other questions too, and they do not count.
        keys = {query.key for query in self.queries}
        total = Bill()
        for key, bill in self.journal.bills.items():
            if key in keys:
                total += bill
        for call in self._open_calls.left_over():
            if call.caller in keys:
                total += Bill.of(call.as_fault())
        return total

    async def conduct(self, provider: ModelProvider, meter: Meter, report: Report) -> None:
        """Ask all pending questions.

        If a model fails or the budget runs out, the replies under way are saved first, and then
        `MarketStopped` is raised.
        """
        with self.journal.writing():
            self.journal.add_lost_calls(self._open_calls)

            pending = self.pending
            if not pending:
                return
            longest = max(map(_all_that_is_read, pending), key=_character_count)
            booking = Booking(self.seat, longest, 0, report)
            models = await provider.open([booking] * CONCURRENT_QUERIES)
            if meter.budget:
                require_prices(self.plan.settings, {1: models[0].tariff})

            # The tasks share one iterator, so each question goes to whichever is free first.
            self.settled = len(self.queries) - len(pending)
            queue = iter(pending)
            async with asyncio.TaskGroup() as tasks:
                for model in models:
                    tasks.create_task(self._work_through(queue, model, meter, report))

        if isinstance(self._first_error, BudgetReached):
            # The error is built anew, since other tasks may have spent more after it was raised.
            raise meter.refusal()
        if self._first_error:
            raise MarketStopped(str(self._first_error)) from self._first_error

    def _is_pending(self, query: Query) -> bool:
        return not self.answer(query) and len(self.attempts(query)) < self.plan.settings.attempts

    def _estimate_query(self, query: Query, tariff: Tariff, habits: TokenAssumptions) -> float:
        prompt_tokens = _character_count(query.messages) / habits.chars_per_token
        return tokens_cost(prompt_tokens, self.seat, tariff, habits)

    async def _work_through(
        self, queue: Iterator[Query], model: ChatModel, meter: Meter, report: Report
    ) -> None:
        """Settle questions from the queue until it is empty, or until any task has failed."""
        try:
            for query in queue:
                metered = MeteredModel(model, meter, self._open_calls, query.key)
                while self._is_pending(query):
                    if self._first_error:
                        return
                    await self._ask_and_record(metered, query, report)
                self.settled += 1
        except (BackendError, MarketStopped) as error:
            # Raising here would cancel the other tasks, and lose replies that are being paid for.
            if self._first_error is None:
                self._first_error = error

    async def _ask_and_record(self, model: ChatModel, query: Query, report: Report) -> None:
        def record_and_report(update: Update) -> None:
            # A failed call is kept unless it is known to be free. An unknown cost is `None`.
            if isinstance(update, Fault) and update.cost != 0:
                self.bill += Bill.of(update)
                self.journal.add(FailedCall(key=query.key, fault=update))
            report(update)

        exchange = await self._ask(model, query, record_and_report)
        self.bill += Bill.of(exchange.reply)
        self.journal.add(exchange)

    async def _ask(self, model: ChatModel, query: Query, report: Report) -> Exchange:
        """Make the next attempt at a question."""
        attempt_number = len(self.attempts(query)) + 1
        messages = self._next_messages(query)
        # The question's key and repeat take the places of a market's seat and period.
        seed = call_seed(self.plan.settings.seed, int(query.key, 16), query.repeat, attempt_number)
        request = Request(messages=messages, seed=seed, shape=query.shape, start=query.start)
        reply = with_storable_text(await model.complete(request, report))
        value, problem = _read_answer(query, reply)
        return Exchange(
            key=query.key,
            topic=query.topic,
            about=query.about,
            attempt=attempt_number,
            seed=seed,
            problem=problem,
            value=value,
            settings=self.seat,
            identity=model.identity,
            messages=messages,
            reply=reply,
        )

    def _next_messages(self, query: Query) -> tuple[Message, ...]:
        """Return the question, with a correction appended if an earlier attempt was rejected."""
        earlier_attempts = self.attempts(query)
        # The correction asks for JSON again, so it does not suit a free-text question. A reply that
        # is carried on must keep the prompt to which it was begun.
        if not earlier_attempts or not query.shape or query.start:
            return query.messages
        correction = self.plan.templates.render("correction", problem=earlier_attempts[-1].problem)
        *opening, question = query.messages
        return (*opening, Message(role="user", content=f"{question.content}\n\n{correction}"))


def meter_for(interviews: Sequence[Interview], budget: float | None = None) -> Meter:
    """Return one meter for all of a command's interviews, already charged with their earlier cost.

    Without a `budget` it keeps that of their plans, which all have the command's.
    """
    earlier = sum((interview.earlier_bill for interview in interviews), Bill())
    return Meter(lambda: budget or interviews[0].plan.settings.budget, earlier)


def _read_answer(query: Query, reply: Completion) -> tuple[Value | None, str]:
    """Return the answer in a reply and "", or else `None` and why the reply is rejected."""
    if reply.finish in BAD_ENDINGS:
        return None, BAD_ENDINGS[reply.finish][1]
    try:
        return query.read(reply.text), ""
    except Unreadable as error:
        return None, str(error)


def _all_that_is_read(query: Query) -> tuple[Message, ...]:
    """Return messages as long as a question's prompt together with the start of its reply."""
    if not query.start:
        return query.messages
    *opening, question = query.messages
    content = question.content + query.start.thinking + query.start.answer
    return (*opening, Message(role=question.role, content=content))


def _character_count(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages)
