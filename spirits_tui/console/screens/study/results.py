"""The screen that shows a study's results."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from market.errors import InputError
from market.files import refuse_if_exists
from market.study.definition import Cell
from market.study.folder import Slot
from market.text import one_line, without_controls
from spirits_tui.console.screens.common.base import LONG_NOTICE_SECONDS, SpiritsScreen
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from spirits_tui.console.screens.study.outcomes import outcomes_of
from spirits_tui.console.screens.study.verify import ask_what_to_verify
from spirits_tui.runtime.packing import NEXT_STEP, write_package
from spirits_tui.runtime.study_progress import StudyProgress
from widgets.colours import colours_of
from widgets.footer import KeyFooter
from widgets.paths_chart import PathGroup, PathsChart

PAGE_MARGIN = 5
"""The width that the page's padding and scrollbar take from the tables."""


class ResultsScreen(SpiritsScreen[None]):
    """Shows each group's mean price and outcome at once, and then the study's tables."""

    ABOUT = (
        "The chart has each group's mean price, over its finished runs. Below it are the tables "
        "that `spirits study` prints."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("h", "report", "Report", tooltip="Save the figures, tables and methods as HTML"),
        Binding("p", "pack", "Pack", tooltip="Write a replication package of the study"),
        Binding("v", "verify", "Verify", tooltip="Check a replication package against its runs"),
        Binding("escape,r", "dismiss", "Back", tooltip="Return to the study's runs"),
    ]

    def __init__(self, progress: StudyProgress) -> None:
        super().__init__()
        self._progress = progress
        self._folder = progress.study_folder
        self._outcomes = outcomes_of(self._folder.study)
        self._chart = PathsChart(classes="box", id="mean-prices")
        self._headline = Static()
        self._tables = Static("Measuring the rest…")

    def compose(self) -> ComposeResult:
        name = without_controls(self._folder.study.outline.name)
        yield Static(Text.assemble(("Results", "bold"), f"   {name}"), classes="bar")
        yield VerticalScroll(self._chart, self._headline, self._tables, id="page")
        yield KeyFooter()

    def on_mount(self) -> None:
        colours = colours_of(self.app)
        cells = self._folder.study.cells
        started_slots: dict[Cell, list[Slot]] = {cell: [] for cell in cells}
        for slot in self._folder.slots:
            if slot.status != "waiting":
                started_slots[slot.cell].append(slot)

        # Each group gets a line on the chart, and a line of text that is also its legend.
        mean_paths = []
        headlines = []
        for number, (cell, slots) in enumerate(started_slots.items(), 1):
            colour = colours.seat(number)
            mean_paths.append(
                PathGroup(colour, [self._outcomes.charted(cell, _mean_prices(slots))])
            )
            legend = (f"━ {one_line(cell.name)}: ", colour)
            headlines.append(Text.assemble(legend, self._outcomes.of_group(cell, slots)))

        periods = max(cell.plan.settings.periods for cell in cells)
        # The axis reaches at least twice the fundamental, so that calm prices look calm.
        least_top = 2 * self._outcomes.charted_fundamental
        self._chart.border_title = self._outcomes.chart_title("Mean price")
        self._chart.show_paths(mean_paths, periods, least_top)
        self._headline.update(Text("\n").join([*headlines, Text()]))

    @work(group="report")
    async def action_report(self) -> None:
        self.show_notice("Drawing the report…", seconds=2)
        with self.errors_as_dialogs():
            html = await asyncio.to_thread(self._build_report)
            self.save_as("Save the report", "report.html", html, self._folder.root)

    def action_pack(self) -> None:
        root = self._folder.root.absolute()

        def start(typed_name: str) -> None:
            out = root.parent / Path(typed_name).expanduser()
            refuse_if_exists(out)
            self._pack(out)

        explanation = f"In {root.parent}, unless you give a path. End it in .zip for one file."
        name = Field("Name", f"{root.name}-package")
        self.app.push_screen(FormDialog("Write a replication package", explanation, [name], start))

    @work(group="pack")
    async def _pack(self, out: Path) -> None:
        self.show_notice("Packing…", seconds=LONG_NOTICE_SECONDS)
        with self.errors_as_dialogs():
            warnings: list[str] = []
            await asyncio.to_thread(write_package, [self._folder.root], out, warnings.append)
            notice = " ".join([f"Packed in {out}.", NEXT_STEP, *warnings])
            self.show_notice(notice, seconds=LONG_NOTICE_SECONDS)

    def action_verify(self) -> None:
        ask_what_to_verify(self, self._folder.root.absolute())

    def _build_report(self) -> str:
        # These are slow to import, so that is done here, in the thread.
        from market.report.page import build_report
        from market.study.results import measured_groups

        groups = measured_groups(self._folder)
        if not groups:
            raise InputError("No run has begun, so there is nothing to report.")
        results = self._progress.results
        cautions = [*results.failures, *results.warnings]
        html, _ = build_report(groups, self._folder.study.outline.name, cautions, pdf=False)
        return html

    @work(exclusive=True)
    async def on_resize(self) -> None:
        # Textual also sends this when the screen opens, which draws the tables for the first time.
        text = await asyncio.to_thread(self._format_tables, self.app.size.width - PAGE_MARGIN)
        self._tables.update(Text(text))

    def _format_tables(self, width: int) -> str:
        """Return the study's tables and notes as text that is at most `width` wide."""
        # This is slow to import, so that is done here, in the thread.
        from market.analysis.formats.writers import render

        results = self._progress.results
        paragraphs = [self._outcomes.measures_explained]
        for table in (*results.findings, results.outcomes):
            paragraphs.append(render(table, "table", width))
        paragraphs += results.failures
        paragraphs += results.warnings
        paragraphs.append(f"The runs are in {self._folder.root}")
        return without_controls("\n\n".join(paragraphs))


def _mean_prices(slots: Sequence[Slot]) -> list[float]:
    """Return each period's mean price over the finished runs."""
    paths = [slot.prices for slot in slots if slot.status == "finished"]
    return [fmean(period_prices) for period_prices in zip(*paths, strict=False)]
