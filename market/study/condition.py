"""The `where` of a sweep, which leaves out some combinations of its values.

A condition is one or more comparisons joined by `and` or `or`, such as `k + j <= 6 and k != j`.
Each side is what a pair of braces can hold, a decimal number, or a text in quotes. It is never run
as code.
"""

import itertools
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from market.errors import InputError, suggest
from market.study.sweep import VARIABLE_NAME, label_of, sum_of_products
from market.text import label_key

KEY = "where"
EXAMPLE = 'where = "k + j <= 6"'
MAX_CHARACTERS = 300

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}
EQUALITIES = ("==", "!=", "=")
# Editors and word processors put these in place of the plain signs.
PLAIN_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!=", "\N{MINUS SIGN}": "-"})

QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
NUMBER = re.compile(r"-?[0-9]*\.?[0-9]+(e[-+]?[0-9]{1,3})?")
SUM_OF_PRODUCTS = re.compile(r"-?\s*\w+(\s*[-+*]\s*\w+)*")
# A quoted text is matched too, so that a sign or a word inside it splits nothing.
SEPARATOR = re.compile(rf"{QUOTED.pattern}|(?P<sign>{'|'.join(COMPARISONS)}|\band\b|\bor\b)")


class Comparison(NamedTuple):
    left: str
    sign: str
    right: str

    def holds(self, point: Mapping[str, Any]) -> bool:
        left, right = _text_of(self.left, point), _text_of(self.right, point)
        compare = COMPARISONS[self.sign]
        if NUMBER.fullmatch(left) and NUMBER.fullmatch(right):
            return compare(float(left), float(right))
        if self.sign not in EQUALITIES:
            raise InputError(
                f"'{left}' {self.sign} '{right}' does not compare two numbers. Compare texts with "
                "== or !=."
            )
        return compare(left, right)


@dataclass(frozen=True)
class Condition:
    """A condition that has been checked. It holds if all comparisons of any alternative do."""

    written: str
    alternatives: list[list[Comparison]]

    def holds(self, point: Mapping[str, Any]) -> bool:
        """Return whether to play at `point`, which has one value for each swept name."""
        try:
            for comparisons in self.alternatives:
                if all(comparison.holds(point) for comparison in comparisons):
                    return True
        except InputError as error:
            raise InputError(f"[sweep] where: {error}") from error
        return False

    def check_values(self, sweep: Mapping[str, list[Any]]) -> None:
        """Refuse a comparison with a value that a swept name cannot have, such as a misspelt text.

        It would be the same at every point, so the study would play other markets than were meant.
        """
        for left, _, right in itertools.chain.from_iterable(self.alternatives):
            for name, other in ((left, right), (right, left)):
                is_literal = QUOTED.fullmatch(other) or NUMBER.fullmatch(other)
                if name not in sweep or not is_literal:
                    continue
                text = _text_of(other, {})
                values = [label_of(value) for value in sweep[name]]
                are_numbers = NUMBER.fullmatch(text) and any(map(NUMBER.fullmatch, values))
                if text not in values and not are_numbers:
                    raise InputError(
                        f"[sweep] where compares {name} with {other}, which is none of its swept "
                        f"values. {suggest(text, values)}"
                    )


def read_condition(written: object, names: Collection[str]) -> Condition:
    """Check the text of a `where`, in which `names` are those that the sweep gives values."""
    if not isinstance(written, str):
        raise InputError(f"[sweep] where must be one text, as in {EXAMPLE}.")
    if len(written) > MAX_CHARACTERS:
        raise InputError(f"[sweep] where has over {MAX_CHARACTERS} characters. Shorten it.")

    sides, signs = _split(written.translate(PLAIN_SIGNS))
    sides = [_checked_side(side, written, names) for side in sides]
    # Every side must be part of a comparison. In a chain such as 1 <= k <= 5, k is part of two.
    for before, after in itertools.pairwise(["and", *signs, "and"]):
        if before not in COMPARISONS and after not in COMPARISONS:
            raise _unreadable(written)

    alternatives: list[list[Comparison]] = [[]]
    for (left, right), sign in zip(itertools.pairwise(sides), signs, strict=True):
        if sign == "or":
            alternatives.append([])
        elif sign != "and":
            alternatives[-1].append(Comparison(left, sign, right))
    return Condition(written, alternatives)


def _split(text: str) -> tuple[list[str], list[str]]:
    """Return the sides of a condition, and the sign or the word between each two of them."""
    sides = []
    signs = []
    start = 0
    for match in SEPARATOR.finditer(text):
        if match["sign"]:
            sides.append(text[start : match.start()].strip())
            signs.append(match["sign"])
            start = match.end()
    return [*sides, text[start:].strip()], signs


def _checked_side(side: str, written: str, names: Collection[str]) -> str:
    """Return one side of a comparison, with each name spelt as the sweep has it."""

    def swept_name(match: re.Match[str]) -> str:
        for spelling in (match[0], label_key(match[0])):
            if spelling in names:
                return spelling
        raise InputError(
            f"[sweep] where uses '{match[0]}', which is not swept. {suggest(match[0], names)} A "
            "text to compare with goes in quotes."
        )

    if side in ("true", "false"):
        return f"'{side}'"
    if side in names or QUOTED.fullmatch(side) or NUMBER.fullmatch(side):
        return side
    if not SUM_OF_PRODUCTS.fullmatch(side):
        raise _unreadable(written)
    return VARIABLE_NAME.sub(swept_name, side)


def _unreadable(written: str) -> InputError:
    return InputError(
        f"[sweep] where cannot be read: {written!r}. Compare sums and products of swept names and "
        f"whole numbers, without brackets or braces, as in {EXAMPLE}. Join comparisons with and "
        "or or."
    )


def _text_of(side: str, point: Mapping[str, Any]) -> str:
    """Return the value of one side at a point of the sweep, as a label would give it."""
    if side in point:
        return label_of(point[side])
    if QUOTED.fullmatch(side):
        return side[1:-1]
    if NUMBER.fullmatch(side):
        return side
    return str(sum_of_products(side, point))
