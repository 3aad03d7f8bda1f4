"""The dialogs for picking a seat's model from a list, from disk or from a server."""

import asyncio
import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import ClassVar

from rich.text import Text, TextType
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import DirectoryTree, OptionList
from textual.widgets.option_list import Option

from backends.catalogue import entries
from backends.local.discovery import UNPRINTABLE_CHARACTER, DiscoveredModel, discover_models
from backends.model_spec import ModelSpec
from backends.remote.servers import list_models
from market.errors import InputError
from market.games.base import Game
from market.seats.registry import short_name_of
from market.settings.validation import validate
from market.text import one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from spirits_tui.runtime.readiness import Readiness, found_readiness, readiness
from widgets.colours import Colours, colours_of

FROM_DISK = "A GGUF file on disk…"
FROM_A_SERVER = "A model on a server…"


async def pick_model(app: Host, game: Game) -> dict[str, str] | None:
    """Let the user pick who takes a seat. Return the settings to give it, or `None` on Escape.

    Raise `BackendError` if a server lists no models, and `InputError` if a file cannot be used.
    """
    colours = colours_of(app)
    installed = await asyncio.to_thread(discover_models)
    readiness_by_name = await asyncio.to_thread(_readiness_by_name, installed)
    choices = _list_choices(installed, readiness_by_name, game, colours)
    unplayable = {model.entry.name for model in installed if model.obstacle}

    choice = await app.push_screen_wait(ListDialog("Who takes the seat?", choices, unplayable))
    if not choice:
        return None
    if choice == FROM_DISK:
        return await _pick_a_file(app)
    if choice == FROM_A_SERVER:
        return await _pick_from_a_server(app)
    return {"model": choice}


def _readiness_by_name(installed: list[DiscoveredModel]) -> dict[str, Readiness]:
    """Check the models that were found on this machine, and then those of the catalogue."""
    readiness_by_name = {model.entry.name: found_readiness(model) for model in installed}
    for name, entry in entries().items():
        readiness_by_name[name] = readiness(entry)
    return readiness_by_name


def _list_choices(
    installed: list[DiscoveredModel],
    readiness_by_name: dict[str, Readiness],
    game: Game,
    colours: Colours,
) -> dict[str, Text]:
    """Return each choice with its label, in the order in which they are listed."""

    def model_label(shown_name: str, status: Readiness) -> Text:
        colour = colours.good if status.ready else colours.warning
        return Text.assemble(f"{one_line(shown_name):<27} ", (status.words, colour))

    labels = {name: model_label(name, status) for name, status in readiness_by_name.items()}
    # A model that was found on this machine gets a short name, and a second line about it.
    for model in installed:
        name = model.entry.name
        second_line = Text(f"\n  {one_line(model.entry.about)}", "dim")
        labels[name] = model_label(short_name_of(name), readiness_by_name[name]) + second_line

    # Whatever can play now comes first.
    choices = {name: label for name, label in labels.items() if readiness_by_name[name].ready}
    for name in (FROM_DISK, FROM_A_SERVER, *game.rule.descriptions, "human"):
        choices[name] = Text(name)
    for name, label in labels.items():
        if not readiness_by_name[name].ready:
            choices[name] = label
    return choices


async def _pick_a_file(app: Host) -> dict[str, str] | None:
    path = await app.push_screen_wait(FileDialog())
    if not path:
        return None
    if UNPRINTABLE_CHARACTER.search(str(path)):
        raise InputError("That file's path has characters that cannot be typed. Rename it.")
    return {"model": f"gguf:{path}"}


async def _pick_from_a_server(app: Host) -> dict[str, str] | None:
    """Ask for a server's address, and then for one of the models that it lists."""

    def parse_address(address: str) -> str:
        # ModelSpec knows the rules for an address. It needs a model's name too, and any will do.
        return validate(ModelSpec, {"model": "any", "base_url": address}).base_url or ""

    text = "Ollama, llama-server, LM Studio, vLLM or any other that speaks OpenAI's API."
    fields = [Field("Address", "", "such as http://127.0.0.1:11434/v1")]
    url = await app.push_screen_wait(FormDialog("A server", text, fields, parse_address))
    if not url:
        return None

    choices = {name: Text(one_line(name)) for name in await list_models(url)}
    model = await app.push_screen_wait(ListDialog("Its models", choices))
    if not model:
        return None
    return {"model": f"openai:{model}", "base_url": url}


class ListDialog(ModalScreen[str | None]):
    """Lists the labels of `choices`. Its result is the key of the one picked, or `None`."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Cancel")]

    def __init__(
        self, title: str, choices: Mapping[str, Text], disabled: Collection[str] = ()
    ) -> None:
        super().__init__(classes="modal")
        self._title = title
        self._choices = choices
        self._disabled_choices = disabled

    def compose(self) -> ComposeResult:
        options = []
        for name, label in self._choices.items():
            options.append(Option(label, disabled=name in self._disabled_choices))
        with Vertical(classes="dialog picker") as dialog:
            dialog.border_title = self._title
            dialog.border_subtitle = "enter picks, esc goes back"
            yield OptionList(*options)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(list(self._choices)[event.option_index])


class ModelFiles(DirectoryTree):
    """A directory tree that shows only folders and GGUF files."""

    ICON_NODE = "▸ "
    ICON_NODE_EXPANDED = "▾ "
    ICON_FILE = "  "

    def process_label(self, label: TextType) -> Text:
        # A file's name may hold markup or control characters.
        return Text(one_line(str(label)))

    def filter_paths(self, paths: Iterable[Path]) -> Iterable[Path]:
        return [path for path in paths if _is_folder(path) or path.suffix.lower() == ".gguf"]


def _is_folder(path: Path) -> bool:
    # Unlike `Path.is_dir`, this does not raise where the user may not look.
    return os.path.isdir(path)  # noqa: PTH112


class FileDialog(ModalScreen[Path | None]):
    """Browses from the working directory. Its result is the GGUF file picked, or `None`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape", "dismiss", "Cancel"),
        ("backspace", "go_up", "Up"),
    ]

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog picker") as dialog:
            dialog.border_title = "A GGUF file"
            dialog.border_subtitle = "enter opens, backspace goes up, esc goes back"
            yield ModelFiles(Path.cwd())

    def action_go_up(self) -> None:
        tree = self.query_one(ModelFiles)
        tree.path = Path(tree.path).parent

    def on_directory_tree_file_selected(self, event: DirectoryTree.FileSelected) -> None:
        self.dismiss(event.path)
