"""What each person is paid, and the one list that has their names."""

import asyncio
import csv
import io
import math
import os
import tempfile
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from market.classroom.group import Group
from market.classroom.roster import Participant, Roster
from market.classroom.terms import Terms, exact_amount
from market.data.class_files import FIRST_COLUMNS, PEOPLE_LIST
from market.text import spreadsheet_safe

SECONDS_BETWEEN_SAVES = 5.0
COLUMNS = (
    *FIRST_COLUMNS,
    "run_file",
    "status",
    "first_period",
    "answered",
    "filled_in",
    "points",
    "fee",
    "bonus",
    "payment",
    "currency",
    "joined",
    "consented",
)


def points_of(person: Participant, groups: Sequence[Group]) -> float:
    """Return the points in a person's row of the list."""
    return groups[person.group - 1].game.points(person, lambda number: groups[number - 1].state)


def listed_points(points: float, decimals: int) -> Decimal:
    """Return points as the list has them. Pay is worked out from this, so the list adds up."""
    return Decimal(f"{points:.{decimals}f}")


def fee_and_bonus(points: float, terms: Terms, decimals: int = 6) -> tuple[Decimal, Decimal]:
    """Return the fee, and the money for these points. Half a cent is rounded up."""
    bonus = Fraction(listed_points(points, decimals)) * exact_amount(terms.rate or "0")
    return _to_the_cent(exact_amount(terms.fee or "0")), _to_the_cent(bonus)


def _pay_for_seat(
    person: Participant, groups: Sequence[Group], terms: Terms
) -> tuple[Decimal, Decimal]:
    """Return the fee and the bonus for one seat. The fee comes with a person's first alone."""
    decimals = groups[person.group - 1].game.listed_decimals
    fee, bonus = fee_and_bonus(points_of(person, groups), terms, decimals)
    if person.earlier_seat:
        fee = Decimal("0.00")
    return fee, bonus


def whole_points(person: Participant, groups: Sequence[Group]) -> float:
    """Return what a person has earned in this seat and in any that they held before it."""
    points = points_of(person, groups)
    if person.earlier_seat:
        return points + whole_points(person.earlier_seat, groups)
    return points


def whole_payment(person: Participant, groups: Sequence[Group], terms: Terms) -> Decimal:
    """Return what a person is paid for this seat and for any that they held before it."""
    fee, bonus = _pay_for_seat(person, groups, terms)
    if person.earlier_seat:
        return fee + bonus + whole_payment(person.earlier_seat, groups, terms)
    return fee + bonus


def _to_the_cent(amount: Fraction) -> Decimal:
    return Decimal(math.floor(amount * 100 + Fraction(1, 2))).scaleb(-2)


class PeopleList:
    """The list of everyone who ever joined. It follows from the journal and the run files."""

    def __init__(self, folder: Path, roster: Roster, groups: Sequence[Group], terms: Terms) -> None:
        self.path = folder / PEOPLE_LIST
        self.problem: str | None = None
        """Why the file is out of date, if it could not be written."""
        self._roster = roster
        self._groups = groups
        self._terms = terms
        self._timer: asyncio.TimerHandle | None = None

    def as_csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.DictWriter(text, COLUMNS)
        writer.writeheader()
        for person in self._roster.people:
            writer.writerow(_row(person, self._groups, self._terms))
        return text.getvalue().encode("utf-8-sig")  # Excel needs the BOM to read UTF-8

    def save(self) -> None:
        self._cancel_timer()
        try:
            _replace_privately(self.path, self.as_csv())
            self.problem = None
        except OSError as error:
            self.problem = (
                f"Cannot write {self.path}: {error.strerror}. It is out of date. Free some space, "
                "and the same command writes it again."
            )
            self.save_soon()

    def save_soon(self) -> None:
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(SECONDS_BETWEEN_SAVES, self.save)

    def close(self) -> None:
        if self._timer:
            self.save()
        self._cancel_timer()

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


def _replace_privately(path: Path, content: bytes) -> None:
    """Replace a file, whole, with one that only its owner can read."""
    descriptor, temporary_name = tempfile.mkstemp(".part", ".", path.parent)
    temporary_path = Path(temporary_name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _row(person: Participant, groups: Sequence[Group], terms: Terms) -> dict[str, object]:
    group = groups[person.group - 1]
    history = group.history_of(person)
    row: dict[str, object] = {
        "name": _safe_cell(person.name),
        "outside_id": _safe_cell(person.outside_id or ""),
        "group": person.group,
        "seat": person.seat,
        "run_file": group.path.name if group.state else "",
        "status": _status(person, group),
        "first_period": history.first_period,
        "answered": len(history.answered),
        "filled_in": len(history.missed),
        "points": listed_points(points_of(person, groups), group.game.listed_decimals),
        "joined": person.joined_at.isoformat(timespec="seconds"),
        "consented": "yes" if terms.consent else "",
    }
    if terms.is_paid:
        fee, bonus = _pay_for_seat(person, groups, terms)
        row |= {"fee": fee, "bonus": bonus, "payment": fee + bonus}
        row["currency"] = _safe_cell(terms.currency)
    return row


def _status(person: Participant, group: Group) -> str:
    if person.is_removed:
        return "removed"
    if group.is_finished:
        return "finished"
    return "unfinished" if group.state else "not started"


def _safe_cell(text: str) -> str:
    """Return text that is no formula, even in a spreadsheet that splits the file at semicolons."""
    return ";".join(spreadsheet_safe(part) for part in text.split(";"))
