"""A run that is being played: its state, its file, its seats and its listeners.

    run = Run.new(plan, folder)       # or Run.resume(path), or Run.fork(path, period, folder)
    await run.take_seats(provider)    # loads the models, and creates the file
    await run.step()                  # plays one period; `play` plays all that are left
    run.close()

Every entry takes one path, through `_emit`: into the state, then the file, then the listeners.
Listeners hear of a person's attempt only once the disk has confirmed it.
"""

import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from backends.protocol import ChatModel, ModelProvider
from market import __version__
from market.errors import BudgetReached
from market.files import refuse_if_exists
from market.play.catch_up import catch_up_python_seats
from market.play.cost import Tariffs, require_prices
from market.play.engine import Engine
from market.play.file_size import require_room
from market.play.fork import Recast, branch_off
from market.play.keeping import RunKeeper
from market.play.lookahead import Lookahead
from market.play.meter import Meter
from market.play.metered import MeteredProvider
from market.play.open_calls import OpenCalls, record_lost_calls
from market.play.seating import fill_seats
from market.play.unconfirmed import UnconfirmedAttempts
from market.record.entries import (
    Asked,
    Attempt,
    ModelReady,
    Resumed,
    RunEntry,
    RunStarted,
    RunUpdate,
    Seated,
    SettingsChanged,
    SourceKept,
    Stopped,
    Streamed,
    Substitution,
)
from market.record.runfile import SUFFIX, RunWriter, read_run
from market.record.stages import due_change
from market.record.state import RunState, fold
from market.seats.base import Person, Seat
from market.seats.kinds.model import ModelSeat
from market.seats.kinds.python import PythonSeat
from market.settings.changes import require_same_economy
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.text import slug

Listener = Callable[[RunUpdate], None]


def new_run_id(lineup: str) -> str:
    """Return an id such as `20260301-142500-6xrule-trend-9f2c`."""
    name = slug(lineup.replace(" x ", "x"), 32)
    return f"{datetime.now():%Y%m%d-%H%M%S}-{name}-{secrets.token_hex(2)}"


def header_for(plan: Plan, run_id: str, labels: Mapping[str, str]) -> RunStarted:
    """Return the first entry of a new run of `plan`."""
    return RunStarted(
        id=run_id,
        created=datetime.now(UTC),
        version=__version__,
        settings=plan.settings,
        templates=plan.templates,
        labels=dict(labels),
    )


class Run:
    """Plays a market and keeps its file. Make one with a class method, and `close` it at the end.

    A new run gets its file only once its seats have passed their checks, and the same goes for a
    change of seats. So a mistyped model leaves nothing on disk.
    """

    def __init__(
        self,
        state: RunState,
        path: Path,
        writer: RunWriter | None,
        unwritten: list[RunEntry],
        trusted: Iterable[str] = (),
    ) -> None:
        self.state = state
        self.path = path
        self.listeners: list[Listener] = []
        self._listener_error: Exception | None = None
        self._trusted = frozenset(trusted)

        # Money
        self.tariffs: Tariffs = {}
        self._own_meter = Meter(lambda: state.settings.budget, state.bill)
        self.meter = self._own_meter
        """A study replaces this with its shared meter. The run's own budget is then ignored."""

        # The file
        self._keeper = RunKeeper(path, writer, unwritten)
        self._unconfirmed = UnconfirmedAttempts(self._keeper.wait_for_disk, self._tell_listeners)
        self._was_reopened = writer is not None

        # The seats
        self.is_taken_over: Callable[[int, int], bool] = lambda seat, period: False
        """Says whether a new person begins in a seat in a period. A class replaces it."""
        self._seats: Mapping[int, Seat] = {}
        self._engine: Engine | None = None
        self._lookahead = Lookahead(state, {})
        self._take_seats_again: Callable[[], Awaitable[None]] | None = None

        self._follow_parent()  # the last process may have ended between a price and such a change

    @classmethod
    def new(cls, plan: Plan, folder: Path, out: Path | None = None) -> Self:
        """Make a new run of `plan`, to be kept at `out`, or else under its id in `folder`."""
        labels = {"group": plan.name} if plan.name else {}
        # A person is told the file's name on quitting, and must not learn who the others are.
        name = "your game" if plan.settings.human_seat else plan.settings.lineup
        header = header_for(plan, new_run_id(name), labels)
        return cls.begin(header, out or folder / f"{header.id}{SUFFIX}")

    @classmethod
    def begin(cls, header: RunStarted, path: Path) -> Self:
        """Make a new run from a header. The user wrote its settings, so its code is trusted."""
        return cls.from_entries([header], path, header.settings.code_files)

    @classmethod
    def from_entries(
        cls, entries: Sequence[RunEntry], path: Path, trusted: Iterable[str] = ()
    ) -> Self:
        """Make a new run whose file will begin with `entries`."""
        refuse_if_exists(path)
        return cls(fold(entries), path, writer=None, unwritten=list(entries), trusted=trusted)

    @classmethod
    def fork(
        cls,
        parent: Path,
        period: int,
        folder: Path,
        out: Path | None = None,
        *,
        later_changes: bool = True,
        recast: Recast | None = None,
    ) -> Self:
        """Make a new run that keeps what `parent` did before `period`. See `branch_off`."""
        run_id = new_run_id("fork")
        parent_state = read_run(parent)
        entries = branch_off(
            parent_state, period, run_id, file=parent, later_changes=later_changes, recast=recast
        )
        return cls.from_entries(entries, out or folder / f"{run_id}{SUFFIX}")

    @classmethod
    def resume(cls, path: Path, trusted: Iterable[str] = ()) -> Self:
        """Reopen a run's file, to play on from where it ends."""
        writer, state = RunWriter.reopen(path)
        record_lost_calls(state, writer)
        return cls(state, path, writer, unwritten=[], trusted=trusted)

    @property
    def trusted(self) -> frozenset[str]:
        """The files whose code may be run. Being named in a run file does not make one trusted."""
        return self._trusted

    def trust(self, files: Iterable[str]) -> None:
        """Allow the code in `files` to run. Only `Consent`, which asks the user, may call this."""
        self._trusted |= frozenset(files)

    @property
    def started(self) -> bool:
        """Whether the run has a file."""
        return self._keeper.has_file

    @property
    def seated(self) -> bool:
        """Whether the seats of the present settings have been taken."""
        return self._engine is not None

    async def take_seats(self, provider: ModelProvider, person: Person | None = None) -> None:
        """Check the seats, load their models, and create the run's file if it has none.

        Raises `BackendError` or `InputError`, before any seat is asked, if the market cannot play.
        """
        # First comes all that can refuse the market, so that a refusal leaves the file as it is.
        state = self.state
        if self._keeper.is_waiting_for_seats:
            require_room(state.settings, state.header.templates, state.period, self.path)
        open_calls = OpenCalls(self.path, state.id)
        model_seats = list(state.settings.model_seats)
        seats, models = await fill_seats(
            state.settings,
            state.header.templates,
            MeteredProvider(provider, self.meter, open_calls, model_seats),
            lambda seat, update: self._emit(Streamed(seat, update)),
            person,
            self.trusted,
        )
        await catch_up_python_seats(seats, state, self._keeper.entries_so_far)
        self._seats = seats
        self.tariffs = {number: model.tariff for number, model in models.items()}
        if self.meter.budget:
            require_prices(state.settings, self.tariffs)

        self._keeper.start_writing()
        self._record_who_is_seated(seats, models)

        self._engine = Engine(state, seats, self._emit, self._emit_durably, self.save)
        self._lookahead = Lookahead(state, seats)
        self._take_seats_again = partial(self.take_seats, provider, person)
        self._emit(Seated())
        self._raise_listener_error()

    async def step(self) -> None:
        """Play one period, or raise `MarketStopped`. To retry, call it again."""
        if not self.seated and self._take_seats_again:
            await self._take_seats_again()  # the seats have changed since the last step
        assert self._engine and not self.state.finished
        if self._was_reopened or self.state.stopped:
            self._was_reopened = False
            self._emit(Resumed(period=self.state.period, at=datetime.now(UTC)))
        self.save()  # pay for no more calls while earlier entries cannot be written
        await self._unconfirmed.confirm()  # a failing disk may have left some in the last step
        await catch_up_python_seats(self._seats, self.state, self._keeper.entries_so_far)
        try:
            await self._engine.step()
            self._follow_parent()
        except BudgetReached:
            raise self._stop_for_budget() from None
        finally:
            self._raise_listener_error()
        self.save()

    def read_ahead(self) -> None:
        """Between steps, let local models start on their next prompts. Nothing is paid for."""
        self._lookahead.while_paused()

    async def play_through(self, provider: ModelProvider) -> None:
        """Take the seats and play to the end. A finished run loads no model."""
        if not self.state.finished:
            await self.take_seats(provider)
            await self.play()

    async def play(self) -> None:
        """Play all the periods that are left. The seats must have been taken."""
        while not self.state.finished:
            await self.step()

    def change(self, settings: MarketSettings) -> None:
        """Put new settings in force from the current period. Call it between steps.

        If the seats or their prompts change, the next step takes the seats again, and the change
        reaches the file only if that succeeds.
        """
        if settings != self.state.settings and not self.state.finished:
            require_same_economy(self.state.settings, settings)
            self._make_change(SettingsChanged(period=self.state.period, settings=settings))
            self._raise_listener_error()

    def save(self) -> None:
        """Write any entries that are still queued, or raise `MarketStopped` if the disk fails."""
        self._keeper.save()

    def close(self) -> None:
        self._keeper.close()

    @property
    def all_written(self) -> bool:
        """After `close`, whether every entry reached the disk."""
        return self._keeper.all_written

    def _record_who_is_seated(
        self, seats: Mapping[int, Seat], models: Mapping[int, ChatModel]
    ) -> None:
        """Record each model's identity and the users' code, unless the run has them."""
        for number, model in models.items():
            if model.identity != self.state.seats[number].identity:
                self._emit(ModelReady(seat=number, identity=model.identity))
        for seat in seats.values():
            if isinstance(seat, PythonSeat) and seat.settings.sha256 not in self.state.sources:
                self._emit(SourceKept(sha256=seat.settings.sha256, text=seat.code.source))
            if isinstance(seat, ModelSeat):
                for sha256, source in seat.toolbox.sources.items():
                    if sha256 not in self.state.sources:
                        self._emit(SourceKept(sha256=sha256, text=source))

    def _stop_for_budget(self) -> BudgetReached:
        """Record that the money has run out, and return the error to raise."""
        error = self.meter.refusal()  # made anew, since other seats may have paid meanwhile
        # A study's run that waits for more money has not failed, so its file gets no stop.
        if self.meter is self._own_meter:
            waiting_seats = tuple(self.state.unanswered)
            self._emit(Stopped(period=self.state.period, seats=waiting_seats, reason=str(error)))
        return error

    def _follow_parent(self) -> None:
        """In a fork, make the change that the parent made in the current period, if any."""
        change = due_change(self.state)
        if change:
            self._make_change(change)

    def _make_change(self, change: SettingsChanged) -> None:
        before = self.state.settings
        after = change.settings
        # New prompts may be longer, so they must be checked against each model's context again.
        prompts_change = after.events != before.events or after.layout != before.layout
        if after.seats != before.seats or (prompts_change and after.models):
            self._engine = None  # which makes the next step take the seats again
        self._emit(change)

    def _emit(self, update: RunUpdate) -> None:
        """Record an entry, and pass entries and live updates alike to the listeners."""
        if not isinstance(update, Asked | Streamed | Seated):
            self._record(update)
            self._lookahead.after(update)
        self._tell_listeners(update)

    async def _emit_durably(self, attempt: Attempt) -> None:
        """Record a person's attempt, and tell the listeners once the disk has confirmed it."""
        self._record(attempt)
        self._unconfirmed.add(attempt)
        await self._unconfirmed.confirm()

    def _tell_listeners(self, update: RunUpdate) -> None:
        for listener in self.listeners:
            try:
                listener(update)
            except Exception as error:
                # Raised here, it would cancel the other seats' calls, which may already be paid
                # for. The first one is kept for `_raise_listener_error`.
                self._listener_error = self._listener_error or error

    def _raise_listener_error(self) -> None:
        error = self._listener_error
        self._listener_error = None
        if error:
            raise error

    def _record(self, entry: RunEntry) -> None:
        if isinstance(entry, Attempt | Substitution) and self.is_taken_over(
            entry.seat, entry.period
        ):
            entry = entry.model_copy(update={"latecomer": True})
        self.state.apply(entry)
        if isinstance(entry, SettingsChanged) and not self.seated:
            self._keeper.hold_back(entry)
        else:
            self._keeper.write(entry)
