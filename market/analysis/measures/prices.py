"""A run's prices as far as they go, with what the rest of the run could still bring."""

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


@dataclass(frozen=True, eq=False)
class PricePath:
    prices: Floats
    course: Sequence[Economy]
    """The economy of each period that the run was to have."""
    highest: Floats
    """The most that each of those periods' prices could be. Infinite where no cap is known."""
    fundamental_known: bool = True

    @classmethod
    def whole(cls, prices: Floats, course: Sequence[Economy]) -> Self:
        """A path that has ended, under no known cap."""
        return cls(prices, course[: prices.size], np.full(prices.size, math.inf))

    @classmethod
    def under(cls, settings: MarketSettings, prices: Sequence[float], since: int = 1) -> Self:
        """The periods from `since` on, of a run that kept to these settings."""
        counting = slice(since - 1, settings.periods)
        highest = np.array(settings.highest_prices[counting])
        return cls(np.array(prices[counting], float), settings.course[counting], highest)

    @property
    def is_finished(self) -> bool:
        return self.prices.size >= self.highest.size

    @cached_property
    def fundamentals(self) -> Floats:
        """One for each period that the run was to have."""
        return np.array([economy.fundamental for economy in self.course])

    def completed(self, rest: Floats | float) -> Floats:
        """The whole path, with the prices of `rest` in the periods that were not played."""
        whole = np.broadcast_to(rest, self.highest.shape).astype(float)
        whole[: self.prices.size] = self.prices
        return whole

    def decide(self, holds: Callable[[Floats], bool]) -> Verdict:
        """Answers a question that higher prices can only make true, such as whether it bubbled.

        Yes if it holds even when the rest of the run is as low as can be. No if it fails even when
        the rest is as high as can be, provided that this market could have made it true at all.
        """
        if not self.fundamental_known:
            return Undecided(Reason.NO_FUNDAMENTAL)
        if holds(self.completed(LOWEST_PRICE)):
            return True
        if not holds(self.highest):
            is_for_the_cap = holds(np.full(self.highest.size, math.inf))
            return Undecided(Reason.OUT_OF_REACH if is_for_the_cap else Reason.TOO_SHORT)
        if not self.is_finished and holds(self.completed(self.highest)):
            return Undecided(Reason.UNFINISHED)
        return False
