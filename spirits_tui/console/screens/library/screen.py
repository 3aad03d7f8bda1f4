"""Past runs."""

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
from market.record.runfile import read_run
from market.record.shelf import delete_run, rename_run
from market.text import one_line
from spirits_tui.console.screens.common.dialogs import Choice, ChoiceDialog, Field, FormDialog
from spirits_tui.console.screens.library.run_list import LIST_KEYS, Row, RunListScreen
from spirits_tui.console.screens.market.fork import Proposal, fork
from spirits_tui.runtime.playback import Replay
from widgets.colours import colours_of
from widgets.preview import Glimpse

CATEGORY_WORDS = {
    "no-bubble-low-volatility": "calm",
    "no-bubble-volatility": "volatile",
    "bubble-early": "early bubble",
    "bubble-late": "late bubble",
    "bubble-persistent": "bubbles",
    "bubble-other": "bubble",
}


def _title(card: Card) -> str:
    """What changed comes first, since a narrow column cuts the rest."""
    if card.name and card.path.parent == runs_dir():
        return card.name
    change = card.variant.replace("from period ", "at ")
    if card.fork:
        return f"fork {change} ({card.lineup})"
    return f"{card.lineup}, {change}" if change else card.lineup


class LibraryScreen(RunListScreen[Card]):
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

    def find(self) -> Iterator[Card]:
        return cards(runs_dir(), cache_dir() / "library.json")

    def widths(self, spare: int) -> dict[str, int]:
        return {"when": 11, "line-up": 18 + spare // 2, "state": 13, "outcome": 12}

    def row(self, run: Card) -> Row:
        colours = colours_of(self.app)
        tones = {"finished": colours.good, "damaged": colours.bad}
        cells = [
            Text(f"{datetime.fromtimestamp(run.changed):%m-%d %H:%M}", colours.muted),
            Text(one_line(_title(run)), overflow="ellipsis"),
            Text(run.state, tones.get(run.state, colours.warning)),
            Text(CATEGORY_WORDS.get(run.category, "")),
        ]
        damage = Text(one_line(run.damage), colours.bad)
        glimpse = Glimpse(_title(run), damage, run.prices, run.fundamentals)
        return Row(cells, glimpse, f"{run.group} {run.variant} {run.category} {run.path.stem}")

    def open(self, run: Card) -> None:
        self.spirits.open(Replay(read_run(run.path), run.path))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        state = self.chosen.state if self.chosen else "damaged"
        if action in ("name", "delete"):
            # A study finds its runs by their names, and would pay again for one that is gone.
            return bool(self.chosen and self.chosen.path.parent == runs_dir())
        if action == "resume":
            return state not in ("finished", "damaged")
        return action not in ("fork", "export") or state != "damaged"

    def action_resume(self) -> None:
        if card := self.chosen:
            with self.complaining():
                self.spirits.open(Run.resume(card.path), paused=True)

    @work
    async def action_fork(self) -> None:
        if card := self.chosen:
            with self.complaining():
                state = read_run(card.path)
                at = min(state.period, state.settings.periods)
                await fork(self.spirits, state, card.path, Proposal(at))

    def action_export(self) -> None:
        if card := self.chosen:
            with self.complaining():
                write_csv([read_run(card.path)], out := io.StringIO())
                self.save_as("Export as CSV", f"{card.path.stem}.csv", out.getvalue())

    @work
    async def action_name(self) -> None:
        if card := self.chosen:
            text = "Commands take the name in place of the run's id."
            rename = partial(rename_run, card.path)
            dialog = FormDialog("Name this run", text, [Field("Name", card.name)], rename)
            if await self.app.push_screen_wait(dialog):
                self.reload()

    @work
    async def action_delete(self) -> None:
        if card := self.chosen:
            text = (
                f"{_title(card)}, {card.state}.\n\n{card.path} would be deleted for good, with "
                "every answer in it. Its forks keep their own copies of its periods."
            )
            choices = [Choice("escape", "Keep it"), Choice("y", "Delete")]
            dialog = ChoiceDialog("Delete this run?", text, choices, trouble=True)
            if await self.app.push_screen_wait(dialog) == "y":
                with self.complaining():
                    delete_run(card.path)
                    self.reload()
