"""Runs from whatever the user names: run files, folders, exports and outside data."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from market.data.importing.options import DATA_SUFFIXES, Frame, ImportOptions, Source, Warn
from market.errors import InputError, StrayFile
from market.record.runfile import MAX_LINE_BYTES, SUFFIX, read_run
from market.record.state import RunState, fold
from market.text import some_of

if TYPE_CHECKING:
    from market.data.importing.labels import RunLabels
    from market.data.importing.reader_process import ReaderProcess


def find_files(path: Source, warn: Warn, besides: Path | None = None) -> Sequence[Source]:
    """The file itself; or a folder's run files, at any depth; or else its data files."""
    if isinstance(path, Frame) or not path.is_dir():
        return [path]
    files = sorted(
        file for file in path.rglob("*") if file.suffix.lower() in (SUFFIX, *DATA_SUFFIXES)
    )
    files = [
        file
        for file in files
        if not file.is_dir() and not (besides and file.resolve() == besides.resolve())
    ]
    usable = [file for file in files if file.is_file() and not file.name.startswith((".", "~$"))]
    runs = [file for file in usable if file.suffix.lower() == SUFFIX]
    data = [file for file in usable if file.suffix.lower() not in (SUFFIX, ".txt")]
    has_runs = any(not _why_no_run(file) for file in runs)
    found = runs if has_runs else runs + data
    if not found:
        raise InputError(
            f"There are no run files ({SUFFIX}) or data files in {path}. Name another folder."
        )
    if others := [str(file.relative_to(path)) for file in sorted(set(files) - set(found))]:
        kind = "run files" if has_runs else "data files"
        warn(f"Only the {kind} in {path} are read. Skipped: {some_of(others, 20)}.")
    return found


def is_run_file(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return path.suffix.lower() == SUFFIX or b'{"event"' in file.read(16)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _why_no_run(path: Path) -> str | None:
    """Why the file holds no run.

    A damaged run is not stray: leaving it out would change the means.
    """
    try:
        with path.open("rb") as file:
            first = file.readline(MAX_LINE_BYTES)
            alone = not file.read(1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if alone and not first.strip():
        return "is empty"
    try:
        fields = json.loads(first)
    except (ValueError, RecursionError):
        if b'{"event":"run"' in first[:20]:
            return "was cut short in its first line" if alone else None
        fields = None
    ours = isinstance(fields, dict) and (
        {"event", "format"} <= fields.keys() or {"event", "seat"} <= fields.keys()
    )
    return (
        None
        if ours
        else f"is not a run file. Name a {SUFFIX} file that `spirits run` wrote, saved as UTF-8"
    )


def load_states(paths: Iterable[Source], options: ImportOptions, warn: Warn) -> Iterator[RunState]:
    """One at a time, since a run's messages can take megabytes.

    A run that is named twice is given once.
    """
    with _FileReader(options, warn) as reader:
        yield from _distinct_states(list(paths), reader, options, warn)


def _distinct_states(
    paths: list[Source], reader: "_FileReader", options: ImportOptions, warn: Warn
) -> Iterator[RunState]:
    labels = reader.labels
    files = [file for path in paths for file in find_files(path, warn, options.labels)]
    seen: dict[object, set[int | None]] = defaultdict(set)
    for file in files:
        repeats = False
        try:
            for state in reader.states_in(file):
                # Two studies can give one id and one flat path to runs with different seeds.
                seeds = seen[state.id, state.group, hash(tuple(state.prices))]
                seed = None if state.imported else state.header.settings.seed
                if seeds and (seed is None or seeds & {seed, None}):
                    repeats = True
                    continue
                seeds.add(seed)
                if labels:
                    labels.join(state)
                yield state
        except StrayFile as stray:
            # A table that was named is no stray: it may only need --column.
            if len(files) == 1 or (file in paths and not str(file).lower().endswith(SUFFIX)):
                raise
            warn(f"Skipped {file}, which {stray.cause.partition('. ')[0]}.")
        if repeats:
            warn(f"{file} repeats runs that were already read. Each counts once.")
    if files and not seen:
        raise InputError(
            f"There is no run in {some_of([str(path) for path in paths])}. Check the files named "
            "above."
        )
    if labels:
        labels.report()


class _FileReader(ExitStack):
    """Reads run files and outside data. Only the latter pay for importing numpy."""

    def __init__(self, options: ImportOptions, warn: Warn) -> None:
        super().__init__()
        self._options = options
        self._warn = warn

    @cached_property
    def labels(self) -> "RunLabels | None":
        if not self._options.labels:
            return None
        from market.data.importing.labels import RunLabels

        return RunLabels(self._options.labels, self._warn, self._options)

    @cached_property
    def _process(self) -> "ReaderProcess":
        from market.data.importing.reader_process import ReaderProcess

        return self.enter_context(ReaderProcess())

    def states_in(self, file: Source) -> Iterator[RunState]:
        if isinstance(file, Path) and is_run_file(file):
            if cause := _why_no_run(file):
                raise StrayFile(file, cause if ". " in cause else f"{cause}. Name another file")
            if self._options.periods:
                raise InputError(
                    f"--periods is for outside data, and {file} is a run file. Name its export."
                )
            yield read_run(file)
            return
        from market.data.importing.runs import import_runs

        runs = import_runs(file, self._options, self._warn, self._process, self.labels)
        yield from map(fold, runs)


def pick_run(states: Iterable[RunState], name: str | None, option: str = "--run") -> RunState:
    """The only run, or the one called `name` or GROUP/`name`."""
    names = []
    found = []
    for state in states:
        names.append(f"{state.group}/{state.id}")
        if name in (None, state.id, names[-1]):
            found.append(state)
    if len(found) != 1:
        listed = [f"{state.group}/{state.id}" for state in found] or names
        problem = f"There are {len(found)} runs" if found else f"There is no run '{name}'"
        raise InputError(f"{problem}. Pick one with {option}: {some_of(listed, 8)}")
    return found[0]
