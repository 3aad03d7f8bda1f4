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

from market.analysis.groups.unknown_words import causes
from market.analysis.measures.bubbles import bubble_in
from market.analysis.measures.unknowns import Readings
from market.errors import InputError
from market.study.cells import Cell
from market.study.folder import Slot
from market.text import counted, inert, one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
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
        begun: dict[Cell, list[Slot]] = {cell: [] for cell in cells}
        for slot in self._progress.study_folder.slots:
            if slot.status != "waiting":
                begun[slot.cell].append(slot)
        means = []
        lines = []
        for number, (cell, slots) in enumerate(begun.items(), 1):
            paths = [slot.prices for slot in slots if slot.status == "finished"]
            colour = colours.seat(number)
            means.append(PathGroup(colour, [[fmean(each) for each in zip(*paths, strict=False)]]))
            name = (f"━ {one_line(cell.name)}: ", colour)
            lines.append(Text.assemble(name, _outcome(cell, slots)))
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
            raise InputError("No run has begun, so there is nothing to report.")
        cautions = [*self._progress.results.failures, *self._progress.results.warnings]
        page, _ = build_report(groups, folder.study.outline.name, cautions, pdf=False)
        return page

    @work(exclusive=True)
    async def on_resize(self) -> None:
        self._page.update(Text(await asyncio.to_thread(self._text, self.app.size.width - 5)))

    def _text(self, width: int) -> str:
        from market.analysis.formats.writers import render

        results = self._progress.results
        tables = [render(table, "table", width) for table in (*results.findings, results.outcomes)]
        notes = [*results.failures, *results.warnings]
        where = f"The runs are in {self._progress.study_folder.root}"
        return inert("\n\n".join([PLAIN_WORDS, *tables, *notes, where]))


def _outcome(cell: Cell, slots: Sequence[Slot]) -> str:
    """How many of a group's runs had a bubble, and how many leave that undecided."""
    bubbles = Readings.of(
        bubble_in(cell.plan.settings, slot.prices, cell.first_period) for slot in slots
    )
    if not bubbles.is_measurable:
        finished = len([slot for slot in slots if slot.status == "finished"])
        why = f", and {causes(bubbles)}" if bubbles.undecided else ""
        return f"{counted(finished, 'run')} finished{why}"
    words = f"a bubble in {bubbles.values.count(1)} of {counted(len(slots), 'run')}"
    if bubbles.undecided:
        words += f", and {len(bubbles.undecided)} undecided, as {causes(bubbles)}"
    return words
