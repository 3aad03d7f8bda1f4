"""Runs a program in a real pseudo-terminal, to press its keys and time what it draws."""

import os
import select
import subprocess
import termios
import time
from typing import Self

import psutil

COLUMNS = 140
ROWS = 40
READ_BYTES = 1 << 16
OVERLAP_BYTES = 100
"""So much of the earlier output is searched again, in case a text is split between two reads."""
SILENCE_LIMIT_SECONDS = 600


class Terminal:
    """A running program. As a context manager, it kills the program at the end."""

    def __init__(self, *command: object) -> None:
        self._our_end, program_end = os.openpty()
        termios.tcsetwinsize(program_end, (ROWS, COLUMNS))
        environment = os.environ | {
            "TERM": "xterm-256color",
            "COLUMNS": str(COLUMNS),
            "LINES": str(ROWS),
        }
        self._clock_started = time.perf_counter()
        self._process = subprocess.Popen(
            [str(word) for word in command],
            stdin=program_end,
            stdout=program_end,
            stderr=program_end,
            env=environment,
        )
        os.close(program_end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        os.close(self._our_end)
        self._process.wait()

    def press(self, key: str) -> None:
        """Send a key, and restart the clock that `wait_for` reads."""
        self._clock_started = time.perf_counter()
        os.write(self._our_end, key.encode())

    def wait_for(self, text: str) -> float:
        """Wait until `text` is drawn, and return the seconds since the start or the last key."""
        output = b""
        while text.encode() not in output:
            if not self._has_output_within(SILENCE_LIMIT_SECONDS):
                raise RuntimeError(f"The program never drew '{text}'.")
            output = output[-OVERLAP_BYTES:] + os.read(self._our_end, READ_BYTES)
        return time.perf_counter() - self._clock_started

    def watch(self, seconds: float) -> float:
        """Let the program run for so long, and return the share of one core that it used."""
        remaining = seconds
        deadline = time.perf_counter() + seconds
        cpu_before = self._cpu_seconds()
        while remaining > 0:
            # The program would block if its output were left unread.
            if self._has_output_within(remaining):
                os.read(self._our_end, READ_BYTES)
            remaining = deadline - time.perf_counter()
        return (self._cpu_seconds() - cpu_before) / seconds

    def _has_output_within(self, seconds: float) -> bool:
        readable, _, _ = select.select([self._our_end], [], [], seconds)
        return bool(readable)

    def _cpu_seconds(self) -> float:
        times = psutil.Process(self._process.pid).cpu_times()
        return times.user + times.system
