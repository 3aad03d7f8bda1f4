"""The upper part of a trading market's screen, which also has the supply and demand curves.

It has four layouts, and chooses by the terminal's size and the panes that it must also hold:

    -rows               -square             -columns                    -pair
    chart | curves      chart | curves      chart | curves | table      chart | curves or table
    story               table | story             |        | story      story
    table

`-pair` also serves when the user has zoomed in.
"""

from typing import NamedTuple

from textual.app import ComposeResult
from textual.geometry import Size

from market.analysis.story.large_markets import colour_numbers
from market.record.state import RunState
from spirits_tui.console.screens.market.overview import (
    TABLE_FRAME_ROWS,
    WIDE_TERMINAL_COLUMNS,
    Overview,
)
from spirits_tui.console.screens.market.panes import HEIGHT_WEIGHT_BY_ROWS, OVERVIEW_HEIGHT_WEIGHT
from widgets.price_chart import ChartOptions
from widgets.story import StoryLines
from widgets.trading.crowd import TradersTable
from widgets.trading.curves import CurvesChart
from widgets.trading.holdings import HoldingsTable
from widgets.trading.price_chart import TradingChart

STATUS_AND_FOOTER_ROWS = 2
VERY_WIDE_COLUMNS = 140
MIN_CHART_ROWS = 11
ROOMY_CHART_ROWS = 15
MIN_STORY_ROWS = 2
ROOMY_STORY_ROWS = 3
MIN_PANE_ROWS = 5
ROOMY_PANE_ROWS = 8
MAX_KINDS_SHOWN = 6


class Layout(NamedTuple):
    css_class: str
    grid_rows: str
    min_height: int = MIN_CHART_ROWS


class TradingOverview(Overview):
    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._chart = TradingChart(classes="box")
        self._curves = CurvesChart(classes="box")
        table_class = TradersTable if state.settings.is_large else HoldingsTable
        self._table = table_class(classes="box seats")
        self._story = StoryLines()
        self._prefers_table = False

    def compose(self) -> ComposeResult:
        yield from (self._chart, self._curves, self._table, self._story)

    def arrange_for(self, terminal: Size, pane_rows: int, *, is_zoomed: bool) -> None:
        if is_zoomed:
            layout = Layout("-pair", f"1fr {ROOMY_STORY_ROWS}")
        else:
            layout = _choose_layout(terminal, pane_rows, self._table_rows())
        self.set_classes(layout.css_class)
        weight = _height_weight(layout.min_height, terminal, pane_rows)
        self.set_styles(f"grid-rows: {layout.grid_rows}; height: {weight}fr;")
        # A grid places its children in their order.
        if layout.css_class == "-rows":
            self.move_child(self._story, before=self._table)
        else:
            self.move_child(self._story, after=self._table)
        self._hide_what_has_no_room()

    def show_period(self, cleared: int, ahead: int, options: ChartOptions, hint: str) -> None:
        self._chart.show_run(self._state, cleared, options, ahead)
        self._curves.show_run(self._state, cleared)
        self._story.show_run(self._state, cleared, ahead, hint)
        self._table.show_run(self._state, cleared)

    @property
    def hidden_part(self) -> str | None:
        if not self.has_class("-pair"):
            return None
        return "curves" if self._prefers_table else "table"

    def swap(self) -> None:
        self._prefers_table = not self._prefers_table
        self._hide_what_has_no_room()

    def _hide_what_has_no_room(self) -> None:
        self._curves.display = self.hidden_part != "curves"
        self._table.display = self.hidden_part != "table"

    def _table_rows(self) -> int:
        # The seats of one kind share a colour in a large market, and a row.
        history = self._state.settings_history
        rows = max(max(colour_numbers(settings).values()) for settings in history)
        if self._state.settings.is_large:
            rows = min(rows, MAX_KINDS_SHOWN)
        return rows + TABLE_FRAME_ROWS


def _height_weight(min_height: int, terminal: Size, pane_rows: int) -> float:
    """Return the weight against that of the panes with which the overview gets `min_height` rows.

    CSS's `min-height` cannot serve: Textual lays it out wrongly beside the panes' `max-height`.
    """
    rows_left = terminal.height - STATUS_AND_FOOTER_ROWS - min_height
    if not pane_rows or rows_left < 1:
        return OVERVIEW_HEIGHT_WEIGHT
    weight = HEIGHT_WEIGHT_BY_ROWS[pane_rows] * min_height / rows_left
    # Textual rounds heights down, so the exact weight could fall a row short.
    return max(round(weight + 0.02, 2), OVERVIEW_HEIGHT_WEIGHT)


def _choose_layout(terminal: Size, pane_rows: int, table_rows: int) -> Layout:
    height = terminal.height - STATUS_AND_FOOTER_ROWS
    is_wide = terminal.width >= WIDE_TERMINAL_COLUMNS

    room_above_table = height - pane_rows * ROOMY_PANE_ROWS - table_rows
    # Beside the others in a wide terminal, the table costs the charts no height.
    chart_rows = ROOMY_CHART_ROWS if pane_rows and is_wide else MIN_CHART_ROWS
    # The table of models lacks their reasons, so it would leave much of a long row empty.
    if pane_rows and terminal.width >= VERY_WIDE_COLUMNS and room_above_table >= chart_rows:
        return Layout("-square", f"1fr {table_rows}", chart_rows + table_rows)
    if room_above_table >= chart_rows + MIN_STORY_ROWS:
        is_roomy = room_above_table >= ROOMY_CHART_ROWS + ROOMY_STORY_ROWS
        story_rows = ROOMY_STORY_ROWS if is_roomy else MIN_STORY_ROWS
        needed_rows = chart_rows + story_rows + table_rows
        return Layout("-rows", f"1fr {story_rows} {table_rows}", needed_rows)
    if not pane_rows:
        return Layout("-square", f"1fr {table_rows}")

    column_rows = max(table_rows + ROOMY_STORY_ROWS, MIN_CHART_ROWS)
    if is_wide and height - pane_rows * MIN_PANE_ROWS >= column_rows:
        return Layout("-columns", f"{table_rows} 1fr", column_rows)
    return Layout("-pair", f"1fr {MIN_STORY_ROWS}", MIN_CHART_ROWS + 1)
