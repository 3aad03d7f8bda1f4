"""Appends records to a JSON Lines file, without losing one or leaving half a line."""

import asyncio
import fcntl
import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from backends.record import Record
from market.errors import InputError

EXISTING_FILE = 0
"""The `flags` with which a `LineWriter` opens a file but does not create it."""

# These threads only wait for the disk. In asyncio's shared pool, slow work could hold them up.
_FSYNC_THREADS = ThreadPoolExecutor(max_workers=16, thread_name_prefix="fsync")


def line_of(record: Record) -> bytes:
    return record.model_dump_json().encode() + b"\n"


class NotDurable(OSError):
    """`fsync` failed, so what was written may not be on the disk.

    Retrying proves nothing, since a second `fsync` can succeed although the data were lost.
    """


def _fsync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        raise NotDurable(error.errno, error.strerror) from error


class LineWriter:
    """Appends to a file, and holds a lock on it so that no other process does.

    `append` only queues a record, and `flush` writes the queue. A record that cannot be written
    stays queued, so freeing some space and flushing again loses nothing.
    """

    def __init__(self, path: Path, flags: int = os.O_CREAT) -> None:
        self.path = path
        self._queued_lines: deque[bytes] = deque()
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
            cause = error.strerror
            if isinstance(error, BlockingIOError):
                cause = "Another process is using it"
            raise InputError(
                f"Cannot lock {path}. {cause}: quit that one first, or work on a copy."
            ) from error

    def keep(self, size: int) -> None:
        """Truncate the file to `size` bytes, to remove a line that a crash left half written."""
        os.ftruncate(self._descriptor, size)
        # The last whole record may lack its newline, and the next must not join it.
        if size and os.pread(self._descriptor, 1, size - 1) != b"\n":
            self._queued_lines.append(b"\n")

    def append(self, record: Record) -> None:
        """Queue a record for the next `flush`."""
        self._queued_lines.append(line_of(record))

    def flush(self, *, durably: bool = False) -> None:
        """Write the queued records, and with `durably` wait until the disk confirms them.

        If it raises `OSError`, the file still ends with a whole line.
        """
        while self._queued_lines:
            self._write_whole_line(self._queued_lines[0])
            self._queued_lines.popleft()
        if durably:
            _fsync(self._descriptor)

    async def wait_for_disk(self) -> None:
        """Wait until the disk confirms what has been flushed, without holding up the event loop."""
        # The thread gets a descriptor of its own, since the file may be closed while it waits.
        descriptor = os.dup(self._descriptor)
        waiting = _FSYNC_THREADS.submit(_fsync, descriptor)
        waiting.add_done_callback(lambda _: os.close(descriptor))
        await asyncio.wrap_future(waiting)

    def close(self) -> bool:
        """Flush and release the file. Return whether every record reached it."""
        with suppress(OSError):
            self.flush()
        with suppress(OSError):
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # `wait_for_disk` may still share the lock
        os.close(self._descriptor)
        return not self._queued_lines

    def _write_whole_line(self, line: bytes) -> None:
        """Write all of `line`, or else take back the part that was written and raise."""
        bytes_written = 0
        try:
            while bytes_written < len(line):
                bytes_written += os.write(self._descriptor, line[bytes_written:])
        except OSError:
            if bytes_written:
                os.ftruncate(self._descriptor, os.fstat(self._descriptor).st_size - bytes_written)
            raise
