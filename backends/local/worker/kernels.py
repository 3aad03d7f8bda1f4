"""Chooses the CPU's matrix kernels, and finds the batch sizes for which they are batch-invariant.

llama.cpp picks a kernel by the size of the batch, and different kernels round differently. Which
sizes agree depends on the CPU, the build and the quantisation. So it is measured when a model
loads: the same tokens are decoded in batches of each size, and the logits are compared bit by bit.
"""

import platform
from collections.abc import Collection, Iterator
from functools import cache

from backends.local.worker import matmul
from backends.local.worker.native import Context, Model, Row

MIN_PREFILL_ROWS = 64
"""On a CPU, attention takes another path, with other rounding, in batches of fewer rows than this.

So a shared cache pads its prefill batches up to this size, and keeps its decode steps below it.
"""
ROW_MULTIPLE = 4
"""The quantised matrix kernels take rows in groups of four.

Rows that are left over cost more, and may be rounded differently.
"""
STEP_SIZES = (1, 2, 4, 8, 12, 16)
"""The batch sizes that are tried for decode steps."""
LARGE_STEP_SIZES = (24, 32, 48)
"""These are tried too when there are more sequences than the largest of `STEP_SIZES`."""
MIN_TOKENS_COMPARED = 16
"""One token is too few: quantising a layer's input often hides a difference in its last bits."""
TRIAL_PROMPT_LENGTH = MIN_PREFILL_ROWS
UNALIGNED_START = 5
"""A position that is no multiple of `ROW_MULTIPLE`, as the end of a cached prefix may be."""


def should_repack(quantisation: str, gpu_layers: int, experts: int = 0) -> bool:
    """Return whether llama.cpp should interleave the weights as it loads them, for batched kernels.

    Repacking is faster everywhere except for K-quants on x86, whose repacked kernels prefill
    slowly. Our kernels in `matmul` fix that for Q4_K, but not in a mixture of experts, which
    multiplies one token at a time.
    """
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    is_k_quant = "_K" in quantisation
    if gpu_layers or not is_x86 or not is_k_quant:
        return True
    return "Q4_K" in quantisation and matmul.is_in_use() and not experts


def reference_step_size(seats: int) -> int:
    """Return the step size whose logits a market of so many seats must get in every batch.

    It is the smallest size with a row for each seat, or the largest if none has.
    """
    for size in STEP_SIZES:
        if size >= seats:
            return size
    return STEP_SIZES[-1]


def exact_step_sizes(model: Model, seat_counts: Collection[int], sequences: int) -> tuple[int, ...]:
    """Return the step sizes at which markets of all these sizes can share one exact cache.

    Each market must get the logits that it would get alone. The result is empty if that cannot be.
    """
    needs_large_steps = sequences > STEP_SIZES[-1]
    sizes = calibrate(model, max(seat_counts), needs_large_steps)
    for seats in seat_counts:
        if reference_step_size(seats) not in sizes:
            return ()
    return sizes


@cache
def calibrate(model: Model, seats: int, with_large_steps: bool = False) -> tuple[int, ...]:
    """Return the step sizes that give the same logits as the reference size for so many seats.

    The result is empty where a shared cache would not be repeatable: on a GPU, and with some
    mixtures of experts and BLAS builds.
    """
    if model.gpu_layers or not model.can_share_cache:
        return ()
    sizes: tuple[int, ...] = STEP_SIZES
    if with_large_steps:
        sizes += LARGE_STEP_SIZES
    largest_size = sizes[-1]
    reference_size = reference_step_size(seats)

    context = Context(
        model,
        sequences=1,
        length=4 * MIN_PREFILL_ROWS,
        batch_size=2 * MIN_PREFILL_ROWS,
        shared=True,
        outputs=largest_size,
    )
    try:
        _prefill_trial_prompt(context, start=0, batch_size=MIN_PREFILL_ROWS + ROW_MULTIPLE)
        reference = list(_trial_logits(context, reference_size, token_count=largest_size))

        # Prefill the prompt again in a batch of another size and start, as a warm cache would.
        # If that alone changes the logits, no step size can make the cache exact.
        _prefill_trial_prompt(context, start=UNALIGNED_START, batch_size=MIN_PREFILL_ROWS)
        if not _matches(context, reference_size, reference):
            return ()
        return tuple(size for size in sizes if _matches(context, size, reference))
    finally:
        context.free()


def _matches(context: Context, step_size: int, reference: list[bytes]) -> bool:
    """Return whether steps of this size give the reference logits. It stops at a difference."""
    logits = _trial_logits(context, step_size, token_count=max(step_size, MIN_TOKENS_COMPARED))
    return all(actual == expected for actual, expected in zip(logits, reference, strict=False))


def _prefill_trial_prompt(context: Context, start: int, batch_size: int) -> None:
    """Prefill an arbitrary but fixed prompt from `start` on. Rows past its end act as padding."""
    context.cut(0, start)
    positions = range(start, start + batch_size)
    context.decode([Row(0, position, 100 + position, False) for position in positions])
    context.cut(0, TRIAL_PROMPT_LENGTH)


def _trial_logits(context: Context, step_size: int, token_count: int) -> Iterator[bytes]:
    """Yield the logits of arbitrary but fixed tokens after the prompt, `step_size` to a batch."""
    context.cut(0, TRIAL_PROMPT_LENGTH)
    for tokens_done in range(0, token_count, step_size):
        start = TRIAL_PROMPT_LENGTH + tokens_done
        positions = range(start, start + step_size)
        context.decode([Row(0, position, 1000 + 7 * position, True) for position in positions])
        for row in range(min(step_size, token_count - tokens_done)):
            yield context.logits(row).tobytes()
