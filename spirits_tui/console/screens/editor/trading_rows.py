"""The editor's rows for the terms of a trading market."""

import math
import re
from typing import Any

from textual.containers import Horizontal
from textual.widgets import Input, Label

from market.errors import InputError
from market.games.trading.economy import as_trading
from market.games.trading.typed import only_reading
from market.settings.market import MarketSettings
from market.text import numbers_in_words
from spirits_tui.console.screens.editor.fields import TermsRows, typed_value

LIST_KEYS = ("cash", "shares", "dividends")
# `0,4` is one number to some people, and two to others.
_COMMA_INSIDE_A_NUMBER = re.compile(r"[0-9],[0-9]")


class TradingRows(TermsRows):
    """Fields for what the seats start with and what pays, and the fundamental that follows."""

    def __init__(self, settings: MarketSettings) -> None:
        economy = as_trading(settings.base_economy)
        self._lists: dict[str, Input] = {}
        for key in LIST_KEYS:
            text = ", ".join(map(numbers_in_words, getattr(economy, key)))
            self._lists[key] = Input(text, compact=True, classes="list", id=key)
        self._interest = Input(numbers_in_words(economy.interest), compact=True, classes="choice")
        self._buyback = Input(numbers_in_words(economy.buyback), compact=True, classes="choice")
        self._fundamental = Label(classes="state")

        lists = [widget for key, field in self._lists.items() for widget in (Label(key), field)]
        numbers = (Label("interest"), self._interest, Label("buy-back"), self._buyback)
        super().__init__(
            Horizontal(*lists, classes="row"),
            Horizontal(*numbers, self._fundamental, classes="row"),
        )

    @property
    def shown_keys(self) -> tuple[str, ...]:
        return (*LIST_KEYS, "interest", "buyback")

    def applied_to(self, values: dict[str, Any]) -> dict[str, Any]:
        typed: dict[str, Any] = {"interest": typed_value(self._interest)}
        buyback = only_reading(self._buyback.value, "Give the buy-back at most two decimals.")
        # Text that is no number is passed on, so that the error quotes it.
        typed["buyback"] = self._buyback.value if math.isnan(buyback) else buyback
        for key, field in self._lists.items():
            text = field.value.strip()
            if _COMMA_INSIDE_A_NUMBER.search(text) and not text.startswith("["):
                raise InputError(
                    f"{key}: a comma between digits could be a decimal mark or divide a list. "
                    "Write decimals with a point, and a list with spaces, as in 0.5, 2."
                )
            typed[key] = text
        return values | typed

    def show_result(self, settings: MarketSettings | None) -> None:
        if settings is None:
            self._fundamental.update("")
            return
        first, last = (f"{settings.fundamentals[index]:.2f}" for index in (0, settings.periods - 1))
        course = first if first == last else f"{first} → {last}"
        self._fundamental.update(f"fundamental {course}")
