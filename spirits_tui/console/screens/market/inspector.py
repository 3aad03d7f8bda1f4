"""One seat in one period, in full."""

from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static, Tab, Tabs

from market.record.state import RunState
from market.text import one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
from widgets import inspector_pages
from widgets.chart import Chart
from widgets.colours import colours_of
from widgets.footer import KeyLine

PAGES = {
    "Reply": inspector_pages.reply,
    "Messages": inspector_pages.messages,
    "Attempts": inspector_pages.attempts,
}


class InspectorScreen(SpiritsScreen[None]):
    ABOUT = (
        "Reply is the seat's whole thinking and answer. Messages are exactly what it was sent. "
        "Attempts lists every call, with its tokens, time and cost. Rule shows how its way of "
        "forecasting changed over the run."
    )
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
        super().__init__()
        self._state = state
        self.seat = seat
        self.period = period
        self._text = Text()
        self._tabs = Tabs(*(Tab(name, id=name) for name in (*PAGES, "Rule")))
        self._tabs.can_focus = False
        self._body = Static()
        self._chart = Chart(classes="box", id="rule-chart")

    def compose(self) -> ComposeResult:
        yield Static(classes="bar")
        yield self._tabs
        yield VerticalScroll(self._chart, self._body, id="page")
        yield KeyLine()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._show())
        self.set_interval(0.5, self._catch_up)

    def on_tabs_tab_activated(self) -> None:
        self._show()

    def _catch_up(self) -> None:
        if len(self._state.seats[self.seat].attempts.get(self.period, ())) != self._attempts_shown:
            self._show()

    _attempts_shown = 0

    @work(exclusive=True)
    async def _show(self) -> None:
        state = self._state
        colours = colours_of(self.app)
        page = self._tabs.active
        self._attempts_shown = len(state.seats[self.seat].attempts.get(self.period, ()))
        label = one_line(state.settings_in(self.period).seat(self.seat).title)
        title = Text.assemble(
            (f"Seat {self.seat}  {label}", f"bold {colours.seat(self.seat)}"),
            f"   period {self.period}",
        )
        self.query_one(".bar", Static).update(title)
        self._chart.display = page == "Rule"
        if page in PAGES:
            self._text = PAGES[page](state, self.seat, self.period, colours)
        else:
            findings = await self.load("widgets.findings")
            self._text = findings.rule_over_time(
                self._chart, state, self.seat, self.period, colours
            )
        self._body.update(self._text)
        self.query_one("#page").scroll_home(animate=False)

    def action_turn(self, pages: int) -> None:
        self._tabs.action_next_tab() if pages > 0 else self._tabs.action_previous_tab()

    def action_move(self, periods: int) -> None:
        self.period = min(
            max(self.period + periods, 1), self._state.period, self._state.settings.periods
        )
        self._show()

    def action_seat(self, seat: int) -> None:
        if seat in self._state.seats:
            self.seat = seat
            self._show()

    def action_next_seat(self) -> None:
        self.action_seat(self.seat % len(self._state.seats) + 1)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._text.plain)
        self.tell("Copied. If your terminal does not allow that, s saves the page.")

    def action_save(self) -> None:
        name = f"seat-{self.seat}-period-{self.period}-{self._tabs.active.lower()}.txt"
        self.save_as("Save this page", name, f"{self._text.plain}\n")
