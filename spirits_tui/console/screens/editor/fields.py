"""Helpers for the fields of the line-up editor."""

from textual.widgets import Input, Select


def dropdown(choices: tuple[str, ...], value: str) -> Select[str]:
    """Return a one-line dropdown of `choices`, set to `value`."""
    options = [(choice, choice) for choice in choices]
    return Select(options, value=value, allow_blank=False, compact=True, classes="choice")


def typed_value(field: Input | Select[str]) -> str:
    """Return the field's text, with a decimal comma read as a point: `0,5` gives `0.5`."""
    return str(field.value).strip().replace(",", ".")
