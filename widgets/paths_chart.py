"""A chart of the price paths of many runs."""

from collections.abc import Sequence
from typing import NamedTuple

from widgets.chart import Chart
from widgets.chart_data import ChartData, join_paths, sample_evenly

MAX_PATHS = 48
"""More paths than this would be a blur, and plotext takes a few milliseconds for each."""


class PathGroup(NamedTuple):
    """Price paths that share a colour."""

    colour: str
    paths: Sequence[Sequence[float]]


class PathsChart(Chart):
    """Draws groups of price paths, or an even sample of them if there are too many."""

    def show_paths(self, groups: Sequence[PathGroup], periods: int, min_top: float) -> None:
        """Draw the groups, with later ones over earlier ones.

        The value axis reaches at least `min_top`, so that calm paths do not fill the chart.
        """
        groups_with_prices = []
        for group in groups:
            paths = [path for path in group.paths if path]
            if paths:
                groups_with_prices.append(PathGroup(group.colour, paths))

        # Sampling from the end always keeps the last group, which is the one on top.
        drawn_groups = sample_evenly(groups_with_prices[::-1], MAX_PATHS)[::-1]
        paths_per_group = MAX_PATHS // max(len(drawn_groups), 1)
        series = []
        drawn_count = 0
        top = min_top
        for group in drawn_groups:
            paths = sample_evenly(group.paths, paths_per_group)
            series.append(join_paths(paths, group.colour))
            drawn_count += len(paths)
            for path in paths:
                top = max(top, max(path))

        total_count = sum(len(group.paths) for group in groups_with_prices)
        if drawn_count < total_count:
            self.border_subtitle = f"{drawn_count} of {total_count:,} paths, evenly chosen"
        else:
            self.border_subtitle = None
        self.show(ChartData(tuple(series), max(periods, 2), 0, top))
