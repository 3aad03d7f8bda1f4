"""Draws one answer again under fresh seeds, and works out the price that each draw would make.

A draw takes the place of the seat's last attempt in the period, and the game judges it as it did
that attempt. Above a cap a rule is clipped, while a model is told of the cap and asked again, and
gets the cap itself once its attempts run out. A reply that cannot be read, or whose orders the
market refuses, ends its draw without a price.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from backends.protocol import (
    BackendError,
    ChatModel,
    Completion,
    Message,
    ModelProvider,
    Report,
    Request,
)
from market.asking.moment import Moment
from market.asking.recalled import Call, RecalledModel
from market.errors import BudgetReached, InputError, MarketStopped
from market.games.moves import Move, Order, OwnTrade
from market.play.seeds import call_seed
from market.prompts.reply_json import Unreadable
from market.prompts.tool_calls import read_call
from market.record.marks import Mark
from market.seats.kinds.model import BAD_ENDINGS, ModelSettings
from market.seats.tools.names import name_of
from market.seats.tools.setting import tools_of
from market.text import fingerprint

TOPIC = "draw"
USUAL_DRAWS = 12
MAX_DRAWS = 1000
DRAWS_AT_ONCE = 12
"""A local model decodes these in one batch. Each takes memory for its longest possible reply."""


@dataclass(frozen=True)
class Draw:
    """What the seat might have said."""

    number: int
    seed: int
    """The seed of its first attempt."""
    forecasts: tuple[float, ...] = ()
    """What the market would have taken. It is empty if the reply could not be read."""
    price: float | None = None
    """The price that the period would have had, if it has one and the market takes the draw."""
    justification: str = ""
    problem: str = ""
    """Why the market would not take it, in words that can follow "because"."""
    over_cap: float | None = None
    """What a model first forecast, if that was above the cap and so was not taken."""
    mark: Mark | None = None
    replies: tuple[Completion, ...] = ()
    orders: tuple[Order, ...] = ()
    is_refused: bool = False
    """Whether its `problem` is that the market refuses what it says, which could be read."""
    trade: OwnTrade | None = None
    """The seat's part of what would have changed hands at `price`, in a game with trade."""

    @property
    def move(self) -> Move:
        return Move(self.forecasts, self.orders)

    @property
    def is_taken(self) -> bool:
        return not self.problem

    @property
    def forecast(self) -> float | None:
        """The newest forecast. Period 1 may have another before it."""
        return self.forecasts[-1] if self.forecasts else None

    def went_without(self, setting: str) -> bool:
        """Return whether the model did not go by this setting, as Claude does not by a seed."""
        for reply in self.replies:
            if any(unhonoured.setting == setting for unhonoured in reply.unhonoured):
                return True
        return False


def ignores_the_seed(moment: Moment, draws: Sequence[Draw]) -> bool:
    """Return whether the seat's settings leave nothing to chance."""
    if isinstance(moment.settings, ModelSettings):
        temperature_took_effect = not any(draw.went_without("temperature") for draw in draws)
        return moment.settings.temperature == 0 and temperature_took_effect
    return moment.period > 1 and not moment.settings.is_random


class Redraws:
    """The draws of one answer. Draw 5 has the same seed however many are asked for."""

    def __init__(self, moment: Moment, folder: Path) -> None:
        moment.require_a_seat_to_ask()
        self.moment = moment
        self.model = RecalledModel(moment, folder) if moment.has_model else None
        self._finished: dict[int, Draw] = {}
        assert moment.rerun
        self._rerun = moment.rerun
        self._seen = moment.rerun.view_for_reading
        self._replies = moment.market.rules_of_game.replies
        self._load_from_journal()

    def draws(self, count: int = MAX_DRAWS) -> list[Draw]:
        """Return those of the first `count` draws that are finished, in order."""
        return [self._finished[number] for number in sorted(self._finished) if number <= count]

    def replies(self, count: int = MAX_DRAWS) -> list[Completion]:
        """Return the model's whole replies in those draws."""
        return [reply for draw in self.draws(count) for reply in draw.replies]

    def pending(self, count: int) -> list[Request]:
        """Return the next request of each of the first `count` draws that needs a model."""
        numbers = self._unfinished(count)
        if self.model is None:
            return []
        calls = [self._advance(number) for number in numbers]
        return [call.request for call in calls if call]

    async def draw(self, count: int, provider: ModelProvider, report: Report) -> list[Draw]:
        """Finish the first `count` draws, and return them.

        If the model fails or the budget runs out, the replies under way are saved first, and then
        `MarketStopped` is raised.
        """
        if self.model is None:
            await self._draw_instant_seat(self._unfinished(count), report)
        elif self.pending(count):
            with self.model.writing():
                await self._draw_model(self.model, count, provider, report)
        return self.draws(count)

    def _unfinished(self, count: int) -> list[int]:
        if not 1 <= count <= MAX_DRAWS:
            raise InputError(f"Ask for 1 to {MAX_DRAWS:,} draws, not {count:,}.")
        return [number for number in range(1, count + 1) if number not in self._finished]

    def _seed(self, number: int, attempt: int = 1) -> int:
        # No run has a period 0, so these are not the seeds of any run's attempts.
        return call_seed(self.moment.attempts[-1].seed, number, 0, attempt)

    def _finish(self, draw: Draw) -> None:
        clearing = self._rerun.clear_with(draw.move) if draw.is_taken else None
        if clearing:
            trade = clearing.trade.of_seat(self.moment.seat) if clearing.trade else None
            draw = replace(draw, price=clearing.price, trade=trade)
        self._finished[draw.number] = draw

    # Rules and stand-ins

    async def _draw_instant_seat(self, numbers: list[int], report: Report) -> None:
        # A stand-in's file can take a second to load.
        seat = await asyncio.to_thread(self.moment.take_instant_seat)
        for number in numbers:
            question = self.moment.question(self._seed(number))
            response = await seat.respond(question, report)
            verdict = self._rerun.judge(response.move)
            draw = Draw(
                number,
                question.seed,
                verdict.move.forecasts,
                orders=verdict.move.orders,
                justification=response.justification,
                mark=None if verdict.move == response.move else "clipped",
                problem=verdict.problem,
                is_refused=verdict.outcome != "accepted",
            )
            self._finish(draw)

    # Language models

    async def _draw_model(
        self, recalled: RecalledModel, count: int, provider: ModelProvider, report: Report
    ) -> None:
        requests = self.pending(count)  # another process may have drawn some meanwhile
        if not requests:
            return
        copies = min(len(requests), DRAWS_AT_ONCE)
        models = await recalled.open(provider, copies, report)
        errors: list[Exception] = []

        async def work_through(queue: Iterator[int], model: ChatModel) -> None:
            try:
                for number in queue:
                    call = self._advance(number)
                    while call and not errors:
                        await recalled.complete(model, call, report)
                        call = self._advance(number)
            except (BackendError, MarketStopped) as error:
                # Raising here would cancel the other tasks, and lose replies that are paid for.
                errors.append(error)

        # The tasks share one iterator, so each draw goes to whichever is free first.
        queue = iter(self._unfinished(count))
        async with asyncio.TaskGroup() as tasks:
            for model in models:
                tasks.create_task(work_through(queue, model))

        if errors and isinstance(errors[0], BudgetReached):
            raise recalled.meter.refusal()  # made anew, since other tasks have paid meanwhile
        if errors:
            raise MarketStopped(str(errors[0])) from errors[0]

    def _load_from_journal(self) -> None:
        if self.model is None:
            return
        for number in range(1, MAX_DRAWS + 1):
            if self.model.replies_to(self._key(number, attempt=1)):
                self._advance(number)

    def _advance(self, number: int) -> Call | None:
        """Follow a draw through the journal. Return the call that it lacks, or else finish it."""
        assert self.model
        cap = self.moment.market.cap
        draw = Draw(number, self._seed(number))
        for attempt in range(1, self._attempts_left + 1):
            replies = self.model.replies_to(self._key(number, attempt))
            if not replies:
                return self._call_for(number, attempt)
            draw = self._with_reply(draw, replies[0])
            if not draw.is_taken:
                self._finish(draw)
                return None
            verdict = self._rerun.judge(draw.move)
            if verdict.outcome != "over-cap":
                is_refused = verdict.outcome != "accepted"
                self._finish(replace(draw, problem=verdict.problem, is_refused=is_refused))
                return None
            if draw.over_cap is None:
                draw = replace(draw, over_cap=max(draw.forecasts))

        capped = tuple(min(forecast, cap) for forecast in draw.forecasts)
        self._finish(replace(draw, forecasts=capped, mark="capped"))
        return None

    def _with_reply(self, draw: Draw, reply: Completion) -> Draw:
        """Return the draw with what one more reply says, in place of what earlier ones said."""
        draw = replace(draw, forecasts=(), justification="", replies=(*draw.replies, reply))
        # A reply that did not end normally is never read, even if it holds a whole object.
        if reply.finish in BAD_ENDINGS:
            _, problem = BAD_ENDINGS[reply.finish]
            return replace(draw, problem=problem)
        tool_names = [name_of(tool) for tool in tools_of(self.moment.settings)]
        voice = self._seen.inbox.voice
        try:
            if tool_names and read_call(reply.text, tool_names, calls_left=1, voice=voice):
                return replace(draw, problem="it called a tool, and a draw runs none")
            move, justification = self._replies.read(reply.text, self._seen)
        except Unreadable as error:
            return replace(draw, problem=str(error))
        return replace(
            draw, forecasts=move.forecasts, orders=move.orders, justification=justification
        )

    @property
    def _attempts_left(self) -> int:
        """How many attempts the engine had left for the seat, counting the one that is redrawn."""
        round_size = self.moment.market.attempts
        earlier_attempts = len(self.moment.attempts) - 1
        return round_size - earlier_attempts % round_size

    def _key(self, number: int, attempt: int) -> str:
        """Return the name under which the journal files one attempt of a draw."""
        key = f"{TOPIC} {number}, attempt {attempt}"
        if attempt == 1:
            return key
        # A fork with another cap may have the very same answer, and so share this journal.
        contents = [message.content for message in self._messages_after_cap]
        return f"{key}, prompt {fingerprint(contents, length=16)}"

    def _call_for(self, number: int, attempt: int) -> Call:
        messages = self.moment.sent if attempt == 1 else self._messages_after_cap
        shape = self._replies.shape(self._seen)
        request = Request(messages=messages, seed=self._seed(number, attempt), shape=shape)
        return Call(self._key(number, attempt), TOPIC, str(number), request)

    @cached_property
    def _messages_after_cap(self) -> tuple[Message, ...]:
        """What the engine sends after a forecast above the cap: a note of it, and no correction."""
        moment = self.moment
        system, *remembered, question = moment.sent
        cap_note = moment.templates.render("cap", cap=moment.market.cap)
        if not system.content.endswith(cap_note):
            system = Message(role="system", content=f"{system.content}\n\n{cap_note}")
        if len(moment.attempts) > 1:
            correction = moment.templates.render("correction", problem=moment.attempts[-2].problem)
            content = question.content.removesuffix(f"\n\n{correction}")
            question = Message(role="user", content=content)
        if moment.tool_calls and not question.content.endswith(cap_note):
            question = Message(role="user", content=f"{question.content}\n\n{cap_note}")
        return (system, *remembered, question)
