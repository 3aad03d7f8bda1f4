"""The help, made from the screen beneath it so that it cannot go out of date."""

from typing import Any, ClassVar

from rich.table import Table
from rich.text import Text
from textual.actions import parse
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Input, Static

from widgets.colours import colours_of


def explained_bindings(screen: Screen[Any]) -> list[Binding]:
    """The actions of a screen and of the app that a user should know about."""
    every = [*type(screen).BINDINGS, *type(screen.app).BINDINGS]
    explained = [binding for binding in every if isinstance(binding, Binding) and binding.tooltip]
    if isinstance(screen.focused, Input):  # there such keys only type
        explained = [each for each in explained if each.key not in ("t", "q")]
    return [each for each in explained if screen.check_action(*parse(each.action)[1:])]


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,question_mark,f1,q", "dismiss", "Close")
    ]

    def __init__(self, subject: Screen[Any]) -> None:
        super().__init__(classes="modal")
        self._subject = subject

    def compose(self) -> ComposeResult:
        keys = Table.grid(padding=(0, 2))
        keys.add_column(style=f"bold {colours_of(self.app).warning}", justify="right", no_wrap=True)
        for binding in explained_bindings(self._subject):
            first_key = binding.with_key(
                "f1" if binding.action == "help" else binding.key.split(",")[0], binding.key_display
            )
            keys.add_row(Text(self.app.get_key_display(first_key)), Text(binding.tooltip))
        keys.add_row("ctrl+p", "Search every command")
        with VerticalScroll(classes="dialog help") as dialog:
            dialog.border_title = "Help"
            dialog.border_subtitle = "↑↓ scroll, esc closes"
            yield Static(keys)
            yield Static(Text(getattr(self._subject, "ABOUT", "")), classes="about")

    def on_click(self) -> None:
        self.dismiss()
