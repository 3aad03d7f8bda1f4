"""Cutting groups into slices along some of their labels, such as swept values.

Along `k`, the groups `trend, k=0` and `trend, k=1` make one slice, called `trend`, with two cells.
A slice is a line in a figure over one label, and a panel in a figure over two.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from market.analysis.groups.group import Group, regroup
from market.analysis.groups.labels import value_of
from market.analysis.measures.series import Series
from market.errors import InputError, suggest
from market.text import label_key

ALL_RUNS = "all runs"
"""What a table calls the one slice of groups that are named only by their values."""

Point = tuple[str, ...]
"""A value of each label."""


class NothingSwept(InputError):
    """The runs do not differ in a setting along which a table or a figure could be made."""


@dataclass(frozen=True)
class Slice:
    """The groups that differ in nothing but the labels that were cut along."""

    name: str
    """It is empty if the groups are named only by their values."""
    cells: dict[Point, Group]

    @cached_property
    def whole(self) -> Group:
        """All the slice's runs as one group, which is for counting them and not for their means."""
        members = []
        for cell in self.cells.values():
            members += [(cell, series) for series in cell.every_run]
        return regroup(self.name or ALL_RUNS, members)

    @property
    def pools_seeds(self) -> bool:
        return any(pools_seeds(cell) for cell in self.cells.values())


def slices_along(groups: Sequence[Group], labels: Sequence[str]) -> list[Slice]:
    """Return the slices. A run that lacks one of the labels is in none."""
    members: dict[str, dict[Point, list[tuple[Group, Series]]]] = {}
    runs = []
    for group in groups:
        for series in group.every_run:
            if all(label in series.labels for label in labels):
                runs.append((group, series))
    for (group, series), name in zip(runs, _slice_names(runs, labels), strict=True):
        point = tuple(value_of(series, label) for label in labels)
        members.setdefault(name, defaultdict(list))[point].append((group, series))

    slices = []
    for name, members_by_point in members.items():
        cells = {point: regroup(name, cell) for point, cell in members_by_point.items()}
        slices.append(Slice(name, cells))
    return slices


def _slice_names(runs: Sequence[tuple[Group, Series]], labels: Sequence[str]) -> list[str]:
    """Return the name of each run's slice, which is its group's name without the labels' values.

    A new name may have lost those values, as when `trend, k=6` is renamed `All`. That group stays
    in the slice of the groups that it was with.
    """
    former_names = []
    new_names: list[str | None] = []
    new_name_by_former = {}
    for group, series in runs:
        name = group.structured_name
        labelled_name = group.former_name or name
        shorter = name.without(series, labels)
        shorter_labelled = labelled_name.without(series, labels)
        has_lost_values = shorter == name and shorter_labelled != labelled_name
        former_name, new_name = shorter_labelled.in_words(), shorter.in_words()
        former_names.append(former_name)
        new_names.append(None if has_lost_values else new_name)
        if not has_lost_values:
            new_name_by_former[former_name] = new_name
    return [
        new_name_by_former.get(former, former) if new is None else new
        for former, new in zip(former_names, new_names, strict=True)
    ]


def shared_label(groups: Sequence[Group], written: str) -> str:
    """Return the key of the label that the user wrote. Every run must have it."""
    runs = []
    for group in groups:
        runs += group.every_run
    shared_labels = []
    for label in runs[0].labels:
        if all(label in series.labels for series in runs):
            shared_labels.append(label)

    # A study's own variable keeps its spelling.
    for label in (written.strip(), label_key(written)):
        if label in shared_labels:
            return label
    raise InputError(f"Not every run has a value of '{written}'. {suggest(written, shared_labels)}")


def values_of(groups: Sequence[Group], label: str) -> list[str]:
    """Return the label's values: in rising order if they are numbers, or else as they come."""
    values: dict[str, None] = {}
    for group in groups:
        for series in group.every_run:
            if label in series.labels:
                values[value_of(series, label)] = None
    if all(map(is_number, values)):
        return sorted(values, key=float)
    return list(values)


def varying_swept_labels(groups: Sequence[Group]) -> list[str]:
    """Return the swept labels that have more than one value in these runs."""
    labels: dict[str, None] = {}
    for group in groups:
        for series in group.every_run:
            labels |= dict.fromkeys(series.swept)
    return [label for label in labels if len(values_of(groups, label)) > 1]


def pools_seeds(group: Group) -> bool:
    """Return whether the group has several cells of a study with the same seeds.

    Such runs are not independent, so a test must not count each as an observation.
    """
    cell_by_seed: dict[object, object] = {}
    for series in group.every_run:
        if series.imported or series.design["repeat"] is None:
            continue
        cell = (series.labels["base_group"], series.swept)
        if cell_by_seed.setdefault(seed_of(series), cell) != cell:
            return True
    return False


def seed_of(series: Series) -> object:
    """Return a key that is equal for runs with the same seed and, if they are forks, parent."""
    seed = series.design["seed"]
    return series if seed is None else (seed, series.labels.get("parent"))


def is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
