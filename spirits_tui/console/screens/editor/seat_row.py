"""One seat's row in the line-up editor."""

from collections.abc import Mapping
from typing import get_args

from rich.text import Text
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label, Select, Static

from backends.catalogue import resolve
from backends.model_spec import Reasoning
from backends.protocol import BackendError
from market.errors import InputError
from market.seats.base import SeatSettings
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSettings
from market.seats.kinds.rule import DESCRIPTIONS
from market.seats.loader import as_written
from market.seats.registry import kind_of
from market.settings.changes import changed_seat
from market.text import one_line
from spirits_tui.console.screens.common.remedies import seat_names
from spirits_tui.runtime.readiness import seat_readiness
from widgets.colours import colours_of

NUMBERS = {"temperature": "temp", "memory": "memory", "noise": "noise", "gain": "gain"}


def select(choices: tuple[str, ...], value: str) -> Select[str]:
    options = [(choice, choice) for choice in choices]
    return Select(options, value=value, allow_blank=False, compact=True, classes="choice")


class SeatRow(Horizontal):
    def __init__(self, number: int, seat: SeatSettings) -> None:
        self.number = number
        self._seat = seat
        values = as_written(seat)
        self.instruction: str = values["instruction"]
        """It is typed in the editor's one field for it, below the rows."""
        suggester = SuggestFromList([*seat_names(), "human"], case_sensitive=False)
        self.model = Input(seat.model, suggester=suggester, compact=True, classes="model")
        self._fields: dict[str, Input | Select[str]] = {
            key: Input(f"{values[key]:g}", compact=True, classes="small") for key in NUMBERS
        }
        self._fields["reasoning"] = select(get_args(Reasoning), values["reasoning"])
        self._labels = {key: Label(NUMBERS.get(key, "think")) for key in self._fields}
        self._state = Static(classes="state")
        pairs = [part for key in self._fields for part in (self._labels[key], self._fields[key])]
        first = Label(str(number), classes="number")
        super().__init__(first, self.model, *pairs, self._state, classes="row")

    def take(self, seat: SeatSettings) -> None:
        self._seat = seat
        self.model.value = seat.model
        self.instruction = as_written(seat)["instruction"]
        for key, field in self._fields.items():
            field.value = f"{as_written(seat)[key]:g}" if key in NUMBERS else as_written(seat)[key]

    def seat(self, changes: Mapping[str, str] | None = None) -> SeatSettings:
        """As typed, or with `changes`. Raises what is wrong with it."""
        typed = {key: str(self._fields[key].value).strip().replace(",", ".") for key in self._own()}
        given = typed | {"model": self.model.value.strip()} | dict(changes or {})
        if kind_of(given["model"]) is ModelSettings:
            given["instruction"] = self.instruction
        seat = changed_seat(self._seat, given, f"seat {self.number}: ")
        if isinstance(seat, ModelSettings):
            resolve(seat.model)
        return seat

    @property
    def is_a_model(self) -> bool:
        return kind_of(self.model.value.strip()) is ModelSettings

    def description(self) -> str:
        """What the rule does, or what the catalogue says of the model."""
        try:
            seat = self.seat()
        except (InputError, BackendError):
            return ""
        if isinstance(seat, ModelSettings):
            return resolve(seat.model).about
        return (
            "You, at the keyboard."
            if isinstance(seat, HumanSettings)
            else DESCRIPTIONS.get(seat.model, "")
        )

    def review(self) -> None:
        """Show only the settings that the seat has, and whether it can play."""
        colours = colours_of(self.app)
        for key, field in self._fields.items():
            field.display = self._labels[key].display = key in self._own()
        try:
            seat = self.seat()
        except (InputError, BackendError):
            self._state.update(Text("cannot play", colours.bad))
            return
        ready, words = seat_readiness(seat)
        if ready and isinstance(seat, ModelSettings) and seat.base_url:
            words = one_line(seat.base_url)
        self._state.update(Text(words, colours.good if ready else colours.warning))

    def _own(self) -> list[str]:
        name = self.model.value.strip().lower()
        keys = [key for key in self._fields if key in kind_of(name).model_fields]
        return [key for key in keys if key != "gain" or name == "rule:trend"]
