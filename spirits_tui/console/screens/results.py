"""A study's tables."""

import asyncio
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Footer, Static

from market.text import inert
from spirits_tui.console.screens.base import SpiritsScreen
from spirits_tui.runtime.study_progress import StudyProgress

PLAIN_WORDS = (
    "RD is how far the mean price lay above the fundamental, in fundamentals, and RDMAX the same "
    "for the peak. IQR is the spread of prices, and P_bubble the share of runs with a bubble."
)


class ResultsScreen(SpiritsScreen[None]):
    ABOUT = "The tables that `spirits study` prints. `spirits report FOLDER` adds figures."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,r", "dismiss", "Back", tooltip="Return to the study's runs")
    ]

    def __init__(self, progress: StudyProgress) -> None:
        super().__init__()
        self._progress = progress
        self._page = Static("Measuring…")

    def compose(self) -> ComposeResult:
        name = inert(self._progress.study_folder.study.outline.name)
        yield Static(Text.assemble(("Results", "bold"), f"   {name}"), classes="bar")
        yield VerticalScroll(self._page, id="page")
        yield Footer(show_command_palette=False)

    @work
    async def on_mount(self) -> None:
        self._page.update(Text(await asyncio.to_thread(self._text, self.app.size.width - 5)))

    def _text(self, width: int) -> str:
        from market.analysis.formats import render

        results = self._progress.results()
        tables = [render(table, "table", width) for table in (*results.findings, results.outcomes)]
        where = f"The runs are in {self._progress.study_folder.root}"
        return inert(
            "\n\n".join([PLAIN_WORDS, *tables, *results.failures, *results.warnings, where])
        )
