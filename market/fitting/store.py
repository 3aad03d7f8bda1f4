"""The stand-ins that are fitted on first use, and kept in a folder."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from market.analysis.measures.series import Series
from market.data.importing.options import Frame, ImportOptions
from market.data.sources import load_states
from market.errors import InputError
from market.files import write_new
from market.fitting.learn import as_file, learn, lessons_in
from market.record.spans import Span
from market.seats.stand_in.names import PAPERS_MODELS
from market.text import slug


def fit_to_the_authors(name: str, data: Path, path: Path) -> None:
    """From the model's own markets at the paper's usual settings, and from no mixed market."""
    import pandas as pd

    group = PAPERS_MODELS[name]
    rows = pd.read_parquet(data, filters=[("group", "==", group), ("variant", "==", "")])
    if rows.empty:
        raise InputError(f"{data} has no run of {group}. Delete it, and fetch the data again.")
    states = load_states([Frame(data.stem, rows)], ImportOptions(), lambda warning: None)
    lessons = lessons_in(list(map(Series.of, states)), lambda span: True)
    _keep(path, as_file(learn(lessons, group)))


def fit_to_one_run(series: Series, name: str, chosen: Callable[[Span], bool], folder: Path) -> Path:
    content = as_file(learn(lessons_in([series], chosen), name))
    path = folder / hashlib.sha256(content).hexdigest()[:12] / f"{slug(name, 40) or 'seat'}.json"
    _keep(path, content)
    return path


def _keep(path: Path, content: bytes) -> None:
    """Another process may have made the same file meanwhile."""
    try:
        write_new(path, content)
    except InputError:
        if not path.exists():
            raise
