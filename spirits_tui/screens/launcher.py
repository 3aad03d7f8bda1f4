"""The first screen: markets to start, and the way to the line-up editor and the library."""

import asyncio
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from backends.local import build
from backends.protocol import BackendError
from market.errors import InputError
from market.plan import Plan, load_plan, preset_names
from market.text import one_line
from spirits_tui.preferences import markets_dir
from spirits_tui.readiness import market_readiness, missing_downloads, starter_preset
from spirits_tui.screens.base import SpiritsScreen
from spirits_tui.screens.download import DownloadDialog
from spirits_tui.screens.editor import EditorScreen
from spirits_tui.screens.library import LibraryScreen
from spirits_tui.screens.prospect import confirm_start, describe_plan
from widgets.colours import colours_of

FIRST = ("plumbing", "bubble", "rules", "take-a-seat")


class LauncherScreen(SpiritsScreen[None]):
    ABOUT = "Choose a market and press Enter. Starting one that shows a download size fetches its model first."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start", priority=True, tooltip="Start the highlighted market"),
        Binding("e", "edit", "Edit line-up", tooltip="Change its seats and settings, and save it as your own"),
        Binding("d", "download", "Download", tooltip="Fetch its models now, for use without a network"),
        Binding("p", "library", "Past runs", tooltip="Replay, resume, fork or export an earlier run"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._plans: dict[str, Plan | str] = {}
        self._gpu = False
        self._list = OptionList(id="markets")
        self._details = Static()

    def compose(self) -> ComposeResult:
        yield Static("[b]Machine Spirits[/b]   Watch language models trade.", classes="bar")
        self._list.border_title = "Choose a market"
        yield Container(self._list, VerticalScroll(self._details, classes="box", can_focus=False), id="launcher")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._list_markets())

    def on_screen_resume(self) -> None:
        self._list_markets()

    @work(exclusive=True, group="list")
    async def _list_markets(self) -> None:
        gpu, was_on = await build.find_gpu(), self._list.highlighted
        self._gpu = gpu is not None
        saved = {f"{path.stem} (yours)": path for path in sorted(markets_dir().glob("*.toml"))}
        names = [
            starter_preset(gpu),
            *FIRST,
            *saved,
            *(n for n in preset_names() if n.startswith(("paper", "current"))),
        ]
        options = []
        for name in names:
            try:
                self._plans[name] = plan = load_plan(saved.get(name, name))
                ready, words = market_readiness(plan.settings)
            except (InputError, BackendError) as error:
                self._plans[name], ready, words = str(error), False, "cannot be read"
            colours = colours_of(self.app)
            line = Text.assemble(
                (f"{one_line(name):<21} ", "bold"), (words, colours.good if ready else colours.warning)
            )
            options.append(Option(line, id=name))
        self._list.set_options(options)
        self._list.highlighted = was_on if was_on is not None else 0 if build.is_installed() else names.index("bubble")
        self._describe()

    @property
    def _chosen(self) -> Plan | str:
        option = self._list.highlighted_option
        return self._plans[option.id] if option and option.id else ""

    def on_option_list_option_highlighted(self) -> None:
        self._describe()

    @work(exclusive=True, group="details")
    async def _describe(self) -> None:
        plan, colours = self._chosen, colours_of(self.app)
        if isinstance(plan, str):
            self._details.update(Text(one_line(plan), colours.bad))
        else:
            self._details.update(await asyncio.to_thread(describe_plan, plan, self._gpu, colours))

    def on_option_list_option_selected(self) -> None:
        self.action_start()

    def action_start(self) -> None:
        if isinstance(plan := self._chosen, Plan):
            self.run_worker(confirm_start(self.spirits, plan))

    def action_edit(self) -> None:
        if isinstance(plan := self._chosen, Plan):
            self.app.push_screen(EditorScreen(plan, self._gpu))

    def action_download(self) -> None:
        if isinstance(plan := self._chosen, Plan) and (missing := missing_downloads(plan.settings.models)):
            self.app.push_screen(DownloadDialog(missing))
        else:
            self.tell("This market has nothing to download.")

    def action_library(self) -> None:
        self.app.push_screen(LibraryScreen())
