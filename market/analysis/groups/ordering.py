"""The order of a table's rows, where the runs have one of their own."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from market.analysis.measures.series import Series

NUMBER = re.compile(r"(?:(?<![^\s=])-)?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?")
"""A dash is a minus sign only at the start of a word or a value, and not as in `gpt-4`."""

Place = tuple[float, ...]


def places(members: Mapping[str, Sequence[Series]], keys: Sequence[str]) -> dict[str, Place]:
    """A key to sort by, for each group that has a place. `keys` are the labels grouped by.

    The groups of a study come in the study's order, and the points of a sweep by their values.
    Other groups have a place only if their names differ in nothing but numbers.
    """
    in_studies = _places_in_studies(members, keys)
    if in_studies:
        return in_studies
    if len({NUMBER.sub("#", name) for name in members}) == 1:
        return {name: tuple(map(float, NUMBER.findall(name))) for name in members}
    return {}


def _places_in_studies(
    members: Mapping[str, Sequence[Series]], keys: Sequence[str]
) -> dict[str, Place]:
    # A run file does not hold its study's order, but a study starts its runs in that order.
    every_run = [series for runs in members.values() for series in runs]
    values_as_begun: dict[str, dict[str, None]] = defaultdict(dict)
    for series in sorted(every_run, key=lambda series: series.created):
        for key, value in _point(series, keys).items():
            values_as_begun[key][value] = None
    orders = {key: _in_order(list(values)) for key, values in values_as_begun.items()}
    points = {name: _point(runs[0], keys) for name, runs in members.items()}
    return {
        name: tuple(orders[key].index(value) for key, value in point.items())
        for name, point in points.items()
        if point
    }


def _point(series: Series, keys: Sequence[str]) -> dict[str, str]:
    """The labels that place a run in its study. Empty if it has none among `keys`."""
    is_of_a_study = "repeat" in series.labels and not series.imported
    by_its_group = "group" in keys or "base_group" in keys
    if not is_of_a_study or not (by_its_group or series.swept.keys() & keys):
        return {}
    swept = series.swept if "group" in keys else ()
    return {key: series.labels.get(key, "") for key in (*keys, *swept)}


def _in_order(values_as_begun: list[str]) -> list[str]:
    """Numbers rise, unless the sweep fell throughout. A value may have been played late."""
    if not all(map(NUMBER.fullmatch, values_as_begun)):
        return values_as_begun
    rising = sorted(values_as_begun, key=float)
    return values_as_begun if values_as_begun == rising[::-1] else rising
