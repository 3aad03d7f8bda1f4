"""What a study's folder keeps beside its runs: its study file, and the versions that played it.

The journal is JSON Lines, with a `Sitting` for each command that played runs or brought a changed
study file. It is evidence for a replication package. Nothing that plays a study reads it, so a
folder without one carries on as before.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field, ValidationError

from backends.record import Record
from market.errors import InputError
from market.files import read_bytes, read_text, write_new
from market.record.lines import LineWriter
from market.record.privacy import keys_in_environment, without_keys
from market.study.definition import Origin, Outline
from market.study.environment import Environment, this_environment
from market.study.folder import StudyFolder
from market.text import storable

FORMAT = 1
JOURNAL = "study.journal"
STUDY_COPY = "study-as-played.toml"
MAX_JOURNAL_BYTES = 100_000_000


class Sitting(Record):
    """One command that worked on the study."""

    format: int = FORMAT
    at: datetime
    runs_to_play: int
    """How many runs were unfinished when it began. With 0 it played nothing."""
    environment: Environment
    origin: Origin
    outline: Outline
    planned: dict[str, int] = Field(default_factory=dict)
    """The number of runs that it asked for, by the name of the group at a point of the sweep."""
    parent_file: str = ""
    """In a study of forks, the run file that was forked."""


def keep_study(folder: StudyFolder) -> None:
    """Add this command to the folder's journal, and copy the study file. It must be locked."""
    earlier, intact_bytes = _read(folder.root / JOURNAL)
    sitting = _sitting_for(folder)
    if earlier and not sitting.runs_to_play:
        latest = earlier[-1]
        if (latest.origin, latest.planned) == (sitting.origin, sitting.planned):
            return

    journal = LineWriter(folder.root / JOURNAL)
    try:
        journal.keep(intact_bytes)
        journal.append(sitting)
        journal.flush()
    except OSError as error:
        raise InputError(
            f"Cannot write {journal.path}: {error.strerror}. Free some space."
        ) from error
    finally:
        journal.close()
    _update_copy(folder.root / STUDY_COPY, sitting.origin.text, earlier)


def read_sittings(folder: Path) -> list[Sitting]:
    """Return the sittings of the study in `folder`, oldest first, or [] if it has no journal."""
    sittings, _ = _read(folder / JOURNAL)
    return sittings


def _sitting_for(folder: StudyFolder) -> Sitting:
    study = folder.study
    keys = keys_in_environment(cell.plan.settings for cell in study.cells)

    def kept(text: str) -> str:
        return without_keys(storable(text), keys)

    origin = study.origin
    branch = study.cells[0].branch
    parent_file = branch.parent_file if branch else None
    return Sitting(
        at=datetime.now(UTC),
        runs_to_play=len(folder.slots) - folder.counts["finished"],
        environment=this_environment(),
        origin=Origin(
            file=storable(origin.file), text=kept(origin.text), flags=tuple(map(kept, origin.flags))
        ),
        outline=study.outline,
        planned={cell.name: cell.repeats for cell in study.cells},
        parent_file=storable(str(parent_file.absolute())) if parent_file else "",
    )


def _update_copy(path: Path, text: str, earlier: Sequence[Sitting]) -> None:
    """Put the study file's text at `path`, unless the user's own writing is there."""
    if path.exists():
        present = read_text(path)
        if present == text or all(present != sitting.origin.text for sitting in earlier):
            return
        with suppress(OSError):  # `write_new` then reports that the file is still there
            path.unlink()
    write_new(path, text.encode())


def _read(path: Path) -> tuple[list[Sitting], int]:
    """Return a journal's sittings, and their length in bytes. A half-written last line is none."""
    sittings: list[Sitting] = []
    intact_bytes = 0
    if not path.exists():
        return sittings, intact_bytes
    for number, line in enumerate(read_bytes(path, MAX_JOURNAL_BYTES).splitlines(True), 1):
        try:
            if line.strip():
                sittings.append(Sitting.model_validate_json(line))
        except ValidationError as error:
            if not line.endswith(b"\n") and error.errors()[0]["type"] == "json_invalid":
                break
            raise _damage_error(path, number) from None
        if sittings and sittings[-1].format > FORMAT:
            raise _damage_error(path, number)
        intact_bytes += len(line)
    return sittings, intact_bytes


def _damage_error(path: Path, line_number: int) -> InputError:
    return InputError(
        f"{path} is damaged at line {line_number}, or is from a newer version. Restore it, upgrade "
        "Machine Spirits, or delete it: the run files do not need it."
    )
