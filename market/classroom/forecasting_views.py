"""What a browser is sent in a class that forecasts, beyond the fields in `views.py`."""

from typing import Any, Literal

from market.classroom.class_game import Standpoint
from market.classroom.roster import Participant
from market.classroom.usual_range import usual_range
from market.classroom.views import Facts, ParticipantView
from market.games.forecasting.economy import as_forecasting
from market.record.seat_state import SeatState


class ForecastingFacts(Facts):
    economy: Literal["asset", "positive", "negative"]
    horizon: int
    """How many periods past the last known price a forecast looks: 1 or 2."""
    interest_percent: float | None
    """It is null, like `dividend`, in any economy but `asset`."""
    dividend: float | None
    best_points: int
    """The points for a perfect forecast."""
    worst_paid_error: int
    """A forecast that misses by this much or more earns nothing."""
    opening_range: tuple[int, int]
    """The range in which the first prices are very likely to lie."""


class ForecastingView(ParticipantView):
    forecasts: list[float | None]
    """Their own forecast of each period so far. It is null if they gave none."""
    fill_ins: list[float | None]
    """As long as `forecasts`: what the market took when they missed a deadline, else null."""
    points: list[float | None]
    """As long as `prices`. It is null where the forecast was not their own, which earns nothing."""
    total_points: float
    last_miss: float | None
    """Their forecast of the last price, minus that price."""
    cap: float | None
    """The highest forecast allowed. It is null until they have forecast above it."""
    over_cap: bool
    """Their last answer in this period was above the cap, so they are asked again."""
    usual_range: tuple[float, float]
    """The page asks before it sends a number outside this range."""


def forecasting_view(common: dict[str, Any], standpoint: Standpoint) -> ForecastingView:
    person, history, settings, state, is_asked, is_unsaved = standpoint
    economy = as_forecasting(settings.base_economy)
    prices = state.prices if state else []

    forecast_count = len(history.forecasts)
    if is_unsaved:
        forecast_count = economy.target(len(prices)) if prices else 0
    forecasts = history.forecasts[:forecast_count]
    last_forecast = forecasts[len(prices) - 1] if prices else None
    periods_over_cap = _periods_over_cap(person, state.seats[person.seat]) if state else set()

    return ForecastingView(
        **common,
        forecasts=forecasts,
        fill_ins=history.fill_ins[:forecast_count],
        points=history.points,
        total_points=history.total_points,
        last_miss=None if last_forecast is None else round(last_forecast - prices[-1], 10),
        cap=settings.cap if periods_over_cap else None,
        over_cap=is_asked and len(prices) + 1 in periods_over_cap,
        usual_range=usual_range(prices) or economy.opening_range,
    )


def _periods_over_cap(person: Participant, seat: SeatState) -> set[int]:
    """Return the periods in which this person, and no predecessor, forecast above the cap."""
    periods: set[int] = set()
    if seat.found_cap is None:
        return periods
    for period in seat.attempts:
        attempts = person.history.attempts_in(seat, period)
        if attempts and attempts[0].outcome == "over-cap":
            periods.add(period)
    return periods
