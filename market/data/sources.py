"""Loads runs from whatever the user names: run files, folders, exports and outside data."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from market.data.class_files import JOURNAL, is_list_of_people
from market.data.importing.options import DATA_SUFFIXES, ImportOptions, NamedDataFrame, Source, Warn
from market.errors import InputError, StrayFile
from market.record.runfile import MAX_LINE_BYTES, SUFFIX, read_run
from market.record.state import RunState, fold
from market.text import some_of

if TYPE_CHECKING:
    from market.data.importing.labels_file import LabelsFile
    from market.data.importing.reader_process import ReaderProcess

# Hidden files, and the lock file that Excel keeps beside an open workbook.
IGNORED_PREFIXES = (".", "~$")


def load_states(paths: Iterable[Source], options: ImportOptions, warn: Warn) -> Iterator[RunState]:
    """Yield the runs in the given files, folders and DataFrames, each only once.

    They come one at a time, since a run's messages can take megabytes. A stray file among others
    is skipped with a warning.
    """
    for _, state in load_states_with_files(paths, options, warn):
        yield state


def load_states_with_files(
    paths: Iterable[Source], options: ImportOptions, warn: Warn
) -> Iterator[tuple[Source, RunState]]:
    """Work like `load_states`, but yield each run after the file or DataFrame that it is in."""
    paths = list(paths)
    with _FileReader(options, warn) as reader:
        labels_file = reader.labels_file
        files = _files_in(paths, warn, options.labels)
        seen_runs = _SeenRuns()
        for file in files:
            try:
                for state in _without_repeats(reader.states_in(file), seen_runs, file, warn):
                    if labels_file:
                        labels_file.add_labels(state)
                    yield file, state
            except StrayFile as stray:
                # A table that the user named is not skipped: it may only need --column.
                is_named_table = file in paths and not str(file).lower().endswith(SUFFIX)
                if len(files) == 1 or (is_named_table and not _is_class_file(file)):
                    raise
                warn(f"Skipped {file}, which {stray.cause}.")

        if files and seen_runs.is_empty:
            names = some_of([str(path) for path in paths])
            raise InputError(f"There is no run in {names}. Check the files named above.")
        if labels_file:
            labels_file.report_mismatches()


def pick_run(states: Iterable[RunState], name: str | None, option: str = "--run") -> RunState:
    """Return the run called `name` or GROUP/`name`, or without a name the only run.

    `option` is how the user gives the name. The message mentions it if no single run matches.
    """
    all_names = []
    matches = []
    for state in states:
        full_name = f"{state.group}/{state.id}"
        all_names.append(full_name)
        if name in (None, state.id, full_name):
            matches.append(state)
    if len(matches) == 1:
        return matches[0]

    if matches:
        problem = f"There are {len(matches)} runs"
        choices = [f"{state.group}/{state.id}" for state in matches]
    else:
        problem = f"There is no run '{name}'"
        choices = all_names
    raise InputError(f"{problem}. Pick one with {option}: {some_of(choices, 8)}")


def is_run_file(path: Path) -> bool:
    """Return whether the file's suffix or its first bytes are those of a run file."""
    try:
        with path.open("rb") as file:
            return path.suffix.lower() == SUFFIX or b'{"event"' in file.read(16)
    except OSError as error:
        raise _cannot_read(path, error) from error


def _is_class_file(file: Source) -> bool:
    return isinstance(file, Path) and (file.name == JOURNAL or is_list_of_people(file))


class _FileReader(ExitStack):
    """Reads the runs in a run file or in outside data.

    The importer is loaded on first use, so that reading run files does not wait for numpy.
    """

    def __init__(self, options: ImportOptions, warn: Warn) -> None:
        super().__init__()
        self._options = options
        self._warn = warn

    @cached_property
    def labels_file(self) -> "LabelsFile | None":
        if not self._options.labels:
            return None
        from market.data.importing.labels_file import LabelsFile

        return LabelsFile(self._options.labels, self._warn, self._options)

    @cached_property
    def _process(self) -> "ReaderProcess":
        from market.data.importing.reader_process import ReaderProcess

        return self.enter_context(ReaderProcess())

    def states_in(self, file: Source) -> Iterator[RunState]:
        if isinstance(file, Path) and is_run_file(file):
            yield self._read_run_file(file)
            return
        if _is_class_file(file):
            raise StrayFile(file, "lists a class's people", "Name the class's folder instead.")
        from market.data.importing.runs import import_runs

        for run in import_runs(file, self._options, self._warn, self._process, self.labels_file):
            yield fold(run)

    def _read_run_file(self, file: Path) -> RunState:
        stray = _stray_file_error(file)
        if stray:
            raise stray
        if self._options.periods:
            raise InputError(
                f"--periods is for outside data, and {file} is a run file. Export the run with "
                "`spirits export`, and name the export."
            )
        return read_run(file)


class _SeenRuns:
    """Remembers the runs that have been read, so that one named twice counts once."""

    def __init__(self) -> None:
        self._seeds_by_run: dict[tuple[str, str, int], set[int | None]] = defaultdict(set)

    @property
    def is_empty(self) -> bool:
        return not self._seeds_by_run

    def add(self, state: RunState) -> bool:
        """Remember the run, and return whether it is new."""
        # Two studies can give one id and the same flat prices to different runs, so the seed must
        # match too. An imported run has no seed of its own, and matches any.
        seeds = self._seeds_by_run[state.id, state.group, hash(tuple(state.prices))]
        seed = None if state.imported else state.header.settings.seed
        if seeds and (seed is None or None in seeds or seed in seeds):
            return False
        seeds.add(seed)
        return True


def _without_repeats(
    states: Iterable[RunState], seen_runs: _SeenRuns, file: Source, warn: Warn
) -> Iterator[RunState]:
    has_repeats = False
    for state in states:
        if seen_runs.add(state):
            yield state
        else:
            has_repeats = True
    if has_repeats:
        warn(f"{file} repeats runs that were already read. Each counts once.")


def _files_in(paths: list[Source], warn: Warn, labels_path: Path | None) -> list[Source]:
    """Return the paths, with each folder replaced by the files to read in it."""
    files: list[Source] = []
    for path in paths:
        if isinstance(path, NamedDataFrame) or not path.is_dir():
            files.append(path)
        else:
            files += _files_in_folder(path, warn, labels_path)
    return files


def _files_in_folder(folder: Path, warn: Warn, labels_path: Path | None) -> list[Path]:
    """Return the folder's run files, at any depth. If it holds no run, add its data files."""
    candidates = []
    for file in sorted(folder.rglob("*")):
        if file.suffix.lower() not in (SUFFIX, *DATA_SUFFIXES) or file.is_dir():
            continue
        if labels_path and file.resolve() == labels_path.resolve():
            continue
        if not _is_class_file(file):
            candidates.append(file)

    run_files = []
    data_files = []
    for file in candidates:
        if not file.is_file() or file.name.startswith(IGNORED_PREFIXES):
            continue
        if file.suffix.lower() == SUFFIX:
            run_files.append(file)
        elif file.suffix.lower() != ".txt":  # these are mostly notes, and are read only if named
            data_files.append(file)

    has_runs = any(_stray_file_error(file) is None for file in run_files)
    chosen = run_files if has_runs else run_files + data_files
    if not chosen:
        raise InputError(
            f"There are no run files ({SUFFIX}) or data files in {folder}. Name another folder."
        )
    skipped = sorted(set(candidates) - set(chosen))
    if skipped:
        kind = "run files" if has_runs else "data files"
        names = [str(file.relative_to(folder)) for file in skipped]
        warn(f"Only the {kind} in {folder} are read. Skipped: {some_of(names, 20)}.")
    return chosen


def _stray_file_error(path: Path) -> StrayFile | None:
    """Return the error for a supposed run file that holds no run, or `None` if it holds one.

    A damaged run does not count as stray. Skipping it would change the means, so it is left for
    `read_run` to refuse.
    """
    try:
        with path.open("rb") as file:
            first_line = file.readline(MAX_LINE_BYTES)
            has_more_lines = bool(file.read(1))
    except OSError as error:
        raise _cannot_read(path, error) from error

    if not has_more_lines and not first_line.strip():
        return StrayFile(path, "is empty", "Name another file.")
    try:
        fields = json.loads(first_line)
    except (ValueError, RecursionError):
        if b'{"event":"run"' in first_line[:20]:
            if has_more_lines:
                return None
            return StrayFile(path, "was cut short in its first line", "Name another file.")
        fields = None
    # A run file starts with a header, which has a format. One that has lost its header starts with
    # a seat's entry.
    if isinstance(fields, dict) and "event" in fields and ("format" in fields or "seat" in fields):
        return None
    return StrayFile(
        path, "is not a run file", f"Name a {SUFFIX} file that `spirits run` wrote, saved as UTF-8."
    )


def _cannot_read(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. Check the path.")
