"""Run files: append-only JSON Lines, one recorded event a line."""

import codecs
import json
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Self, cast

from pydantic import Field, TypeAdapter, ValidationError

from market.errors import InputError
from market.files import write_new
from market.record.events import FORMAT, Recorded, RunStarted
from market.record.lines import LineWriter, line_of
from market.record.state import BrokenRecord, RunState

SUFFIX = ".jsonl"
MAX_LINE_BYTES = 64_000_000


@cache
def _event_parser() -> TypeAdapter[Recorded]:
    return TypeAdapter(Annotated[Recorded, Field(discriminator="event")])


class RunReader:
    """Folds a run file. A torn last line is left out; damage anywhere else is an error."""

    state: RunState

    def __init__(self, path: Path) -> None:
        self._path = path
        self.intact_bytes = 0

    def events(self) -> Generator[Recorded, None, None]:
        """Each event, once it has been applied to `state`."""
        try:
            with self._path.open("rb") as file:
                self.state = RunState(parse_header(self._path, file.readline(MAX_LINE_BYTES)))
                self.intact_bytes = file.tell()
                yield self.state.header
                yield from self._body(file)
        except OSError as error:
            raise InputError(
                f"Cannot read {self._path}: {error.strerror}. Check the path."
            ) from error

    def _body(self, file: IO[bytes]) -> Iterator[Recorded]:
        for number, line in enumerate(file, 2):
            if not line.strip():
                continue
            try:
                event = _event_parser().validate_json(line)
                self.state.apply(event)
            except (ValidationError, BrokenRecord) as error:
                if not _is_json(line) and not file.read(MAX_LINE_BYTES).strip():
                    return
                cause = (
                    error
                    if isinstance(error, BrokenRecord)
                    else "it is not an event that this version knows"
                )
                raise InputError(
                    f"{self._path} is damaged at line {number}: {cause}. "
                    f"Restore it, or keep a copy of its first {number - 1} lines and resume that."
                ) from error
            self.intact_bytes = file.tell()
            yield event


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def parse_header(path: Path, line: bytes) -> RunStarted:
    line = line.removeprefix(codecs.BOM_UTF8)
    fields = json.loads(line) if _is_json(line) else None
    if (
        not isinstance(fields, dict)
        or fields.get("event") != "run"
        or not isinstance(fields.get("format"), int)
    ):
        raise InputError(
            f"{path} is not a run file. Name a {SUFFIX} file that `spirits run` wrote, saved as "
            "UTF-8."
        )
    if fields["format"] > FORMAT:
        raise InputError(
            f"{path} has run-file format {fields['format']}, and this version reads {FORMAT}. "
            "Upgrade."
        )
    try:
        return RunStarted.model_validate_json(line)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(
            f"{path} is damaged at line 1 ({where}), or is from a newer version. Restore it."
        ) from error


def read_header(path: Path) -> RunStarted:
    with closing(RunReader(path).events()) as events:
        return cast(RunStarted, next(events))


def read_run(path: Path) -> RunState:
    reader = RunReader(path)
    deque(reader.events(), maxlen=0)
    return reader.state


class RunWriter(LineWriter):
    @classmethod
    def create(cls, path: Path, events: list[Recorded]) -> Self:
        """A new file that holds `events`, or no file at all."""
        write_new(path, b"".join(map(line_of, events)))
        return cls(path, 0)

    @classmethod
    def reopen(cls, path: Path) -> tuple[Self, RunState]:
        """Lock an existing file, read it, and cut off a torn last line."""
        writer = cls(path, 0)
        try:
            reader = RunReader(path)
            deque(reader.events(), maxlen=0)
            writer.keep(reader.intact_bytes)
        except BaseException:
            writer.close()
            raise
        return writer, reader.state
