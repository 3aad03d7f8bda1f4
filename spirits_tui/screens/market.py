"""The market screen."""

import math
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal
from textual.widgets import Footer

from market.cost import describe_cost, describe_seat_bill
from market.events import Event
from market.text import duration, short_count
from spirits_tui.notices import Notices
from spirits_tui.player import Player
from spirits_tui.remedies import offer_remedies
from spirits_tui.screens.base import SpiritsScreen
from widgets.earnings import EarningsTable
from widgets.pane import SeatPane
from widgets.price_chart import PriceChart
from widgets.status import StatusLine

FRAMES_PER_SECOND = 10


class MarketScreen(SpiritsScreen[None]):
    ABOUT = (
        "Each period, every seat forecasts the next period's price. Their mean forecast, plus the dividend and "
        "discounted by the interest rate, becomes this period's price. A seat earns up to 1300 points for a forecast "
        "that comes within 7 of the price.\n\n"
        "The fundamental is what the dividends are worth. A bubble is a price above five times that for three "
        "periods in a row. Seats are told neither, and learn of the cap on forecasts only by exceeding it.\n\n"
        "A starred forecast is not the seat's own: it was capped, clipped to the allowed range, or repeated."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "toggle_play", "Run/pause", tooltip="Run, or pause once the period in hand is finished"),
        Binding("n", "step", "Step", tooltip="Play exactly one period"),
        Binding("plus,equals_sign", "pace(1)", "Faster", tooltip="Play instant seats faster"),
        Binding("minus", "pace(-1)", "Slower", tooltip="Play instant seats slower"),
        Binding("l", "toggle_log", "Log", tooltip="Switch the chart between linear and log scale"),
        Binding(
            "r",
            "retry",
            "Retry",
            show=False,
            tooltip="After a stop: retry, change the stuck seat's model, or raise the budget",
        ),
        Binding("m", "markets", "Markets", show=False, tooltip="Leave this run saved, and choose another market"),
    ]

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self._log_scale = False
        self._status = StatusLine()
        self._chart = PriceChart(classes="box")
        self._earnings = EarningsTable(classes="box")
        self._panes = [SeatPane(number) for number in player.state.seats]
        self._notices = Notices(player.run)
        player.run.listeners.append(self._notice)

    def compose(self) -> ComposeResult:
        yield self._status
        yield Horizontal(self._chart, self._earnings, id="overview")
        grid = Grid(*self._panes, id="panes")
        count = len(self._panes)
        rows = 1 if count <= 3 else 2 if count <= 8 else 3
        grid.styles.grid_size_rows, grid.styles.grid_size_columns = rows, math.ceil(count / rows)
        yield grid
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(1 / FRAMES_PER_SECOND, self.redraw)
        self._play()

    def redraw(self) -> None:
        """Called on a timer, so that the cost of drawing does not grow with the rate of streaming."""
        player, state = self.player, self.player.state
        cleared, left = len(state.prices), player.live.seconds_left(player.pace)
        extras = [cost] if (cost := describe_cost(state.bill, state.settings.budget)) else []
        extras += [f"{duration(left)} left"] if left and player.mode in ("running", "pausing") else []
        extras += [f"{short_count(state.bill.usage.prompt + state.bill.usage.output)} tokens"] if cost else []
        self._status.show_run(state, player.period, cleared, player.mode, extras)
        self._chart.show_run(state, cleared, self._log_scale)
        self._earnings.show_run(state, cleared)
        for pane in self._panes:
            view, seat = player.live.seats[pane.number], state.settings.seat(pane.number)
            label = view.answered_by if self._notices.rerouted(pane.number) and view.answered_by else seat.label
            pane.show_seat(label, view, describe_seat_bill(state.seats[pane.number].bill))

    def action_toggle_play(self) -> None:
        self.player.toggle()
        self.redraw()

    def action_step(self) -> None:
        self.player.step()
        self.redraw()

    def action_retry(self) -> None:
        self._after_change()

    def action_pace(self, steps: int) -> None:
        self.player.change_pace(steps)
        self.app.clear_notifications()
        self.tell(f"A period takes at least {self.player.pace:g} s." if self.player.pace else "Full speed.", 1.5)

    def action_toggle_log(self) -> None:
        self._log_scale = not self._log_scale
        self.redraw()

    def action_markets(self) -> None:
        self.spirits.open_launcher()

    @work
    async def _play(self) -> None:
        await self.player.play(self._after_change)

    def _notice(self, event: Event) -> None:
        for notice in self._notices.about(event):
            self.tell(notice, 10)

    def _after_change(self) -> None:
        self.redraw()
        if self.player.error:
            self.run_worker(offer_remedies(self.spirits, self.player))
