"""Draws a market: its status line, chart, table of seats, story lines and the seats' panes."""

from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Horizontal

from market.analysis.story.large_markets import colour_numbers, seats_with_panes
from market.play.cost import describe_seat_bill
from market.record.live import SeatView
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.market import captions
from spirits_tui.console.screens.market.games import screens_of
from spirits_tui.console.screens.market.panes import pane_grid, pane_rows
from spirits_tui.runtime.playback import LivePlayback, Playback, views_at
from widgets.colours import colours_of
from widgets.feed import MessageFeed
from widgets.footer import KeyFooter
from widgets.games import answer_words
from widgets.pane import SeatPane
from widgets.price_chart import ChartOptions
from widgets.status import StatusLine

FRAME_SECONDS = 0.1
STATUSES_BEFORE_ANY_QUESTION = ("ready", *captions.PREPARING_STATUSES)


class MarketView(SpiritsScreen[None]):
    """The part of `MarketScreen` that lays out the widgets and draws a playback in them.

    It draws the period at `cursor`, or follows the playback while `cursor` is `None`. The layout
    is switched with CSS classes, which are explained in spirits.tcss.
    """

    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self.playback = playback
        self.cursor: int | None = None
        self._chart_options = ChartOptions()
        self._footer_drawn_for: tuple[bool, bool, int] | None = None
        self._status = StatusLine()
        self._game_screens = screens_of(playback.state)
        self._overview = self._game_screens.overview(playback.state)
        self._feed = MessageFeed()
        self._wants_feed = True
        self._panes = [SeatPane(seat) for seat in seats_with_panes(playback.state)]

    @property
    def shown_period(self) -> int:
        """The last period whose price is shown. It is 0 before there is any."""
        return self.playback.cleared if self.cursor is None else self.cursor

    @property
    def focused_period(self) -> int:
        """The period whose replies are shown, which may still be waiting for its price."""
        return self.playback.period if self.cursor is None else self.cursor

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._overview
        if self._panes:
            yield self._panes_and_feed(self._panes)
        # A recording has two more keys, which take the place of two others in a narrow footer.
        left_out = ("left", "f") if self.playback.recording else ()
        yield KeyFooter(left_out_when_narrow=left_out)

    def _panes_and_feed(self, panes: list[SeatPane]) -> Horizontal:
        """Return the row under the overview. It takes its height from the panes."""
        grid = pane_grid(panes)
        row = Horizontal(grid, self._feed, id="below")
        row.styles.height = grid.styles.height
        row.styles.max_height = grid.styles.max_height
        grid.styles.height = "100%"
        return row

    def start_drawing(self) -> None:
        """Draw the first frame, and then redraw on a timer.

        With a timer, the cost of drawing does not grow with the rate at which models stream text.
        """
        self._arrange()
        self.redraw()
        self.set_interval(FRAME_SECONDS, self._redraw_if_visible)

    def on_resize(self) -> None:
        self._arrange()

    def _arrange(self) -> None:
        rows = pane_rows(len(self._panes))
        self._overview.arrange_for(self.app.size, rows, is_zoomed=self.has_class("-zoomed"))
        self.refresh_bindings()

    def _redraw_if_visible(self) -> None:
        if self.is_current:
            self.redraw()

    def redraw(self) -> None:
        """Bring every widget up to date with the playback and the cursor."""
        playback = self.playback
        state = playback.state
        shown_period = self.shown_period
        views = playback.views() if self.cursor is None else views_at(state, shown_period)

        self._status.show_run(
            state,
            self.focused_period,
            shown_period,
            playback.mode,
            captions.status_extras(playback, self.cursor),
            recorded=bool(playback.recording),
        )
        hint = captions.hint(playback, self.cursor, views.values())
        self._overview.show_period(shown_period, playback.cleared, self._chart_options, hint)
        self._draw_panes(views)
        self._draw_feed()

        # The footer is rebuilt only when the keys that can be used may have changed.
        footer_inputs = (playback.running, playback.done, shown_period)
        if footer_inputs != self._footer_drawn_for:
            self._footer_drawn_for = footer_inputs
            self.refresh_bindings()

    def _draw_panes(self, views: Mapping[int, SeatView]) -> None:
        state = self.playback.state
        all_unasked = all(view.status in STATUSES_BEFORE_ANY_QUESTION for view in views.values())
        self.set_class(all_unasked and not self.shown_period, "-unasked")

        titles = self._pane_titles(views)
        colour_by_seat = colour_numbers(state.settings_in(max(self.shown_period, 1)))
        for pane, title in zip(self._panes, titles, strict=True):
            bill = describe_seat_bill(state.seats[pane.number].bill)
            view = views[pane.number]
            summary = None
            if view.answered_period:
                summary = answer_words(state).summary(
                    state,
                    pane.number,
                    view.answered_period,
                    self.shown_period,
                    colours_of(self.app),
                )
            pane.show_seat(title, view, summary, bill, colour_by_seat[pane.number])

    def _draw_feed(self) -> None:
        # A replay's messages appear once its replies have been typed out.
        is_live = isinstance(self.playback, LivePlayback)
        self._feed.show_run(
            self.playback.state, self.focused_period if is_live else self.shown_period
        )
        self.set_class(self._wants_feed and self._feed.has_messages, "-feed")

    def _pane_titles(self, views: Mapping[int, SeatView]) -> list[str]:
        """Return a title for each pane. They are empty if one model has every seat."""
        state = self.playback.state
        period = self.focused_period
        titles = []
        for pane in self._panes:
            titles.append(captions.pane_title(state, pane.number, period, views[pane.number]))

        every_seat_has_a_pane = len(titles) == len(state.seats)
        if every_seat_has_a_pane and len(titles) > 1:
            first_model = state.settings.seat(1).short_name
            # The status line already names that model.
            if set(titles) == {first_model}:
                return [""] * len(titles)
        return titles

    async def replace_panes(self, seats: list[int]) -> None:
        """Show the panes of `seats` in place of the present ones."""
        # The timer may redraw during these awaits, and must not draw in a pane that is unmounted.
        self._panes = []
        await self.query_one("#below").remove()
        self._feed = MessageFeed()
        new_panes = [SeatPane(seat) for seat in seats]
        await self.mount(self._panes_and_feed(new_panes), after="#overview")
        self._panes = new_panes
        self._arrange()

    def action_toggle_chart(self, option: str) -> None:
        """Switch one field of `ChartOptions` on or off."""
        is_on = getattr(self._chart_options, option)
        self._chart_options = self._chart_options._replace(**{option: not is_on})
        self.redraw()

    def action_feed(self) -> None:
        """Hide the messages, which leaves their room to the panes, or show them again."""
        self._wants_feed = not self._wants_feed
        self.redraw()

    def action_scroll_feed(self, messages: int) -> None:
        self._feed.scroll_by(messages)
        self.redraw()

    def action_zoom(self) -> None:
        """Give the chart the whole screen, or take it back."""
        self.remove_class("-words")
        self.toggle_class("-zoomed")
        self._arrange()

    def action_words(self) -> None:
        """Give the panes the whole screen, or take it back."""
        self.remove_class("-zoomed")
        self.toggle_class("-words")
        self._arrange()

    def action_show_part(self, _name: str) -> None:
        """Show the part of the overview that has no room, in the place of another."""
        self._overview.swap()
        self.refresh_bindings()
