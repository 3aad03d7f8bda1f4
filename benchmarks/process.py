"""Measures the time and memory of a whole command."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SPIRITS = Path(sys.executable).with_name("spirits")
SAMPLE_SECONDS = 0.05


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Resident memory of the command and its children together, sampled 20 times a second."""


def measure(*command: object) -> Cost:
    """Run a command with its output discarded, and return its cost. Raise if it fails."""
    words = [str(word) for word in command]
    peak_bytes = 0
    started = time.perf_counter()
    with psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # a process may end in the middle of a sample
                peak_bytes = max(peak_bytes, resident_bytes_with_children(process))
            time.sleep(SAMPLE_SECONDS)
    if process.returncode:
        raise RuntimeError(f"`{' '.join(words)}` ended with status {process.returncode}.")
    return Cost(time.perf_counter() - started, peak_bytes / 1e6)


def resident_bytes_with_children(parent: psutil.Process) -> int:
    processes = [parent, *parent.children(recursive=True)]
    return sum(process.memory_info().rss for process in processes)
