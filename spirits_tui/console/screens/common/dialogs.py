"""Small questions to the user."""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Button, Input, Label, Static

from backends.protocol import BackendError
from market.errors import InputError
from market.text import inert

T = TypeVar("T")


class Choice(NamedTuple):
    key: str
    label: str


def buttons(choices: Sequence[Choice]) -> Horizontal:
    made = [
        Button(Text(f"{label} ({key.replace('escape', 'esc')})"), name=key, compact=True)
        for key, label in choices
    ]
    return Horizontal(*made, classes="buttons")


class ChoiceDialog(ModalScreen[str]):
    """Returns the key of the choice made, or "escape"."""

    AUTO_FOCUS = "Button"

    def __init__(
        self, title: str, text: str, choices: Sequence[Choice], *, trouble: bool = False
    ) -> None:
        super().__init__(classes="modal -trouble" if trouble else "modal")
        self._title = title
        self.text = text
        self._choices = choices

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = self._title
            with VerticalScroll(classes="dialog-text", can_focus=False):
                yield Static(Text(inert(self.text)))
            yield buttons(self._choices)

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
        elif event.key in ("up", "down"):
            self.query_one(VerticalScroll).scroll_relative(y=1 if event.key == "down" else -1)
        elif event.key == "q":
            await self.app.action_quit()


class Field(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""
    suggestions: Sequence[str] = ()


class FormDialog(ModalScreen[T | None]):
    """Asks until `parse` accepts the fields' texts, and returns its result; `None` on Escape."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape", "dismiss", "Cancel"),
        ("down", "app.focus_next", "Next"),
        ("up", "app.focus_previous", "Previous"),
    ]

    def __init__(
        self, title: str, text: str, fields: Sequence[Field], parse: Callable[..., T]
    ) -> None:
        super().__init__(classes="modal")
        self._title = title
        self._text = text
        self._fields = fields
        self._parse = parse

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = self._title
            yield Static(Text(inert(self._text)))
            yield from self.compose_above_fields()
            for field in self._fields:
                suggester = SuggestFromList(field.suggestions, case_sensitive=False)
                entry = Input(field.value, field.hint, suggester=suggester, compact=True)
                yield Horizontal(Label(field.label), entry, classes="field")
            yield Static(classes="problem")
            yield buttons([Choice("escape", "Cancel"), Choice("enter", "OK")])

    def compose_above_fields(self) -> ComposeResult:
        yield from ()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.name == "enter":
            self.on_input_submitted()
        else:
            self.dismiss(None)

    def on_input_submitted(self) -> None:
        try:
            self.dismiss(self._parse(*(entry.value.strip() for entry in self.query(Input))))
        except (InputError, BackendError) as error:
            self.query_one(".problem", Static).update(Text(inert(str(error))))
