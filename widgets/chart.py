"""The widget that shows a line chart over periods."""

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message

from widgets.chart_data import ChartData
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget
from widgets.plot import Plot

MIN_WIDTH = 16
MIN_HEIGHT = 3


class Chart(CachedLinesWidget[ChartData]):
    """Draws a `ChartData`, and reports clicks on it. It stays blank if it is too small to read."""

    @dataclass
    class Picked(Message):
        """Posted when the user clicks on the chart, with the period under the pointer."""

        period: int

    _margin = 0
    """The columns that the value axis took when the chart was last drawn."""

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if not self.shown or not offset:
            return
        last_column = max(self.size.width - self._margin - 1, 1)
        fraction_across = (offset.x - self._margin) / last_column
        period = 1 + round(fraction_across * (self.shown.periods - 1))
        self.post_message(self.Picked(period))

    def draw(self, chart: ChartData, width: int, height: int, colours: Colours) -> list[Text]:
        if width < MIN_WIDTH or height < MIN_HEIGHT:
            return []
        plot = Plot(chart, width, height, colours)
        self._margin = plot.margin
        return plot.lines()
