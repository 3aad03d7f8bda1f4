"""For each game, the terms that instructions tell a seat, and how prose may state them."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from market.economy import Economy, GameName
from market.games.forecasting.economy import ECONOMIES, PAPER_ECONOMY
from market.games.trading.economy import as_trading

Value = str | float | tuple[float, ...]

ROUNDING_TOLERANCE = 0.002
"""The share by which a stated value may be off, so that a text may round 3.3333 to 3.33."""

_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# Captures `3`, `2.8`, `2,8` or `three`.
_NUMBER = rf"(?<![\w.,-])(\d{{1,9}}(?:[.,]\d{{1,12}})?(?![.,]?\d)|(?:{'|'.join(_NUMBER_WORDS)})\b)"
_PERCENT_SIGN = r"\s{0,3}\\?(?:%|per\s?cent|pro[zc]ent)"
_PERCENTAGE = re.compile(_NUMBER + _PERCENT_SIGN, re.I)
# A number that could be a sum of money. "Period 3", "5%", "50 periods", "3rd" and "one of" are not.
_AMOUNT = re.compile(
    rf"(?<!period )(?<!round ){_NUMBER}(?!{_PERCENT_SIGN}|\s(?:\w{{1,20}}\s){{0,2}}periods\b"
    r"|\s(?:time\s)?(?:period|round)|st\b|nd\b|rd\b|th\b|\sof\b)",
    re.I,
)
# "Two time periods ahead", "1-step-ahead".
_PERIODS_AHEAD = re.compile(rf"{_NUMBER}[\s-](?:time[\s-])?(?:period|step)s?[\s-]ahead", re.I)
# Captures the rest of the clause after the word "dividend". A decimal mark does not end it.
_CLAUSE_AFTER_DIVIDEND = re.compile(r"dividend(?=((?:[^.!?;,]|[.,]\d){0,80}))", re.I)
_SENTENCE_END = re.compile(r"[.!?](?!\d)|\n\n")
# The same, for a list such as "0, 4, 14 or 30".
_LIST_AFTER_DIVIDEND = re.compile(r"dividend(?=((?:[^.!?;,]|[.,]\d|, (?:or )?\d){0,200}))", re.I)
_CLAUSE_AFTER_BUYBACK = re.compile(
    r"(?:buy[ -]?back|bought back|redeemed|redemption)(?=((?:[^.!?;,]|[.,]\d){0,80}))", re.I
)
# "It lasts 30 periods", "15 trading rounds", but not "the last 3 periods" or "one period".
_LENGTH_OF_RUN = re.compile(
    r"(?<!last )(?<!first )(?<!next )(?<![\w.,-])(\d{1,9})\s(?:trading\s)?(?:periods|rounds)\b",
    re.I,
)


class Terms(ABC):
    placeholders: ClassVar[Mapping[str, str]]
    """What the user is advised to write, so that the text follows each term."""

    @abstractmethod
    def of(self, economy: Economy) -> dict[str, Value]:
        """Return the terms of the economy that the shipped instructions tell a seat."""

    @abstractmethod
    def stated_in(self, prose: str) -> dict[str, list[float]]:
        """Return the values that the prose seems to give for each term."""

    @abstractmethod
    def differing_in(self, term: str, economy: Economy) -> Iterator[Economy]:
        """Yield copies of the economy with other values of one term.

        They are fit only for rendering a text, since the fundamental is not updated.
        """

    def agree(self, stated_values: Sequence[float], actual: Value | None) -> bool:
        """Return whether the prose gives the actual value. Of a list, its mean will do."""
        if isinstance(actual, tuple):
            has_every_item = all(self.agree(stated_values, item) for item in actual)
            return has_every_item or self.agree(stated_values, math.fsum(actual) / len(actual))
        # The prose may have other numbers near the term's name, so one match is enough.
        return any(_matches(stated, actual) for stated in stated_values)


class ForecastingTerms(Terms):
    placeholders: ClassVar = {
        "economy": '{% if economy == "negative" %}...{% endif %}',
        "horizon": "{{ horizon }}",
        "dividend": "{{ dividend }}",
        "interest": "{{ interest * 100 }}%",
    }

    def of(self, economy: Economy) -> dict[str, Value]:
        return {"economy": economy.name, "horizon": economy.horizon, **economy.public_facts}

    def stated_in(self, prose: str) -> dict[str, list[float]]:
        dividends = _amounts_in_clauses(_CLAUSE_AFTER_DIVIDEND, prose)
        rates = _interest_rates(prose)

        # The words above are English. A text in another language is usually a translation of the
        # paper's, so there 5% is taken for the interest, and a 3 in the same text for the dividend.
        if not rates and PAPER_ECONOMY.interest in _percentages(prose):
            rates = _percentages(prose)
        if not dividends and rates and PAPER_ECONOMY.dividend in _numbers(_AMOUNT, prose):
            dividends = [PAPER_ECONOMY.dividend]

        horizons = _numbers(_PERIODS_AHEAD, prose)
        return {"dividend": dividends, "interest": rates, "horizon": horizons}

    def differing_in(self, term: str, economy: Economy) -> Iterator[Economy]:
        if term == "economy":
            for name in ECONOMIES:
                yield replace(economy, name=name)
        elif term == "horizon":
            yield replace(economy, horizon=1 if economy.horizon == 2 else 2)
        elif term in economy.public_facts:
            # A text may use the term only in a condition, so try values on both sides of it.
            value = economy.public_facts[term]
            for other_value in (value * 1.7 + 1, value / 2, PAPER_ECONOMY.public_facts[term]):
                yield replace(economy, **{term: other_value})  # type: ignore[arg-type]


class TradingTerms(Terms):
    """The length of the run is among them, since it decides what a share is worth."""

    placeholders: ClassVar = {
        "economy": '{% if economy == "trading" %}...{% else %}...{% endif %}',
        "dividends": '{{ dividends | join(", ") }}',
        "interest": "{{ interest * 100 }}%",
        "buyback": "{{ buyback }}",
        "periods": "{{ periods }}",
    }

    def of(self, economy: Economy) -> dict[str, Value]:
        trading = as_trading(economy)
        return {
            "dividends": trading.dividends,
            "interest": trading.interest,
            "buyback": trading.buyback,
            "periods": trading.periods,
        }

    def stated_in(self, prose: str) -> dict[str, list[float]]:
        return {
            "dividends": _amounts_in_clauses(_LIST_AFTER_DIVIDEND, prose),
            # Without a percent sign, a dividend of 0.40 in that sentence would pass for a rate.
            "interest": _interest_rates(prose, percentages_only=True),
            "buyback": _amounts_in_clauses(_CLAUSE_AFTER_BUYBACK, prose),
            "periods": _numbers(_LENGTH_OF_RUN, prose),
        }

    def differing_in(self, term: str, economy: Economy) -> Iterator[Economy]:
        trading = as_trading(economy)
        if term == "economy":
            yield replace(trading, name=PAPER_ECONOMY.name)
        elif term == "dividends":
            yield replace(trading, dividends=tuple(amount + 1 for amount in trading.dividends))
        elif term == "periods":
            yield replace(trading, periods=trading.periods + 1)
        else:
            # A text may only ask whether there is any interest, or any buy-back.
            for other_value in (getattr(trading, term) * 1.7 + 1, 0.0):
                yield replace(trading, **{term: other_value})  # type: ignore[arg-type]


TERMS: Mapping[GameName, Terms] = {"forecasting": ForecastingTerms(), "trading": TradingTerms()}


def in_words(term: str, value: Value) -> str:
    """Write a term's value for a message, with the interest as a percentage."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return f"[{', '.join(in_words(term, item) for item in value)}]"
    if term == "interest":
        return f"{value * 100:.12g}%"
    return f"{value:.12g}"


def _amounts_in_clauses(clause_pattern: re.Pattern[str], prose: str) -> list[float]:
    amounts = []
    for clause in clause_pattern.findall(prose):
        amounts += _numbers(_AMOUNT, clause)
    return amounts


def _interest_rates(prose: str, *, percentages_only: bool = False) -> list[float]:
    rates = []
    for sentence in _SENTENCE_END.split(prose):
        if "interest" in sentence.lower():
            rates += _percentages(sentence)
            if not percentages_only:
                rates += [amount for amount in _numbers(_AMOUNT, sentence) if 0 < amount < 1]
    return rates


def _percentages(text: str) -> list[float]:
    """Return the percentages in a text as fractions, so that `5%` gives 0.05."""
    return [number / 100 for number in _numbers(_PERCENTAGE, text)]


def _numbers(pattern: re.Pattern[str], text: str) -> list[float]:
    """Return the value of each number that the pattern captures, in digits or in words."""
    numbers = []
    for written in pattern.findall(text):
        if written.lower() in _NUMBER_WORDS:
            numbers.append(_NUMBER_WORDS.index(written.lower()) + 1.0)
        else:
            numbers.append(float(written.replace(",", ".")))
    return numbers


def _matches(stated: float, actual: str | float | None) -> bool:
    if not isinstance(actual, int | float):
        return False
    return math.isclose(stated, actual, rel_tol=ROUNDING_TOLERANCE)
