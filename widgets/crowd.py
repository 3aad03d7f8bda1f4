"""The table of a large market: a histogram of its forecasts, and averages for each kind of seat.

It takes the place of the earnings table where there are too many seats for a row each.
"""

from collections import Counter
from statistics import fmean

from rich.text import Text

from market.analysis.story.large_markets import SeatGroup, group_seats
from market.record.state import RunState
from market.text import one_line
from widgets.bars import bar_cells
from widgets.colours import Colours
from widgets.drawn import CachedLinesWidget

MIN_HISTOGRAM_WIDTH = 20
MIN_HISTOGRAM_HEIGHT = 2
MAX_GROUP_ROWS = 5
RESERVED_ROWS = 4
"""Rows that the groups leave free: one for their heading, and three for the histogram."""
MAX_NAME_WIDTH = 32
FORECAST_WIDTH = 9
TOTAL_WIDTH = 8


class CrowdTable(CachedLinesWidget[tuple[SeatGroup, ...]]):
    """Shows a histogram of all forecasts above a row of averages for each group of seats."""

    def show_run(self, state: RunState, cleared: int) -> None:
        """Show the market as it stood once `cleared` periods had a price."""
        # Settings are compared by identity, since comparing their values would visit every seat.
        if not self._inputs_changed(state, cleared, id(state.settings)):
            return
        target = state.settings.base_economy.target(cleared)
        seat_count = f"{len(state.seats):,} seats"
        if cleared:
            self.border_title = f"Forecasts for {target}, {seat_count}"
        else:
            self.border_title = seat_count
        self.border_subtitle = "p chooses the panes"
        totals = {number: seat.total(cleared) for number, seat in state.seats.items()}
        self.show(group_seats(state, cleared, totals))

    def draw(
        self, groups: tuple[SeatGroup, ...], width: int, height: int, colours: Colours
    ) -> list[Text]:
        max_rows = max(min(MAX_GROUP_ROWS, height - RESERVED_ROWS), 1)
        table = _averages_table(_merge_extra_groups(groups, max_rows), width, colours)
        histogram = _histogram(groups, width, height - len(table), colours)
        return histogram + table


def _histogram(
    groups: tuple[SeatGroup, ...], width: int, height: int, colours: Colours
) -> list[Text]:
    """Draw the forecasts as one bar per column, above a line with the lowest and the highest.

    A bar has the colour of the group with the most forecasts in it.
    """
    forecasts: list[float] = []
    for group in groups:
        forecasts.extend(group.forecasts)
    if not forecasts or height < MIN_HISTOGRAM_HEIGHT or width < MIN_HISTOGRAM_WIDTH:
        return []
    lowest = min(forecasts)
    span = max(forecasts) - lowest

    # Count each group's forecasts in each column. If all are equal, they go in the middle.
    bins = [Counter[int]() for _ in range(width)]
    for group_number, group in enumerate(groups, 1):
        for forecast in group.forecasts:
            column = round((forecast - lowest) / span * (width - 1)) if span else width // 2
            bins[column][group_number] += 1

    axis = f"{lowest:.2f}"
    if span:
        axis += f"{lowest + span:.2f}".rjust(width - len(axis))
    else:
        axis = axis.center(width)
    return [*_draw_bars(bins, height - 1, colours), Text(axis, colours.muted)]


def _draw_bars(bins: list[Counter[int]], rows: int, colours: Colours) -> list[Text]:
    """Draw a bar for each bin, scaled so that the fullest takes all `rows`."""
    tallest = max(counts.total() for counts in bins)
    lines = [Text() for _ in range(rows)]
    for counts in bins:
        commonest_group = counts.most_common(1)[0][0] if counts else 1
        colour = colours.seat(commonest_group)
        for line, cell in zip(lines, bar_cells(counts.total(), tallest, rows), strict=True):
            line.append(cell, colour)
    return lines


def _merge_extra_groups(groups: tuple[SeatGroup, ...], max_rows: int) -> tuple[SeatGroup, ...]:
    """Return at most `max_rows` groups, by merging those that do not fit into the last."""
    if len(groups) <= max_rows:
        return groups
    extra_groups = groups[max_rows - 1 :]
    forecasts: list[float] = []
    totals: list[float] = []
    for group in extra_groups:
        forecasts.extend(group.forecasts)
        totals.extend(group.totals)
    # A title follows the number of seats, as in "12 of 3 kinds".
    merged = SeatGroup(f"of {len(extra_groups)} kinds", tuple(forecasts), tuple(totals))
    return (*groups[: max_rows - 1], merged)


def _averages_table(groups: tuple[SeatGroup, ...], width: int, colours: Colours) -> list[Text]:
    """Draw a heading, and each group's size, mean forecast and mean total earnings."""
    name_width = max(min(width - FORECAST_WIDTH - TOTAL_WIDTH, MAX_NAME_WIDTH), 1)
    heading = f"{'average of':<{name_width}}{'forecast':>{FORECAST_WIDTH}}{'total':>{TOTAL_WIDTH}}"
    lines = [Text(heading, colours.muted)]
    for group_number, group in enumerate(groups, 1):
        title = one_line(group.title) or "seats"
        name = Text(f"{len(group.totals)} {title}", colours.seat(group_number))
        name.truncate(name_width, overflow="ellipsis", pad=True)
        mean_forecast = f"{fmean(group.forecasts):.2f}" if group.forecasts else "-"
        averages = f"{mean_forecast:>{FORECAST_WIDTH}}{fmean(group.totals):>{TOTAL_WIDTH},.0f}"
        lines.append(Text.assemble(name, averages))
    return lines
