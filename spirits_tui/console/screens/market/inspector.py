"""The inspector, which shows everything about one seat in one period."""

from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static, Tab, Tabs

from market.record.state import RunState
from market.text import one_line
from spirits_tui.console.screens.common.base import SeatScreen
from spirits_tui.console.screens.market.games import screens_of
from widgets import inspector_pages
from widgets.chart import Chart
from widgets.colours import colours_of
from widgets.footer import KeyFooter

TEXT_PAGES = {
    "Reply": inspector_pages.reply,
    "Messages": inspector_pages.messages,
    "Attempts": inspector_pages.attempts,
}
RULE_PAGE = "Rule"
REFRESH_SECONDS = 0.5


class InspectorScreen(SeatScreen):
    """Shows a seat's reply, messages, attempts and fitted rule, each on a page of its own."""

    AUTO_FOCUS = "#page"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Back", tooltip="Return to the market"),
        Binding("tab", "turn(1)", "Page", priority=True, tooltip="Show the next page"),
        Binding("shift+tab", "turn(-1)", show=False, priority=True),
        Binding("left", "move(-1)", "Earlier", priority=True, tooltip="Show the period before"),
        Binding("right", "move(1)", "Later", priority=True, tooltip="Show the period after"),
        Binding(
            "right_square_bracket",
            "next_seat",
            "Seat",
            tooltip="Show the next seat; digits choose one",
        ),
        *(Binding(str(seat), f"seat({seat})", show=False) for seat in range(1, 10)),
        Binding("c", "copy", "Copy", tooltip="Copy this page, where the terminal allows it"),
        Binding("s", "save", "Save", tooltip="Save this page as a text file"),
    ]

    def __init__(self, state: RunState, seat: int, period: int) -> None:
        super().__init__(state, seat, period)
        game_screens = screens_of(state)
        self.ABOUT = game_screens.about_inspector
        self._text_pages = {**TEXT_PAGES, **game_screens.inspector_pages}
        self._page_text = Text()
        self._attempts_shown = 0
        tabs = [Tab(name, id=name) for name in self._text_pages]
        if game_screens.has_rule_page:
            tabs.append(Tab(RULE_PAGE, id=RULE_PAGE))
        self._tabs = Tabs(*tabs)
        # The focus stays on the page, so that the arrow keys scroll it.
        self._tabs.can_focus = False
        self._body = Static()
        self._chart = Chart(classes="box", id="rule-chart")

    def compose(self) -> ComposeResult:
        yield Static(classes="bar")
        yield self._tabs
        yield VerticalScroll(self._chart, self._body, id="page")
        yield KeyFooter()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._draw())
        self.set_interval(REFRESH_SECONDS, self._draw_new_attempts)

    def on_tabs_tab_activated(self) -> None:
        # This also fires for the first tab, when the screen opens.
        self._draw()

    def _count_attempts(self) -> int:
        seat = self._state.seats[self.seat]
        return len(seat.replies_in(self.period)) + len(seat.tools.turns(self.period))

    def _draw_new_attempts(self) -> None:
        """Redraw if the seat has made another attempt, as it may while the market runs on."""
        if self._count_attempts() != self._attempts_shown:
            self._draw()

    @work(exclusive=True)
    async def _draw(self) -> None:
        state = self._state
        colours = colours_of(self.app)
        page = self._tabs.active
        self._attempts_shown = self._count_attempts()

        holder = one_line(state.settings_in(self.period).seat(self.seat).title)
        heading = Text.assemble(
            (f"Seat {self.seat}  {holder}", f"bold {colours.seat(self.seat)}"),
            f"   period {self.period}",
        )
        self.query_one(".bar", Static).update(heading)

        self._chart.display = page == RULE_PAGE
        if page in self._text_pages:
            self._page_text = self._text_pages[page](state, self.seat, self.period, colours)
        else:
            findings = await self.import_in_thread("widgets.findings")
            self._page_text = findings.rule_over_time(
                self._chart, state, self.seat, self.period, colours
            )
        self._body.update(self._page_text)
        self.query_one("#page").scroll_home(animate=False)

    def action_turn(self, direction: int) -> None:
        """Show the next page (1) or the one before (-1)."""
        if direction > 0:
            self._tabs.action_next_tab()
        else:
            self._tabs.action_previous_tab()

    def action_move(self, periods: int) -> None:
        latest_period = min(self._state.period, self._state.settings.periods)
        self.period = min(max(self.period + periods, 1), latest_period)
        self._draw()

    def action_seat(self, seat: int) -> None:
        if seat in self._state.seats:
            self.seat = seat
            self._draw()

    def action_next_seat(self) -> None:
        """Show the next seat. After the last comes the first."""
        self.action_seat(self.seat % len(self._state.seats) + 1)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._page_text.plain)
        self.show_notice("Copied. If your terminal does not allow that, s saves the page.")

    def action_save(self) -> None:
        file_name = f"seat-{self.seat}-period-{self.period}-{self._tabs.active.lower()}.txt"
        self.save_as("Save this page", file_name, f"{self._page_text.plain}\n")
