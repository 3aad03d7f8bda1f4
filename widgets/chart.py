"""A line chart over periods, drawn by plotext."""

import math
from dataclasses import dataclass
from typing import Literal

import plotext
from rich.color import Color
from rich.text import Text
from textual import events
from textual.message import Message

from widgets.colours import Colours
from widgets.drawn import Drawn

LOG_FLOOR = 0.1


@dataclass(frozen=True)
class Series:
    points: tuple[tuple[float, float], ...]
    colour: str
    marker: str = "braille"
    style: Literal["line", "points"] = "line"


@dataclass(frozen=True)
class ChartData:
    """Later series are drawn over earlier ones."""

    series: tuple[Series, ...]
    periods: int
    low: float
    high: float
    log: bool = False


def round_step(span: float, most: int) -> float:
    """The smallest step of 1, 2 or 5 times a power of ten that makes at most `most` parts."""
    rough = span / max(most, 1)
    power = 10.0 ** math.floor(math.log10(rough))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= rough)


def _ticks(data: ChartData, rows: int) -> list[float]:
    """Round values that enclose the data."""
    if data.log:
        first = math.floor(math.log10(max(data.low, LOG_FLOOR)))
        last = max(math.ceil(math.log10(max(data.high, LOG_FLOOR))), first + 1)
        return [10.0**power for power in range(first, last + 1)]
    high = data.high if data.high - data.low > 1e-6 else data.low + 1
    step = round_step(high - data.low, max(2, min(rows // 2, 10)))
    return [
        index * step for index in range(math.floor(data.low / step), math.ceil(high / step) + 1)
    ]


def _rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = Color.parse(colour).get_truecolor()
    return red, green, blue


class Chart(Drawn[ChartData]):
    @dataclass
    class Picked(Message):
        period: int

    _margin = 0

    def on_click(self, event: events.Click) -> None:
        if self.shown and (offset := event.get_content_offset(self)):
            share = (offset.x - self._margin) / max(self.size.width - self._margin - 1, 1)
            self.post_message(self.Picked(round(share * (self.shown.periods + 1))))

    def draw(self, value: ChartData, width: int, height: int, colours: Colours) -> list[Text]:
        if width < 16 or height < 3:
            return []
        ticks = _ticks(value, height)
        self._margin = max(len(f"{tick:g} ") for tick in ticks)

        def place(y: float) -> float:
            """plotext hangs far outside its limits, and its own log axis fails on zero."""
            y = min(max(y, ticks[0]), ticks[-1])
            return math.log10(y) if value.log else y

        plotext.clear_figure()  # plotext has one global figure, so this runs on the UI thread only
        plotext.theme("clear")
        plotext.limit_size(False, False)
        plotext.plot_size(width, height)
        plotext.frame(False)
        plotext.ticks_color(_rgb(colours.muted))
        plotext.xlim(0, value.periods + 1)
        plotext.ylim(place(ticks[0]), place(ticks[-1]))
        step = max(1, int(round_step(value.periods, width // 10)))
        periods = list(range(step, value.periods + 1, step))
        plotext.xticks(periods, [str(period) for period in periods])
        plotext.yticks([place(tick) for tick in ticks], [f"{tick:g} " for tick in ticks])
        for series in value.series:
            points = [(x, place(y)) for x, y in series.points if math.isfinite(y)]
            if points:
                draw = plotext.plot if series.style == "line" else plotext.scatter
                draw(
                    *map(list, zip(*points, strict=True)),
                    color=_rgb(series.colour),
                    marker=series.marker,
                )
        return [Text.from_ansi(line) for line in plotext.build().splitlines()]
