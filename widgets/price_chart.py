"""The market's chart: price, forecasts, the fundamental, what happened, and paths to compare."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.explanation import forecasts_of
from market.analysis.story.moments import moments_of
from market.bubble import BUBBLE_MULTIPLE, first_bubble
from market.economy import with_rational_bubbles
from market.record.state import RunState
from widgets.chart import Chart
from widgets.chart_data import ChartData, Series
from widgets.colours import Colours, colours_of
from widgets.plot import SEVERAL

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


def path_chart(
    prices: Sequence[float], fundamentals: Sequence[float], colours: Colours
) -> ChartData:
    """A whole run's prices alone, for a preview."""
    fundamentals = fundamentals[: len(prices)]
    series = (*level("", fundamentals, colours.good).series, _price_line(prices, colours))
    return ChartData(series, max(len(prices), 2), *_extent(prices, fundamentals))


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
        periods = _axis_length(state, max(cleared, ahead))
        fundamentals = settings.fundamentals[:periods]
        layers = _comparisons(state, cleared, ahead, options, periods, colours)
        layers += _market(state, cleared, ahead, options, colours)
        framed = [each for layer in layers for each in layer.series if each.style != "dots"]
        values = [y for series in framed if series.style != "moment" for _, y in series.points]
        levels = []
        if state.fundamental_known:
            low, high = _extent(values, fundamentals)
            levels.append(level("fundamental", fundamentals, colours.good))
            thresholds = [BUBBLE_MULTIPLE * fundamental for fundamental in fundamentals]
            if high >= min(thresholds) and settings.base_economy.can_bubble:
                levels.append(level("bubble above", thresholds, colours.bad))
        else:
            low, high = _extent(values, state.prices[:1])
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


def _extent(values: Sequence[float], fundamentals: Sequence[float]) -> tuple[float, float]:
    known = [*fundamentals, *filter(math.isfinite, values)]
    spare = max(LEAST_SPAN * fundamentals[0] - (max(known) - min(known)), 0) / 2
    return max(min(known) - spare, 0), max(known) + spare


def level(name: str, values: Sequence[float], colour: str) -> Layer:
    """A dotted line with one value for each period. One with a `name` is labelled on the axis."""
    steps = [f"{value:g}" for value, _ in itertools.groupby(values)]
    words = " → ".join(steps if len(steps) <= 3 else (steps[0], "…", steps[-1]))
    series = Series(tuple(enumerate(values, 1)), colour, "level", labelled=bool(name))
    return Layer([series], Text(f"┄ {name} {words}", colour))


def _price_line(prices: Sequence[float], colours: Colours) -> Series:
    return Series(tuple(enumerate(prices, 1)), f"bold {colours.price}", "shaded line")


def _faint(name: str, prices: Sequence[float], colour: str, first: int = 1) -> Layer:
    legend = Text(f"─ {name}", colour) if name else None
    return Layer([Series(tuple(enumerate(prices, first)), colour)], legend)


def _comparisons(
    state: RunState, cleared: int, ahead: int, options: ChartOptions, periods: int, colours: Colours
) -> list[Layer]:
    layers = []
    prices = state.prices[:cleared]
    if parent := state.header.parent:
        point = Series(((parent.period, 0),), colours.warning, "moment", "┊")
        layers.append(Layer([point], Text(f"┊ fork at {parent.period}", colours.warning)))
        if options.parent_in_front:
            return [*layers, _faint("the fork (v)", prices, colours.faint)]
        layers.append(_faint("parent (v)", parent.prices, colours.faint))
    if ahead > cleared > 0:
        layers.append(_faint("", state.prices[cleared - 1 : ahead], colours.faint, cleared))
    if options.rational and (
        economy := with_rational_bubbles(state.settings.economy_in(max(cleared, 1)))
    ):
        shape = first_bubble(prices, state.settings.fundamentals)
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
    moments = moments_of(state, max(cleared, ahead), cleared)
    marks = [
        Series(
            ((each.period, prices[each.period - 1]),),
            f"bold {colours.warning}" if each.is_from_outside else colours.bad,
            "signs",
            each.sign,
        )
        for each in moments
    ]
    names = "  ".join(dict.fromkeys(f"{each.sign} {each.kind}" for each in moments))
    tone = colours.warning if all(each.is_from_outside for each in moments) else colours.bad
    under, over = (_spread if state.settings.is_large else _forecasts)(state, cleared, colours)
    return [
        Layer([*under, _price_line(prices, colours)]),
        over,
        Layer(marks, Text(f"{names}  [ ] jump", tone) if names else None),
    ]


def _forecasts(state: RunState, cleared: int, colours: Colours) -> tuple[list[Series], Layer]:
    """Dots to go under the price, and the newest forecasts as digits over it."""
    target = state.settings.base_economy.target(cleared)
    dots = []
    digits = []
    for number, seat in state.seats.items() if cleared else ():
        own = tuple(enumerate(seat.forecasts[:target], 1))
        dots.append(Series(own[: target - 1], colours.seat(number), "dots"))
        if number < 10 and len(own) == target:
            digits.append(Series(own[-1:], f"bold {colours.seat(number)}", "signs", str(number)))
    legend = Text(f"1-{len(digits)} {SEVERAL} forecasts for {target}", colours.muted)
    return dots, Layer(digits, legend if len(digits) > 1 else None)


def _spread(state: RunState, cleared: int, colours: Colours) -> tuple[list[Series], Layer]:
    """The forecasts that a tenth of the seats lie below, and above."""
    lower = []
    upper = []
    for period in range(1, state.settings.base_economy.target(cleared) + 1 if cleared else 0):
        if made := sorted(forecasts_of(state, period).values()):
            lower.append((period, made[len(made) // 10]))
            upper.append((period, made[-1 - len(made) // 10]))
    lines = [Series(tuple(points), colours.seat(1)) for points in (lower, upper)]
    return lines, Layer([], Text("─ middle 80% of forecasts", colours.seat(1)))
