"""Helpers for the fields of the line-up editor."""

from typing import Any

from textual.containers import VerticalGroup
from textual.widgets import Input, Select

from market.settings.market import MarketSettings


class TermsRows(VerticalGroup):
    """The fields for the terms of one game's economy."""

    @property
    def shown_keys(self) -> tuple[str, ...]:
        """The settings that have a field now."""
        raise NotImplementedError

    def applied_to(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return a market's unvalidated values, with those that are typed here."""
        raise NotImplementedError

    def show_result(self, settings: MarketSettings | None) -> None:
        """Bring the rows up to date with the typed market, which is `None` if it is invalid."""
        raise NotImplementedError


def dropdown(choices: tuple[str, ...], value: str) -> Select[str]:
    """Return a one-line dropdown of `choices`, set to `value`."""
    options = [(choice, choice) for choice in choices]
    return Select(options, value=value, allow_blank=False, compact=True, classes="choice")


def typed_value(field: Input | Select[str]) -> str:
    """Return the field's text, with a decimal comma read as a point: `0,5` gives `0.5`."""
    return str(field.value).strip().replace(",", ".")
