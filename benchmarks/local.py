"""Seconds a period with six local seats, against the two usual ways of running a GGUF."""

import asyncio
import time
from contextlib import AsyncExitStack

from backends.home import runs_dir
from backends.pool import ModelPool
from backends.protocol import Delta
from benchmarks import contenders
from benchmarks.report import verdict
from benchmarks.workload import REPLY_TOKENS, SEATS, requests
from market.events import Event, Streamed
from market.plan import load_plan
from market.run import Run
from market.settings import Layout

PERIODS = (5, 25, 45)
CONTENDERS = {
    "spirits": contenders.spirits,
    "create_chat_completion": contenders.chat_completion,
    "llama-server": contenders.llama_server,
}
TARGETS = {"compact": 3.5, "paper": 1.4}
SERVER_TARGET = 1.2


async def compare(layout: Layout) -> None:
    totals = dict.fromkeys(CONTENDERS, 0.0)
    async with AsyncExitStack() as stack:
        longest = requests(layout, 50)[0]
        players = {name: await stack.enter_async_context(start(longest)) for name, start in CONTENDERS.items()}
        for period in PERIODS:
            for name, play in players.items():
                # The period before fills the caches as a real run would. One `Llama` keeps only its last prompt.
                await play(requests(layout, period - 1)[-1 if name == "create_chat_completion" else 0 :])
                started = time.perf_counter()
                tokens = await play(requests(layout, period))
                seconds = time.perf_counter() - started
                if len(tokens) != SEATS or any(abs(count - REPLY_TOKENS) > 1 for count in tokens):
                    raise RuntimeError(f"{name} wrote {tokens} tokens, so the comparison is void")
                totals[name] += seconds
                print(f"  {layout}, period {period}, {name}: {seconds:.1f} s", flush=True)
    for name, target in (("create_chat_completion", TARGETS[layout]), ("llama-server", SERVER_TARGET)):
        verdict(f"{layout} layout against {name}", totals[name] / totals["spirits"], "x", at_least=target)


async def compact() -> None:
    await compare("compact")


async def paper() -> None:
    await compare("paper")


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
    started, first = time.perf_counter(), dict[int, float]()

    def listen(event: Event) -> None:
        if isinstance(event, Streamed) and isinstance(event.update, Delta):
            first.setdefault(event.seat, time.perf_counter() - started)

    run.listeners.append(listen)
    await run.step()
    return max(first.values())
