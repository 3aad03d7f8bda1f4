"""The style of every figure, and the drawing steps that the figures share.

Lengths are in inches, unless their names say otherwise.
"""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from market.analysis.groups.group import Group
from market.analysis.measures.prices import Floats
from market.analysis.measures.series import Series
from market.analysis.tables.arrange import display_name
from market.errors import InputError
from market.text import one_line

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE = "#0072b2"
SKY = "#56b4e9"
ORANGE = "#e69f00"
RED = "#d55e00"
PURPLE = "#cc79a7"
GREEN = "#009e73"
GREY = "#777777"
PALETTE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, GREY)

INCHES_PER_UNIT = {"in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}  # TeX's point
MIN_WIDTH = 2.5
MAX_WIDTH = 20.0
MAX_GROUP_PANELS = 35
PANEL_WIDTH = 2.1
MAX_PANEL_HEIGHT = 2.4

# The rough size of 8-point text. A figure's size is chosen from these, before anything is drawn.
CHARACTERS_PER_INCH = 15
TEXT_LINE_HEIGHT = 0.13
LEGEND_LINE_HEIGHT = 0.17
LEGEND_HANDLE_CHARACTERS = 6  # the width of an entry's sample line, with the gaps around it

STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,  # a group's name is text, whatever dollar signs it has
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "pdf.fonttype": 42,  # TrueType, since many journals refuse Type 3 fonts
    "svg.hashsalt": "spirits",  # makes an SVG's ids repeatable
    "savefig.dpi": 300,
    "savefig.bbox": "standard",  # "tight" would change the width
}

LegendEntries = list[tuple[str, Artist]]


@dataclass(frozen=True)
class FigureOptions:
    """The user's options for a figure. `measure`, `against` and `human` suit only some kinds."""

    width: float = 6.5
    measure: str | None = None
    against: str | None = None
    """The label to put on the horizontal axis, or for a phase figure two, as in `k,j`."""
    human: bool = False
    """Whether to mark the published result of the experiment with people."""
    x_label: str | None = None
    """The name to write on the horizontal axis, in place of the figure's own."""
    y_label: str | None = None
    period: int | None = None
    """The period whose demand and supply to draw."""

    @property
    def has_outcome_options(self) -> bool:
        return self.measure is not None or self.against is not None or self.human


@contextmanager
def style() -> Iterator[None]:
    """Apply `STYLE` within the block, and leave the user's own matplotlib settings as they were."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # A group's name can have characters that the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class StyledFigure(Figure):
    """A matplotlib figure that has a caption, and keeps our style when the user saves it."""

    caption = ""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        """Return the image for a notebook, which can then show the figure without pyplot."""
        return figure_bytes(self, "png", dpi=120)


class CaptionedFigure(NamedTuple):
    figure: StyledFigure
    caption: str
    measures: Sequence[str] | None = None
    """The measures that it shows, or else it is the first of each game's headlines. If runs leave
    one undecided, its bounds join the caption."""


def figure_bytes(figure: Figure, file_format: str, **options: Any) -> bytes:
    """Return the figure as the bytes of a file, in a format such as `pdf`."""
    out = io.BytesIO()
    figure.savefig(out, format=file_format, **options)
    return out.getvalue()


def width_in_inches(width: str | float) -> float:
    """Return a figure's width, such as `8.5cm`, in inches. A bare number is in inches already."""
    match = re.fullmatch(r"([0-9]*\.?[0-9]+) *(in|cm|mm|pt)?", str(width).strip().lower())
    if not match:
        raise InputError(f"'{width}' is not a width. Write one such as 8.5cm, 90mm, 345pt or 6in.")
    number, unit = match.groups()
    length = float(number) * INCHES_PER_UNIT[unit or "in"]
    if not MIN_WIDTH <= length <= MAX_WIDTH:
        raise InputError(
            f"A width of {width} is {length:.1f} inches. Give one from {MIN_WIDTH:g}in to "
            f"{MAX_WIDTH:g}in, with its unit."
        )
    return length


def wrap_name(name: str, characters: int = 34) -> str:
    """Return the name wrapped into at most three lines.

    A longer one loses its middle, because similar names mostly differ at the end.
    """
    lines = textwrap.wrap(one_line(name), characters, break_on_hyphens=False)
    if len(lines) > 3:
        lines = [lines[0], f"… {lines[-2]}", lines[-1]]
    return "\n".join(lines)


def panel_grid(
    titles: Sequence[str],
    width: float,
    y_label: str = "Price",
    *,
    max_columns: int | None = None,
    share_y: bool = False,
) -> tuple[StyledFigure, list[Axes]]:
    """Return a figure with a panel for each title, and the periods on every horizontal axis.

    Without `max_columns`, each panel is about `PANEL_WIDTH` wide.
    """
    if len(titles) > MAX_GROUP_PANELS + 1:  # the one more is the panel of rational bubbles
        raise InputError(
            f"{len(titles)} groups are too many for one figure. Choose up to {MAX_GROUP_PANELS} "
            "with --group or --where."
        )
    # Take as few rows as possible, and then spread the panels evenly over them.
    if max_columns is None:
        max_columns = max(round(width / PANEL_WIDTH), 1)
    rows = math.ceil(len(titles) / max_columns)
    columns = math.ceil(len(titles) / rows)
    panel_width = width / columns

    # A row grows for each line of a title after the first.
    characters = int((panel_width - 0.25) * CHARACTERS_PER_INCH)
    wrapped_titles = []
    for title in titles:
        wrapped_titles.append("\n".join(wrap_name(line, characters) for line in title.splitlines()))
    extra_lines = max(title.count("\n") for title in wrapped_titles)
    row_height = min(0.55 * panel_width + 0.4, MAX_PANEL_HEIGHT) + TEXT_LINE_HEIGHT * extra_lines

    figure = StyledFigure(
        (width, rows * row_height + 0.5)
    )  # with room for the legend and the label
    figure.supxlabel("Period")
    figure.supylabel(y_label)
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    panels = grid[: len(titles)]
    for unused_axes in grid[len(titles) :]:
        unused_axes.remove()
    for axes, title in zip(panels, wrapped_titles, strict=True):
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return figure, panels


def row_labels(groups: Sequence[Group], max_width: float) -> tuple[list[str], float]:
    """Return the groups' names, wrapped to go down the side, and the figure's height for them."""
    characters = int(max_width * CHARACTERS_PER_INCH)
    names = [wrap_name(display_name(group), characters) for group in groups]
    most_lines = max(len(name.splitlines()) for name in names)
    row_height = TEXT_LINE_HEIGHT * max(most_lines + 0.5, 1.7)
    return names, row_height * len(groups) + 1.0  # with room for the legend and the axis


def plot_by_period(
    axes: Axes, values: Floats, colour: str, line_width: float = 1.0, **options: Any
) -> None:
    """Draw a line with a value for each period, from period 1."""
    periods = np.arange(1, values.size + 1)
    axes.plot(periods, values, color=colour, linewidth=line_width, **options)


def draw_fundamental_and_set_scale(axes: Axes, fundamentals: Sequence[float]) -> None:
    """Draw the fundamental, if it is known, and scale the axis from zero. Call this last."""
    if fundamentals:
        periods = np.arange(1, len(fundamentals) + 1)
        axes.step(periods, fundamentals, where="mid", color="black", linewidth=0.6, linestyle=":")
    # The fundamental is kept in the lower three fifths, so that a calm market looks calm.
    top = max(axes.dataLim.y1 * 1.05, max(fundamentals, default=0) * 5 / 3)
    if not axes.get_autoscaley_on():  # an earlier panel has set the scale, and shares it
        top = max(top, axes.get_ylim()[1])
    axes.set_ylim(0, top)


def legend_line(colour: str, line_width: float = 1.2, **options: Any) -> Artist:
    """Return a sample line for a legend's entry."""
    return Line2D([], [], color=colour, linewidth=line_width, **options)


def fundamental_legend(groups: Sequence[Group]) -> LegendEntries:
    """Return the legend's entry for the fundamental, or no entry if no run has a known one."""
    for group in groups:
        if any(series.fundamental_known for series in group.every_run):
            return [("Fundamental", legend_line("black", 0.6, linestyle=":"))]
    return []


def add_legend(figure: Figure, entries: LegendEntries) -> None:
    """Add a legend above the figure, in as many columns as fit, and grow the figure to hold it."""
    available_characters = figure.get_figwidth() * CHARACTERS_PER_INCH
    names = [wrap_name(name, int(available_characters) - 8) for name, _ in entries]
    handles = [handle for _, handle in entries]
    columns = len(names)
    while columns > 1 and _legend_characters(names, columns) > available_characters:
        columns -= 1

    # matplotlib drops an entry whose label starts with an underscore, so the names go in later.
    legend = figure.legend(handles, ["-"] * len(names), loc="outside upper center", ncols=columns)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    lines = math.ceil(sum(len(name.splitlines()) for name in names) / columns)
    figure.set_figheight(figure.get_figheight() + LEGEND_LINE_HEIGHT * (lines - 1))


def _legend_characters(names: list[str], columns: int) -> int:
    """Return how many characters wide a legend would be in so many columns."""
    total = 0
    for column_names in np.array_split(np.array(names), columns):
        total += max(len(name) for name in column_names) + LEGEND_HANDLE_CHARACTERS
    return total


def median_run(runs: Sequence[Series]) -> Series:
    """Return the run whose mean price is the median, or the higher of the middle two."""

    def mean_price_and_name(series: Series) -> tuple[float, str]:
        counted_prices = series.counted[0]
        return counted_prices.mean(), series.run

    with_prices = [series for series in runs if series.prices.size]
    with_prices.sort(key=mean_price_and_name)
    return with_prices[len(with_prices) // 2]
