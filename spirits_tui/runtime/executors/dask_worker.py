"""What runs on a Dask worker: for each study, a model pool with the worker's own keys and files."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from distributed import Client

from backends.pool import ModelPool
from backends.protocol import (
    BackendError,
    Booking,
    ChatModel,
    Completion,
    Fault,
    Identity,
    Message,
    ModelSpec,
    Request,
    Retrying,
    Sharing,
    Tariff,
    Update,
)
from backends.remote.limit import SharedLimit
from market import __version__
from market.text import fingerprint

Wanted = Sequence[tuple[ModelSpec, tuple[Message, ...], int]]
IDLE_SECONDS = 1800
"""After this long without a call, the study is taken to be dead and its models are unloaded."""


class Terms(NamedTuple):
    study: str
    version: str
    may_download: tuple[str, ...]
    trusted: tuple[ModelSpec, ...]


class Cleared(Exception):
    """The study's models were unloaded, so they must be opened again."""


class SchedulerLimit(SharedLimit):
    """A provider's one rate limit, kept where every worker can reach it."""

    def __init__(self, client: Any, url: str) -> None:
        super().__init__()
        self._client = client
        self._name = fingerprint(url)  # an address from the environment may hold a password

    async def hold(self, seconds: float) -> None:
        await self._client.run_on_scheduler(_on_scheduler, self._name, "hold", seconds)

    async def claim(self, spacing: float) -> float:
        return float(
            await self._client.run_on_scheduler(_on_scheduler, self._name, "claim", spacing)
        )


_limits: dict[str, SharedLimit] = defaultdict(SharedLimit)


async def _on_scheduler(name: str, method: str, seconds: float) -> Any:
    return await getattr(_limits[name], method)(seconds)


class StudyModels:
    def __init__(self, terms: Terms, scheduler: str) -> None:
        self.client: Any = Client(scheduler, asynchronous=True, set_as_default=False)
        self.pool = ModelPool(terms.may_download, lambda url: SchedulerLimit(self.client, url))
        self.pool.trust(terms.trusted)
        self.models: dict[str, ChatModel] = {}
        self.requests: dict[str, OpenRequest] = {}
        self.calls: set[asyncio.Task[Any] | None] = set()
        self._terms = terms
        self._timer: asyncio.TimerHandle | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.calls.add(task := asyncio.current_task())
        if self._timer:
            self._timer.cancel()
        try:
            yield
        finally:
            self.calls.remove(task)
            if not self.calls:
                loop = asyncio.get_running_loop()
                self._timer = loop.call_later(
                    IDLE_SECONDS, lambda: loop.create_task(clear(self._terms))
                )


_studies: dict[str, StudyModels] = {}


async def share_models(
    terms: Terms, markets: Sequence[Wanted], sharing: Sharing, dask_worker: Any
) -> int:
    with (held := _models_of(terms, dask_worker)).in_use():
        await held.client
        return await held.pool.share(list(map(_bookings, markets)), sharing)


async def open_models(
    terms: Terms, wanted: Wanted, lane: int | None, dask_worker: Any
) -> list[tuple[str, Identity, Tariff | None]]:
    if lane is not None and terms.study not in _studies:
        raise Cleared
    with (held := _models_of(terms, dask_worker)).in_use():
        await held.client
        models = await held.pool.open(_bookings(wanted), lane)
    market = fingerprint([spec.model_dump() for spec, _, _ in wanted], lane)
    seats = {f"{market} {seat}": model for seat, model in enumerate(models)}
    held.models |= seats
    return [(key, model.identity, model.tariff) for key, model in seats.items()]


def _bookings(wanted: Wanted) -> list[Booking]:
    return [Booking(*each, report=lambda update: None) for each in wanted]


def _models_of(terms: Terms, dask_worker: Any) -> StudyModels:
    if terms.version != __version__:
        raise BackendError(
            f"it has Machine Spirits {__version__}, and the study {terms.version}. Install the "
            "same."
        )
    # Or every call would log a line.
    logging.getLogger("distributed.worker").setLevel(logging.WARNING)
    if terms.study not in _studies:
        _studies[terms.study] = StudyModels(terms, dask_worker.scheduler.address)
    return _studies[terms.study]


class Progress(NamedTuple):
    """What became of a call. With no reply and no error, the model is waiting to call again."""

    faults: list[Fault]
    reply: Completion | None = None
    error: str | None = None


class OpenRequest:
    """A request being answered. After a failed call it waits for leave to make another.

    The meter is in the user's process, and must count the failed call and make room for the next.
    """

    def __init__(self, model: ChatModel, request: Request) -> None:
        self._faults: list[Fault] = []
        self._is_waiting = asyncio.Event()
        self._may_retry = asyncio.Event()
        self.task = asyncio.create_task(self._answer(model, request))
        self.task.add_done_callback(lambda task: self._is_waiting.set())

    async def advance(self) -> Progress:
        """Let one more call be made, and wait for what becomes of it."""
        self._is_waiting.clear()
        self._may_retry.set()
        await self._is_waiting.wait()
        faults, self._faults = self._faults, []
        if not self.task.done():
            return Progress(faults)
        if self.task.cancelled():
            raise Cleared
        try:
            return Progress(faults, reply=self.task.result())
        except BackendError as error:
            return Progress(faults, error=str(error))

    async def _answer(self, model: ChatModel, request: Request) -> Completion:
        if isinstance(model, Retrying):
            return await model.complete_with(self._before_call, request, self._hear)
        return await model.complete(request, self._hear)

    async def _before_call(self) -> None:
        if self._faults:
            self._may_retry.clear()
            self._is_waiting.set()
            await self._may_retry.wait()

    def _hear(self, update: Update) -> None:
        if isinstance(update, Fault):
            self._faults.append(update)


async def call_model(terms: Terms, key: str, request_id: str, request: Request) -> Progress:
    """Make the first call for a request or, given the same `request_id` again, the next."""
    if terms.study not in _studies:
        raise Cleared
    with (held := _studies[terms.study]).in_use():
        if request_id not in held.requests:
            held.requests[request_id] = OpenRequest(held.models[key], request)
        open_request = held.requests[request_id]
        try:
            return await open_request.advance()
        finally:
            if open_request.task.done():
                del held.requests[request_id]


async def clear(terms: Terms) -> None:
    if held := _studies.pop(terms.study, None):
        for call in filter(None, held.calls):
            call.cancel()
        # These include the requests whose next call the budget refused.
        for open_request in held.requests.values():
            open_request.task.cancel()
        await held.pool.close()
        await held.client.close()
