"""Checks that a user's own instructions describe the economy in which the seats will play.

A term that the text takes from a variable is right in any economy. One that is written out is
right only in the economy for which it was written.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from market.economy import ECONOMIES, PAPERS, Economy
from market.errors import InputError
from market.prompts.conversation import Conversation
from market.prompts.observation import Observation
from market.prompts.templates import Layout, Templates, in_economy, shipped_texts

PLACEHOLDERS = {
    "economy": '{% if economy == "negative" %}...{% endif %}',
    "horizon": "{{ horizon }}",
    "dividend": "{{ dividend }}",
    "interest": "{{ interest * 100 }}%",
}
"""How a text can follow each term of the economy."""

_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBER = rf"(?<![\w.,-])(\d{{1,9}}(?:[.,]\d{{1,12}})?(?![.,]?\d)|(?:{'|'.join(_NUMBER_WORDS)})\b)"
_PERCENT_SIGN = r"\s{0,3}\\?(?:%|per\s?cent|pro[zc]ent)"
_PERCENTAGE = re.compile(_NUMBER + _PERCENT_SIGN, re.I)
_AMOUNT = re.compile(
    rf"(?<!period )(?<!round ){_NUMBER}(?!{_PERCENT_SIGN}|\s(?:\w{{1,20}}\s){{0,2}}periods\b"
    r"|\s(?:time\s)?(?:period|round)|st\b|nd\b|rd\b|th\b|\sof\b)",
    re.I,
)
_PERIODS_AHEAD = re.compile(rf"{_NUMBER}[\s-](?:time[\s-])?(?:period|step)s?[\s-]ahead", re.I)
_AFTER_DIVIDEND = re.compile(r"dividend(?=((?:[^.!?;,]|[.,]\d){0,80}))", re.I)
_SENTENCE_END = re.compile(r"[.!?](?!\d)|\n\n")
_TABLE_ROW = re.compile(r"^[\W\d]+$", re.M)
_MEANT_TO_BE_FIXED = re.compile(r"\{#\s{0,9}fixed:([\w\s,]{1,100})#\}")


def check_instructions(templates: Templates, layout: Layout, economy: Economy) -> None:
    """Raise `InputError` if the user's instructions state other terms than the economy has."""
    source = _users_source(templates, layout, economy)
    if not source:
        return
    text = _instructions(templates, layout, economy)
    prose = "\n".join(line for line in text.splitlines() if not _TABLE_ROW.fullmatch(line))
    terms = _terms(economy)
    for term, stated in _stated_terms(prose).items():
        actual = terms.get(term)
        is_wrong = stated and not any(_same(value, actual) for value in stated)
        if is_wrong and _is_fixed_by_oversight(term, templates, layout, economy):
            has = "has none" if actual is None else f"has {_in_words(term, actual)}"
            raise InputError(
                f"Your instructions give the {term} as {_in_words(term, stated[0])}, and this "
                f"market {has}. {_remedy('economy' if actual is None else term, term)}"
            )


def check_shared_instructions(markets: Iterable[tuple[Templates, Layout, Economy]]) -> None:
    """Raise `InputError` if one fixed text would serve markets whose economies differ."""
    first_served: dict[str, Economy] = {}
    checked = set()
    for templates, layout, economy in markets:
        source = _users_source(templates, layout, economy)
        if not source or (source, economy) in checked:
            continue
        checked.add((source, economy))
        first = first_served.setdefault(source, economy)
        for term in _differing_terms(first, economy):
            if _is_fixed_by_oversight(term, templates, layout, economy):
                values = " and ".join(_in_words(term, _terms(e)[term]) for e in (first, economy))
                raise InputError(
                    f"Your instructions are the same for markets whose {term} is {values}. "
                    f"{_remedy(term, term)}"
                )


def _remedy(variable: str, term: str) -> str:
    return (
        f"Write {PLACEHOLDERS[variable]} in the text, and each market fills it in. If you mean the "
        f"text not to follow the {term}, add the line {{# fixed: {term} #}}."
    )


def _users_source(templates: Templates, layout: Layout, economy: Economy) -> str:
    """The instructions as the user wrote them, or "" if they are ours."""
    if templates.instructions:
        return templates.instructions
    name = in_economy(f"instructions-{layout}", economy)
    source = templates.texts.get(name, "")
    return "" if source == shipped_texts()[name] else source


def _instructions(templates: Templates, layout: Layout, economy: Economy) -> str:
    return Conversation(templates, layout, memory=0).instructions(Observation(1, 50, economy))


def _terms(economy: Economy) -> dict[str, str | float]:
    """What our own instructions tell a seat of its economy."""
    return {"economy": economy.name, "horizon": economy.horizon, **economy.public_facts}


def _differing_terms(first: Economy, second: Economy) -> list[str]:
    first_terms = _terms(first)
    return [term for term, value in _terms(second).items() if first_terms.get(term, value) != value]


def _is_fixed_by_oversight(
    term: str, templates: Templates, layout: Layout, economy: Economy
) -> bool:
    """Whether the text stays the same when the term changes, and does not say that it should."""
    source = _users_source(templates, layout, economy)
    declared = re.findall(r"\w+", " ".join(_MEANT_TO_BE_FIXED.findall(source)))
    if term in declared:
        return False
    if templates.instructions and not templates.fills_instructions:
        return True
    # As a file of instructions, the source is used whatever the economy and the layout.
    alone = Templates(texts={}, instructions=source, fills_instructions=True)
    text = _instructions(alone, layout, economy)
    return all(text == _instructions(alone, layout, other) for other in _varied(economy, term))


def _varied(economy: Economy, term: str) -> Iterator[Economy]:
    """Economies that differ from this one in the term alone. They only serve to render a text."""
    if term == "economy":
        yield from (replace(economy, name=name) for name in ECONOMIES)
    elif term == "horizon":
        yield replace(economy, horizon=3 - economy.horizon)
    elif term in economy.public_facts:
        value = economy.public_facts[term]
        for other in (value * 1.7 + 1, value / 2, PAPERS.public_facts[term]):
            yield replace(economy, **{term: other})  # type: ignore[arg-type]


def _stated_terms(prose: str) -> dict[str, list[float]]:
    """The values that the prose gives for each term.

    The words that are looked for are English. In other languages the paper's own numbers are taken
    to mean what they mean in the paper, since that is the text that people translate.
    """
    dividends = []
    for clause in _AFTER_DIVIDEND.findall(prose):
        dividends += _numbers(_AMOUNT, clause)
    rates = []
    for sentence in _SENTENCE_END.split(prose):
        if "interest" in sentence.lower():
            rates += _percentages(sentence)
            rates += [amount for amount in _numbers(_AMOUNT, sentence) if 0 < amount < 1]
    if not rates and PAPERS.interest in _percentages(prose):
        rates = _percentages(prose)
    if not dividends and rates and PAPERS.dividend in _numbers(_AMOUNT, prose):
        dividends = [PAPERS.dividend]
    return {"dividend": dividends, "interest": rates, "horizon": _numbers(_PERIODS_AHEAD, prose)}


def _percentages(text: str) -> list[float]:
    return [number / 100 for number in _numbers(_PERCENTAGE, text)]


def _numbers(pattern: re.Pattern[str], text: str) -> list[float]:
    numbers = []
    for written in pattern.findall(text):
        if written.lower() in _NUMBER_WORDS:
            numbers.append(_NUMBER_WORDS.index(written.lower()) + 1.0)
        else:
            numbers.append(float(written.replace(",", ".")))
    return numbers


def _same(stated: float, actual: str | float | None) -> bool:
    """A text may round 3.3333 to 3.33."""
    return isinstance(actual, int | float) and math.isclose(stated, actual, rel_tol=0.002)


def _in_words(term: str, value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value * 100:.12g}%" if term == "interest" else f"{value:.12g}"
