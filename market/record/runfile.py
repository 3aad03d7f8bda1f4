"""Reads and writes run files, which are append-only JSON Lines with one entry on each line."""

import codecs
import json
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Self, cast

from pydantic import Field, TypeAdapter, ValidationError

from market.errors import InputError
from market.files import write_new
from market.record.checks import BrokenRecord
from market.record.entries import FORMAT, RunEntry, RunStarted
from market.record.lines import EXISTING_FILE, LineWriter, line_of
from market.record.state import RunState

SUFFIX = ".jsonl"
MAX_LINE_BYTES = 64_000_000

Inspect = Callable[[RunState, RunEntry, int], None]
"""A function that is shown each entry and its line's number, with the state just before it."""


def read_run(path: Path) -> RunState:
    """Return the state of the run in a file. Raises `InputError` if the file is damaged."""
    return RunReader(path).read_to_end()


def read_header(path: Path) -> RunStarted:
    """Return a run file's first entry, without reading the rest."""
    with closing(RunReader(path).entries()) as entries:
        return cast(RunStarted, next(entries))


class RunReader:
    """Reads a run file entry by entry, and folds each into `state`.

    A last line that a crash left half written is ignored. Damage anywhere else is an `InputError`.
    """

    state: RunState
    """It exists once the header has been read."""

    def __init__(self, path: Path, inspect: Inspect | None = None) -> None:
        self._path = path
        self._inspect = inspect
        self.intact_bytes = 0
        """The length of the file up to the end of the last entry that was read."""

    def entries(self) -> Generator[RunEntry, None, None]:
        """Yield each entry, after applying it to `state`."""
        try:
            with self._path.open("rb") as file:
                self.state = RunState(_parse_header(self._path, file.readline(MAX_LINE_BYTES)))
                self.intact_bytes = file.tell()
                yield self.state.header
                yield from self._entries_after_header(file)
        except OSError as error:
            raise InputError(
                f"Cannot read {self._path}: {error.strerror}. Check the path."
            ) from error

    def read_to_end(self) -> RunState:
        for _ in self.entries():
            pass
        return self.state

    def _entries_after_header(self, file: IO[bytes]) -> Iterator[RunEntry]:
        for line_number, line in enumerate(file, 2):
            if not line.strip():
                continue
            try:
                entry = _entry_parser().validate_json(line)
                if self._inspect:
                    self._inspect(self.state, entry, line_number)
                self.state.apply(entry)
            except (ValidationError, BrokenRecord) as error:
                # A crash can cut only the last line short, and what it leaves is not valid JSON.
                if not _is_json(line) and not file.read(MAX_LINE_BYTES).strip():
                    return
                raise self._damage_error(line_number, error) from error
            self.intact_bytes = file.tell()
            yield entry

    def _damage_error(self, line_number: int, error: Exception) -> InputError:
        cause = "it is not an entry that this version knows"
        if isinstance(error, BrokenRecord):
            cause = str(error)
        return InputError(
            f"{self._path} is damaged at line {line_number}: {cause}. "
            f"Restore it, or keep a copy of its first {line_number - 1} lines and resume that."
        )


class RunWriter(LineWriter):
    """Appends entries to a run file. Get one from `create` or `reopen`."""

    @classmethod
    def create(cls, path: Path, entries: list[RunEntry]) -> Self:
        """Make a new file that holds `entries`. If that fails, no file is left."""
        write_new(path, b"".join(map(line_of, entries)))
        return cls(path, EXISTING_FILE)

    @classmethod
    def reopen(cls, path: Path) -> tuple[Self, RunState]:
        """Lock an existing file, read it, and cut off a half-written last line."""
        # The lock comes first, so that no other process can append after the file is read.
        writer = cls(path, EXISTING_FILE)
        try:
            reader = RunReader(path)
            state = reader.read_to_end()
            writer.keep(reader.intact_bytes)
        except BaseException:
            writer.close()
            raise
        return writer, state


@cache
def _entry_parser() -> TypeAdapter[RunEntry]:
    """Return the parser of entries. It is built on first use, to keep imports fast."""
    return TypeAdapter(Annotated[RunEntry, Field(discriminator="event")])


def _parse_header(path: Path, line: bytes) -> RunStarted:
    """Parse a file's first line, telling apart a foreign file, a newer format and damage."""
    line = line.removeprefix(codecs.BOM_UTF8)  # some editors add one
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
            "Upgrade Machine Spirits to open it."
        )
    try:
        return RunStarted.model_validate_json(line)
    except ValidationError as error:
        bad_field = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(
            f"{path} is damaged at line 1 ({bad_field}), or is from a newer version. Restore it."
        ) from error


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True
