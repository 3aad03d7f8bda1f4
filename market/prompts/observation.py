"""What a participant may see.

Seats get this and nothing else, so no other seat's answer can reach a prompt.
"""

from dataclasses import dataclass, replace
from typing import Self

from market.economy import Economy


@dataclass(frozen=True, slots=True)
class Observation:
    period: int
    periods: int
    economy: Economy
    prices: tuple[float, ...] = ()
    """Up to the period before."""
    forecasts: tuple[float, ...] = ()
    """The seat's own, up to its forecast of this period."""
    earnings: tuple[float, ...] = ()
    replies: tuple[str | None, ...] = ()
    """The seat's accepted reply in each earlier period, without thinking; `None` where it had none.
    """
    cap: float | None = None
    """Known only once the seat has run into it."""

    @property
    def forecasts_due(self) -> int:
        return self.economy.forecasts_due(self.period)

    def earlier(self, period: int) -> Self:
        """The same seat's view in an earlier period."""
        past = period - 1
        return replace(
            self,
            period=period,
            prices=self.prices[:past],
            forecasts=self.forecasts[:period] if past else (),
            earnings=self.earnings[:past],
            replies=self.replies[:past],
        )
