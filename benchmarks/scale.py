"""Many runs, long runs, and many models."""

import shlex
import shutil
import sys
import time

from backends.catalogue import resolve
from backends.home import cache_dir, runs_dir
from backends.local.files import model_files
from benchmarks.process import SPIRITS, measure
from benchmarks.report import verdict
from benchmarks.workload import TINY_MODEL
from market.analysis.story.run_cards import cards

GROUPS = (
    '[groups]\ntrend = "6xrule:trend"\nmixed = '
    '"2xrule:switching,2xrule:anchor,rule:adaptive,rule:fundamental"\n'
)


async def study() -> None:
    """Also how fast the library lists what the study leaves."""
    runs_dir().mkdir(parents=True, exist_ok=True)
    (path := runs_dir() / "study.toml").write_text(GROUPS)
    small, full = (
        measure(
            SPIRITS,
            "study",
            path,
            "--out",
            runs_dir() / str(runs),
            "--repeats",
            runs // 2,
            "--jobs",
            2,
        )
        for runs in (250, 1000)
    )
    print(
        f"  peak memory: 250 runs {small.peak_megabytes:.0f} MB, 1,000 runs "
        f"{full.peak_megabytes:.0f} MB"
    )
    verdict("1,000 rule runs with their files and table", full.seconds, " s", at_most=60)
    verdict(
        "their peak memory against 250 runs'",
        full.peak_megabytes / small.peak_megabytes,
        "x",
        at_most=1.1,
    )
    for when in ("first", "again"):
        started = time.perf_counter()
        count = len(list(cards(runs_dir() / "1000", cache_dir() / "library.json")))
        print(
            f"  the library lists {count:,} runs in {time.perf_counter() - started:.2f} s ({when})"
        )


async def long_run() -> None:
    """Each prompt holds the whole history, so a run's text grows with its length squared."""
    for periods in (50, 500):
        cost = measure(sys.executable, "-m", "benchmarks.synthetic", periods)
        size = (
            max(runs_dir().glob("*.jsonl"), key=lambda path: path.stat().st_mtime).stat().st_size
            / 1e6
        )
        print(
            f"  {periods} periods: {cost.seconds:.1f} s, {cost.peak_megabytes:.0f} MB of memory, "
            f"a {size:.0f} MB file"
        )


async def low_memory() -> None:
    """Three copies of one file stand for three models."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    copies = [
        shutil.copy(model_files(resolve(TINY_MODEL))[0], cache_dir() / f"{name}.gguf")
        for name in "abc"
    ]
    seats = "--seats", ",".join(f"2xgguf:{copy}" for copy in copies)
    # Without the catalogue's limit on its justification, this model needs a low temperature to
    # finish a reply.
    market = shlex.split(
        "--layout compact --periods 2 --seed 1 --set temperature=0.3 --set min_p=0.1"
    )
    for name, flags in (("all loaded", ()), ("--low-memory", ("--low-memory",))):
        cost = measure(SPIRITS, "run", *seats, *market, "--set", "max_tokens=400", *flags)
        print(
            f"  three models, {name}: {cost.peak_megabytes:.0f} MB at the peak, "
            f"{cost.seconds:.0f} s"
        )


async def large() -> None:
    """The cost of six seats is nearly all start-up, so it is taken off."""
    costs = {
        seats: measure(SPIRITS, "run", "--seats", f"{seats}xrule:trend", "--set", "noise=2")
        for seats in (6, 100, 1000)
    }
    for seats, cost in costs.items():
        print(f"  {seats} seats: {cost.seconds:.2f} s, {cost.peak_megabytes:.0f} MB")
    base, hundred, thousand = costs.values()
    for name in ("seconds", "peak_megabytes"):
        more, most = (getattr(each, name) - getattr(base, name) for each in (hundred, thousand))
        verdict(f"{name} a seat, at 1,000 against 100", most / 994 / (more / 94), "x", at_most=1.3)
