"""The two general dialogs: a choice among buttons, and a form of text fields."""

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
from market.text import without_controls

Result = TypeVar("Result")


class Choice(NamedTuple):
    """A button of a dialog, and the key that presses it."""

    key: str
    label: str


def button_row(choices: Sequence[Choice]) -> Horizontal:
    """Return a row of buttons. Each shows its key, and has that key as its `name`."""
    buttons = []
    for key, label in choices:
        shown_key = key.replace("escape", "esc")
        buttons.append(Button(Text(f"{label} ({shown_key})"), name=key, compact=True))
    return Horizontal(*buttons, classes="buttons")


class ChoiceDialog(ModalScreen[str]):
    """Shows a text and some choices. Its result is the chosen key, or "escape".

    The first choice has the focus, so Enter takes it. `is_warning` makes the border red.
    """

    AUTO_FOCUS = "Button"

    def __init__(
        self, title: str, text: str, choices: Sequence[Choice], *, is_warning: bool = False
    ) -> None:
        super().__init__(classes="modal -warning" if is_warning else "modal")
        self._title = title
        self.text = text
        self._choices = choices

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = self._title
            with VerticalScroll(classes="dialog-text", can_focus=False):
                yield Static(Text(without_controls(self.text)))
            yield button_row(self._choices)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.name)

    async def on_key(self, event: events.Key) -> None:
        choice_keys = [choice.key for choice in self._choices]
        if event.key == "escape" or event.key in choice_keys:
            event.stop()
            self.dismiss(event.key)
        elif event.key == "left":
            self.focus_previous()
        elif event.key == "right":
            self.focus_next()
        elif event.key == "up":
            self.query_one(VerticalScroll).scroll_relative(y=-1)
        elif event.key == "down":
            self.query_one(VerticalScroll).scroll_relative(y=1)
        elif event.key == "q":
            # A modal screen hides the app's bindings, and q should still quit.
            await self.app.action_quit()


class Field(NamedTuple):
    """A text field of a form."""

    label: str
    value: str = ""
    placeholder: str = ""
    suggestions: Sequence[str] = ()


class FormDialog(ModalScreen[Result | None]):
    """Shows a form. Its result is what `parse` returns, or `None` if the user cancels.

    `parse` gets the text of each field as an argument. If it raises `InputError` or
    `BackendError`, the form shows the message and stays open.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape", "dismiss", "Cancel"),
        ("down", "app.focus_next", "Next"),
        ("up", "app.focus_previous", "Previous"),
    ]

    def __init__(
        self, title: str, text: str, fields: Sequence[Field], parse: Callable[..., Result]
    ) -> None:
        super().__init__(classes="modal")
        self._title = title
        self._text = text
        self._fields = fields
        self._parse = parse

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = self._title
            yield Static(Text(without_controls(self._text)))
            yield from self.compose_above_fields()
            for field in self._fields:
                suggester = SuggestFromList(field.suggestions, case_sensitive=False)
                text_box = Input(field.value, field.placeholder, suggester=suggester, compact=True)
                yield Horizontal(Label(field.label), text_box, classes="field")
            yield from self.compose_below_fields()
            yield Static(classes="problem")
            yield button_row([Choice("escape", "Cancel"), Choice("enter", "OK")])

    def compose_above_fields(self) -> ComposeResult:
        """Yield the widgets that a subclass wants between the text and the fields."""
        yield from ()

    def compose_below_fields(self) -> ComposeResult:
        """Yield the widgets that a subclass wants between the fields and the buttons."""
        yield from ()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.name == "enter":
            self.action_submit()
        else:
            self.dismiss(None)

    def on_input_submitted(self) -> None:
        self.action_submit()

    def action_submit(self) -> None:
        texts = [text_box.value.strip() for text_box in self.query(Input)]
        try:
            result = self._parse(*texts)
        except (InputError, BackendError) as error:
            self.query_one(".problem", Static).update(Text(without_controls(str(error))))
        else:
            self.dismiss(result)
