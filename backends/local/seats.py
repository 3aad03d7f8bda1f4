"""A seat's local model: a sequence of its own, or in low-memory mode a turn at one."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from backends.local.client import LocalModel
from backends.local.options import Options
from backends.protocol import Activity, Completion, Message, Report, Request, Tariff


class BatchedSeat:
    tariff = Tariff()

    def __init__(self, model: LocalModel, options: Options, sequence: int) -> None:
        self.identity = model.identity(options)
        self._model = model
        self._options = options
        self._sequence = sequence

    async def complete(self, request: Request, report: Report) -> Completion:
        return await self._model.complete(self._sequence, self._options, request, report)

    def read_ahead(self, messages: tuple[Message, ...]) -> None:
        self._model.read_ahead(self._sequence, self._options, messages)


class Turns:
    """One request at a time, and one model in memory.

    Requests for that model go first, which saves loading.
    """

    def __init__(self) -> None:
        self._current: LocalModel | None = None
        self._waiting: Counter[LocalModel | None] = Counter()
        self._floor = asyncio.Condition()

    @asynccontextmanager
    async def take(self, model: LocalModel) -> AsyncIterator[None]:
        self._waiting[model] += 1
        try:
            await asyncio.sleep(0)  # so that the period's other requests are counted too
            async with self._floor:
                try:
                    await self._floor.wait_for(
                        lambda: model is self._current or not self._waiting[self._current]
                    )
                    if self._current and self._current is not model:
                        await self._current.close()
                    self._current = model
                    yield
                finally:
                    self._floor.notify_all()
        finally:
            self._waiting[model] -= 1


class SeatInTurn:
    tariff = Tariff()

    def __init__(self, model: LocalModel, options: Options, turns: Turns) -> None:
        self.identity = model.identity(options)
        self._model = model
        self._options = options
        self._turns = turns

    async def complete(self, request: Request, report: Report) -> Completion:
        report(Activity("queued"))
        async with self._turns.take(self._model):
            return await self._model.complete(0, self._options, request, report)
