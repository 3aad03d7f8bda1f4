"""The API's functions that read runs, from files and from DataFrames."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from market.data.importing.options import ImportOptions, NamedDataFrame, Source
from market.data.sources import load_states
from market.errors import InputError, suggest
from spirits_tui.api.arguments import as_strings
from spirits_tui.api.runs import Runs
from spirits_tui.api.user_warnings import warn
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
    """Read runs into a `Runs`, which makes tables, tests and figures of them.

    Each of `paths` is a run file, a folder, a data file from another experiment, a DataFrame,
    `"authors"` for the runs behind the paper, or a list of those.

    The keywords are the flags of `spirits analyse` that say how to read another experiment's
    data. For example, `columns={"price": "Koers"}` stands for `--column price=Koers`.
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
        missing=as_strings(missing),
        encoding=encoding,
        labels=Path(labels).expanduser() if labels else None,
        periods=periods,
    )
    sources = as_sources(paths)
    states = load_states(sources, options, partial(warn, depth=2))
    return Runs(states)


def _flatten(items: Iterable[object]) -> Iterator[Data]:
    """Yield the paths and DataFrames in `items`, however deeply they are nested in lists."""
    for item in items:
        # These are iterable too, so they must be picked out first.
        if isinstance(item, str | pd.DataFrame):
            yield item
        elif isinstance(item, os.PathLike):
            yield Path(item)
        elif isinstance(item, Iterable) and not isinstance(item, Mapping | bytes):
            yield from _flatten(item)
        else:
            raise InputError(
                f"Runs cannot be read from a {type(item).__name__}. Give a path, a DataFrame, or "
                "a list of those."
            )


def as_sources(paths: Iterable[object]) -> list[Source]:
    """Find the file behind each path or name, and give each DataFrame a name in place of one."""
    items = list(_flatten(paths))
    sources: list[Source] = []
    for position, item in enumerate(items, 1):
        if isinstance(item, pd.DataFrame):
            name = f"frame-{position}" if len(items) > 1 else "frame"
            sources.append(NamedDataFrame(name, item))
        else:
            sources.append(datasets.locate(Path(item)))
    return sources


def import_options(reading: dict[str, Any], function: str) -> ImportOptions:
    """Return the options for the keywords of `load_runs` that another `function` was given."""
    known_keywords = [field.name for field in fields(ImportOptions)]
    for keyword in reading:
        if keyword not in known_keywords:
            raise InputError(f"{function} has no '{keyword}'. {suggest(keyword, known_keywords)}")
    labels = reading.get("labels")
    converted: dict[str, Any] = {
        "columns": reading.get("columns") or {},
        "missing": as_strings(reading.get("missing", ())),
        "labels": Path(labels).expanduser() if labels else None,
    }
    return ImportOptions(**reading | converted)


def fetch_data(name: str = "authors", *, source: str | None = None) -> Path:
    """Download published runs, as `spirits data fetch` does, and return their file.

    `load_runs(name)` then reads them. `source` is the address of a mirror to download from.
    """
    return datasets.fetch(name, source)
