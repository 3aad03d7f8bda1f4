"""Chooses CPU kernels, and finds the batch shapes in which they give a token the same bits."""

import platform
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
    context = Context(model, 2, 4 * SHORT_BATCH, 2 * SHORT_BATCH, shared=True)
    try:
        _read(context, 0, SHORT_BATCH + ROW_MULTIPLE)
        bits = {size: _step(context, size) for size in STEP_SIZES}
        needed = min(size for size in STEP_SIZES if size >= sequences)
        _read(context, 5, SHORT_BATCH)
        if _step(context, needed, last=True) != bits[needed]:
            return ()
        return tuple(size for size in STEP_SIZES if bits[size] == bits[needed])
    finally:
        context.free()


def _read(context: Context, start: int, rows: int) -> None:
    context.cut(0, start)
    context.decode([Row(0, at, 100 + at, False) for at in range(start, start + rows)])
    context.cut(0, SHORT_BATCH)


def _step(context: Context, size: int, *, last: bool = False) -> bytes:
    """The logits of one token, as the first or the last row among others."""
    own = [Row(0, SHORT_BATCH, 100, True)]
    others = [Row(1, at, 300 + at + (50 if last else 0), True) for at in range(size - 1)]
    context.decode(others + own if last else own + others)
    bits = context.logits(size - 1 if last else 0).tobytes()
    context.cut(0, SHORT_BATCH)
    context.cut(1, 0)
    return bits
