"""Fits the stand-ins that are made on first use, and keeps their files."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from market.analysis.measures.series import Series
from market.data.importing.options import ImportOptions, NamedDataFrame
from market.data.sources import load_states
from market.errors import InputError
from market.files import write_new
from market.fitting.learn import as_file, learn, training_runs_from
from market.record.spans import Span
from market.seats.stand_in.names import PAPERS_MODELS
from market.text import slug


def fit_to_authors_runs(name: str, data: Path, path: Path) -> None:
    """Fit the stand-in for one of the paper's models to the authors' `data`, and save it at `path`.

    It learns from the model's own markets at the paper's usual settings, and from no mixed market.
    """
    import pandas as pd  # slow to load

    group = PAPERS_MODELS[name]
    rows = pd.read_parquet(data, filters=[("group", "==", group), ("variant", "==", "")])
    if rows.empty:
        raise InputError(f"{data} has no run of {group}. Delete it, and fetch the data again.")
    states = load_states([NamedDataFrame(data.stem, rows)], ImportOptions(), lambda warning: None)
    runs = [Series.of(state) for state in states]
    training_runs = training_runs_from(runs, is_chosen=lambda span: True)
    _write_unless_present(path, as_file(learn(training_runs, group)))


def fit_to_one_run(
    series: Series, name: str, is_chosen: Callable[[Span], bool], folder: Path
) -> Path:
    """Fit a stand-in to the chosen spans of one run, and return its file under `folder`."""
    content = as_file(learn(training_runs_from([series], is_chosen), name))
    # The hash goes into a folder's name, since the file's name is shown as the seat's.
    subfolder = folder / hashlib.sha256(content).hexdigest()[:12]
    path = subfolder / f"{slug(name, 40) or 'seat'}.json"
    _write_unless_present(path, content)
    return path


def _write_unless_present(path: Path, content: bytes) -> None:
    """Write a file, unless an earlier fit or another process has already made it."""
    try:
        write_new(path, content)
    except InputError:
        if not path.exists():
            raise
