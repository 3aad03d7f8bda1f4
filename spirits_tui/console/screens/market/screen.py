"""The market screen, for live and replayed runs alike.

It is built in three layers: `MarketView` draws, `MarketControls` plays and rewinds, and
`MarketScreen` opens the dialogs and the other screens. Most of those are imported inside the
actions that open them, so that the first frame is drawn sooner.
"""

import asyncio
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.binding import BindingType

from market.record.entries import RunUpdate
from market.record.recordings import recordings
from market.settings.plan import load_plan
from spirits_tui.console.screens.common.base import LONG_NOTICE_SECONDS, SeatScreen
from spirits_tui.console.screens.common.market_preview import confirm_start
from spirits_tui.console.screens.common.remedies import offer_remedies
from spirits_tui.console.screens.market import keys
from spirits_tui.console.screens.market.controls import MarketControls
from spirits_tui.console.screens.market.news import news_dialog
from spirits_tui.console.screens.market.panes import panes_dialog
from spirits_tui.runtime.notices import Notices
from spirits_tui.runtime.playback import Playback, replay_of
from spirits_tui.runtime.player import Player
from widgets.pane import SeatPane

if TYPE_CHECKING:
    from spirits_tui.console.screens.asking.base import AnswerScreen


class MarketScreen(MarketControls):
    """Plays a live run or a replay, and offers everything that can be done with it."""

    BINDINGS: ClassVar[list[BindingType]] = keys.KEYS

    def __init__(self, playback: Playback, *, from_a_list: bool = False) -> None:
        """Make the screen. With `from_a_list`, Escape returns to the study or list below it."""
        super().__init__(playback)
        self.ABOUT = self._game_screens.about_market
        self.tooltips = self._game_screens.tooltips
        self._from_a_list = from_a_list
        self._chosen_seat = min(playback.state.settings.model_seats, default=1)
        """The seat that the user looked at last, or at first the first language model."""

    def on_mount(self) -> None:
        self._pool_for_asking = self.host.pool.with_same_consent()
        self.start_drawing()
        if isinstance(self.playback, Player):
            self._show_notices_of(self.playback)
            if self.playback.done:
                self.action_summary()
        self.run_worker(self.playback.play(self._after_period_or_stop))

    async def on_unmount(self) -> None:
        await self._pool_for_asking.close()

    def _show_notices_of(self, player: Player) -> None:
        """Show a notification whenever an event of the run calls for one."""
        notices = Notices(player.run)

        def on_run_event(event: RunUpdate) -> None:
            notices.tell_about(event, lambda notice: self.show_notice(notice, LONG_NOTICE_SECONDS))

        player.run.listeners.append(on_run_event)

    def _after_period_or_stop(self) -> None:
        if self.playback.error:
            self.action_remedies()
        # The summary must not interrupt a user who is on another screen or in an earlier period.
        elif self.playback.done and self.is_active and self.cursor is None:
            self.redraw()
            self.action_summary()

    @property
    def _can_fork(self) -> bool:
        # Opening a fork closes all screens, which would stop a study that runs below this one.
        return not self._from_a_list and not self.playback.state.imported

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        playback = self.playback
        recording = playback.recording
        match action:
            case "show_part":
                return self._overview.hidden_part == parameters[0]
            case "play":
                return keys.can_play_on(playback) and not keys.is_advancing(playback)
            case "pause":
                return keys.can_play_on(playback) and keys.is_advancing(playback)
            case "step" | "next_mark" | "pace":
                return keys.can_play_on(playback)
            case "news":
                return keys.can_send_news(playback)
            case "fork":
                return self._can_fork
            case "what_if":
                return keys.has_shown_a_bubble(playback, self.cursor)
            case "twin":
                return bool(recording and recording.twin)
            case "go_live":
                return bool(recording and recording.preset)
            case "words":
                return bool(self._panes)
            case "feed" | "scroll_feed":
                return self._feed.has_messages
            case "read" | "ask" | "redraw_answer":
                return bool(playback.state.seats)
            case "panes":
                return playback.state.settings.is_large
            case "toggle_chart":
                return keys.has_chart_option(playback, parameters[0])
        return True

    def action_back(self) -> None:
        """Undo one thing for each Escape: the rewind, the full screen, and last the run itself."""
        playback = self.playback
        if self.cursor is not None:
            self.action_live()
        elif self.has_class("-zoomed"):
            self.action_zoom()
        elif self.has_class("-words"):
            self.action_words()
        elif isinstance(playback, Player) and playback.mode == "running" and self._panes:
            playback.toggle()
            self.show_notice("Pausing, so that no reply is cut off. Esc again leaves.")
        else:
            self.action_leave()

    def action_leave(self) -> None:
        if self._from_a_list:
            self.dismiss()
        else:
            self.host.open()

    def action_twin(self) -> None:
        """Replay the recording that differs from this one in a single treatment."""
        recording = self.playback.recording
        assert recording and recording.twin
        with self.errors_as_dialogs():
            self.host.open(replay_of(recordings()[recording.twin]))

    @work(group="dialog")
    async def action_go_live(self) -> None:
        """Start the recording's market anew, with the models themselves."""
        recording = self.playback.recording
        assert recording and recording.preset
        with self.errors_as_dialogs():
            await confirm_start(self.host, load_plan(recording.preset))

    def on_seat_pane_chosen(self, event: SeatPane.Chosen) -> None:
        self.action_inspect(event.seat)

    def _show_seat(self, screen: SeatScreen) -> None:
        """Open a screen about one seat, and remember the seat at which the user leaves it."""

        def remember_seat(_: None) -> None:
            self._chosen_seat = screen.seat

        self.app.push_screen(screen, remember_seat)

    def action_inspect(self, seat: int) -> None:
        from spirits_tui.console.screens.market.inspector import InspectorScreen

        if seat in self.playback.state.seats:
            period = max(self.focused_period, 1)
            self._show_seat(InspectorScreen(self.playback.state, seat, period))

    def action_read(self) -> None:
        from spirits_tui.console.screens.market.reading import ReadingScreen

        period = max(self.shown_period, 1)
        screen = ReadingScreen(
            self.playback.state,
            self._chosen_seat,
            period,
            ask=self._open_talk,
            redraw=self._open_draws,
        )
        self._show_seat(screen)

    def action_ask(self) -> None:
        self._open_talk(self._chosen_seat, self.focused_period)

    def action_redraw_answer(self) -> None:
        self._open_draws(self._chosen_seat, self.focused_period)

    def _open_talk(self, seat: int, period: int) -> None:
        from spirits_tui.console.screens.asking.talk import TalkScreen

        self._go_back_to_answer(TalkScreen, seat, period)

    def _open_draws(self, seat: int, period: int) -> None:
        from spirits_tui.console.screens.asking.draws import DrawsScreen

        self._go_back_to_answer(DrawsScreen, seat, period)

    def _go_back_to_answer(
        self, screen_class: type["AnswerScreen"], seat: int, period: int
    ) -> None:
        playback = self.playback
        # A model stays loaded for the next question, unless a market may yet need the memory.
        market_plays_on = (isinstance(playback, Player) and not playback.done) or self._from_a_list
        screen = screen_class(
            playback.state, seat, period, self._pool_for_asking, frees_pool=market_plays_on
        )
        self._show_seat(screen)

    @work
    async def action_search(self) -> None:
        from spirits_tui.console.screens.market.search import SearchScreen

        hit = await self.app.push_screen_wait(SearchScreen(self.playback.state))
        if hit:
            self.action_go_to(hit.period)
            self.action_inspect(hit.seat)

    @work(group="dialog")
    async def action_panes(self) -> None:
        shown_seats = [pane.number for pane in self._panes]
        seats = await self.app.push_screen_wait(panes_dialog(self.playback.state, shown_seats))
        if seats:
            await self.replace_panes(seats)

    @work(group="dialog")
    async def action_news(self) -> None:
        player = self.playback
        assert isinstance(player, Player)
        if player.mode not in ("paused", "stopped"):
            self.show_notice("News goes to a paused market. Space pauses it.")
            return
        new_settings = await self.app.push_screen_wait(news_dialog(player.state))
        if new_settings:
            player.change(new_settings)

    def action_fork(self) -> None:
        """Offer a fork at the cursor, or else at the next period to be played."""
        from spirits_tui.console.screens.market.fork import ForkProposal, offer_fork

        state = self.playback.state
        next_period = min(self.playback.cleared + 1, state.settings.periods)
        proposal = ForkProposal(self.cursor or next_period)
        self.run_worker(offer_fork(self.host, state, self.playback.path, proposal))

    @work(group="dialog")
    async def action_what_if(self, period: int | None = None) -> None:
        """Search for what would have stopped the bubble at `period`, or else the one in view."""
        from spirits_tui.console.screens.market.fork import offer_fork

        cure = await self.import_in_thread("spirits_tui.console.screens.market.cure")
        state = self.playback.state
        screen = cure.CureScreen(state, period or self.shown_period, self._can_fork)
        proposal = await self.app.push_screen_wait(screen)
        if proposal:
            await offer_fork(self.host, state, self.playback.path, proposal)

    def action_analyse(self) -> None:
        from spirits_tui.console.screens.market.analysis import AnalysisScreen

        self.app.push_screen(AnalysisScreen(self.playback.state, lambda: self.shown_period))

    @work
    async def action_summary(self) -> None:
        from spirits_tui.console.screens.market.summary import show_summary

        next_action = await show_summary(self.host, self.playback, self._can_fork)
        if next_action:
            await self.run_action(next_action)

    @work(group="dialog")
    async def action_share(self) -> None:
        sharing = await self.import_in_thread("spirits_tui.web.share.page")
        state = self.playback.state
        if state.finished:
            page = await asyncio.to_thread(sharing.replay_page, state)
        else:
            # In a thread, a run that is still being played would change as it was read.
            page = sharing.replay_page(state)
        self.save_as("Share this run as a web page", "replay.html", page)

    def action_remedies(self) -> None:
        if isinstance(self.playback, Player):
            self.run_worker(offer_remedies(self.host, self.playback))
