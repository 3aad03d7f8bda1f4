"""Where a local period's time goes, and what the alternatives inside llama.cpp would cost."""

import time
from collections import Counter
from collections.abc import Sequence
from unittest.mock import patch

import llama_cpp

from backends.catalogue import resolve
from backends.local.files import model_files
from backends.local.options import Options
from backends.local.worker.chat import ChatFormat
from backends.local.worker.native import Context, Model, Row
from backends.local.worker.reply import Reply
from backends.local.worker.scheduler import Job, Scheduler
from backends.protocol import ModelSpec
from benchmarks.workload import MODEL, REPLY_TOKENS, SEATS, requests
from market.settings import Layout

PERIOD = 25
_SILENCE = llama_cpp.llama_log_callback(lambda *_: None)


def _play(scheduler: Scheduler, model: Model, layout: Layout, period: int, reply_tokens: int) -> int:
    """Returns how many prompt tokens were new."""
    options = Options.resolve(ModelSpec(model=MODEL, max_tokens=reply_tokens), resolve(MODEL), can_think=False)
    chat, jobs = ChatFormat(model), []
    for seat, request in enumerate(requests(layout, period)):
        reply, prompt = Reply(model, options, request, False, lambda _: None), chat.prompt(request.messages, False)
        jobs.append(Job(seat, seat, prompt.tokens, reply_tokens, reply, lambda _: None, lambda _: None))
        scheduler.add(jobs[-1])
    while scheduler.busy:
        scheduler.work()
    return sum(len(job.prompt) - (job.cached or 0) for job in jobs)


def _profile(model: Model, layout: Layout) -> None:
    seconds, rows, decode = dict.fromkeys(("reading", "writing"), 0.0), Counter[str](), Context.decode

    def timed(context: Context, batch: Sequence[Row]) -> None:
        phase, started = "writing" if len(batch) == SEATS else "reading", time.perf_counter()
        decode(context, batch)
        seconds[phase] += time.perf_counter() - started
        rows[phase] += len(batch)

    scheduler = Scheduler(model, MODEL, SEATS, 6144)
    _play(scheduler, model, layout, PERIOD - 1, 1)
    with patch.object(Context, "decode", timed):
        started = time.perf_counter()
        needed = _play(scheduler, model, layout, PERIOD, REPLY_TOKENS)
        total = time.perf_counter() - started
    scheduler.sequences.free()
    print(
        f"  {layout}, period {PERIOD}, {total:.1f} s: inside llama_decode {seconds['reading'] / total:.0%} reading "
        f"({needed:,} new tokens, in {rows['reading']:,} rows with padding) and {seconds['writing'] / total:.0%} "
        f"writing; {1 - sum(seconds.values()) / total:.0%} elsewhere"
    )


def _steps(model: Model) -> None:
    """What verifying draft tokens would cost, and what the filler rows that keep a run repeatable do cost."""
    shapes = {"plain": (SEATS, 1), "drafting": (SEATS, 2), "lone": (1, 1)}
    context, held, best = Context(model, SEATS, 1024, 128), 768, dict.fromkeys(shapes, 1e9)
    for start in range(0, held, 128):
        context.decode([Row(0, at, 100 + at, False) for at in range(start, start + 128)])
    for seat in range(1, SEATS):
        context.copy(0, seat)
    for name, (seats, width) in [*shapes.items()] * 10:
        started = time.perf_counter()
        context.decode([Row(seat, held + at, 100, True) for seat in range(seats) for at in range(width)])
        best[name] = min(best[name], time.perf_counter() - started)
        for seat in range(SEATS):
            context.cut(seat, held)
    context.free()
    print(f"  a step with a draft token for each seat costs {best['drafting'] / best['plain']:.2f} plain steps")
    print(
        f"  the last seat to write, with five fillers, takes {best['plain'] / best['lone']:.2f} times as long as alone"
    )


async def profile() -> None:
    llama_cpp.llama_log_set(_SILENCE, None)
    llama_cpp.llama_backend_init()
    model = Model(model_files(resolve(MODEL))[0], gpu_layers=0)
    _profile(model, "compact")
    _profile(model, "paper")
    _steps(model)
