"""What the host's screen shows on top of itself: the code, the links, and the results."""

import os
import sys
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Static

from market.classroom.views import ClassView, Comparison, Standing
from market.text import one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.host.games import LOOKS, GameLook
from spirits_tui.web.server.hosting import Hosting
from widgets.colours import Colours, colours_of
from widgets.footer import NARROW_BELOW, KeyFooter
from widgets.join_code import JoinCode


class CodeScreen(SpiritsScreen[None]):
    """Gives the QR code the whole screen."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,c", "dismiss", "Back", tooltip="Return to the class")
    ]

    def __init__(self, url: str) -> None:
        super().__init__()
        self._code = JoinCode()
        self._code.show(url)

    def compose(self) -> ComposeResult:
        yield self._code
        yield KeyFooter()


async def show_links(app: App[None], hosting: Hosting) -> None:
    """Show the class's addresses, and open or copy the one that the host picks."""
    lines = [
        f"To join\n{' or '.join([hosting.join_url, *hosting.other_urls])}",
        f"The projector's page\n{hosting.projector_url}",
        f"The host's page, which controls the class, so keep it to yourself\n{hosting.host_url}",
        f"The run files, and the list of people and their results\n{hosting.classroom.folder}",
    ]
    # Without a desktop, a text browser could start in this very terminal, and stall the class.
    has_desktop = sys.platform == "darwin" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))
    verb = "Open" if has_desktop else "Copy"
    choices = [
        Choice("escape", "Close"),
        Choice("p", f"{verb} projector's"),
        Choice("h", f"{verb} host's"),
    ]
    key = await app.push_screen_wait(ChoiceDialog("Links", "\n\n".join(lines), choices))
    url = {"p": hosting.projector_url, "h": hosting.host_url}.get(key)
    if url and has_desktop:
        app.open_url(url)
    elif url:
        app.copy_to_clipboard(url)
        app.notify("Copied, if your terminal allows it.")


class ResultsScreen(SpiritsScreen[None]):
    """Shows the leaderboard, and the measures of the class's markets."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Other table", tooltip="Scroll the other table"),
        Binding("escape,d", "dismiss", "Back", tooltip="Return to the class"),
    ]

    def __init__(self, view: ClassView) -> None:
        super().__init__()
        self._look = LOOKS[view.game]
        self.ABOUT = self._look.about_results
        self._standings = view.leaderboard or []
        self._comparison = view.comparison or []

    def compose(self) -> ComposeResult:
        colours = colours_of(self.app)
        is_wide = self.app.size.width >= NARROW_BELOW
        standings = _leaderboard(self._standings, self._look, colours)
        leaderboard = VerticalScroll(Static(standings), classes="box")
        leaderboard.border_title = "Leaderboard"
        markets = _comparison(self._comparison, self._look, colours)
        comparison = VerticalScroll(Static(markets), classes="box")
        has_paper = any(row.source.startswith("paper") for row in self._comparison)
        comparison.border_title = "Beside the paper" if has_paper else "The markets"
        panels = Horizontal(leaderboard, comparison, id="class-results")
        panels.styles.layout = "horizontal" if is_wide else "vertical"
        yield panels
        yield KeyFooter()


def _leaderboard(standings: list[Standing], look: GameLook, colours: Colours) -> Table:
    table = _table(colours)
    table.add_column("", justify="right")
    table.add_column("name", ratio=1, no_wrap=True, overflow="ellipsis")
    table.add_column("group", justify="right")
    table.add_column(look.points, justify="right")
    table.add_column(look.remark_heading, no_wrap=True)
    for standing in standings:
        name = Text(one_line(standing.name), "" if standing.kind == "person" else colours.warning)
        points = format(standing.points, look.points_format)
        remark = look.remark(standing)
        table.add_row(str(standing.rank), name, str(standing.group), points, remark)
    return table


def _comparison(rows: list[Comparison], look: GameLook, colours: Colours) -> Table:
    """Put the class among any rows of the paper by its RD. Its single groups follow."""
    table = _table(colours)
    table.add_column("market", ratio=1, no_wrap=True, overflow="ellipsis")
    for heading in look.measures:
        table.add_column(heading, justify="right")
    styles = {"class": f"bold {colours.good}", "paper-people": "bold", "group": colours.muted}
    for row in sorted(rows, key=lambda row: (row.source == "group", -(row.rd or 0))):
        cells = [write(row) for write in look.measures.values()]
        table.add_row(Text(row.name), *cells, style=styles.get(row.source))
    return table


def _table(colours: Colours) -> Table:
    return Table(box=None, expand=True, pad_edge=False, header_style=colours.muted)
