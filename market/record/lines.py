"""Appending records to a JSON Lines file without ever losing one."""

import fcntl
import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from backends.protocol import Record
from market.errors import InputError


def line_of(record: Record) -> bytes:
    return record.model_dump_json().encode() + b"\n"


class NotDurable(OSError):
    """What was written may not be on the disk. Asking again would succeed and prove nothing."""


class LineWriter:
    """The one process allowed to append to a file.

    A record that cannot be written waits in memory, so that freeing some space and trying again
    loses nothing.
    """

    def __init__(self, path: Path, flags: int = os.O_CREAT) -> None:
        self.path = path
        self._waiting: deque[bytes] = deque()
        try:
            if flags & os.O_CREAT:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(path, flags | os.O_RDWR | os.O_APPEND, 0o666)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Check the path.") from error
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(self._descriptor)
            cause = (
                "Another process is using it"
                if isinstance(error, BlockingIOError)
                else error.strerror
            )
            raise InputError(
                f"Cannot lock {path}. {cause}: quit that one first, or work on a copy."
            ) from error

    def keep(self, size: int) -> None:
        """Cut off what follows the first `size` bytes, which is a torn line."""
        os.ftruncate(self._descriptor, size)
        if size and os.pread(self._descriptor, 1, size - 1) != b"\n":
            self._waiting.append(b"\n")

    def append(self, record: Record) -> None:
        self._waiting.append(line_of(record))

    def flush(self, *, durably: bool = False) -> None:
        """Write what is waiting. On `OSError` the file still ends with a whole line."""
        while self._waiting:
            line = self._waiting[0]
            written = 0
            try:
                while written < len(line):
                    written += os.write(self._descriptor, line[written:])
            except OSError:
                if written:
                    os.ftruncate(self._descriptor, os.fstat(self._descriptor).st_size - written)
                raise
            self._waiting.popleft()
        if durably:
            try:
                os.fsync(self._descriptor)
            except OSError as error:
                raise NotDurable(error.errno, error.strerror) from error

    def close(self) -> bool:
        """Returns whether every record reached the file."""
        with suppress(OSError):
            self.flush()
        os.close(self._descriptor)
        return not self._waiting
