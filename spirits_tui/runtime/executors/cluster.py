"""Plays a study's runs on a Dask cluster. This is the user's side, and `dask_worker` the workers'.

Workers only answer calls. The engine, the run files and the budget stay in the user's process, so
workers need no shared disk, and a worker that dies loses only the calls that it had in flight.
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from distributed import Client, KilledWorker

from backends.model_spec import ModelSpec
from backends.protocol import (
    Activity,
    BackendError,
    BeforeCall,
    Booking,
    ChatModel,
    Completion,
    Fault,
    Identity,
    Report,
    Request,
    Sharing,
    Tariff,
    allow_every_call,
)
from market import __version__
from market.errors import InputError
from market.record.entries import RunEntry
from market.record.state import fold
from market.seats.pinned import PinnedSettings
from market.study.executor import Jobs, Machine, Played, play_rules
from spirits_tui.runtime.executors import dask_worker
from spirits_tui.runtime.executors.this_machine import local_models

CONNECT_TIMEOUT_SECONDS = 10
CLOSE_TIMEOUT_SECONDS = 2


class Cluster:
    """A study's `Executor`, whose machines are the workers of the Dask scheduler at `address`."""

    local_models = staticmethod(local_models)

    def __init__(
        self, address: str, jobs: Jobs, may_download: Sequence[str], trusted: Sequence[ModelSpec]
    ) -> None:
        self.jobs = jobs
        self._address = address
        self._session = dask_worker.Session(
            id=secrets.token_hex(8),
            version=__version__,
            may_download=tuple(may_download),
            trusted=tuple(trusted),
        )
        self._workers: dict[str, Worker] = {}

    async def __aenter__(self) -> Self:
        # Dask's log would clutter the terminal, and we report what matters in our own words.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = await Client(
                self._address, asynchronous=True, timeout=CONNECT_TIMEOUT_SECONDS
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self._address}. Start one with `dask scheduler`, "
                "and give its address."
            ) from error
        return self

    async def __aexit__(self, *_: object) -> None:
        # A worker that misses this message unloads its models once it has been idle long enough.
        with suppress(Exception):
            unloading = self._client.run(dask_worker.end_session, self._session, on_error="ignore")
            await asyncio.wait_for(unloading, CLOSE_TIMEOUT_SECONDS)
        with suppress(Exception):
            await asyncio.wait_for(self._client.close(), CLOSE_TIMEOUT_SECONDS)

    async def machines(self) -> Sequence[Machine]:
        """Return the workers that the scheduler has now, as the same objects from call to call."""
        try:
            addresses = await self._client.nthreads()
        # A client that has lost its scheduler has no connection, hence the `AttributeError`.
        except (OSError, AttributeError) as error:
            raise BackendError(
                f"The scheduler at {self._address} is gone. Start it again."
            ) from error

        workers = []
        for address in addresses:
            worker = self._workers.get(address)
            if worker is None:
                worker = Worker(self._client, address, self._session)
            workers.append(worker)
        # A lost worker may come back. Forgetting it makes it a new machine on the next call.
        self._workers = {worker.address: worker for worker in workers if not worker.lost}
        return workers


class Worker:
    """One Dask worker, as a `Machine` for the study's runner."""

    def __init__(self, client: Any, address: str, session: dask_worker.Session) -> None:
        self.address = address
        self.lost = False
        self._client = client
        self._session = session

    async def share(self, markets: Sequence[Sequence[Booking]], sharing: Sharing) -> int:
        packed_markets = [_pack_bookings(bookings) for bookings in markets]
        return int(await self.call(dask_worker.share_models, packed_markets, sharing))

    async def open(self, bookings: Sequence[Booking], lane: int | None = None) -> list[ChatModel]:
        if not bookings:
            return []
        opened = await self.call(dask_worker.open_models, _pack_bookings(bookings), lane)
        return [ModelOnWorker(self, key, identity, tariff) for key, identity, tariff in opened]

    async def play_rules(self, opening: Sequence[RunEntry]) -> Played:
        """Play a run with no language model as one Dask task, which moves if its worker dies."""
        # A stand-in's file exists only on the user's machine, so such a run is played there.
        if any(isinstance(seat, PinnedSettings) for seat in fold(opening).settings.seats):
            return await asyncio.to_thread(play_rules, opening)

        task = self._client.submit(
            play_rules, opening, pure=False, workers=[self.address], allow_other_workers=True
        )
        try:
            return Played(*await task)
        except (KilledWorker, OSError, asyncio.CancelledError) as error:
            # Dask also raises `CancelledError` for a task that it has lost. If it is we who are
            # being cancelled, as by Ctrl+C, the worker is not at fault.
            our_task = asyncio.current_task()
            if our_task and our_task.cancelling():
                raise
            raise self.mark_lost() from error
        except Exception as error:
            raise self._installation_error(error) from error

    async def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Run one of `dask_worker`'s functions on this worker, and return its result.

        It runs on the worker's event loop rather than as a Dask task, so that all the seats of a
        run are asked at once, however few threads the worker has.
        """
        try:
            result_by_address = await self._client.run(
                function, self._session, *arguments, workers=[self.address]
            )
            return result_by_address[self.address]
        except BackendError as error:
            raise BackendError(f"On {self.address}: {error}") from error
        except (OSError, KeyError, AttributeError, dask_worker.SessionEnded) as error:
            raise self.mark_lost() from error
        except Exception as error:
            raise self._installation_error(error) from error

    def mark_lost(self) -> BackendError:
        """Mark this worker as lost, so that its runs move elsewhere. Return the error to raise."""
        self.lost = True
        return BackendError(f"The worker at {self.address} was lost.")

    def _installation_error(self, error: Exception) -> BackendError:
        """Return the error for an unexpected failure, whose usual cause is a bad installation."""
        return BackendError(
            f"The worker at {self.address} failed with {type(error).__name__}: {error}. "
            f"Install Machine Spirits {__version__} there and on the scheduler."
        )


def _pack_bookings(bookings: Sequence[Booking]) -> dask_worker.PackedBookings:
    """Return the bookings without their `report` callbacks, which cannot be sent to a worker."""
    packed = []
    for booking in bookings:
        # No progress will come back from the worker, so this one update stands for all of it.
        booking.report(Activity("loading"))
        packed.append((booking.spec, booking.longest, booking.quoted_replies))
    return packed


@dataclass(frozen=True)
class ModelOnWorker:
    """A `ChatModel` that forwards each request to the model that `worker` holds under `key`."""

    worker: Worker
    key: str
    identity: Identity
    tariff: Tariff | None

    async def complete(self, request: Request, report: Report) -> Completion:
        return await self.complete_with(allow_every_call, request, report)

    async def complete_with(
        self, before_call: BeforeCall, request: Request, report: Report
    ) -> Completion:
        """Answer a request, awaiting `before_call` before the first call and before each retry.

        The worker comes back after every failed call. That lets the budget, which is kept in this
        process, count the failure and approve the retry.
        """
        request_id = secrets.token_hex(8)
        while True:
            await before_call()
            outcome = await self._call_once(request_id, request, report)
            for fault in outcome.faults:
                report(fault)
            if outcome.reply:
                return outcome.reply
            if outcome.error is not None:
                raise BackendError(outcome.error)

    async def _call_once(
        self, request_id: str, request: Request, report: Report
    ) -> dask_worker.CallOutcome:
        """Have the worker make the request's next call, and return how that went."""
        # The worker was lost while this call waited its turn, so nothing was sent or billed.
        if self.worker.lost:
            raise self.worker.mark_lost()
        # If we never hear the outcome, the call may still have been billed. So it is reported as
        # a fault of unknown cost.
        try:
            outcome = await self.worker.call(dask_worker.call_model, self.key, request_id, request)
        except BackendError:
            report(Fault(f"the worker at {self.worker.address} did not answer", 0.0, None, None))
            raise
        except asyncio.CancelledError:
            report(Fault("the call was interrupted", 0.0, None, None))
            raise
        return dask_worker.CallOutcome(*outcome)
