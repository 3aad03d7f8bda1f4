"""A file of every reply that a model has given to a probe, so that none is asked for twice."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from backends.protocol import Completion, Fault, Identity, Message
from backends.record import Record
from market.errors import InputError, MarketStopped
from market.play.open_calls import OpenCalls
from market.record.bill import Bill
from market.record.lines import LineWriter
from market.seats.loader import AnySeat

JOURNAL_SUFFIX = ".ndjson"
"""A journal is JSON Lines. It avoids `.jsonl`, so that it is never taken for a run file."""


class Exchange(Record):
    """One attempt at one question, with the model's reply."""

    format: Literal[1] = 1
    key: str
    """The question's `Query.key`."""
    topic: str
    about: str = ""
    attempt: int
    seed: int
    problem: str = ""
    """Why the reply was rejected. It is empty if the reply was accepted."""
    value: bool | float | str | None = None
    """The answer that was read from an accepted reply."""
    settings: AnySeat
    identity: Identity
    messages: tuple[Message, ...]
    reply: Completion


class FailedCall(Record):
    """A call that gave no reply. It is kept because it may have been billed."""

    format: Literal[1] = 1
    key: str
    fault: Fault


@cache
def _line_parser() -> TypeAdapter[Exchange | FailedCall]:
    # It is built on first use, to keep that work out of start-up.
    return TypeAdapter(Exchange | FailedCall)


class Journal:
    """An append-only file of exchanges and failed calls, with an index of them in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.exchanges: dict[str, list[Exchange]] = defaultdict(list)
        """The attempts at each question, by its key. They lack `messages` and `identity`."""
        self.bills: dict[str, Bill] = defaultdict(Bill)
        """What each question has cost, by its key."""
        self.identities: list[Identity] = []
        """The distinct accounts that the backend gave of the model that replied."""
        self._writer: LineWriter | None = None

    def read(self) -> int:
        """Load the file afresh, and return how many of its bytes are intact.

        A missing file is an empty journal. A last line that a crash left unfinished is skipped.
        """
        self.exchanges.clear()
        self.bills.clear()
        self.identities.clear()
        try:
            with self.path.open("rb") as file:
                return self._index_lines(file)
        except FileNotFoundError:
            return 0
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. Check the path."
            ) from error

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Open the journal for `add`, and cut off any unfinished last line."""
        self._writer = LineWriter(self.path)
        try:
            # Another process may have added lines since the journal was last read.
            intact_bytes = self.read()
            self._writer.keep(intact_bytes)
            yield
        finally:
            self._writer.close()

    def add(self, record: Exchange | FailedCall) -> None:
        """Append a record, and flush it to disk at once. Call this only inside `writing`."""
        assert self._writer
        self._index(record)
        self._writer.append(record)
        try:
            self._writer.flush(durably=True)
        except OSError as error:
            raise MarketStopped(
                f"Cannot write {self.path}: {error.strerror}. Free some space."
            ) from error

    def add_lost_calls(self, open_calls: OpenCalls) -> None:
        """Record the calls that were in flight at a crash, since they may have been billed."""
        for call in open_calls.left_over():
            self.add(FailedCall(key=call.caller, fault=call.as_fault()))
        open_calls.clear()

    def _index_lines(self, lines: Iterable[bytes]) -> int:
        intact_bytes = 0
        for line_number, line in enumerate(lines, 1):
            try:
                self._index(_line_parser().validate_json(line))
            except ValidationError as error:
                # Only the last line can lack its newline, and then its write was interrupted.
                if line.endswith(b"\n"):
                    raise InputError(
                        f"{self.path} is damaged at line {line_number}. Remove that line."
                    ) from error
            else:
                intact_bytes += len(line)
        return intact_bytes

    def _index(self, record: Exchange | FailedCall) -> None:
        if isinstance(record, FailedCall):
            self.bills[record.key] += Bill.of(record.fault)
            return
        self.bills[record.key] += Bill.of(record.reply)
        if record.identity not in self.identities:
            self.identities.append(record.identity)
        # The prompt and the identity are large, so they are not kept with each exchange.
        without_prompt = record.model_copy(update={"messages": (), "identity": {}})
        self.exchanges[record.key].append(without_prompt)
