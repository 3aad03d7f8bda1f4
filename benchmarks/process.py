"""The time and memory of a whole command."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SPIRITS = Path(sys.executable).with_name("spirits")


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    """Resident memory of the command and its children together, sampled 20 times a second."""


def measure(*command: object) -> Cost:
    started = time.perf_counter()
    peak = 0
    with psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(
                    peak,
                    sum(
                        each.memory_info().rss
                        for each in (process, *process.children(recursive=True))
                    ),
                )
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}")
    return Cost(time.perf_counter() - started, peak / 1e6)
