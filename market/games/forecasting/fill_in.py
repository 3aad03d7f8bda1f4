"""The forecast that the market puts in for a person who did not answer in time."""

from market.games.forecasting.economy import as_forecasting
from market.prompts.observation import Observation

FILL_IN_RULE = (
    "If you do not answer in time, the latest price is put in for you, and earns you no points. "
    "In period 1 it is the middle of the opening range."
)
"""The rule of `fill_in`, in the words that participants are told."""


def fill_in(seen: Observation, cap: float) -> tuple[float, ...]:
    """Return the latest price, or in period 1 the middle of the range in the instructions.

    Every participant knows both numbers, so a fill-in gives nothing away. The seat's own last
    forecast would not do: a person who left for good would hold the market to one old number.
    Like any forecast, a fill-in is at most the cap.
    """
    if seen.prices:
        forecast = seen.prices[-1]
    else:
        low, high = as_forecasting(seen.economy).opening_range
        forecast = (low + high) / 2
    return (min(forecast, cap),) * seen.forecasts_due
