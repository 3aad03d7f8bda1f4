"""Writes a replication package.

1. Read every run once, to learn what is private and what may not go in (`contents.py`).
2. Copy the runs without those things (`run_files.py`).
3. Make everything else from the copies, exactly as a reader will. So nothing that was removed
   can come back in through a table or a figure.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from market import __version__
from market.analysis.groups.group import Group
from market.data.importing import authors
from market.data.importing.options import ImportOptions, Source, Warn
from market.errors import InputError
from market.files import refuse_if_exists
from market.package import declarations
from market.package.contents import Contents
from market.package.data_files import write_csv
from market.package.declarations import Declared, command_for
from market.package.design import Design
from market.package.documents import LABELS_FILE, Account, write_documents
from market.package.exhibit_checks import Locate, find_target
from market.package.exhibits import ExhibitMaker, write_exhibit
from market.package.facts import Facts
from market.package.games import experiments_in_words
from market.package.manifest import RUNS_FOLDER, Manifest, Omission, PackedExhibit, PackedRun, seal
from market.package.restricted import FETCH_COMMAND, WHY_RESTRICTED, AuthorsRuns
from market.package.run_files import RunCopier
from market.package.scrubber import Scrubber
from market.package.software import write_software
from market.package.tidy import write_tidy_data
from market.package.whole_folder import is_zip, new_folder
from market.record.state import RunState
from market.study.exhibit import Exhibit
from market.study.journal import Sitting
from market.text import counted, one_line

TARGETS_FOLDER = "data/targets"


@dataclass(frozen=True)
class PackRequest:
    sources: Sequence[Source]
    out: Path
    """The folder to write, or a file whose name ends in `.zip`."""
    options: ImportOptions = field(default_factory=ImportOptions)
    declared: Declared | None = None
    """Exhibits in place of the study's own."""
    title: str | None = None
    authors_file: Path | None = None
    """The runs of the paper's authors, if they are on this machine. It helps to recognise them."""
    locate: Locate = lambda name: name


def pack(request: PackRequest, warn: Warn) -> Manifest:
    """Write the package, and return its manifest. If that fails, nothing is left behind."""
    refuse_if_exists(request.out)
    _refuse_to_write_among_the_runs(request)
    packer = _Packer(request, warn)
    with new_folder(request.out) as folder:
        manifest = packer.write(folder)
    for omission in manifest.omissions:
        warn(f"Left out, as the README declares: {omission.what}. {omission.why}")
    return manifest


def _refuse_to_write_among_the_runs(request: PackRequest) -> None:
    if is_zip(request.out):
        return
    for source in request.sources:
        if isinstance(source, Path) and source.resolve() in request.out.resolve().parents:
            raise InputError(
                f"{request.out} would lie inside {source}, where later commands would read its "
                "copies as more runs. Choose a place outside it, or a name that ends in .zip."
            )


class _KeptStudy(NamedTuple):
    sittings: list[Sitting]
    text: str
    """Its study file."""


class _Packer:
    def __init__(self, request: PackRequest, warn: Warn) -> None:
        """Read all that is to be packed. Most mistakes show here, before anything is written."""
        self._request = request
        self._warn = warn
        self._scrubber = Scrubber()
        self._contents = Contents(self._scrubber, AuthorsRuns(request.authors_file), warn)
        self._contents.add_runs(request.sources, request.options)
        self._contents.add_parents()
        self._omissions = self._contents.omissions()

        self._studies: list[_KeptStudy] = []
        for sittings in self._contents.studies.values():
            if sittings:
                text = declarations.current_study_text(sittings, warn)
                self._studies.append(_KeptStudy(sittings, text))
        if len(self._studies) < len(self._contents.studies):
            self._omit_study_file()
        # If there is just one study, its latest sitting describes the package as a whole.
        self._sitting = self._studies[0].sittings[-1] if len(self._studies) == 1 else None
        if self._sitting and self._sitting.origin.file:
            self._scrubber.make_paths_relative_to(Path(self._sitting.origin.file).parent)

        declared = request.declared or self._exhibits_of_studies()
        self._has_declared_exhibits = bool(declared.exhibits)
        self._exhibits = self._with_targets_taken_in(declared)

    def write(self, folder: Path) -> Manifest:
        design = Design(folder, self._scrubber)
        stand_ins = design.add_stand_ins(self._contents)
        used_labels = {label for exhibit in self._exhibits.values() for label in exhibit.labels}
        copier = RunCopier(folder, self._scrubber, used_labels, stand_ins)
        runs = [copier.copy(candidate) for candidate in self._contents.candidates]
        write_added_labels(folder, runs)

        facts = Facts()

        def note_run(run: PackedRun, state: RunState) -> None:
            design.add_run(state)
            facts.note_who_is_in(state)
            if run.role == "run":
                facts.add(state)

        started = time.monotonic()
        maker = write_tidy_data(folder, runs, folder, note_run)
        exhibits = self._write_exhibits(folder, maker)
        seconds = time.monotonic() - started

        self._add_studies_and_classes(design, facts)
        design.finish()
        facts.write(folder)
        write_software(folder)
        manifest = Manifest(
            created=datetime.now(UTC),
            version=__version__,
            title=self._title(facts),
            runs=tuple(runs),
            exhibits=tuple(exhibits),
            stand_ins=stand_ins,
            omissions=(*self._omissions, *design.omissions),
        )
        account = Account(
            manifest,
            facts,
            design,
            sittings=[sitting for sittings, _ in self._studies for sitting in sittings],
            about=self._scrubber.clean(self._sitting.outline.about if self._sitting else ""),
            groups=maker.groups(Exhibit(table="main")),
            has_declared_exhibits=self._has_declared_exhibits,
            rebuild_seconds=seconds,
            unrecorded_runs=self._contents.unrecorded_runs,
        )
        write_documents(folder, account)
        if facts.has_peoples_texts:
            self._warn(
                "People's own messages or justifications are in the package. Known names and ids "
                "are removed, but read them for anything else before you publish."
            )
        return seal(folder, manifest)

    # The exhibits

    def _exhibits_of_studies(self) -> Declared:
        found = [declarations.exhibits_in_study(*study) for study in self._studies]
        with_exhibits = [declared for declared in found if declared.exhibits]
        if len(with_exhibits) > 1:
            raise InputError(
                "Several of these studies declare exhibits, each for its own runs. Pack them "
                "apart, or declare exhibits for all the runs with --exhibits FILE."
            )
        return with_exhibits[0] if with_exhibits else Declared({}, Path())

    def _with_targets_taken_in(self, declared: Declared) -> dict[str, Exhibit]:
        """Pack each exhibit's target, and point the exhibit at the copy, or else leave it out."""
        options = replace(self._request.options, labels=None)
        folders: dict[str, str | None] = {authors.NAME: None}
        exhibits = {}
        for name, exhibit in declared.exhibits.items():
            for target in exhibit.target:
                if target not in folders:
                    path = find_target(target, declared.folder, self._request.locate)
                    folder = f"{TARGETS_FOLDER}/{len(folders)}"
                    is_packed = self._contents.add_target(path, options, folder)
                    folders[target] = folder if is_packed else None
            targets = tuple(folders[target] or authors.NAME for target in exhibit.target)
            exhibits[name] = exhibit.model_copy(update={"target": targets})
        return exhibits

    def _write_exhibits(self, folder: Path, maker: ExhibitMaker) -> list[PackedExhibit]:
        written = []
        if not self._has_declared_exhibits:
            outline = self._sitting.outline if self._sitting else None
            groups = self._in_study_order(maker.groups(Exhibit(table="main")))
            for name, exhibit in declarations.usual_exhibits(groups, outline).items():
                with suppress(InputError):
                    written.append(write_exhibit(folder, name, exhibit, maker))
            return written

        with_authors = ExhibitMaker([*maker.runs, *self._contents.restricted])
        for name, declared in self._exhibits.items():
            exhibit = Exhibit.model_validate(self._cleaned(declared.model_dump()))
            if authors.NAME in exhibit.target:
                self._omit_exhibit(name, exhibit, [RUNS_FOLDER])
            elif self._shows_restricted_runs(exhibit, with_authors):
                self._omit_exhibit(name, exhibit, [RUNS_FOLDER, authors.NAME])
            else:
                written.append(write_exhibit(folder, name, exhibit, maker))
        return written

    def _in_study_order(self, groups: list[Group]) -> list[Group]:
        """Put the study's first group first, since it is the one that others are tested against."""
        planned = self._sitting.planned if self._sitting else {}
        positions = {self._scrubber.clean(name): index for index, name in enumerate(planned)}
        return sorted(groups, key=lambda group: positions.get(group.name, len(positions)))

    def _shows_restricted_runs(self, exhibit: Exhibit, with_authors: ExhibitMaker) -> bool:
        restricted = set(self._contents.restricted)
        if restricted:
            with suppress(InputError):  # making the exhibit then reports the mistake
                groups = with_authors.groups(exhibit)
                return any(restricted.intersection(group.every_run) for group in groups)
        return False

    def _omit_exhibit(self, name: str, exhibit: Exhibit, inputs: list[str]) -> None:
        self._omissions.append(
            Omission(
                what=f"The exhibit {name}",
                why=f"It is made from runs of the paper's authors too. {WHY_RESTRICTED}",
                commands=(FETCH_COMMAND, command_for(exhibit, name, inputs)),
            )
        )

    def _cleaned(self, value: Any) -> Any:
        """Clean an exhibit's options as the runs were, so that they still name the same groups."""
        if isinstance(value, dict):
            return {key: self._cleaned(item) for key, item in value.items()}
        if isinstance(value, tuple):
            return tuple(map(self._cleaned, value))
        return self._scrubber.cleaned(value, False).text if isinstance(value, str) else value

    # What lay beside the runs

    def _add_studies_and_classes(self, design: Design, facts: Facts) -> None:
        for sittings, text in self._studies:
            design.add_study(sittings, text)
            planned: dict[str, int] = {}
            for sitting in sittings:
                planned |= sitting.planned
            for name, count in planned.items():
                facts.attrition[self._scrubber.clean(name)]["planned"] += count
        for folder in self._contents.classes:
            design.add_class(folder)
        if self._contents.classes:
            self._omissions.append(
                Omission(
                    what="The class's journal and its list of people",
                    why="They hold names, outside ids and payments. No exhibit uses them.",
                )
            )

    def _omit_study_file(self) -> None:
        count = len(self._contents.studies) - len(self._studies)
        self._omissions.append(
            Omission(
                what=f"The study file of {counted(count, 'folder')} of runs",
                why="The folder did not keep it. Each run file has its own full settings. To have "
                "it kept, the author can repeat the study's command, which plays no run again.",
            )
        )

    def _title(self, facts: Facts) -> str:
        title = self._request.title
        if not title and self._sitting:
            title = self._sitting.outline.name
        title = title or f"A {experiments_in_words(facts.games)}"
        return one_line(self._scrubber.cleaned(title, False).text)


def write_added_labels(folder: Path, runs: Sequence[PackedRun]) -> None:
    """Write the labels that the run files lack as a file for `--labels`."""
    keys = list(dict.fromkeys(key for run in runs for key in run.labels))
    if keys:
        rows = [[run.id, *map(run.labels.get, keys)] for run in runs if run.labels]
        write_csv(folder / LABELS_FILE, ["run", *keys], rows)
