"""The dialog for sending news or a shock to a paused market."""

import re

from market.errors import InputError
from market.record.state import RunState
from market.seats.kinds.rule import RuleSettings
from market.settings.changes import apply_assignments
from market.settings.events import TERMS
from market.settings.market import MarketSettings
from spirits_tui.console.screens.common.dialogs import Field, FormDialog

SHOCK_ASSIGNMENT = rf"({'|'.join(TERMS)})\s*=\s*(\[[^\]]*\]|[^\s\[]\S*?)(?:,?\s+|$)"
"""A pattern for one `NAME=VALUE` of a shock, with the comma or spaces that follow it."""
SHOCK_EXAMPLES = {
    "asset": "dividend=6 or interest=0.1",
    "trading": "dividends=[0, 2], interest=0.1 or buyback=20",
}
"""By the name of the economy. In any other, only the fundamental can change."""


def _shock_example(settings: MarketSettings) -> str:
    return SHOCK_EXAMPLES.get(settings.base_economy.name, "fundamental=80")


def event_fields(settings: MarketSettings, recipients: str) -> list[Field]:
    """Return a form's fields for news and a shock. `recipients` says who gets the news."""
    example = _shock_example(settings)
    return [Field("News", "", f"text for {recipients}"), Field("Shock", "", f"such as {example}")]


def parse_event(settings: MarketSettings, news: str, shock: str, seats: str) -> dict[str, str]:
    """Turn what was typed into `event_fields` into assignments for `apply_assignments`.

    For example, the shock `dividend=6, interest=0.1` with no news gives
    `{"dividend": "6", "interest": "0.1"}`.
    """
    shock = shock.lower()
    if not re.fullmatch(f"(?:{SHOCK_ASSIGNMENT})*", shock):
        terms = settings.base_economy.changeable_terms
        raise InputError(
            f"Write a shock as NAME=VALUE, with one of {', '.join(terms)}, as in "
            f"{_shock_example(settings)}."
        )
    assignments = dict(re.findall(SHOCK_ASSIGNMENT, shock))
    if news:
        assignments["news"] = news
    if seats:
        assignments["seats"] = seats
    return assignments


def news_dialog(state: RunState) -> FormDialog[MarketSettings]:
    """Return a form whose result is the run's settings with the news or the shock added."""

    def parse(news: str, shock: str, seats: str) -> MarketSettings:
        assignments = parse_event(state.settings, news, shock, seats)
        if not assignments:
            raise InputError("Type the news, or a shock, or both.")
        if not shock and all(isinstance(seat, RuleSettings) for seat in state.settings.seats):
            raise InputError("Every seat is a rule, so news alone changes nothing. Add a shock.")
        return apply_assignments(state.settings, assignments, state.open_period)

    text = (
        f"It holds from period {state.open_period}, and is recorded. Seats learn of a shock only "
        "from the news. Rules read no news."
    )
    fields = [*event_fields(state.settings, "their prompts"), Field("To seats", "", "all; or 1, 2")]
    return FormDialog("Send news", text, fields, parse)
