"""One seat's row in the line-up editor."""

from collections.abc import Mapping
from typing import get_args

from rich.text import Text
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widget import Widget
from textual.widgets import Input, Label, Select, Static

from backends.catalogue import resolve
from backends.model_spec import Reasoning
from backends.protocol import BackendError
from market.errors import InputError
from market.games.base import Game
from market.seats.base import SeatSettings
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.model import ModelSettings
from market.seats.loader import as_written
from market.seats.registry import kind_of
from market.settings.changes import changed_seat
from market.settings.game_checks import check_seats
from market.text import one_line
from spirits_tui.console.screens.common.remedies import seat_names
from spirits_tui.console.screens.editor.fields import dropdown, typed_value
from spirits_tui.console.screens.editor.treatments import changes_in, treatments_line
from spirits_tui.runtime.readiness import seat_readiness
from widgets.colours import colours_of

NUMBER_SETTINGS = ("temperature", "memory", "noise", "gain")
LABELS = {
    "temperature": "temp",
    "memory": "memory",
    "noise": "noise",
    "gain": "gain",
    "reasoning": "think",
}


class SeatRow(Horizontal):
    """A row with a seat's model, its main settings, and whether it is ready to play."""

    def __init__(self, number: int, seat: SeatSettings, game: Game) -> None:
        self.number = number
        self._base_seat = seat
        """The source of the settings that have no field in the row."""
        values = as_written(seat)
        self.instruction: str = values["instruction"]
        """The seat's instruction. All rows share one field for it, which is below them."""
        self.treatments = treatments_line(seat)
        """The seat's treatments as they are typed, in another such field."""

        self.model_field = Input(seat.model, compact=True, classes="model")
        self.set_game(game)
        self._fields: dict[str, Input | Select[str]] = {}
        for key in NUMBER_SETTINGS:
            self._fields[key] = Input(f"{values[key]:g}", compact=True, classes="small")
        self._fields["reasoning"] = dropdown(get_args(Reasoning), values["reasoning"])
        self._labels = {key: Label(LABELS[key]) for key in self._fields}
        self._readiness = Static(classes="state")

        children: list[Widget] = [Label(str(number), classes="number"), self.model_field]
        for key, field in self._fields.items():
            children += [self._labels[key], field]
        super().__init__(*children, self._readiness, classes="row")

    def set_game(self, game: Game) -> None:
        """Suggest and describe the rules of this game."""
        self._game = game
        names = [*seat_names(game), "human"]
        self.model_field.suggester = SuggestFromList(names, case_sensitive=False)

    def fill_from(self, seat: SeatSettings) -> None:
        """Replace everything in the row with the settings of `seat`."""
        values = as_written(seat)
        self._base_seat = seat
        self.model_field.value = seat.model
        self.instruction = values["instruction"]
        self.treatments = treatments_line(seat)
        for key in NUMBER_SETTINGS:
            self._fields[key].value = f"{values[key]:g}"
        self._fields["reasoning"].value = values["reasoning"]

    def typed_seat(self, changes: Mapping[str, str] | None = None) -> SeatSettings:
        """Return the seat as it is typed, with any `changes` on top.

        Raise `InputError` or `BackendError` if a value is invalid or the model is unknown.
        """
        values = {key: typed_value(self._fields[key]) for key in self._relevant_keys()}
        values["model"] = self.model_field.value.strip()
        values.update(changes or {})
        if kind_of(values["model"]) is ModelSettings:
            values["instruction"] = self.instruction
        values.update(changes_in(self.treatments, self._base_seat, self._game))
        seat = changed_seat(self._base_seat, values, f"seat {self.number}: ")
        if isinstance(seat, ModelSettings):
            resolve(seat.model)  # raises if the name is unknown
        return seat

    @property
    def is_language_model(self) -> bool:
        return kind_of(self.model_field.value.strip()) is ModelSettings

    def description(self) -> str:
        """Return what the rule does, or what the catalogue says of the model."""
        try:
            seat = self.typed_seat()
        except (InputError, BackendError):
            return ""
        if isinstance(seat, ModelSettings):
            return resolve(seat.model).about
        if isinstance(seat, HumanSettings):
            return "You, at the keyboard."
        return self._game.rule.descriptions.get(seat.model, "")

    def update_display(self) -> None:
        """Show only the fields that this kind of seat has, and say whether it can play."""
        relevant_keys = self._relevant_keys()
        for key, field in self._fields.items():
            field.display = key in relevant_keys
            self._labels[key].display = key in relevant_keys
        self._readiness.update(self._describe_readiness())

    def _describe_readiness(self) -> Text:
        colours = colours_of(self.app)
        try:
            seat = self.typed_seat()
            check_seats(self._game, [seat])
        except (InputError, BackendError, ValueError):
            return Text("cannot play", colours.bad)
        is_ready, status = seat_readiness(seat)
        if not is_ready:
            return Text(status, colours.warning)
        # The row has no field for a server's address, so it is shown here.
        if isinstance(seat, ModelSettings) and seat.base_url:
            return Text(one_line(seat.base_url), colours.good)
        return Text(status, colours.good)

    def _relevant_keys(self) -> list[str]:
        """Return those of the row's settings that apply to the model that is typed."""
        model = self.model_field.value.strip().lower()
        keys = [key for key in self._fields if key in kind_of(model).model_fields]
        # Every rule accepts a gain, but only the trend follower uses it.
        if "gain" in keys and model != "rule:trend":
            keys.remove("gain")
        # Noise is added to a forecast, and this rule makes none.
        if model == "rule:zero-intelligence":
            keys.remove("noise")
        return keys
