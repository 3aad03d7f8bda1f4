"""What a participant may see. Seats get this and nothing else, so the market's secrets cannot reach a prompt."""

from dataclasses import dataclass, replace
from typing import Self

from market.record.state import RunState


@dataclass(frozen=True, slots=True)
class Observation:
    period: int
    periods: int
    interest: float
    dividend: float
    prices: tuple[float, ...] = ()
    """Up to the period before."""
    forecasts: tuple[float, ...] = ()
    """The seat's own, up to its forecast of this period."""
    earnings: tuple[float, ...] = ()
    replies: tuple[str | None, ...] = ()
    """The seat's accepted reply in each earlier period, without thinking; `None` where it had none."""
    cap: float | None = None
    """Known only once the seat has run into it."""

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


def observe(state: RunState, number: int) -> Observation:
    seat, settings, past = state.seats[number], state.settings, len(state.prices)
    return Observation(
        period=state.period,
        periods=settings.periods,
        interest=settings.interest,
        dividend=settings.dividend,
        prices=tuple(state.prices),
        forecasts=tuple(seat.forecasts[: state.period]) if past else (),
        earnings=tuple(seat.earnings),
        replies=tuple(answer.text for answer in seat.answers[:past]),
        cap=settings.cap if seat.found_cap else None,
    )
