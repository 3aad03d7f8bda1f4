"""Sets the draws of an answer beside the forecast that was given, in words and as a dot plot."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from market.asking.moment import Moment
from market.asking.redraw import Draw
from market.seats.kinds.model import ModelSettings
from market.text import counted

DOT = "●"
GIVEN_MARK = "▲"
MAX_DOTS_HIGH = 4


class DotPlot(NamedTuple):
    """The lines of a plot, from the top. Each is as wide as was asked for, or narrower."""

    dots: list[str]
    axis: str
    """A rule between the lowest and the highest value, with `GIVEN_MARK` on it."""
    legend: str


def given_draw(moment: Moment) -> Draw:
    """Return the answer that the run really had, as draw number 0."""
    answer = moment.answer
    price = moment.clearing.price if moment.clearing else None
    seed = moment.attempts[-1].seed
    return Draw(0, seed, answer.forecasts, price, answer.justification, mark=answer.mark)


def in_order_of_forecast(draws: Sequence[Draw]) -> list[Draw]:
    """Return the draws with the lowest forecast first, and the unreadable ones last."""
    return sorted(draws, key=lambda draw: (draw.forecast is None, draw.forecast or 0))


def has_spread(moment: Moment, draws: Sequence[Draw]) -> bool:
    """Return whether any draw differs from the forecast given, to the cent."""
    return any(f"{forecast:.2f}" != f"{moment.forecast:.2f}" for forecast in _forecasts_of(draws))


def remark(draw: Draw) -> str:
    """Return what happened to a draw on its way to the market, or "" if nothing did."""
    parts = []
    if draw.over_cap is not None:
        parts.append(f"first said {draw.over_cap:.2f}, above the cap")
    if draw.mark:
        parts.append(draw.mark)
    if draw.problem:
        parts.append(f"unreadable: {draw.problem}")
    return "; ".join(parts)


def summary(moment: Moment, draws: Sequence[Draw]) -> list[str]:
    """Return sentences on the spread of the forecasts and prices, and on the draws without any."""
    forecasts = _forecasts_of(draws)
    sentences = []
    if forecasts:
        sentences.append(_about_forecasts(forecasts, moment.forecast))
        sentences.append(_about_prices(moment, draws))

    if len(set(forecasts)) == 1 and _ignores_the_seed(moment, draws):
        sentences.append("With these settings, the seed does not affect this seat's forecast.")

    unreadable_count = len(draws) - len(forecasts)
    if unreadable_count:
        sentences.append(
            f"{unreadable_count:,} of {counted(len(draws), 'draw')} could not be read, and gave "
            "no forecast."
        )
    over_cap_count = sum(draw.over_cap is not None for draw in draws)
    if over_cap_count:
        sentences.append(
            f"{counted(over_cap_count, 'draw')} went above the cap of {moment.market.cap:g}. As in "
            "a market, the seat was then asked again, or capped if it had no attempt left."
        )
    return sentences


def dot_plot(moment: Moment, draws: Sequence[Draw], width: int) -> DotPlot | None:
    """Return a plot of the draws' forecasts, or `None` if they have no spread to show."""
    forecasts = _forecasts_of(draws)
    given = moment.forecast
    lowest, highest = min([given, *forecasts]), max([given, *forecasts])
    low_label, high_label = f"{lowest:.2f} ", f" {highest:.2f}"
    columns = width - len(low_label) - len(high_label)
    if not has_spread(moment, draws) or columns < 2:
        return None

    def column_of(value: float) -> int:
        return round((value - lowest) / (highest - lowest) * (columns - 1))

    count_by_column = Counter(column_of(forecast) for forecast in forecasts)
    draws_per_dot = -(-max(count_by_column.values()) // MAX_DOTS_HIGH)  # rounded up
    margin = " " * len(low_label)
    dots = []
    for level in reversed(range(MAX_DOTS_HIGH)):
        cells = []
        for column in range(columns):
            cells.append(DOT if count_by_column[column] > level * draws_per_dot else " ")
        if DOT in cells:
            dots.append(margin + "".join(cells).rstrip())

    rule = ["─"] * columns
    rule[column_of(given)] = GIVEN_MARK
    dot_meaning = "a draw" if draws_per_dot == 1 else f"up to {draws_per_dot} draws"
    legend = f"{margin}{DOT} {dot_meaning}   {GIVEN_MARK} the forecast given"
    return DotPlot(dots, low_label + "".join(rule) + high_label, legend)


def _forecasts_of(draws: Sequence[Draw]) -> list[float]:
    return [draw.forecast for draw in draws if draw.forecast is not None]


def _ignores_the_seed(moment: Moment, draws: Sequence[Draw]) -> bool:
    """Return whether the seat's settings leave nothing to chance."""
    if isinstance(moment.settings, ModelSettings):
        temperature_took_effect = not any(draw.went_without("temperature") for draw in draws)
        return moment.settings.temperature == 0 and temperature_took_effect
    return moment.period > 1 and not moment.settings.is_random


def _about_forecasts(forecasts: Sequence[float], given: float) -> str:
    draws = counted(len(forecasts), "draw")
    if min(forecasts) == max(forecasts):
        return f"{draws} forecast {forecasts[0]:.2f}. The forecast given was {given:.2f}."
    lower_count = sum(forecast < given for forecast in forecasts)
    higher_count = sum(forecast > given for forecast in forecasts)
    return (
        f"{draws} forecast {min(forecasts):.2f} to {max(forecasts):.2f}, with a median of "
        f"{statistics.median(forecasts):.2f} and a standard deviation of "
        f"{statistics.stdev(forecasts):.2f}. The forecast given, {given:.2f}, has {lower_count:,} "
        f"below it and {higher_count:,} above."
    )


def _about_prices(moment: Moment, draws: Sequence[Draw]) -> str:
    if moment.clearing is None:
        return f"Period {moment.period} has no price yet."
    prices = [draw.price for draw in draws if draw.price is not None]
    span = f"{min(prices):.2f}"
    if max(prices) > min(prices):
        span += f" to {max(prices):.2f}"
    return (
        f"The price of period {moment.period} would have been {span}, and it was "
        f"{moment.clearing.price:.2f}."
    )
