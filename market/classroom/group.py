"""One group of a class: an ordinary run, whose people answer at a `Desk`."""

import asyncio
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from backends.protocol import BackendError, ModelProvider
from market.classroom.deadlines import Deadlines
from market.classroom.desk import Desk
from market.classroom.games import CLASS_GAMES
from market.classroom.history import History
from market.classroom.journal import Opened
from market.classroom.roster import Participant, Roster
from market.errors import InputError, MarketStopped
from market.play.meter import Meter
from market.play.run import Run, header_for
from market.record.entries import Attempt, RunUpdate, Substitution
from market.record.runfile import SUFFIX
from market.record.state import RunState
from market.seats.base import SeatSettings
from market.settings.changes import change_market
from market.settings.market import MarketSettings
from market.text import one_line


class Room(Protocol):
    """What a group needs of its class."""

    def may_open_period(self, group: "Group") -> bool: ...
    def run_was_created(self, group: "Group") -> None: ...
    def run_updated(self, group: "Group", update: RunUpdate) -> None: ...
    def group_moved(self, group: "Group") -> None:
        """The group has a new price, has stopped or has finished."""

    def changed(self, group: "Group | None" = None, seat: int | None = None) -> None: ...


class Group:
    """A group has no run until it starts, so one that nobody joins leaves no file."""

    def __init__(
        self, number: int, header: Opened, folder: Path, roster: Roster, room: Room
    ) -> None:
        self.number = number
        self.path = folder / f"group-{number}{SUFFIX}"
        self.game = CLASS_GAMES[header.settings.game]
        self.run: Run | None = None
        self.desk: Desk | None = None
        self.deadlines = Deadlines(header.terms.timeout)
        self.replacements: dict[int, SeatSettings] = {}
        """What the host has put into seats. The run gets each when it next opens a period."""
        self.problem: Exception | None = None
        """Why the group has stopped, until the host tries again."""
        self.step_target = 0
        """While the class is paused, the group still plays up to this period."""
        self._header = header
        self._roster = roster
        self._room = room
        self._may_go_on = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        # Each group has its own seed, as a study's repeats do. The budget is the whole class's.
        seed = (header.settings.seed + number - 1) % 2**63
        self._opening_settings = header.settings.model_copy(update={"seed": seed, "budget": None})

    @property
    def state(self) -> RunState | None:
        return self.run.state if self.run else None

    @property
    def settings(self) -> MarketSettings:
        """The group's settings, with every replacement made."""
        settings = self.run.state.settings if self.run else self._opening_settings
        if all(settings.seat(seat) == new for seat, new in self.replacements.items()):
            return settings
        seats = [self.replacements.get(seat, settings.seat(seat)) for seat in settings.seat_numbers]
        return change_market(settings, {"seats": seats})

    @property
    def period(self) -> int:
        return self.run.state.period if self.run else 1

    @property
    def is_finished(self) -> bool:
        return self.run is not None and self.run.state.finished

    @property
    def is_under_way(self) -> bool:
        return self.run is not None and not self.run.state.finished

    @property
    def people(self) -> list[Participant]:
        holders = [self.holder(seat) for seat in self._opening_settings.human_seats]
        return [person for person in holders if person]

    @property
    def free_seats(self) -> list[int]:
        """The seats that a person could take now, and that have a period left to answer."""
        settings = self.settings
        seats = []
        for seat in settings.human_seats:
            if self.holder(seat):
                continue
            first_period = self.desk.start_for_newcomer(seat)[0] if self.desk else 1
            if first_period <= settings.periods:
                seats.append(seat)
        return seats

    def holder(self, seat: int) -> Participant | None:
        return self._roster.holder(self.number, seat)

    def history_of(self, person: Participant) -> History:
        if self.run:
            person.history.update(self.run.state.seats[person.seat])
        return person.history

    def begin(self) -> None:
        """Make the group's run. It gets its file when it is played."""
        plan = replace(self._header.plan, settings=self.settings)
        labels = {"group": plan.name} if plan.name else {}
        labels |= {"class": self._header.id, "class_group": str(self.number)}
        header = header_for(plan, self._run_id, labels)
        self._attach(Run.from_entries([header], self.path, self._trusted_files))

    def reopen(self) -> None:
        """Take up the run that is in the group's file."""
        if not self.path.exists():
            raise InputError(
                f"{self.path} is missing, though its group has played. Put it back to carry on."
            )
        run = Run.resume(self.path, self._trusted_files)
        self._attach(run)
        if run.state.id != self._run_id:
            raise InputError(
                f"{self.path} holds a run of another class. Put this class's file back."
            )
        if run.state.finished:
            run.close()

    def play(self, models: ModelProvider, meter: Meter) -> None:
        """Play in the background, as far as the class allows."""
        assert self.run
        self.run.meter = meter
        self._task = asyncio.create_task(self._play_to_the_end(self.run, models))

    def wake(self) -> None:
        """Have the group look again at whether it may open its next period."""
        self._may_go_on.set()

    def retry(self) -> None:
        """Try again after a problem."""
        if self.run and self.is_finished:  # only the last lines of its file were not written
            try:
                self.run.save()
            except MarketStopped as error:
                self.problem = error
                return
        self.problem = None
        self.wake()

    def halt(self) -> None:
        """Stop playing for good."""
        if self._task and not self._task.cancelling():
            self._task.cancel()

    async def close(self) -> None:
        self.halt()
        if self._task:
            await asyncio.wait([self._task])
        if self.run:
            self.run.close()

    @property
    def _run_id(self) -> str:
        return f"{self._header.id}-group-{self.number}"

    @property
    def _trusted_files(self) -> set[str]:
        """The line-up's code. A class opens only for the very command that named these files."""
        return self._header.settings.code_files

    def _attach(self, run: Run) -> None:
        self.run = run
        self.desk = Desk(run.state, self.game, self.deadlines, self.holder)
        run.listeners.append(self._on_update)
        run.is_taken_over = partial(self._roster.is_taken_over, self.number)

    def _on_update(self, update: RunUpdate) -> None:
        assert self.desk
        if isinstance(update, Attempt | Substitution):
            self.desk.confirm(update.seat)
            self._room.changed(self, update.seat)
        self._room.run_updated(self, update)

    async def _play_to_the_end(self, run: Run, models: ModelProvider) -> None:
        try:
            while not run.state.finished or self.problem:
                if self.problem or not self._may_take_a_step(run):
                    self._may_go_on.clear()
                    await self._may_go_on.wait()
                    continue
                try:
                    await self._take_next_step(run, models)
                # Whatever goes wrong, even a fault of our own, stops no other group.
                except Exception as error:
                    self.problem = error
                self._room.group_moved(self)
        finally:
            run.close()

    def _may_take_a_step(self, run: Run) -> bool:
        # Taking the seats opens no period, and gives a paused group its file.
        return not run.seated or self._room.may_open_period(self)

    async def _take_next_step(self, run: Run, models: ModelProvider) -> None:
        """Take the seats if they are new, and otherwise play a period."""
        assert self.desk
        run.change(self.settings)
        if not run.seated:
            await run.take_seats(models, self.desk.ask)
            self._room.run_was_created(self)
            return
        self.desk.open_period()
        self._room.changed(self)
        try:
            await run.step()
        finally:
            self.desk.close_period()


def describe_problem(problem: Exception) -> str:
    if isinstance(problem, MarketStopped | BackendError | InputError):
        return str(problem)
    return f"Unexpected {type(problem).__name__}: {one_line(str(problem))}."
