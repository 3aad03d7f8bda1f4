"""Checks that a user's own instructions describe the economy in which the seats will play.

"The dividend is {{ dividend }}" is right in any market. "The dividend is 3" is wrong once the user
sets `dividend = 4`, and the seats would be misinformed without anyone noticing. So a term that is
written out must match the market, unless the text has a comment such as `{# fixed: dividend #}`.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from market.economy import Economy
from market.errors import InputError
from market.games.forecasting.economy import ECONOMIES, PAPER_ECONOMY
from market.games.registry import GAMES
from market.prompts.conversation import Conversation
from market.prompts.information import FULL_ACCESS, invented_information
from market.prompts.observation import Observation
from market.prompts.templates import Layout, Templates, shipped_texts

PLACEHOLDERS = {
    "economy": '{% if economy == "negative" %}...{% endif %}',
    "horizon": "{{ horizon }}",
    "dividend": "{{ dividend }}",
    "interest": "{{ interest * 100 }}%",
}
"""What the user is advised to write, so that the text follows each term of the economy."""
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
# A line with no letters, such as a row of the payoff table.
_TABLE_ROW = re.compile(r"^[\W\d]+$", re.M)
_FIXED_COMMENT = re.compile(r"\{#\s{0,9}fixed:([\w\s,]{1,100})#\}")


def check_instructions(
    templates: Templates, layout: Layout, economy: Economy, wording: int = 1
) -> None:
    """Raise `InputError` if the user's instructions state other values than the economy has."""
    if wording != 1:
        # An edited wording is checked like instructions of the user's own.
        name = _conversation(templates, layout, economy, wording).template_for(
            "instructions", economy
        )
        source = templates.texts.get(name, "")
        if source in ("", shipped_texts()[name]):
            return
        templates = Templates(texts={}, instructions=source, fills_instructions=True)
    if not _users_source(templates, layout, economy):
        return
    lines = _render_instructions(templates, layout, economy).splitlines()
    prose = "\n".join(line for line in lines if not _TABLE_ROW.fullmatch(line))
    actual_terms = _public_terms(economy)

    for term, stated_values in _stated_terms(prose).items():
        actual = actual_terms.get(term)
        # The prose may have other numbers near the term's name, so one match is enough.
        if not stated_values or any(_matches(stated, actual) for stated in stated_values):
            continue
        if not _is_fixed_by_oversight(term, templates, layout, economy):
            continue
        if actual is None:
            # This economy has no such term, so the text has to depend on the kind of economy.
            actual_in_words = "none"
            remedy = _remedy(term, PLACEHOLDERS["economy"])
        else:
            actual_in_words = _in_words(term, actual)
            remedy = _remedy(term, PLACEHOLDERS[term])
        raise InputError(
            f"Your instructions give the {term} as {_in_words(term, stated_values[0])}, and this "
            f"market has {actual_in_words}. {remedy}"
        )


def check_shared_instructions(markets: Iterable[tuple[Templates, Layout, Economy]]) -> None:
    """Raise `InputError` if a study would send one unchanging text to different economies.

    This does not rely on finding numbers in the prose, so it works in any language.
    """
    first_economy_by_source: dict[str, Economy] = {}
    checked = set()
    for templates, layout, economy in markets:
        source = _users_source(templates, layout, economy)
        if not source or (source, economy) in checked:
            continue
        checked.add((source, economy))

        first_terms = _public_terms(first_economy_by_source.setdefault(source, economy))
        for term, value in _public_terms(economy).items():
            if term not in first_terms or first_terms[term] == value:
                continue
            if _is_fixed_by_oversight(term, templates, layout, economy):
                raise InputError(
                    f"Your instructions are the same for markets whose {term} is "
                    f"{_in_words(term, first_terms[term])} and {_in_words(term, value)}. "
                    f"{_remedy(term, PLACEHOLDERS[term])}"
                )


def _remedy(term: str, placeholder: str) -> str:
    return (
        f"Write {placeholder} in the text, and each market fills it in. If you mean the "
        f"text not to follow the {term}, add the line {{# fixed: {term} #}}."
    )


def _users_source(templates: Templates, layout: Layout, economy: Economy) -> str:
    """Return the instructions as the user wrote them, or "" if the shipped ones are used."""
    if templates.instructions:
        return templates.instructions
    name = _conversation(templates, layout, economy).template_for("instructions", economy)
    source = templates.texts.get(name, "")
    if source == shipped_texts()[name]:
        return ""
    return source


def _render_instructions(templates: Templates, layout: Layout, economy: Economy) -> str:
    # The length of the run is not one of the terms that are checked, so any will do.
    # Nor is it checked here whether a seat may know the values that the text uses.
    information = invented_information(
        FULL_ACCESS, economy, seat=1, seat_count=6, period=1, number=0
    )
    opening = Observation(period=1, periods=50, economy=economy, information=information)
    return _conversation(templates, layout, economy).instructions(opening)


def _conversation(
    templates: Templates, layout: Layout, economy: Economy, wording: int = 1
) -> Conversation:
    return GAMES[economy.game].conversation(templates, layout, memory=0, wording=wording)


def _public_terms(economy: Economy) -> dict[str, str | float]:
    """Return the terms of the economy that the shipped instructions tell a seat."""
    return {"economy": economy.name, "horizon": economy.horizon, **economy.public_facts}


def _is_fixed_by_oversight(
    term: str, templates: Templates, layout: Layout, economy: Economy
) -> bool:
    """Return whether the text ignores a term, without a comment that declares the term fixed."""
    source = _users_source(templates, layout, economy)
    declared_fixed = re.findall(r"\w+", " ".join(_FIXED_COMMENT.findall(source)))
    if term in declared_fixed:
        return False
    if templates.instructions and not templates.fills_instructions:
        return True  # plain text has no variables

    # Change the term, and see whether the text changes. The source is passed as `instructions`,
    # since as a template it would be swapped for another when the economy or the horizon changes.
    source_alone = Templates(texts={}, instructions=source, fills_instructions=True)
    text = _render_instructions(source_alone, layout, economy)
    for other_economy in _economies_differing_in(term, economy):
        if _render_instructions(source_alone, layout, other_economy) != text:
            return False
    return True


def _economies_differing_in(term: str, economy: Economy) -> Iterator[Economy]:
    """Yield copies of the economy with other values of one term.

    They are fit only for rendering a text, since the fundamental and the slope are not updated.
    """
    if term == "economy":
        for name in ECONOMIES:
            yield replace(economy, name=name)
    elif term == "horizon":
        yield replace(economy, horizon=1 if economy.horizon == 2 else 2)
    elif term in economy.public_facts:
        # A text may use the term only in a condition, so try a higher, a lower and the usual value.
        value = economy.public_facts[term]
        for other_value in (value * 1.7 + 1, value / 2, PAPER_ECONOMY.public_facts[term]):
            yield replace(economy, **{term: other_value})  # type: ignore[arg-type]


def _stated_terms(prose: str) -> dict[str, list[float]]:
    """Return the values that the prose seems to give for the dividend, interest and horizon."""
    dividends = []
    for clause in _CLAUSE_AFTER_DIVIDEND.findall(prose):
        dividends += _numbers(_AMOUNT, clause)

    rates = []
    for sentence in _SENTENCE_END.split(prose):
        if "interest" in sentence.lower():
            rates += _percentages(sentence)
            rates += [amount for amount in _numbers(_AMOUNT, sentence) if 0 < amount < 1]

    # The words above are English. A text in another language is usually a translation of the
    # paper's, so there 5% is taken for the interest, and a 3 in the same text for the dividend.
    if not rates and PAPER_ECONOMY.interest in _percentages(prose):
        rates = _percentages(prose)
    if not dividends and rates and PAPER_ECONOMY.dividend in _numbers(_AMOUNT, prose):
        dividends = [PAPER_ECONOMY.dividend]

    return {"dividend": dividends, "interest": rates, "horizon": _numbers(_PERIODS_AHEAD, prose)}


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


def _in_words(term: str, value: str | float) -> str:
    """Write a term's value for a message, with the interest as a percentage."""
    if isinstance(value, str):
        return value
    if term == "interest":
        return f"{value * 100:.12g}%"
    return f"{value:.12g}"
