"""Sending news or a shock to a market that is paused."""

import re

from market.economy import TERMS
from market.errors import InputError
from market.record.state import RunState
from market.seats.kinds.rule import RuleSettings
from market.settings.changes import apply_assignments
from market.settings.market import MarketSettings
from spirits_tui.console.screens.common.dialogs import Field, FormDialog


def event_fields(settings: MarketSettings, whom: str) -> list[Field]:
    example = "dividend=6 or interest=0.1" if settings.economy == "asset" else "fundamental=80"
    return [Field("News", "", f"text for {whom}"), Field("Shock", "", f"such as {example}")]


def event_keys(news: str, shock: str, seats: str) -> dict[str, str]:
    """What was typed into `event_fields`, as settings."""
    pair = rf"({'|'.join(TERMS)})\s*=\s*(\S+?)(?:,?\s+|$)"
    if not re.fullmatch(f"(?:{pair})*", shock.lower()):
        raise InputError(f"Write a shock as NAME=VALUE, with one of {', '.join(TERMS)}.")
    keys = dict(re.findall(pair, shock.lower())) | {"news": news, "seats": seats}
    return {key: value for key, value in keys.items() if value}


def news_dialog(state: RunState) -> FormDialog[MarketSettings]:
    def parse(news: str, shock: str, seats: str) -> MarketSettings:
        if not (keys := event_keys(news, shock, seats)):
            raise InputError("Type the news, or a shock, or both.")
        if not shock and all(isinstance(seat, RuleSettings) for seat in state.settings.seats):
            raise InputError("Every seat is a rule, so news alone changes nothing. Add a shock.")
        return apply_assignments(state.settings, keys, state.open_period)

    text = (
        f"It holds from period {state.open_period}, and is recorded. Seats learn of a shock only "
        "from the news. Rules read no news."
    )
    fields = [*event_fields(state.settings, "their prompts"), Field("To seats", "", "all; or 1, 2")]
    return FormDialog("Send news", text, fields, parse)
