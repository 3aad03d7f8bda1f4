"""The counterparts of the paper's Figures 4 and 5."""

from collections.abc import Sequence
from typing import NamedTuple

from market.analysis.formats.table import Table
from market.report.drawing import BLUE, GREY, RED, Captioned, Picture, short, style
from market.text import counted

KINDS = {
    True: ("bubble", RED, "^"),
    False: ("no bubble", BLUE, "o"),
    None: ("not known", GREY, "s"),
}


class Point(NamedTuple):
    name: str
    x: float | None
    y: float | None
    bubble: bool | None


@style()
def _scatter(points: Sequence[Point], x_label: str, y_label: str, y_is_share: bool) -> Picture:
    figure = Picture((7.2, 4.2))
    axes = figure.subplots()
    placed = [
        (name, x, y, bubble) for name, x, y, bubble in points if x is not None and y is not None
    ]
    for kind, (label, colour, marker) in KINDS.items():
        if own := [(x, y) for _, x, y, bubble in placed if bubble is kind]:
            axes.scatter(*zip(*own, strict=True), color=colour, marker=marker, label=label)
    names: dict[tuple[float, float], list[str]] = {}
    for name, x, y, _ in placed:
        names.setdefault((x, y), []).append(short(name))
    for (x, y), shared in names.items():
        side, shift = ("right", -6) if x > 0.75 else ("left", 6)
        axes.annotate(
            "\n".join(shared),
            (x, y),
            (shift, 0),
            textcoords="offset points",
            ha=side,
            va="center",
            size=7,
        )
    axes.set(xlabel=x_label, ylabel=y_label, xlim=(-0.05, 1.05))
    if y_is_share:
        axes.set_ylim(-0.05, 1.05)
    if any(bubble is not None for *_, bubble in placed):
        figure.legend(loc="outside upper center", ncols=3)
    return figure


def capability_figure(table: Table) -> Picture:
    """A model counts as forming bubbles if any of its runs did."""
    points = [
        Point(
            row["model"],
            row["capability"],
            row["mean"],
            None if row.get("bubble") is None else row["bubble"] > 0,
        )
        for row in table.rows
    ]
    return _scatter(points, "Capability index", "Mean forecast of period 8", y_is_share=False)


def labels_figure(table: Table) -> Captioned:
    points = [
        Point(row["group"], row["nonlinear"], row["fundamental"], row["bubbled"])
        for row in table.rows
    ]
    figure = _scatter(
        points, "Share that extrapolate non-linearly", "Share anchored on the fundamental", True
    )
    caption = (
        f"After Figure 5, from {counted(sum(row['runs'] for row in table.rows), 'run')}. "
        f"{table.note}"
    )
    return Captioned(figure, caption)
