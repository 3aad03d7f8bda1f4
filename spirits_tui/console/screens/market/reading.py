"""The screen for reading one seat's justifications from the first period to the last."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.widgets import Static

from market.record.state import RunState
from market.text import one_line
from spirits_tui.console.screens.common.base import SeatScreen
from spirits_tui.console.screens.market.games import screens_of
from spirits_tui.console.screens.market.inspector import InspectorScreen
from widgets.chart import Chart
from widgets.colours import colours_of
from widgets.footer import KeyFooter
from widgets.lists import MenuList
from widgets.seat_reasons import forecasts_chart, readable_periods, reason_row

REFRESH_SECONDS = 0.5

OpenAnswer = Callable[[int, int], None]
"""Opens a screen about the answer of a seat (the first argument) in a period (the second)."""


class ReadingScreen(SeatScreen):
    """Lists what one seat wrote in each period, beside a chart of the price and its forecasts."""

    DEFAULT_CSS = """
    ReadingScreen #reading { layout: horizontal; height: 1fr; }
    ReadingScreen #reading MenuList {
        width: 3fr; height: 100%; max-height: 100%; text-wrap: wrap; text-overflow: fold;
    }
    ReadingScreen #reading Chart { width: 2fr; height: 100%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,j", "dismiss", "Back", tooltip="Return to the market"),
        Binding("enter", "inspect", "Thinking", tooltip="Show this period's thinking and reply"),
        Binding("k", "ask", "Ask", tooltip="Ask the seat about this answer"),
        Binding("d", "redraw_answer", "Draw again", tooltip="Draw this answer again"),
        Binding(
            "right_square_bracket",
            "next_seat",
            "Seat",
            tooltip="Read the next seat; digits choose one",
        ),
        *(Binding(str(seat), f"seat({seat})", show=False) for seat in range(1, 10)),
    ]

    def __init__(
        self, state: RunState, seat: int, period: int, *, ask: OpenAnswer, redraw: OpenAnswer
    ) -> None:
        super().__init__(state, seat, period)
        self.ABOUT = screens_of(state).about_reading
        self._ask = ask
        self._redraw_answer = redraw
        self._list = MenuList()
        self._chart = Chart(classes="box")

    def compose(self) -> ComposeResult:
        yield Static(classes="bar")
        yield Container(self._list, self._chart, id="reading")
        yield KeyFooter()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._list_all_periods())
        self.set_interval(REFRESH_SECONDS, self._list_new_periods)
        self._list_all_periods()

    def _list_all_periods(self) -> None:
        self._list.clear_options()
        self._list_new_periods()
        self._draw_chart()

    def _list_new_periods(self) -> None:
        """Add the periods that the list lacks. A live market goes on behind this screen."""
        colours = colours_of(self.app)
        new_periods = readable_periods(self._state, self.seat)[self._list.option_count :]
        if not new_periods:
            return
        rows = [reason_row(self._state, self.seat, period, colours) for period in new_periods]
        self._list.add_options(rows)
        if self._list.highlighted is None:
            self._list.highlighted = min(self.period, self._list.option_count) - 1
            # The rows' heights are known only once the list has its width.
            self.call_after_refresh(self._list.scroll_to_highlight)
        self._draw_chart()

    def _draw_chart(self) -> None:
        colours = colours_of(self.app)
        holder = one_line(self._state.settings_in(self.period).seat(self.seat).title)
        heading = Text.assemble(
            (f"Seat {self.seat}  {holder}", f"bold {colours.seat(self.seat)}"),
            f"   period {self.period}",
        )
        self.query_one(".bar", Static).update(heading)
        self._list.border_title = "What it wrote"
        self._chart.border_title = Text.assemble(
            ("━ price", colours.price), ("  · its forecasts", colours.seat(self.seat))
        )
        self._chart.show(forecasts_chart(self._state, self.seat, self.period, colours))

    def on_option_list_option_highlighted(self) -> None:
        if self._list.highlighted is not None:
            self.period = self._list.highlighted + 1
            self._draw_chart()

    def on_chart_picked(self, event: Chart.Picked) -> None:
        if 1 <= event.period <= self._list.option_count:
            self._list.highlighted = event.period - 1

    def action_seat(self, seat: int) -> None:
        if seat in self._state.seats:
            self.seat = seat
            self._list_all_periods()

    def action_next_seat(self) -> None:
        """Read the next seat. After the last comes the first."""
        self.action_seat(self.seat % len(self._state.seats) + 1)

    def action_inspect(self) -> None:
        self._open_highlighted_answer(self._inspect)

    def action_ask(self) -> None:
        self._open_highlighted_answer(self._ask)

    def action_redraw_answer(self) -> None:
        self._open_highlighted_answer(self._redraw_answer)

    def _inspect(self, seat: int, period: int) -> None:
        self.app.push_screen(InspectorScreen(self._state, seat, period))

    def _open_highlighted_answer(self, open_answer: OpenAnswer) -> None:
        # A key may come right behind an arrow key, whose message has yet to update `period`.
        if self._list.highlighted is not None:
            open_answer(self.seat, self._list.highlighted + 1)
