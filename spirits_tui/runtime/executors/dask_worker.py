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


async def complete(
    terms: Terms, key: str, request: Request
) -> tuple[list[Fault], Completion | str]:
    """The faults on the way, which may have been billed, and the reply or why there is none."""
    faults = []

    def report(update: Update) -> None:
        if isinstance(update, Fault):
            faults.append(update)

    if terms.study not in _studies:
        raise Cleared
    with (held := _studies[terms.study]).in_use():
        try:
            return faults, await held.models[key].complete(request, report)
        except BackendError as error:
            return faults, str(error)


async def clear(terms: Terms) -> None:
    if held := _studies.pop(terms.study, None):
        for call in filter(None, held.calls):
            call.cancel()
        await held.pool.close()
        await held.client.close()
