"""The geometry of a chart that is drawn in braille dots."""

import math

from widgets.axis_labels import StyledText

Position = tuple[int, int]
"""A column, and a row counted from the bottom of the plotting area."""
Cells = dict[Position, StyledText]

# A braille character is a grid of 2 by 4 dots.
DOTS_PER_COLUMN = 2
DOTS_PER_ROW = 4


def interleaved(curves: list[Cells]) -> Cells:
    """Lay braille curves over each other. Where they meet, all dots stay and colours alternate.

    plotext would show only the last, so that a demand curve could vanish under the supply curve.
    """
    cells = {}
    for column, row in set[Position]().union(*curves):
        meeting = [curve[column, row] for curve in curves if (column, row) in curve]
        code = 0
        for cell in meeting:
            code |= ord(cell.text)  # each dot of a braille character is one bit of its code
        cells[column, row] = StyledText(chr(code), meeting[(column + row) % len(meeting)].style)
    return cells


def centre_of_dot(place: float, dots_per_cell: int) -> float:
    return (math.floor(place * dots_per_cell) + 0.5) / dots_per_cell


def outermost_dots(cells: int, dots_per_cell: int) -> tuple[float, float]:
    """Return where the first and last braille dots lie, if cells are centred on 0, 1, 2, ..."""
    overhang = (1 - 1 / dots_per_cell) / 2
    return -overhang, cells - 1 + overhang
