"""The editor's row for the economy of a forecasting market."""

from typing import Any, get_args

from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Label

from market.games.forecasting.economy import EconomyName
from market.settings.market import MarketSettings
from spirits_tui.console.screens.editor.fields import TermsRows, dropdown, typed_value

ECONOMY_SETTINGS = (
    "economy",
    "interest",
    "dividend",
    "fundamental",
    "slope",
    "horizon",
    "price_noise",
)
"""The settings that go back to their defaults when the user picks another kind of economy."""


class EconomyRow(TermsRows):
    """A row with the kind of economy, and fields for the numbers that set its fundamental.

    Its other settings, such as `slope`, can be changed only in a market file.
    """

    def __init__(self, settings: MarketSettings) -> None:
        self._kind = dropdown(get_args(EconomyName), settings.economy)
        self._first_kind = settings.economy
        self._labels: dict[str, Label] = {}
        self._fields: dict[str, Input] = {}
        initial_values = {
            "interest": settings.interest,
            "dividend": settings.dividend,
            "fundamental": settings.base_economy.fundamental,
        }
        children: list[Widget] = [Label("economy"), self._kind]
        for key, value in initial_values.items():
            self._labels[key] = Label(key)
            self._fields[key] = Input(f"{value:.12g}", compact=True, classes="choice")
            children += [self._labels[key], self._fields[key]]
        super().__init__(Horizontal(*children, classes="row", id="economy-row"))

    def _relevant_keys(self) -> tuple[str, ...]:
        """Return the settings that define the chosen kind of economy."""
        # A dropdown has no value until it is mounted.
        kind = self._kind.value if self._kind.is_mounted else self._first_kind
        if kind == "asset":
            return ("interest", "dividend")
        return ("fundamental",)

    @property
    def shown_keys(self) -> tuple[str, ...]:
        return ("economy", *self._relevant_keys())

    def show_result(self, settings: MarketSettings | None) -> None:
        """Show only the fields that the chosen kind of economy has."""
        relevant_keys = self._relevant_keys()
        for key, field in self._fields.items():
            field.display = key in relevant_keys
            self._labels[key].display = key in relevant_keys

    def applied_to(self, values: dict[str, Any]) -> dict[str, Any]:
        values = dict(values)
        if self._kind.value != values["economy"]:
            for key in ECONOMY_SETTINGS:
                values.pop(key, None)
        values["economy"] = self._kind.value
        for key in self._relevant_keys():
            values[key] = typed_value(self._fields[key])
        return values
