"""The preview beside a menu or a list: a small price chart with some text under it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from market.text import one_line
from widgets.chart import Chart
from widgets.colours import colours_of
from widgets.price_chart import preview_chart
from widgets.quotes import QUOTE_SIGN, marks_in


class PreviewContent(NamedTuple):
    """The contents of a preview. Without `prices` it has no chart."""

    title: str
    words: Text
    prices: Sequence[float] = ()
    fundamentals: Sequence[float] = ()
    quoted_periods: Sequence[int] = ()


class Preview(Vertical):
    """A box that shows a `PreviewContent`, and hides its chart or its text where that is empty."""

    def __init__(self) -> None:
        super().__init__(classes="box")
        self._chart = Chart()
        self._words = Static()

    def compose(self) -> ComposeResult:
        yield self._chart
        yield self._words

    def show(self, glimpse: PreviewContent) -> None:
        colours = colours_of(self.app)
        # As `Text`, a title that a user wrote is not parsed as markup.
        self.border_title = Text(one_line(glimpse.title))
        self._words.update(glimpse.words)
        self._words.display = bool(glimpse.words)
        self._chart.display = bool(glimpse.prices)
        self.border_subtitle = None
        if glimpse.prices:
            chart = preview_chart(glimpse.prices, glimpse.fundamentals, colours)
            legend = [Text("┄ fundamental", colours.good)]
            if glimpse.quoted_periods:
                marks = marks_in(glimpse.quoted_periods, glimpse.prices, colours)
                chart = replace(chart, series=(*chart.series, marks))
                legend.append(Text(f"{QUOTE_SIGN} no trade", colours.warning))
            self._chart.show(chart)
            self.border_subtitle = Text("  ").join(legend)
