"""Reads binary files in a process of their own, with limits on its memory and time.

The libraries for these formats are native code that trusts the sizes in a file. A damaged file can
crash them, and a small one can make them unpack gigabytes. Here that ends only the reader.
"""

import multiprocessing
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from market.data.importing.cells import IsHeading, Sheet
from market.data.importing.options import Warn
from market.errors import InputError

BASE_MEMORY = 500_000_000
MEMORY_PER_BYTE = 30
"""A real workbook takes up to about so many times its size to read."""
BASE_CPU_SECONDS = 30
CPU_SECONDS_PER_BYTE = 5e-6
SECONDS_BETWEEN_CHECKS = 0.01


class Format(NamedTuple):
    name: str
    read: Callable[[Path, bytes, IsHeading, Warn], list[Sheet]]
    remedy: str
    """For a file that cannot be read."""

    def unreadable(self, path: Path, cause: str) -> InputError:
        return InputError(f"{path} is not a readable {self.name}: {cause}. {self.remedy}.")


class _Reply(NamedTuple):
    sheets: list[Sheet]
    warnings: list[str]
    error: InputError | None = None


class ReaderProcess:
    """It starts with the first file that needs it, and serves every later one."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._connection: Connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._stop()

    def read(
        self, kind: Format, path: Path, data: bytes, is_heading: IsHeading, warn: Warn
    ) -> list[Sheet]:
        process = self._process or self._start()
        try:
            self._connection.send((kind, path, data, is_heading))
            self._wait_within_limits(process, path, len(data))
            reply: _Reply = self._connection.recv()
        except (EOFError, OSError, psutil.NoSuchProcess):
            status = process.wait()
            self._stop()
            if status >= 0:  # Python itself gave up, which no file makes it do
                raise InputError(
                    f"The reader of {path} ended with status {status}. Check the installation, "
                    "or save the file as CSV."
                ) from None
            raise kind.unreadable(path, "it is damaged, or declares an impossible size") from None
        except BaseException:
            self._stop()
            raise
        for warning in reply.warnings:
            warn(warning)
        if reply.error:
            raise reply.error
        return reply.sheets

    def _start(self) -> "subprocess.Popen[bytes]":
        self._connection, other_end = multiprocessing.Pipe()
        # multiprocessing's own processes would run the user's script again. With -P, the files in
        # the user's folder cannot take the place of our modules.
        program = f"from {__name__} import serve; serve({other_end.fileno()})"
        with other_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[other_end.fileno()],
            )
        return self._process

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._connection.close()
            self._process = None

    def _wait_within_limits(
        self, process: "subprocess.Popen[bytes]", path: Path, size: int
    ) -> None:
        """Time is counted on the processor, so that a busy machine refuses no good file."""
        watched = psutil.Process(process.pid)
        most_memory = BASE_MEMORY + MEMORY_PER_BYTE * size
        most_seconds = BASE_CPU_SECONDS + CPU_SECONDS_PER_BYTE * size
        seconds_before = _cpu_seconds(watched)
        while not self._connection.poll(SECONDS_BETWEEN_CHECKS):
            if watched.memory_info().rss > most_memory:
                limit = f"{most_memory / 1e6:,.0f} MB of memory"
            elif _cpu_seconds(watched) - seconds_before > most_seconds:
                limit = f"{most_seconds:.0f} s"
            else:
                continue
            raise InputError(
                f"{path} takes more to unpack than the limit of {limit} for a file of its size. "
                "Check that it is not damaged, and split it."
            )


def _cpu_seconds(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def serve(descriptor: int) -> None:
    """The reader's side. It ends with an `EOFError` once the other side has gone."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash leaves no file behind
    connection = Connection(descriptor)
    while True:
        connection.send(_read(*connection.recv()))


def _read(kind: Format, path: Path, data: bytes, is_heading: IsHeading) -> _Reply:
    warnings: list[str] = []
    try:
        return _Reply(kind.read(path, data, is_heading, warnings.append), warnings)
    except InputError as error:
        return _Reply([], warnings, error)
    except ImportError:
        raise
    # A damaged file brings out any error at all, and a panic in Rust is not even an `Exception`.
    except BaseException as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or "it is damaged"
        return _Reply([], warnings, kind.unreadable(path, cause))
