"""The style of every figure, and the strokes that they share."""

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

from market.analysis.groups.grouping import Group
from market.analysis.measures.series import Floats, Series
from market.analysis.tables.arrange import true_name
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
MOST_PANELS = 35
LETTERS_AN_INCH = 15
INCHES = {"in": 1.0, "cm": 1 / 2.54, "mm": 1 / 25.4, "pt": 1 / 72.27}
NARROWEST = 2.5
WIDEST = 20.0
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
    "pdf.fonttype": 42,
    "svg.hashsalt": "spirits",
    "savefig.dpi": 300,
    "savefig.bbox": "standard",  # any other would change the width
}


@dataclass(frozen=True)
class Look:
    """What a user chooses. All but the width are for the figure of an outcome."""

    width: float = 6.5
    """Inches."""
    measure: str | None = None
    against: str | None = None
    human: bool = False


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Picture(Figure):
    """Keeps its style when a user saves it, and shows itself in a notebook without pyplot."""

    caption = ""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        return saved(self, "png", dpi=120)


class Captioned(NamedTuple):
    figure: Picture
    caption: str
    measures: Sequence[str] = ("bubble",)
    """Those whose bounds the caption is to give, where runs leave them undecided."""


def saved(figure: Figure, kind: str, **options: Any) -> bytes:
    out = io.BytesIO()
    figure.savefig(out, format=kind, **options)
    return out.getvalue()


def inches(width: str | float) -> float:
    match = re.fullmatch(r"([0-9]*\.?[0-9]+) *(in|cm|mm|pt)?", str(width).strip().lower())
    if not match:
        raise InputError(f"'{width}' is not a width. Write one such as 8.5cm, 90mm, 345pt or 6in.")
    length = float(match[1]) * INCHES[match[2] or "in"]
    if not NARROWEST <= length <= WIDEST:
        raise InputError(
            f"A width of {width} is {length:.1f} inches. Give one from {NARROWEST:g}in to "
            f"{WIDEST:g}in, with its unit."
        )
    return length


def short(name: str, width: int = 34) -> str:
    """Names that differ at all mostly do so at the end, so a long one loses its middle."""
    lines = textwrap.wrap(one_line(name), width, break_on_hyphens=False)
    return "\n".join(lines if len(lines) <= 3 else [lines[0], f"… {lines[-2]}", lines[-1]])


def panels(
    titles: Sequence[str], look: Look, y_label: str = "Price", columns: int = 0, **sharing: Any
) -> tuple[Picture, list[Axes]]:
    """Over the periods. Unless `columns` says otherwise, each is about two inches wide."""
    if len(titles) > MOST_PANELS + 1:
        raise InputError(
            f"{len(titles)} groups are too many for one figure. Choose up to {MOST_PANELS} with "
            "--group or --where."
        )
    rows = math.ceil(len(titles) / (columns or max(round(look.width / 2.1), 1)))
    columns = math.ceil(len(titles) / rows)
    each = look.width / columns
    letters = int((each - 0.25) * LETTERS_AN_INCH)
    names = ["\n".join(short(part, letters) for part in title.splitlines()) for title in titles]
    lines = max(name.count("\n") for name in names)
    figure = Picture((look.width, rows * (min(0.55 * each + 0.4, 2.4) + 0.13 * lines) + 0.5))
    figure.supxlabel("Period")
    figure.supylabel(y_label)
    every = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for spare in every[len(titles) :]:
        spare.remove()
    for axes, name in zip(every, names, strict=False):
        axes.set_title(name)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    return figure, every[: len(titles)]


def rows_of_groups(
    groups: Sequence[Group], look: Look, share: float = 0.4
) -> tuple[list[str], float]:
    """Names down the side that take at most `share` of the width, and the height that they need."""
    letters = int(look.width * share * LETTERS_AN_INCH)
    names = [short(true_name(group), letters) for group in groups]
    lines = max(len(name.splitlines()) for name in names)
    return names, 0.13 * max(lines + 0.5, 1.7) * len(groups) + 1.0


def plot(axes: Axes, path: Floats, colour: str, width: float = 1.0, **options: Any) -> None:
    axes.plot(np.arange(1, path.size + 1), path, color=colour, linewidth=width, **options)


def mark_fundamental(axes: Axes, fundamentals: Sequence[float]) -> None:
    """Draws the fundamental, if it is known. Call it last: it also sets the scale, from zero."""
    if fundamentals:
        periods = np.arange(1, len(fundamentals) + 1)
        axes.step(periods, fundamentals, where="mid", color="black", linewidth=0.6, linestyle=":")
    highest = max(axes.dataLim.y1 * 1.05, max(fundamentals, default=0) * 5 / 3)
    axes.set_ylim(0, highest if axes.get_autoscaley_on() else max(highest, axes.get_ylim()[1]))


def line(colour: str, width: float = 1.2, **options: Any) -> Artist:
    """For a legend."""
    return Line2D([], [], color=colour, linewidth=width, **options)


def fundamental_key(groups: Sequence[Group]) -> dict[str, Artist]:
    if not any(series.fundamental_known for group in groups for series in group.every_run):
        return {}
    return {"Fundamental": line("black", 0.6, linestyle=":")}


def legend(figure: Figure, keys: Sequence[tuple[str, Artist]]) -> None:
    """Above the figure, which grows to hold it, in as many columns as fit."""
    room = figure.get_figwidth() * LETTERS_AN_INCH
    names = [short(name, int(room) - 8) for name, _ in keys]
    columns = len(names)
    while columns > 1 and room < sum(
        max(map(len, part)) + 6 for part in np.array_split(np.array(names), columns)
    ):
        columns -= 1
    made = figure.legend(
        [key for _, key in keys], ["-"] * len(keys), loc="outside upper center", ncols=columns
    )
    for text, name in zip(made.get_texts(), names, strict=True):
        text.set_text(name)  # given as a label, a name with a leading underscore is dropped
    lines = math.ceil(sum(len(name.splitlines()) for name in names) / columns)
    figure.set_figheight(figure.get_figheight() + 0.17 * (lines - 1))


def median_run(runs: Sequence[Series]) -> Series:
    """By mean price. Of an even number, it is the higher of the middle two."""
    measured = sorted(
        (series for series in runs if series.prices.size),
        key=lambda series: (series.counted[0].mean(), series.run),
    )
    return measured[len(measured) // 2]
