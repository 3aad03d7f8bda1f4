"""Sets the draws of an answer beside the one that was given, in words and as a dot plot."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from market.asking.moment import Moment
from market.asking.presenters import presenter_of
from market.asking.redraw import Draw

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
    return Draw(
        0,
        moment.attempts[-1].seed,
        answer.move.forecasts,
        moment.price,
        answer.justification,
        mark=answer.mark,
        orders=answer.orders,
        trade=moment.trade,
    )


def in_order(moment: Moment, draws: Sequence[Draw]) -> list[Draw]:
    """Return the draws from the lowest up, and last those that the market would not take."""
    presenter = presenter_of(moment)
    return sorted(draws, key=lambda draw: (not draw.is_taken, presenter.rank(draw)))


def has_spread(moment: Moment, draws: Sequence[Draw]) -> bool:
    """Return whether there is a plot: its numbers differ to the cent, and not only as given."""
    plotted = presenter_of(moment).plotted(draws)
    given = {f"{value:.2f}" for value in plotted.given}
    drawn = {f"{value:.2f}" for values in plotted.values_by_dot.values() for value in values}
    return bool(drawn - given) and len(drawn | given) > 1


def remark(draw: Draw) -> str:
    """Return what happened to a draw on its way to the market, or "" if nothing did."""
    parts = []
    if draw.over_cap is not None:
        parts.append(f"first said {draw.over_cap:.2f}, above the cap")
    if draw.mark:
        parts.append(draw.mark)
    if draw.problem:
        parts.append(f"{'refused' if draw.is_refused else 'unreadable'}: {draw.problem}")
    return "; ".join(parts)


def summary(moment: Moment, draws: Sequence[Draw]) -> list[str]:
    """Return sentences on the spread of the answers and prices, and on the draws without any."""
    return presenter_of(moment).summary(draws)


def dot_plot(moment: Moment, draws: Sequence[Draw], width: int) -> DotPlot | None:
    """Return a plot of the draws' forecasts or limits, or `None` if they have no spread to show."""
    if not has_spread(moment, draws):
        return None
    plotted = presenter_of(moment).plotted(draws)
    drawn = [value for values in plotted.values_by_dot.values() for value in values]
    lowest, highest = min([*plotted.given, *drawn]), max([*plotted.given, *drawn])
    low_label, high_label = f"{lowest:.2f} ", f" {highest:.2f}"
    columns = width - len(low_label) - len(high_label)
    if columns < 2:
        return None

    def column_of(value: float) -> int:
        return round((value - lowest) / (highest - lowest) * (columns - 1))

    counts_by_column: list[Counter[str]] = [Counter() for _ in range(columns)]
    for dot, values in plotted.values_by_dot.items():
        for value in values:
            counts_by_column[column_of(value)][dot] += 1
    per_dot = 1
    while any(len(_pile(counts, per_dot)) > MAX_DOTS_HIGH for counts in counts_by_column):
        per_dot += 1
    piles = [_pile(counts, per_dot).ljust(MAX_DOTS_HIGH) for counts in counts_by_column]

    margin = " " * len(low_label)
    dots = []
    for level in reversed(range(MAX_DOTS_HIGH)):
        row = "".join(pile[level] for pile in piles).rstrip()
        if row:
            dots.append(margin + row)

    rule = ["─"] * columns
    for value in plotted.given:
        rule[column_of(value)] = GIVEN_MARK
    keys = []
    for dot, noun in plotted.meaning_by_dot.items():
        article = "an" if noun[0] in "aeiou" else "a"
        keys.append(f"{dot} {article} {noun}" if per_dot == 1 else f"{dot} up to {per_dot} {noun}s")
    if plotted.given:
        keys.append(f"{GIVEN_MARK} {plotted.given_meaning}")
    return DotPlot(dots, low_label + "".join(rule) + high_label, margin + "   ".join(keys))


def _pile(count_by_dot: Counter[str], per_dot: int) -> str:
    """Return one column's dots from the bottom up, when each stands for up to `per_dot` values."""
    return "".join(dot * math.ceil(count / per_dot) for dot, count in count_by_dot.items())
