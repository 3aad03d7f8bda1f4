"""The two kinds of `ChatModel` through which a seat uses a local model.

A `BatchedSeat` is the usual kind: its replies are decoded in one batch with the other seats'. A
`LowMemorySeat` waits until it has the machine to itself.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from backends.local.client import LocalModel
from backends.local.options import Options
from backends.protocol import Activity, Completion, Identity, Message, Report, Request, Tariff


class BatchedSeat:
    """A seat that always uses one sequence of its model's KV cache.

    In a very large market several seats have the same sequence, and take turns by its lock.
    """

    tariff = Tariff()

    def __init__(
        self,
        model: LocalModel,
        options: Options,
        identity: Identity,
        sequence: int,
        sequence_lock: asyncio.Lock,
        *,
        reads_ahead: bool,
    ) -> None:
        self.identity = identity
        self._model = model
        self._options = options
        self._sequence = sequence
        self._sequence_lock = sequence_lock
        self._reads_ahead = reads_ahead

    async def complete(self, request: Request, report: Report) -> Completion:
        if self._sequence_lock.locked():
            report(Activity("queued"))
        async with self._sequence_lock:
            return await self._model.complete(self._sequence, self._options, request, report)

    def read_ahead(self, messages: tuple[Message, ...]) -> None:
        if self._reads_ahead:
            self._model.read_ahead(self._sequence, self._options, messages)


def batched_seats(model: LocalModel, seat_options: list[Options], lane: int) -> list[BatchedSeat]:
    """Return the seats that one market has on a loaded model, one for each of `seat_options`.

    Markets that run at once each have a `lane`, which is their own block of the model's sequences.
    A seat keeps its sequence for good, because a row's place in a batch may change its rounding.
    """
    sequences_per_lane = model.footprint.sequences
    locks = [asyncio.Lock() for _ in range(sequences_per_lane)]
    seats = []
    for index, options in enumerate(seat_options):
        slot = index % sequences_per_lane
        seat = BatchedSeat(
            model,
            options,
            identity=model.identity(options, len(seat_options)),
            sequence=lane * sequences_per_lane + slot,
            sequence_lock=locks[slot],
            # A sequence holds one prompt, so only the first of the seats that share it reads ahead.
            reads_ahead=index < sequences_per_lane,
        )
        seats.append(seat)
    return seats


class LowMemoryQueue:
    """Lets one request run at a time, and keeps one model in memory at a time.

    Requests for the model that is loaded go first, so that models are swapped as seldom as can be.
    """

    def __init__(self) -> None:
        self._current_model: LocalModel | None = None
        self._request_counts: Counter[LocalModel | None] = Counter()
        """The number of waiting or running requests for each model."""
        self._condition = asyncio.Condition()

    @asynccontextmanager
    async def turn_for(self, model: LocalModel) -> AsyncIterator[None]:
        """Wait for a turn with `model`, and hold it for the block. Any other model is unloaded."""

        def may_go_next() -> bool:
            is_current_model_idle = self._request_counts[self._current_model] == 0
            return model is self._current_model or is_current_model_idle

        self._request_counts[model] += 1
        try:
            await asyncio.sleep(0)  # lets the period's other requests be counted first
            # The condition's lock stays held during the block, which keeps other requests out.
            async with self._condition:
                try:
                    await self._condition.wait_for(may_go_next)
                    if self._current_model and self._current_model is not model:
                        await self._current_model.close()
                    self._current_model = model
                    yield
                finally:
                    self._condition.notify_all()
        finally:
            self._request_counts[model] -= 1


class LowMemorySeat:
    """A seat in low-memory mode, where each model has one sequence and is loaded when needed."""

    tariff = Tariff()

    def __init__(self, model: LocalModel, options: Options, queue: LowMemoryQueue) -> None:
        self.identity = model.identity(options, seat_count=1)
        self._model = model
        self._options = options
        self._queue = queue

    async def complete(self, request: Request, report: Report) -> Completion:
        report(Activity("queued"))
        async with self._queue.turn_for(self._model):
            return await self._model.complete(0, self._options, request, report)
