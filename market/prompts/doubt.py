r"""Judges whether the prose around a reply's JSON takes the forecast back, or gives another.

No forecast is ever read from prose. These rules only choose between accepting the JSON and asking
again, so a false alarm costs one more call. For the answer `{"prediction": 61.5}`:

    Prose                                Where      Verdict
    My last answer was                   before     doubt: the object is a quotation
    \boxed{70}                           anywhere   doubt: another number is boxed
    Ignore that.                         after      doubt: a withdrawal
    Sorry, it is 70.                     after      doubt: a correction
    The last price was 58, so 70.        after      doubt: "so" makes 70 a forecast
    The last price was 58.               after      fine: "was" makes 58 a fact
    My forecast for period 3 is 61.5.    after      fine: 3 is no price, and 61.5 agrees
    I expect about 62.                   after      fine: that is roughly the forecast

The patterns know only English. In any language, a bare number after the answer raises doubt.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

ABOUT_TOLERANCE = 0.05
"""The share by which a number given as "about 62" may differ from the forecast."""
ROUNDING_TOLERANCE = 0.00501
"""A number this near to the forecast is the forecast, rounded to a cent."""
CONTEXT_CHARACTERS = 200
"""How far the patterns look on either side of a number, and back from an object."""

# Patterns for whole phrases.

_ANSWER_NOUN = r"(?:forecast|prediction|answer|guess|estimate|number|value)"
# Words that lead into a quotation, at the very end of a text: "I said:", "For example, ```json".
_QUOTATION_LEAD_IN = re.compile(
    r"""(?x) (?: \bI\ (?:answered|said|wrote|gave|replied|predicted|sent)
    | \b(?:previous|last|earlier)\ (?:answer|reply|response)(?:\ was)?
    | (?:^|[.!?\n]\s*)(?:the\ )?(?:format|template|draft|example)(?:\ is)?
      | \bfor\ example | \be\.g\.
    ) [\s:,`*]* (?:json\s*)? \Z""",
    re.I,
)
# The number in LaTeX's `\boxed{...}`, where many models put their final answer.
_BOXED_NUMBER = re.compile(r"\\boxed\s*\{[^\d{}]*(\d+(?:[.,]\d+)*)")
# Words that withdraw an answer by themselves: "Ignore that", "That was only an example".
_WITHDRAWAL = re.compile(
    rf"""(?x) \b(?:ignore|disregard|scratch|forget|withdraw|retract)
      \ (?:that|this|it|my|the\ (?:above|json|{_ANSWER_NOUN}))\b
    | \btake\ (?:that|it)\ back
    | (?:\b(?:that|this|above|it)(?:\ {_ANSWER_NOUN})?(?:'s|’s|\ is|\ was)\ |^\W*)
      (?:just\ |only\ |far\ |way\ )?
      (?:wrong|incorrect|too\ (?:high|low)|a\ mistake
      |an\ example|a\ draft|the\ format|not\ right)\b""",
    re.I,
)
# Words that admit a slip: "Wait,", "Sorry", "I meant". They count only if another number follows.
_CORRECTION = re.compile(
    rf"""(?x) \bwait\s*[,.!:—-] | \bcorrection\s*\**:
      | \bon\ (?:reflection|second\ thought) | \bI\ (?:meant|slipped)
    | \b(?:sorry|oops|apolog\w+|typo|mistake|miscalculat\w+|make\ that|reconsider\w*)\b
    | \b(?:corrected|revised|updated)\ {_ANSWER_NOUN}""",
    re.I,
)

# Patterns that find the numbers which could be prices.

# Digits that do not continue a word (the guilder sign ƒ is a letter), or a word such as "sixty".
_NUMBER = re.compile(
    r"(?<![^\W\d_ƒ])(?<![\d.,])\d+(?:[.,]\d+)*(?!\d)"
    r"|\b(?:twen|thir|for|fif|six|seven|eigh|nine)ty\b|\bhundred\b",
    re.I,
)
_NOT_A_PRICE = re.compile(
    r"""(?x)
      \b(?:periods?|rounds?|steps?)\ ?\d+(?:\ (?:and|to)\ \d+)?(?![.,]?\d)  # periods 1 and 2
    | \b(?:prediction|forecast)\ [12](?![.,]?\d)                            # prediction 2
    | \bt\s*[=+-]\s*\d+                                                     # t + 1
    | [_^]\{?\d+\}?                                                         # p_3, x^{2}
    | ^[^\S\n]*\d{1,2}[.)](?=\ +\S)                                         # a list's "1. "
    | <\|\w+\|>                                                             # a special token
    | (?<![\d.])[\d.]++[\s-]*                                               # 5%, 1200 points, 3rd
      (?:\\?%|percent|points|periods?\b|rounds?\b|decimals?\b|(?:st|nd|rd|th)\b)
    """,
    re.I | re.M,
)
# "60-65", "60 to 65" or "60 and 65". "From 60 to 65" is a movement, and so is left out.
_RANGE = re.compile(r"(?<![\d.])(?<!from )(\d++(?:\.\d+)?)\s*(?:-|–|to|and)\s*(\d+(?:\.\d+)?)")
# A line that ends in ":" or "=" carries on, so that "Final answer:" stays with its number.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<![:=\n])\n+")

# Patterns for the words before a number.

# A word that marks the next number as a fact about the market, or as the model's own claim.
_CUE = re.compile(
    r"""(?x) \b(?:
    (?P<fact> (?:last|previous|prior|current|latest|recent|past|initial|opening|earlier|old)
      (?:\ \w+)?
      | was|were|been|rose|fell|went|grew|(?:in|de)creased|moved
      |dropped|climbed|earned|prices|history|average|mean
      | dividends?|interest|rate|fundamental|earnings|errors?|cap
      |confidence|probability|growth|change )
    | (?P<claim> (?:forecast|predict|estimat|expect|revis)\w*
      | answer|guess|final|go\ with|say|choose|pick|put|use|submit|settle
      |better|instead|rather|actually|so|thus
      | therefore|hence|(?:will|should|must|would)\ (?:be|reach|rise|fall) )
    )\b""",
    re.I,
)
# The number is a point of comparison ("higher than 58") or a right operand ("3 / 0.05").
_COMPARISON_OR_OPERATOR_BEFORE = re.compile(
    r"(?:\b(?:from|than|above|below|by|under|over|not)"
    r"|[\d)] ?[*×/+]|\\times|\\frac\{|\}\{)[\s$(]*\Z",
    re.I,
)
_ABOUT_BEFORE = re.compile(
    r"(?:\b(?:about|around|roughly|approximately|near|close to)|[≈~])[\s$]*\Z", re.I
)

# Patterns for the words after a number.

# "70 instead", "70 seems better".
_PROPOSAL_AFTER = re.compile(
    r"[\s*$]*(?:instead|(?:is|would be|seems|looks)(?: \w+){0,2} (?:better|right|likely|my))", re.I
)
# The number is a left operand: "58 * 1.05".
_OPERATOR_AFTER = re.compile(r"\s*(?:[*×/+^]\s*[\d(]|\\times|-\s+\d)")
# The number ends its clause: "70.", "70 guilders", "70 for the next period".
_CLAUSE_END_AFTER = re.compile(r"[\s*$]*(?:$|[^\w\s]|guilders?|dollars?|euros?|for\b|in\b)", re.I)


class _Mention(NamedTuple):
    """A number in prose, with the text on either side of it in the same sentence."""

    before: str
    number: str
    after: str


def introduces_a_quotation(prose_before: str) -> bool:
    """Return whether the prose presents the next object as an example, or as an earlier answer."""
    return bool(_QUOTATION_LEAD_IN.search(prose_before[-CONTEXT_CHARACTERS:].lstrip()))


def boxes_another_number(text: str, forecasts: Sequence[float]) -> bool:
    r"""Return whether the last `\boxed{...}` in the text holds a number that is not a forecast."""
    boxed_numbers = _BOXED_NUMBER.findall(text)
    return bool(boxed_numbers) and not _equals_a_forecast(boxed_numbers[-1], forecasts)


def takes_back(prose_after: str, forecasts: Sequence[float]) -> bool:
    """Return whether the prose that follows an answer withdraws it, or gives a different one."""
    if _WITHDRAWAL.search(prose_after) or corrects(prose_after, forecasts):
        return True
    text = _without_agreeing_ranges(_without_non_prices(prose_after), forecasts)
    mentions = _other_numbers(text, forecasts)
    return any(_is_meant_as_a_forecast(mention, forecasts) for mention in mentions)


def corrects(text: str, forecasts: Sequence[float]) -> bool:
    """Return whether the text admits a slip and then gives another number: "Oops, it is 70"."""
    admission = _CORRECTION.search(text)
    if not admission:
        return False
    # After an admission, any other price raises doubt, even as one end of a range.
    rest = _without_non_prices(text[admission.start() :])
    return any(_other_numbers(rest, forecasts))


def _without_non_prices(text: str) -> str:
    """Blank out the numbers that cannot be prices, such as `period 3` and `5%`."""
    return _NOT_A_PRICE.sub(" ", text)


def _without_agreeing_ranges(text: str, forecasts: Sequence[float]) -> str:
    """Blank out each range that contains a forecast, such as `60 to 65` around 61.5."""

    def blank_if_it_agrees(match: re.Match[str]) -> str:
        low, high = float(match[1]), float(match[2])
        if any(low <= forecast <= high for forecast in forecasts):
            return " "
        return match[0]

    return _RANGE.sub(blank_if_it_agrees, text)


def _other_numbers(text: str, forecasts: Sequence[float]) -> Iterator[_Mention]:
    """Yield each number in the text that is not one of the forecasts."""
    for sentence in _SENTENCE_END.split(text):
        for match in _NUMBER.finditer(sentence):
            if _equals_a_forecast(match[0], forecasts):
                continue
            start, end = match.span()
            before = sentence[max(start - CONTEXT_CHARACTERS, 0) : start]
            after = sentence[end : end + CONTEXT_CHARACTERS]
            yield _Mention(before, match[0], after)


def _is_meant_as_a_forecast(mention: _Mention, forecasts: Sequence[float]) -> bool:
    """Return whether the words around a number offer it as a forecast."""
    before, number, after = mention

    # "70 seems better"
    if _PROPOSAL_AFTER.match(after):
        return True

    # "up from 58", or the 58 and the 1.05 in "58 * 1.05"
    if _COMPARISON_OR_OPERATOR_BEFORE.search(before) or _OPERATOR_AFTER.match(after):
        return False

    # "about 62", when the forecast is 61.5
    if _ABOUT_BEFORE.search(before) and _is_near_a_forecast(number, forecasts):
        return False

    # The nearest cue decides. In "the last price was 58, so 70", 58 is a fact and 70 a claim.
    cues = list(_CUE.finditer(before))
    if cues:
        return cues[-1].lastgroup == "claim"

    # With no cue, digits that end their clause are a forecast: "No: 70." but not "I hope 70 helps."
    return number[0].isdigit() and bool(_CLAUSE_END_AFTER.match(after))


def _equals_a_forecast(number: str, forecasts: Sequence[float]) -> bool:
    value = _parse_number(number)
    return any(abs(value - forecast) < ROUNDING_TOLERANCE for forecast in forecasts)


def _is_near_a_forecast(number: str, forecasts: Sequence[float]) -> bool:
    value = _parse_number(number)
    return any(abs(value - forecast) <= ABOUT_TOLERANCE * forecast for forecast in forecasts)


def _parse_number(number: str) -> float:
    """Return the value of `61.5` or `61,5`.

    `sixty` and `1,050.5` give NaN, which is neither equal nor near to any forecast.
    """
    try:
        return float(number.replace(",", "."))
    except ValueError:
        return math.nan
