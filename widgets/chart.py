"""A line chart over periods."""

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message

from widgets.chart_data import ChartData
from widgets.colours import Colours
from widgets.drawn import Drawn
from widgets.plot import Plot

LEAST_WIDTH = 16
LEAST_HEIGHT = 3


class Chart(Drawn[ChartData]):
    @dataclass
    class Picked(Message):
        period: int

    _margin = 0

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if self.shown and offset:
            share = (offset.x - self._margin) / max(self.size.width - self._margin - 1, 1)
            self.post_message(self.Picked(1 + round(share * (self.shown.periods - 1))))

    def draw(self, value: ChartData, width: int, height: int, colours: Colours) -> list[Text]:
        if width < LEAST_WIDTH or height < LEAST_HEIGHT:
            return []
        plot = Plot(value, width, height, colours)
        self._margin = plot.margin
        return plot.lines()
