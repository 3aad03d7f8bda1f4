"""Whether the words around a reply's JSON take its forecast back, or give another.

No number is ever read from prose. These rules only decide between accepting the object and asking
again, so a false alarm costs one more call.
"""

import re
from collections.abc import Iterator, Sequence

ROUGHLY = 0.05
"""How far from the forecast a number may be, when it is given as `about` so much."""

_NUMBER = re.compile(
    r"(?<![^\W\d_ƒ])(?<![\d.,])\d+(?:[.,]\d+)*(?!\d)"
    r"|\b(?:twen|thir|for|fif|six|seven|eigh|nine)ty\b|\bhundred\b",
    re.I,
)
_NO_PRICE = re.compile(
    r"""(?x)
      \b(?:periods?|rounds?|steps?)\ ?\d+(?:\ (?:and|to)\ \d+)?(?![.,]?\d)
      | \b(?:prediction|forecast)\ [12](?![.,]?\d)
    | \bt\s*[=+-]\s*\d+ | [_^]\{?\d+\}? | ^\s*\d{1,2}[.)](?=\ +\S) | <\|\w+\|>
    | (?<![\d.])[\d.]++[\s-]*
      (?:\\?%|percent|points|periods?\b|rounds?\b|decimals?\b|(?:st|nd|rd|th)\b)
    """,
    re.I | re.M,
)
_RANGE = re.compile(r"(?<![\d.])(?<!from )(\d++(?:\.\d+)?)\s*(?:-|–|to|and)\s*(\d+(?:\.\d+)?)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<![:=\n])\n+")
_OWN = r"(?:forecast|prediction|answer|guess|estimate|number|value)"
_CORRECTION = re.compile(
    rf"""(?x) \bwait\s*[,.!:—-] | \bcorrection\s*\**:
      | \bon\ (?:reflection|second\ thought) | \bI\ (?:meant|slipped)
    | \b(?:sorry|oops|apolog\w+|typo|mistake|miscalculat\w+|make\ that|reconsider\w*)\b
    | \b(?:corrected|revised|updated)\ {_OWN}""",
    re.I,
)
_WITHDRAWAL = re.compile(
    rf"""(?x) \b(?:ignore|disregard|scratch|forget|withdraw|retract)
      \ (?:that|this|it|my|the\ (?:above|json|{_OWN}))\b
    | \btake\ (?:that|it)\ back
    | (?:\b(?:that|this|above|it)(?:\ {_OWN})?(?:'s|’s|\ is|\ was)\ |^\W*)
      (?:just\ |only\ |far\ |way\ )?
      (?:wrong|incorrect|too\ (?:high|low)|a\ mistake
      |an\ example|a\ draft|the\ format|not\ right)\b""",
    re.I,
)
_QUOTING = re.compile(
    r"""(?x) (?: \bI\ (?:answered|said|wrote|gave|replied|predicted|sent)
    | \b(?:previous|last|earlier)\ (?:answer|reply|response)(?:\ was)?
    | (?:^|[.!?\n]\s*)(?:the\ )?(?:format|template|draft|example)(?:\ is)?
      | \bfor\ example | \be\.g\.
    ) [\s:,`*]* (?:json\s*)? \Z""",
    re.I,
)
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
_COMPARED = re.compile(
    r"(?:\b(?:from|than|above|below|by|under|over|not)"
    r"|[\d)] ?[*×/+]|\\times|\\frac\{|\}\{)[\s$(]*\Z",
    re.I,
)
_OPERAND = re.compile(r"\s*(?:[*×/+^]\s*[\d(]|\\times|-\s+\d)")
_ABOUT = re.compile(
    r"(?:\b(?:about|around|roughly|approximately|near|close to)|[≈~])[\s$]*\Z", re.I
)
_PROPOSED = re.compile(
    r"[\s*$]*(?:instead|(?:is|would be|seems|looks)(?: \w+){0,2} (?:better|right|likely|my))", re.I
)
_STANDS_ALONE = re.compile(r"[\s*$]*(?:$|[^\w\s]|guilders?|dollars?|euros?|for\b|in\b)", re.I)
_BOXED = re.compile(r"\\boxed\s*\{[^\d{}]*(\d+(?:[.,]\d+)*)")
_NEARBY = 200


def is_quotation(before: str) -> bool:
    """Whether these words bring in the next object as an example, or as an earlier answer."""
    return bool(_QUOTING.search(before[-_NEARBY:].lstrip()))


def boxes_another(text: str, forecasts: Sequence[float]) -> bool:
    boxed = _BOXED.findall(text)
    return bool(boxed) and not _is_same(boxed[-1], forecasts)


def takes_back(after: str, forecasts: Sequence[float]) -> bool:
    """Whether the prose that follows an answer withdraws it, or gives a different one."""
    if _WITHDRAWAL.search(after) or corrects(after, forecasts):
        return True
    return any(_is_forecast(*around, forecasts) for around in _other_numbers(after, forecasts))


def corrects(text: str, forecasts: Sequence[float]) -> bool:
    """Whether the text owns up to a slip, and goes on to another number."""
    slip = _CORRECTION.search(text)
    return bool(slip and any(_other_numbers(text[slip.start() :], forecasts, ranges=False)))


def _other_numbers(
    text: str, forecasts: Sequence[float], ranges: bool = True
) -> Iterator[tuple[str, str, str]]:
    """Each number that could be a price and is not the forecast, with the words around it."""

    def unless_it_holds_the_forecast(found: re.Match[str]) -> str:
        return (
            " "
            if any(float(found[1]) <= each <= float(found[2]) for each in forecasts)
            else found[0]
        )

    text = _NO_PRICE.sub(" ", text)
    for sentence in _SENTENCE_END.split(
        _RANGE.sub(unless_it_holds_the_forecast, text) if ranges else text
    ):
        for number in _NUMBER.finditer(sentence):
            if not _is_same(number[0], forecasts):
                start, end = number.span()
                yield (
                    sentence[max(start - _NEARBY, 0) : start],
                    number[0],
                    sentence[end : end + _NEARBY],
                )


def _is_forecast(before: str, number: str, after: str, forecasts: Sequence[float]) -> bool:
    """The last cue before a number says what it is.

    With none, a number that ends its clause is taken as meant.
    """
    if _PROPOSED.match(after):
        return True
    if _COMPARED.search(before) or _OPERAND.match(after):
        return False
    if _ABOUT.search(before) and any(
        abs(_value(number) - each) <= ROUGHLY * each for each in forecasts
    ):
        return False
    if cues := list(_CUE.finditer(before)):
        return cues[-1].lastgroup == "claim"
    return number[0].isdigit() and bool(_STANDS_ALONE.match(after))


def _is_same(number: str, forecasts: Sequence[float]) -> bool:
    """To the cent."""
    return any(abs(_value(number) - forecast) < 0.00501 for forecast in forecasts)


def _value(number: str) -> float:
    """Not a number, and so like no forecast, if it is in words or has several marks."""
    try:
        return float(number.replace(",", "."))
    except ValueError:
        return float("nan")
