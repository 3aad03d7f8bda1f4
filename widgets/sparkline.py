"""Draws a price path as one line of block characters."""

from collections.abc import Sequence

BLOCKS = "▁▂▃▄▅▆▇█"


def sparkline(values: Sequence[float], width: int, min_top: float = 0.0) -> str:
    """Return `values` as at most `width` bars.

    Where one bar stands for several values it shows their highest, so that no peak is lost. The
    scale runs from zero to at least `min_top`, so that a calm path stays low.
    """
    bar_count = min(len(values), width)
    top = max([*values, min_top]) or 1  # a path of zeros must not divide by zero
    bars = []
    for index in range(bar_count):
        start = index * len(values) // bar_count
        stop = (index + 1) * len(values) // bar_count
        height = max(values[start:stop]) / top
        bars.append(BLOCKS[round(height * (len(BLOCKS) - 1))])
    return "".join(bars)
