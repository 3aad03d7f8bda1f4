"""Past runs."""

import asyncio
import io
import itertools
from collections.abc import Callable
from datetime import datetime
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import DataTable, Footer, Input, Static

from backends.home import cache_dir, runs_dir
from market.analysis.library import Card, cards
from market.data.export import write_csv
from market.errors import InputError
from market.play.run import Run
from market.record.runfile import read_run
from market.text import counted, one_line
from spirits_tui.console.playback import Replay
from spirits_tui.console.screens.base import SpiritsScreen
from spirits_tui.console.screens.fork import open_fork_dialog
from widgets.colours import colours_of
from widgets.sparkline import sparkline

BATCH = 100
CATEGORY_WORDS = {
    "no-bubble-low-volatility": "calm",
    "no-bubble-volatility": "volatile",
    "bubble-persistent": "bubbles",
}


def _title(card: Card) -> str:
    """What changed comes first, since a narrow column cuts the rest."""
    change = card.variant.replace("from period ", "at ")
    if card.fork:
        return f"fork {change} ({card.lineup})"
    return f"{card.lineup}, {change}" if change else card.lineup


class LibraryScreen(SpiritsScreen[None]):
    ABOUT = (
        "Every run in your runs folder, the newest first. A filter matches the line-up, group, "
        "state and category."
    )
    AUTO_FOCUS = "DataTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "escape", "back", "Back", tooltip="Leave the filter, or return to the list of markets"
        ),
        Binding(
            "enter", "replay", "Replay", priority=True, tooltip="Play the run back, with no model"
        ),
        Binding("r", "resume", "Resume", tooltip="Open an unfinished run, paused"),
        Binding("f", "fork", "Fork", tooltip="Branch from the run"),
        Binding("x", "export", "Export", tooltip="Save the run as CSV"),
        Binding("slash", "filter", "Filter", tooltip="Show only the runs that match some words"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._cards: list[Card] = []
        self._shown: list[Card] = []
        self._filter = Input(placeholder="/ filters", compact=True, id="filter")
        self._table: DataTable[Text] = DataTable(
            cursor_type="row", cursor_foreground_priority="renderable"
        )

    def compose(self) -> ComposeResult:
        yield from (Static("[b]Past runs[/b]", classes="bar"), self._filter, self._table)
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        spare = max(self.app.size.width - 80, 0)
        self._widths = {"when": 11, "line-up": 18 + spare // 2, "state": 13, "category": 12}
        self._widths["price"] = min(self.app.size.width - sum(self._widths.values()) - 12, 50)
        for heading, width in self._widths.items():
            self._table.add_column(heading, width=width)
        self._load()

    @work
    async def _load(self) -> None:
        found = cards(runs_dir(), cache_dir() / "library.json")
        while batch := await asyncio.to_thread(list, itertools.islice(found, BATCH)):
            self._cards += batch
            self._add(batch)
        self._add([])

    def on_input_changed(self) -> None:
        self._table.clear()
        self._shown = []
        self._add(self._cards)

    def _add(self, batch: list[Card]) -> None:
        words = self._filter.value.lower().split()
        colours = colours_of(self.app)
        for card in batch:
            category = CATEGORY_WORDS.get(card.category, card.category)
            about = (
                f"{card.lineup} {card.group} {card.variant} {card.state} {category} "
                f"{card.category} {card.path.stem}"
            )
            if all(word in about.lower() for word in words):
                self._shown.append(card)
                self._table.add_row(
                    Text(f"{datetime.fromtimestamp(card.changed):%m-%d %H:%M}", colours.muted),
                    Text(one_line(_title(card)), overflow="ellipsis"),
                    Text(
                        card.state,
                        {"finished": colours.good, "damaged": colours.bad}.get(
                            card.state, colours.warning
                        ),
                    ),
                    Text(category, overflow="ellipsis"),
                    Text(
                        sparkline(card.prices, self._widths["price"], 2 * card.fundamental),
                        colours.seat(1),
                    ),
                )
        count = (
            f"{len(self._shown):,} of {counted(len(self._cards), 'run')}"
            if self._cards
            else "None yet. Start a market."
        )
        self.query_one(".bar", Static).update(f"[b]Past runs[/b]   {count}")

    def _with_chosen(self, action: Callable[[Card], object]) -> None:
        try:
            if self._shown:
                action(self._shown[self._table.cursor_row])
        except InputError as error:
            self.spirits.complain(error)

    def action_filter(self) -> None:
        self._filter.focus()

    def action_back(self) -> None:
        self._table.focus() if self._filter.has_focus else self.dismiss()

    def on_data_table_row_selected(self) -> None:
        self.action_replay()

    def action_replay(self) -> None:
        if self._filter.has_focus:
            self._table.focus()
        else:
            self._with_chosen(
                lambda card: self.spirits.open(Replay(read_run(card.path), card.path))
            )

    def action_resume(self) -> None:
        self._with_chosen(lambda card: self.spirits.open(Run.resume(card.path), paused=True))

    def action_fork(self) -> None:
        def fork(card: Card) -> None:
            state = read_run(card.path)
            open_fork_dialog(
                self.spirits, state, card.path, min(state.period, state.settings.periods)
            )

        self._with_chosen(fork)

    def action_export(self) -> None:
        def export(card: Card) -> None:
            write_csv([read_run(card.path)], out := io.StringIO())
            self.save_as("Export as CSV", f"{card.path.stem}.csv", out.getvalue())

        self._with_chosen(export)
