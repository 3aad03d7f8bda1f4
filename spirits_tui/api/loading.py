"""Reading runs, from files and from DataFrames."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from market.analysis.measures.series import Series
from market.data import export
from market.data.importing.options import Frame, ImportOptions, Source
from market.data.sources import load_states
from market.errors import InputError
from spirits_tui.api.habits import listed, warn
from spirits_tui.api.runs import Runs
from spirits_tui.runtime import datasets

Data = str | Path | pd.DataFrame


def load_runs(
    *paths: Data | Iterable[Data],
    columns: Mapping[str, str] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    interest: float | None = None,
    dividend: float | None = None,
    fundamental: float | None = None,
    economy: Literal["asset", "positive", "negative"] | None = None,
    horizon: int | None = None,
    slope: float | None = None,
    price_noise: float | None = None,
    prices_only: bool = False,
    forecasts_for: Literal["same", "next"] = "same",
    missing: str | float | Sequence[str | float] = (),
    encoding: str | None = None,
    labels: str | Path | None = None,
    periods: str | None = None,
) -> Runs:
    """Read run files, folders, outside data, DataFrames or `"authors"`, singly or in lists.

    The keywords are the flags of `spirits analyse`.
    """
    options = ImportOptions(
        columns=columns or {},
        decimal=decimal,
        interest=interest,
        dividend=dividend,
        fundamental=fundamental,
        economy=economy,
        horizon=horizon,
        slope=slope,
        price_noise=price_noise,
        prices_only=prices_only,
        forecasts_for=forecasts_for,
        missing=listed(missing),
        encoding=encoding,
        labels=Path(labels).expanduser() if labels else None,
        periods=periods,
    )
    named = list(_flattened(paths))
    sources: list[Source] = [
        Frame(f"frame-{at}" if len(named) > 1 else "frame", each)
        if isinstance(each, pd.DataFrame)
        else datasets.locate(Path(each))
        for at, each in enumerate(named, 1)
    ]
    series = []
    rows = []
    for state in load_states(sources, options, partial(warn, depth=2)):
        series.append(Series.of(state))
        rows.append(list(export.rows(state)))
    return Runs(series, rows)


def _flattened(given: Iterable[object]) -> Iterator[Data]:
    for each in given:
        if isinstance(each, str | pd.DataFrame):
            yield each
        elif isinstance(each, os.PathLike):
            yield Path(each)
        elif isinstance(each, Iterable) and not isinstance(each, Mapping | bytes):
            yield from _flattened(each)
        else:
            raise InputError(
                f"Runs cannot be read from a {type(each).__name__}. Give a path, a DataFrame, or "
                "a list of those."
            )


def fetch_data(name: str = "authors", *, source: str | None = None) -> Path:
    """Download published runs, as `spirits data fetch` does. `load_runs(name)` then reads them."""
    return datasets.fetch(name, source)
