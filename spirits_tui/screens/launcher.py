"""The first screen: a short list of markets."""

from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, OptionList, Static
from textual.widgets.option_list import Option

from backends.catalogue import resolve
from backends.local import build
from market.plan import Plan, load_plan
from spirits_tui.readiness import readiness, starter_preset
from spirits_tui.screens.base import SpiritsScreen
from widgets.colours import colours_of

OTHER_PRESETS = ("plumbing", "bubble", "rules")


class LauncherScreen(SpiritsScreen[None]):
    ABOUT = "Choose a market and press Enter. Starting one that shows a download size fetches its model first."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "start", "Start", priority=True, tooltip="Start the highlighted market"),
    ]

    def compose(self) -> ComposeResult:
        yield Static("[b]Machine Spirits[/b]   Watch language models trade.", classes="bar")
        yield OptionList(id="markets")
        yield Footer()

    def on_mount(self) -> None:
        self.query_one(OptionList).border_title = "Choose a market"
        self._list_markets()

    @work
    async def _list_markets(self) -> None:
        names = [starter_preset(await build.find_gpu()), *OTHER_PRESETS]
        markets = self.query_one(OptionList)
        for name in names:
            markets.add_options([Option(self._describe(name, load_plan(name)), id=name), None])
        markets.highlighted = 0 if build.is_installed() else names.index("bubble")

    def _describe(self, name: str, plan: Plan) -> Text:
        colours = colours_of(self.app)
        states = [readiness(resolve(model)) for model in plan.settings.models]
        words = ", ".join(state.words for state in states) or "ready"
        tone = colours.good if all(state.ready for state in states) else colours.warning
        lineup = f"{plan.settings.lineup}  " if plan.settings.models else ""
        return Text.assemble((f"{name}  ", "bold"), lineup, (words, tone), "\n", (plan.about, colours.muted))

    def action_start(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.spirits.start_market(load_plan(event.option_id))
