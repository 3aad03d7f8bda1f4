"""The economy's row in the line-up editor."""

from typing import get_args

from textual.containers import Horizontal
from textual.widgets import Input, Label

from market.economy import EconomyName
from market.settings.market import MarketSettings
from market.settings.plan import validate
from spirits_tui.console.screens.editor.seat_row import select

OF_AN_ECONOMY = (
    "economy",
    "interest",
    "dividend",
    "fundamental",
    "slope",
    "horizon",
    "price_noise",
)
"""The settings that mean nothing, or something else, in another kind of economy."""


class EconomyRow(Horizontal):
    def __init__(self, settings: MarketSettings) -> None:
        self._kind = select(get_args(EconomyName), settings.economy)
        terms = {
            "interest": settings.interest,
            "dividend": settings.dividend,
            "fundamental": settings.base_economy.fundamental,
        }
        self._fields = {
            term: Input(f"{value:.12g}", compact=True, classes="choice")
            for term, value in terms.items()
        }
        self._labels = {term: Label(term) for term in terms}
        super().__init__(Label("economy"), self._kind, classes="row", id="economy-row")
        for term, field in self._fields.items():
            self.compose_add_child(self._labels[term])
            self.compose_add_child(field)

    @property
    def _terms(self) -> tuple[str, ...]:
        return ("interest", "dividend") if self._kind.value == "asset" else ("fundamental",)

    def review(self) -> None:
        """Show only the terms of the chosen economy."""
        for term, field in self._fields.items():
            field.display = self._labels[term].display = term in self._terms

    def applied_to(self, settings: MarketSettings) -> MarketSettings:
        """Raises what is wrong with the values as typed."""
        values = dict(settings)
        if self._kind.value != settings.economy:
            values = {key: value for key, value in values.items() if key not in OF_AN_ECONOMY}
        values["economy"] = self._kind.value
        for term in self._terms:
            values[term] = self._fields[term].value.strip().replace(",", ".")
        return validate(MarketSettings, values)
