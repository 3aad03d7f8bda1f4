"""The market's chart: price, forecasts, the fundamental, what happened, and paths to compare."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from market.analysis.moments import moments_of
from market.bubble import first_bubble
from market.record.state import RunState
from widgets.chart import Chart, ChartData, Series
from widgets.colours import Colours, colours_of

SHORTEST_AXIS = 10
LEAST_SPAN = 0.2
"""Of the value axis, in fundamentals, so that a calm market looks calm."""


class ChartOptions(NamedTuple):
    log: bool = False
    rational: bool = False
    parent_in_front: bool = False


class Layer(NamedTuple):
    series: list[Series]
    legend: Text | None = None


def path_chart(prices: Sequence[float], fundamental: float, colours: Colours) -> ChartData:
    """A whole run's prices alone, for a preview."""
    series = (*_level("", fundamental, colours.good).series, _price_line(prices, colours))
    return ChartData(series, max(len(prices), 2), *_extent(prices, fundamental))


class PriceChart(Chart):
    _built_for: object = None

    def show_run(self, state: RunState, cleared: int, options: ChartOptions, ahead: int) -> None:
        """The run after `cleared` periods, with the prices up to `ahead` faint beyond them."""
        key = (state, cleared, ahead, options, self.app.theme, self.size.width)
        if key == self._built_for:
            return
        self._built_for = key
        colours = colours_of(self.app)
        settings = state.settings
        fundamental = settings.economy.fundamental
        periods = _axis_length(state, max(cleared, ahead))
        layers = _comparisons(state, cleared, ahead, options, periods, colours)
        layers += _market(state, cleared, ahead, options, colours)
        framed = [each for layer in layers for each in layer.series if each.style != "dots"]
        values = [y for series in framed if series.style != "moment" for _, y in series.points]
        low, high = _extent(values, fundamental)
        levels = [_level("fundamental", fundamental, colours.good)]
        if high >= settings.bubble_threshold:
            levels.append(_level("bubble above", settings.bubble_threshold, colours.bad))
        self.border_title = Text.assemble(
            _title(options), ("  z zooms", f"not bold {colours.muted}")
        )
        self.border_subtitle = self._legend([*levels, *reversed(layers)])
        series = tuple(series for layer in (*levels, *layers) for series in layer.series)
        self.show(ChartData(series, periods, low, high, options.log))

    def _legend(self, layers: list[Layer]) -> Text:
        parts: list[Text] = []
        for legend in filter(None, (layer.legend for layer in layers)):
            if sum(len(part) + 2 for part in (*parts, legend)) <= self.size.width:
                parts.append(legend)
        return Text("  ").join(parts)


def _title(options: ChartOptions) -> str:
    title = "The parent's price" if options.parent_in_front else "Price"
    return f"{title}, log scale" if options.log else title


def _axis_length(state: RunState, reached: int) -> int:
    """It grows by tens, with room for the newest forecasts. A fork has its parent's."""
    parent = state.header.parent
    needed = max(reached + 3, len(parent.prices) + 1 if parent else 0)
    return min(math.ceil(needed / SHORTEST_AXIS) * SHORTEST_AXIS, state.settings.periods) + 1


def _extent(values: Sequence[float], fundamental: float) -> tuple[float, float]:
    known = [fundamental, *filter(math.isfinite, values)]
    spare = max(LEAST_SPAN * fundamental - (max(known) - min(known)), 0) / 2
    return max(min(known) - spare, 0), max(known) + spare


def _level(name: str, value: float, colour: str) -> Layer:
    return Layer([Series(((1, value),), colour, "level", "┄")], Text(f"┄ {name} {value:g}", colour))


def _price_line(prices: Sequence[float], colours: Colours) -> Series:
    return Series(tuple(enumerate(prices, 1)), f"bold {colours.price}", "shaded line")


def _faint(name: str, prices: Sequence[float], colour: str, first: int = 1) -> Layer:
    legend = Text(f"╌ {name}", colour) if name else None
    return Layer([Series(tuple(enumerate(prices, first)), colour, "dashed line")], legend)


def _comparisons(
    state: RunState, cleared: int, ahead: int, options: ChartOptions, periods: int, colours: Colours
) -> list[Layer]:
    layers = []
    economy = state.settings.economy
    prices = state.prices[:cleared]
    if parent := state.header.parent:
        point = Series(((parent.period, 0),), colours.warning, "moment", "┊")
        layers.append(Layer([point], Text(f"┊ fork at {parent.period}", colours.warning)))
        if options.parent_in_front:
            return [*layers, _faint("the fork (v)", prices, colours.faint)]
        layers.append(_faint("parent (v)", parent.prices, colours.faint))
    if ahead > cleared > 0:
        layers.append(_faint("", state.prices[cleared - 1 : ahead], colours.faint, cleared))
    if options.rational:
        shape = first_bubble(prices, economy.fundamental)
        start = shape.start if shape else max(cleared, 1)
        gap = max(prices[start - 1] - economy.fundamental, 0) if prices else 0
        path = economy.rational_path(gap, periods - 1 - start, state.settings.cap)
        path.insert(0, economy.fundamental + gap)
        layers.append(_faint("rational bubble", path, colours.warning, start))
    return layers


def _market(
    state: RunState, cleared: int, ahead: int, options: ChartOptions, colours: Colours
) -> list[Layer]:
    if options.parent_in_front and state.header.parent:
        return [Layer([_price_line(state.header.parent.prices, colours)])]
    prices = state.prices[:cleared]
    dots = []
    digits = []
    for number, seat in state.seats.items() if cleared else ():
        own = tuple(enumerate(seat.forecasts[: cleared + 1], 1))
        dots.append(Series(own[:cleared], colours.seat(number), "dots"))
        if number < 10 and len(own) > cleared:
            digits.append(Series(own[-1:], f"bold {colours.seat(number)}", "signs", str(number)))
    moments = moments_of(state, max(cleared, ahead), cleared)
    marks = [
        Series(((each.period, prices[each.period - 1]),), colours.bad, "signs", each.sign)
        for each in moments
    ]
    names = "  ".join(dict.fromkeys(f"{each.sign} {each.kind}" for each in moments))
    forecasts = Text(f"1-{len(digits)} forecasts for {cleared + 1}", colours.muted)
    return [
        Layer([*dots, _price_line(prices, colours)]),
        Layer(digits, forecasts if len(digits) > 1 else None),
        Layer(marks, Text(f"{names}  [ ] jump", colours.bad) if names else None),
    ]
