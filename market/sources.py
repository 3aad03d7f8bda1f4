"""Runs from whatever the user names: run files, folders, exports and outside data."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from market.errors import InputError
from market.importing.options import DATA_SUFFIXES, ImportOptions
from market.runfile import SUFFIX, read_run
from market.state import RunState


def find_files(path: Path) -> list[Path]:
    """The file itself; or a folder's run files, at any depth; or, if it has none, its data files."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if file.is_file() and not file.name.startswith((".", "~$")))
    found = [file for file in files if file.suffix.lower() == SUFFIX]
    found = found or [file for file in files if file.suffix.lower() in DATA_SUFFIXES and file.suffix.lower() != ".txt"]
    if not found:
        raise InputError(f"There are no run files ({SUFFIX}) or data files in {path}. Name another folder.")
    return found


def is_run_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return path.suffix.lower() == SUFFIX or b'{"event"' in file.read(16)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def load_states(paths: Iterable[Path], options: ImportOptions, warn: Callable[[str], None]) -> Iterator[RunState]:
    """One at a time, since a run's messages can take megabytes. A run that is named twice is given once."""
    seen = set()
    for file in (file for path in paths for file in find_files(path)):
        repeats = 0
        for state in _states_in(file, options, warn):
            key = (state.id, state.group, hash(tuple(state.prices)))
            if key in seen:
                repeats += 1
            else:
                seen.add(key)
                yield state
        if repeats:
            warn(f"{file} repeats runs that were already read. Each counts once.")


def _states_in(file: Path, options: ImportOptions, warn: Callable[[str], None]) -> Iterator[RunState]:
    if is_run_file(file):
        yield read_run(file)
        return
    from market.importing.runs import import_runs  # slow: it brings pandas

    for header, data in import_runs(file, options, warn):
        state = RunState(header)
        state.apply(data)
        yield state


def pick_run(states: Iterable[RunState], name: str | None) -> RunState:
    """The only run, or the one called `name` or GROUP/`name`."""
    names, found = [], []
    for state in states:
        names.append(f"{state.group}/{state.id}")
        if name in (None, state.id, names[-1]):
            found.append(state)
    if len(found) != 1:
        listed = [f"{state.group}/{state.id}" for state in found] or names
        problem = f"There are {len(found)} runs" if found else f"There is no run '{name}'"
        raise InputError(f"{problem}. Pick one with --run: {', '.join(listed[:8])}{', ...' * (len(listed) > 8)}")
    return found[0]
