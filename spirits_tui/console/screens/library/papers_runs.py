"""The runs that the paper's authors published."""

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
from widgets.preview import Glimpse

QUESTION = (
    "They are Maxime Saxena's, at github.com/MaxSax88/Market_Simulations, which states no "
    "licence. The download is 0.7 MB, and is checked against its hashes."
)
NO_WORDS = "The authors published prices and forecasts, but not what their models wrote."


async def fetch_if_agreed(app: Host) -> Path | None:
    if not datasets.is_fetched():
        choices = [Choice("y", "Download"), Choice("escape", "Not now")]
        dialog = ChoiceDialog("Download the paper's runs?", QUESTION, choices)
        if await app.push_screen_wait(dialog) != "y":
            return None
        app.notify("Downloading…")
    return await asyncio.to_thread(datasets.fetch, authors.NAME)


async def open_papers_runs(app: Host) -> None:
    if path := await fetch_if_agreed(app):
        app.push_screen(PapersRunsScreen(path))


class LineUp(NamedTuple):
    name: str
    runs: list[RunState]


class PapersRunsScreen(RunListScreen[LineUp]):
    """The line-ups. Enter lists the runs of one."""

    NOUN = "line-up"
    ABOUT = f"{NO_WORDS} The chart shows a line-up's first run, and Enter lists them all."
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Its runs", tooltip="List the runs of this line-up")
    ]

    def __init__(self, path: Path) -> None:
        super().__init__("The paper's runs")
        self._path = path

    def find(self) -> Iterator[LineUp]:
        runs_by_name = defaultdict(list)
        for run in load_states([self._path], ImportOptions(), lambda warning: None):
            runs_by_name[full_name(run)].append(run)
        for name, runs in runs_by_name.items():
            yield LineUp(name, runs)

    def widths(self, spare: int) -> dict[str, int]:
        self._name_width = 44 + spare // 2
        return {"models": self._name_width, "runs": 4, "bubbled": 7}

    def row(self, run: LineUp) -> Row:
        colours = colours_of(self.app)
        name_lines = textwrap.wrap(one_line(run.name), self._name_width)
        bubbled = sum(bool(bubbles_of(state)) for state in run.runs)
        cells = [
            Text("\n".join(name_lines)),
            Text(str(len(run.runs)), justify="right"),
            Text(str(bubbled), colours.bad if bubbled else "", justify="right"),
        ]
        first = run.runs[0]
        title = f"Run {first.id} of {run.name}"
        glimpse = Glimpse(title, Text(), first.prices, first.settings.fundamentals)
        return Row(cells, glimpse, run.name, height=len(name_lines))

    def open(self, run: LineUp) -> None:
        self.app.push_screen(LineUpScreen(run))


class LineUpScreen(RunListScreen[RunState]):
    ABOUT = NO_WORDS

    def __init__(self, line_up: LineUp) -> None:
        super().__init__(line_up.name)
        self._runs = line_up.runs

    def find(self) -> Iterator[RunState]:
        return iter(self._runs)

    def widths(self, spare: int) -> dict[str, int]:
        return {"run": 4, "peak": 7, "outcome": 9}

    def row(self, run: RunState) -> Row:
        colours = colours_of(self.app)
        bubbles = len(bubbles_of(run))
        cells = [
            Text(one_line(run.id), colours.muted, justify="right"),
            Text(f"{max(run.prices):.2f}", justify="right"),
            Text(counted(bubbles, "bubble"), colours.bad) if bubbles else Text("no bubble"),
        ]
        return Row(cells, Glimpse(f"Run {run.id}", Text(), run.prices, run.settings.fundamentals))

    def open(self, run: RunState) -> None:
        self.app.push_screen(MarketScreen(Replay(run, None), from_a_list=True))
