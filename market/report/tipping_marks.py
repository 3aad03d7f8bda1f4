"""Marks, on the `outcome` figure, where each line's share of runs crosses a half."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from market.analysis.groups.slices import Slice
from market.analysis.inference.crossing import HALF, Crossing
from market.analysis.measures.procedures import Procedure
from market.analysis.tables.tipping import crossing_of
from market.report.drawing import GREY

MAX_LINES_IN_CAPTION = 4
# How far apart the bars of several lines are put, so that they do not hide each other.
BAR_GAP = 0.015


def mark_crossings(
    axes: Axes, lines: Sequence[Slice], colours: Sequence[str], label: str, measure: str
) -> str:
    """Draw a hollow diamond and a bar for each line that crosses. Return words for the caption."""
    crossings = [crossing_of(line, measure) for line in lines]
    drawn = [pair for pair in zip(crossings, colours, strict=True) if pair[0].value is not None]
    left, right = axes.get_xlim()
    for index, (crossing, colour) in enumerate(drawn):
        height = HALF + (index - (len(drawn) - 1) / 2) * BAR_GAP
        # An end that the runs do not bound runs to the edge of the figure.
        low, high = np.clip(crossing.interval, left, right)
        axes.hlines(height, low, high, color=colour, linewidth=3, alpha=0.35)
        axes.scatter(
            np.array([crossing.value]),
            [height],
            22,
            marker="D",
            facecolor="white",
            edgecolor=colour,
            zorder=3,
        )
    axes.set_xlim(left, right)

    sentences = []
    if drawn:
        axes.hlines(HALF, left, right, color=GREY, linewidth=0.5, linestyle=":", zorder=0)
        sentences.append("A hollow diamond and its level bar show where a share crosses a half.")
    if len(lines) <= MAX_LINES_IN_CAPTION:
        for line, crossing in zip(lines, crossings, strict=True):
            whose = f" for {line.name}" if len(lines) > 1 else ""
            sentences.append(_in_words(crossing, label, whose))
    elif len(drawn) < len(lines):
        sentences.append("A line without a diamond does not cross a half just once.")
    if drawn:
        sentences.append(Procedure.CROSSING.assumption)
    return " ".join(sentences)


def _in_words(crossing: Crossing, label: str, whose: str) -> str:
    if crossing.value is None:
        return f"No crossing is marked{whose}: {crossing.why_none}."
    low, high = (f"{end:g}" if np.isfinite(end) else "unbounded" for end in crossing.interval)
    interval = "the runs are too few for an interval"
    if np.isfinite(crossing.interval).any():
        interval = f"95% interval: {low} to {high}"
    return f"The crossing{whose} is at {label} = {crossing.value:.3g} ({interval})."
