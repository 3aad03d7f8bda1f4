"""The base class of the screens that list runs."""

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
from widgets.footer import KeyFooter
from widgets.lists import RunTable
from widgets.preview import Preview, PreviewContent
from widgets.sparkline import sparkline

BATCH_SIZE = 100
"""So many entries are read before the table shows them, so that a long list fills gradually."""
MIN_TERMINAL_WIDTH = 80
MAX_SPARKLINE_WIDTH = 50
COLUMN_PADDING = 2
TABLE_MARGIN = 4
"""The width that is kept free for the sparkline's own padding and the scrollbar."""

Entry = TypeVar("Entry")

LIST_KEYS: list[BindingType] = [
    Binding("enter", "open", "Replay", tooltip="Play the run back, with no model"),
    Binding("slash", "filter", "Filter", tooltip="Show only the runs that match some words"),
    Binding("escape", "back", "Back", tooltip="Leave the filter, or return to the first screen"),
]


class Row(NamedTuple):
    """How one entry is shown. The list adds a sparkline of the preview's prices to `cells`."""

    cells: list[Text]
    preview: PreviewContent
    keywords: str = ""
    """Text that the filter searches, besides that of the cells."""
    height: int = 1

    def matches(self, words: list[str]) -> bool:
        """Return whether each of the lower-case words occurs in the cells or the keywords."""
        cell_texts = [cell.plain for cell in self.cells]
        searched_text = " ".join([self.keywords, *cell_texts]).lower()
        return all(word in searched_text for word in words)


class RunListScreen(SpiritsScreen[None], Generic[Entry]):
    """A table of runs, or of groups of runs, with a filter above it and a preview below.

    A subclass supplies `read_entries`, `column_widths`, `row_for` and `open_entry`.
    """

    NOUN: ClassVar[str] = "run"
    """What an entry is called in the top bar's count."""
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = LIST_KEYS

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading
        self._all_rows: list[tuple[Entry, Row]] = []
        self._shown_rows: list[tuple[Entry, Row]] = []
        """The rows that pass the filter, in the table's order."""
        self._is_reading = True
        self._sparkline_width = 1
        self._top_bar = Static(classes="bar")
        self._filter = Input(placeholder="/ filters", compact=True, id="filter")
        self._table = RunTable()
        self._preview = Preview()

    def read_entries(self) -> Iterator[Entry]:
        """Return the entries to list. The iterator is advanced in a thread, so it may be slow."""
        raise NotImplementedError

    def column_widths(self, spare_width: int) -> dict[str, int]:
        """Return each column's width by its heading. The terminal is `spare_width` over 80 wide."""
        raise NotImplementedError

    def row_for(self, entry: Entry) -> Row:
        raise NotImplementedError

    def open_entry(self, entry: Entry) -> None:
        raise NotImplementedError

    @property
    def chosen(self) -> Entry | None:
        """The entry under the cursor, or `None` if the table is empty."""
        if not self._shown_rows:
            return None
        entry, _ = self._shown_rows[self._table.cursor_row]
        return entry

    def compose(self) -> ComposeResult:
        self._preview.display = False
        yield self._top_bar
        yield self._filter
        yield self._table
        yield self._preview
        yield KeyFooter()

    def on_mount(self) -> None:
        terminal_width = self.app.size.width
        widths = self.column_widths(max(terminal_width - MIN_TERMINAL_WIDTH, 0))
        for heading, width in widths.items():
            self._table.add_column(heading, width=width)

        # The sparkline gets the width that the other columns leave.
        used_width = sum(widths.values()) + COLUMN_PADDING * len(widths) + TABLE_MARGIN
        self._sparkline_width = max(min(terminal_width - used_width, MAX_SPARKLINE_WIDTH), 1)
        self._table.add_column("price", width=self._sparkline_width)
        self.reload()

    @work(exclusive=True, group="reload")
    async def reload(self) -> None:
        """Read the list again. The cursor stays in its row."""
        cursor_row = self._table.cursor_row
        self._all_rows = []
        self._is_reading = True
        self._refill_table()

        entries = self.read_entries()
        try:
            while True:
                batch = await asyncio.to_thread(list, itertools.islice(entries, BATCH_SIZE))
                if not batch:
                    break
                rows = [(entry, self.row_for(entry)) for entry in batch]
                self._all_rows += rows
                self._append_to_table(rows)
        except InputError as error:
            self.host.show_error(error)

        self._is_reading = False
        if cursor_row:
            self._table.move_cursor(row=cursor_row)
        self._show_count()
        self._show_preview()

    def _refill_table(self) -> None:
        self._table.clear()
        self._shown_rows = []
        self._append_to_table(self._all_rows)

    def _append_to_table(self, rows: list[tuple[Entry, Row]]) -> None:
        """Add those of the rows that pass the filter, and update the count and the preview."""
        filter_words = self._filter.value.lower().split()
        colour = colours_of(self.app).seat(1)
        for entry, row in rows:
            if not row.matches(filter_words):
                continue
            self._shown_rows.append((entry, row))
            # The scale reaches at least twice the fundamental, so that a calm run looks calm.
            least_top = 2 * max(row.preview.fundamentals, default=0)
            bars = sparkline(row.preview.prices, self._sparkline_width, least_top)
            self._table.add_row(*row.cells, Text(bars, colour), height=row.height)
        self._show_count()
        self._show_preview()

    def _show_count(self) -> None:
        if self._is_reading:
            count = f"reading… {len(self._all_rows):,} so far"
        elif self._all_rows:
            count = f"{len(self._shown_rows):,} of {counted(len(self._all_rows), self.NOUN)}"
        else:
            count = "None yet."
        self._top_bar.update(Text.assemble((one_line(self._heading), "bold"), f"   {count}"))

    def _show_preview(self) -> None:
        """Preview the entry under the cursor, and offer the keys that apply to it."""
        self._preview.display = bool(self._shown_rows)
        if self._shown_rows:
            _, row = self._shown_rows[self._table.cursor_row]
            self._preview.show(row.preview)
        self.refresh_bindings()

    def on_input_changed(self) -> None:
        self._refill_table()

    def on_input_submitted(self) -> None:
        self._table.focus()

    def on_data_table_row_highlighted(self) -> None:
        self._show_preview()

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
        entry = self.chosen
        if entry is not None:
            with self.errors_as_dialogs():
                self.open_entry(entry)
