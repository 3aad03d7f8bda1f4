"""A Dask cluster as a study's executor.

Workers only answer calls. The engine, the run files and the budget stay in the user's process, so
workers need no shared disk, and one that dies takes with it only the calls in flight.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from distributed import Client, KilledWorker

from backends.protocol import (
    Activity,
    BackendError,
    BeforeCall,
    Booking,
    ChatModel,
    Completion,
    Fault,
    Identity,
    ModelSpec,
    Report,
    Request,
    Sharing,
    Tariff,
    go_ahead,
)
from market import __version__
from market.errors import InputError
from market.record.events import Recorded
from market.record.state import fold
from market.seats.pinned import PinnedSettings
from market.study.executor import Jobs, Machine, Played, play_rules
from spirits_tui.runtime.executors import dask_worker
from spirits_tui.runtime.executors.this_machine import local_models

CONNECT_SECONDS = 10
PARTING_SECONDS = 2


class Cluster:
    local_models = staticmethod(local_models)

    def __init__(
        self, address: str, jobs: Jobs, may_download: Sequence[str], trusted: Sequence[ModelSpec]
    ) -> None:
        self.jobs = jobs
        self._address = address
        self._terms = dask_worker.Terms(
            secrets.token_hex(8), __version__, tuple(may_download), tuple(trusted)
        )
        self._workers: dict[str, Worker] = {}

    async def __aenter__(self) -> Self:
        # What matters is reported in our own words.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = await Client(
                self._address, asynchronous=True, timeout=CONNECT_SECONDS
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self._address}. Start one with `dask scheduler`, "
                "and give its address."
            ) from error
        return self

    async def __aexit__(self, *_: object) -> None:
        # A worker that misses this unloads its models when it has been idle long enough.
        with suppress(Exception):
            await asyncio.wait_for(
                self._client.run(dask_worker.clear, self._terms, on_error="ignore"), PARTING_SECONDS
            )
        with suppress(Exception):
            await asyncio.wait_for(self._client.close(), PARTING_SECONDS)

    async def machines(self) -> Sequence[Machine]:
        try:
            addresses = await self._client.nthreads()
        # A client that has lost its scheduler has no connection to use.
        except (OSError, AttributeError) as error:
            raise BackendError(
                f"The scheduler at {self._address} is gone. Start it again."
            ) from error
        self._workers = {
            address: self._workers.get(address) or Worker(self._client, address, self._terms)
            for address in addresses
        }
        workers = list(self._workers.values())
        # It may have come back.
        self._workers = {worker.address: worker for worker in workers if not worker.lost}
        return workers


class Worker:
    def __init__(self, client: Any, address: str, terms: dask_worker.Terms) -> None:
        self.address = address
        self.lost = False
        self._client = client
        self._terms = terms

    async def share(self, markets: Sequence[Sequence[Booking]], sharing: Sharing) -> int:
        wanted = list(map(_wanted, markets))
        return int(await self.call(dask_worker.share_models, wanted, sharing))

    async def open(self, bookings: Sequence[Booking], lane: int | None = None) -> list[ChatModel]:
        if not bookings:
            return []
        seats = await self.call(dask_worker.open_models, _wanted(bookings), lane)
        return [ModelOnWorker(self, *seat) for seat in seats]

    async def play_rules(self, opening: Sequence[Recorded]) -> Played:
        """An ordinary Dask task, which the scheduler moves elsewhere if its worker dies.

        A stand-in's file is on this machine alone, so its runs are played here.
        """
        if any(isinstance(seat, PinnedSettings) for seat in fold(opening).settings.seats):
            return await asyncio.to_thread(play_rules, opening)
        task = self._client.submit(
            play_rules, opening, pure=False, workers=[self.address], allow_other_workers=True
        )
        try:
            return Played(*await task)
        except (KilledWorker, OSError, asyncio.CancelledError) as error:
            if (current := asyncio.current_task()) and current.cancelling():
                raise
            raise self.gone() from error
        except Exception as error:
            raise self._unfit(error) from error

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """On the worker's event loop, so that all the seats of a run are asked at once."""
        try:
            results = await self._client.run(
                function, self._terms, *arguments, workers=[self.address]
            )
            return results[self.address]
        except BackendError as error:
            raise BackendError(f"On {self.address}: {error}") from error
        except (OSError, KeyError, AttributeError, dask_worker.Cleared) as error:
            raise self.gone() from error
        except Exception as error:
            raise self._unfit(error) from error

    def gone(self) -> BackendError:
        self.lost = True
        return BackendError(f"The worker at {self.address} was lost.")

    def _unfit(self, error: Exception) -> BackendError:
        return BackendError(
            f"The worker at {self.address} failed with {type(error).__name__}: {error}. "
            f"Install Machine Spirits {__version__} there and on the scheduler."
        )


def _wanted(bookings: Sequence[Booking]) -> dask_worker.Wanted:
    """What of them can travel. No progress comes back, so they are told that it is under way."""
    for booking in bookings:
        booking.report(Activity("loading"))
    return [(each.spec, each.longest, each.quoted_replies) for each in bookings]


@dataclass(frozen=True)
class ModelOnWorker:
    worker: Worker
    key: str
    identity: Identity
    tariff: Tariff | None

    async def complete(self, request: Request, report: Report) -> Completion:
        return await self.complete_with(go_ahead, request, report)

    async def complete_with(
        self, before_call: BeforeCall, request: Request, report: Report
    ) -> Completion:
        """The worker makes one call at a time, so each is agreed to and recorded here."""
        request_id = secrets.token_hex(8)
        while True:
            await before_call()
            progress = await self._call(request_id, request, report)
            for fault in progress.faults:
                report(fault)
            if progress.reply:
                return progress.reply
            if progress.error is not None:
                raise BackendError(progress.error)

    async def _call(
        self, request_id: str, request: Request, report: Report
    ) -> dask_worker.Progress:
        if self.worker.lost:  # while this call waited for its turn, so nothing was sent
            raise self.worker.gone()
        # Whatever ends our wait, the worker's call may have been billed.
        try:
            progress = await self.worker.call(dask_worker.call_model, self.key, request_id, request)
        except BackendError:
            report(Fault(f"the worker at {self.worker.address} did not answer", 0.0, None, None))
            raise
        except asyncio.CancelledError:
            report(Fault("the call was interrupted", 0.0, None, None))
            raise
        return dask_worker.Progress(*progress)
