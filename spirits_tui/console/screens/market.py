"""The market screen, for live and replayed runs alike."""

import math
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal
from textual.widgets import Footer

from market.analysis.summary import holders, ranking, summarise
from market.play.cost import describe_cost, describe_seat_bill
from market.record.events import Event
from market.record.live import SeatView
from market.seats.kinds.model import ModelSettings
from market.settings.market import MAX_SEATS
from market.text import duration, short_count
from spirits_tui.console.playback import Playback, Watch, views_at
from spirits_tui.console.player import Player
from spirits_tui.console.screens.base import FRAME_SECONDS, SpiritsScreen
from spirits_tui.console.screens.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.remedies import offer_remedies
from spirits_tui.runtime.notices import Notices
from widgets.chart import Chart
from widgets.earnings import EarningsTable
from widgets.pane import SeatPane
from widgets.price_chart import ChartOptions, PriceChart
from widgets.status import StatusLine


class MarketScreen(SpiritsScreen[None]):
    ABOUT = (
        "Each period, every seat forecasts the next period's price. Their mean forecast, plus "
        "the dividend and discounted by the interest rate, becomes this period's price. A seat "
        "earns up to 1300 points for a forecast that comes within 7 of the price.\n\nThe "
        "fundamental is what the dividends are worth. A bubble is a price above five times that "
        "for three periods in a row. Seats are told neither, and learn of the cap on forecasts "
        "only by exceeding it.\n\nOn the chart, digits are the seats' newest forecasts, ▲ and ◆ "
        "are the bubble's start and peak, and ! is where a seat found the cap. A starred "
        "forecast was capped, clipped or repeated by the market.\n\nClick the chart to go to a "
        "period, a pane to inspect it, or the top line for all commands."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space",
            "toggle_play",
            "Run/pause",
            tooltip="Run, or pause once the period in hand is finished",
        ),
        Binding("n", "step", "Step", tooltip="Play exactly one period"),
        Binding(
            "left", "move(-1)", "Rewind", tooltip="Look at the period before. The market runs on"
        ),
        Binding("right", "move(1)", "Forward", show=False, tooltip="Look at the period after"),
        Binding("home", "go_to(1)", "First period", show=False, tooltip="Look at period 1"),
        Binding(
            "escape", "back", "Back to the study", tooltip="Return to the study, which has gone on"
        ),
        Binding("escape,end", "live", "Live", show=False, tooltip="Return to the period in hand"),
        Binding(
            "1",
            "inspect(1)",
            "Inspect",
            key_display="1-9",
            tooltip="Open a seat: its thinking, prompts and rule",
        ),
        *(Binding(str(seat), f"inspect({seat})", show=False) for seat in range(2, 10)),
        Binding("slash", "search", "Search", show=False, tooltip="Search all justifications"),
        Binding("f", "fork", "Fork", tooltip="Branch here with another seed, seat or instruction"),
        Binding(
            "a", "analyse", "Analysis", tooltip="Show the measures so far and each seat's rule"
        ),
        Binding(
            "s", "summary", "Summary", show=False, tooltip="Say in plain words what has happened"
        ),
        Binding(
            "plus,equals_sign",
            "pace(1)",
            "Faster",
            show=False,
            tooltip="Play instant seats and replays faster",
        ),
        Binding("minus", "pace(-1)", "Slower", show=False, tooltip="Play them slower"),
        Binding(
            "l",
            "toggle_chart('log')",
            "Log scale",
            show=False,
            tooltip="Switch between linear and log scale",
        ),
        Binding(
            "o",
            "toggle_chart('rational')",
            "Overlay",
            show=False,
            tooltip="Overlay a rational bubble",
        ),
        Binding(
            "r",
            "remedies",
            "Retry",
            show=False,
            tooltip="After a stop: retry, or change the model or budget",
        ),
        Binding(
            "m",
            "markets",
            "Markets",
            show=False,
            tooltip="Leave this run saved, and choose another market",
        ),
    ]

    def __init__(self, playback: Playback, *, in_study: bool = False) -> None:
        """With `in_study` the screen was opened from a study, and Escape returns there."""
        super().__init__()
        self.playback = playback
        self.cursor: int | None = None
        self._in_study = in_study
        self._options = ChartOptions()
        self._status = StatusLine()
        self._chart = PriceChart(classes="box")
        self._earnings = EarningsTable(classes="box")
        self._panes = [SeatPane(number) for number in list(playback.state.seats)[:MAX_SEATS]]

    @property
    def shown_period(self) -> int:
        return self.playback.cleared if self.cursor is None else self.cursor

    def compose(self) -> ComposeResult:
        yield self._status
        yield Horizontal(
            self._chart,
            self._earnings,
            id="overview",
            classes="" if self._panes else "-prices-alone",
        )
        if count := len(self._panes):
            grid = Grid(*self._panes, id="panes")
            rows = 1 if count <= 3 else 2 if count <= 8 else 3
            grid.styles.grid_size_rows = rows
            grid.styles.grid_size_columns = math.ceil(count / rows)
            yield grid
        yield Footer(show_command_palette=False, compact=self.app.size.width < 100)

    def on_mount(self) -> None:
        self.redraw()
        self.set_interval(FRAME_SECONDS, self._tick)
        if isinstance(self.playback, Player):
            self._notices = Notices(self.playback.run)
            self.playback.run.listeners.append(self._notice)
            if self.playback.done:
                self.action_summary()
        self.run_worker(self.playback.play(self._after_change))

    def _tick(self) -> None:
        if self.is_current:
            self.redraw()

    def redraw(self) -> None:
        """Called on a timer, so that the cost of drawing does not grow with streaming."""
        playback = self.playback
        state = self.playback.state
        cleared = self.shown_period
        views = playback.views() if self.cursor is None else views_at(state, cleared)
        period = playback.period if self.cursor is None else cleared
        self._status.show_run(state, period, cleared, playback.mode, self._status_extras())
        self._redraw_chart()
        self._earnings.show_run(state, cleared)
        for pane in self._panes:
            view = views[pane.number]
            pane.show_seat(
                self._label(pane.number, period, view),
                view,
                describe_seat_bill(state.seats[pane.number].bill),
            )

    def _redraw_chart(self) -> None:
        self._chart.show_run(
            self.playback.state, self.shown_period, self._options, ahead=self.playback.cleared
        )

    def _status_extras(self) -> list[str]:
        playback = self.playback
        bill = self.playback.state.bill
        cost = describe_cost(bill, playback.state.settings.budget)
        left = playback.seconds_left()
        extras = [
            f"REWOUND from {playback.period} (esc)" if self.cursor is not None else "",
            "m cancels" if playback.mode == "loading" else "",
            cost,
            f"{duration(left)} left" if left else "",
            f"{short_count(bill.usage.prompt + bill.usage.output)} tokens" if cost else "",
            f"fork at {parent.period}" if (parent := playback.state.header.parent) else "",
        ]
        return [extra for extra in extras if extra]

    def _label(self, number: int, period: int, view: SeatView) -> str:
        """An API seat goes by the model that really answered."""
        state = self.playback.state
        seat = (state.settings_in(period) if period < state.period - 1 else state.settings).seat(
            number
        )
        is_remote = isinstance(seat, ModelSettings) and "server" in state.seats[number].identity
        return view.answered_by if is_remote and view.answered_by else seat.label

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """`None` is an action that has no use just now, but stays in the help."""
        if action in ("toggle_play", "step", "pace"):
            return not isinstance(self.playback, Watch)
        if action == "fork":
            return not self._in_study
        if action == "back":
            return self._in_study and self.cursor is None
        return None if action == "live" and self.cursor is None else True

    def action_go_to(self, period: int) -> None:
        recorded = len(self.playback.state.prices)
        period = min(max(period, 1), recorded)
        self.cursor = (
            None
            if period == self.playback.cleared and self.playback.period == period
            else period or None
        )
        self.refresh_bindings()
        self.redraw()

    def action_move(self, periods: int) -> None:
        target = (self.playback.period if self.cursor is None else self.cursor) + periods
        if target > len(self.playback.state.prices) and periods > 0:
            self.action_live()
        else:
            self.action_go_to(target)

    def action_back(self) -> None:
        self.dismiss()

    def action_live(self) -> None:
        self.cursor = None
        self.refresh_bindings()
        self.redraw()

    def action_toggle_play(self) -> None:
        self._rejoin()
        self.playback.toggle()
        self.redraw()

    def action_step(self) -> None:
        self._rejoin()
        self.playback.step()
        self.redraw()

    def _rejoin(self) -> None:
        """A replay plays on from the cursor, or from the start once it has ended."""
        if not isinstance(self.playback, Player) and (
            self.cursor is not None or self.playback.done
        ):
            self.playback.go_on_from(self.cursor or 0)
            self.action_live()

    def action_pace(self, steps: int) -> None:
        self.playback.change_pace(steps)
        self.app.clear_notifications()
        self.tell(
            f"A period takes at least {self.playback.pace:g} s."
            if self.playback.pace
            else "Full speed.",
            1.5,
        )

    def action_toggle_chart(self, option: str) -> None:
        self._options = self._options._replace(**{option: not getattr(self._options, option)})
        self._redraw_chart()

    def on_chart_picked(self, event: Chart.Picked) -> None:
        self.action_go_to(event.period)

    def on_seat_pane_chosen(self, event: SeatPane.Chosen) -> None:
        self.action_inspect(event.seat)

    def action_inspect(self, seat: int) -> None:
        from spirits_tui.console.screens.inspector import InspectorScreen

        if seat in self.playback.state.seats:
            period = max(self.cursor or self.playback.period, 1)
            self.app.push_screen(InspectorScreen(self.playback.state, seat, period))

    @work
    async def action_search(self) -> None:
        from spirits_tui.console.screens.search import SearchScreen

        if hit := await self.app.push_screen_wait(SearchScreen(self.playback.state)):
            self.action_go_to(hit.period)
            self.action_inspect(hit.seat)

    def action_fork(self) -> None:
        from spirits_tui.console.screens.fork import open_fork_dialog

        state = self.playback.state
        at = self.cursor or min(self.playback.cleared + 1, state.settings.periods)
        open_fork_dialog(self.spirits, state, self.playback.path, at)

    def action_analyse(self) -> None:
        from spirits_tui.console.screens.analysis import AnalysisScreen

        self.app.push_screen(AnalysisScreen(self.playback.state, lambda: self.shown_period))

    @work
    async def action_summary(self) -> None:
        state = self.playback.state
        places = [
            f"{place:>2}. seat {seat} ({holders(state, seat).replace('human', 'you')})  "
            f"{total:,.0f}"
            for place, (seat, total) in enumerate(ranking(state), 1)
        ]
        text = "\n".join(
            [summarise(state), "", *places] if state.settings.human_seat else [summarise(state)]
        )
        choices = [
            Choice("escape", "Look around"),
            Choice("a", "Analysis"),
            Choice("f", "Fork"),
            Choice("m", "Markets"),
        ]
        key = await self.app.push_screen_wait(ChoiceDialog("What happened", text, choices))
        if action := {"a": "analyse", "f": "fork", "m": "markets"}.get(key):
            await self.run_action(action)

    def action_remedies(self) -> None:
        if isinstance(self.playback, Player):
            self.run_worker(offer_remedies(self.spirits, self.playback))

    def action_markets(self) -> None:
        if self._in_study:
            self.dismiss()
        else:
            self.spirits.open()

    def _notice(self, event: Event) -> None:
        self._notices.pass_on(event, lambda notice: self.tell(notice, 10))

    def _after_change(self) -> None:
        if self.playback.error:
            self.action_remedies()
        elif self.playback.done and self.is_active and self.cursor is None:
            self.redraw()
            self.action_summary()
