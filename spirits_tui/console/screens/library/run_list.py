"""A table of runs to pick from, with a filter and a preview."""

import asyncio
import itertools
from collections.abc import Iterator
from typing import ClassVar, Generic, NamedTuple, TypeVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from market.errors import InputError
from market.text import counted, one_line
from spirits_tui.console.screens.common.base import SpiritsScreen
from widgets.colours import colours_of
from widgets.footer import KeyLine
from widgets.lists import RunTable
from widgets.preview import Glimpse, Preview
from widgets.sparkline import sparkline

BATCH = 100
LONGEST_SPARKLINE = 50
Listed = TypeVar("Listed")

LIST_KEYS: list[BindingType] = [
    Binding("enter", "open", "Replay", tooltip="Play the run back, with no model"),
    Binding("slash", "filter", "Filter", tooltip="Show only the runs that match some words"),
    Binding("escape", "back", "Back", tooltip="Leave the filter, or return to the first screen"),
]


class Row(NamedTuple):
    cells: list[Text]
    glimpse: Glimpse
    keywords: str = ""
    """For the filter, besides the cells."""
    height: int = 1


class RunListScreen(SpiritsScreen[None], Generic[Listed]):
    NOUN: ClassVar[str] = "run"
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = LIST_KEYS

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading
        self._all: list[tuple[Listed, Row]] = []
        self._shown: list[tuple[Listed, Row]] = []
        self._is_reading = True
        self._bar = Static(classes="bar")
        self._filter = Input(placeholder="/ filters", compact=True, id="filter")
        self._table = RunTable()
        self._preview = Preview()

    def find(self) -> Iterator[Listed]:
        """Advanced off the event loop."""
        raise NotImplementedError

    def widths(self, spare: int) -> dict[str, int]:
        """By heading, given the columns that the terminal has beyond 80."""
        raise NotImplementedError

    def row(self, run: Listed) -> Row:
        raise NotImplementedError

    def open(self, run: Listed) -> None:
        raise NotImplementedError

    @property
    def chosen(self) -> Listed | None:
        return self._shown[self._table.cursor_row][0] if self._shown else None

    def compose(self) -> ComposeResult:
        self._preview.display = False
        yield from (self._bar, self._filter, self._table, self._preview)
        yield KeyLine()

    def on_mount(self) -> None:
        width = self.app.size.width
        widths = self.widths(max(width - 80, 0))
        room = width - sum(widths.values()) - 2 * len(widths) - 4
        self._sparkline = max(min(room, LONGEST_SPARKLINE), 1)
        for heading, size in (widths | {"price": self._sparkline}).items():
            self._table.add_column(heading, width=size)
        self.reload()

    @work(exclusive=True, group="reload")
    async def reload(self) -> None:
        """Read the list again. The cursor stays in its row."""
        cursor_row = self._table.cursor_row
        self._all = []
        self._is_reading = True
        self.on_input_changed()
        found = self.find()
        try:
            while batch := await asyncio.to_thread(list, itertools.islice(found, BATCH)):
                rows = [(run, self.row(run)) for run in batch]
                self._all += rows
                self._add(rows)
        except InputError as error:
            self.spirits.complain(error)
        self._is_reading = False
        if cursor_row:
            self._table.move_cursor(row=cursor_row)
        self._add([])

    def on_input_changed(self) -> None:
        self._table.clear()
        self._shown = []
        self._add(self._all)

    def on_input_submitted(self) -> None:
        self._table.focus()

    def _add(self, rows: list[tuple[Listed, Row]]) -> None:
        words = self._filter.value.lower().split()
        colour = colours_of(self.app).seat(1)
        for run, row in rows:
            about = " ".join([row.keywords, *(cell.plain for cell in row.cells)]).lower()
            if all(word in about for word in words):
                self._shown.append((run, row))
                line = sparkline(
                    row.glimpse.prices,
                    self._sparkline,
                    2 * max(row.glimpse.fundamentals, default=0),
                )
                self._table.add_row(*row.cells, Text(line, colour), height=row.height)
        if self._is_reading:
            count = f"reading… {len(self._all):,} so far"
        elif self._all:
            count = f"{len(self._shown):,} of {counted(len(self._all), self.NOUN)}"
        else:
            count = "None yet."
        self._bar.update(Text.assemble((one_line(self.heading), "bold"), f"   {count}"))
        self.on_data_table_row_highlighted()

    def on_data_table_row_highlighted(self) -> None:
        self._preview.display = bool(self._shown)
        if self._shown:
            self._preview.show(self._shown[self._table.cursor_row][1].glimpse)
        self.refresh_bindings()

    def on_data_table_row_selected(self) -> None:
        self.action_open()

    def action_filter(self) -> None:
        self._filter.focus()

    def action_back(self) -> None:
        if self._filter.has_focus:
            self._table.focus()
        else:
            self.dismiss()

    def action_open(self) -> None:
        if (run := self.chosen) is not None:
            with self.complaining():
                self.open(run)
