"""Every reply that a model has given to a probe, so that none is asked for twice."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from backends.protocol import Completion, Fault, Identity, Message, Record
from market.errors import InputError, MarketStopped
from market.record.lines import LineWriter
from market.record.state import Bill
from market.seats.loader import AnySeat

SUFFIX = ".ndjson"
"""JSON Lines, under another name so that a journal is never taken for a run file."""


class Exchange(Record):
    """One attempt at one question. It was accepted if there is no `problem`."""

    format: Literal[1] = 1
    key: str
    topic: str
    about: str = ""
    attempt: int
    seed: int
    problem: str = ""
    value: bool | float | str | None = None
    settings: AnySeat
    identity: Identity
    messages: tuple[Message, ...]
    reply: Completion


class FailedCall(Record):
    """A call for one question that failed on the way. It is kept because it may be billed."""

    format: Literal[1] = 1
    key: str
    fault: Fault


@cache
def _line_parser() -> TypeAdapter[Exchange | FailedCall]:
    return TypeAdapter(Exchange | FailedCall)


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.exchanges: dict[str, list[Exchange]] = defaultdict(list)
        self.bills: dict[str, Bill] = defaultdict(Bill)
        """What each question has cost, by its key."""
        self._writer: LineWriter | None = None

    def read(self) -> int:
        """Returns the number of intact bytes: a torn last line is left out."""
        self.exchanges.clear()
        self.bills.clear()
        intact = 0
        try:
            with self.path.open("rb") as file:
                for number, line in enumerate(file, 1):
                    try:
                        self._keep(_line_parser().validate_json(line))
                    except ValidationError as error:
                        if line.endswith(b"\n"):
                            raise InputError(
                                f"{self.path} is damaged at line {number}. Remove that line."
                            ) from error
                    else:
                        intact += len(line)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. Check the path."
            ) from error
        return intact

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._writer = LineWriter(self.path)
        try:
            self._writer.keep(self.read())
            yield
        finally:
            self._writer.close()

    def add(self, line: Exchange | FailedCall) -> None:
        assert self._writer
        self._keep(line)
        self._writer.append(line)
        try:
            self._writer.flush(durably=True)
        except OSError as error:
            raise MarketStopped(
                f"Cannot write {self.path}: {error.strerror}. Free some space."
            ) from error

    def _keep(self, line: Exchange | FailedCall) -> None:
        if isinstance(line, FailedCall):
            self.bills[line.key] += Bill.of(line.fault)
            return
        self.bills[line.key] += Bill.of(line.reply)
        self.exchanges[line.key].append(line.model_copy(update={"messages": (), "identity": {}}))
