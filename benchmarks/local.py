"""Seconds a period with six local seats, against llama-server."""

import asyncio
import time

import psutil

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import Delta
from benchmarks import llama_server
from benchmarks.process import SPIRITS, measure
from benchmarks.report import verdict
from benchmarks.workload import MODEL, bookings, requests
from market.play.run import Run
from market.prompts.templates import Layout
from market.record.events import Event, Streamed
from market.settings.plan import load_plan

PERIODS = {"brief": range(9, 13), "compact": range(10, 13), "paper": range(10, 13)}
"""The first of each fills the caches as a real run would, and is not timed."""
TARGETS = {"brief": 1.3 if "Q4_K" in MODEL else 1.5, "compact": 1.3, "paper": 1.1}


async def compare(layout: Layout) -> None:
    """Each period is played by us, and then by the server with our reply lengths."""
    ours = []
    theirs = []
    async with ModelPool() as pool, llama_server.running() as server:
        models = await pool.open(bookings(layout, PERIODS[layout][-1]))
        for period in PERIODS[layout]:
            asked = requests(layout, period)
            started = time.perf_counter()
            replies = await asyncio.gather(
                *(
                    model.complete(request, lambda _: None)
                    for model, request in zip(models, asked, strict=True)
                )
            )
            ours.append(time.perf_counter() - started)
            lengths = [reply.usage.output if reply.usage else 0 for reply in replies]
            started = time.perf_counter()
            await asyncio.gather(
                *(
                    llama_server.complete(server, slot, asked[slot], tokens)
                    for slot, tokens in enumerate(lengths)
                )
            )
            theirs.append(time.perf_counter() - started)
            print(
                f"  {layout} {period}: {ours[-1]:.1f} s, llama-server {theirs[-1]:.1f} s, "
                f"{lengths}",
                flush=True,
            )
        print(f"  our worker holds {_worker_gigabytes():.2f} GB")
    verdict(
        f"{layout} against llama-server",
        sum(theirs[1:]) / sum(ours[1:]),
        "x",
        at_least=TARGETS[layout],
    )


def _worker_gigabytes() -> float:
    for child in psutil.Process().children():
        if "backends.local.worker" in child.cmdline():
            return float(child.memory_info().rss) / 1e9
    raise RuntimeError("the worker is gone")


async def brief() -> None:
    await compare("brief")


async def compact() -> None:
    await compare("compact")


async def paper() -> None:
    await compare("paper")


async def whole_run() -> None:
    cost = measure(SPIRITS, "run", "smollm2", "--seed", 1)
    print(f"  50 periods of brief in {cost.seconds:.0f} s")
    verdict("their peak memory", cost.peak_megabytes / 1000, " GB", at_most=3)


async def first_token() -> None:
    """From the step to the first text in the last pane to start."""
    async with ModelPool() as pool:
        run = Run.new(load_plan("plumbing", {"seed": 1}), runs_dir())
        await run.take_seats(pool)
        await run.step()
        cold = await _until_all_write(run)
        run.read_ahead()
        await asyncio.sleep(2 * cold)
        waited = await _until_all_write(run)
        run.close()
    print(f"  without a pause {cold:.2f} s")
    verdict("first token of all six seats after a pause", waited, " s", at_most=0.5)


async def _until_all_write(run: Run) -> float:
    started = time.perf_counter()
    first = dict[int, float]()

    def listen(event: Event) -> None:
        if isinstance(event, Streamed) and isinstance(event.update, Delta):
            first.setdefault(event.seat, time.perf_counter() - started)

    run.listeners.append(listen)
    await run.step()
    return max(first.values())
