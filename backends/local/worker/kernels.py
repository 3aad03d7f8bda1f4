"""Chooses CPU kernels, and finds the batch shapes in which they give a token the same bits."""

import operator
import platform
from collections.abc import Collection, Iterator
from functools import cache

from backends.local.worker import matmul
from backends.local.worker.native import Context, Model, Row

SHORT_BATCH = 64
"""On a CPU, attention takes another path with other rounding below 64 rows.

Prompts stay above, and steps below.
"""
ROW_MULTIPLE = 4
"""Quantised matrix kernels take rows in fours.

Rows left over cost more, and may be rounded differently.
"""
STEP_SIZES = (1, 2, 4, 8, 12, 16)
CROWDED_STEP_SIZES = (24, 32, 48)
"""For more sequences than a market usually has."""
PROBES = 16
"""One token is too few: quantising a layer's input often hides a difference in its last bits."""


def should_repack(quantisation: str, gpu_layers: int, experts: int = 0) -> bool:
    """Whether llama.cpp should interleave the weights as it loads them, for batched kernels.

    That is faster everywhere but for K-quants on x86, whose repacked kernels read prompts slowly.
    `matmul` mends that for Q4_K, except in a mixture of experts, which takes a token at a time.
    """
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    if gpu_layers or not is_x86 or "_K" not in quantisation:
        return True
    return "Q4_K" in quantisation and matmul.is_in_use() and not experts


def step_for(seats: int) -> int:
    """The step whose bits a market of so many seats gets, whoever else is in the batch."""
    return min(size for size in STEP_SIZES if size >= min(seats, STEP_SIZES[-1]))


def exact_steps(model: Model, markets: Collection[int], sequences: int) -> tuple[int, ...]:
    """The step sizes that suit markets of all these numbers of seats, if there are any."""
    sizes = calibrate(model, max(markets), sequences > STEP_SIZES[-1])
    return sizes if all(step_for(seats) in sizes for seats in markets) else ()


@cache
def calibrate(model: Model, seats: int, crowded: bool = False) -> tuple[int, ...]:
    """The step sizes that are interchangeable with the one that `seats` need.

    Empty where a shared cache would not be repeatable, as with some mixtures of experts and BLAS
    builds.
    """
    if model.gpu_layers or not model.can_share_cache:
        return ()
    sizes = STEP_SIZES + CROWDED_STEP_SIZES if crowded else STEP_SIZES
    context = Context(model, 1, 4 * SHORT_BATCH, 2 * SHORT_BATCH, shared=True, outputs=sizes[-1])
    try:
        _read(context, 0, SHORT_BATCH + ROW_MULTIPLE)
        needed = step_for(seats)
        bits = list(_steps(context, needed, sizes[-1]))

        def agrees(size: int) -> bool:
            return all(map(operator.eq, _steps(context, size, max(size, PROBES)), bits))

        _read(context, 5, SHORT_BATCH)
        return tuple(filter(agrees, sizes)) if agrees(needed) else ()
    finally:
        context.free()


def _read(context: Context, start: int, rows: int) -> None:
    context.cut(0, start)
    context.decode([Row(0, at, 100 + at, False) for at in range(start, start + rows)])
    context.cut(0, SHORT_BATCH)


def _steps(context: Context, size: int, probes: int) -> Iterator[bytes]:
    """The logits of the same `probes` tokens, taken so many at a time."""
    context.cut(0, SHORT_BATCH)
    for start in range(0, probes, size):
        positions = range(SHORT_BATCH + start, SHORT_BATCH + start + size)
        context.decode([Row(0, at, 1000 + 7 * at, True) for at in positions])
        yield from (context.logits(row).tobytes() for row in range(min(size, probes - start)))
