"""Small questions to the user."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Static

from market.text import inert


class Choice(NamedTuple):
    key: str
    label: str


class ChoiceDialog(ModalScreen[str]):
    """Returns the key of the choice made, or "escape"."""

    AUTO_FOCUS = "Button"

    def __init__(self, title: str, text: str, choices: Sequence[Choice], *, trouble: bool = False) -> None:
        super().__init__(classes="modal -trouble" if trouble else "modal")
        self._title = title
        self.text = text
        self._choices = choices

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = self._title
            with VerticalScroll(classes="dialog-text", can_focus=False):
                yield Static(Text(inert(self.text)))
            with Horizontal(classes="buttons"):
                for key, label in self._choices:
                    yield Button(Text(f"{label} ({key.replace('escape', 'esc')})"), name=key, compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.name)

    async def on_key(self, event: events.Key) -> None:
        if event.key == "escape" or event.key in (choice.key for choice in self._choices):
            event.stop()
            self.dismiss(event.key)
        elif event.key == "left":
            self.focus_previous()
        elif event.key == "right":
            self.focus_next()
        elif event.key == "q":
            await self.app.action_quit()
