"""The scatter plots of the probes' results, after the paper's Figures 4 and 5."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes

from market.analysis.formats.table import Table
from market.report.drawing import BLUE, GREY, RED, CaptionedFigure, StyledFigure, style, wrap_name
from market.text import counted

# The name in the legend, the colour and the marker, by whether the point's model had a bubble.
POINT_STYLES = {
    True: ("bubble", RED, "^"),
    False: ("no bubble", BLUE, "o"),
    None: ("not known", GREY, "s"),
}
SHARE_LIMITS = (-0.05, 1.05)
NAME_OFFSET_POINTS = 6


class _Point(NamedTuple):
    name: str
    x: float
    y: float
    has_bubble: bool | None


def capability_figure(table: Table) -> StyledFigure:
    """Draw each model's mean forecast against its capability index.

    A model is marked as forming bubbles if any of its runs had one.
    """
    points = []
    for row in table.rows:
        if row["capability"] is None or row["mean"] is None:
            continue
        bubble_share = row.get("bubble")
        has_bubble = None if bubble_share is None else bubble_share > 0
        points.append(_Point(row["model"], row["capability"], row["mean"], has_bubble))
    return _scatter(points, "Capability index", "Mean forecast of period 8", y_is_share=False)


def labels_figure(table: Table) -> CaptionedFigure:
    """Draw, for each group, the shares of its justifications that got each of the two labels."""
    points = []
    for row in table.rows:
        if row["nonlinear"] is not None and row["fundamental"] is not None:
            points.append(
                _Point(row["group"], row["nonlinear"], row["fundamental"], row["bubbled"])
            )
    figure = _scatter(
        points,
        "Share that extrapolate non-linearly",
        "Share anchored on the fundamental",
        y_is_share=True,
    )
    run_count = sum(row["runs"] for row in table.rows)
    caption = f"After Figure 5, from {counted(run_count, 'run')}. {table.note}"
    return CaptionedFigure(figure, caption)


@style()
def _scatter(
    points: Sequence[_Point], x_label: str, y_label: str, y_is_share: bool
) -> StyledFigure:
    """Draw named points, whose x is between 0 and 1."""
    figure = StyledFigure((7.2, 4.2))
    axes = figure.subplots()
    for has_bubble, (name, colour, marker) in POINT_STYLES.items():
        matching = [point for point in points if point.has_bubble is has_bubble]
        if matching:
            x = [point.x for point in matching]
            y = [point.y for point in matching]
            axes.scatter(x, y, color=colour, marker=marker, label=name)
    _write_names(axes, points)

    axes.set(xlabel=x_label, ylabel=y_label, xlim=SHARE_LIMITS)
    if y_is_share:
        axes.set_ylim(*SHARE_LIMITS)
    if any(point.has_bubble is not None for point in points):
        figure.legend(loc="outside upper center", ncols=len(POINT_STYLES))
    return figure


def _write_names(axes: Axes, points: Sequence[_Point]) -> None:
    """Write each point's name beside it. The names of points that coincide are stacked."""
    names_by_place = defaultdict(list)
    for point in points:
        names_by_place[point.x, point.y].append(wrap_name(point.name))
    for (x, y), names in names_by_place.items():
        if x > 0.75:  # near the right edge, the name goes to the left of its point
            alignment, offset = "right", -NAME_OFFSET_POINTS
        else:
            alignment, offset = "left", NAME_OFFSET_POINTS
        axes.annotate(
            "\n".join(names),
            xy=(x, y),
            xytext=(offset, 0),
            textcoords="offset points",
            ha=alignment,
            va="center",
            size=7,
        )
