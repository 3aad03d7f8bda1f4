"""The parts from which a price chart is put together, and its legend."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from widgets.chart_data import Series
from widgets.colours import Colours

MAX_LEGEND_VALUES = 3
LEGEND_GAP = "  "


class Layer(NamedTuple):
    """Series that belong together, and their entry in the legend."""

    series: list[Series]
    legend: Text | None = None


def legend_of(layers: list[Layer], width: int) -> Text:
    """Join the layers' legend entries in order, skipping any that no longer fits in `width`."""
    entries = []
    spare_width = width + len(LEGEND_GAP)  # the last entry needs no gap after it
    for layer in layers:
        if not layer.legend:
            continue
        needed_width = len(layer.legend) + len(LEGEND_GAP)
        if needed_width <= spare_width:
            entries.append(layer.legend)
            spare_width -= needed_width
    return Text(LEGEND_GAP).join(entries)


def level_layer(name: str, values: Sequence[float], colour: str) -> Layer:
    """Return a dotted line with one value for each period, labelled on the axis.

    Its legend lists the values that it steps through, as in "fundamental 60 → 80".
    """
    steps = [f"{value:g}" for value, _ in itertools.groupby(values)]
    if len(steps) > MAX_LEGEND_VALUES:
        steps = [steps[0], "…", steps[-1]]
    series = Series(tuple(enumerate(values, 1)), colour, "level", labelled=True)
    return Layer([series], Text(f"┄ {name} {' → '.join(steps)}", colour))


def price_line(prices: Sequence[float], colours: Colours) -> Series:
    return Series(tuple(enumerate(prices, 1)), f"bold {colours.price}", "shaded line")
