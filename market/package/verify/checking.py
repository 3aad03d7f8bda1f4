"""Checks an opened package: its files, then its runs, then all that is made from them."""

from collections.abc import Callable
from pathlib import Path

from market import __version__
from market.analysis.measures.series import Series
from market.files import read_bytes
from market.package.exhibits import ExhibitMaker
from market.package.manifest import (
    EXHIBITS_FOLDER,
    MANIFEST,
    RUNS_FOLDER,
    Manifest,
    read_manifest,
)
from market.package.verify.checksums import check_files
from market.package.verify.exhibits import ExhibitCheck
from market.package.verify.findings import Difference, Differs, Verification
from market.package.verify.forks import ForkCheck
from market.package.verify.replay import can_be_replayed
from market.package.verify.run_file import check_run_file
from market.record.runfile import SUFFIX
from market.seats.pinned import MAX_SEAT_FILE_BYTES

Progress = Callable[[str], None]
"""A function that is told of each step as it begins. It may raise, to end the verification."""


def check_package(folder: Path, result: Verification, progress: Progress) -> list[str]:
    """Count what is checked in `result`, and raise `Differs` at the first difference.

    Returns the run files that can be played again.
    """
    manifest = read_manifest(folder)
    _note_declarations(manifest, result)
    progress("Checking the files")
    check_files(folder, manifest, result)
    _check_that_all_is_accounted_for(manifest)

    stand_ins = _stand_ins(folder, manifest)
    forks = ForkCheck(folder, manifest.runs, result)
    measured = []
    replayable = []
    # Only one run is in memory at a time. The exhibits need just the numbers of each.
    for number, run in enumerate(manifest.runs, 1):
        progress(f"Checking run {number:,} of {len(manifest.runs):,}")
        state = check_run_file(folder, run, stand_ins, result)
        forks.check(state, run.file)
        state.labels |= run.labels
        measured.append((run, Series.of(state)))
        if can_be_replayed(state):
            replayable.append(run.file)

    maker = ExhibitMaker.of(measured)
    exhibits = ExhibitCheck(folder, maker, manifest.version == __version__, result)
    for exhibit in manifest.exhibits:
        progress(f"Making {exhibit.name} again")
        exhibits.check(exhibit)
    return replayable


def _note_declarations(manifest: Manifest, result: Verification) -> None:
    if manifest.version != __version__:
        result.notes.append(
            f"It was packed by version {manifest.version}, and this is {__version__}. To rule that "
            "out as the cause of a difference, verify it with the version in its requirements."
        )
    for omission in manifest.omissions:
        result.unchecked["omissions that the package declares"] += 1
        result.notes.append(f"Left out: {omission.what}")
    for run in manifest.runs:
        if run.labels:
            result.unchecked["runs' labels that the author added for the analysis"] += 1


def _check_that_all_is_accounted_for(manifest: Manifest) -> None:
    """Raise `Differs` if the manifest keeps a run or an exhibit out of the checks."""
    declared = [run.file for run in manifest.runs]
    for exhibit in manifest.exhibits:
        declared += dict.fromkeys([exhibit.numbers, *exhibit.files])
    declared += set(manifest.stand_ins.values())

    accounted_for = set()
    for name in declared:
        if name not in manifest.files:
            raise Differs(Difference(name, "the manifest uses this file, and gives it no checksum"))
        if name in accounted_for:
            raise Differs(Difference(name, "the manifest uses this file twice"))
        accounted_for.add(name)

    for name in manifest.files:
        if name not in accounted_for and name.startswith(f"{EXHIBITS_FOLDER}/"):
            raise Differs(Difference(name, "no exhibit of the manifest makes this file"))
        is_run_file = name.startswith("data/") and name.endswith(SUFFIX)
        if name not in accounted_for and is_run_file:
            raise Differs(Difference(name, "the manifest leaves this run out of the analysis"))
    for run in manifest.runs:
        if (run.role == "run") != run.file.startswith(f"{RUNS_FOLDER}/"):
            raise Differs(Difference(MANIFEST, f"it takes {run.file} for a {run.role}", run=run.id))


def _stand_ins(folder: Path, manifest: Manifest) -> dict[str, bytes]:
    """Return the stand-ins' files by their hashes, without any that was edited for privacy."""
    contents = {}
    for sha256, name in manifest.stand_ins.items():
        if manifest.files[name] == sha256:
            contents[sha256] = read_bytes(folder / name, MAX_SEAT_FILE_BYTES)
    return contents
