"""Where a local period's time goes, and what the rows of its steps are spent on."""

import time
from collections import Counter
from collections.abc import Sequence
from unittest.mock import patch

import llama_cpp

from backends.catalogue import resolve
from backends.local.files import model_files
from backends.local.options import Options
from backends.local.worker.chat import ChatFormat
from backends.local.worker.kernels import SHORT_BATCH, calibrate
from backends.local.worker.native import Context, Model, Row
from backends.local.worker.scheduler import Job, Scheduler
from backends.local.worker.shared_cache import SharedCache
from backends.protocol import Completion, ModelSpec, Usage
from benchmarks.kernels import start_quietly
from benchmarks.workload import MODEL, SEATS, requests

WARMING = range(7, 10)
TIMED = range(10, 13)


def _play(scheduler: Scheduler, model: Model, periods: range) -> Usage:
    chat = ChatFormat(model)
    spec = ModelSpec(model=MODEL, reasoning="off")
    options = Options.resolve(spec, resolve(MODEL), chat.traits)
    replies: list[Completion] = []
    for period in periods:
        for seat, request in enumerate(requests("brief", period)):
            prompt, reply = chat.begin(request, options, lambda _: None)
            scheduler.add(
                Job(seat, seat, prompt, options.max_tokens, reply, lambda _: None, replies.append)
            )
        while scheduler.busy:
            scheduler.work()
    return sum((reply.usage or Usage() for reply in replies), Usage())


async def profile() -> None:
    start_quietly()
    model = Model(model_files(resolve(MODEL))[0], gpu_layers=0)
    scheduler = Scheduler(model, MODEL, SharedCache(model, SEATS, 4096, calibrate(model, SEATS)))
    seconds = {"reading": 0.0, "writing": 0.0}
    rows = Counter[str]()
    decode = Context.decode

    def timed(context: Context, batch: Sequence[Row]) -> None:
        phase = "writing" if len(batch) < SHORT_BATCH else "reading"
        started = time.perf_counter()
        decode(context, batch)
        seconds[phase] += time.perf_counter() - started
        rows[phase] += len(batch)
        if phase == "writing":
            rows["first"] += len({row.sequence for row in batch} - {SEATS})
            rows["fillers"] += sum(row.sequence == SEATS for row in batch)

    _play(scheduler, model, WARMING)
    with patch.object(Context, "decode", timed):
        started = time.perf_counter()
        usage = _play(scheduler, model, TIMED)
        total = time.perf_counter() - started
    scheduler.cache.free()
    llama_cpp.llama_model_free(model.pointer)
    drafts = rows["writing"] - rows["first"] - rows["fillers"]
    print(
        f"  brief, periods {TIMED[0]} to {TIMED[-1]}, {total:.1f} s: "
        f"{seconds['reading'] / total:.0%} reading, {seconds['writing'] / total:.0%} writing, "
        f"{1 - sum(seconds.values()) / total:.0%} outside llama_decode\n  "
        f"{usage.prompt - usage.cached:,} new prompt tokens in {rows['reading']:,} rows\n  "
        f"{usage.output:,} tokens written in {rows['writing']:,} rows, of which "
        f"{rows['fillers']:,} were fillers and {drafts:,} were drafts, "
        f"{usage.output - rows['first']:,} of them right"
    )
