"""The market screen, for live and replayed runs alike."""

from typing import ClassVar, get_args

from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from backends.protocol import Preparation
from market.analysis.story.facts import bubbles_of
from market.analysis.story.moments import moments_of, telling_name
from market.play.cost import describe_cost, describe_seat_bill
from market.record.events import Event
from market.record.live import SeatView
from market.record.recordings import recordings
from market.seats.base import titled
from market.seats.kinds.model import ModelSettings
from market.settings.market import FEW_SEATS
from market.settings.plan import load_plan
from market.text import duration, short_count
from spirits_tui.console.screens.common.base import FRAME_SECONDS, SpiritsScreen
from spirits_tui.console.screens.common.market_preview import confirm_start
from spirits_tui.console.screens.common.remedies import offer_remedies
from spirits_tui.console.screens.market.keys import KEYS
from spirits_tui.console.screens.market.news import news_dialog
from spirits_tui.console.screens.market.panes import grid_of, panes_dialog, seats_with_panes
from spirits_tui.runtime.notices import Notices
from spirits_tui.runtime.playback import Playback, Replay, Watch, replay_of, views_at
from spirits_tui.runtime.player import Player
from widgets.chart import Chart
from widgets.crowd import CrowdTable, colour_numbers
from widgets.earnings import EarningsTable
from widgets.footer import KeyLine
from widgets.pane import SeatPane, status_words
from widgets.price_chart import ChartOptions, PriceChart
from widgets.status import StatusLine
from widgets.story import StoryLines

TALL = 46
WIDE = 110
TABLE_FRAME = 3
"""Rows of the seats' table besides the seats' own: its border and its heading."""
BEFORE_ANY_QUESTION = ("ready", *get_args(Preparation))


class MarketScreen(SpiritsScreen[None]):
    ABOUT = (
        "Each period, the seats' mean forecast sets the price, by the equation under the chart. A "
        "seat's pull is how far its forecast lay from that mean, in the direction in which it "
        "moved the price. It earns up to 1300 points for a forecast that misses by less than 7."
        "\n\nThe fundamental is the one forecast that would come true: for a stock, what its "
        "dividends are worth. A bubble is a price above five times that for three periods in a "
        "row. Seats are told neither, and learn of the cap on forecasts only by exceeding it."
        "\n\nOn the chart, digits "
        "are the seats' newest forecasts, ● is several of them in one place, and dots are their "
        "earlier ones. Click it to go to a "
        "period, a pane to inspect it, or the top line for all commands."
    )
    BINDINGS: ClassVar[list[BindingType]] = KEYS

    def __init__(self, playback: Playback, *, from_a_list: bool = False) -> None:
        """With `from_a_list` the screen lies over a study or a list, and Escape returns there."""
        super().__init__()
        self.playback = playback
        self.cursor: int | None = None
        self._from_a_list = from_a_list
        self._options = ChartOptions()
        self._keys_for: object = None
        self._status = StatusLine()
        self._chart = PriceChart(classes="box")
        self._story = StoryLines()
        self._earnings = (CrowdTable if playback.state.settings.is_large else EarningsTable)(
            classes="box seats"
        )
        self._panes = list(map(SeatPane, seats_with_panes(playback.state)))

    @property
    def shown_period(self) -> int:
        return self.playback.cleared if self.cursor is None else self.cursor

    def compose(self) -> ComposeResult:
        self._earnings.set_class(not self.playback.state.seats, "-empty")
        yield self._status
        yield Container(self._chart, self._earnings, self._story, id="overview")
        if self._panes:
            yield grid_of(self._panes)
        # A recording's two keys of its own take the place of two others in a narrow footer.
        yield KeyLine(left_out_when_narrow=("left", "f") if self.playback.recording else ())

    def on_resize(self) -> None:
        """The table goes beside the chart, unless there are no panes or the terminal is tall."""
        width, height = self.app.size
        stacked = not self._panes or (height >= TALL and width < WIDE)
        self.set_class(stacked, "-stacked")
        table_height = min(len(self.playback.state.seats), FEW_SEATS) + TABLE_FRAME
        self._earnings.styles.height = table_height if stacked else None
        is_story_beside_chart = width >= WIDE and not stacked
        self.set_class(is_story_beside_chart, "-story-beside")
        rows = f"{table_height} 1fr" if is_story_beside_chart else "1fr 2"
        self.query_one("#overview").set_styles(f"grid-rows: {rows};")

    def on_mount(self) -> None:
        self.on_resize()
        self.redraw()
        self.set_interval(FRAME_SECONDS, lambda: self.redraw() if self.is_current else None)
        if isinstance(self.playback, Player):
            self._notices = Notices(self.playback.run)
            self.playback.run.listeners.append(self._notice)
            if self.playback.done:
                self.action_summary()
        self.run_worker(self.playback.play(self._after_change))

    def redraw(self) -> None:
        """Called on a timer, so that the cost of drawing does not grow with streaming."""
        playback = self.playback
        state = playback.state
        cleared = self.shown_period
        views = playback.views() if self.cursor is None else views_at(state, cleared)
        period = playback.period if self.cursor is None else cleared
        self._status.show_run(
            state,
            period,
            cleared,
            playback.mode,
            self._status_extras(),
            recorded=bool(playback.recording),
        )
        self._chart.show_run(state, cleared, self._options, ahead=playback.cleared)
        self._story.show_run(
            state, cleared, playback.cleared, self._what_is_going_on(list(views.values()))
        )
        self._earnings.show_run(state, cleared)
        unasked = all(view.status in BEFORE_ANY_QUESTION for view in views.values())
        self.set_class(unasked and not cleared, "-unasked")
        labels = [self._label(pane.number, period, views[pane.number]) for pane in self._panes]
        alike = len(labels) == len(state.seats) > 1 and set(labels) == {
            state.settings.seat(1).short_name
        }
        colours = colour_numbers(state.settings_in(max(cleared, 1)))
        for pane, label in zip(self._panes, labels, strict=True):
            bill = describe_seat_bill(state.seats[pane.number].bill)
            colour = colours[pane.number]
            pane.show_seat("" if alike else label, views[pane.number], bill, colour)
        if (keys_for := (playback.running, playback.done, cleared)) != self._keys_for:
            self._keys_for = keys_for
            self.refresh_bindings()

    def _what_is_going_on(self, views: list[SeatView]) -> str:
        for number, view in enumerate(views, 1):
            if view.status in get_args(Preparation):
                model = self.playback.state.settings.seat(number).short_name
                return f"{model}: {status_words(view)}. Esc cancels."
        if self.playback.mode == "paused" and not (self.playback.cleared or self.cursor):
            if self.check_action("news", ()):
                return "Press space to run, n for one period, e for the next event, i to send news."
            return "Press space to run, n for one period, or e to run until something happens."
        return ""

    def _status_extras(self) -> list[str]:
        playback = self.playback
        bill = playback.state.bill
        cost = describe_cost(bill, playback.budget)
        left = playback.seconds_left()
        moved = "AHEAD of" if (self.cursor or 0) > playback.period else "REWOUND from"
        extras = [
            f"{moved} {playback.period} (esc)" if self.cursor is not None else "",
            cost,
            f"{duration(left)} left" if left else "",
            f"{short_count(bill.usage.prompt + bill.usage.output)} tokens" if cost else "",
        ]
        return [extra for extra in extras if extra]

    def _label(self, number: int, period: int, view: SeatView) -> str:
        """An API seat goes by the model that really answered."""
        state = self.playback.state
        settings = state.settings_in(period) if period < state.period - 1 else state.settings
        seat = settings.seat(number)
        is_remote = isinstance(seat, ModelSettings) and "server" in state.seats[number].identity
        return titled(seat.label, (is_remote and view.answered_by) or telling_name(seat.short_name))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        playback = self.playback
        can_go_on = not isinstance(playback, Watch) and not (
            isinstance(playback, Player) and playback.done
        )
        can_fork = not self._from_a_list and not playback.state.imported
        if action == "twin":
            return bool(playback.recording and playback.recording.twin)
        if action == "go_live":
            return bool(playback.recording and playback.recording.preset)
        if action == "words":
            return bool(self._panes)
        if action == "panes":
            return playback.state.settings.is_large
        if action == "news":
            return isinstance(playback, Player) and not playback.done
        if action == "toggle_chart" and parameters == ("rational",):
            state = playback.state
            return state.fundamental_known and state.settings.base_economy.is_papers_kind
        if action == "toggle_chart":
            return parameters != ("parent_in_front",) or playback.state.header.parent is not None
        if action == "what_if":
            seen = max(playback.cleared, self.cursor or 0)
            return bool(playback.state.seats and bubbles_of(playback.state, seen))
        running = playback.running and not playback.done and playback.error is None
        uses = {"play": can_go_on and not running, "pause": can_go_on and running, "fork": can_fork}
        return uses.get(action, can_go_on or action not in ("step", "next_event", "pace"))

    def action_go_to(self, period: int) -> None:
        period = min(max(period, 1), len(self.playback.state.prices))
        is_live = period == self.playback.cleared == self.playback.period
        self.cursor = None if is_live or not period else period
        self.redraw()

    def action_move(self, periods: int) -> None:
        target = (self.playback.period if self.cursor is None else self.cursor) + periods
        if target > len(self.playback.state.prices) and periods > 0:
            self.action_live()
        else:
            self.action_go_to(target)

    def action_jump(self, direction: int) -> None:
        state = self.playback.state
        marks = [moment.period for moment in moments_of(state, len(state.prices))]
        beyond = [each for each in marks if (each - self.shown_period) * direction > 0]
        if beyond:
            self.action_go_to(beyond[0] if direction > 0 else beyond[-1])
        else:
            self.tell("There is no mark that way. e runs until something happens.", 2)

    def action_back(self) -> None:
        playback = self.playback
        if self.cursor is not None:
            self.action_live()
        elif self.has_class("-zoomed"):
            self.action_zoom()
        elif self.has_class("-words"):
            self.action_words()
        elif isinstance(playback, Player) and playback.mode == "running" and self._panes:
            playback.toggle()
            self.tell("Pausing, so that no reply is cut off. Esc again leaves.")
        else:
            self.action_leave()

    def action_leave(self) -> None:
        if self._from_a_list:
            self.dismiss()
        else:
            self.spirits.open()

    def action_end(self) -> None:
        if isinstance(self.playback, Replay):
            self.action_go_to(len(self.playback.state.prices))
        else:
            self.action_live()

    def action_live(self) -> None:
        self.cursor = None
        self.redraw()

    def action_play(self) -> None:
        self._rejoin()
        self.playback.run_on()
        self.redraw()

    def action_pause(self) -> None:
        self.playback.toggle()
        self.redraw()

    def action_step(self) -> None:
        self._rejoin()
        self.playback.step()
        self.redraw()

    def action_next_event(self) -> None:
        self._rejoin()
        state = self.playback.state
        known = len(moments_of(state, self.playback.cleared))
        self.playback.run_on(until=lambda cleared: len(moments_of(state, cleared)) > known)
        self.redraw()

    def _rejoin(self) -> None:
        """A replay plays on from the cursor, or from the start once it has ended."""
        is_replay = not isinstance(self.playback, Player)
        if is_replay and (self.cursor is not None or self.playback.done):
            self.playback.go_on_from(self.cursor or 0)
            self.action_live()

    def action_pace(self, steps: int) -> None:
        self.playback.change_pace(steps)
        self.app.clear_notifications()
        pace = self.playback.pace
        self.tell(f"A period takes at least {pace:g} s." if pace else "Full speed.", 1.5)

    def action_toggle_chart(self, option: str) -> None:
        self._options = self._options._replace(**{option: not getattr(self._options, option)})
        self.redraw()

    def action_zoom(self) -> None:
        self.remove_class("-words")
        self.toggle_class("-zoomed")

    def action_words(self) -> None:
        self.remove_class("-zoomed")
        self.toggle_class("-words")

    def action_twin(self) -> None:
        recording = self.playback.recording
        assert recording and recording.twin
        with self.complaining():
            self.spirits.open(replay_of(recordings()[recording.twin]))

    @work(group="dialog")
    async def action_go_live(self) -> None:
        recording = self.playback.recording
        assert recording and recording.preset
        with self.complaining():
            await confirm_start(self.spirits, load_plan(recording.preset))

    def on_chart_picked(self, event: Chart.Picked) -> None:
        self.action_go_to(event.period)

    def on_seat_pane_chosen(self, event: SeatPane.Chosen) -> None:
        self.action_inspect(event.seat)

    def action_inspect(self, seat: int) -> None:
        from spirits_tui.console.screens.market.inspector import InspectorScreen

        if seat in self.playback.state.seats:
            period = max(self.cursor or self.playback.period, 1)
            self.app.push_screen(InspectorScreen(self.playback.state, seat, period))

    @work
    async def action_search(self) -> None:
        from spirits_tui.console.screens.market.search import SearchScreen

        if hit := await self.app.push_screen_wait(SearchScreen(self.playback.state)):
            self.action_go_to(hit.period)
            self.action_inspect(hit.seat)

    @work(group="dialog")
    async def action_panes(self) -> None:
        shown = [pane.number for pane in self._panes]
        if chosen := await self.app.push_screen_wait(panes_dialog(self.playback.state, shown)):
            self._panes = []
            await self.query_one("#panes").remove()
            panes = list(map(SeatPane, chosen))
            await self.mount(grid_of(panes), after="#overview")
            self._panes = panes

    @work(group="dialog")
    async def action_news(self) -> None:
        player = self.playback
        assert isinstance(player, Player)
        if player.mode not in ("paused", "stopped"):
            self.tell("News goes to a paused market. Space pauses it.")
        elif settings := await self.app.push_screen_wait(news_dialog(player.state)):
            player.change(settings)

    def action_fork(self) -> None:
        from spirits_tui.console.screens.market.fork import Proposal, fork

        state = self.playback.state
        at = self.cursor or min(self.playback.cleared + 1, state.settings.periods)
        self.run_worker(fork(self.spirits, state, self.playback.path, Proposal(at)))

    @work(group="dialog")
    async def action_what_if(self, period: int | None = None) -> None:
        from spirits_tui.console.screens.market.fork import fork

        screen = (await self.load("spirits_tui.console.screens.market.cure")).CureScreen
        state = self.playback.state
        can_fork = self.check_action("fork", ())
        period = period or self.shown_period
        if proposal := await self.app.push_screen_wait(screen(state, period, can_fork)):
            await fork(self.spirits, state, self.playback.path, proposal)

    def action_analyse(self) -> None:
        from spirits_tui.console.screens.market.analysis import AnalysisScreen

        self.app.push_screen(AnalysisScreen(self.playback.state, lambda: self.shown_period))

    @work
    async def action_summary(self) -> None:
        from spirits_tui.console.screens.market.summary import show_summary

        can_fork = bool(self.check_action("fork", ()))
        if action := await show_summary(self.spirits, self.playback, can_fork):
            await self.run_action(action)

    def action_remedies(self) -> None:
        if isinstance(self.playback, Player):
            self.run_worker(offer_remedies(self.spirits, self.playback))

    def _notice(self, event: Event) -> None:
        self._notices.pass_on(event, lambda notice: self.tell(notice, 10))

    def _after_change(self) -> None:
        if self.playback.error:
            self.action_remedies()
        elif self.playback.done and self.is_active and self.cursor is None:
            self.redraw()
            self.action_summary()
