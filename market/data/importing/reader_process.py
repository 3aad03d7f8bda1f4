"""Reads binary files in a child process, with limits on its memory and time.

The libraries for these formats are native code that trusts the sizes in a file. A damaged file can
crash them, and a small one can make them unpack gigabytes. Here that ends only the child.
"""

import multiprocessing
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from market.data.importing.options import Warn
from market.data.importing.sheet import IsHeading, Sheet
from market.errors import InputError

# Each limit is a base, plus an allowance for each byte of the file.
BASE_MEMORY_BYTES = 500_000_000
MEMORY_PER_FILE_BYTE = 30  # reading a real workbook takes up to about this many times its size
BASE_CPU_SECONDS = 30
CPU_SECONDS_PER_FILE_BYTE = 5e-6
SECONDS_BETWEEN_CHECKS = 0.01
MAX_CAUSE_LENGTH = 200


class Format(NamedTuple):
    """A binary file format, with the function that reads it in the child process."""

    name: str
    read: Callable[[Path, bytes, IsHeading, Warn], list[Sheet]]
    remedy: str
    """What to advise if a file cannot be read."""

    def unreadable_error(self, path: Path, cause: str) -> InputError:
        return InputError(f"{path} is not a readable {self.name}: {cause}. {self.remedy}.")


class _Reply(NamedTuple):
    """What the child sends back for one file."""

    sheets: list[Sheet]
    warnings: list[str]
    error: InputError | None = None


class ReaderProcess:
    """The parent's handle on the child process, to be used as a context manager.

    The child starts with the first binary file and serves every later one, since its imports are
    slow. If it has to be stopped, the next file starts another.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._connection: Connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def read(
        self, file_format: Format, path: Path, data: bytes, is_heading: IsHeading, warn: Warn
    ) -> list[Sheet]:
        """Have the child read `data`, and pass on its sheets, its warnings and any error."""
        process = self._process or self._start()
        try:
            self._connection.send((file_format, path, data, is_heading))
            self._wait_within_limits(process, path, len(data))
            reply: _Reply = self._connection.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            # The child has died. A negative status means a signal, as when a library crashes on a
            # damaged file. Any other means that Python exited, which no file can make it do.
            status = process.wait()
            self._stop()
            if status < 0:
                cause = "it is damaged, or declares an impossible size"
                raise file_format.unreadable_error(path, cause) from None
            raise InputError(
                f"The reader of {path} ended with status {status}. Check the installation, "
                "or save the file as CSV."
            ) from None
        except BaseException:
            # After a passed limit or Ctrl+C, the child is still working on this file.
            self._stop()
            raise

        for warning in reply.warnings:
            warn(warning)
        if reply.error:
            raise reply.error
        return reply.sheets

    def _start(self) -> "subprocess.Popen[bytes]":
        self._connection, child_end = multiprocessing.Pipe()
        # A `multiprocessing.Process` would import the user's script again. -P keeps the working
        # folder off the path, so that the user's files cannot take the place of our modules.
        program = f"from {__name__} import serve; serve({child_end.fileno()})"
        with child_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[child_end.fileno()],
            )
        return self._process

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._connection.close()
            self._process = None

    def _wait_within_limits(
        self, process: "subprocess.Popen[bytes]", path: Path, file_size: int
    ) -> None:
        """Wait for the child's reply, and raise an error if it uses too much memory or time.

        The time is processor time, so that a busy machine does not refuse a good file.
        """
        child = psutil.Process(process.pid)
        max_memory = BASE_MEMORY_BYTES + MEMORY_PER_FILE_BYTE * file_size
        max_seconds = BASE_CPU_SECONDS + CPU_SECONDS_PER_FILE_BYTE * file_size
        seconds_before = _cpu_seconds(child)
        while not self._connection.poll(SECONDS_BETWEEN_CHECKS):
            if child.memory_info().rss > max_memory:
                raise _over_limit_error(path, f"{max_memory / 1e6:,.0f} MB of memory")
            if _cpu_seconds(child) - seconds_before > max_seconds:
                raise _over_limit_error(path, f"{max_seconds:.0f} s")


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def _over_limit_error(path: Path, limit: str) -> InputError:
    return InputError(
        f"{path} takes more to unpack than the limit of {limit} for a file of its size. "
        "Check that it is not damaged, and split it."
    )


def serve(descriptor: int) -> None:
    """Run the child's loop, which reads one file after another.

    It ends with an `EOFError` once the parent has gone.
    """
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash leaves no core file behind
    connection = Connection(descriptor)
    while True:
        file_format, path, data, is_heading = connection.recv()
        connection.send(_read_in_child(file_format, path, data, is_heading))


def _read_in_child(file_format: Format, path: Path, data: bytes, is_heading: IsHeading) -> _Reply:
    warnings: list[str] = []
    try:
        return _Reply(file_format.read(path, data, is_heading, warnings.append), warnings)
    except InputError as error:
        return _Reply([], warnings, error)
    except ImportError:
        raise  # the installation is at fault, and not the file
    except BaseException as error:
        # A damaged file can cause any error, and a panic in Rust is not even an `Exception`.
        one_line_cause = " ".join(str(error).split())
        cause = one_line_cause[:MAX_CAUSE_LENGTH].rstrip(".") or "it is damaged"
        return _Reply([], warnings, file_format.unreadable_error(path, cause))
