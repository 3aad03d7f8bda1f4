"""The market's chart: price, each seat's forecasts, the fundamental and the bubble threshold."""

from rich.text import Text

from market.state import RunState
from widgets.chart import Chart, ChartData, Series
from widgets.colours import colours_of


class PriceChart(Chart):
    _built_for: object = None

    def show_run(self, state: RunState, cleared: int, log: bool) -> None:
        """The run as it stood after `cleared` periods."""
        key = (state, cleared, log, self.app.theme, self.size.width)
        if key == self._built_for:
            return
        self._built_for = key
        colours, settings = colours_of(self.app), state.settings

        def level(value: float, colour: str) -> Series:
            dots = max(self.size.width * 2 // 3, 1)
            return Series(
                tuple((dot * (settings.periods + 1) / dots, value) for dot in range(dots)), colour, style="points"
            )

        paths = [
            Series(tuple(enumerate(seat.forecasts[: cleared + 1], 1)), colours.seat(number), style="points")
            for number, seat in state.seats.items()
            if cleared
        ]
        paths.append(Series(tuple(enumerate(state.prices[:cleared], 1)), colours.price))
        paths += [  # the newest forecasts carry their seats' numbers
            Series(((cleared + 1, seat.forecasts[cleared]),), colours.seat(number), f"{number:X}", "points")
            for number, seat in state.seats.items()
            if cleared
        ]
        values = [y for path in paths for _, y in path.points] + [settings.fundamental]
        high = max(*values, settings.fundamental * 5 / 3)
        levels = [level(settings.fundamental, colours.good)]
        legend = [
            Text("⠒⠒ price", colours.price),
            Text.assemble(
                *(("•", colours.seat(number)) for number in list(state.seats)[:6]), (" forecasts", colours.muted)
            ),
            Text(f"⠂⠂ fundamental {settings.fundamental:g}", colours.good),
        ]
        if high >= settings.bubble_threshold:
            levels.append(level(settings.bubble_threshold, colours.bad))
            legend.append(Text(f"⠂⠂ bubble {settings.bubble_threshold:g}", colours.bad))
        while sum(len(part) + 2 for part in legend) > self.size.width - 2 and len(legend) > 1:
            legend.pop(0)
        self.border_title = "Price, log scale" if log else "Price"
        self.border_subtitle = Text("  ").join(legend)
        self.show(ChartData((*levels, *paths), settings.periods, min(values) if log else 0, high, log))
