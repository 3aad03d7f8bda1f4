"""The chart of a trading market: the price, its quotes, the fundamental and the volume."""

from collections.abc import Sequence

from rich.text import Text

from market.record.entries import Parent
from market.record.state import RunState
from widgets.bars import BAR_SIGN
from widgets.chart_data import Series
from widgets.colours import Colours, colours_of
from widgets.layers import Layer, legend_of, level_layer, price_line
from widgets.price_chart import PriceChart, periods_to_show
from widgets.quotes import QUOTE_SIGN, marks_in, quote_marks


class TradingChart(PriceChart):
    """Leaves out the seats' forecasts, since they do not set the price."""

    def _axis_length(self, state: RunState, latest_period: int) -> int:
        return max(periods_to_show(state, latest_period), 2)

    def _own_layers(
        self, state: RunState, cleared: int, ahead: int, colours: Colours
    ) -> list[Layer]:
        quotes = quote_marks(state, max(cleared, ahead), colours)
        return [_price_layer(state.prices[:cleared], quotes, colours)]

    def _parent_layer(self, parent: Parent, colours: Colours) -> Layer:
        return _price_layer(parent.prices, marks_in(parent.quotes, parent.prices, colours), colours)

    def _levels(
        self,
        state: RunState,
        fundamentals: Sequence[float],
        cleared: int,
        high: float,
        colours: Colours,
    ) -> list[Layer]:
        """Return the fundamental. One that drifts is a slope, and one that only jumps is level."""
        current_value = round(fundamentals[max(cleared, 1) - 1], 2)
        legend = Text(f"┄ fundamental {current_value:.12g}", colours.good)
        if len(set(fundamentals)) <= len(state.settings.events) + 1:
            return [level_layer("fundamental", fundamentals, colours.good)._replace(legend=legend)]
        slope = Series(tuple(enumerate(fundamentals, 1)), colours.good, "dotted line")
        return [Layer([slope], legend)]

    def _bars(self, state: RunState, cleared: int) -> tuple[int, ...]:
        return tuple(trade.volume for trade in state.trades[:cleared])

    def _legend(self, levels: list[Layer], layers: list[Layer], has_bars: bool) -> Text:
        """Name the quotes and the bars before the moments, which the story tells of anyway."""
        moments, *lines = layers
        bars = Layer(
            [], Text(f"{BAR_SIGN} volume", colours_of(self.app).volume) if has_bars else None
        )
        return legend_of([*levels, *lines, bars, moments], self._border_room)


def _price_layer(prices: Sequence[float], quotes: Series, colours: Colours) -> Layer:
    legend = Text(f"{QUOTE_SIGN} quote", colours.warning) if quotes.points else None
    return Layer([price_line(prices, colours), quotes], legend)
