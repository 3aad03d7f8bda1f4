"""Times a market of six local seats: a period against llama-server, a whole run, a first token."""

import asyncio
import time
from collections.abc import Sequence

import httpx2
import psutil

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import ChatModel, Delta, Request
from benchmarks import llama_server
from benchmarks.process import SPIRITS, measure
from benchmarks.report import verdict
from benchmarks.workload import MODEL, bookings, ignore, output_tokens, requests
from market.play.run import Run
from market.prompts.templates import Layout
from market.record.entries import RunUpdate, Streamed
from market.settings.plan import load_plan

PERIODS = {"brief": range(9, 13), "compact": range(10, 13), "paper": range(10, 13)}
"""The periods played in each layout. The first only fills the caches, as a real run would have."""
TARGET_SPEED_UPS = {"brief": 1.3 if "Q4_K" in MODEL else 1.5, "compact": 1.3, "paper": 1.1}


async def compare_with_llama_server(layout: Layout) -> None:
    """Play each period in our worker, and then in llama-server with the same reply lengths."""
    worker_seconds = []
    server_seconds = []
    async with ModelPool() as pool, llama_server.running() as server:
        models = await pool.open(bookings(layout, last_period=PERIODS[layout][-1]))
        for period in PERIODS[layout]:
            period_requests = requests(layout, period)
            seconds, lengths = await _time_worker(models, period_requests)
            worker_seconds.append(seconds)
            server_seconds.append(await _time_server(server, period_requests, lengths))
            print(
                f"  {layout} {period}: {seconds:.1f} s, llama-server {server_seconds[-1]:.1f} s, "
                f"reply lengths {lengths}",
                flush=True,
            )
        print(f"  our worker holds {_worker_gigabytes():.2f} GB")
    speed_up = sum(server_seconds[1:]) / sum(worker_seconds[1:])
    verdict(f"{layout} against llama-server", speed_up, "x", at_least=TARGET_SPEED_UPS[layout])


async def _time_worker(
    models: Sequence[ChatModel], period_requests: Sequence[Request]
) -> tuple[float, list[int]]:
    """Ask all seats at once. Return the seconds taken, and each reply's length in tokens."""
    calls = []
    for model, request in zip(models, period_requests, strict=True):
        calls.append(model.complete(request, ignore))
    started = time.perf_counter()
    replies = await asyncio.gather(*calls)
    seconds = time.perf_counter() - started
    return seconds, [output_tokens(reply) for reply in replies]


async def _time_server(
    server: httpx2.AsyncClient, period_requests: Sequence[Request], lengths: Sequence[int]
) -> float:
    calls = []
    for slot, request in enumerate(period_requests):
        calls.append(llama_server.complete(server, slot, request, lengths[slot]))
    started = time.perf_counter()
    await asyncio.gather(*calls)
    return time.perf_counter() - started


def _worker_gigabytes() -> float:
    for child in psutil.Process().children():
        if "backends.local.worker" in child.cmdline():
            return float(child.memory_info().rss) / 1e9
    raise RuntimeError("The worker process has ended, so its memory cannot be measured.")


async def whole_run() -> None:
    """Measure the time and peak memory of the `smollm2` preset, from start to end."""
    cost = measure(SPIRITS, "run", "smollm2", "--seed", 1)
    print(f"  50 periods of brief in {cost.seconds:.0f} s")
    verdict("peak memory of the whole run", cost.peak_megabytes / 1000, " GB", at_most=3)


async def first_token() -> None:
    """Time the wait until every seat has begun to write, with and without a pause before the step.

    During a pause the worker reads the next prompts ahead, which should nearly remove the wait.
    """
    async with ModelPool() as pool:
        run = Run.new(load_plan("plumbing", {"seed": 1}), runs_dir())
        await run.take_seats(pool)
        await run.step()  # the first period also reads the instructions, so it is not typical
        without_pause = await _seconds_until_all_write(run)
        run.read_ahead()
        await asyncio.sleep(2 * without_pause)
        after_pause = await _seconds_until_all_write(run)
        run.close()
    print(f"  without a pause {without_pause:.2f} s")
    verdict("first token of all six seats after a pause", after_pause, " s", at_most=0.5)


async def _seconds_until_all_write(run: Run) -> float:
    """Play one period, and return how long the last seat to start took to stream its first text."""
    started = time.perf_counter()
    first_text_seconds: dict[int, float] = {}

    def note_first_text(event: RunUpdate) -> None:
        if isinstance(event, Streamed) and isinstance(event.update, Delta):
            first_text_seconds.setdefault(event.seat, time.perf_counter() - started)

    run.listeners.append(note_first_text)
    await run.step()
    return max(first_text_seconds.values())
