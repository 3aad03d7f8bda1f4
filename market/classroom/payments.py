"""What each person is paid, and the one list that has their names."""

import csv
import io
import math
import os
import tempfile
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

from market.classroom.group import Group
from market.classroom.roster import Participant
from market.classroom.terms import Terms, exact_amount
from market.data.class_files import FIRST_COLUMNS
from market.text import spreadsheet_safe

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


def listed_points(points: float) -> Decimal:
    """Return points as the list has them. Pay is worked out from this, so the list adds up."""
    return Decimal(f"{points:.6f}")


def fee_and_bonus(points: float, terms: Terms) -> tuple[Decimal, Decimal]:
    """Return the fee, and the money for these points. Half a cent is rounded up."""
    bonus = Fraction(listed_points(points)) * exact_amount(terms.rate or "0")
    return _to_the_cent(exact_amount(terms.fee or "0")), _to_the_cent(bonus)


def _to_the_cent(amount: Fraction) -> Decimal:
    return Decimal(math.floor(amount * 100 + Fraction(1, 2))).scaleb(-2)


def list_of_people(people: Iterable[Participant], groups: Sequence[Group], terms: Terms) -> bytes:
    """Return the list as a CSV file, with a row for everyone who ever joined."""
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS)
    writer.writeheader()
    for person in people:
        writer.writerow(_row(person, groups[person.group - 1], terms))
    return text.getvalue().encode("utf-8-sig")  # Excel needs the BOM to read UTF-8


def replace_privately(path: Path, content: bytes) -> None:
    """Replace a file, whole, with one that only its owner can read."""
    descriptor, temporary_name = tempfile.mkstemp(".part", ".", path.parent)
    temporary_path = Path(temporary_name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _row(person: Participant, group: Group, terms: Terms) -> dict[str, object]:
    answered = filled_in = 0
    points = 0.0
    if group.state:
        seat = group.state.seats[person.seat]
        periods = range(1, len(seat.answers) + 1)
        answered = sum(person.answered_in(seat, period) for period in periods)
        filled_in = sum(person.missed(seat, period) for period in periods)
        points = person.total_points(seat)

    row: dict[str, object] = {
        "name": _safe_cell(person.name),
        "outside_id": _safe_cell(person.outside_id or ""),
        "group": person.group,
        "seat": person.seat,
        "run_file": group.path.name if group.state else "",
        "status": _status(person, group),
        "first_period": person.first_period,
        "answered": answered,
        "filled_in": filled_in,
        "points": listed_points(points),
        "joined": person.joined_at.isoformat(timespec="seconds"),
        "consented": "yes" if terms.consent else "",
    }
    if terms.is_paid:
        fee, bonus = fee_and_bonus(points, terms)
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
