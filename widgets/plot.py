"""Draws a chart with plotext, and then adds what plotext has no way to: signs and shading.

plotext has one global figure, so this must run on the UI thread.
"""

import itertools
import math
import re
from collections import defaultdict

import plotext
from rich.text import Text

from widgets.axis import Axis, round_step, value_axis
from widgets.chart_data import ChartData, Series
from widgets.colours import Colours

Place = tuple[int, int]
"""A column, and a row counted from the bottom of the plotting area."""

DOTS_ACROSS = 2
DOTS_HIGH = 4
"""A braille character is a grid of 2 by 4 dots."""
SEVERAL = "●"
"""Stands for digits that fall in one cell. Side by side they would read as a number."""
COLUMNS_PER_TICK = 7
NEARBY = ((0, 0), (0, 1), (0, -1), (-1, 0), (1, 0), (-2, 0), (2, 0))
"""Where a sign may go, as columns and rows from its own cell, in order of preference."""
ANSI_OR_CHARACTER = re.compile(r"\x1b\[([\d;]*)m|(.)")
PALETTE_COLOUR = "38;5;"


class Plot:
    """One chart at one size."""

    def __init__(self, chart: ChartData, width: int, height: int, colours: Colours) -> None:
        self._chart = chart
        self._colours = colours
        self._width = width
        self._axis = value_axis(chart.low, chart.high, height - 1, log=chart.log)
        self._labels = _axis_labels(chart, self._axis, colours)
        self.margin = max(len(text) for text, _ in self._labels.values()) + 1
        self._columns = width - self.margin
        self._cells: dict[Place, tuple[str, str]] = {}
        self._protected: set[Place] = set()
        self._shaded_below: dict[int, int] = {}
        """For each column that the shaded line crosses, the line's lowest row."""

    def lines(self) -> list[Text]:
        *rows, period_labels = self._build().splitlines()
        for row, ansi in enumerate(reversed(rows)):
            self._read_row(row, ansi)
        self._add_signs()
        lines = [self._line(row) for row in reversed(range(self._axis.rows))]
        return [*lines, Text(plotext.uncolorize(period_labels), self._colours.muted)]

    def _build(self) -> str:
        """Have plotext draw the lines and the period axis.

        It is given columns and rows in place of periods and values. That keeps our ticks a whole
        number of rows apart, and keeps from it what it cannot take: zero on a log axis, and values
        far outside the limits.
        """
        plotext.clear_figure()
        plotext.theme("clear")
        plotext.limit_size(False, False)
        plotext.plot_size(self._width, self._axis.rows + 1)
        plotext.frame(False)
        plotext.xlim(*_outermost_dots(self._columns, DOTS_ACROSS))
        plotext.ylim(*_outermost_dots(self._axis.rows, DOTS_HIGH))
        # A blank label holds the margin open for ours, which have colours of their own.
        plotext.yticks([0], [" " * self.margin])
        step = max(1, int(round_step(self._chart.periods, self._width // COLUMNS_PER_TICK)))
        ticks = range(step, self._chart.periods + 1, step)
        plotext.xticks([self._column(tick) for tick in ticks], [str(tick) for tick in ticks])
        # plotext draws axes only once it has some data.
        plotext.scatter([0], [0], marker=" ")
        for index, series in enumerate(self._chart.series):
            if series.points and series.style != "signs":
                self._draw(series, index)
        return str(plotext.build())

    def _draw(self, series: Series, index: int) -> None:
        """The series' index goes in as its palette colour, and `_read_row` gets it back."""
        columns = [self._column(period) for period, _ in series.points]
        rows = [self._row(value) for _, value in series.points]
        if series.style == "moment":
            for column in columns:
                every_row = list(range(self._axis.rows))
                plotext.scatter(
                    [round(column)] * len(every_row), every_row, marker=series.sign, color=index
                )
        elif series.style == "level":
            self._draw_level(series, index)
        elif series.style == "dots":
            # A stray forecast beyond the axis is left out, since at the edge it would mislead.
            for position, (_, value) in enumerate(series.points):
                if not self._is_on_axis(value):
                    rows[position] = math.nan
            plotext.scatter(columns, rows, marker="braille", color=index)
        else:
            plotext.plot(columns, rows, marker="braille", color=index)

    def _draw_level(self, series: Series, index: int) -> None:
        starts = {round(self._column(period)): value for period, value in series.points}
        value = series.points[0][1]
        rows = []
        for column in range(self._columns):
            value = starts.get(column, value)
            rows.append(self._row(value) if self._is_on_axis(value) else math.nan)
        plotext.scatter(list(range(self._columns)), rows, marker="braille", color=index)

    def _read_row(self, row: int, ansi: str) -> None:
        series = None
        column = -self.margin
        for escape, character in ANSI_OR_CHARACTER.findall(ansi):
            if escape.startswith(PALETTE_COLOUR):
                series = self._chart.series[int(escape.removeprefix(PALETTE_COLOUR))]
            if not character:
                continue
            if series and character != " ":
                self._cells[column, row] = (character, series.colour)
                if series.style == "shaded line":
                    self._protected.add((column, row))
                    self._shaded_below.setdefault(column, row)  # rows come from the bottom up
            column += 1

    def _add_signs(self) -> None:
        digits: dict[Place, list[Series]] = defaultdict(list)
        for series in self._chart.series:
            if series.style != "signs":
                continue
            for period, value in series.points:
                if not math.isfinite(value):
                    continue
                place = (round(self._column(period)), round(self._row(value)))
                if series.sign.isdigit():
                    digits[place].append(series)
                else:
                    self._put_sign(place, series.sign, series.colour)
        for place, (first, *others) in digits.items():
            if others:
                self._put_sign(place, SEVERAL, self._colours.muted)
            else:
                self._put_sign(place, first.sign, first.colour)

    def _put_sign(self, wanted: Place, sign: str, colour: str) -> None:
        """In its own cell, or the nearest that the shaded line and other signs leave free."""
        for columns_away, rows_away in NEARBY:
            column, row = wanted[0] + columns_away, wanted[1] + rows_away
            is_inside = 0 <= column < self._columns and 0 <= row < self._axis.rows
            if is_inside and (column, row) not in self._protected:
                if sign.isdigit() and self._is_beside_a_digit(column, row):
                    continue
                self._cells[column, row] = (sign, colour)
                self._protected.add((column, row))
                return

    def _is_beside_a_digit(self, column: int, row: int) -> bool:
        neighbours = [self._cells.get((column + side, row), (" ", "")) for side in (-1, 1)]
        return any(character.isdigit() for character, _ in neighbours)

    def _line(self, row: int) -> Text:
        label, label_colour = self._labels.get(row, ("", ""))
        line = Text.assemble((f"{label} ".rjust(self.margin), label_colour))
        cells = []
        for column in range(self._columns):
            character, style = self._cells.get((column, row), (" ", ""))
            if row < self._shaded_below.get(column, 0):
                style = f"{style} on {self._colours.shade}"
            cells.append((character, style))
        for style, alike in itertools.groupby(cells, key=lambda cell: cell[1]):
            line.append("".join(character for character, _ in alike), style)
        return line

    def _column(self, period: float) -> float:
        column = (period - 1) / max(self._chart.periods - 1, 1) * (self._columns - 1)
        return min(max(column, 0), self._columns - 1)

    def _row(self, value: float) -> float:
        if not math.isfinite(value):
            return math.nan
        lowest, highest = _outermost_dots(self._axis.rows, DOTS_HIGH)
        return min(max(self._axis.place(value), lowest), highest)

    def _is_on_axis(self, value: float) -> bool:
        return -0.5 <= self._axis.place(value) <= self._axis.rows - 0.5


def _outermost_dots(cells: int, dots_per_cell: int) -> tuple[float, float]:
    """Where the first and last braille dots lie, if the cells' centres are at 0, 1, 2 and so on."""
    overhang = (1 - 1 / dots_per_cell) / 2
    return -overhang, cells - 1 + overhang


def _axis_labels(chart: ChartData, axis: Axis, colours: Colours) -> dict[int, tuple[str, str]]:
    """Each labelled row's text and colour.

    A level's label takes the place of a tick in its row. Otherwise a fundamental of 60 would seem
    to lie at 0 on a low chart that reaches 1000.
    """
    labels = {row: (text, colours.muted) for row, text in axis.labels.items()}
    for series in reversed(chart.series):
        if series.style == "level":
            value = series.points[-1][1]
            row = round(axis.place(value))
            text = f"{value:.4g}" if value < 1000 else f"{value:.0f}"
            if 0 <= row < axis.rows:
                labels[row] = (text if series.labelled else "", series.colour)
    return labels
