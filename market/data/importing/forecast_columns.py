"""Guesses which columns of a wide sheet hold the participants' forecasts."""

import re

import numpy as np

from market.data.importing.headings import Positions, heading_key, natural_sort_key
from market.data.importing.numbers import parse_leniently
from market.data.importing.options import Warn
from market.data.importing.sheet import Column, Sheet
from market.numbers import readings

# Both patterns are matched against a `heading_key`. The first is for `3`, `p3` or `subject3`.
NUMBERED_PARTICIPANT = re.compile(
    r"(forecast|prediction|expectation|participant|subject|agent|seat|player|trader|part|exp|pe"
    r"|[psfha])?\d+(forecast)?"
)
NEVER_A_PARTICIPANT = re.compile(
    # An empty heading, and a file's bookkeeping.
    r"|index|id|seed|temperature|memory|date|year|unnamed\d*"
    # Statistics, money and remarks, anywhere in the heading.
    r"|.*(mean|average|avg|median|fundamental|dividend|interest|earning|payoff|error|total|volume"
    r"|note|comment|change|return|growth|deviation|profit|cash|wealth).*"
    # Other figures of the market.
    r"|bid|ask|open|close|high|low|min|max|shares|trades|diff"
    r"|log(price)?|lag(price)?|(last|previous|lagged)price"
)
# Forecasts are mostly within this factor of the price.
MAX_PRICE_RATIO = 3
REMEDY = "If that is wrong, use --column forecast=A,B,C"


def guess_forecast_columns(sheet: Sheet, roles: Positions, warn: Warn) -> list[int]:
    """Return the positions of the columns of forecasts, and warn if they are in doubt.

    The first choice is the columns of numbered participants, and the second a column that is called
    a forecast. Failing both, all the columns of numbers are taken, if any resembles the price.
    """
    numbered = []
    numeric = []
    for position in _candidate_positions(sheet, roles):
        if NUMBERED_PARTICIPANT.fullmatch(heading_key(sheet.headings[position])):
            numbered.append(position)
        if _is_mostly_numbers(sheet.columns[position]):
            numeric.append(position)
    numbered.sort(key=lambda position: natural_sort_key(sheet.headings[position]))

    chosen = numbered or roles["forecast"]
    if set(numeric) <= set(numbered):  # no other column could be meant
        return chosen

    if not chosen:
        price_column = sheet.columns[roles["price"][0]]
        if not any(_resembles(sheet.columns[position], price_column) for position in numeric):
            warn(
                f"{sheet.where}: only its prices are read, since the numbers under "
                f"{_headings_at(sheet, numeric)} are too far from the prices to be forecasts. "
                f"{REMEDY}."
            )
            return []
        chosen = numeric
    warn(
        f"{sheet.where}: the forecasts are taken from {_headings_at(sheet, chosen)}. {REMEDY}, or "
        "--prices-only."
    )
    return chosen


def _candidate_positions(sheet: Sheet, roles: Positions) -> list[int]:
    """Return the positions of the columns that have no other role, and could be a participant's."""
    taken: set[int] = set()
    for role, positions in roles.items():
        if role != "forecast":
            taken.update(positions)
    candidates = []
    for position, heading in enumerate(sheet.headings):
        if position not in taken and not NEVER_A_PARTICIPANT.fullmatch(heading_key(heading)):
            candidates.append(position)
    return candidates


def _is_mostly_numbers(column: Column) -> bool:
    """Return whether the column has more numbers than words.

    Blanks do not count, since a participant may have left early.
    """
    number_count = np.isfinite(parse_leniently(column)).sum()
    if not number_count:
        return False
    word_count = column.mask(lambda cell: not readings(cell)).sum()
    return bool(number_count > word_count)


def _resembles(column: Column, price_column: Column) -> bool:
    """Return whether the column is near the price in at least half the rows that have both."""
    numbers = parse_leniently(column)
    prices = parse_leniently(price_column)
    is_near = (numbers <= prices * MAX_PRICE_RATIO) & (prices <= numbers * MAX_PRICE_RATIO)
    has_both = np.isfinite(numbers + prices)
    return bool(is_near.sum() * 2 >= has_both.sum())


def _headings_at(sheet: Sheet, positions: list[int]) -> str:
    return ", ".join(sheet.headings[position] for position in positions)
