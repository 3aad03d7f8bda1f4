"""A study's folder, and where each of its runs stands.

A study's progress is worked out from its run files each time, so there is no index that could
disagree with them. What `journal.py` keeps beside them is never needed to carry on.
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
from market.prompts.templates import Templates, strip_space_after_tags
from market.record.bill import Bill
from market.record.entries import RunEntry, RunStarted, SettingsChanged
from market.record.runfile import SUFFIX, read_header, read_run
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.study.damaged import bill_of_damaged_run
from market.study.definition import Cell, Study
from market.study.matching import matching_cell
from market.study.quotes import NO_QUOTES, Quotes

Status = Literal["waiting", "running", "unfinished", "failed", "finished"]
"""A `waiting` run has not begun. An `unfinished` one was interrupted; a `failed` one stopped."""

NO_BILL = Bill()


@dataclass(eq=False, slots=True)
class Slot:
    """One planned run of a study, and how far it has come.

    It holds a summary and not the run's state, so that a study can keep 100,000 in memory.
    """

    cell: Cell
    repeat: int
    status: Status = "waiting"
    prices: "array[float]" = field(default_factory=lambda: array("d"))
    quotes: Quotes = NO_QUOTES
    reason: str = ""
    """Why the run failed, if it did."""
    stop_count: int = 0
    bill: Bill = NO_BILL
    run: Run | None = None
    """The run itself, while this process is playing it."""
    templates: Templates | None = None
    """Templates to use in place of the cell's, so that the run matches the cell's earlier runs."""

    def __post_init__(self) -> None:
        branch = self.cell.branch
        if branch:  # a fork starts with its parent's prices
            self.prices = array("d", branch.parent.prices[: branch.period - 1])

    @property
    def id(self) -> str:
        return self.cell.run_id(self.repeat)

    @property
    def periods_left(self) -> int:
        return self.cell.plan.settings.periods - len(self.prices)

    def header(self) -> RunStarted:
        """Return a header with the run's own settings and labels."""
        header = header_for(self.cell.plan_for(self.repeat), self.id, self.cell.labels(self.repeat))
        if self.templates:
            return header.model_copy(update={"templates": self.templates})
        return header

    def opening(self) -> list[RunEntry]:
        """Return the entries with which the run's file begins."""
        header = self.header()
        branch = self.cell.branch
        if not branch:
            return [header]
        # A fork begins as its parent did, and gets the cell's settings as a change at the fork.
        change = SettingsChanged(period=branch.period, settings=header.settings)
        inherited = {"settings": branch.header.settings, "parent": branch.header.parent}
        return [header.model_copy(update=inherited), *branch.history, change]

    def update_progress(self, state: RunState) -> None:
        """Copy the prices, the number of stops and the bill from the run's state."""
        self.prices = array("d", state.prices)
        self.quotes = Quotes.of(state)
        self.stop_count = state.stop_count
        self.set_bill(state.bill)

    def set_bill(self, bill: Bill) -> None:
        # Free runs share one object, which a study of 100,000 can skip quickly when it adds up.
        self.bill = NO_BILL if bill == NO_BILL else bill

    def update_outcome(self, state: RunState) -> None:
        """Copy the progress and the status from the state of a run that is not being played."""
        self.update_progress(state)
        if state.finished:
            self.status = "finished"
        elif state.stopped:
            self.status = "failed"
        else:
            self.status = "unfinished"
        self.reason = state.stopped.reason if state.stopped else ""

    def fail(self, reason: object) -> None:
        self.status = "failed"
        self.reason = str(reason)


class StudyFolder:
    """A study and the folder of its run files. Call `survey` to read what is there already."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.study = study
        self.root = folder
        self.slots: list[Slot] = []
        for cell in study.cells:
            self.slots += [Slot(cell, repeat) for repeat in range(cell.repeats)]
        self.others = 0
        """How many runs in the folder are of unselected groups, or of repeats not asked for."""
        self.strays: list[Path] = []
        """Files in the folder that are named like run files, but are not."""
        self._bill_of_others = Bill()

    def path(self, slot: Slot) -> Path:
        return self.root / f"{slot.id}{SUFFIX}"

    @property
    def counts(self) -> Counter[Status]:
        """The number of runs with each status."""
        return Counter(slot.status for slot in self.slots)

    @property
    def unfinished_markets(self) -> list[MarketSettings]:
        """The settings of every cell that still has a run to play."""
        markets = []
        for cell in dict.fromkeys(slot.cell for slot in self.slots if slot.status != "finished"):
            markets += cell.markets
        return markets

    @property
    def bill(self) -> Bill:
        """The bill of every run in the folder, with damaged runs and those of other groups."""
        bills = (slot.bill for slot in self.slots if slot.bill is not NO_BILL)
        return sum(bills, self._bill_of_others)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out of the folder. Raises `InputError` if one is in it."""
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
        """Read the run files that earlier commands left, and bring the slots up to date.

        Raises `InputError` if any of them was run with other settings than the study has now.
        """
        slots_by_id = {slot.id: slot for slot in self.slots}
        for path in sorted(self.root.glob(f"*{SUFFIX}")):
            slot = slots_by_id.get(path.stem)
            if slot is None:
                self._survey_other_file(path)
            elif path.stat().st_size:  # an empty file means that the process died as it made it
                self._survey_slot(slot, path)

    def _survey_slot(self, slot: Slot, path: Path) -> None:
        header = _header_if_readable(path)
        if header:
            self._check_belongs_here(path, header)
        try:
            slot.update_outcome(read_run(path))
        except InputError as error:
            slot.fail(error)
            slot.bill = bill_of_damaged_run(path, slot.cell.first_period)
        slot.set_bill(slot.bill + OpenCalls(path, slot.id).left_over_bill())

    def _survey_other_file(self, path: Path) -> None:
        """Count a file that is none of the planned runs. What it cost still uses up the budget."""
        header = _header_if_readable(path)
        if header:
            self._check_belongs_here(path, header)
            self.others += 1
        else:
            self.strays.append(path)
        try:
            self._bill_of_others += read_run(path).bill
        except InputError:
            self._bill_of_others += bill_of_damaged_run(path, first_period=1)
        self._bill_of_others += OpenCalls(path, path.stem).left_over_bill()

    def _check_belongs_here(self, path: Path, header: RunStarted) -> None:
        """Raise `InputError` unless the run is one that the study, as it is now, would make."""
        cell = matching_cell(self.study, path, header)
        # Stray spaces are now tidied out of templates as they are read. If the cell's runs were
        # begun with such spaces, its new runs keep them, so that all get the same prompts.
        if any(text != strip_space_after_tags(text) for text in header.templates.texts.values()):
            for slot in self.slots:
                if slot.cell is cell:
                    slot.templates = header.templates


def has_forks_from_version_0_1(folder: Path) -> bool:
    """Return whether version 0.1 began a study of forks in `folder`.

    Those forks did not take over their parent's later changes, and the study must carry on as it
    began. They are known by a header whose `parent` has no `stages`.
    """
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(InputError):
            parent = read_header(path).parent
            if parent is None:
                return False
            if not parent.stages:
                return True
            if parent.followed:
                return False
            # A newer fork that does not follow its parent may have been added to either kind.
    return False


def _header_if_readable(path: Path) -> RunStarted | None:
    try:
        return read_header(path)
    except InputError:
        return None
