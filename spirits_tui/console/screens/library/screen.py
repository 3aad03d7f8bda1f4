"""The screen that lists the user's past runs."""

import io
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.binding import Binding, BindingType

from backends.home import cache_dir, runs_dir
from market.analysis.story.run_cards import Card, cards
from market.data.export import write_csv
from market.play.run import Run
from market.record.manage import delete_run, rename_run
from market.record.runfile import read_run
from market.text import one_line
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog, Field, FormDialog
from spirits_tui.console.screens.library.run_list import LIST_KEYS, Row, RunListScreen
from spirits_tui.console.screens.market.fork import ForkProposal, offer_fork
from spirits_tui.runtime.playback import Replay
from widgets.colours import colours_of
from widgets.preview import PreviewContent

SHORT_CATEGORY_NAMES = {
    "no-bubble-low-volatility": "calm",
    "no-bubble-volatility": "volatile",
    "bubble-early": "early bubble",
    "bubble-late": "late bubble",
    "bubble-persistent": "bubbles",
    "bubble-other": "bubble",
}


def _title_of(card: Card) -> str:
    """Return the name that the user gave the run, or else its line-up and what was changed."""
    # In a study's folder, a file's name was not chosen by the user.
    if card.name and _is_outside_a_study(card):
        return card.name
    change = card.variant.replace("from period ", "at ")
    if card.fork:
        # The change comes first, since a narrow column cuts off the end.
        return f"fork {change} ({card.lineup})"
    if change:
        return f"{card.lineup}, {change}"
    return card.lineup


def _is_outside_a_study(card: Card) -> bool:
    """Return whether the run lies in the runs folder itself. A study's runs lie in a subfolder."""
    return card.path.parent == runs_dir()


class LibraryScreen(RunListScreen[Card]):
    """Lists the user's past runs, to replay, resume, fork, export, name or delete."""

    ABOUT = "Every run in your runs folder, the newest first."
    BINDINGS: ClassVar[list[BindingType]] = [
        *LIST_KEYS,
        Binding("r", "resume", "Resume", tooltip="Open an unfinished run, paused"),
        Binding("f", "fork", "Fork", tooltip="Branch from the run"),
        Binding("x", "export", "Export", tooltip="Save the run as CSV"),
        Binding("n", "name", "Name", tooltip="Give the run's file a name"),
        Binding("d,delete", "delete", "Delete", tooltip="Delete the run's file"),
    ]

    def __init__(self) -> None:
        super().__init__("Past runs")

    def read_entries(self) -> Iterator[Card]:
        return cards(runs_dir(), cache_dir() / "library.json")

    def column_widths(self, spare_width: int) -> dict[str, int]:
        return {"when": 11, "line-up": 18 + spare_width // 2, "state": 13, "outcome": 12}

    def row_for(self, entry: Card) -> Row:
        colours = colours_of(self.app)
        state_colours = {"finished": colours.good, "damaged": colours.bad}
        title = _title_of(entry)
        cells = [
            Text(f"{datetime.fromtimestamp(entry.changed):%m-%d %H:%M}", colours.muted),
            Text(one_line(title), overflow="ellipsis"),
            Text(entry.state, state_colours.get(entry.state, colours.warning)),
            Text(SHORT_CATEGORY_NAMES.get(entry.category, entry.category)),
        ]
        damage = Text(one_line(entry.damage), colours.bad)
        preview = PreviewContent(
            title, damage, entry.prices, entry.fundamentals, entry.quoted_periods
        )
        if entry.is_game_in_progress:
            preview = PreviewContent(title, Text("The rest is revealed when your game is over."))
        keywords = f"{entry.group} {entry.variant} {entry.category} {entry.path.stem}"
        return Row(cells, preview, keywords)

    def open_entry(self, entry: Card) -> None:
        self._replay(entry)

    @work
    async def _replay(self, card: Card) -> None:
        if await self._may_reveal(card, "Replay"):
            with self.errors_as_dialogs():
                self.host.open(Replay(read_run(card.path), card.path))

    async def _may_reveal(self, card: Card, action: str) -> bool:
        """Return whether to go on with `action`. If it would spoil the user's game, ask first."""
        if not card.is_game_in_progress:
            return True
        text = "This gives away who the others are, what they did, or what a share is worth."
        choices = [Choice("r", "Carry on playing"), Choice("y", action), Choice("escape", "Back")]
        key = await self.app.push_screen_wait(ChoiceDialog("Your game is not over", text, choices))
        if key == "r":
            self.action_resume()
        return key == "y"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        card = self.chosen
        if action in ("name", "delete"):
            # A study finds its runs by their names, and would pay again for one that is gone.
            return card is not None and _is_outside_a_study(card)
        if action == "resume":
            return card is not None and card.state not in ("finished", "damaged")
        if action in ("fork", "export"):
            return card is not None and card.state != "damaged"
        return True

    def action_resume(self) -> None:
        card = self.chosen
        if card is None:
            return
        with self.errors_as_dialogs():
            self.host.open(Run.resume(card.path), paused=True)

    @work
    async def action_fork(self) -> None:
        card = self.chosen
        if card is None or not await self._may_reveal(card, "Fork"):
            return
        with self.errors_as_dialogs():
            state = read_run(card.path)
            latest_period = min(state.period, state.settings.periods)
            await offer_fork(self.host, state, card.path, ForkProposal(latest_period))

    @work
    async def action_export(self) -> None:
        card = self.chosen
        if card is None or not await self._may_reveal(card, "Export"):
            return
        with self.errors_as_dialogs():
            csv_text = io.StringIO()
            write_csv([read_run(card.path)], csv_text)
            self.save_as("Export as CSV", f"{card.path.stem}.csv", csv_text.getvalue())

    @work
    async def action_name(self) -> None:
        card = self.chosen
        if card is None:
            return
        text = "Commands take the name in place of the run's id."
        rename = partial(rename_run, card.path)
        dialog = FormDialog("Name this run", text, [Field("Name", card.name)], rename)
        if await self.app.push_screen_wait(dialog):
            self.reload()

    @work
    async def action_delete(self) -> None:
        card = self.chosen
        if card is None:
            return
        text = (
            f"{_title_of(card)}, {card.state}.\n\n{card.path} would be deleted for good, with "
            "every answer in it. Its forks keep their own copies of its periods."
        )
        choices = [Choice("escape", "Keep it"), Choice("y", "Delete")]
        dialog = ChoiceDialog("Delete this run?", text, choices, is_warning=True)
        if await self.app.push_screen_wait(dialog) == "y":
            with self.errors_as_dialogs():
                delete_run(card.path)
                self.reload()
