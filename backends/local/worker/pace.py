"""Finds how many markets a CPU should decode at once, by timing steps of the loaded model."""

import math
import timeit

from backends.local.worker.kernels import LARGE_STEP_SIZES, ROW_MULTIPLE
from backends.local.worker.native import Context, Model, Row

SHARE_OF_SEATS_DECODING = 2 / 3
"""The share of a market's seats in an average step. The longest reply is about 1.5 of the mean."""
MIN_SPEEDUP = 1.15
"""Twice the markets take twice the KV cache and prefill no faster, so a small gain won't do."""
TIMING_REPEATS = 3
MAX_ROWS = LARGE_STEP_SIZES[-1]


def fastest_markets(model: Model, seats: int, max_markets: int) -> int:
    """Return how many markets of so many seats to run at once, up to `max_markets`.

    The number is doubled for as long as that speeds up decoding by more than `MIN_SPEEDUP`.
    """
    context = Context(model, sequences=1, length=MAX_ROWS, batch_size=MAX_ROWS, outputs=MAX_ROWS)
    markets = 1
    try:
        best_seconds = _seconds_per_token(context, seats)
        while markets < max_markets:
            doubled_seconds = _seconds_per_token(context, 2 * markets * seats)
            if doubled_seconds * MIN_SPEEDUP >= best_seconds:
                break
            markets *= 2
            best_seconds = doubled_seconds
    finally:
        context.free()
    return min(markets, max_markets)


def _seconds_per_token(context: Context, seats: int) -> float:
    """Return what one token costs in an average decode step of so many seats."""
    rows = min(math.ceil(seats * SHARE_OF_SEATS_DECODING), MAX_ROWS)
    if rows >= ROW_MULTIPLE:
        rows -= rows % ROW_MULTIPLE  # left-over rows would make the step look slower than it is
    return step_seconds(context, rows) / rows


def step_seconds(context: Context, rows: int) -> float:
    """Return the best of a few timings of a decode step with so many rows of arbitrary tokens."""

    def step() -> None:
        context.cut(0, 0)
        context.decode([Row(0, position, 100 + position, True) for position in range(rows)])

    return min(timeit.repeat(step, number=1, repeat=TIMING_REPEATS))
