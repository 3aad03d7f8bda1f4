"""A study's folder: where each run stands.

The run files are the only record, so the folder cannot disagree.
"""

from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from market.errors import InputError
from market.play.open_calls import OpenCalls
from market.play.run import Run, header_for
from market.prompts.templates import Templates, tidy
from market.record.events import Recorded, RunStarted, SettingsChanged
from market.record.runfile import SUFFIX, read_header, read_run
from market.record.state import Bill, RunState
from market.seats.kinds.model import HOUSEKEEPING
from market.seats.kinds.python import with_imports_pinned
from market.seats.loader import changed_values, with_values
from market.settings.differences import describe_change
from market.settings.market import MarketSettings
from market.study.cells import Cell, Study
from market.study.damaged import bill_of_damaged_run
from market.study.forks import Branch

Status = Literal["waiting", "running", "unfinished", "failed", "finished"]
NO_BILL = Bill()


@dataclass(eq=False, slots=True)
class Slot:
    """One run of the study, small enough to keep thousands."""

    cell: Cell
    repeat: int
    status: Status = "waiting"
    prices: "array[float]" = field(default_factory=lambda: array("d"))
    reason: str = ""
    stops: int = 0
    bill: Bill = NO_BILL
    run: Run | None = None
    """While it is being played by this process."""
    templates: Templates | None = None
    """Those of the cell's earlier runs, if they differ by spaces that are now ignored."""

    def __post_init__(self) -> None:
        if branch := self.cell.branch:
            self.prices = array("d", branch.parent.prices[: branch.at - 1])

    @property
    def id(self) -> str:
        return self.cell.run_id(self.repeat)

    @property
    def periods_left(self) -> int:
        return self.cell.plan.settings.periods - len(self.prices)

    def header(self) -> RunStarted:
        header = header_for(self.cell.plan_for(self.repeat), self.id, self.cell.labels(self.repeat))
        return header.model_copy(update={"templates": self.templates}) if self.templates else header

    def opening(self) -> list[Recorded]:
        """The events with which its file begins."""
        header = self.header()
        if not (branch := self.cell.branch):
            return [header]
        change = SettingsChanged(period=branch.at, settings=header.settings)
        inherited = {"settings": branch.header.settings, "parent": branch.header.parent}
        return [header.model_copy(update=inherited), *branch.history, change]

    def note(self, state: RunState) -> None:
        self.prices = array("d", state.prices)
        self.stops = state.stops
        self.note_bill(state.bill)

    def note_bill(self, bill: Bill) -> None:
        # Free runs share one object, which a study of 100,000 can skip quickly when it adds up.
        self.bill = NO_BILL if bill == NO_BILL else bill

    def settle(self, state: RunState) -> None:
        self.note(state)
        self.status = "finished" if state.finished else "failed" if state.stopped else "unfinished"
        self.reason = state.stopped.reason if state.stopped else ""

    def fail(self, reason: object) -> None:
        self.status = "failed"
        self.reason = str(reason)


class StudyFolder:
    def __init__(self, study: Study, folder: Path) -> None:
        self.study = study
        self.root = folder
        self.slots = [Slot(cell, repeat) for cell in study.cells for repeat in range(cell.repeats)]
        self.others = 0
        """Runs in the folder from groups not chosen, or from repeats beyond those asked for."""
        self.strays: list[Path] = []
        """Files in the folder that look like runs by their name alone."""
        self._bill_of_others = Bill()

    def path(self, slot: Slot) -> Path:
        return self.root / f"{slot.id}{SUFFIX}"

    @property
    def counts(self) -> Counter[Status]:
        return Counter(slot.status for slot in self.slots)

    @property
    def unfinished_markets(self) -> list[MarketSettings]:
        cells = dict.fromkeys(slot.cell for slot in self.slots if slot.status != "finished")
        return [market for cell in cells for market in cell.markets]

    @property
    def bill(self) -> Bill:
        """Of every run in the folder, damaged ones and those of other groups included."""
        bills = (slot.bill for slot in self.slots if slot.bill is not NO_BILL)
        return sum(bills, self._bill_of_others)

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.root / ".lock", blocking=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(
                f"Another process is using {self.root}. Quit that one first."
            ) from error
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.root}: {error.strerror}. Check the path."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def survey(self) -> None:
        """Read what earlier commands left.

        Raises `InputError` if any of it was run with other settings.
        """
        slots = {slot.id: slot for slot in self.slots}
        for path in sorted(self.root.glob(f"*{SUFFIX}")):
            slot = slots.get(path.stem)
            if slot and not path.stat().st_size:  # the process died as it made the file
                continue
            if slot:
                self._survey_slot(slot, path)
            else:
                self._survey_other(path)

    def _survey_slot(self, slot: Slot, path: Path) -> None:
        if header := _header_if_whole(path):
            self._check(path, header)
        try:
            slot.settle(read_run(path))
        except InputError as error:
            slot.fail(error)
            slot.bill = bill_of_damaged_run(path, slot.cell.first_period)
        slot.note_bill(slot.bill + OpenCalls(path, slot.id).left_over_bill())

    def _survey_other(self, path: Path) -> None:
        if header := _header_if_whole(path):
            self._check(path, header)
            self.others += 1
        else:
            self.strays.append(path)
        try:
            self._bill_of_others += read_run(path).bill
        except InputError:
            self._bill_of_others += bill_of_damaged_run(path, first_period=1)
        self._bill_of_others += OpenCalls(path, path.stem).left_over_bill()

    def _check(self, path: Path, header: RunStarted) -> None:
        repeat = header.labels.get("repeat", "")
        cells = (*self.study.cells, *self.study.set_aside) if repeat.isdecimal() else ()
        cell = next((cell for cell in cells if cell.labels(int(repeat)) == header.labels), None)
        parents = {cell.branch.parent.id for cell in cells if cell.branch}
        if parents and header.parent and header.parent.id not in parents:
            difference = f"was forked from another run ({header.parent.id})"
        elif cell is None or cell.run_id(int(repeat)) != path.stem:
            difference = "is not a run of this study's groups and sweep"
        elif cell.branch and not _same_history(header, cell.branch):
            difference = "was forked from a run with other prices"
        elif changes := _changes(
            _began_with(path, header, cell), cell.plan_for(int(repeat)).settings
        ):
            difference = f"was run with other settings (the study now has {changes})"
        elif (
            not cell.branch
            and header.settings.models
            and not _same_wording(header, cell.plan.templates)
        ):
            difference = "was run with other prompts"
        else:
            if any(text != tidy(text) for text in header.templates.texts.values()):
                for slot in (slot for slot in self.slots if slot.cell is cell):
                    slot.templates = header.templates
            return
        raise InputError(
            f"{path} {difference}. Changed settings are never mixed in: undo the change, or "
            "choose a new --out."
        )


def holds_forks_without_stages(folder: Path) -> bool:
    """Whether version 0.1 began a study of forks there, which must carry on as it began.

    Those forks did not take over their parent's later changes.
    """
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(InputError):
            parent = read_header(path).parent
            if not parent or not parent.stages:
                return parent is not None
            if parent.followed:
                return False
    return False


def with_housekeeping(settings: MarketSettings, source: MarketSettings) -> MarketSettings:
    """`settings` with the timeouts, rate limits and prices that `source` gives the same models."""
    seats = []
    for seat, source_seat in zip(settings.seats, source.seats, strict=True):
        if seat.model == source_seat.model:
            changes = changed_values(seat, source_seat)
            seat = with_values(seat, {key: changes[key] for key in HOUSEKEEPING & changes.keys()})
        seats.append(seat)
    return settings.model_copy(update={"seats": tuple(seats)})


def _header_if_whole(path: Path) -> RunStarted | None:
    try:
        return read_header(path)
    except InputError:
        return None


def _same_history(header: RunStarted, branch: Branch) -> bool:
    kept = slice(branch.at - 1)
    return bool(header.parent and list(header.parent.prices[kept]) == branch.parent.prices[kept])


def _began_with(path: Path, header: RunStarted, cell: Cell) -> MarketSettings:
    """A fork's own settings come after its parent's periods, and a damaged one has none."""
    if not cell.branch:
        return header.settings
    try:
        return read_run(path).settings_in(cell.first_period)
    except InputError:
        return cell.plan_for(int(header.labels["repeat"])).settings


def _same_wording(header: RunStarted, now: Templates) -> bool:
    used = header.settings.wording
    then = header.templates.only(used)
    texts = {name: tidy(text) for name, text in then.texts.items()}
    return then.model_copy(update={"texts": texts}) == now.only(used)


def _changes(before: MarketSettings, now: MarketSettings) -> str:
    if before.lineup != now.lineup:
        return now.lineup
    if before.seats != now.seats:
        before = before.model_copy(update={"seats": tuple(map(with_imports_pinned, before.seats))})
    # A run's own budget means nothing in a study, which has one for all.
    comparable = with_housekeeping(before, now).model_copy(update={"budget": now.budget})
    return describe_change(comparable, now)
