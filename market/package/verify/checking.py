"""Checks an opened package: its files, then its runs, then all that is made from them."""

import tempfile
from pathlib import Path

from market import __version__
from market.errors import InputError
from market.files import read_bytes
from market.package.manifest import (
    EXHIBITS_FOLDER,
    MANIFEST,
    RUNS_FOLDER,
    Manifest,
    read_manifest,
)
from market.package.verify.checksums import check_files
from market.package.verify.derived import DerivedCheck, derive_files
from market.package.verify.exhibits import ExhibitCheck
from market.package.verify.findings import Difference, Differs, Progress, Verification
from market.package.verify.forks import ForkCheck
from market.package.verify.replay import can_be_replayed
from market.package.verify.run_file import check_run_file
from market.record.runfile import SUFFIX
from market.seats.pinned import MAX_SEAT_FILE_BYTES
from market.text import some_of

MAX_NAMED = 8
TAKEN_AS_RECORDED = (
    "Times, token counts, costs and sampling settings are taken as recorded, and so is that a "
    "reply came from the model that it names."
)


def check_package(folder: Path, result: Verification, progress: Progress) -> list[str]:
    """Count what is checked in `result`, and raise `Differs` at the first difference.

    Returns the run files that can be played again.
    """
    manifest = read_manifest(folder)
    _note_declarations(manifest, result)
    progress("Checking the files")
    try:
        check_files(folder, manifest, result)
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check that you may read the package."
        ) from error
    declared = _runs_and_exhibits(manifest) | set(manifest.stand_ins.values())
    replayable = _check_runs(folder, manifest, result, progress)

    is_this_version = manifest.version == __version__
    with tempfile.TemporaryDirectory(prefix="spirits-verify-") as temporary:
        maker = derive_files(folder, manifest, Path(temporary), progress)
        compared = DerivedCheck(folder, Path(temporary), is_this_version, result).check(manifest)

    exhibits = ExhibitCheck(folder, maker, is_this_version, result)
    for exhibit in manifest.exhibits:
        progress(f"Making {exhibit.name} again")
        exhibits.check(exhibit)

    others = [name for name in manifest.files if name not in compared and name not in declared]
    result.unchecked[f"files beyond their checksums ({some_of(others, MAX_NAMED)})"] += len(others)
    result.notes.append(TAKEN_AS_RECORDED)
    return replayable


def _check_runs(
    folder: Path, manifest: Manifest, result: Verification, progress: Progress
) -> list[str]:
    """Check the runs, with one in memory at a time. Return those that can be played again."""
    stand_ins = _stand_ins(folder, manifest)
    forks = ForkCheck(folder, manifest.runs, result)
    replayable = []
    result.checked["runs"] = 0  # so that the report has it before the parts of runs
    for number, run in enumerate(manifest.runs, 1):
        progress(f"Checking run {number:,} of {len(manifest.runs):,}")
        state = check_run_file(folder, run, stand_ins, result)
        forks.check(state, run)
        if can_be_replayed(state):
            replayable.append(run.file)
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


def _runs_and_exhibits(manifest: Manifest) -> set[str]:
    """Return their files. Raises `Differs` if the manifest keeps any out of the checks."""
    if not any(run.role == "run" for run in manifest.runs):
        raise Differs(Difference(MANIFEST, "it lists no runs"))
    declared = [run.file for run in manifest.runs]
    for exhibit in manifest.exhibits:
        declared += exhibit.files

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
    return accounted_for


def _stand_ins(folder: Path, manifest: Manifest) -> dict[str, bytes]:
    """Return the stand-ins' files by their hashes."""
    contents = {}
    for sha256, name in manifest.stand_ins.items():
        found = manifest.files.get(name, "nothing")
        if found != sha256:
            what = "it does not have the SHA-256 of the stand-in that played"
            raise Differs(Difference(name, what, sha256, found))
        contents[sha256] = read_bytes(folder / name, MAX_SEAT_FILE_BYTES)
    return contents
