"""A class's journal: what it needs, beside its run files, to carry on after a crash.

It is JSON Lines, like a run file, and only grows. It holds names, outside ids and the host's
token, so only its owner may read it. Forecasts and points are in the run files alone.
"""

import os
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError

from backends.record import Record
from market.classroom.refusals import Refusal
from market.classroom.terms import Terms
from market.classroom.views import Stage
from market.errors import InputError
from market.files import read_bytes
from market.prompts.templates import Templates
from market.record.lines import LineWriter
from market.seats.loader import AnySeat
from market.settings.market import MarketSettings
from market.settings.plan import Plan

FORMAT = 1
MAX_JOURNAL_BYTES = 100_000_000
OWNER_ONLY = 0o600


class Opened(Record):
    """The header, which is the first entry."""

    entry: Literal["class"] = "class"
    format: int = FORMAT
    id: str
    created: datetime
    version: str
    name: str
    settings: MarketSettings
    templates: Templates
    terms: Terms
    host_token: str
    projector_token: str

    @property
    def plan(self) -> Plan:
        return Plan(self.settings, self.templates, self.name)


class Listening(Record):
    """A process has begun to serve the class."""

    entry: Literal["listening"] = "listening"
    port: int


class Joined(Record):
    """A person takes a seat. If their number is not new, they have come back with a new token."""

    entry: Literal["joined"] = "joined"
    person: int
    at: datetime
    name: str
    outside_id: str | None
    token_sha256: str
    group: int
    seat: int
    first_period: int
    """The first period in which the seat's answer is theirs to give."""
    earlier_attempts: int = 0
    """How many attempts in that period were a predecessor's, which were above the cap."""


class Freed(Record):
    entry: Literal["freed"] = "freed"
    person: int


class Replaced(Record):
    """Something else takes a seat, from the next period that its group opens."""

    entry: Literal["replaced"] = "replaced"
    group: int
    seat: int
    settings: AnySeat


class GroupStarted(Record):
    """The group has a run file."""

    entry: Literal["group"] = "group"
    group: int


class BudgetChanged(Record):
    entry: Literal["budget"] = "budget"
    budget: float
    at_opening: bool = False
    """Whether the class was opened again with it. Otherwise the host gave it in mid-class."""


class Revealed(Record):
    entry: Literal["revealed"] = "revealed"
    stage: Stage


class Switched(Record):
    """The whole class was started, paused, resumed or ended, or its process was `closed`."""

    entry: Literal["switched"] = "switched"
    to: Literal["started", "paused", "resumed", "ended", "closed"]


Entry = (
    Opened
    | Listening
    | Joined
    | Freed
    | Replaced
    | GroupStarted
    | BudgetChanged
    | Revealed
    | Switched
)


class Journal(LineWriter):
    """Appends to a journal, whose lock also keeps a second process out of the class's folder."""

    @classmethod
    def reopen(cls, path: Path) -> tuple[Self, list[Entry]]:
        """Lock a journal, creating it if need be, and return it with its entries."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(OWNER_ONLY)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Check the path.") from error
        # A copy may have lost its permissions. Some disks, such as USB sticks, have none.
        with suppress(OSError):
            path.chmod(OWNER_ONLY)
        journal = cls(path)
        try:
            entries, intact_bytes = read_journal(path)
            journal.keep(intact_bytes)
        except BaseException:
            journal.close()
            raise
        return journal, entries

    def add(self, entry: Entry) -> None:
        """Put an entry on the disk, or else leave no trace of it and raise `Refusal`."""
        size = os.fstat(self._descriptor).st_size
        self.append(entry)
        try:
            self.flush(durably=True)
        except OSError as error:
            self._queued_lines.clear()
            with suppress(OSError):
                self.keep(size)
            # A participant may read this, so it names no path.
            raise Refusal(
                "not-saved",
                f"The host's computer could not save that: {error.strerror}. Try again once the "
                "host has freed some space.",
            ) from error


def read_journal(path: Path) -> tuple[list[Entry], int]:
    """Return a journal's entries, and their length in bytes. A half-written last line is none."""
    entries: list[Entry] = []
    intact_bytes = 0
    people = 0
    for number, line in enumerate(read_bytes(path, MAX_JOURNAL_BYTES).splitlines(True), 1):
        try:
            if line.strip():
                entries.append(_entry_parser().validate_json(line))
        except ValidationError as error:
            if not line.endswith(b"\n") and error.errors()[0]["type"] == "json_invalid":
                break
            raise _damage_error(path, number) from None  # pydantic's text would quote a token
        intact_bytes += len(line)

        # People are numbered as they join, so a line that was lost or added shows in the numbers.
        entry = entries[-1] if entries else None
        if isinstance(entry, Joined) and entry.person == people + 1:
            people += 1
        if isinstance(entry, Joined | Freed) and not 1 <= entry.person <= people:
            raise _damage_error(path, number)

    if entries and not (isinstance(entries[0], Opened) and entries[0].format <= FORMAT):
        raise _damage_error(path, 1)
    return entries, intact_bytes


def latest_budget(entries: list[Entry], *, at_opening: bool = False) -> float | None:
    """Return the budget in force, or with `at_opening` the one that it was last opened with."""
    budget = None
    for entry in entries:
        if isinstance(entry, Opened):
            budget = entry.settings.budget
        elif isinstance(entry, BudgetChanged) and (entry.at_opening or not at_opening):
            budget = entry.budget
    return budget


def _damage_error(path: Path, line_number: int) -> InputError:
    return InputError(
        f"{path} is damaged at line {line_number}, or is from a newer version. Restore it, or "
        "upgrade Machine Spirits. The run files beside it can be read without it."
    )


@cache
def _entry_parser() -> TypeAdapter[Entry]:
    return TypeAdapter(Annotated[Entry, Field(discriminator="entry")])
