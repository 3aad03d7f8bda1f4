"""A program in a real pseudo-terminal."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from typing import Self

import psutil

COLUMNS = 140
ROWS = 40


class Terminal:
    def __init__(self, *command: object) -> None:
        self._screen, inner = os.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        environment = os.environ | {
            "TERM": "xterm-256color",
            "COLUMNS": str(COLUMNS),
            "LINES": str(ROWS),
        }
        self._since = time.perf_counter()
        self._process = subprocess.Popen(
            list(map(str, command)), stdin=inner, stdout=inner, stderr=inner, env=environment
        )
        os.close(inner)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        os.close(self._screen)
        self._process.wait()

    def press(self, key: str) -> None:
        self._since = time.perf_counter()
        os.write(self._screen, key.encode())

    def wait_for(self, text: str) -> float:
        """Seconds from the start, or from the last key, until `text` was drawn."""
        seen = b""
        while text.encode() not in seen:
            if not select.select([self._screen], [], [], 600)[0]:
                raise RuntimeError(f"'{text}' never appeared")
            seen = seen[-100:] + os.read(self._screen, 1 << 16)
        return time.perf_counter() - self._since

    def watch(self, seconds: float) -> float:
        """Take its output for so long. Returns the share of one core that it used."""
        process = psutil.Process(self._process.pid)
        end = time.perf_counter() + seconds
        before = sum(process.cpu_times()[:2])
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._screen], [], [], left)[0]:
                os.read(self._screen, 1 << 16)
        return (sum(process.cpu_times()[:2]) - before) / seconds
