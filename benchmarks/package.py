"""Measures how the time and memory of packing and of verifying grow with the number of runs.

`python -m benchmarks.package 200` compares 200 runs with 20, in place of 1,000 with 100.
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.process import SPIRITS, Cost, measure
from benchmarks.report import verdict
from benchmarks.scale import GROUPS_IN_STUDY, STUDY

GROWTH = 10


async def package(runs: int = 1000) -> None:
    """Pack and verify a study of rules, and one with a tenth as many runs."""
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["SPIRITS_HOME"] = temporary
        small = _costs(Path(temporary) / "small", runs // GROWTH)
        large = _costs(Path(temporary) / "large", runs)
    for command in ("pack", "verify"):
        sizes = f"{runs:,} runs against {runs // GROWTH:,}"
        time_growth = large[command].seconds / small[command].seconds
        memory_growth = large[command].peak_megabytes / small[command].peak_megabytes
        verdict(f"time to {command} {sizes}", time_growth, "x", at_most=GROWTH)
        verdict(f"peak memory to {command} {sizes}", memory_growth, "x", at_most=GROWTH)


def _costs(folder: Path, runs: int) -> dict[str, Cost]:
    folder.mkdir()
    study_file = folder / "study.toml"
    study_file.write_text(STUDY)
    repeats = runs // GROUPS_IN_STUDY
    measure(SPIRITS, "study", study_file, "--out", folder / "runs", "--repeats", repeats)
    costs = {
        "pack": measure(SPIRITS, "pack", folder / "runs", "--out", folder / "package"),
        "verify": measure(SPIRITS, "verify", folder / "package"),
    }
    for command, cost in costs.items():
        print(f"  {command} {runs:,} runs: {cost.seconds:.1f} s, {cost.peak_megabytes:.0f} MB")
    return costs


if __name__ == "__main__":
    asyncio.run(package(*map(int, sys.argv[1:2])))
