"""The help screen. It is made from the bindings of the screen below, so it cannot go stale."""

from dataclasses import replace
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

LETTER_KEYS_OF_THE_APP = ("t", "q")


def explained_bindings(screen: Screen[Any]) -> list[Binding]:
    """Return the bindings of the screen and the app that have a tooltip and can be used now."""
    is_typing = isinstance(screen.focused, Input)
    bindings = []
    for binding in [*type(screen).BINDINGS, *type(screen.app).BINDINGS]:
        if not isinstance(binding, Binding) or not binding.tooltip:
            continue
        # In a text field, these keys only type their letter.
        if is_typing and binding.key in LETTER_KEYS_OF_THE_APP:
            continue
        _namespace, action, parameters = parse(binding.action)
        if screen.check_action(action, parameters):
            own_tooltip = getattr(screen, "tooltips", {}).get(binding.action)
            bindings.append(replace(binding, tooltip=own_tooltip) if own_tooltip else binding)
    return bindings


class HelpScreen(ModalScreen[None]):
    """Lists the keys of the screen `subject`, and shows its `ABOUT` text."""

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
            keys.add_row(Text(self._key_to_show(binding)), Text(binding.tooltip))
        keys.add_row("ctrl+p", "Search every command")
        with VerticalScroll(classes="dialog help") as dialog:
            dialog.border_title = "Help"
            dialog.border_subtitle = "↑↓ scroll, esc closes"
            yield Static(keys)
            yield Static(Text(getattr(self._subject, "ABOUT", "")), classes="about")

    def _key_to_show(self, binding: Binding) -> str:
        """Return the name of one of the binding's keys, as a rule the first."""
        # For the help itself F1 is shown, since ? does not work in a text field.
        key = "f1" if binding.action == "help" else binding.key.split(",")[0]
        return self.app.get_key_display(binding.with_key(key, binding.key_display))

    def on_click(self) -> None:
        self.dismiss()
