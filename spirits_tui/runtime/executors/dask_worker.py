"""The code that runs on a Dask worker. `cluster.Worker` calls its functions from the user's side.

For each study, the worker keeps a model pool that uses the worker's own keys and model files.
Dask passes the worker itself to any parameter called `dask_worker`, so that name must stay.
"""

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

PackedBookings = Sequence[tuple[ModelSpec, tuple[Message, ...], int]]
"""For each seat, the fields of its `Booking` but for the `report` callback."""

IDLE_SECONDS = 1800
"""After this long without a call, the study is taken to be dead and its models are unloaded."""


class Session(NamedTuple):
    """Identifies one playing of a study, and says what its user allows. Every call carries it."""

    id: str
    version: str
    """The version of Machine Spirits on the user's machine."""
    may_download: tuple[str, ...]
    trusted: tuple[ModelSpec, ...]
    """The seats whose keys the user has agreed to send."""


class SessionEnded(Exception):
    """The study's models were unloaded from this worker, so they must be opened again."""


class SchedulerLimit(SharedLimit):
    """A provider's rate limit, kept on the scheduler so that it covers all workers together."""

    def __init__(self, client: Any, url: str) -> None:
        super().__init__()
        self._client = client
        # It is hashed because an address from the environment may hold a password.
        self._name = fingerprint(url)

    async def hold(self, seconds: float) -> None:
        await self._client.run_on_scheduler(_call_limit, self._name, "hold", seconds)

    async def claim(self, spacing: float) -> float:
        wait = await self._client.run_on_scheduler(_call_limit, self._name, "claim", spacing)
        return float(wait)


# This is filled only in the scheduler's process.
_limits: dict[str, SharedLimit] = defaultdict(SharedLimit)


async def _call_limit(name: str, method: str, seconds: float) -> Any:
    """Call a method of the rate limit called `name`. This runs on the scheduler."""
    return await getattr(_limits[name], method)(seconds)


class SessionState:
    """What this worker holds for one study: its models, and the requests that are under way."""

    def __init__(self, session: Session, scheduler: str) -> None:
        self.client: Any = Client(scheduler, asynchronous=True, set_as_default=False)
        self.pool = ModelPool(session.may_download, lambda url: SchedulerLimit(self.client, url))
        self.pool.trust(session.trusted)
        self.models: dict[str, ChatModel] = {}
        self.requests: dict[str, OpenRequest] = {}
        self.active_tasks: set[asyncio.Task[Any] | None] = set()
        self._session = session
        self._idle_timer: asyncio.TimerHandle | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the session alive during the block. The last user to leave starts the idle timer."""
        task = asyncio.current_task()
        self.active_tasks.add(task)
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            yield
        finally:
            self.active_tasks.remove(task)
            if not self.active_tasks:
                loop = asyncio.get_running_loop()
                self._idle_timer = loop.call_later(
                    IDLE_SECONDS, lambda: loop.create_task(end_session(self._session))
                )


_sessions: dict[str, SessionState] = {}


async def share_models(
    session: Session, markets: Sequence[PackedBookings], sharing: Sharing, dask_worker: Any
) -> int:
    """Load the markets' local models, and return how many runs may use them at once."""
    state = _begin_or_continue(session, dask_worker)
    with state.in_use():
        await state.client  # until it has connected to the scheduler
        return await state.pool.share([_unpack(bookings) for bookings in markets], sharing)


async def open_models(
    session: Session, bookings: PackedBookings, lane: int | None, dask_worker: Any
) -> list[tuple[str, Identity, Tariff | None]]:
    """Open one market's models. Return each one's key for `call_model`, identity and prices."""
    # A lane is a place in models that `share_models` loaded, and those have been unloaded since.
    if lane is not None and session.id not in _sessions:
        raise SessionEnded
    state = _begin_or_continue(session, dask_worker)
    with state.in_use():
        await state.client  # until it has connected to the scheduler
        models = await state.pool.open(_unpack(bookings), lane)

    # The repeats of a market get the same keys, so `state.models` does not grow with each run.
    market_key = fingerprint([spec.model_dump() for spec, _, _ in bookings], lane)
    opened = []
    for index, model in enumerate(models):
        key = f"{market_key} {index}"
        state.models[key] = model
        opened.append((key, model.identity, model.tariff))
    return opened


def _unpack(bookings: PackedBookings) -> list[Booking]:
    """Turn packed bookings back into `Booking`s, whose progress reports go nowhere."""
    return [Booking(*fields, report=lambda update: None) for fields in bookings]


def _begin_or_continue(session: Session, dask_worker: Any) -> SessionState:
    """Return what this worker holds for the session, creating it on the first call."""
    if session.version != __version__:
        # The user's side puts "On ADDRESS: " in front of this.
        raise BackendError(
            f"this worker has Machine Spirits {__version__}, but the study is run with "
            f"{session.version}. Install the same version on both."
        )
    # Otherwise Dask would log a line for every call.
    logging.getLogger("distributed.worker").setLevel(logging.WARNING)
    if session.id not in _sessions:
        _sessions[session.id] = SessionState(session, dask_worker.scheduler.address)
    return _sessions[session.id]


class CallOutcome(NamedTuple):
    """How one call to a model went. With no reply and no error, the model is waiting to retry."""

    faults: list[Fault]
    reply: Completion | None = None
    error: str | None = None


class OpenRequest:
    """A request that a model is answering, and that pauses before each retry until `advance`.

    The budget is kept in the user's process, which must count the failed call and approve the
    next one before it is made.
    """

    def __init__(self, model: ChatModel, request: Request) -> None:
        self._unreported_faults: list[Fault] = []
        self._paused_or_done = asyncio.Event()
        self._may_retry = asyncio.Event()
        self.task = asyncio.create_task(self._answer(model, request))
        self.task.add_done_callback(lambda task: self._paused_or_done.set())

    async def advance(self) -> CallOutcome:
        """Let one more call be made, and return how it went."""
        self._paused_or_done.clear()
        self._may_retry.set()
        await self._paused_or_done.wait()

        faults = self._unreported_faults
        self._unreported_faults = []
        if not self.task.done():
            return CallOutcome(faults)
        if self.task.cancelled():
            raise SessionEnded
        try:
            return CallOutcome(faults, reply=self.task.result())
        except BackendError as error:
            return CallOutcome(faults, error=str(error))

    async def _answer(self, model: ChatModel, request: Request) -> Completion:
        if isinstance(model, Retrying):
            return await model.complete_with(self._pause_after_fault, request, self._keep_fault)
        return await model.complete(request, self._keep_fault)

    async def _pause_after_fault(self) -> None:
        """Before a call, wait for the next `advance` if the previous call has failed."""
        if self._unreported_faults:
            self._may_retry.clear()
            self._paused_or_done.set()
            await self._may_retry.wait()

    def _keep_fault(self, update: Update) -> None:
        """Keep a fault for the user's side. Streamed text and other updates are dropped."""
        if isinstance(update, Fault):
            self._unreported_faults.append(update)


async def call_model(session: Session, key: str, request_id: str, request: Request) -> CallOutcome:
    """Make the first call for a request or, given the same `request_id` again, its next retry."""
    if session.id not in _sessions:
        raise SessionEnded
    state = _sessions[session.id]
    with state.in_use():
        if request_id not in state.requests:
            state.requests[request_id] = OpenRequest(state.models[key], request)
        open_request = state.requests[request_id]
        try:
            return await open_request.advance()
        finally:
            if open_request.task.done():
                del state.requests[request_id]


async def end_session(session: Session) -> None:
    """Cancel the session's calls and unload its models, if this worker has any."""
    state = _sessions.pop(session.id, None)
    if state is None:
        return
    for task in state.active_tasks:
        if task:
            task.cancel()
    # These include the requests that still wait for a retry which the budget refused.
    for open_request in state.requests.values():
        open_request.task.cancel()
    await state.pool.close()
    await state.client.close()
