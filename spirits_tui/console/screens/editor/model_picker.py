"""Choosing who takes a seat: from the models that are ready, from disk, or from a server."""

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
from backends.local.found import UNTYPEABLE, Found, found_models
from backends.protocol import ModelSpec
from backends.remote.servers import list_models
from market.errors import InputError
from market.seats.kinds.rule import RULE_SEATS
from market.seats.registry import short_name_of
from market.settings.plan import validate
from market.text import one_line
from spirits_tui.console.host import Host
from spirits_tui.console.screens.common.dialogs import Field, FormDialog
from spirits_tui.runtime.readiness import Readiness, found_readiness, readiness
from widgets.colours import colours_of

FROM_DISK = "A GGUF file on disk…"
FROM_A_SERVER = "A model on a server…"


async def pick_model(app: Host) -> dict[str, str] | None:
    """The settings to give the seat. Raises `BackendError` if a server lists nothing."""
    colours = colours_of(app)
    found = await asyncio.to_thread(found_models)
    states = await asyncio.to_thread(_states, found)

    def row(name: str, state: Readiness) -> Text:
        colour = colours.good if state.ready else colours.warning
        return Text.assemble(f"{one_line(name):<27} ", (state.words, colour))

    labels = {name: row(name, state) for name, state in states.items()}
    for entry, _ in found:
        about = Text(f"\n  {one_line(entry.about)}", "dim")
        labels[entry.name] = row(short_name_of(entry.name), states[entry.name]) + about
    choices = {name: label for name, label in labels.items() if states[name].ready}
    choices |= {name: Text(name) for name in (FROM_DISK, FROM_A_SERVER, *RULE_SEATS, "human")}
    unplayable = {entry.name for entry, obstacle in found if obstacle}
    dialog = ListDialog("Who takes the seat?", choices | labels, unplayable)
    choice = await app.push_screen_wait(dialog)
    if choice == FROM_DISK:
        return await _pick_a_file(app)
    if choice == FROM_A_SERVER:
        return await _pick_from_a_server(app)
    return {"model": choice} if choice else None


def _states(found: list[Found]) -> dict[str, Readiness]:
    states = {model.entry.name: found_readiness(model) for model in found}
    return states | {name: readiness(entry) for name, entry in entries().items()}


async def _pick_a_file(app: Host) -> dict[str, str] | None:
    path = await app.push_screen_wait(FileDialog())
    if path and UNTYPEABLE.search(str(path)):
        raise InputError("That file's path has characters that cannot be typed. Rename it.")
    return {"model": f"gguf:{path}"} if path else None


async def _pick_from_a_server(app: Host) -> dict[str, str] | None:
    def check(address: str) -> str:
        return validate(ModelSpec, {"model": "any", "base_url": address}).base_url or ""

    text = "Ollama, llama-server, LM Studio, vLLM or any other that speaks OpenAI's API."
    fields = [Field("Address", "", "such as http://127.0.0.1:11434/v1")]
    if url := await app.push_screen_wait(FormDialog("A server", text, fields, check)):
        names = {name: Text(one_line(name)) for name in await list_models(url)}
        if name := await app.push_screen_wait(ListDialog("Its models", names)):
            return {"model": f"openai:{name}", "base_url": url}
    return None


class ListDialog(ModalScreen[str | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Cancel")]

    def __init__(
        self, title: str, choices: Mapping[str, Text], disabled: Collection[str] = ()
    ) -> None:
        super().__init__(classes="modal")
        self._title = title
        self._choices = choices
        self._disabled = disabled

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog picker") as dialog:
            dialog.border_title = self._title
            dialog.border_subtitle = "enter picks, esc goes back"
            yield OptionList(
                *(
                    Option(label, disabled=name in self._disabled)
                    for name, label in self._choices.items()
                )
            )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(list(self._choices)[event.option_index])


class ModelFiles(DirectoryTree):
    ICON_NODE = "▸ "
    ICON_NODE_EXPANDED = "▾ "
    ICON_FILE = "  "

    def process_label(self, label: TextType) -> Text:
        return Text(one_line(str(label)))

    def filter_paths(self, paths: Iterable[Path]) -> Iterable[Path]:
        return [path for path in paths if _is_folder(path) or path.suffix.lower() == ".gguf"]


def _is_folder(path: Path) -> bool:
    # Unlike `Path.is_dir`, this does not raise where the user may not look.
    return os.path.isdir(path)  # noqa: PTH112


class FileDialog(ModalScreen[Path | None]):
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
