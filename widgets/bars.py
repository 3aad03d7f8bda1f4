"""Upright bars of block characters, such as those of the volume under a price chart."""

import math
from collections.abc import Sequence

from rich.text import Text

from widgets.colours import Colours

BLOCKS = " ▁▂▃▄▅▆▇█"
"""`BLOCKS[n]` fills n eighths of a cell."""
EIGHTHS_PER_ROW = 8
CHART_ROWS_PER_BAR_ROW = 6
MAX_BAR_ROWS = 4
MAX_BAR_WIDTH = 3
MIN_CHART_HEIGHT = 5
BAR_SIGN = "■"


def bar_cells(count: int, tallest: int, rows: int) -> list[str]:
    """Return a bar's characters from the top down. A bar of `tallest` fills all `rows`."""
    # Rounding up keeps a count of 1 visible beside a tall bar.
    eighths = math.ceil(EIGHTHS_PER_ROW * rows * count / tallest) if count else 0
    cells = []
    for row in reversed(range(rows)):
        eighths_left = max(eighths - EIGHTHS_PER_ROW * row, 0)
        cells.append(BLOCKS[min(eighths_left, EIGHTHS_PER_ROW)])
    return cells


def bar_rows(chart_height: int) -> int:
    """Return how many of a chart's rows go to the bars under it."""
    if chart_height < MIN_CHART_HEIGHT:
        return 0
    return min(max(chart_height // CHART_ROWS_PER_BAR_ROW, 1), MAX_BAR_ROWS)


def bars_label(counts: Sequence[int]) -> str:
    """Return the highest count, with a sign so that it does not pass for a price on the axis."""
    return f"{BAR_SIGN}{max(counts)}" if any(counts) else ""


def bar_lines(
    counts: Sequence[int], columns: Sequence[int], rows: int, margin: int, colours: Colours
) -> list[Text]:
    """Draw each period's count at its column, with the highest count written in the margin.

    `columns` covers the whole axis, so it may be longer than `counts`. Where periods share a
    column, the bar is that of the highest count.
    """
    width = columns[-1] + 1
    spacing = columns[-1] // max(len(columns) - 1, 1)
    bar_width = min(max(spacing - 1, 1), MAX_BAR_WIDTH)
    if spacing == 1:
        bar_width = 2  # Some bars would touch and some not, so all do. The next one trims this.
    count_by_column = [0] * width
    previous_centre = None
    for count, centre in zip(counts, columns, strict=False):
        if centre == previous_centre:
            count = max(count, count_by_column[centre])
        previous_centre = centre
        left = centre - (bar_width - 1) // 2
        for column in range(max(left, 0), min(left + bar_width, width)):
            count_by_column[column] = count

    tallest = max(counts)
    bars = [bar_cells(count, tallest, rows) for count in count_by_column]
    lines = []
    for row, cells in enumerate(zip(*bars, strict=True)):
        label = f"{bars_label(counts)} " if row == 0 else ""
        lines.append(Text(label.rjust(margin) + "".join(cells), colours.volume))
    return lines
