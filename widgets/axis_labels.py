"""The coloured labels of a chart's value axis."""

from typing import NamedTuple

from widgets.axis import Axis
from widgets.chart_data import ChartData
from widgets.colours import Colours


class StyledText(NamedTuple):
    """A cell's character or an axis label, with its Rich style."""

    text: str
    style: str


def axis_labels(chart: ChartData, axis: Axis, colours: Colours) -> dict[int, StyledText]:
    """Return the labels of the value axis, by row.

    A level replaces the tick in its row, with its own value or with a blank. Otherwise a
    fundamental of 60 would seem to lie at 0 on a low chart that reaches 1000.
    """
    labels = {row: StyledText(text, colours.muted) for row, text in axis.labels.items()}
    # In reverse, so that the earlier of two levels in one row keeps its label.
    for series in reversed(chart.series):
        if series.style != "level":
            continue
        _, last_value = series.points[-1]
        row = round(axis.place(last_value))
        if 0 <= row < axis.rows:
            text = _format_level(last_value) if series.labelled else ""
            labels[row] = StyledText(text, series.colour)
    return labels


def _format_level(value: float) -> str:
    """Return four significant digits, or a whole number where those could need an exponent."""
    return f"{value:.4g}" if value < 1000 else f"{value:.0f}"
