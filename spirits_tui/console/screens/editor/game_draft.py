"""What the editor holds for one game. It keeps a draft for each, so a switch can be undone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from market.economy import GameName
from market.games.base import Game
from market.seats.base import SeatSettings
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from spirits_tui.console.screens.editor.economy_row import EconomyRow
from spirits_tui.console.screens.editor.fields import TermsRows
from spirits_tui.console.screens.editor.trading_rows import TradingRows

TERMS_ROWS: dict[GameName, Callable[[MarketSettings], TermsRows]] = {
    "forecasting": EconomyRow,
    "trading": TradingRows,
}


@dataclass
class GameDraft:
    plan: Plan
    """The source of the settings that have no field on the screen."""
    terms: TermsRows
    periods: str
    layout: str
    seats_set_aside: dict[int, tuple[SeatSettings, SeatSettings]] = field(default_factory=dict)
    """Each seat as it was when the user left this game, and what it became in the other."""

    @classmethod
    def of(cls, plan: Plan) -> Self:
        settings = plan.settings
        terms = TERMS_ROWS[settings.game](settings)
        return cls(plan, terms, str(settings.periods), settings.layout)

    @property
    def game(self) -> Game:
        return self.plan.settings.rules_of_game

    def restored(self, number: int, seat: SeatSettings) -> SeatSettings | None:
        """Return the seat as it was in this game, unless the user has edited it since."""
        if number not in self.seats_set_aside:
            return None
        before, after = self.seats_set_aside[number]
        return before if seat == after else None
