"""Reads a study's `[sweep]`, and fills its variables into the places that use them.

A swept name is a setting (`memory`), a setting of some seats (`1-3.gain`), or a variable of the
study's own. A variable is used in braces: with k = 2, `{k}xrule:trend,{6-k}xrule:naive` becomes
`2xrule:trend,4xrule:naive`.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from market.errors import InputError
from market.games.registry import GAMES
from market.seats.kinds.python import with_callables_registered
from market.seats.tools.names import as_one_text
from market.settings.changes import SEAT_CHANGE, flatten_seat_changes
from market.settings.plan import Table, tidy_keys
from market.text import label_key, numbers_in_words

BRACED_EXPRESSION = re.compile(r"\{([\w +*-]+)\}")
SEAT_COUNT = re.compile(rf"(?:^|,)\s*(?P<braced>{BRACED_EXPRESSION.pattern})\s*[x×*]", re.I)
VARIABLE_NAME = re.compile(r"[^\W\d]\w*")
SIGNED_PRODUCT = re.compile(r"([+-]?)([\w*]+)")
WHOLE_NUMBER = re.compile("-?[0-9]{1,9}")
KEYS_WITH_VARIABLES = ("seats", "events", "seat")


def variables_in(value: Any) -> set[str]:
    """Return the names in braces, such as the k of `{6-k}`, at any depth of tables and lists."""
    names: set[str] = set()
    if isinstance(value, str):
        for expression in BRACED_EXPRESSION.findall(value):
            names.update(VARIABLE_NAME.findall(expression))
    elif isinstance(value, Mapping):
        for item in value.values():
            names |= variables_in(item)
    elif isinstance(value, list):
        for item in value:
            names |= variables_in(item)
    return names


def read_sweep(
    written: Table, variables: set[str], settings: tuple[str, ...]
) -> dict[str, list[Any]]:
    """Check a `[sweep]` table, and return the values of each name.

    `variables` are the names that the study uses in braces, and `settings` those that can be swept.
    """
    sweep = {}
    for name, values in flatten_seat_changes(written).items():
        if name in variables and label_key(name) not in settings:
            key = name
        elif SEAT_CHANGE.fullmatch(name):
            key = name.strip().lower()
        else:
            [key] = tidy_keys({name: values}, settings)  # which refuses an unknown setting

        if key in sweep:
            raise InputError(f"'{key}' is given twice. Remove one.")
        if not isinstance(values, list) or not values:
            raise InputError(f"[sweep] {key} must be a list of values, as in memory = [0, 2, 4].")
        if label_key(key.rpartition(".")[2]) in ("sees", "tools"):
            values = [as_one_text(names) for names in values]  # which reads better in a label
        if key == "game":  # its label says which runs a table sets side by side
            values = [tidy_keys({key: value}, settings)[key] for value in values]
        _require_lists(key, values)
        if len(set(map(label_of, values))) < len(values):
            raise InputError(f"[sweep] {key} has a value twice. Remove one.")
        sweep[key] = values
    return sweep


def _require_lists(key: str, values: list[Any]) -> None:
    """Refuse `dividends = [0.4, 1]` in a sweep, which may be meant as one value or as two."""
    takes_a_list = any(isinstance(game.defaults.get(key), tuple) for game in GAMES.values())
    if takes_a_list and len(values) > 1 and _are_numbers(values):
        one_by_one = ", ".join(f"[{label_of(value)}]" for value in values)
        raise InputError(
            f"[sweep] {key} needs a list of lists, since one value of it is a list. To play each "
            f"number by itself, write {key} = [{one_by_one}]. To give them all to every market, "
            "move the line above any [table]."
        )


def _are_numbers(values: Sequence[object]) -> bool:
    return all(isinstance(value, int | float) and not isinstance(value, bool) for value in values)


def label_of(value: object) -> str:
    """Return a swept value as it is written in labels and file names."""
    if callable(value):
        # A function from the Python API. Its `str` holds an address in memory, and perhaps a key.
        [table] = with_callables_registered([value])
        return f"{table['model']} {table['sha256'][:8]}"
    if isinstance(value, list | tuple) and any(map(callable, value)):
        return ",".join(map(label_of, value))
    if isinstance(value, list | tuple) and _are_numbers(value):
        return numbers_in_words(tuple(value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value)


def fill_variables(table: Table, point: Mapping[str, Any]) -> Table:
    """Return `table` with its braces filled in. `point` has one value for each swept name."""
    return table | {key: _fill(table[key], point) for key in KEYS_WITH_VARIABLES if key in table}


def _fill(value: Any, point: Mapping[str, Any]) -> Any:
    if isinstance(value, str):
        return BRACED_EXPRESSION.sub(lambda match: _evaluate(match[0], point), value)
    if isinstance(value, Mapping):
        return {key: _fill(item, point) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, point) for item in value]
    return value


def _evaluate(braced: str, point: Mapping[str, Any]) -> str:
    """Return the text that takes the place of one pair of braces.

    A swept name alone gives its value, of any type. Anything longer is a sum of products of whole
    numbers, such as `{2*t+1}`. Braces with no swept name in them are ordinary text, and stay.
    """
    expression = braced[1:-1].replace(" ", "")
    if expression in point:
        return label_of(point[expression])
    if variables_in(braced).isdisjoint(point):
        return braced
    return str(sum_of_products(braced, point))


def sum_of_products(written: str, point: Mapping[str, Any]) -> int:
    """Return the value of an expression such as `2*t + 1`, with or without its braces."""
    total = 0
    for sign, factors in SIGNED_PRODUCT.findall("".join(written.split())):
        product = -1 if sign == "-" else 1
        for factor in factors.split("*"):
            number = label_of(point.get(factor, factor))  # a swept name, or else a literal
            if not WHOLE_NUMBER.fullmatch(number):
                raise InputError(
                    f"In {written}, '{factor}' is not a whole number. Sweep it over whole numbers, "
                    "as in k = [0, 1, 2]."
                )
            product *= int(number)
        total += product
    return total


def check_seat_counts(seats: Any, point: Mapping[str, Any]) -> None:
    """Raise `InputError` if a count in braces, such as `{6-k-j}x`, is below 0 at `point`."""
    if isinstance(seats, list):
        for seat in seats:
            check_seat_counts(seat, point)
    if isinstance(seats, Mapping) and "count" in seats:
        check_seat_counts(f"{seats['count']}x", point)
    if not isinstance(seats, str):
        return
    for match in SEAT_COUNT.finditer(seats):
        count = _evaluate(match["braced"], point)
        if WHOLE_NUMBER.fullmatch(count) and int(count) < 0:
            used = [name for name in point if name in variables_in(match["braced"])]
            values = ", ".join(f"{name}={label_of(point[name])}" for name in used)
            raise InputError(
                f"at {values}, {match['braced']} is {count}, and seats are counted from 0. To "
                f'leave out such combinations, add where = "{match["braced"][1:-1]} >= 0" under '
                "[sweep]."
            )
