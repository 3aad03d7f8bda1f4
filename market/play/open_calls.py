"""Notes on disk of the paid calls under way, so that those lost in a crash are still counted.

A call reaches its run file or journal only when it ends. If the process is killed first, the server
bills the call all the same. So each call has a small file in a hidden folder while it lasts:

    1. Seat 3 reserves $0.30, and `.calls-<hash>/<random>` gets {"caller": "3", "ceiling": 0.3}.
    2. The call is sent.
    3. The reply is recorded, and then the note is removed.

After a `kill -9` between 1 and 3, the note is still there. Resuming the run turns it into a `fault`
entry for seat 3 that cost from $0 to $0.30, and the budget counts $0.30.
"""

import asyncio
import secrets
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from backends.protocol import CostRange, Fault
from backends.record import Record
from market.record.bill import Bill
from market.record.entries import CallFault
from market.record.runfile import RunWriter
from market.record.state import RunState
from market.text import fingerprint


class OpenCall(Record):
    """The content of one note."""

    caller: str
    """A seat's number, or the key of a probe's question."""
    ceiling: float
    """The US dollars that were reserved for the call."""

    def as_fault(self) -> Fault:
        """Return the fault that stands for this call if a crash cut it short."""
        return Fault(
            "the program ended during the call",
            retry_in=0.0,
            usage=None,
            cost=None,
            cost_range=CostRange(least=0.0, most=self.ceiling),
        )


class OpenCalls:
    """The folder of notes for one run file or journal."""

    def __init__(self, record: Path, run_id: str = "") -> None:
        """Use the folder beside `record`, which is the run file or the journal.

        `run_id` keeps a new run from inheriting the notes of a deleted one with the same path.
        """
        self._folder = record.parent / f".calls-{fingerprint(record.name, run_id, length=16)}"

    def write_note(self, caller: str, reserved: float) -> Path:
        """Note a call that is about to be sent, and return the note's path."""
        call = OpenCall(caller=caller, ceiling=reserved)
        path = self._folder / secrets.token_hex(8)
        # A disk that cannot be written stops the run when the record itself is saved.
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            path.write_text(call.model_dump_json())
        return path

    def remove_note_soon(self, note: Path) -> None:
        """Remove a note once the running task next yields to the event loop.

        The caller records the call before that. Removing the note at once would leave a moment in
        which a crash loses both.
        """
        asyncio.get_running_loop().call_soon(self._remove_note, note)

    def left_over(self) -> list[OpenCall]:
        """Return the calls that were under way when the last process to write the record died."""
        calls = []
        for path in sorted(self._folder.glob("*")):
            # A note is written before its call is sent, so half a note stands for no call.
            with suppress(OSError, ValidationError):
                calls.append(OpenCall.model_validate_json(path.read_bytes()))
        return calls

    def left_over_bill(self) -> Bill:
        return sum((Bill.of(call.as_fault()) for call in self.left_over()), Bill())

    def clear(self) -> None:
        """Remove all notes. Record the left-over calls first."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _remove_note(self, note: Path) -> None:
        with suppress(OSError):
            note.unlink(missing_ok=True)
            self._folder.rmdir()  # which fails while it holds other notes


def record_lost_calls(state: RunState, writer: RunWriter) -> None:
    """Add a `fault` entry to a run that has just been reopened, for each call lost in a crash."""
    open_calls = OpenCalls(writer.path, state.id)
    seat_by_caller = {str(number): number for number in state.seats}
    for call in open_calls.left_over():
        if call.caller in seat_by_caller:
            seat = seat_by_caller[call.caller]
            fault = CallFault(period=state.period, seat=seat, **asdict(call.as_fault()))
            state.apply(fault)
            writer.append(fault)
    # On a full disk the entries wait in the writer. The notes stay, in case those are lost.
    with suppress(OSError):
        writer.flush()
        open_calls.clear()
