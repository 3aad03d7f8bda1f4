"""The terms of a trading market: what seats start with, what pays, and what a share is worth."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from market.economy import Economy
from market.errors import InputError
from market.games.trading.orders import Holding


@dataclass(frozen=True, slots=True, kw_only=True)
class TradingEconomy(Economy):
    """One period of a call market. Its fundamental follows from the rest, so build it with `of`."""

    cash: tuple[float, ...]
    """The opening cash. Like `shares`, it is dealt to the seats in turn."""
    shares: tuple[int, ...]
    dividends: tuple[float, ...]
    """What a share may pay in a period. Each is equally likely."""
    interest: float
    buyback: float
    """What each share is exchanged for after the last period."""
    periods: int
    period: int = 1

    game = "trading"

    @classmethod
    def of(cls, **terms: Any) -> Self:
        """Build the economy of period 1. Raises `ValueError` if a share would be worthless."""
        return cls(name="trading", fundamental=0.0, **terms)._revalued()

    def _revalued(self) -> Self:
        """Return a copy with the fundamental that its terms give.

        That is the price at which a share earns as much as cash, on average. With n periods left
        (this one included), a mean dividend d, interest r and a buy-back B, it is

            d (1 - (1 + r)^-n) / r + B (1 + r)^-n,    or n d + B without interest.

        It is constant if B = d / r, as with 0.70, 5% and 14.
        """
        periods_left = self.periods - self.period + 1
        growth = periods_left * math.log1p(self.interest)
        annuity = -math.expm1(-growth) / self.interest if self.interest else periods_left
        value = self.mean_dividend * annuity + self.buyback * math.exp(-growth)
        # Without rounding, a constant 14 would wander in its last digits.
        fundamental = float(f"{value:.12g}")
        if fundamental < 0.005:
            raise ValueError(
                "A share would be worth nothing, so no price could be measured against its "
                "value. Raise dividends or buyback"
            )
        return replace(self, fundamental=fundamental)

    @property
    def mean_dividend(self) -> float:
        return round(math.fsum(self.dividends) / len(self.dividends), 10)

    @property
    def public_facts(self) -> dict[str, float]:
        return {"interest": self.interest, "dividend": self.mean_dividend, "buyback": self.buyback}

    @property
    def terms(self) -> dict[str, Any]:
        return {
            "game": self.game,
            "cash": self.cash if len(self.cash) > 1 else self.cash[0],
            "shares": self.shares if len(self.shares) > 1 else self.shares[0],
            "dividends": self.dividends,
            "interest": self.interest,
            "buyback": self.buyback,
        }

    @property
    def changeable_terms(self) -> tuple[str, ...]:
        return ("interest", "dividends", "buyback")

    @property
    def price_rule(self) -> str:
        return "the price at which the most shares change hands"

    @property
    def is_random(self) -> bool:
        return True  # the seed draws the dividends, and decides between equal orders

    def changed(self, terms: Mapping[str, Any]) -> Self:
        unknown_terms = sorted(terms.keys() - set(self.changeable_terms))
        if unknown_terms:
            raise ValueError(
                f"An event of the trading game cannot set {unknown_terms[0]}. Set dividends, "
                "interest or buyback, from which the fundamental follows"
            )
        return replace(self, **terms)._revalued()

    def in_period(self, period: int) -> Self:
        """Return the economy in `period`. Past the end of the run, it is that of the last."""
        period = min(period, self.periods)
        return self if period == self.period else replace(self, period=period)._revalued()

    def opening_holding(self, seat: int) -> Holding:
        index = seat - 1
        return Holding(self.cash[index % len(self.cash)], self.shares[index % len(self.shares)])

    def dividend_in(self, period: int, seed: int) -> float:
        """Return a period's dividend. Markets with one seed meet the same, whatever seats do."""
        # Of a generator's methods, only `random` is promised to stay the same in later Pythons.
        draw = random.Random(f"dividend {seed} {period}").random()
        return self.dividends[int(draw * len(self.dividends))]


def as_trading(economy: Economy, feature: str = "This") -> TradingEconomy:
    """Return the economy of a trading market, or else raise `InputError` about `feature`."""
    if not isinstance(economy, TradingEconomy):
        raise InputError(
            f"{feature} is for the trading game only, and this market's game is {economy.game}."
        )
    return economy
