"""Notes on disk of the paid calls under way, so that those lost in a crash are still counted.

A call reaches its run file or journal only when it ends. If the process is killed first, the call
is billed all the same. So each has a small file in a hidden folder for as long as it lasts, and
whoever carries on turns the files that are left into failed calls on the record.
"""

import asyncio
import secrets
import shutil
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from backends.protocol import CostRange, Fault, Record
from market.record.events import CallFault
from market.record.runfile import RunWriter
from market.record.state import Bill, RunState
from market.text import fingerprint


class OpenCall(Record):
    caller: str
    ceiling: float

    def as_fault(self) -> Fault:
        cost_range = CostRange(least=0.0, most=self.ceiling)
        return Fault("the program ended during the call", 0.0, None, None, cost_range)


class OpenCalls:
    def __init__(self, record: Path, run_id: str = "") -> None:
        """`record` is the run file or journal. With `run_id`, a new run there starts afresh."""
        self._folder = record.parent / f".calls-{fingerprint(record.name, run_id, length=16)}"

    def note(self, caller: str, ceiling: float) -> Path:
        call = OpenCall(caller=caller, ceiling=ceiling)
        path = self._folder / secrets.token_hex(8)
        # A disk that cannot be written stops the run when the record itself is saved.
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            path.write_text(call.model_dump_json())
        return path

    def remove_soon(self, note: Path) -> None:
        """Remove a note at the next wait, by when the caller has put the call on record."""
        asyncio.get_running_loop().call_soon(self._remove, note)

    def left_over(self) -> list[OpenCall]:
        """The calls that were under way when the last process to write the record died."""
        calls = []
        for path in sorted(self._folder.glob("*")):
            # A note is written before its call is sent, so half a note stands for no call.
            with suppress(OSError, ValidationError):
                calls.append(OpenCall.model_validate_json(path.read_bytes()))
        return calls

    def left_over_bill(self) -> Bill:
        return sum((Bill.of(call.as_fault()) for call in self.left_over()), Bill())

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _remove(self, note: Path) -> None:
        with suppress(OSError):
            note.unlink(missing_ok=True)
            self._folder.rmdir()  # which fails while it holds other notes


def record_lost_calls(state: RunState, writer: RunWriter) -> None:
    """Give each call that was lost in a crash a `fault` line in the run that has just reopened."""
    open_calls = OpenCalls(writer.path, state.id)
    seats = {str(number): number for number in state.seats}
    for call in open_calls.left_over():
        if call.caller in seats:
            seat = seats[call.caller]
            fault = CallFault(period=state.period, seat=seat, **asdict(call.as_fault()))
            state.apply(fault)
            writer.append(fault)
    # On a full disk the lines wait in the writer, and the notes stay in case they are never saved.
    with suppress(OSError):
        writer.flush()
        open_calls.clear()
