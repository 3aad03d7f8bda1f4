"""Reads everything that is to be packed once, to learn what is private and what must stay out.

It keeps a few facts about each run, and not its state. Nothing is written yet.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from market.analysis.measures.series import Series
from market.data.class_files import JOURNAL as CLASS_JOURNAL
from market.data.importing.options import ImportOptions, Source, Warn
from market.data.sources import is_run_file, load_states_with_files
from market.errors import InputError
from market.package.manifest import RUNS_FOLDER, Omission
from market.package.restricted import FETCH_COMMAND, WHY_RESTRICTED, AuthorsRuns
from market.package.scrubber import Scrubber
from market.record.entries import RunEntry
from market.record.privacy import all_settings_of
from market.record.state import RunState
from market.seats.kinds.data import DataSettings
from market.seats.kinds.human import HumanSettings
from market.seats.kinds.standin import StandInSettings
from market.study.journal import Sitting, read_sittings
from market.text import counted

Role = Literal["run", "parent", "target"]
PARENTS_FOLDER = "data/parents"


@dataclass(frozen=True, slots=True)
class Candidate:
    """A run that goes into the package."""

    source: Path | tuple[RunEntry, ...]
    """Its run file, or for outside data the entries that a run file of it has."""
    role: Role
    folder: str
    """The package's folder for it."""
    added_labels: dict[str, str]
    """Its labels from `--labels`."""
    has_people: bool
    """Whether people, or stand-ins for them, took seats in it or may have."""
    stand_ins: frozenset[str]
    """The hashes of its stand-ins' files."""


@dataclass
class Contents:
    scrubber: Scrubber
    authors_runs: AuthorsRuns
    warn: Warn
    candidates: list[Candidate] = field(default_factory=list)
    studies: dict[Path, list[Sitting]] = field(default_factory=dict)
    """The folders of studies among the runs. One that kept no journal has no sittings."""
    classes: list[Path] = field(default_factory=list)
    stand_ins: dict[str, StandInSettings] = field(default_factory=dict)
    """A seat of each stand-in that played, by its file's hash."""
    restricted: list[Series] = field(default_factory=list)
    """The authors' runs among those that were named, and forks of them. They stay out."""
    price_paths: set[bytes] = field(default_factory=set)
    """The `path_key` of each run that goes in."""
    run_ids: set[str] = field(default_factory=set)
    parent_ids: set[str] = field(default_factory=set)
    unrecorded_runs: int = 0
    """How many runs were begun on a machine that no journal describes."""
    _folders_seen: set[Path] = field(default_factory=set)

    def add_runs(self, sources: Sequence[Source], options: ImportOptions) -> None:
        """Take in the runs from which the exhibits are made."""
        for file, state in load_states_with_files(sources, options, self.warn):
            if self.authors_runs.are_in(file, state):
                self.restricted.append(Series.of(state))
            else:
                self._add(file, state, "run", RUNS_FOLDER)
        if not self.candidates:
            raise InputError(
                f"These are all the authors' runs, or forks of them. {WHY_RESTRICTED} Pack runs of "
                f"your own. Readers get the authors' with `{FETCH_COMMAND}`."
            )

    def add_parents(self) -> None:
        """Take in the run that each study of forks began from, if its file is still there."""
        for sittings in list(self.studies.values()):
            path = Path(sittings[-1].parent_file if sittings else "")
            if not path.is_file():
                continue
            for file, state in load_states_with_files([path], ImportOptions(), self.warn):
                is_wanted = state.id in self.parent_ids - self.run_ids
                if is_wanted and not self.authors_runs.are_in(file, state):
                    self._add(file, state, "parent", PARENTS_FOLDER)

    def add_target(self, path: Path, options: ImportOptions, folder: str) -> bool:
        """Take in an exhibit's target. Return false, and take nothing, if it may not go in."""
        runs = load_states_with_files([path], options, lambda warning: None)
        if any(self.authors_runs.are_in(file, state) for file, state in runs):
            return False
        for file, state in load_states_with_files([path], options, self.warn):
            self._add(file, state, "target", folder)
        return True

    def omissions(self) -> list[Omission]:
        omissions = []
        fork_count = sum(not series.imported for series in self.restricted)
        original_count = len(self.restricted) - fork_count
        if original_count:
            what = f"{counted(original_count, 'run')} by the authors of “Machine Spirits”"
            omissions.append(Omission(what=what, why=WHY_RESTRICTED, commands=(FETCH_COMMAND,)))
        if fork_count:
            omissions.append(
                Omission(
                    what=f"{counted(fork_count, 'fork')} of runs by the paper's authors",
                    why=f"A fork's file holds its parent's prices and forecasts. {WHY_RESTRICTED}",
                    commands=(FETCH_COMMAND,),
                )
            )
        missing_parents = self.parent_ids - self.run_ids
        if missing_parents:
            omissions.append(
                Omission(
                    what=f"{counted(len(missing_parents), 'run')} from which others were forked",
                    why="No run file was at hand. Each fork holds its parent's periods before the "
                    "fork, and all its prices, so no exhibit needs more.",
                )
            )
        return omissions

    def _add(self, file: Source, state: RunState, role: Role, folder: str) -> None:
        source: Path | tuple[RunEntry, ...]
        if isinstance(file, Path):
            self.scrubber.add_folder(file.parent)
        if isinstance(file, Path) and is_run_file(file):
            source = file
            self._look_beside(file, state, role)
        else:
            assert state.import_entry
            source = (state.header, state.import_entry)

        self.scrubber.learn(state)
        self._learn_names(state)
        has_people = state.import_entry is not None
        stand_ins = set()
        for settings in all_settings_of(state):
            for seat in settings.seats:
                has_people |= isinstance(seat, HumanSettings | DataSettings | StandInSettings)
                if isinstance(seat, StandInSettings):
                    stand_ins.add(seat.sha256)
                    # If a file is also one of the paper's stand-ins, that name counts.
                    if seat.sha256 not in self.stand_ins or not seat.file:
                        self.stand_ins[seat.sha256] = seat

        own_labels = state.header.labels
        added = {key: value for key, value in state.labels.items() if own_labels.get(key) != value}
        self.candidates.append(
            Candidate(source, role, folder, added, has_people, frozenset(stand_ins))
        )
        self.price_paths.add(path_key(state.prices))
        self.run_ids.add(state.id)
        if state.header.parent and role == "run":
            self.parent_ids.add(state.header.parent.id)

    def _learn_names(self, state: RunState) -> None:
        for seat in state.header.settings.seats:
            if seat.model.startswith("data:"):
                self.scrubber.names.add_seat(seat.model.removeprefix("data:"))
        if state.import_entry:
            for imported_seat in state.import_entry.seats:
                for model in dict.fromkeys(model for model, _ in imported_seat.occupants):
                    self.scrubber.names.add_seat(model)

    def _look_beside(self, file: Path, state: RunState, role: Role) -> None:
        """Note the class or the study in whose folder a run file lies."""
        folder = file.parent.absolute()
        if folder not in self._folders_seen:
            self._folders_seen.add(folder)
            self.scrubber.names.add_class(folder)
            if (folder / CLASS_JOURNAL).is_file():
                self.classes.append(folder)

        is_of_a_study = "repeat" in state.header.labels and file.stem == state.id
        if role == "run" and is_of_a_study and folder not in self.studies:
            self.studies[folder] = read_sittings(folder)
            for sitting in self.studies[folder]:
                for path in (sitting.origin.file, sitting.parent_file):
                    if path:
                        self.scrubber.add_folder(Path(path).parent)

        sittings = self.studies.get(folder, []) if is_of_a_study else []
        began = state.header.created
        is_recorded = any(sitting.runs_to_play and sitting.at <= began for sitting in sittings)
        if role == "run" and not state.imported and not is_recorded:
            self.unrecorded_runs += 1


def path_key(prices: Iterable[float]) -> bytes:
    """Return a short key by which a run's prices are known again."""
    return hashlib.sha256(repr([float(price) for price in prices]).encode()).digest()[:16]
