"""What a study sweeps: settings of the market or of some seats, and variables of its own."""

import re
from collections.abc import Mapping
from typing import Any

from market.errors import InputError
from market.seats.kinds.python import tables_for
from market.settings.changes import SEAT_CHANGE, dotted
from market.settings.plan import Table, tidy_keys
from market.text import label_key

BRACES = re.compile(r"\{([\w +*-]+)\}")
TERM = re.compile(r"([+-]?)([\w*]+)")
MAY_HAVE_VARIABLES = ("seats", "events", "seat")


def variables_in(value: Any) -> set[str]:
    """The names in braces, as the k of `{6-k}xrule:naive`, at any depth."""
    if isinstance(value, str):
        return {
            name for inner in BRACES.findall(value) for name in re.findall(r"[^\W\d]\w*", inner)
        }
    parts = (
        value.values() if isinstance(value, Mapping) else value if isinstance(value, list) else ()
    )
    return set().union(*map(variables_in, parts))


def read_sweep(
    sweep: Table, variables: set[str], settings: tuple[str, ...]
) -> dict[str, list[Any]]:
    found = {}
    for written, values in dotted(sweep).items():
        if written in variables and label_key(written) not in settings:
            key = written
        elif SEAT_CHANGE.fullmatch(written):
            key = written.strip().lower()
        else:
            [key] = tidy_keys({written: values}, settings)
        if key in found:
            raise InputError(f"'{key}' is given twice. Remove one.")
        if not isinstance(values, list) or not values:
            raise InputError(f"[sweep] {key} must be a list of values, as in memory = [0, 2, 4].")
        if len(set(map(label_of, values))) < len(values):
            raise InputError(f"[sweep] {key} has a value twice. Remove one.")
        found[key] = values
    return found


def label_of(value: object) -> str:
    if callable(value):  # its `str` holds an address in memory, and perhaps a key
        [table] = tables_for([value])
        return f"{table['model']} {table['sha256'][:8]}"
    if isinstance(value, list | tuple) and any(map(callable, value)):
        return ",".join(map(label_of, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def fill(table: Table, point: Mapping[str, Any]) -> Table:
    """`table` with the values of a point of the sweep in its braces."""
    return table | {key: _filled(table[key], point) for key in MAY_HAVE_VARIABLES if key in table}


def _filled(value: Any, point: Mapping[str, Any]) -> Any:
    if isinstance(value, str):
        return BRACES.sub(lambda braces: _evaluate(braces[0], point), value)
    if isinstance(value, Mapping):
        return {key: _filled(own, point) for key, own in value.items()}
    return [_filled(own, point) for own in value] if isinstance(value, list) else value


def _evaluate(braces: str, point: Mapping[str, Any]) -> str:
    """A name, or a sum of products of whole numbers. Braces with no swept name in them are text."""
    expression = braces[1:-1].replace(" ", "")
    if expression in point:
        return label_of(point[expression])
    if variables_in(braces).isdisjoint(point):
        return braces
    total = 0
    for sign, term in TERM.findall(expression):
        product = -1 if sign == "-" else 1
        for factor in term.split("*"):
            if not re.fullmatch("-?[0-9]{1,9}", number := label_of(point.get(factor, factor))):
                raise InputError(
                    f"In {braces}, '{factor}' is no whole number. Sweep it over whole numbers, as "
                    "in k = [0, 1, 2]."
                )
            product *= int(number)
        total += product
    return str(total)
