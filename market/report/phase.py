"""The `phase` figure: a measure as a grid of colours over two swept values."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Patch, Rectangle

from market.analysis.formats.display import cell as format_value
from market.analysis.groups.group import Group
from market.analysis.groups.slices import (
    NothingSwept,
    Slice,
    is_number,
    shared_label,
    slices_along,
    values_of,
    varying_swept_labels,
)
from market.analysis.measures.rows import YES_OR_NO
from market.analysis.measures.terms import TERMS
from market.analysis.measures.unknowns import Bounds
from market.analysis.tables.arrange import display_name
from market.analysis.tables.variety import variety_of
from market.errors import InputError
from market.report.drawing import (
    CHARACTERS_PER_INCH,
    GREY,
    RED,
    CaptionedFigure,
    FigureOptions,
    LegendEntries,
    StyledFigure,
    add_legend,
    legend_line,
    wrap_name,
)
from market.report.outcome import AXIS_NAME_BY_LABEL, SHARE_MEASURES, choose_measure
from market.text import counted

# These measures are of a cell as a whole. Each needs the measure beside it in the cell's runs.
VARIETY_MEASURES = {"entropy": "bubble", "rd_sd": "rd"}
MAX_PANELS = 12
MIN_PANEL_WIDTH = 2.6
MAX_CELL_HEIGHT = 0.55
MAX_PANEL_HEIGHT = 4.5
# The room that the colour bar takes in all, and that each panel's axes take beside it and below.
COLOUR_BAR_WIDTH = 0.9
AXIS_MARGIN = 0.55
# A cell must be this large, in inches, to hold its value and its number of runs.
MIN_WIDTH_FOR_TEXT = 0.27
MIN_HEIGHT_FOR_TEXT = 0.22
MIN_WIDTH_FOR_FULL_SIZE = 0.38
MIN_WIDTH_FOR_BOUNDS = 0.52

COLOURS = matplotlib.colormaps["cividis"]
"""It is evenly spaced to the eye, for colour-blind readers too, and no colour of it is white."""
UNKNOWN_STYLE: dict[str, Any] = {
    "facecolor": "white",
    "edgecolor": GREY,
    "hatch": "////",
    "linewidth": 0,
}
EMPTY_STYLE: dict[str, Any] = {
    "facecolor": "white",
    "edgecolor": "#cccccc",
    "linewidth": 0.5,
    "zorder": 0,
}

Place = tuple[int, int]
"""A cell's column and row."""


class _Cell(NamedTuple):
    value: float | None
    runs: int
    """The number of runs behind the value, or of all its runs if it has no value."""
    undecided: int
    bounds: Bounds | None
    """Where a share may lie, if some runs are undecided."""


def phase_figure(groups: Sequence[Group], options: FigureOptions) -> CaptionedFigure:
    """Draw a measure over two labels, with a panel for each set of otherwise like groups."""
    labels = _choose_labels(groups, options.against)
    if options.measure == "entropy" and not any(
        group.every_run[0].settings.base_economy.can_bubble for group in groups
    ):
        raise InputError(
            "An economy without bubbles has no categories, and so no entropy. Try --measure rd_sd."
        )
    in_each_run = choose_measure(
        groups, VARIETY_MEASURES.get(options.measure or "", options.measure)
    )
    measure = options.measure or in_each_run
    slices = slices_along(groups, labels)
    if len(slices) > MAX_PANELS:
        raise InputError(
            f"{len(slices)} panels are too many for one phase figure. Choose up to {MAX_PANELS} "
            "with --group or --where."
        )

    x_values, y_values = (values_of(groups, label) for label in labels)
    panels = []
    for piece in slices:
        cells = {}
        for (x, y), group in piece.cells.items():
            cells[x_values.index(x), y_values.index(y)] = _cell_of(group, measure)
        panels.append(cells)
    every_cell = [cell for cells in panels for cell in cells.values()]
    scale = ScalarMappable(_colour_range(every_cell, measure), COLOURS)

    figure, all_axes, cell_size = _lay_out(len(slices), x_values, y_values, options.width)
    has_text = cell_size[0] >= MIN_WIDTH_FOR_TEXT and cell_size[1] >= MIN_HEIGHT_FOR_TEXT
    most_runs = max(cell.runs for cell in every_cell)
    has_boundary = False
    for axes, piece, cells in zip(all_axes, slices, panels, strict=True):
        _name_panel(axes, piece, labels, len(slices), cell_size[0] * len(x_values))
        for column, row in itertools.product(range(len(x_values)), range(len(y_values))):
            if (column, row) not in cells:
                axes.add_patch(Rectangle((column - 0.46, row - 0.46), 0.92, 0.92, **EMPTY_STYLE))
        for place, cell in cells.items():
            ink = _fill_cell(axes, place, cell, scale)
            if has_text:
                _write_in_cell(axes, place, cell, ink, cell_size[0])
            else:
                diameter = 0.5 * min(cell_size) * 72 * math.sqrt(cell.runs / most_runs)
                axes.plot(*place, "o", color=ink, markersize=diameter, markeredgewidth=0)
        if measure in YES_OR_NO:
            has_boundary |= _draw_boundary(axes, cells)

    bar_characters = int((figure.get_figheight() - AXIS_MARGIN) * CHARACTERS_PER_INCH)
    bar = figure.colorbar(scale, ax=all_axes, fraction=0.04, pad=0.03, aspect=25)
    bar.set_label(wrap_name(TERMS[measure].words, bar_characters))
    bar.outline.set_visible(False)
    has_gaps = len(every_cell) < len(slices) * len(x_values) * len(y_values)
    entries: LegendEntries = []
    if has_boundary:
        entries.append(("Crosses a half", legend_line(RED, 2)))
    if has_gaps:
        entries.append(("No runs", Patch(**EMPTY_STYLE)))
    if any(cell.value is None for cell in every_cell):
        entries.append(("Runs, but no value", Patch(**UNKNOWN_STYLE)))
    if entries:
        add_legend(figure, entries)

    sentences = [f"{TERMS[measure].words}, by {labels[0]} and {labels[1]}."]
    sentences += _how_to_read(every_cell, has_text, has_gaps, has_boundary)
    if measure == "entropy":
        sentences.append("With few runs, an entropy is too low.")
    if not all(map(_are_evenly_spaced, (x_values, y_values))):
        sentences.append("The values are drawn evenly spaced, although they are not.")
    return CaptionedFigure(figure, " ".join(sentences), (in_each_run,))


def _choose_labels(groups: Sequence[Group], against: str | None) -> list[str]:
    """Return the labels of the horizontal and the vertical axis."""
    varying = varying_swept_labels(groups)
    if against is None and len(varying) == 2:
        return varying
    labels = [shared_label(groups, written) for written in (against or "").split(",") if written]
    if len(labels) != 2 or labels[0] == labels[1]:
        swept = ", ".join(varying) or "no swept value"
        raise NothingSwept(
            "A phase figure is over two settings, which --against names, as in --against k,j. "
            f"These runs differ in {swept}."
        )
    return labels


def _cell_of(group: Group, measure: str) -> _Cell:
    if measure in VARIETY_MEASURES:
        row = variety_of(group)
        value, bounds = row[measure], row.get(f"{measure}_range")
        undecided = (
            row["undecided"] if measure == "entropy" else len(group.readings("rd").undecided)
        )
        runs = len(group.every_run) - undecided
    else:
        readings = group.readings(measure)
        value, runs, undecided = readings.mean, len(readings.counted), len(readings.undecided)
        bounds = readings.bounds if undecided and measure in YES_OR_NO else None
    if value is None:
        return _Cell(None, len(group.every_run), undecided, None)
    return _Cell(value, runs, undecided, bounds)


def _colour_range(cells: Sequence[_Cell], measure: str) -> Normalize:
    if measure in SHARE_MEASURES:
        return Normalize(0, 1)
    values = [0.0, *(cell.value for cell in cells if cell.value is not None)]
    return Normalize(min(values), max(values) if any(values) else 1)


def _lay_out(
    panel_count: int, x_values: list[str], y_values: list[str], width: float
) -> tuple[StyledFigure, list[Axes], tuple[float, float]]:
    """Return the figure, its panels with their ticks, and a cell's rough width and height."""
    columns = min(panel_count, max(int((width - COLOUR_BAR_WIDTH) / MIN_PANEL_WIDTH), 1))
    rows = math.ceil(panel_count / columns)
    cell_width = ((width - COLOUR_BAR_WIDTH) / columns - AXIS_MARGIN) / len(x_values)
    cell_height = min(cell_width, MAX_CELL_HEIGHT, MAX_PANEL_HEIGHT / len(y_values))
    panel_height = max(cell_height * len(y_values), 1.2)

    figure = StyledFigure((width, rows * (panel_height + AXIS_MARGIN + 0.15) + 0.25))
    grid = list(figure.subplots(rows, columns, squeeze=False).flat)
    for unused_axes in grid[panel_count:]:
        unused_axes.remove()
    for axes in grid[:panel_count]:
        axes.set(xlim=(-0.5, len(x_values) - 0.5), ylim=(-0.5, len(y_values) - 0.5))
        longest_number = max((len(value) for value in x_values if is_number(value)), default=1)
        x_step = math.ceil((longest_number + 1) / (cell_width * CHARACTERS_PER_INCH))
        characters = max(int(x_step * cell_width * CHARACTERS_PER_INCH), 6, longest_number)
        x_names = [wrap_name(value, characters) for value in x_values[::x_step]]
        axes.set_xticks(range(0, len(x_values), x_step), x_names)
        y_step = math.ceil(0.14 / cell_height)
        y_names = [wrap_name(value, 14) for value in y_values[::y_step]]
        axes.set_yticks(range(0, len(y_values), y_step), y_names)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    return figure, grid[:panel_count], (cell_width, cell_height)


def _name_panel(
    axes: Axes, piece: Slice, labels: Sequence[str], panel_count: int, width: float
) -> None:
    axes.set_xlabel(AXIS_NAME_BY_LABEL.get(labels[0], labels[0]))
    axes.set_ylabel(AXIS_NAME_BY_LABEL.get(labels[1], labels[1]))
    # A single panel needs no title, unless it has to say that stand-ins played.
    if panel_count > 1 or piece.whole.has_stand_ins:
        axes.set_title(wrap_name(display_name(piece.whole), int(width * CHARACTERS_PER_INCH)))


def _fill_cell(axes: Axes, place: Place, cell: _Cell, scale: ScalarMappable) -> str:
    """Colour a cell, and return the colour in which to write on it."""
    corner = (place[0] - 0.5, place[1] - 0.5)
    if cell.value is None:
        axes.add_patch(Rectangle(corner, 1, 1, alpha=0.4, **UNKNOWN_STYLE))
        return "black"
    level = np.asarray(scale.norm(np.array([cell.value]))).item()
    axes.add_patch(Rectangle(corner, 1, 1, facecolor=COLOURS(level), edgecolor="white", lw=0.8))
    return "white" if level < 0.5 else "black"


def _write_in_cell(axes: Axes, place: Place, cell: _Cell, ink: str, cell_width: float) -> None:
    x, y = place
    size = 8 if cell_width >= MIN_WIDTH_FOR_FULL_SIZE else 6
    text = format_value(cell.value)
    if cell.value is not None and abs(cell.value) >= 100:
        text = f"{cell.value:.0f}"
    if cell.bounds and cell_width >= MIN_WIDTH_FOR_BOUNDS:
        text = "\N{EN DASH}".join(map(format_value, cell.bounds))
        size = 7
    elif cell.undecided and cell.value is not None:
        text += "?"
    axes.text(x, y, text, color=ink, size=size, ha="center", va="bottom")
    axes.text(
        x, y - 0.08, f"n={cell.runs}", color=ink, size=min(size - 1, 6), ha="center", va="top"
    )


def _draw_boundary(axes: Axes, cells: Mapping[Place, _Cell]) -> bool:
    """Draw the edges between shares below a half and the others. Return whether there are any."""
    is_below = {place: cell.value < 0.5 for place, cell in cells.items() if cell.value is not None}
    edges = []
    for (x, y), side in is_below.items():
        if is_below.get((x + 1, y), side) != side:
            edges.append(([x + 0.5, x + 0.5], [y - 0.5, y + 0.5]))
        if is_below.get((x, y + 1), side) != side:
            edges.append(([x - 0.5, x + 0.5], [y + 0.5, y + 0.5]))
    for xs, ys in edges:
        axes.plot(xs, ys, color=RED, linewidth=2, solid_capstyle="projecting")
    return bool(edges)


def _how_to_read(
    cells: Sequence[_Cell], has_text: bool, has_gaps: bool, has_boundary: bool
) -> list[str]:
    fewest, most = min(cell.runs for cell in cells), max(cell.runs for cell in cells)
    runs = counted(most, "run") if fewest == most else f"{fewest} to {most} runs"
    shown_by = "given as n" if has_text else "in proportion to its dot's area"
    sentences = [f"Each cell has {runs}, {shown_by}."]
    if has_gaps:
        sentences.append("A blank cell has no runs.")
    if has_boundary:
        sentences.append(
            "The line parts the shares below a half from the others, in these runs; others could "
            "put it elsewhere."
        )
    if any(cell.undecided and cell.value is not None for cell in cells):
        marked = ", and the number is a range or has a question mark" if has_text else ""
        sentences.append(f"Where runs are undecided, the colour is that of the others{marked}.")
    return sentences


def _are_evenly_spaced(values: Sequence[str]) -> bool:
    if not all(map(is_number, values)):
        return True  # words have no spacing
    gaps = [float(high) - float(low) for low, high in itertools.pairwise(values)]
    return all(math.isclose(gap, gaps[0]) for gap in gaps)
