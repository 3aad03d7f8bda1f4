"""Explaining how the seats' forecasts made one period's price."""

import math
from typing import NamedTuple

from market.analysis.story.facts import forecasts_of
from market.economy import Economy
from market.games.forecasting.economy import as_forecasting
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.text import seats_listed

CENT = 0.01
OPENING_BY_HORIZON = {
    1: "Each seat forecasts the coming price, and their mean forecast sets it.",
    2: "Each seat forecasts the next price, and their mean forecast sets this one.",
}


class Pulls(NamedTuple):
    """The mean forecast that set a price, and how much each seat pulled that price up or down."""

    mean: float
    by_seat: dict[int, float]
    """Each forecast's distance from the mean, which is positive if it raised the price."""


def pulls_in(state: RunState, period: int) -> Pulls | None:
    """Return the pulls on the price of `period`, or `None` if the data lack its forecasts."""
    economy = as_forecasting(state.settings.base_economy)
    forecasts = forecasts_of(state, economy.target(period))
    if not forecasts:
        return None
    mean = math.fsum(forecasts.values()) / len(forecasts)
    # Under negative feedback, a high forecast pulls the price down.
    sign = math.copysign(1, economy.slope)
    by_seat = {number: sign * (forecast - mean) for number, forecast in forecasts.items()}
    return Pulls(mean, by_seat)


def opening(state: RunState) -> str:
    return OPENING_BY_HORIZON[state.horizon]


def kind_of_market(settings: MarketSettings) -> list[str]:
    return [] if settings.economy == "asset" else [f"{settings.economy} feedback"]


def worth(economy: Economy) -> str:
    fundamental = economy.fundamental
    sentence_by_economy = {
        "asset": f"The dividends make the stock worth {fundamental:g}.",
        "positive": f"High forecasts raise the price. It balances at {fundamental:g}.",
        "negative": f"High forecasts lower the price. It balances at {fundamental:g}.",
    }
    return sentence_by_economy[economy.name]


def explain(state: RunState, period: int) -> list[str]:
    price = state.prices[period - 1]
    pulls = pulls_in(state, period)
    if pulls is None:
        return [f"The price of period {period} is {price:.2f}. The data lack its forecasts."]

    economy = as_forecasting(state.settings.economy_in(period))
    target = economy.target(period)
    mean_in_words = f"The mean forecast for period {target} is {pulls.mean:.2f}"
    equation = economy.equation(pulls.mean)
    unexplained = price - economy.unrounded_price(pulls.mean)
    rounding_and_noise = 2 * CENT + 5 * economy.price_noise

    if price == 0 and unexplained > 0:
        working = f"{equation}, and never below 0"
    elif state.imported and abs(unexplained) > rounding_and_noise:
        # The data do not follow this equation, so showing it would mislead.
        return [f"{mean_in_words}. The data give a price of {price:.2f}."]
    elif economy.price_noise:
        sign = "-" if unexplained < 0 else "+"
        working = f"{equation} {sign} chance {abs(unexplained):.2f} = {price:.2f}"
    else:
        working = f"{equation} = {price:.2f}"

    absent = [number for number in pulls.by_seat if state.seats[number].is_filled_in(target)]
    if absent:
        # A fill-in is nobody's forecast, so no seat may be said to have pulled the price with it.
        who_long = f"It includes a fill-in for {seats_listed(absent)}."
        who_short = f"Filled in: {seats_listed(absent)}."
    else:
        who_long, who_short = _who_pulled(pulls.by_seat)
    return [
        f"{mean_in_words}, so the price is {working}. {who_long}",
        f"The mean forecast for {target} sets the price: {working}. {who_long}",
        f"The mean for {target} gives {working}. {who_short}",
        f"Mean for {target} → {working}. {who_short}",
    ]


def _who_pulled(pulls: dict[int, float]) -> tuple[str, str]:
    """Say which seats pulled the price up and down the most, in a long and in a short sentence."""
    highest = max(pulls.values())
    lowest = min(pulls.values())
    if highest - lowest < CENT:
        return "All agreed.", "All agreed."

    def seats_tied_at(extreme: float) -> str:
        tied = [seat for seat, pull in pulls.items() if abs(pull - extreme) < CENT / 2]
        return seats_listed(tied)

    up = seats_tied_at(highest)
    down = seats_tied_at(lowest)
    # After a count of seats, a bare number would read as another count.
    short_down = down.removeprefix("seat ") if up.startswith("seat") else down
    return (
        f"{up.capitalize()} pulled it up most, and {down} down.",
        f"{up.capitalize()} pulled up, {short_down} down.",
    )
