"""What every game's economy has: a fundamental, a horizon, and terms that events can change."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

GameName = Literal["forecasting", "trading"]

MAX_INTEREST = 1
MAX_DIVIDEND = 1e6


@dataclass(frozen=True, slots=True, kw_only=True)
class Economy(ABC):
    """The terms on which one period is played. Each folder in `games/` has its own kind."""

    name: str
    fundamental: float
    horizon: int = 1
    """How many periods lie between the last known price and the price that a seat forecasts."""
    price_noise: float = 0.0
    """The standard deviation of the noise in the price."""

    game: ClassVar[GameName]

    @property
    @abstractmethod
    def public_facts(self) -> dict[str, float]:
        """The economy's numbers that participants are told, apart from a forecast's payoff."""

    @property
    @abstractmethod
    def terms(self) -> dict[str, Any]:
        """The market settings that would give this economy."""

    @property
    @abstractmethod
    def changeable_terms(self) -> tuple[str, ...]:
        """The settings that an event can change in the middle of a run."""

    @property
    @abstractmethod
    def price_rule(self) -> str:
        """How the price is set, in words for a seat that `sees` the equation."""

    @abstractmethod
    def changed(self, terms: Mapping[str, Any]) -> Self:
        """Return a copy with new values for some of its terms.

        Raises `ValueError` if this economy has no such term, or cannot take the value.
        """

    def in_period(self, period: int) -> Self:
        """Return the economy in `period`, if no event comes between. Most stay as they are."""
        return self

    @property
    def is_papers_kind(self) -> bool:
        """Whether this is an asset market with forecasts two periods ahead, as in the paper.

        The paper's prompts, its rational bubbles and its figures apply only to such a market.
        """
        return False

    @property
    def can_bubble(self) -> bool:
        return True

    @property
    def is_random(self) -> bool:
        """Whether the seed can shape the market, whatever its seats are."""
        return self.price_noise > 0

    def highest_price(self, cap: float) -> float:
        """Return the highest price that the market's cap allows."""
        return math.inf

    def noise_in(self, period: int, seed: int) -> float:
        """Return the noise in a period's price.

        The draw depends only on the seed and the period, so markets with the same seed meet the
        same noise whatever their seats do.
        """
        if not self.price_noise:
            return 0.0
        rng = random.Random(f"price {seed} {period}")
        return round(rng.gauss(0, self.price_noise), 4)

    def target(self, period: int) -> int:
        """Return the period whose price the seats forecast during `period`.

        At horizon 2 it is the next period, and those forecasts set the price of `period` itself.
        """
        return period + self.horizon - 1

    def periods_asked(self, period: int) -> range:
        """Return all the periods that a seat must forecast during `period`.

        Normally that is the target alone. Period 1 also asks for any period before its target, so
        that every price has a forecast to be scored against.
        """
        target = self.target(period)
        first = 1 if period == 1 else target
        return range(first, target + 1)

    def forecasts_due(self, period: int) -> int:
        """Return how many forecasts a seat must give during `period`."""
        return len(self.periods_asked(period))
