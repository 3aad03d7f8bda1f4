"""Chooses CPU kernels, and finds the batch shapes in which they give a token the same bits."""

import operator
import platform
from collections.abc import Iterator
from functools import cache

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
PROBES = 16
"""One token is too few: quantising a layer's input often hides a difference in its last bits."""


def should_repack(quantisation: str, gpu_layers: int) -> bool:
    """Repacking suits Q4_0 and ARM. On x86, K-quants read prompts far faster without it."""
    return (
        bool(gpu_layers)
        or "_K" not in quantisation
        or platform.machine().lower() not in ("x86_64", "amd64")
    )


@cache
def calibrate(model: Model, sequences: int) -> tuple[int, ...]:
    """The step sizes that are interchangeable with the one that `sequences` need.

    Empty where a shared cache would not be repeatable, as with some mixtures of experts and BLAS
    builds.
    """
    if model.gpu_layers or not model.can_share_cache or sequences > STEP_SIZES[-1]:
        return ()
    context = Context(model, 1, 4 * SHORT_BATCH, 2 * SHORT_BATCH, shared=True)
    try:
        _read(context, 0, SHORT_BATCH + ROW_MULTIPLE)
        needed = min(size for size in STEP_SIZES if size >= sequences)
        bits = list(_steps(context, needed))

        def agrees(size: int) -> bool:
            return all(map(operator.eq, _steps(context, size), bits))

        _read(context, 5, SHORT_BATCH)
        return tuple(filter(agrees, STEP_SIZES)) if agrees(needed) else ()
    finally:
        context.free()


def _read(context: Context, start: int, rows: int) -> None:
    context.cut(0, start)
    context.decode([Row(0, at, 100 + at, False) for at in range(start, start + rows)])
    context.cut(0, SHORT_BATCH)


def _steps(context: Context, size: int) -> Iterator[bytes]:
    """The logits of the same `PROBES` tokens, taken so many at a time."""
    context.cut(0, SHORT_BATCH)
    for start in range(0, PROBES, size):
        positions = range(SHORT_BATCH + start, SHORT_BATCH + start + size)
        context.decode([Row(0, at, 1000 + 7 * at, True) for at in positions])
        yield from (context.logits(row).tobytes() for row in range(min(size, PROBES - start)))
