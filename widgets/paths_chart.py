"""Many runs' prices on one chart."""

from collections.abc import Sequence
from typing import NamedTuple

from widgets.chart import Chart
from widgets.chart_data import ChartData, bundle, evenly_chosen

MOST_PATHS = 48
"""More would be a blur, and plotext takes a few milliseconds for each."""


class PathGroup(NamedTuple):
    colour: str
    paths: Sequence[Sequence[float]]


class PathsChart(Chart):
    def show_paths(self, groups: Sequence[PathGroup], periods: int, least_top: float) -> None:
        """Later groups are drawn over earlier ones. `least_top` keeps calm paths low."""
        groups = [group for group in groups if any(group.paths)]
        drawn_groups = evenly_chosen(groups[::-1], MOST_PATHS)[::-1]  # the topmost always stays
        paths_per_group = MOST_PATHS // max(len(drawn_groups), 1)
        series = []
        drawn = 0
        top = least_top
        for group in drawn_groups:
            paths = evenly_chosen([path for path in group.paths if path], paths_per_group)
            series.append(bundle(paths, group.colour))
            drawn += len(paths)
            top = max(top, *map(max, paths))
        total = sum(bool(path) for group in groups for path in group.paths)
        self.border_subtitle = (
            f"{drawn} of {total:,} paths, evenly chosen" if drawn < total else None
        )
        self.show(ChartData(tuple(series), max(periods, 2), 0, top))
