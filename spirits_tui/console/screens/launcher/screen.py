"""The first screen, which says what the experiment is and lists what there is to do."""

import asyncio
import inspect
from collections.abc import Callable
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Static
from textual.widgets.option_list import Option

from backends.local import build
from backends.protocol import BackendError
from market.errors import InputError
from market.settings.plan import Plan
from market.text import one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.download import DownloadDialog
from spirits_tui.console.screens.launcher.item import Item, Sections
from spirits_tui.console.screens.launcher.menu import PAST_RUNS_TITLE, Menu
from spirits_tui.runtime.readiness import missing_downloads
from widgets.colours import colours_of
from widgets.footer import KeyFooter
from widgets.lists import MenuList
from widgets.preview import Preview, PreviewContent

HEADING = "[b]MACHINE SPIRITS[/b]"
EXPERIMENT = (
    "Six AIs guess a stock's next price, and their average guess sets the price.\n"
    "Will they find what the stock is worth, or blow a bubble?"
)
BUILD_CHECK_SECONDS = 1.0
BUILD_NOTICE_SECONDS = 15
ROWS_AROUND_THE_LIST = 5


class LauncherScreen(SpiritsScreen[None]):
    """A list of things to start, beside a preview of the one that is highlighted."""

    ABOUT = "Choose with the arrow keys, and press Enter. The chart previews what is highlighted."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start", tooltip="Start what is highlighted"),
        Binding("e", "edit", "Edit", tooltip="Change the market's seats and settings"),
        Binding("h", "host", "Host", tooltip="Open this market to a class, with people in seats"),
        Binding("d", "download", "Download", tooltip="Fetch its models, for use without a network"),
        Binding("p", "library", "Past runs", tooltip="Replay, resume, fork or export a run"),
        Binding("escape", "back", "Back", tooltip="Return to the first list"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._menu: Menu | None = None
        self._open_submenu: Item | None = None
        """The item whose submenu is shown, or `None` while the main list is."""
        self._items: list[Item | None] = []
        """The item in each row of the list. A heading's row has `None`."""
        self._top_bar = Static(HEADING, classes="bar")
        self._introduction = Static(EXPERIMENT, id="experiment")
        self._list = MenuList(id="menu")
        self._preview = Preview()

    def compose(self) -> ComposeResult:
        yield self._top_bar
        yield self._introduction
        yield Horizontal(self._list, self._preview, id="launcher")
        yield KeyFooter()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._fill_list())
        self._show_build_progress()

    def on_screen_resume(self) -> None:
        # This also fires when the screen first opens. Another screen may have added a run or a
        # saved market since, or downloaded a model.
        self._fill_list()

    @work(group="build")
    async def _show_build_progress(self) -> None:
        """If llama.cpp is being built, show its progress in the top bar until the build ends."""
        share = build.progress()
        if share is None:
            return
        while share is not None:
            progress = f"Building llama.cpp: {share:.0%}. Only live models wait."
            self._top_bar.update(f"{HEADING}   {progress}")
            await asyncio.sleep(BUILD_CHECK_SECONDS)
            share = build.progress()

        self._top_bar.update(HEADING)
        if build.is_installed():
            self.show_notice("llama.cpp is built: local models can play.", BUILD_NOTICE_SECONDS)
        else:
            self.show_notice(build.failure(), BUILD_NOTICE_SECONDS)
        self._fill_list()

    @work(exclusive=True, group="list")
    async def _fill_list(self, highlight: Item | None = None) -> None:
        """Build the list anew, and highlight `highlight` or else the item that was highlighted."""
        self._menu = Menu(self.host, await build.find_gpu())
        make_sections: Callable[[], Sections] = self._menu.main_sections
        if self._open_submenu and self._open_submenu.submenu:
            make_sections = self._open_submenu.submenu
        sections = await asyncio.to_thread(make_sections)

        # The highlight is read only now, since the user may have moved it during the wait.
        highlight = highlight or self._chosen
        self._show_sections(sections)
        self._list.highlighted = self._row_to_highlight(highlight)
        self.on_option_list_option_highlighted()

    def _show_sections(self, sections: Sections) -> None:
        sections = {heading: items for heading, items in sections.items() if items}
        # Each section takes a row for its heading, and a blank row if the terminal has room.
        rows = sum(len(items) + 1 for items in sections.values())
        spare_rows = self.app.size.height - ROWS_AROUND_THE_LIST - rows
        has_room_for_gaps = spare_rows >= len(sections)
        title = self._open_submenu.title if self._open_submenu else None

        options: list[Option] = []
        self._items = []
        for heading, items in sections.items():
            heading_text = Text(heading.upper(), f"bold {colours_of(self.app).muted}")
            if options and has_room_for_gaps:
                heading_text = Text.assemble("\n", heading_text)
            if title is None and spare_rows < 1:
                # The main list has no title, so its first heading can save a row in the border.
                title = heading.upper()
            else:
                options.append(Option(heading_text, disabled=True))
                self._items.append(None)
            for item in items:
                options.append(self._option_for(item))
                self._items.append(item)
        self._list.border_title = title
        self._list.set_options(options)
        own_introduction = self._open_submenu.introduction if self._open_submenu else ""
        self._introduction.update(own_introduction or EXPERIMENT)

    def _row_to_highlight(self, wanted: Item | None) -> int:
        """Return the row of the item with the title of `wanted`, or else the default row."""
        titles = [item.title if item else None for item in self._items]
        if wanted and wanted.title in titles:
            return titles.index(wanted.title)
        # If there is no run to continue, "Past runs" is skipped, so that Enter starts a market.
        return next(row for row, title in enumerate(titles) if title not in (None, PAST_RUNS_TITLE))

    def _option_for(self, item: Item) -> Option:
        """Return the item's row: its title at the left, and its status at the right."""
        colours = colours_of(self.app)
        status_colour = colours.good if item.status.ready else colours.warning
        status = Text(_shorten_status(item.status.words), status_colour)
        row = Table.grid(expand=True, padding=(0, 0, 0, 1), pad_edge=True)
        row.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        row.add_column(justify="right", no_wrap=True, max_width=14)
        row.add_row(Text(one_line(item.title)), status)
        return Option(row)

    @property
    def _chosen(self) -> Item | None:
        """The item that is highlighted."""
        if self._list.highlighted is None:
            return None
        return self._items[self._list.highlighted]

    @property
    def _chosen_plan(self) -> Plan | None:
        return self._chosen.plan if self._chosen else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        plan = self._chosen_plan
        if action == "download":
            return bool(plan and missing_downloads(plan.settings.models))
        if action == "edit":
            # The editor would show a participant the other seats, and it has a row for each seat.
            return bool(plan and not plan.settings.human_seat and not plan.settings.is_large)
        if action == "host":
            return plan is not None
        if action == "back":
            return self._open_submenu is not None
        return True

    def on_option_list_option_highlighted(self) -> None:
        self.refresh_bindings()
        self._show_preview()

    @work(exclusive=True, group="preview")
    async def _show_preview(self) -> None:
        item = self._chosen
        if not item:
            return
        colours = colours_of(self.app)
        try:
            preview = await asyncio.to_thread(item.make_preview, colours)
        except (InputError, BackendError) as error:
            preview = PreviewContent(item.title, Text(one_line(str(error)), colours.bad))
        self._preview.show(preview)

    def on_option_list_option_selected(self) -> None:
        self.action_start()

    @work
    async def action_start(self) -> None:
        item = self._chosen
        if not item:
            return
        if item.submenu:
            self._open_submenu = item
            self._fill_list()
        elif item.start:
            with self.errors_as_dialogs():
                # An item that asks a question first has an async `start`.
                result = item.start()
                if inspect.isawaitable(result):
                    await result

    def action_back(self) -> None:
        came_from = self._open_submenu
        self._open_submenu = None
        self._fill_list(highlight=came_from)

    def action_edit(self) -> None:
        if self._menu and self._chosen_plan:
            self._menu.open_editor(self._chosen_plan)

    @work
    async def action_host(self) -> None:
        if self._menu and self._chosen_plan:
            with self.errors_as_dialogs():
                await self._menu.host_market(self._chosen_plan)

    def action_download(self) -> None:
        if self._chosen_plan:
            missing = missing_downloads(self._chosen_plan.settings.models)
            self.app.push_screen(DownloadDialog(missing))

    def action_library(self) -> None:
        # The key may come before `self._menu` is built, and the library needs no GPU.
        Menu(self.host, gpu=None).open_library()


def _shorten_status(status: str) -> str:
    """Cut a status down to fit the list: `download 2.5 GB, too big ...` gives `2.5 GB`."""
    first_part = status.removeprefix("download ").partition(",")[0]
    # A missing key reads like `needs OPENAI_API_KEY`.
    return "needs a key" if first_part.endswith("_KEY") else first_part
