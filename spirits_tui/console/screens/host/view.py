"""Draws a class: its QR code, its prices, its groups and the seats of the chosen group."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.widgets import Static

from market.classroom.shown_prices import is_quote, price_points
from market.classroom.views import ClassView, HostGroup
from spirits_tui.console.class_session import ClassSession
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.host import captions, rows
from spirits_tui.console.screens.host.games import LOOKS
from widgets.bars import BAR_SIGN
from widgets.chart import Chart
from widgets.chart_data import ChartData, Series, sample_evenly
from widgets.colours import colours_of
from widgets.footer import NARROW_BELOW, KeyFooter
from widgets.join_code import JoinCode, code_size
from widgets.live_table import LiveTable
from widgets.quotes import QUOTE_SIGN
from widgets.status import Status, StatusLine

REDRAW_SECONDS = 0.5
MAX_PATHS = 12
"""The chart is drawn in the loop that serves the phones, and each path holds that up a little."""
MAX_COLOURED_PATHS = 8
ROWS_AROUND_THE_PANELS = 3
TABLE_FRAME_ROWS = 3
MIN_TABLE_WIDTH = 43
MIN_GROUP_ROWS = 6


class ClassDisplay(SpiritsScreen[None]):
    """The part of `ClassScreen` that lays out the widgets and draws the class in them.

    The room may see it, so it names the fundamental and the other seats only once revealed.
    """

    def __init__(self, session: ClassSession) -> None:
        super().__init__()
        self.session = session
        self.view: ClassView | None = None
        """The class as it was last drawn. It is `None` while the class is opening."""
        self._footer_drawn_for: object = None
        self._layout_made_for: object = None
        self._status = StatusLine()
        self._code = JoinCode()
        self._chart = Chart(classes="box")
        self._seats = LiveTable(id="class-seats")
        self._groups = LiveTable(id="class-groups")
        self._hint = Static(id="class-hint")
        self._panels = Container(self._code, self._chart, self._seats, self._groups, id="class")

    def compose(self) -> ComposeResult:
        self._groups.border_title = "Groups"
        self._panels.visible = False
        yield self._status
        yield self._panels
        yield self._hint
        yield KeyFooter(left_out_when_narrow=("n", "x", "escape"))

    def start_drawing(self) -> None:
        self.redraw()
        self.set_interval(REDRAW_SECONDS, self.redraw)

    @property
    def chosen_group(self) -> HostGroup:
        assert self.view and self.view.host
        return self.view.host.groups[(self._groups.chosen or 1) - 1]

    @property
    def chosen_seat(self) -> int | None:
        """The seat under the cursor, but only while the table of seats has the focus."""
        return self._seats.chosen if self._seats.has_focus else None

    def on_data_table_row_highlighted(self) -> None:
        self.redraw()

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        """Bring every widget up to date with the class."""
        if not self.is_current:
            return
        colours = colours_of(self.app)
        hosting = self.session.hosting
        if hosting is None:
            parts = (("opening", f"bold {colours.warning}"), (self.session.preparation, ""))
            self._status.show(Status(captions.TITLE, parts))
            return
        is_first_frame = self.view is None
        view = self.view = hosting.host_view()
        if is_first_frame:
            self._panels.visible = True
            self._groups.focus()

        self._status.show(captions.status_of(view, colours))
        self._code.show(view.join_url)
        self._draw_tables(view)
        self._draw_chart(view)
        is_local = hosting.network.is_this_computer_only
        self._draw_hint(captions.hint(view, hosting.warnings(), is_local, colours))
        self._lay_out(view)

        # The footer is rebuilt only when the keys that can be used may have changed.
        has_stopped = any(group.status == "stopped" for group in view.groups)
        footer_inputs = (view.phase, view.paused, bool(view.joined), has_stopped, self.can_start)
        if footer_inputs != self._footer_drawn_for:
            self._footer_drawn_for = footer_inputs
            self.refresh_bindings()

    @property
    def can_start(self) -> bool:
        """Whether someone has joined a group that has not started."""
        hosting = self.session.hosting
        if not hosting or hosting.classroom.is_ended:
            return False
        return any(group.people and not group.run for group in hosting.classroom.groups)

    def _draw_hint(self, hint: Text) -> None:
        if hint != self._hint.content:
            self._hint.update(hint)

    def _draw_tables(self, view: ClassView) -> None:
        assert view.host
        colours = colours_of(self.app)
        if view.phase == "lobby":
            self._groups.show_rows(*rows.lobby_rows(view.host.groups, colours))
        else:
            self._groups.show_rows(*rows.group_rows(view, self._groups.size.width, colours))
        group = self.chosen_group
        self._seats.border_title = f"Group {group.number}"
        self._seats.show_rows(*rows.seat_rows(view, group, self._seats.size.width, colours))

    def _draw_chart(self, view: ClassView) -> None:
        """Draw the chosen group's price over those of the others, or of a sample of them."""
        colours = colours_of(self.app)
        chosen = view.groups[self.chosen_group.number - 1]
        others = [group for group in view.groups if price_points(group) and group is not chosen]
        drawn = sample_evenly(others, MAX_PATHS - 1)

        series = []
        if view.fundamentals:
            levels = tuple(enumerate(view.fundamentals, 1))
            series.append(Series(levels, colours.good, "level", labelled=True))
        for group in drawn:
            is_told_apart = len(view.groups) <= MAX_COLOURED_PATHS
            colour = colours.seat(group.number) if is_told_apart else colours.faint
            series.append(Series(price_points(group), colour))
        points = price_points(chosen)
        if points:
            series.append(Series(points, f"bold {colours.price}", "shaded line"))
        quotes = tuple(point for point in points if is_quote(chosen, point[0]))
        if quotes:
            series.append(Series(quotes, f"bold {colours.warning}", "marks", QUOTE_SIGN))

        top = LOOKS[view.game].least_top_price
        for line in series:
            top = max(top, *(price for _, price in line.points))
        periods = max(view.periods, 2)
        self._chart.show(ChartData(tuple(series), periods, 0, top, bars=tuple(chosen.volumes)))

        title = f"Price in group {chosen.number}"
        if len(drawn) < len(others):
            title += f", and {len(drawn)} of {len(others)} others"
        elif others:
            title += ", and the others"
        self._chart.border_title = title
        legend = ["dotted: the fundamental"] if view.fundamentals else []
        if quotes:
            legend.append(f"{QUOTE_SIGN} quote")
        if any(chosen.volumes):
            legend.append(f"{BAR_SIGN} volume")
        self._chart.border_subtitle = ", ".join(legend) or None

    def _lay_out(self, view: ClassView) -> None:
        """Share out the room. The code comes first in the lobby, and the prices afterwards."""
        width, height = self.app.size
        inputs = (width, height, view.phase, len(view.groups), self._seats.row_count)
        if inputs == self._layout_made_for:
            return
        self._layout_made_for = inputs
        rows_for_panels = height - ROWS_AROUND_THE_PANELS
        code_width, code_height = code_size(view.join_url)
        group_rows = len(view.groups) + TABLE_FRAME_ROWS

        is_lobby = view.phase == "lobby"
        has_room_for_code = width >= NARROW_BELOW and rows_for_panels > code_height + MIN_GROUP_ROWS
        shows_code_beside_chart = view.phase == "playing" and has_room_for_code
        if is_lobby:
            scale = min((width - MIN_TABLE_WIDTH) // code_width, rows_for_panels // code_height)
            columns = f"{min(max(scale, 1) * code_width + 2, width // 2 + 8)} 1fr"
            seat_rows = self._seats.row_count + TABLE_FRAME_ROWS
            grid_rows = f"{min(seat_rows, rows_for_panels // 2)} 1fr"
        else:
            columns = "1fr 48" if width >= NARROW_BELOW else "1fr 32"
            most_group_rows = rows_for_panels // 2
            if shows_code_beside_chart:
                columns = f"{code_width + 2} 1fr 36"
                most_group_rows = min(most_group_rows, rows_for_panels - code_height - 1)
            grid_rows = f"1fr {min(group_rows, most_group_rows)}"

        self.set_class(is_lobby, "-lobby")
        self.set_class(shows_code_beside_chart, "-code-beside")
        self._panels.set_styles(f"grid-columns: {columns}; grid-rows: {grid_rows};")
        # The tables fit their columns to the widths that this gives them.
        self.call_after_refresh(self.redraw)
