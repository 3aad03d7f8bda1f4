"""The order of a table's rows, where a study or the groups' names give one."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from market.analysis.measures.series import Series

# A dash is a minus sign only at the start of a word or a value, and not as in `gpt-4`.
NUMBER = re.compile(r"(?:(?<![^\s=])-)?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")

SortKey = tuple[float, ...]


def sort_keys(
    runs_by_name: Mapping[str, Sequence[Series]], keys: Sequence[str]
) -> dict[str, SortKey]:
    """Return a sort key for each group that has a natural place. `keys` are the labels grouped by.

    The groups of a study come in the study's order, and the points of a sweep by their values.
    Other groups have a place only if their names differ in nothing but numbers.
    """
    in_studies = _sort_keys_in_studies(runs_by_name, keys)
    if in_studies:
        return in_studies
    names_without_numbers = {NUMBER.sub("#", name) for name in runs_by_name}
    if len(names_without_numbers) == 1:
        return {name: tuple(map(float, NUMBER.findall(name))) for name in runs_by_name}
    return {}


def _sort_keys_in_studies(
    runs_by_name: Mapping[str, Sequence[Series]], keys: Sequence[str]
) -> dict[str, SortKey]:
    """Return, for each group of a study, the rank of its value of each label."""
    every_run: list[Series] = []
    for runs in runs_by_name.values():
        every_run += runs

    # A run file does not hold its study's order, but a study starts its runs in that order.
    values_by_label: dict[str, list[str]] = defaultdict(list)
    for series in sorted(every_run, key=lambda series: series.created):
        for label, value in _study_labels(series, keys).items():
            if value not in values_by_label[label]:
                values_by_label[label].append(value)
    orders = {label: _in_sweep_order(values) for label, values in values_by_label.items()}

    key_by_name: dict[str, SortKey] = {}
    for name, runs in runs_by_name.items():
        labels = _study_labels(runs[0], keys)
        if labels:
            key_by_name[name] = tuple(orders[label].index(value) for label, value in labels.items())
    return key_by_name


def _study_labels(series: Series, keys: Sequence[str]) -> dict[str, str]:
    """Return the labels that place a run in its study, or nothing if `keys` do not place it."""
    if series.imported or "repeat" not in series.labels:
        return {}  # it is not a study's run
    is_by_group = "group" in keys or "base_group" in keys
    is_by_swept_setting = any(key in series.swept for key in keys)
    if not is_by_group and not is_by_swept_setting:
        return {}

    labels = list(keys)
    if "group" in keys:
        labels += series.swept
    return {label: series.labels.get(label, "") for label in labels}


def _in_sweep_order(values_as_started: list[str]) -> list[str]:
    """Order a label's values, given the order in which their first runs were started.

    Words keep that order. Numbers are sorted, because one may have been played late, unless they
    fall throughout.
    """
    if not all(NUMBER.fullmatch(value) for value in values_as_started):
        return values_as_started
    rising = sorted(values_as_started, key=float)
    if values_as_started == rising[::-1]:
        return values_as_started
    return rising
