"""Many price paths on one chart, drawn with numpy so that a thousand take no time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.text import Text

from widgets.axis import round_step
from widgets.colours import Colours
from widgets.drawn import Drawn

BRAILLE = 0x2800
DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
"""By row and column of a braille cell."""


@dataclass(frozen=True)
class Paths:
    """Later layers are drawn over earlier ones."""

    layers: tuple[tuple[str, tuple[Sequence[float], ...]], ...]
    """A colour and its paths."""
    periods: int
    least_top: float


def _dots(
    paths: Sequence[Sequence[float]], periods: int, top: float, width: int, height: int
) -> np.ndarray:
    """Which dots the paths touch, with row 0 at the top."""
    edges = np.linspace(1, max(periods, 2), width + 1)
    starts = np.zeros((height + 1, width), int)
    for path in filter(len, paths):
        columns = np.arange(min(int(np.searchsorted(edges, len(path), "right")), width))
        rows = np.rint(
            (1 - np.interp(edges, np.arange(1, len(path) + 1), path) / top) * (height - 1)
        ).astype(int)
        starts[np.minimum(rows[columns], rows[columns + 1]), columns] += 1
        starts[np.maximum(rows[columns], rows[columns + 1]) + 1, columns] -= 1
    return starts.cumsum(axis=0)[:-1] > 0


class PathsChart(Drawn[Paths]):
    def draw(self, value: Paths, width: int, height: int, colours: Colours) -> list[Text]:
        rows = height - 1
        highest = max(
            [value.least_top, *(max(path) for _, paths in value.layers for path in paths if path)]
        )
        step = round_step(highest, max(2, min(rows // 3, 5)))
        top = step * np.ceil(highest / step)
        ticks = {
            round((1 - tick / top) * (rows - 1)): f"{tick:g} "
            for tick in np.arange(0, top + step / 2, step)
        }
        margin = max(map(len, ticks.values()))
        if (columns := width - margin) < 10 or rows < 2:
            return []
        bits = np.zeros((rows, columns), int)
        paint = np.full((rows, columns), "", object)
        for colour, paths in value.layers:
            dots = _dots(paths, value.periods, top, 2 * columns, 4 * rows).reshape(
                rows, 4, columns, 2
            )
            own = (dots * DOT_BITS[None, :, None, :]).sum(axis=(1, 3))
            bits[own > 0] = own[own > 0]
            paint[own > 0] = colour
        lines = [
            Text.assemble(
                (ticks.get(row, "").rjust(margin), colours.muted),
                *(
                    (chr(BRAILLE + cell), tone) if cell else " "
                    for cell, tone in zip(bits[row], paint[row], strict=True)
                ),
            )
            for row in range(rows)
        ]
        axis = ""
        every = max(1, int(round_step(value.periods, columns // 10)))
        for period in range(every, value.periods + 1, every):
            place = margin + round((period - 1) / max(value.periods - 1, 1) * columns)
            axis += str(period).rjust(max(place, margin + 1) - len(axis))
        return [*lines, Text(axis, colours.muted)]
