"""The market screen's actions for playing, pausing and moving through the periods."""

from market.analysis.story.moments import moments_of
from spirits_tui.console.screens.market.view import MarketView
from spirits_tui.runtime.playback import Replay
from spirits_tui.runtime.player import Player
from widgets.chart import Chart


class MarketControls(MarketView):
    """The part of `MarketScreen` that moves the cursor and controls the playback.

    The two are independent: a market runs on while the cursor shows an earlier period.
    """

    def action_go_to(self, period: int) -> None:
        """Move the cursor to `period`, or to the nearest period that has a price."""
        playback = self.playback
        period = min(max(period, 1), len(playback.state.prices))
        is_the_live_period = period == playback.cleared == playback.period
        if is_the_live_period or period == 0:
            self.cursor = None
        else:
            self.cursor = period
        self.redraw()

    def on_chart_picked(self, event: Chart.Picked) -> None:
        self.action_go_to(event.period)

    def action_move(self, periods: int) -> None:
        """Move the cursor by some periods. Moving past the last price returns to the live view."""
        target = self.focused_period + periods
        if periods > 0 and target > len(self.playback.state.prices):
            self.action_live()
        else:
            self.action_go_to(target)

    def action_jump(self, direction: int) -> None:
        """Move the cursor to the chart's next mark (1), or to the one before (-1)."""
        state = self.playback.state
        marked_periods = [moment.period for moment in moments_of(state, len(state.prices))]
        later = [period for period in marked_periods if period > self.shown_period]
        earlier = [period for period in marked_periods if period < self.shown_period]
        if direction > 0 and later:
            self.action_go_to(later[0])
        elif direction < 0 and earlier:
            self.action_go_to(earlier[-1])
        else:
            self.show_notice("There is no mark that way. e runs until something happens.", 2)

    def action_end(self) -> None:
        """Show a replay's last period, or a live market's present one."""
        if isinstance(self.playback, Replay):
            self.action_go_to(len(self.playback.state.prices))
        else:
            self.action_live()

    def action_live(self) -> None:
        """Drop the cursor, so that the screen follows the playback again."""
        self.cursor = None
        self.redraw()

    def action_play(self) -> None:
        self._move_replay_to_cursor()
        self.playback.run_on()
        self.redraw()

    def action_pause(self) -> None:
        self.playback.toggle()
        self.redraw()

    def action_step(self) -> None:
        self._move_replay_to_cursor()
        self.playback.step()
        self.redraw()

    def action_next_mark(self) -> None:
        """Run until the chart gets another mark, and then pause."""
        self._move_replay_to_cursor()
        state = self.playback.state
        marks_so_far = len(moments_of(state, self.playback.cleared))
        self.playback.run_on(until=lambda cleared: len(moments_of(state, cleared)) > marks_so_far)
        self.redraw()

    def _move_replay_to_cursor(self) -> None:
        """Make a replay go on from the cursor. Without a cursor, one that has ended starts over."""
        if isinstance(self.playback, Player):
            return
        if self.cursor is not None or self.playback.done:
            self.playback.jump_to(self.cursor or 0)
            self.action_live()

    def action_pace(self, steps: int) -> None:
        """Play faster (1) or slower (-1), and say how fast that is."""
        self.playback.change_pace(steps)
        seconds = self.playback.pace
        notice = f"A period takes at least {seconds:g} s." if seconds else "Full speed."
        # Several presses in a row should leave only the last notice.
        self.app.clear_notifications()
        self.show_notice(notice, 1.5)
