"""The market screen's chart: the price, forecasts, the fundamental, and paths to compare with."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.text import Text

from market.analysis.story.headlines import quoted_periods
from market.analysis.story.large_markets import middle_forecasts
from market.analysis.story.moments import moments_of
from market.bubble import BUBBLE_MULTIPLE, first_bubble
from market.games.forecasting.economy import AssetEconomy, with_rational_bubbles
from market.record.entries import Parent
from market.record.state import RunState
from widgets.chart import Chart
from widgets.chart_data import ChartData, Series
from widgets.colours import Colours, colours_of
from widgets.layers import LEGEND_GAP, Layer, legend_of, level_layer, price_line
from widgets.plot import SEVERAL_SEATS
from widgets.quotes import marks_in

PERIOD_AXIS_STEP = 10
"""The period axis grows by this many periods at a time, so that the chart seldom rescales."""
PERIODS_AHEAD = 3
"""The periods kept free after the latest price, for the newest forecasts."""
MIN_VALUE_SPAN = 0.2
"""The least range of the value axis, in fundamentals, so that a calm market looks calm."""


class ChartOptions(NamedTuple):
    """The chart's settings that the user switches with keys."""

    log: bool = False
    rational: bool = False
    """Whether to overlay the path that a rational bubble would take."""
    parent_in_front: bool = False
    """Whether a fork shows its parent's price as the main line, and its own as a faint one."""


def preview_chart(
    prices: Sequence[float], fundamentals: Sequence[float], colours: Colours
) -> ChartData:
    """Return a chart of just a run's prices and its fundamental, for a preview."""
    fundamentals = fundamentals[: len(prices)]
    fundamental_line = Series(tuple(enumerate(fundamentals, 1)), colours.good, "level")
    series = (fundamental_line, price_line(prices, colours))
    low, high = _value_range(prices, fundamentals)
    return ChartData(series, max(len(prices), 2), low, high)


class PriceChart(Chart):
    """Charts a run, with a legend in the bottom border."""

    def show_run(self, state: RunState, cleared: int, options: ChartOptions, ahead: int) -> None:
        """Show the run as it stood once `cleared` periods had a price.

        `ahead` is how far the run has really got. It is greater than `cleared` when the user has
        rewound, and the prices in between are drawn faintly.
        """
        if not self._inputs_changed(
            state, cleared, ahead, options, self.app.theme, self.size.width
        ):
            return
        colours = colours_of(self.app)
        periods = self._axis_length(state, max(cleared, ahead))
        layers = _comparison_layers(state, cleared, ahead, options, periods, colours)
        if options.parent_in_front and state.header.parent:
            layers.append(self._parent_layer(state.header.parent, colours))
        else:
            layers += self._own_layers(state, cleared, ahead, colours)
            layers.append(_moments_layer(state, cleared, ahead, colours))

        values = _values_to_keep_in_view(layers)
        if state.fundamental_known:
            fundamentals = state.settings.fundamentals[:periods]
            low, high = _value_range(values, fundamentals)
            levels = self._levels(state, fundamentals, cleared, high, colours)
        else:
            low, high = _value_range(values, state.prices[:1])
            levels = []

        zoom_hint = ("  z zooms", f"not bold {colours.muted}")
        title = "The parent's price" if options.parent_in_front else "Price"
        if options.log:
            title += ", log scale"
        self.border_title = Text.assemble(title, zoom_hint)
        # Levels are drawn at the back but lead the legend. The rest follow from front to back.
        bars = () if options.parent_in_front else self._bars(state, cleared)
        self.border_subtitle = self._legend(levels, layers[::-1], has_bars=bool(bars))
        series: list[Series] = []
        for layer in levels + layers:
            series.extend(layer.series)
        self.show(ChartData(tuple(series), periods, low, high, options.log, bars=bars))

    # The chart of another game overrides the methods below.

    def _axis_length(self, state: RunState, latest_period: int) -> int:
        # One more, because the last forecasts can be of the period after the run's end.
        return periods_to_show(state, latest_period) + 1

    def _own_layers(
        self, state: RunState, cleared: int, ahead: int, colours: Colours
    ) -> list[Layer]:
        """Return the run's price line and what goes with it, from back to front."""
        if state.settings.is_large:
            behind_price = _forecast_band(state, cleared, colours)
            # The band is drawn behind the price, so this layer holds only its legend.
            forecasts_layer = Layer([], Text("─ middle 80% of forecasts", colours.seat(1)))
        else:
            behind_price, forecasts_layer = _seat_forecasts(state, cleared, colours)
        price_layer = Layer([*behind_price, price_line(state.prices[:cleared], colours)])
        return [price_layer, forecasts_layer]

    def _parent_layer(self, parent: Parent, colours: Colours) -> Layer:
        """Return the price line of a fork's parent, for when that is in front."""
        return Layer([price_line(parent.prices, colours)])

    def _levels(
        self,
        state: RunState,
        fundamentals: Sequence[float],
        cleared: int,
        high: float,
        colours: Colours,
    ) -> list[Layer]:
        """Return the lines to judge the price by, for an axis that reaches `high`."""
        levels = [level_layer("fundamental", fundamentals, colours.good)]
        # The bubble threshold shows only once the chart reaches it.
        thresholds = [BUBBLE_MULTIPLE * fundamental for fundamental in fundamentals]
        if high >= min(thresholds) and state.settings.base_economy.can_bubble:
            levels.append(level_layer("bubble above", thresholds, colours.bad))
        return levels

    def _bars(self, state: RunState, cleared: int) -> tuple[int, ...]:
        return ()

    def _legend(self, levels: list[Layer], layers: list[Layer], has_bars: bool) -> Text:
        return legend_of(levels + layers, self._border_room)


def periods_to_show(state: RunState, latest_period: int) -> int:
    """Return the last period on the axis. A fork's axis also holds all of its parent's prices."""
    needed = latest_period + PERIODS_AHEAD
    parent = state.header.parent
    if parent:
        needed = max(needed, len(parent.prices) + 1)
    rounded_up = math.ceil(needed / PERIOD_AXIS_STEP) * PERIOD_AXIS_STEP
    return min(rounded_up, state.settings.periods)


def _values_to_keep_in_view(layers: list[Layer]) -> list[float]:
    """Return the values that the value axis must cover.

    Past forecasts (the dots) are left out, since one wild forecast would flatten the price line
    for the rest of the run. So are vertical lines, which have no value.
    """
    values: list[float] = []
    for layer in layers:
        for series in layer.series:
            if series.style not in ("dots", "moment"):
                values.extend(value for _, value in series.points)
    return values


def _value_range(values: Sequence[float], references: Sequence[float]) -> tuple[float, float]:
    """Return the low and high ends of an axis that covers `values` and `references`.

    `references` are the fundamentals, or the first price where those are unknown. A range that
    is narrower than `MIN_VALUE_SPAN` times the first of them is padded at both ends.
    """
    covered = list(references)
    covered.extend(value for value in values if math.isfinite(value))
    low = min(covered)
    high = max(covered)
    padding = max(MIN_VALUE_SPAN * references[0] - (high - low), 0) / 2
    return max(low - padding, 0), high + padding


def _line_layer(name: str, prices: Sequence[float], colour: str, first_period: int = 1) -> Layer:
    """Return a plain line of prices. It is in the legend if it has a `name`."""
    legend = Text(f"─ {name}", colour) if name else None
    return Layer([Series(tuple(enumerate(prices, first_period)), colour)], legend)


def _faint_run_layer(
    name: str, prices: Sequence[float], quoted: Sequence[int], colours: Colours
) -> Layer:
    """Return the line of whichever of a fork and its parent is behind, with any quotes marked."""
    layer = _line_layer(name, prices, colours.faint)
    periods = [period for period in quoted if period <= len(prices)]
    quotes = replace(marks_in(periods, prices, colours), colour=colours.faint)
    return layer._replace(series=[*layer.series, quotes])


def _comparison_layers(
    state: RunState, cleared: int, ahead: int, options: ChartOptions, periods: int, colours: Colours
) -> list[Layer]:
    """Return what lies behind the main line: a fork's parent, later prices, a rational bubble."""
    layers = []
    prices = state.prices[:cleared]
    parent = state.header.parent
    if parent:
        fork_line = Series(((parent.period, 0),), colours.warning, "moment", "┊")
        layers.append(Layer([fork_line], Text(f"┊ fork at {parent.period}", colours.warning)))
        # "(v)" names the key that swaps the fork and its parent.
        if options.parent_in_front:
            layers.append(_faint_run_layer("the fork (v)", prices, quoted_periods(state), colours))
            return layers
        layers.append(_faint_run_layer("parent (v)", parent.prices, parent.quotes, colours))
    if 0 < cleared < ahead:
        # This starts at the price on display, so that the two lines join.
        later_prices = state.prices[cleared - 1 : ahead]
        layers.append(_line_layer("", later_prices, colours.faint, first_period=cleared))
    if options.rational:
        economy = with_rational_bubbles(state.settings.economy_in(max(cleared, 1)))
        if economy:
            layers.append(_rational_bubble_layer(state, economy, cleared, periods, colours))
    return layers


def _rational_bubble_layer(
    state: RunState, economy: AssetEconomy, cleared: int, periods: int, colours: Colours
) -> Layer:
    """Return the path that the price would take if its overpricing grew at the interest rate.

    The path starts where the run's first bubble did, or at the latest price if there was none.
    """
    prices = state.prices[:cleared]
    bubble = first_bubble(prices, state.settings.fundamentals)
    start = bubble.start if bubble else max(cleared, 1)
    overpricing = max(prices[start - 1] - economy.fundamental, 0) if prices else 0
    path = [economy.fundamental + overpricing]
    path += economy.rational_path(overpricing, periods - 1 - start, state.settings.cap)
    return _line_layer("rational bubble", path, colours.warning, first_period=start)


def _moments_layer(state: RunState, cleared: int, ahead: int, colours: Colours) -> Layer:
    """Return a sign on the price for each notable moment, such as a shock or a bubble's peak."""
    moments = moments_of(state, max(cleared, ahead), cleared)
    if not moments:
        return Layer([])
    signs = []
    legend_entries = []
    for moment in moments:
        point = (moment.period, state.prices[moment.period - 1])
        colour = f"bold {colours.warning}" if moment.is_from_outside else colours.bad
        signs.append(Series((point,), colour, "signs", moment.sign))
        entry = f"{moment.sign} {moment.kind}"
        if entry not in legend_entries:
            legend_entries.append(entry)
    legend_entries.append("[ ] jump")  # the keys that go from one moment to the next
    all_from_outside = all(moment.is_from_outside for moment in moments)
    legend_colour = colours.warning if all_from_outside else colours.bad
    return Layer(signs, Text(LEGEND_GAP.join(legend_entries), legend_colour))


def _seat_forecasts(state: RunState, cleared: int, colours: Colours) -> tuple[list[Series], Layer]:
    """Return the seats' past forecasts as dots, and a layer with the newest as seat numbers."""
    if not cleared:
        return [], Layer([])
    target = state.settings.base_economy.target(cleared)
    dots = []
    digits = []
    for number, seat in state.seats.items():
        colour = colours.seat(number)
        points = tuple(enumerate(seat.given_forecasts[:target], 1))
        dots.append(Series(points[: target - 1], colour, "dots"))
        # A sign is one character, so seats from 10 on have none.
        if number < 10 and len(points) == target:
            digits.append(Series(points[-1:], f"bold {colour}", "signs", str(number)))
    legend = None
    if len(digits) > 1:
        legend = Text(f"1-{len(digits)} {SEVERAL_SEATS} forecasts for {target}", colours.muted)
    return dots, Layer(digits, legend)


def _forecast_band(state: RunState, cleared: int, colours: Colours) -> list[Series]:
    """Return two lines, at the 10th and the 90th percentile of each period's forecasts."""
    last_target = state.settings.base_economy.target(cleared) if cleared else 0
    lower = []
    upper = []
    for period in range(1, last_target + 1):
        band = middle_forecasts(state, period)
        if band:
            lower.append((period, band[0]))
            upper.append((period, band[1]))
    return [Series(tuple(lower), colours.seat(1)), Series(tuple(upper), colours.seat(1))]
