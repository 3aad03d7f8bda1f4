"""A run's prices so far, with the limits on the prices that are still to come."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from market.analysis.measures.unknowns import Reason, Undecided, Verdict
from market.economy import Economy
from market.settings.market import MarketSettings

Floats = NDArray[np.float64]

LOWEST_PRICE = 0.0
# Rounding to a cent moves a price by at most this much.
MAX_ROUNDING = 0.005


@dataclass(frozen=True, eq=False)
class PricePath:
    """The prices of a run that may be unfinished.

    `course` and `ceilings` cover every planned period, and `prices` only those that were played.
    """

    prices: Floats
    course: Sequence[Economy]
    """The economy of each period."""
    ceilings: Floats
    """The highest price that the cap allows in each period. It is infinite if no cap is known."""
    fundamental_known: bool = True

    @classmethod
    def whole(cls, prices: Floats, course: Sequence[Economy]) -> Self:
        """Make a path that has ended, under no known cap."""
        return cls(prices, course[: prices.size], np.full(prices.size, math.inf))

    @classmethod
    def under(cls, settings: MarketSettings, prices: Sequence[float], since: int = 1) -> Self:
        """Make the path, from period `since` on, of a run that kept to these settings."""
        measured = slice(since - 1, settings.periods)
        ceilings = np.array(settings.highest_prices[measured])
        return cls(np.array(prices[measured], float), settings.course[measured], ceilings)

    @property
    def is_finished(self) -> bool:
        return self.prices.size >= self.ceilings.size

    @cached_property
    def fundamentals(self) -> Floats:
        """The fundamental of each planned period."""
        return np.array([economy.fundamental for economy in self.course])

    def completed(self, filler: Floats | float) -> Floats:
        """Return a price for every planned period, taking from `filler` those not played."""
        prices = np.broadcast_to(filler, self.ceilings.shape).astype(float)
        prices[: self.prices.size] = self.prices
        return prices

    def decide(self, condition: Callable[[Floats], bool]) -> Verdict:
        """Decide whether the whole path meets a condition, such as having a bubble.

        The condition must be one that higher prices can only help to meet. The answer is yes if it
        holds even when the remaining prices are as low as can be. It is no if it fails even when
        they are as high as can be, provided that this market could have met it at all.
        """
        if not self.fundamental_known:
            return Undecided(Reason.NO_FUNDAMENTAL)
        if condition(self.completed(LOWEST_PRICE)):
            return True

        if not condition(self.ceilings):
            # No run of this market could meet it. The cap is the cause if uncapped prices could.
            if condition(np.full(self.ceilings.size, math.inf)):
                return Undecided(Reason.OUT_OF_REACH)
            return Undecided(Reason.TOO_SHORT)

        if not self.is_finished and condition(self.completed(self.ceilings)):
            return Undecided(Reason.UNFINISHED)
        return False
