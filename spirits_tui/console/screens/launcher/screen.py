"""The first screen: what the experiment is, and what there is to do."""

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
from market.text import one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
from spirits_tui.console.screens.common.download import DownloadDialog
from spirits_tui.console.screens.launcher.menu import Item, Menu, Sections
from spirits_tui.runtime.readiness import missing_downloads
from widgets.colours import colours_of
from widgets.footer import KeyLine
from widgets.lists import MenuList
from widgets.preview import Glimpse, Preview

HEADING = "[b]MACHINE SPIRITS[/b]"
EXPERIMENT = (
    "Six AIs guess a stock's next price, and their average guess sets the price.\n"
    "Will they find what the stock is worth, or blow a bubble?"
)
BUILD_CHECK_SECONDS = 1.0


class LauncherScreen(SpiritsScreen[None]):
    ABOUT = "Choose with the arrow keys, and press Enter. The chart previews what is highlighted."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start", tooltip="Start what is highlighted"),
        Binding("e", "edit", "Edit", tooltip="Change the market's seats and settings"),
        Binding("d", "download", "Download", tooltip="Fetch its models, for use without a network"),
        Binding("p", "library", "Past runs", tooltip="Replay, resume, fork or export a run"),
        Binding("escape", "back", "Back", tooltip="Return to the first list"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._menu: Menu | None = None
        self._submenu: Item | None = None
        self._items: list[Item | None] = []
        self._bar = Static(HEADING, classes="bar")
        self._list = MenuList(id="menu")
        self._preview = Preview()

    def compose(self) -> ComposeResult:
        yield self._bar
        yield Static(EXPERIMENT, id="experiment")
        yield Horizontal(self._list, self._preview, id="launcher")
        yield KeyLine()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._fill())
        self._follow_build()

    def on_screen_resume(self) -> None:
        self._fill()

    @work(group="build")
    async def _follow_build(self) -> None:
        if build.progress() is None:
            return
        while (share := build.progress()) is not None:
            self._bar.update(f"{HEADING}   Building llama.cpp: {share:.0%}. Only live models wait.")
            await asyncio.sleep(BUILD_CHECK_SECONDS)
        self._bar.update(HEADING)
        built = "llama.cpp is built: local models can play."
        self.tell(built if build.is_installed() else build.failure(), 15)
        self._fill()

    @work(exclusive=True, group="list")
    async def _fill(self, highlight: Item | None = None) -> None:
        self._menu = Menu(self.spirits, await build.find_gpu())
        sections: Callable[[], Sections] = self._menu.first
        if self._submenu and self._submenu.submenu:
            sections = self._submenu.submenu
        found = await asyncio.to_thread(sections)
        highlight = highlight or self._chosen  # only now: the user may have moved meanwhile
        rows = sum(len(items) + 2 for items in found.values() if items)
        spaced = rows <= self.app.size.height - 5
        options: list[Option] = []
        self._items = []
        for heading, items in found.items():
            if items:
                title = Text(heading.upper(), f"bold {colours_of(self.app).muted}")
                if options and spaced:
                    title = Text.assemble("\n", title)
                options += [Option(title, disabled=True), *map(self._option, items)]
                self._items += [None, *items]
        self._list.border_title = self._submenu.title if self._submenu else None
        self._list.set_options(options)
        titles = [item.title if item else None for item in self._items]
        first = 3 if titles[1] == "Past runs" else 1
        known = highlight and highlight.title in titles
        self._list.highlighted = titles.index(highlight.title) if highlight and known else first
        self.on_option_list_option_highlighted()

    def _option(self, item: Item) -> Option:
        colours = colours_of(self.app)
        row = Table.grid(expand=True, padding=(0, 0, 0, 1), pad_edge=True)
        row.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
        row.add_column(justify="right", no_wrap=True, max_width=14)
        words = item.state.words.removeprefix("download ").partition(",")[0]
        words = "needs a key" if words.endswith("_KEY") else words
        tone = colours.good if item.state.ready else colours.warning
        row.add_row(Text(one_line(item.title)), Text(words, tone))
        return Option(row)

    @property
    def _chosen(self) -> Item | None:
        return None if self._list.highlighted is None else self._items[self._list.highlighted]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        plan = self._chosen.plan if self._chosen else None
        if action == "download":
            return bool(plan and missing_downloads(plan.settings.models))
        if action == "edit":
            return bool(plan and not plan.settings.human_seat and not plan.settings.is_large)
        return action != "back" or self._submenu is not None

    def on_option_list_option_highlighted(self) -> None:
        self.refresh_bindings()
        self._show_preview()

    @work(exclusive=True, group="preview")
    async def _show_preview(self) -> None:
        if item := self._chosen:
            colours = colours_of(self.app)
            try:
                self._preview.show(await asyncio.to_thread(item.glimpse, colours))
            except (InputError, BackendError) as error:
                self._preview.show(Glimpse(item.title, Text(one_line(str(error)), colours.bad)))

    def on_option_list_option_selected(self) -> None:
        self.action_start()

    @work
    async def action_start(self) -> None:
        item = self._chosen
        if item and item.submenu:
            self._submenu = item
            self._fill()
        elif item and item.start:
            with self.complaining():
                if inspect.isawaitable(started := item.start()):
                    await started

    def action_back(self) -> None:
        came_from = self._submenu
        self._submenu = None
        self._fill(came_from)

    def action_edit(self) -> None:
        if self._menu and self._chosen and self._chosen.plan:
            self._menu.edit(self._chosen.plan)

    def action_download(self) -> None:
        if self._chosen and self._chosen.plan:
            missing = missing_downloads(self._chosen.plan.settings.models)
            self.app.push_screen(DownloadDialog(missing))

    def action_library(self) -> None:
        Menu(self.spirits, None).library()
