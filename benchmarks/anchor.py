"""Measures what a GPU's anchor sequence costs, and checks that it does its job.

The anchor is a spare sequence in `SplitCache`. It is there so that a seat's logits do not depend on
how long the other prompts in its batch are.
"""

import time
import timeit
from pathlib import Path

from backends.local.worker.cache import CacheClaim
from backends.local.worker.native import Model
from backends.local.worker.split_cache import SplitCache
from benchmarks.kernels import start_llama_quietly
from benchmarks.workload import SEATS

STEPS = 16
ROOM_FOR_STEPS = 2 * STEPS
"""Tokens kept free after a prompt, for the steps that are compared and those that are timed."""
SHORT_PROMPT = 20
ALL_LAYERS = 999
SEAT = 0
NEIGHBOUR = 1


class UnanchoredCache(SplitCache):
    def _allocate(self, length: int) -> None:
        self.anchored = False
        super()._allocate(length)


def measure(path: Path, context: int) -> None:
    """Print the trial's results with and without the anchor, for `context` tokens a seat.

    Without a GPU the same steps run on the CPU, which needs no anchor.
    """
    start_llama_quietly()
    model = Model(path, ALL_LAYERS)
    print(f"  with the anchor: {_trial(SplitCache, model, context)}")
    print(f"  without it: {_trial(UnanchoredCache, model, context)}")


def _trial(cache_type: type[SplitCache], model: Model, context: int) -> str:
    """Time the cache's set-up and its steps, and see whether a long neighbour changes a seat."""
    started = time.perf_counter()
    cache = cache_type(model, SEATS, context)
    setup_seconds = time.perf_counter() - started

    seat_prompt = context // 3
    beside_short = _seat_logits(cache, seat_prompt, SHORT_PROMPT)
    one_token_each = dict.fromkeys(range(SEATS), (100,))
    step_seconds = min(timeit.repeat(lambda: cache.step(one_token_each), number=1, repeat=STEPS))
    beside_long = _seat_logits(cache, seat_prompt, context - ROOM_FOR_STEPS)
    cache.free()

    effect = "changes no bit" if beside_short == beside_long else "CHANGES the logits"
    return (
        f"{setup_seconds:.1f} s to set up, {step_seconds * 1000:.1f} ms a step; "
        f"a long neighbour {effect}"
    )


def _seat_logits(cache: SplitCache, seat_prompt: int, neighbour_prompt: int) -> list[bytes]:
    """Return one seat's logits at each step, after it and a neighbour read so many tokens."""
    _read_prompt(cache, SEAT, seat_prompt)
    _read_prompt(cache, NEIGHBOUR, neighbour_prompt)
    seat_logits = []
    for step in range(STEPS):
        logits = cache.step({SEAT: [200 + step], NEIGHBOUR: [200]})
        seat_logits.append(logits[SEAT][0].tobytes())
    return seat_logits


def _read_prompt(cache: SplitCache, sequence: int, length: int) -> None:
    # Any tokens will do, if no two sequences start alike and so share their work.
    prompt = [1000 + (sequence + position) % 500 for position in range(length)]
    claim = CacheClaim(sequence, prompt, ROOM_FOR_STEPS)
    held = cache.begin(claim) or 0
    while held < length:
        held = cache.read(claim)
