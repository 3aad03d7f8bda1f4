"""Turns a `ChartData` into lines of text.

plotext draws the lines and dots in braille. Its output is read back into a grid of cells, to add
what plotext cannot do: signs that avoid each other, shading, and coloured labels on the axis.

plotext has one global figure, so this must run on the UI thread.
"""

import itertools
import math
import re
from collections import defaultdict

import plotext
from rich.text import Text

from widgets.axis import round_step, value_axis
from widgets.axis_labels import StyledText, axis_labels
from widgets.bars import bar_lines, bar_rows, bars_label
from widgets.braille import (
    DOTS_PER_COLUMN,
    DOTS_PER_ROW,
    Cells,
    Position,
    centre_of_dot,
    interleaved,
    outermost_dots,
)
from widgets.chart_data import ChartData, Series
from widgets.colours import Colours

COLUMNS_PER_TICK = 7
SEVERAL_SEATS = "●"
"""Replaces seats' digits that fall in one cell. Side by side they would read as a number."""
SIGN_OFFSETS = ((0, 0), (0, 1), (0, -1), (-1, 0), (1, 0), (-2, 0), (2, 0))
"""Where a sign may go, as columns and rows from its own cell, in order of preference."""
ANSI_OR_CHARACTER = re.compile(r"\x1b\[([\d;]*)m|(.)")
"""Matches either an ANSI style code, and captures its parameters, or one visible character."""
PALETTE_PREFIX = "38;5;"
"""Starts the ANSI code that picks a foreground colour by its number in the 256-colour palette."""


BLANK_CELL = StyledText(" ", "")
NO_LABEL = StyledText("", "")


class Plot:
    """Draws one chart at one size. Make a new one for each call of `lines`."""

    def __init__(self, chart: ChartData, width: int, height: int, colours: Colours) -> None:
        self._chart = chart
        self._colours = colours
        self._width = width
        self._bar_rows = bar_rows(height) if chart.bars else 0
        # The bottom line goes to the period labels.
        self._axis = value_axis(chart.low, chart.high, height - 1 - self._bar_rows, log=chart.log)
        self._labels = axis_labels(chart, self._axis, colours)
        label_widths = [len(label.text) for label in self._labels.values()]
        self.margin = max(*label_widths, len(bars_label(chart.bars)), 1) + 1
        """The columns left of the plotting area, which hold the value labels and a space."""
        self._columns = width - self.margin
        self._cells: Cells = {}
        self._occupied: set[Position] = set()
        """The cells that a sign may not cover: those of the shaded line and of other signs."""
        self._shaded_below: dict[int, int] = {}
        """For each column that the shaded line crosses, the line's lowest row."""

    def lines(self) -> list[Text]:
        """Return the chart's lines from top to bottom. The last holds the period labels."""
        all_series = dict(enumerate(self._chart.series))
        curves = {index: series for index, series in all_series.items() if series.style == "steps"}
        others = {index: series for index, series in all_series.items() if index not in curves}
        self._cells, period_labels = self._draw(others)
        self._cells |= interleaved([self._draw({index: curves[index]})[0] for index in curves])
        self._add_marks()
        self._add_signs()
        lines = [self._render_row(row) for row in reversed(range(self._axis.rows))]
        if self._bar_rows:
            columns = [
                round(self._column_of(period)) for period in range(1, self._chart.periods + 1)
            ]
            lines += bar_lines(
                self._chart.bars, columns, self._bar_rows, self.margin, self._colours
            )
        lines.append(Text(plotext.uncolorize(period_labels), self._colours.muted))
        return lines

    def _draw(self, series_by_index: dict[int, Series]) -> tuple[Cells, str]:
        """Return the cells that some of the series cover, and the line of period labels."""
        *ansi_rows, period_labels = self._run_plotext(series_by_index).splitlines()
        cells: Cells = {}
        for row, ansi in enumerate(reversed(ansi_rows)):
            self._read_row(row, ansi, cells)
        return cells, period_labels

    def _run_plotext(self, series_by_index: dict[int, Series]) -> str:
        """Have plotext draw the series, apart from signs and marks, and return its ANSI text.

        It is given columns and rows in place of periods and values. That keeps our ticks a whole
        number of rows apart, and spares it what it cannot take: zero on a log axis, and values
        far outside the limits.
        """
        plotext.clear_figure()
        plotext.theme("clear")
        plotext.limit_size(False, False)
        plotext.plot_size(self._width, self._axis.rows + 1)
        plotext.frame(False)
        plotext.xlim(*outermost_dots(self._columns, DOTS_PER_COLUMN))
        plotext.ylim(*outermost_dots(self._axis.rows, DOTS_PER_ROW))

        # A blank label holds the margin open for our own labels, which are coloured.
        plotext.yticks([0], [" " * self.margin])
        max_ticks = self._width // max(COLUMNS_PER_TICK, len(str(self._chart.periods)) + 3)
        step = max(1, int(round_step(self._chart.periods, max_ticks)))
        ticks = range(step if self._chart.first else 0, self._chart.periods + 1, step)
        plotext.xticks([self._column_of(tick) for tick in ticks], [str(tick) for tick in ticks])
        # plotext draws axes only once it has some data.
        plotext.scatter([0], [0], marker=" ")

        # A series' index serves as its palette colour. From that, `_read_row` can tell which
        # series each character belongs to.
        for index, series in series_by_index.items():
            if not series.points:
                continue
            match series.style:
                case "line" | "shaded line":
                    self._plot_line(series, index)
                case "dotted line":
                    self._plot_dotted_line(series, index)
                case "steps":
                    self._plot_steps(series, index)
                case "dots":
                    self._plot_dots(series, index)
                case "level":
                    self._plot_level(series, index)
                case "moment":
                    self._plot_vertical_lines(series, index)
        return str(plotext.build())

    def _plot_line(self, series: Series, index: int) -> None:
        columns = [self._column_of(period) for period, _ in series.points]
        rows = [self._clamped_row(value) for _, value in series.points]
        plotext.plot(columns, rows, marker="braille", color=index)

    def _plot_dotted_line(self, series: Series, index: int) -> None:
        columns = []
        rows = []
        for (period, value), (next_period, next_value) in itertools.pairwise(series.points):
            start, end = self._column_of(period), self._column_of(next_period)
            for column in range(math.ceil(start), math.floor(end) + 1):
                share = (column - start) / (end - start)
                columns.append(column)
                rows.append(self._row_if_on_axis(value + share * (next_value - value)))
        plotext.scatter(columns, rows, marker="braille", color=index)

    def _plot_steps(self, series: Series, index: int) -> None:
        columns: list[float] = []
        rows: list[float] = []
        for (start, value), (end, end_value) in itertools.pairwise(series.points):
            start_dot, end_dot = self._nearest_dot(start, value), self._nearest_dot(end, end_value)
            # Along the edge, a step would suggest a value that it does not have.
            is_off_the_axis = start_dot[1] == end_dot[1] and not self._axis.holds(value)
            # Most steps of a large market are smaller than a dot, and plotext is slow.
            if start_dot != end_dot and not is_off_the_axis:
                columns += [start_dot[0], end_dot[0], 0]
                rows += [start_dot[1], end_dot[1], math.nan]
        plotext.plot(columns, rows, marker="braille", color=index)

    def _plot_dots(self, series: Series, index: int) -> None:
        columns = [self._column_of(period) for period, _ in series.points]
        rows = [self._row_if_on_axis(value) for _, value in series.points]
        plotext.scatter(columns, rows, marker="braille", color=index)

    def _plot_level(self, series: Series, index: int) -> None:
        """Plot one dot in every column, at the value of the latest point up to that column."""
        value_by_column = {round(self._column_of(period)): value for period, value in series.points}
        columns = list(range(self._columns))
        rows = []
        _, current_value = series.points[0]
        for column in columns:
            current_value = value_by_column.get(column, current_value)
            rows.append(self._row_if_on_axis(current_value))
        plotext.scatter(columns, rows, marker="braille", color=index)

    def _plot_vertical_lines(self, series: Series, index: int) -> None:
        for period, _ in series.points:
            rows = list(range(self._axis.rows))
            columns = [round(self._column_of(period))] * len(rows)
            plotext.scatter(columns, rows, marker=series.sign, color=index)

    def _read_row(self, row: int, ansi: str, cells: Cells) -> None:
        """Store one row of plotext's output in `cells`, in the true colours of its series."""
        series = None
        column = -self.margin
        for code, character in ANSI_OR_CHARACTER.findall(ansi):
            if code.startswith(PALETTE_PREFIX):
                series = self._chart.series[int(code.removeprefix(PALETTE_PREFIX))]
            if not character:
                continue
            if series and character != " ":
                cells[column, row] = StyledText(character, series.colour)
                if series.style == "shaded line":
                    self._occupied.add((column, row))
                    # Rows are read from the bottom up, so the first one seen is the lowest.
                    self._shaded_below.setdefault(column, row)
            column += 1

    def _add_marks(self) -> None:
        for series in self._chart.series:
            if series.style == "marks":
                for period, value in series.points:
                    position = (round(self._column_of(period)), round(self._clamped_row(value)))
                    self._cells[position] = StyledText(series.sign, series.colour)
                    self._occupied.add(position)

    def _add_signs(self) -> None:
        """Add the series of style `signs`. Digits come last, so other signs get first choice."""
        digits_by_position: dict[Position, list[Series]] = defaultdict(list)
        for series in self._chart.series:
            if series.style != "signs":
                continue
            for period, value in series.points:
                if not math.isfinite(value):
                    continue
                position = (round(self._column_of(period)), round(self._clamped_row(value)))
                if series.sign.isdigit():
                    digits_by_position[position].append(series)
                else:
                    self._place_sign(position, series.sign, series.colour)
        for position, digits in digits_by_position.items():
            if len(digits) > 1:
                self._place_sign(position, SEVERAL_SEATS, self._colours.muted)
            else:
                self._place_sign(position, digits[0].sign, digits[0].colour)

    def _place_sign(self, position: Position, sign: str, colour: str) -> None:
        """Put a sign at `position` or in the nearest free cell. With none free, leave it out."""
        for column_offset, row_offset in SIGN_OFFSETS:
            column = position[0] + column_offset
            row = position[1] + row_offset
            is_inside = 0 <= column < self._columns and 0 <= row < self._axis.rows
            if not is_inside or (column, row) in self._occupied:
                continue
            if sign.isdigit() and self._is_beside_a_digit(column, row):
                continue
            self._cells[column, row] = StyledText(sign, colour)
            self._occupied.add((column, row))
            return

    def _is_beside_a_digit(self, column: int, row: int) -> bool:
        left = self._cells.get((column - 1, row), BLANK_CELL)
        right = self._cells.get((column + 1, row), BLANK_CELL)
        return left.text.isdigit() or right.text.isdigit()

    def _render_row(self, row: int) -> Text:
        """Return a row's axis label and cells, shaded where they lie below the shaded line."""
        label = self._labels.get(row, NO_LABEL)
        line = Text.assemble((f"{label.text} ".rjust(self.margin), label.style))
        cells = []
        for column in range(self._columns):
            cell = self._cells.get((column, row), BLANK_CELL)
            if row < self._shaded_below.get(column, 0):
                cell = StyledText(cell.text, f"{cell.style} on {self._colours.shade}")
            cells.append(cell)
        # Neighbours of one style share a span, which Rich renders faster than a span for each.
        for style, neighbours in itertools.groupby(cells, key=lambda cell: cell.style):
            line.append("".join(cell.text for cell in neighbours), style)
        return line

    def _column_of(self, period: float) -> float:
        """Return a period's fractional column, clamped to the plotting area."""
        last_column = self._columns - 1
        first = self._chart.first
        column = (period - first) / max(self._chart.periods - first, 1) * last_column
        return min(max(column, 0), last_column)

    def _nearest_dot(self, period: float, value: float) -> tuple[float, float]:
        """Return the fractional column and row of the braille dot in which a point lies."""
        column = centre_of_dot(self._column_of(period), DOTS_PER_COLUMN)
        return column, centre_of_dot(self._clamped_row(value), DOTS_PER_ROW)

    def _clamped_row(self, value: float) -> float:
        """Return a value's fractional row, clamped to the plotting area, or NaN if not finite."""
        if not math.isfinite(value):
            return math.nan
        lowest, highest = outermost_dots(self._axis.rows, DOTS_PER_ROW)
        return min(max(self._axis.place(value), lowest), highest)

    def _row_if_on_axis(self, value: float) -> float:
        """Return a value's fractional row, or NaN, which plotext skips, if it is off the axis.

        A dot that was clamped to the edge would suggest a value that it does not have.
        """
        if self._axis.holds(value):
            return self._clamped_row(value)
        return math.nan
