"""Puts to one model, several at a time, the questions that its journal has not settled."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from backends.protocol import (
    BackendError,
    Booking,
    ChatModel,
    Fault,
    Message,
    ModelProvider,
    ReplyShape,
    Report,
    Request,
    Tariff,
    Update,
)
from market.errors import BudgetReached, MarketStopped
from market.play.cost import TERSE, WORDY, Estimate, Habits, require_prices, tokens_cost
from market.play.meter import Meter
from market.play.metered import MeteredModel
from market.play.open_calls import OpenCalls
from market.play.seeds import call_seed
from market.probes.journal import SUFFIX, Exchange, FailedCall, Journal
from market.prompts.reader import Unreadable
from market.record.state import Bill
from market.seats.kinds.model import BAD_ENDINGS, made_storable
from market.settings.plan import Plan
from market.text import fingerprint, slug

LANES = 6
"""Fixed, since a local model's text can depend on how many sequences share a batch."""

Value = bool | float | str


@dataclass(frozen=True)
class Query:
    topic: str
    messages: tuple[Message, ...]
    shape: ReplyShape | None
    read: Callable[[str], Value]
    """Raises `Unreadable`."""
    repeat: int = 0
    about: str = ""
    """What the question is about, for whoever looks for its answer without knowing its wording."""

    @cached_property
    def key(self) -> str:
        return fingerprint([message.content for message in self.messages], self.repeat, length=32)


class Interview:
    """The model, its sampling, the seed and the attempts are those of `plan`."""

    def __init__(
        self, plan: Plan, queries: Sequence[Query], folder: Path, kind: str, wording: str = ""
    ) -> None:
        self.plan = plan
        self.seat = plan.settings.model_seats[1]
        self.queries = list({query.key: query for query in queries}.values())
        setup = fingerprint(self.seat.treatment, plan.settings.seed, wording, length=8)
        self.journal = Journal(folder / f"{kind}-{slug(self.seat.short_name, 40)}-{setup}{SUFFIX}")
        self.journal.read()
        self.bill = Bill()
        """Of this process's own calls."""
        self.settled = 0
        self._stop: Exception | None = None
        self._open_calls = OpenCalls(self.journal.path)

    def attempts(self, query: Query) -> list[Exchange]:
        return self.journal.exchanges.get(query.key, [])

    def answer(self, query: Query) -> Exchange | None:
        return next((each for each in self.attempts(query) if not each.problem), None)

    @property
    def pending(self) -> list[Query]:
        return [query for query in self.queries if self._is_open(query)]

    def estimate(self, tariff: Tariff | None) -> Estimate:
        pending = self.pending
        if tariff is None:
            return Estimate(0, 0, min(len(pending), 1))
        low, high = (
            sum(self._cost(query, tariff, habits) for query in pending) for habits in (TERSE, WORDY)
        )
        return Estimate(low, high, 0)

    @property
    def earlier_bill(self) -> Bill:
        """What these questions have cost so far. A journal may hold other questions too."""
        keys = {query.key for query in self.queries}
        bills = [bill for key, bill in self.journal.bills.items() if key in keys]
        lost = [call for call in self._open_calls.left_over() if call.caller in keys]
        return sum([*bills, *(Bill.of(call.as_fault()) for call in lost)], Bill())

    async def conduct(self, provider: ModelProvider, meter: Meter, report: Report) -> None:
        """Raises `MarketStopped` if it cannot finish, once the replies under way are saved."""
        with self.journal.writing():
            for call in self._open_calls.left_over():
                self.journal.add(FailedCall(key=call.caller, fault=call.as_fault()))
            self._open_calls.clear()
            if not (pending := self.pending):
                return
            longest = max((query.messages for query in pending), key=_length)
            models = await provider.open([Booking(self.seat, longest, 0, report)] * LANES)
            if meter.budget:
                require_prices(self.plan.settings, {1: models[0].tariff})
            self.settled = len(self.queries) - len(pending)
            queue = iter(pending)
            async with asyncio.TaskGroup() as lanes:
                for model in models:
                    lanes.create_task(self._work(model, meter, queue, report))
        if isinstance(self._stop, BudgetReached):
            raise meter.refusal()  # other lanes may have paid since the first was refused
        if self._stop:
            raise MarketStopped(str(self._stop)) from self._stop

    def _is_open(self, query: Query) -> bool:
        return not self.answer(query) and len(self.attempts(query)) < self.plan.settings.attempts

    def _cost(self, query: Query, tariff: Tariff, habits: Habits) -> float:
        return tokens_cost(
            _length(query.messages) / habits.chars_per_token, self.seat, tariff, habits
        )

    async def _work(
        self, model: ChatModel, meter: Meter, queue: Iterator[Query], report: Report
    ) -> None:
        try:
            for query in queue:
                metered = MeteredModel(model, meter, self._open_calls, query.key)
                while self._is_open(query):
                    if self._stop:
                        return
                    await self._ask_and_record(metered, query, report)
                self.settled += 1
        except (BackendError, MarketStopped) as error:
            self._stop = self._stop or error

    async def _ask_and_record(self, model: ChatModel, query: Query, report: Report) -> None:
        def relay(update: Update) -> None:
            if isinstance(update, Fault) and update.cost != 0:
                self.bill += Bill.of(update)
                self.journal.add(FailedCall(key=query.key, fault=update))
            report(update)

        exchange = await self._ask(model, query, relay)
        self.bill += Bill.of(exchange.reply)
        self.journal.add(exchange)

    async def _ask(self, model: ChatModel, query: Query, report: Report) -> Exchange:
        earlier = self.attempts(query)
        messages = query.messages
        if earlier and query.shape:
            correction = self.plan.templates.render("correction", problem=earlier[-1].problem)
            messages = (
                *messages[:-1],
                Message(role="user", content=f"{messages[-1].content}\n\n{correction}"),
            )
        seed = call_seed(
            self.plan.settings.seed, int(query.key, 16), query.repeat, len(earlier) + 1
        )
        reply = made_storable(
            await model.complete(Request(messages=messages, seed=seed, shape=query.shape), report)
        )
        value = None
        problem = BAD_ENDINGS[reply.finish][1] if reply.finish in BAD_ENDINGS else ""
        try:
            value = None if problem else query.read(reply.text)
        except Unreadable as error:
            problem = str(error)
        return Exchange(
            key=query.key,
            topic=query.topic,
            about=query.about,
            attempt=len(earlier) + 1,
            seed=seed,
            problem=problem,
            value=value,
            settings=self.seat,
            identity=model.identity,
            messages=messages,
            reply=reply,
        )


def meter_for(interviews: Sequence[Interview]) -> Meter:
    """One meter for all of a command's interviews, whose plans have its budget in common."""
    earlier = sum((interview.earlier_bill for interview in interviews), Bill())
    return Meter(lambda: interviews[0].plan.settings.budget, earlier)


def _length(messages: Sequence[Message]) -> int:
    return sum(len(message.content) for message in messages)
