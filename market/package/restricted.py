"""Recognises the runs of the paper's authors, which have no licence and may not be passed on."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

from market.data.importing import authors
from market.data.importing.options import ImportOptions, Source
from market.data.sources import load_states
from market.record.state import RunState
from market.study.journal import read_sittings

FETCH_COMMAND = f"spirits data fetch {authors.NAME}"
WHY_RESTRICTED = "The authors' repository states no licence, so their data may not be passed on."
MIN_DISTINCT_PRICES = 3
"""Any two markets may stay at one price, so a path with fewer does not identify a run."""

# A stand-in's justification quotes the run that it imitates. See `seats/stand_in/seat.py`.
_QUOTATION = re.compile(
    r"I imitate [^\n]{1,300}?, which forecast [^\n]{1,600}?, period [0-9]+\)\."
    r"|I copy the first forecast of [^\n]{1,300}? in a recorded market \([^\n]{1,600}?\)\."
)
_FORK_OF_THEIRS = re.compile(
    rf"""\brun\s*=\s*["'](?:{authors.NAME}|(?:.*/)?{re.escape(authors.FILE_NAME)})["']"""
)
_GROUP_NAMES = frozenset(authors.TABLE_2_NAMES.values())
WITHOUT_QUOTATION = "I imitate a recorded forecast."


def without_quotations(text: str) -> str:
    """Remove what stand-ins quote from their teachers' runs, also where a prompt repeats it."""
    return _QUOTATION.sub(WITHOUT_QUOTATION, text) if "recorded market" in text else text


class AuthorsRuns:
    def __init__(self, file: Path | None) -> None:
        """`file` is the authors' data, if they have been downloaded."""
        self._file = file
        self._study_forks_theirs = cache(_study_forks_theirs)

    def are_in(self, file: Source, state: RunState) -> bool:
        """Return whether the run in `file` is one of the authors', or holds part of one."""
        seats = state.header.settings.seats
        if not state.imported and not any(seat.model.startswith("data:") for seat in seats):
            return False
        if "model_group" in state.header.labels:  # a column of their file
            return True

        if isinstance(file, Path) and state.header.parent and self._study_forks_theirs(file.parent):
            return True

        # An export of their runs, and a study's forks of one, have lost that label.
        entry = state.import_entry
        parent = state.header.parent
        paths = [entry.prices if entry else (), parent.prices if parent else ()]
        if self._file and any(self._has_path(prices) for prices in paths):
            return True
        if self._file and state.imported:
            return False

        # Without their prices to go by, a name of one of their groups is taken for theirs.
        group = entry.source if entry and entry.continued else state.group
        is_our_export = bool(state.labels.get("draws"))
        return not is_our_export and not _GROUP_NAMES.isdisjoint(_models_in(group))

    def _has_path(self, prices: Sequence[float]) -> bool:
        if len(set(prices)) < MIN_DISTINCT_PRICES:
            return False
        start = list(prices)
        return any(path[: len(start)] == start for path in self._paths)

    @cached_property
    def _paths(self) -> list[list[float]]:
        assert self._file
        states = load_states([self._file], ImportOptions(), lambda warning: None)
        return [state.prices for state in states]


def _models_in(group: str) -> list[str]:
    """Return the models in a group's name, such as `5 x Qwen3-14B + GPT-5 Mini fork`."""
    return [re.sub(r"^[0-9]+ x ", "", part) for part in group.removesuffix(" fork").split(" + ")]


def _study_forks_theirs(folder: Path) -> bool:
    """Return whether the folder keeps a study file that names the authors' data as its fork."""
    return any(_FORK_OF_THEIRS.search(sitting.origin.text) for sitting in read_sittings(folder))
