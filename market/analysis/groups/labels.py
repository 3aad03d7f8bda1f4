"""Naming and filtering runs by their labels, as a user asks with `--by` and `--where`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from market.analysis.groups.names import GroupName
from market.analysis.measures.series import Series
from market.errors import InputError, suggest
from market.text import composed, label_key

MAX_VALUES_SUGGESTED = 50


def name_of(series: Series, keys: Sequence[str] = ("group",)) -> str:
    """Return the name of a run's group in words, such as `trend, memory=4`."""
    return GroupName.of(series, keys).in_words()


def value_of(series: Series, key: str) -> str:
    """Return a run's value of a label, which for a swept setting is its point in the sweep.

    The label itself tells the setting's whole history, such as `1.1; 1.6 from period 3` in a study
    of forks. A swept value that took effect nowhere keeps its remark, as in `0.3 (not sent)`.
    """
    return series.swept_in_effect.get(key, series.labels.get(key, ""))


def known_label(written: str, runs: Sequence[Series]) -> str:
    """Return the key of the label that the user wrote, or raise `InputError` if no run has it."""
    labels: dict[str, str] = {}
    for series in runs:
        labels |= series.labels
    # A study's own variable keeps its spelling.
    for key in (written.strip(), label_key(written)):
        if key in labels:
            return key
    raise InputError(f"The runs have no label '{written}'. {suggest(written, labels)}")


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
        values = list(dict.fromkeys(value_of(series, key) for series in runs))
        suggestion = suggest(wanted, values[:MAX_VALUES_SUGGESTED])
        raise InputError(f"No run has {condition}. {suggestion}")
    return kept


def _has_value(series: Series, key: str, wanted: str) -> bool:
    if _matches(series.labels.get(key, ""), wanted) or _matches(value_of(series, key), wanted):
        return True
    # A group can also be given by the whole name that a table shows for it.
    return key == "group" and _matches(name_of(series), wanted)


def _matches(value: str, wanted: str) -> bool:
    """Compare two numbers by value, and anything else as a pattern that ignores case."""
    try:
        return float(value) == float(wanted)
    except ValueError:
        return value == wanted or fnmatchcase(composed(value).lower(), wanted.lower())
