"""The market's chart: price, forecasts, the fundamental, the bubble, and paths to compare."""

from typing import NamedTuple

from rich.text import Text

from market.bubble import first_bubble
from market.record.state import RunState
from widgets.chart import Chart, ChartData, Series
from widgets.colours import Colours, colours_of


class ChartOptions(NamedTuple):
    log: bool = False
    rational: bool = False


class Layer(NamedTuple):
    series: list[Series]
    legend: Text | None = None


def _path(prices: list[float] | tuple[float, ...], colour: str, first: int = 1) -> Series:
    return Series(tuple(enumerate(prices, first)), colour)


def _mark(period: int, value: float, sign: str, colour: str) -> Series:
    return Series(((period, value),), colour, sign, "points")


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
        layers = [
            *_comparisons(state, cleared, ahead, options, colours),
            *_market(state, cleared, colours),
        ]
        values = [y for layer in layers for series in layer.series for _, y in series.points] + [
            settings.economy.fundamental
        ]
        high = max(*values, settings.economy.fundamental * 5 / 3)
        levels = [self._level(state, "fundamental", settings.economy.fundamental, colours.good)]
        if high >= settings.bubble_threshold:
            levels.append(self._level(state, "bubble", settings.bubble_threshold, colours.bad))
        legend: list[Text] = []
        for layer in (*levels, *layers):
            if (
                layer.legend
                and sum(len(part) + 2 for part in (*legend, layer.legend)) <= self.size.width
            ):
                legend.append(layer.legend)
        self.border_title = "Price, log scale" if options.log else "Price"
        self.border_subtitle = Text("  ").join(legend)
        series = tuple(series for layer in (*levels, *layers) for series in layer.series)
        self.show(
            ChartData(
                series, settings.periods, min(values) if options.log else 0, high, options.log
            )
        )

    def _level(self, state: RunState, name: str, value: float, colour: str) -> Layer:
        dots = max(self.size.width * 2 // 3, 1)
        points = tuple((dot * (state.settings.periods + 1) / dots, value) for dot in range(dots))
        return Layer([Series(points, colour, style="points")], Text(f"⠂⠂ {name} {value:g}", colour))


def _comparisons(
    state: RunState, cleared: int, ahead: int, options: ChartOptions, colours: Colours
) -> list[Layer]:
    layers = []
    settings = state.settings
    prices = state.prices[:cleared]
    if parent := state.header.parent:
        layers.append(
            Layer([_path(parent.prices, colours.faint)], Text("⠒⠒ parent", colours.faint))
        )
    if ahead > cleared > 0:
        layers.append(Layer([_path(state.prices[cleared - 1 : ahead], colours.muted, cleared)]))
    if options.rational:
        shape = first_bubble(prices, settings.economy.fundamental)
        start = shape.start if shape else max(cleared, 1)
        gap = max(prices[start - 1] - settings.economy.fundamental, 0) if prices else 0
        path = settings.economy.rational_path(gap, settings.periods - start, settings.cap)
        line = _path([settings.economy.fundamental + gap, *path], colours.warning, start)
        layers.append(Layer([line], Text("⠒⠒ rational", colours.warning)))
    return layers


def _market(state: RunState, cleared: int, colours: Colours) -> list[Layer]:
    prices = state.prices[:cleared]
    known = cleared + 1 if cleared else 0
    dots = []
    signs = []
    for number, seat in state.seats.items():
        own = seat.forecasts[:known]
        colour = colours.seat(number)
        dots.append(Series(tuple(enumerate(own, 1)), colour, style="points"))
        if own and number < 16:
            signs.append(_mark(len(own), own[-1], f"{number:X}", colour))
        if seat.found_cap and seat.found_cap <= cleared:
            signs.append(_mark(seat.found_cap, state.settings.cap, "!", colour))
    colourful = Text.assemble(*(("•", colours.seat(number)) for number in list(state.seats)[:6]))
    layers = [
        Layer(dots, Text.assemble(colourful, (" forecasts", colours.muted)) if dots else None),
        Layer([_path(prices, colours.price), *signs], Text("⠒⠒ price", colours.price)),
    ]
    if shape := first_bubble(prices, state.settings.economy.fundamental):
        marks = [
            _mark(at, prices[at - 1], sign, colours.bad)
            for at, sign in ((shape.start, "▲"), (shape.peak, "◆"))
        ]
        layers.append(Layer(marks))
    return layers
