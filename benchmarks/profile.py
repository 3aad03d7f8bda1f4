"""Shows where a local period's time goes, and what the rows of its batches are spent on.

The worker's scheduler runs in this process, so that each call to `llama_decode` can be timed.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from unittest.mock import patch

import llama_cpp

from backends.catalogue import resolve
from backends.local.files import model_files
from backends.local.options import Options
from backends.local.worker.chat import ChatFormat
from backends.local.worker.kernels import MIN_PREFILL_ROWS, calibrate
from backends.local.worker.native import Context, Model, Row
from backends.local.worker.scheduler import Job, Scheduler
from backends.local.worker.shared_cache import SharedCache
from backends.model_spec import ModelSpec
from backends.protocol import Completion, Usage
from benchmarks.kernels import start_llama_quietly
from benchmarks.workload import MODEL, SEATS, ignore, requests

WARM_UP_PERIODS = range(7, 10)
"""They fill the KV cache, and give speculative decoding earlier replies to draft from."""
TIMED_PERIODS = range(10, 13)
CACHE_TOKENS = 4096
PADDING_SEQUENCE = SEATS
"""The shared cache pads a batch with rows of the sequence after the last seat's."""


@dataclass
class DecodeTally:
    """The time and rows of all calls to `llama_decode`, for reading prompts and writing replies."""

    reading_seconds: float = 0.0
    reading_rows: int = 0
    writing_seconds: float = 0.0
    writing_rows: int = 0
    """Each is a seat's next token, or padding, or a draft of a later token."""
    next_token_rows: int = 0
    padding_rows: int = 0

    def add(self, batch: Sequence[Row], seconds: float) -> None:
        # The worker keeps prompts' batches at this size or above, and steps below it.
        if len(batch) >= MIN_PREFILL_ROWS:
            self.reading_seconds += seconds
            self.reading_rows += len(batch)
            return
        sequences = [row.sequence for row in batch]
        self.writing_seconds += seconds
        self.writing_rows += len(batch)
        self.next_token_rows += len(set(sequences) - {PADDING_SEQUENCE})
        self.padding_rows += sequences.count(PADDING_SEQUENCE)


async def profile() -> None:
    """Play some periods in the `brief` layout, and print what they spent their time and rows on."""
    start_llama_quietly()
    model = Model(model_files(resolve(MODEL))[0], gpu_layers=0)
    cache = SharedCache(model, SEATS, CACHE_TOKENS, calibrate(model, SEATS))
    scheduler = Scheduler(model, MODEL, cache)
    tally = DecodeTally()
    real_decode = Context.decode

    def timed_decode(context: Context, batch: Sequence[Row]) -> None:
        started = time.perf_counter()
        real_decode(context, batch)
        tally.add(batch, time.perf_counter() - started)

    _play(scheduler, model, WARM_UP_PERIODS)
    with patch.object(Context, "decode", timed_decode):
        started = time.perf_counter()
        usage = _play(scheduler, model, TIMED_PERIODS)
        seconds = time.perf_counter() - started
    scheduler.cache.free()
    llama_cpp.llama_model_free(model.pointer)
    _print_profile(tally, usage, seconds)


def _play(scheduler: Scheduler, model: Model, periods: range) -> Usage:
    """Have all seats answer in each period, and return the sum of their token counts."""
    chat = ChatFormat(model)
    spec = ModelSpec(model=MODEL, reasoning="off")
    options = Options.resolve(spec, resolve(MODEL), chat.traits)
    replies: list[Completion] = []
    for period in periods:
        for seat, request in enumerate(requests("brief", period)):
            prompt, reply = chat.begin(request, options, ignore)
            job = Job(seat, seat, prompt, options.max_tokens, reply, ignore, replies.append)
            scheduler.add(job)
        while scheduler.busy:
            scheduler.work()
    return sum((reply.usage or Usage() for reply in replies), Usage())


def _print_profile(tally: DecodeTally, usage: Usage, seconds: float) -> None:
    reading_share = tally.reading_seconds / seconds
    writing_share = tally.writing_seconds / seconds
    draft_rows = tally.writing_rows - tally.next_token_rows - tally.padding_rows
    # A step gives each seat one token, so any token beyond those came from a draft.
    accepted_drafts = usage.output - tally.next_token_rows
    print(
        f"  brief, periods {TIMED_PERIODS[0]} to {TIMED_PERIODS[-1]}, {seconds:.1f} s: "
        f"{reading_share:.0%} reading, {writing_share:.0%} writing, "
        f"{1 - reading_share - writing_share:.0%} outside llama_decode"
    )
    print(f"  {usage.prompt - usage.cached:,} new prompt tokens in {tally.reading_rows:,} rows")
    print(
        f"  {usage.output:,} tokens written in {tally.writing_rows:,} rows, of which "
        f"{tally.padding_rows:,} were padding and {draft_rows:,} were speculative drafts; "
        f"{accepted_drafts:,} drafts were accepted"
    )
