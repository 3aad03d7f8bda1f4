"""Naming and filtering runs by their labels, as a user asks with `--by` and `--where`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from market.analysis.measures.series import Series
from market.errors import InputError, suggest
from market.text import composed, label_key

NO_VALUE = "(none)"
MAX_VALUES_SUGGESTED = 50


def name_of(series: Series, keys: Sequence[str] = ("group",)) -> str:
    """Return the name of a run's group, when runs are grouped by the labels `keys`.

    The first label gives its bare value, and each later one `key=value`. The label `group` brings
    the run's point in a sweep and its changes with it, as in `trend, memory=4`.
    """
    values = {key: composed(series.labels.get(key) or NO_VALUE) for key in keys}
    if "group" in keys:
        for key, value in series.swept.items():
            values.setdefault(key, value)

    first_key, *later_keys = values
    parts = [values[first_key]]
    parts += [f"{key}={values[key]}" for key in later_keys]
    if "group" in keys and series.changes:
        parts.append(series.changes)
    return ", ".join(parts)


def known_label(written: str, runs: Sequence[Series]) -> str:
    """Return the key of the label that the user wrote, or raise `InputError` if no run has it."""
    labels: dict[str, str] = {}
    for series in runs:
        labels |= series.labels
    key = label_key(written)
    if key not in labels:
        raise InputError(f"The runs have no label '{written}'. {suggest(written, labels)}")
    return key


def filter_runs(runs: list[Series], condition: str) -> list[Series]:
    """Return the runs that meet a condition such as `temperature=1` or `group!=trend*`."""
    match = re.fullmatch(r"(.+?)(!?=)(.*)", condition)
    if not match:
        raise InputError(
            f"'{condition}' is not a condition. Write LABEL=VALUE or LABEL!=VALUE; * matches "
            "anything."
        )
    written_label, operator, written_value = match.groups()
    key = known_label(written_label, runs)
    wanted = composed(written_value.strip())

    should_match = operator == "="
    kept = [series for series in runs if _has_value(series, key, wanted) == should_match]
    if not kept:
        values = list(dict.fromkeys(series.labels.get(key, "") for series in runs))
        suggestion = suggest(wanted, values[:MAX_VALUES_SUGGESTED])
        raise InputError(f"No run has {condition}. {suggestion}")
    return kept


def _has_value(series: Series, key: str, wanted: str) -> bool:
    if _matches(series.labels.get(key, ""), wanted):
        return True
    # A group can also be given by the whole name that a table shows for it.
    return key == "group" and _matches(name_of(series), wanted)


def _matches(value: str, wanted: str) -> bool:
    """Compare two numbers by value, and anything else as a pattern that ignores case."""
    try:
        return float(value) == float(wanted)
    except ValueError:
        return value == wanted or fnmatchcase(composed(value).lower(), wanted.lower())
