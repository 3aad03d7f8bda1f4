"""A price path in one line of text."""

from collections.abc import Sequence

BARS = "▁▂▃▄▅▆▇█"


def sparkline(values: Sequence[float], width: int, least_top: float = 0.0) -> str:
    """Each bar is the highest of its stretch, so that no peak is lost.

    `least_top` keeps a calm path low.
    """
    count = min(len(values), width)
    top = max([*values, least_top]) or 1
    stretches = (
        values[at * len(values) // count : (at + 1) * len(values) // count] for at in range(count)
    )
    return "".join(BARS[round(max(stretch) / top * (len(BARS) - 1))] for stretch in stretches)
