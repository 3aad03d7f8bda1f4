"""Adds up what was paid for a run whose file is damaged, so that a study's budget counts it."""

import json
from contextlib import suppress
from pathlib import Path

from market.errors import InputError
from market.record.bill import Bill
from market.record.entries import Attempt, CallFault, ToolCalled
from market.record.runfile import read_header


def bill_of_damaged_run(path: Path, first_period: int) -> Bill:
    """Add up the calls on every line that can still be read.

    Replies before the run's first own period were paid for by a fork's parent. That period is taken
    from the header, and `first_period` is used only if the header is damaged too.
    """
    with suppress(InputError):
        parent = read_header(path).parent
        first_period = parent.period if parent else 1

    bill = Bill()
    unreadable_lines = 0
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            try:
                bill += _bill_on_line(line, first_period)
            except (ValueError, LookupError, TypeError, RecursionError):
                unreadable_lines += 1
    if bill.at_most:  # the run was a paid one, so any of those lines may have held a call
        bill += Bill(unpriced_calls=unreadable_lines)
    return bill


def _bill_on_line(line: bytes, first_period: int) -> Bill:
    if not line.strip():
        return Bill()
    kind = json.loads(line)["event"]
    if kind == "fault":
        return Bill.of(CallFault.model_validate_json(line))
    if kind in ("attempt", "tool-call"):
        entry_type = Attempt if kind == "attempt" else ToolCalled
        entry = entry_type.model_validate_json(line)
        if entry.period >= first_period:
            return Bill.of(entry.reply)
    return Bill()
