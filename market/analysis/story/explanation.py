"""Why a period's price is what it is."""

import math
from typing import NamedTuple

from market.record.state import RunState
from market.text import seats_listed

CENT = 0.01


class Pulls(NamedTuple):
    mean: float
    by_seat: dict[int, float]
    """How far each forecast lay from the mean, in the direction in which that moves the price."""


def forecasts_of(state: RunState, period: int) -> dict[int, float]:
    """By seat, for those that have made one."""
    return {
        number: seat.forecasts[period - 1]
        for number, seat in state.seats.items()
        if len(seat.forecasts) >= period and not math.isnan(seat.forecasts[period - 1])
    }


def pulls_in(state: RunState, period: int) -> Pulls | None:
    """Of the forecasts that set the price of `period`. Outside data may lack them."""
    economy = state.settings.base_economy
    made = forecasts_of(state, economy.target(period))
    if not made:
        return None
    mean = math.fsum(made.values()) / len(made)
    sign = math.copysign(1, economy.slope)
    return Pulls(mean, {number: sign * (forecast - mean) for number, forecast in made.items()})


def explain(state: RunState, period: int) -> list[str]:
    """The same thing in fewer and fewer words."""
    price = state.prices[period - 1]
    pulls = pulls_in(state, period)
    if pulls is None:
        return [f"The price of period {period} is {price:.2f}. The data lack its forecasts."]
    economy = state.settings.economy_in(period)
    target = economy.target(period)
    mean = f"The mean forecast for period {target} is {pulls.mean:.2f}"
    rest = price - economy.unrounded_price(pulls.mean)
    chance = f" {'-' if rest < 0 else '+'} chance {abs(rest):.2f}" if economy.price_noise else ""
    result = f"{economy.equation(pulls.mean)}{chance} = {price:.2f}"
    if not price and rest > 0:
        result = f"{economy.equation(pulls.mean)}, and never below 0"
    elif abs(rest) > 2 * CENT + 5 * economy.price_noise and state.imported:
        return [f"{mean}. The data give a price of {price:.2f}."]
    long, short = _who_pulled(pulls.by_seat)
    return [
        f"{mean}, so the price is {result}. {long}",
        f"The mean forecast for {target} sets the price: {result}. {long}",
        f"The mean for {target} gives {result}. {short}",
        f"Mean for {target} → {result}. {short}",
    ]


def _who_pulled(pulls: dict[int, float]) -> tuple[str, str]:
    """At length and in short. Seats that tie are named together."""
    highest = max(pulls.values())
    lowest = min(pulls.values())
    if highest - lowest < CENT:
        return "All agreed.", "All agreed."
    up, down = (
        seats_listed([seat for seat, pull in pulls.items() if abs(pull - extreme) < CENT / 2])
        for extreme in (highest, lowest)
    )
    # After a count of seats, a bare number would read as another count.
    short_down = down.removeprefix("seat ") if up.startswith("seat") else down
    return (
        f"{up.capitalize()} pulled it up most, and {down} down.",
        f"{up.capitalize()} pulled up, {short_down} down.",
    )
