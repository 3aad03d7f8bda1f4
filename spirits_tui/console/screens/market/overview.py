"""The upper part of the market screen: the chart, the table of seats and the story lines."""

from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size

from market.record.state import RunState
from market.settings.market import MAX_SEATS_SHOWN_SINGLY
from widgets.crowd import CrowdTable
from widgets.earnings import EarningsTable
from widgets.price_chart import ChartOptions, PriceChart
from widgets.story import StoryLines

TALL_TERMINAL_ROWS = 46
WIDE_TERMINAL_COLUMNS = 110
TABLE_FRAME_ROWS = 3
"""The rows that the seats' table needs for its border and its heading."""


class Overview(Container):
    """Draws the market as a whole. Each game has its own kind, and its CSS in spirits.tcss."""

    def __init__(self, state: RunState) -> None:
        super().__init__(id="overview")
        self._state = state

    def arrange_for(self, terminal: Size, pane_rows: int, *, is_zoomed: bool) -> None:
        """Choose the layout for a terminal that also has to hold `pane_rows` rows of panes."""
        raise NotImplementedError

    def show_period(self, cleared: int, ahead: int, options: ChartOptions, hint: str) -> None:
        """Show the run as it stood once `cleared` periods had a price, of `ahead` so far."""
        raise NotImplementedError

    @property
    def hidden_part(self) -> str | None:
        """The name of the part that has no room, and that `swap` would bring into view."""
        return None

    def swap(self) -> None:
        """Show the `hidden_part` in the place of another."""


class ForecastingOverview(Overview):
    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._chart = PriceChart(classes="box")
        table_class = CrowdTable if state.settings.is_large else EarningsTable
        self._table = table_class(classes="box seats")
        self._story = StoryLines()

    def compose(self) -> ComposeResult:
        self._table.set_class(not self._state.seats, "-empty")
        yield from (self._chart, self._table, self._story)

    def arrange_for(self, terminal: Size, pane_rows: int, *, is_zoomed: bool) -> None:
        """Put the table beside the chart, or under it where there is height to spare."""
        is_wide = terminal.width >= WIDE_TERMINAL_COLUMNS
        is_tall = terminal.height >= TALL_TERMINAL_ROWS
        is_stacked = is_zoomed or not pane_rows or (is_tall and not is_wide)
        is_story_beside_chart = is_wide and not is_stacked
        self.set_class(is_stacked, "-stacked")
        self.set_class(is_story_beside_chart, "-story-beside")

        table_height = min(len(self._state.seats), MAX_SEATS_SHOWN_SINGLY) + TABLE_FRAME_ROWS
        self._table.styles.height = table_height if is_stacked else None
        # The story takes what the table leaves of the right column, or two rows under both.
        grid_rows = f"{table_height} 1fr" if is_story_beside_chart else "1fr 2"
        self.set_styles(f"grid-rows: {grid_rows};")

    def show_period(self, cleared: int, ahead: int, options: ChartOptions, hint: str) -> None:
        self._chart.show_run(self._state, cleared, options, ahead)
        self._story.show_run(self._state, cleared, ahead, hint)
        self._table.show_run(self._state, cleared)
