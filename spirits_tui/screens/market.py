"""The market screen."""

import math
from dataclasses import replace
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal
from textual.widgets import Footer

from backends.catalogue import resolve
from backends.protocol import DownloadError
from market.events import Event
from market.plan import load_plan
from market.text import duration
from spirits_tui.advice import ModelWatch
from spirits_tui.player import Player
from spirits_tui.readiness import PLUMBING_MODEL, readiness
from spirits_tui.screens.base import SpiritsScreen
from spirits_tui.screens.dialogs import Choice, ChoiceDialog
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
        Binding("r", "retry", "Retry", show=False, tooltip="Ask again after a stop"),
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
        self._watch = ModelWatch(player.state)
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
        extras = [f"{duration(left)} left"] if left and player.mode in ("running", "pausing") else []
        self._status.show_run(state, player.period, cleared, player.mode, extras)
        self._chart.show_run(state, cleared, self._log_scale)
        self._earnings.show_run(state, cleared)
        for pane in self._panes:
            pane.show_seat(state.settings.seat(pane.number).label, player.live.seats[pane.number])

    def action_toggle_play(self) -> None:
        self.player.toggle()
        self.redraw()

    def action_step(self) -> None:
        self.player.step()
        self.redraw()

    def action_retry(self) -> None:
        self.player.retry()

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
        for notice in self._watch.notices(event):
            self.tell(notice, 10)

    def _after_change(self) -> None:
        self.redraw()
        if self.player.error:
            self._offer_remedies(self.player.error)

    @work
    async def _offer_remedies(self, error: Exception) -> None:
        settings, started = self.player.state.settings, self.player.run.started
        text, choices = str(error), [Choice("r", "Retry"), Choice("m", "Other markets"), Choice("q", "Quit")]
        if isinstance(error, DownloadError) and not started and PLUMBING_MODEL not in settings.models:
            words = readiness(resolve(PLUMBING_MODEL)).words
            text += f"\n\nYou can watch {PLUMBING_MODEL} instead ({words}). It is tiny, and its forecasts are poor."
            choices.insert(0, Choice("s", f"Use {PLUMBING_MODEL}"))
        elif started:
            text += "\n\nEvery answer so far is kept."
        title = "The market stopped" if started else "The market cannot start"
        match await self.app.push_screen_wait(ChoiceDialog(title, text, choices, trouble=True)):
            case "r":
                self.player.retry()
            case "s":
                plan = load_plan("plumbing", {"seed": settings.seed, "periods": settings.periods})
                self.spirits.start_market(replace(plan, templates=self.player.state.header.templates))
            case "m":
                self.spirits.open_launcher()
            case "q":
                self.app.exit()
