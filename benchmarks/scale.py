"""Measures how time and memory grow with the number of runs, periods, models and seats."""

import shutil
import sys
import time
from pathlib import Path

from backends.catalogue import resolve
from backends.home import cache_dir, runs_dir
from backends.local.files import model_files
from benchmarks.process import SPIRITS, Cost, measure
from benchmarks.report import verdict
from benchmarks.workload import TINY_MODEL
from market.analysis.story.run_cards import cards

STUDY = """
[groups]
trend = "6xrule:trend"
mixed = "2xrule:switching,2xrule:anchor,rule:adaptive,rule:fundamental"
"""
GROUPS_IN_STUDY = 2


async def study() -> None:
    """Measure studies of 250 and 1,000 rule-based runs, and how fast the library lists the runs."""
    runs_dir().mkdir(parents=True, exist_ok=True)
    study_file = runs_dir() / "study.toml"
    study_file.write_text(STUDY)
    small = _measure_study(study_file, 250, runs_dir() / "small")
    full = _measure_study(study_file, 1000, runs_dir() / "full")
    print(
        f"  peak memory: 250 runs {small.peak_megabytes:.0f} MB, "
        f"1,000 runs {full.peak_megabytes:.0f} MB"
    )
    verdict("1,000 rule runs with their files and table", full.seconds, " s", at_most=60)
    memory_growth = full.peak_megabytes / small.peak_megabytes
    verdict("peak memory of 1,000 runs against 250", memory_growth, "x", at_most=1.1)

    for state_of_cache in ("empty", "filled"):
        started = time.perf_counter()
        count = len(list(cards(runs_dir() / "full", cache_dir() / "library.json")))
        seconds = time.perf_counter() - started
        print(f"  the library lists {count:,} runs in {seconds:.2f} s (cache {state_of_cache})")


def _measure_study(study_file: Path, runs: int, folder: Path) -> Cost:
    repeats = runs // GROUPS_IN_STUDY
    return measure(SPIRITS, "study", study_file, "--out", folder, "--repeats", repeats, "--jobs", 2)


async def long_run() -> None:
    """Measure runs of 50 and 500 periods, with models that answer at once.

    Each prompt holds the whole history, so a run's text grows with the square of its length.
    """
    for periods in (50, 500):
        cost = measure(sys.executable, "-m", "benchmarks.synthetic", periods)
        run_file = max(runs_dir().glob("*.jsonl"), key=lambda path: path.stat().st_mtime)
        print(
            f"  {periods} periods: {cost.seconds:.1f} s, {cost.peak_megabytes:.0f} MB of memory, "
            f"a {run_file.stat().st_size / 1e6:.0f} MB file"
        )


async def low_memory() -> None:
    """Measure a market of three local models, with and without `--low-memory`.

    The models are three copies of one file.
    """
    cache_dir().mkdir(parents=True, exist_ok=True)
    original = model_files(resolve(TINY_MODEL))[0]
    copies = [shutil.copy(original, cache_dir() / f"{name}.gguf") for name in ("a", "b", "c")]
    seats = ",".join(f"2xgguf:{copy}" for copy in copies)
    command = [SPIRITS, "run", "--seats", seats, "--layout", "compact", "--periods", 2, "--seed", 1]
    # A copy lacks the catalogue's limit on the justification, and without that this model needs a
    # low temperature to finish a reply.
    command += ["--set", "temperature=0.3", "--set", "min_p=0.1", "--set", "max_tokens=400"]
    for name, flags in (("all loaded", []), ("--low-memory", ["--low-memory"])):
        cost = measure(*command, *flags)
        print(
            f"  three models, {name}: {cost.peak_megabytes:.0f} MB at the peak, "
            f"{cost.seconds:.0f} s"
        )


async def large() -> None:
    """Check that a seat costs no more in a market of 1,000 than in one of 100."""
    seconds = {}
    megabytes = {}
    for seats in (6, 100, 1000):
        cost = measure(SPIRITS, "run", "--seats", f"{seats}xrule:trend", "--set", "noise=2")
        print(f"  {seats} seats: {cost.seconds:.2f} s, {cost.peak_megabytes:.0f} MB")
        seconds[seats] = cost.seconds
        megabytes[seats] = cost.peak_megabytes
    for name, costs in (("time", seconds), ("memory", megabytes)):
        growth = _cost_of_a_seat(costs, 1000) / _cost_of_a_seat(costs, 100)
        verdict(f"{name} a seat, at 1,000 seats against 100", growth, "x", at_most=1.3)


def _cost_of_a_seat(cost_by_seats: dict[int, float], seats: int) -> float:
    """Return the cost of each seat beyond the smallest market, whose cost is mostly start-up."""
    fewest = min(cost_by_seats)
    return (cost_by_seats[seats] - cost_by_seats[fewest]) / (seats - fewest)
