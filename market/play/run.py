"""A run being played: its state, its file, its seats and whoever is watching."""

import secrets
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from backends.protocol import ModelProvider
from market import __version__
from market.errors import BudgetReached, MarketStopped
from market.files import refuse_existing
from market.play.cost import Tariffs, require_prices
from market.play.engine import Engine
from market.play.file_size import require_room
from market.play.fork import Recast, branch_off
from market.play.lookahead import Lookahead
from market.play.meter import Meter
from market.play.metered import MeteredSeats
from market.play.open_calls import OpenCalls, record_lost_calls
from market.play.recall import recall
from market.play.seating import fill_seats
from market.record.events import (
    Asked,
    Attempt,
    Event,
    ModelReady,
    Recorded,
    Resumed,
    RunStarted,
    Seated,
    SettingsChanged,
    SourceKept,
    Stopped,
    Streamed,
)
from market.record.lines import NotDurable
from market.record.runfile import SUFFIX, RunReader, RunWriter, read_run
from market.record.stages import due_change
from market.record.state import RunState, fold
from market.seats.base import Person, Seat
from market.seats.kinds.python import PythonSeat
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.text import slug

Listener = Callable[[Event], None]


def new_run_id(lineup: str) -> str:
    name = slug(lineup.replace(" x ", "x"), 32)
    return f"{datetime.now():%Y%m%d-%H%M%S}-{name}-{secrets.token_hex(2)}"


def header_for(plan: Plan, run_id: str, labels: Mapping[str, str]) -> RunStarted:
    return RunStarted(
        id=run_id,
        created=datetime.now(UTC),
        version=__version__,
        settings=plan.settings,
        templates=plan.templates,
        labels=dict(labels),
    )


class Run:
    def __init__(
        self,
        state: RunState,
        path: Path,
        writer: RunWriter | None,
        unwritten: list[Recorded],
        trusted: Iterable[str] = (),
    ) -> None:
        self.state = state
        self.path = path
        self.listeners: list[Listener] = []
        self.tariffs: Tariffs = {}
        self._own_meter = Meter(lambda: state.settings.budget, state.bill)
        self.meter = self._own_meter
        """A study puts its own here, and the budget in the run's settings then has no say."""
        self.all_written = True
        self._trusted = frozenset(trusted)
        self._writer = writer
        self._unwritten = unwritten
        self._proposed: list[SettingsChanged] = []
        """Changes that go on record once the seats that they name have been taken."""
        self._take_seats_again: Callable[[], Awaitable[None]] | None = None
        self._listener_error: Exception | None = None
        self._not_durable: NotDurable | None = None
        self._seats: Mapping[int, Seat] = {}
        self._engine: Engine | None = None
        self._lookahead = Lookahead(state, {})
        self._interrupted = writer is not None
        self._follow_parent()  # the process may have ended between a price and this change

    @classmethod
    def new(cls, plan: Plan, folder: Path, out: Path | None = None) -> Self:
        """A run kept at `out`, or under its id in `folder`."""
        header = header_for(
            plan, new_run_id(plan.settings.lineup), {"group": plan.name} if plan.name else {}
        )
        return cls.begin(header, out or folder / f"{header.id}{SUFFIX}")

    @classmethod
    def begin(cls, header: RunStarted, path: Path) -> Self:
        """A market of the user's own. The file appears once the seats pass their checks."""
        return cls.opening_with([header], path, header.settings.code_files)

    @classmethod
    def opening_with(
        cls, events: Sequence[Recorded], path: Path, trusted: Iterable[str] = ()
    ) -> Self:
        refuse_existing(path)
        return cls(fold(events), path, None, list(events), trusted)

    @classmethod
    def fork(
        cls,
        parent: Path,
        at: int,
        folder: Path,
        out: Path | None = None,
        *,
        later_changes: bool = True,
        recast: Recast | None = None,
    ) -> Self:
        """A new run that keeps `parent`'s periods before `at`. The parent is only read."""
        run_id = new_run_id("fork")
        events = branch_off(
            read_run(parent), at, run_id, file=parent, later_changes=later_changes, recast=recast
        )
        return cls.opening_with(events, out or folder / f"{run_id}{SUFFIX}")

    @classmethod
    def resume(cls, path: Path, trusted: Iterable[str] = ()) -> Self:
        writer, state = RunWriter.reopen(path)
        record_lost_calls(state, writer)
        return cls(state, path, writer, [], trusted)

    @property
    def trusted(self) -> frozenset[str]:
        """The files whose code it may run. A run file names files, but vouches for none."""
        return self._trusted

    def trust(self, files: Iterable[str]) -> None:
        """For `Consent` alone, which decides what the user has agreed to."""
        self._trusted |= frozenset(files)

    @property
    def started(self) -> bool:
        """Whether the run has a file."""
        return not self._unwritten

    @property
    def seated(self) -> bool:
        return self._engine is not None

    async def take_seats(self, provider: ModelProvider, person: Person | None = None) -> None:
        """Check and load the models.

        Raises `BackendError` or `InputError` before any seat is asked.
        """
        state = self.state
        if not self.started or self._proposed:
            require_room(state.settings, state.header.templates, state.period, self.path)
        open_calls = OpenCalls(self.path, state.id)
        metered = MeteredSeats(provider, self.meter, open_calls, list(state.settings.model_seats))
        seats, models = await fill_seats(
            self.state.settings,
            self.state.header.templates,
            metered,
            lambda seat, update: self._emit(Streamed(seat, update)),
            person,
            self.trusted,
        )
        await recall(seats, self.state, self._events_so_far)
        self._seats = seats
        self.tariffs = {number: model.tariff for number, model in models.items()}
        if self.meter.budget:
            require_prices(self.state.settings, self.tariffs)
        for change in self._proposed:
            self._write(change)
        self._proposed = []
        if self._writer is None:
            self._writer = RunWriter.create(self.path, self._unwritten)
            self._unwritten = []
        for seat, model in models.items():
            if model.identity != self.state.seats[seat].identity:
                self._emit(ModelReady(seat=seat, identity=model.identity))
        for taken in seats.values():
            if isinstance(taken, PythonSeat) and taken.settings.sha256 not in self.state.sources:
                self._emit(SourceKept(sha256=taken.settings.sha256, text=taken.code.source))
        self._engine = Engine(self.state, seats, self._emit)
        self._lookahead = Lookahead(self.state, seats)
        self._take_seats_again = partial(self.take_seats, provider, person)
        self._emit(Seated())
        self._raise_listener_error()

    async def step(self) -> None:
        """Play one period, or raise `MarketStopped`. Calling it again is the retry."""
        if not self.seated and self._take_seats_again:
            await self._take_seats_again()
        assert self._engine and not self.state.finished
        if self._interrupted or self.state.stopped:
            self._interrupted = False
            self._emit(Resumed(period=self.state.period, at=datetime.now(UTC)))
        self.save()
        await recall(self._seats, self.state, self._events_so_far)
        try:
            await self._engine.step()
            self._follow_parent()
        except BudgetReached:
            raise self._stop_for_budget() from None
        finally:
            self._raise_listener_error()
        self.save()

    def read_ahead(self) -> None:
        """Between steps, let local models start on the next period's prompts.

        Nothing is asked or paid for.
        """
        self._lookahead.while_paused()

    async def play_through(self, provider: ModelProvider) -> None:
        """Take seats and play to the end. A finished run loads no model."""
        if not self.state.finished:
            await self.take_seats(provider)
            await self.play()

    async def play(self) -> None:
        while not self.state.finished:
            await self.step()

    def change(self, settings: MarketSettings) -> None:
        """New settings, between steps.

        Changed seats are taken again, and only then is the change on record.
        """
        if settings != self.state.settings and not self.state.finished:
            self._make_change(SettingsChanged(period=self.state.period, settings=settings))
            self._raise_listener_error()

    def save(self) -> None:
        """Raises `MarketStopped` if any event has yet to reach the file."""
        if failure := self._not_durable:
            self._not_durable = None
            raise MarketStopped(
                f"The disk did not confirm that {self.path} is saved: {failure.strerror}. "
                "Copy the file to a sound disk, and resume it there."
            )
        try:
            if self._writer:
                self._writer.flush()
        except OSError as error:
            raise MarketStopped(
                f"Cannot write {self.path}: {error.strerror}. Free some space and try again."
            ) from error

    def close(self) -> None:
        if self._writer:
            self.all_written = self._writer.close() and not self._not_durable
            self._writer = None

    def _events_so_far(self) -> Iterable[Recorded]:
        if not self.started:
            return self._unwritten
        self.save()
        return RunReader(self.path).events()

    def _stop_for_budget(self) -> BudgetReached:
        stop = self.meter.refusal()  # other seats may have paid since the first was refused
        # A study's run that waits for more money has not failed, so its file gets no stop.
        if self.meter is self._own_meter:
            waiting = tuple(self.state.unanswered)
            self._emit(Stopped(period=self.state.period, seats=waiting, reason=str(stop)))
        return stop

    def _follow_parent(self) -> None:
        if change := due_change(self.state):
            self._make_change(change)

    def _make_change(self, change: SettingsChanged) -> None:
        before = self.state.settings
        after = change.settings
        prompts_change = after.events != before.events or after.layout != before.layout
        if after.seats != before.seats or (prompts_change and after.models):
            self._engine = None  # so that longer prompts are checked against each model's context
        self._emit(change)

    def _raise_listener_error(self) -> None:
        error, self._listener_error = self._listener_error, None
        if error:
            raise error

    def _emit(self, event: Event) -> None:
        if not isinstance(event, Asked | Streamed | Seated):
            self._record(event)
            self._lookahead.after(event)
        for listener in self.listeners:
            try:
                listener(event)
            # Raised here, it would cancel the other seats' calls, which may already be paid for.
            except Exception as error:
                self._listener_error = self._listener_error or error

    def _record(self, event: Recorded) -> None:
        self.state.apply(event)
        if isinstance(event, SettingsChanged) and not self.seated:
            self._proposed.append(event)
        else:
            self._write(event)

    def _write(self, event: Recorded) -> None:
        """Never raises: replies under way are worth finishing, and `save` then stops the run."""
        if self._writer is None:
            if not self.started:
                self._unwritten.append(event)
            return
        self._writer.append(event)
        try:
            self._writer.flush(durably=isinstance(event, Attempt) and bool(event.messages))
        except NotDurable as error:
            self._not_durable = error
        except OSError:
            pass  # the event waits in the writer
