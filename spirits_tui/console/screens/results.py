"""A study's tables."""

import asyncio
from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from market.bubble import has_bubble
from market.errors import InputError
from market.study.cells import Cell
from market.text import counted, inert, one_line
from spirits_tui.console.screens.base import SpiritsScreen
from spirits_tui.runtime.study_progress import StudyProgress
from widgets.colours import colours_of
from widgets.footer import KeyLine
from widgets.paths_chart import PathGroup, PathsChart

PLAIN_WORDS = (
    "RD is how far the mean price lay above the fundamental, in fundamentals, and RDMAX the same "
    "for the peak. IQR is the spread of prices. T_peak counts the periods of a bubble's rise, and "
    "HALF those until it has halved. SPEC is the share of bubbles that grew faster than a rational "
    "one, and BIAS the share of seats whose forecasts were biased."
)


class ResultsScreen(SpiritsScreen[None]):
    ABOUT = (
        "The chart has each group's mean price, over its finished runs. Below it are the tables "
        "that `spirits study` prints."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("h", "report", "Report", tooltip="Save the figures, tables and methods as HTML"),
        Binding("escape,r", "dismiss", "Back", tooltip="Return to the study's runs"),
    ]

    def __init__(self, progress: StudyProgress) -> None:
        super().__init__()
        self._progress = progress
        self._chart = PathsChart(classes="box", id="mean-prices")
        self._headline = Static()
        self._page = Static("Measuring the rest…")

    def compose(self) -> ComposeResult:
        name = inert(self._progress.study_folder.study.outline.name)
        yield Static(Text.assemble(("Results", "bold"), f"   {name}"), classes="bar")
        yield VerticalScroll(self._chart, self._headline, self._page, id="page")
        yield KeyLine()

    def on_mount(self) -> None:
        colours = colours_of(self.app)
        cells = self._progress.study_folder.study.cells
        prices: dict[Cell, list[Sequence[float]]] = {cell: [] for cell in cells}
        for slot in self._progress.study_folder.slots:
            if slot.status == "finished":
                prices[slot.cell].append(slot.prices)
        means = []
        lines = []
        for number, (cell, paths) in enumerate(prices.items(), 1):
            colour = colours.seat(number)
            means.append(PathGroup(colour, [[fmean(each) for each in zip(*paths, strict=False)]]))
            name = (f"━ {one_line(cell.name)}: ", colour)
            lines.append(Text.assemble(name, _outcome(cell, paths)))
        settings = [cell.plan.settings for cell in cells]
        self._chart.border_title = "Mean price"
        self._chart.show_paths(
            means, max(market.periods for market in settings), 2 * settings[0].fundamentals[0]
        )
        self._headline.update(Text("\n").join([*lines, Text()]))

    @work(group="report")
    async def action_report(self) -> None:
        self.tell("Drawing the report…", 2)
        with self.complaining():
            page = await asyncio.to_thread(self._report)
            self.save_as("Save the report", "report.html", page, self._progress.study_folder.root)

    def _report(self) -> str:
        from market.report.page import build_report
        from market.study.results import measured_groups

        folder = self._progress.study_folder
        groups = measured_groups(folder)
        if not groups:
            raise InputError("No run has finished, so there is nothing to report.")
        cautions = [*self._progress.results.failures, *self._progress.results.warnings]
        page, _ = build_report(groups, folder.study.outline.name, cautions, pdf=False)
        return page

    @work(exclusive=True)
    async def on_resize(self) -> None:
        self._page.update(Text(await asyncio.to_thread(self._text, self.app.size.width - 5)))

    def _text(self, width: int) -> str:
        from market.analysis.formats import render

        results = self._progress.results
        tables = [render(table, "table", width) for table in (*results.findings, results.outcomes)]
        notes = [*results.failures, *results.warnings]
        where = f"The runs are in {self._progress.study_folder.root}"
        return inert("\n\n".join([PLAIN_WORDS, *tables, *notes, where]))


def _outcome(cell: Cell, paths: list[Sequence[float]]) -> str:
    """How many of a group's finished runs had a bubble."""
    settings = cell.plan.settings
    if not settings.base_economy.can_bubble or not paths:
        return f"{counted(len(paths), 'run')} finished"
    played = slice(cell.first_period - 1, None)
    bubbled = sum(has_bubble(prices[played], settings.fundamentals[played]) for prices in paths)
    return f"a bubble in {bubbled} of {counted(len(paths), 'run')}"
