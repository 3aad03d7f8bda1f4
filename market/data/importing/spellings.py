"""Merges the rows of a participant or a run whose name is spelt in several ways."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import numpy as np

from market.data.importing.sheet import Indices

Name = TypeVar("Name")


def merge_spellings(
    rows_by_name: Mapping[Name, Indices],
    normalise: Callable[[Name], Hashable],
    slots: Indices,
    on_merge: Callable[[Name, Name], None],
) -> dict[Name, Indices]:
    """Return the rows of each name, with all its spellings merged under the commonest.

    Names are spellings of each other if `normalise` makes them equal, as with Anna and ANNA.

    `slots` has a number for each row of the sheet, which one participant or run has only once. For
    a participant that is the period. If `a` and `A` both have a row for period 3, they are two
    people, and stay apart.

    `on_merge` is called with each rarer spelling, and the name that it was merged into.
    """
    spellings: dict[Hashable, list[Name]] = defaultdict(list)
    for name in rows_by_name:
        spellings[normalise(name)].append(name)

    merged = dict(rows_by_name)
    for names in spellings.values():
        if len(names) == 1:
            continue
        rows = np.sort(np.concatenate([rows_by_name[name] for name in names]))
        share_a_slot = np.unique(slots[rows]).size < rows.size
        if share_a_slot:
            continue
        commonest, *rarer_names = sorted(names, key=lambda name: -rows_by_name[name].size)
        merged[commonest] = rows
        for rarer in rarer_names:
            del merged[rarer]
            on_merge(rarer, commonest)
    return merged
