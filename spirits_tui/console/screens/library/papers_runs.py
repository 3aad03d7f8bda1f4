"""The screens that list the runs that the paper's authors published."""

import asyncio
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType

from market.analysis.story.facts import bubbles_of
from market.data.importing import authors
from market.data.importing.options import ImportOptions
from market.data.sources import load_states
from market.record.state import RunState
from market.record.treatment import full_name
from market.text import counted, one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog
from spirits_tui.console.screens.library.run_list import Row, RunListScreen
from spirits_tui.console.screens.market.screen import MarketScreen
from spirits_tui.runtime import datasets
from spirits_tui.runtime.playback import Replay
from widgets.colours import colours_of
from widgets.preview import PreviewContent

DOWNLOAD_NOTICE = (
    "They are Maxime Saxena's, at github.com/MaxSax88/Market_Simulations, which states no "
    "licence. The download is 0.7 MB, and is checked against its hashes."
)
NO_REPLIES_NOTICE = "The authors published prices and forecasts, but not what their models wrote."
MIN_NAME_WIDTH = 44


async def fetch_if_agreed(app: Host) -> Path | None:
    """Return the path of the paper's runs, or `None` if the user declines to download them."""
    if not datasets.is_fetched():
        choices = [Choice("y", "Download"), Choice("escape", "Not now")]
        dialog = ChoiceDialog("Download the paper's runs?", DOWNLOAD_NOTICE, choices)
        if await app.push_screen_wait(dialog) != "y":
            return None
        app.notify("Downloading…")
    return await asyncio.to_thread(datasets.fetch, authors.NAME)


async def open_papers_runs(app: Host) -> None:
    path = await fetch_if_agreed(app)
    if path:
        app.push_screen(PapersRunsScreen(path))


class LineUp(NamedTuple):
    """The runs that the authors played with one line-up of models."""

    name: str
    runs: list[RunState]


class PapersRunsScreen(RunListScreen[LineUp]):
    """Lists the paper's line-ups. Enter lists the runs of one."""

    NOUN = "line-up"
    ABOUT = f"{NO_REPLIES_NOTICE} The chart shows a line-up's first run, and Enter lists them all."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Its runs", tooltip="List the runs of this line-up")
    ]

    def __init__(self, path: Path) -> None:
        super().__init__("The paper's runs")
        self._path = path
        self._name_width = MIN_NAME_WIDTH

    def read_entries(self) -> Iterator[LineUp]:
        runs_by_name = defaultdict(list)
        for run in load_states([self._path], ImportOptions(), lambda warning: None):
            runs_by_name[full_name(run)].append(run)
        for name, runs in runs_by_name.items():
            yield LineUp(name, runs)

    def column_widths(self, spare_width: int) -> dict[str, int]:
        self._name_width = MIN_NAME_WIDTH + spare_width // 2
        return {"models": self._name_width, "runs": 4, "bubbled": 7}

    def row_for(self, entry: LineUp) -> Row:
        name_lines = textwrap.wrap(one_line(entry.name), self._name_width)
        runs_with_bubble = sum(bool(bubbles_of(run)) for run in entry.runs)
        bubble_colour = colours_of(self.app).bad if runs_with_bubble else ""
        cells = [
            Text("\n".join(name_lines)),
            Text(str(len(entry.runs)), justify="right"),
            Text(str(runs_with_bubble), bubble_colour, justify="right"),
        ]
        first_run = entry.runs[0]
        preview = _preview_of(first_run, f"Run {first_run.id} of {entry.name}")
        return Row(cells, preview, keywords=entry.name, height=len(name_lines))

    def open_entry(self, entry: LineUp) -> None:
        self.app.push_screen(LineUpScreen(entry))


class LineUpScreen(RunListScreen[RunState]):
    """Lists the runs of one of the paper's line-ups. Enter replays one."""

    ABOUT = NO_REPLIES_NOTICE

    def __init__(self, line_up: LineUp) -> None:
        super().__init__(line_up.name)
        self._runs = line_up.runs

    def read_entries(self) -> Iterator[RunState]:
        return iter(self._runs)

    def column_widths(self, spare_width: int) -> dict[str, int]:
        return {"run": 4, "peak": 7, "outcome": 9}

    def row_for(self, entry: RunState) -> Row:
        colours = colours_of(self.app)
        bubble_count = len(bubbles_of(entry))
        if bubble_count:
            outcome = Text(counted(bubble_count, "bubble"), colours.bad)
        else:
            outcome = Text("no bubble")
        cells = [
            Text(one_line(entry.id), colours.muted, justify="right"),
            Text(f"{max(entry.prices):.2f}", justify="right"),
            outcome,
        ]
        return Row(cells, _preview_of(entry, f"Run {entry.id}"))

    def open_entry(self, entry: RunState) -> None:
        self.app.push_screen(MarketScreen(Replay(entry, None), from_a_list=True))


def _preview_of(run: RunState, title: str) -> PreviewContent:
    return PreviewContent(title, Text(), run.prices, run.settings.fundamentals)
