"""The first screen: markets to start, and the way to the line-up editor and the library."""

import asyncio
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from backends.home import recordings_dir
from backends.local import build
from backends.protocol import BackendError
from market.errors import InputError
from market.record.recordings import Recording, recordings
from market.record.runfile import read_run
from market.settings.plan import Plan, load_plan, preset_names
from market.text import one_line
from spirits_tui.console.playback import Replay
from spirits_tui.console.screens.base import SpiritsScreen
from spirits_tui.console.screens.download import DownloadDialog
from spirits_tui.console.screens.editor import EditorScreen
from spirits_tui.console.screens.library import LibraryScreen
from spirits_tui.console.screens.market_preview import (
    confirm_start,
    describe_plan,
    describe_recording,
)
from spirits_tui.runtime.preferences import markets_dir
from spirits_tui.runtime.readiness import market_readiness, missing_downloads, starter_presets
from widgets.colours import colours_of

FIRST = ("bubble", "rules", "take-a-seat")
HEADING = "[b]Machine Spirits[/b]   Watch language models trade."
BUILD_CHECK_SECONDS = 1.0

Offer = Plan | Recording | str
"""A market to play, a run to replay, or why a market file cannot be read."""


class LauncherScreen(SpiritsScreen[None]):
    ABOUT = (
        "Choose a market and press Enter. Starting one that shows a download size fetches its "
        "model first."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start", priority=True, tooltip="Start the highlighted market"),
        Binding(
            "e",
            "edit",
            "Edit line-up",
            tooltip="Change its seats and settings, and save it as your own",
        ),
        Binding(
            "d", "download", "Download", tooltip="Fetch its models now, for use without a network"
        ),
        Binding(
            "p", "library", "Past runs", tooltip="Replay, resume, fork or export an earlier run"
        ),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._offers: dict[str, Offer] = {}
        self._bar = Static(HEADING, classes="bar")
        self._gpu = False
        self._list = OptionList(id="markets")
        self._details = Static()

    def compose(self) -> ComposeResult:
        yield self._bar
        self._list.border_title = "Choose a market"
        yield Container(
            self._list, VerticalScroll(self._details, classes="box", can_focus=False), id="launcher"
        )
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self._list_markets())
        self._follow_build()

    @work(group="build")
    async def _follow_build(self) -> None:
        if build.progress() is None:
            return
        while (share := build.progress()) is not None:
            self._bar.update(f"{HEADING}   [b]Building llama.cpp: {share:.0%}[/b]")
            await asyncio.sleep(BUILD_CHECK_SECONDS)
        self._bar.update(HEADING)
        self.tell(
            "llama.cpp is built: local models can play."
            if build.is_installed()
            else build.failure(),
            15,
        )
        self._list_markets()

    def on_screen_resume(self) -> None:
        self._list_markets()

    @work(exclusive=True, group="list")
    async def _list_markets(self) -> None:
        gpu = await build.find_gpu()
        self._gpu = gpu is not None
        was_on = self._list.highlighted_option
        saved = {f"{path.stem} (yours)": path for path in sorted(markets_dir().glob("*.toml"))}
        later = [name for name in preset_names() if name.startswith(("paper", "current"))]
        starters = starter_presets(gpu)
        self._list.set_options(
            [
                *(self._market_option(name, name) for name in starters),
                *(
                    self._option(name, each, True, "recorded")
                    for name, each in recordings().items()
                ),
                *(
                    self._market_option(name, saved.get(name, name))
                    for name in (*FIRST, *saved, *later, "plumbing")
                ),
            ]
        )
        names = [option.id for option in self._list.options]
        first = starters[0] if build.is_installed() else next(iter(recordings()))
        self._list.highlighted = names.index(was_on.id if was_on and was_on.id in names else first)
        self._describe()

    def _market_option(self, name: str, source: str | Path) -> Option:
        try:
            plan = load_plan(source)
            return self._option(name, plan, *market_readiness(plan.settings))
        except (InputError, BackendError) as error:
            return self._option(name, str(error), False, "cannot be read")

    def _option(self, name: str, offer: Offer, ready: bool, words: str) -> Option:
        self._offers[name] = offer
        colours = colours_of(self.app)
        state = (words, colours.good if ready else colours.warning)
        return Option(Text.assemble((f"{one_line(name):<21} ", "bold"), state), id=name)

    @property
    def _chosen(self) -> Offer:
        option = self._list.highlighted_option
        return self._offers[option.id] if option and option.id else ""

    def on_option_list_option_highlighted(self) -> None:
        self._describe()

    @work(exclusive=True, group="details")
    async def _describe(self) -> None:
        plan = self._chosen
        colours = colours_of(self.app)
        if isinstance(plan, str):
            self._details.update(Text(one_line(plan), colours.bad))
        elif isinstance(plan, Recording):
            self._details.update(describe_recording(plan, colours))
        else:
            self._details.update(await asyncio.to_thread(describe_plan, plan, self._gpu, colours))

    def on_option_list_option_selected(self) -> None:
        self.action_start()

    def action_start(self) -> None:
        if isinstance(plan := self._chosen, Plan):
            self.run_worker(confirm_start(self.spirits, plan))
        elif isinstance(plan, Recording):
            try:
                path = plan.unpack(recordings_dir())
                self.spirits.open(Replay(read_run(path), path))
            except InputError as error:
                self.spirits.complain(error)

    def action_edit(self) -> None:
        if isinstance(plan := self._chosen, Plan):
            self.app.push_screen(EditorScreen(plan, self._gpu))

    def action_download(self) -> None:
        if isinstance(plan := self._chosen, Plan) and (
            missing := missing_downloads(plan.settings.models)
        ):
            self.app.push_screen(DownloadDialog(missing))
        else:
            self.tell("This market has nothing to download.")

    def action_library(self) -> None:
        self.app.push_screen(LibraryScreen())
