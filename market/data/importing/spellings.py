"""One participant or run whose name is spelt in several ways, such as Anna and ANNA."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Name = TypeVar("Name")
Rows = NDArray[np.intp]


def join_spellings(
    rows_by_name: Mapping[Name, Rows],
    without_spelling: Callable[[Name], Hashable],
    places: NDArray[np.intp],
    note: Callable[[Name, Name], None],
) -> dict[Name, Rows]:
    """The rows of each name, with those of its rarer spellings.

    `places` says where each row of the sheet belongs within its participant or run. Two names that
    both have a row for one place are two after all, as `a` and `A` may be. `note` is called with
    each spelling that was joined, and the name that it was joined to.
    """
    spellings: dict[Hashable, list[Name]] = defaultdict(list)
    for name in rows_by_name:
        spellings[without_spelling(name)].append(name)
    joined = dict(rows_by_name)
    for names in spellings.values():
        if len(names) == 1:
            continue
        rows = np.sort(np.concatenate([rows_by_name[name] for name in names]))
        if np.unique(places[rows]).size < rows.size:
            continue
        usual, *others = sorted(names, key=lambda name: -rows_by_name[name].size)
        joined[usual] = rows
        for other in others:
            del joined[other]
            note(other, usual)
    return joined
