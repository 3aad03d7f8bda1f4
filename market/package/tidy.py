"""Derives a package's tidy data from its run files: forecasts, runs, and their codebook."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from market.analysis.measures.columns import described_run_columns
from market.analysis.measures.series import Series
from market.analysis.tables.means import run_columns
from market.data import export
from market.data.columns import EXPORT_COLUMNS, Column, described_export_columns
from market.economy import GameName
from market.package.data_files import copy_to_stata, csv_file, write_csv
from market.package.exhibits import ExhibitMaker, packed_states
from market.package.manifest import TIDY_FOLDER, PackedRun
from market.record.runfile import read_header
from market.record.state import RunState
from market.seats.registry import KINDS
from market.settings.events import MarketEvent
from market.settings.market import MarketSettings
from market.study.exhibit import Exhibit

MAX_STATA_NAME_LENGTH = 32

# What the table of runs says besides their measures.
RECORD_COLUMNS = {
    "file": Column("text", "The run's file in the package."),
    "seed": EXPORT_COLUMNS["seed"],
    "repeat": EXPORT_COLUMNS["repeat"],
    "parent": Column("text", "For a fork, the id of the run from which it branched."),
    "started": Column("text", "When the run began, in UTC. Blank for outside data."),
    "version": Column("text", "The version of Machine Spirits that began the run."),
    "seconds": Column("number", "The time of the measured periods, by each one's slowest seat."),
    "dollars": Column("number", "The run's cost in US dollars. Blank unless it is known exactly."),
}


def write_tidy_data(
    package: Path,
    runs: Sequence[PackedRun],
    out: Path,
    on_run: Callable[[PackedRun, RunState], None] = lambda run, state: None,
) -> ExhibitMaker:
    """Read each of a package's runs once, write the tidy data under `out`, and keep the numbers.

    `on_run` is shown each state before it is dropped. The result can make the package's exhibits.
    """
    folder = out / TIDY_FOLDER
    games = {read_header(package / run.file).settings.game for run in runs if run.role == "run"}
    forecast_columns = described_export_columns(export.columns_for(games))
    measured = []
    records = {}
    with csv_file(folder / "forecasts.csv", forecast_columns) as write_row:
        for run, state in packed_states(package, runs):
            on_run(run, state)
            series = Series.of(state)
            measured.append((run, series))
            if run.role == "run":
                records[series] = _record_cells(run, state, series)
                for row in export.rows(state, tuple(forecast_columns)):
                    write_row(row)
    maker = ExhibitMaker.of(measured)
    columns_of_runs = _write_runs(folder / "runs.csv", maker, records, games)

    copy_to_stata(folder / "forecasts.csv", forecast_columns, "A row for each forecast")
    copy_to_stata(folder / "runs.csv", columns_of_runs, "A row for each run")
    entries = [("forecasts", name, *column) for name, column in forecast_columns.items()]
    entries += [("runs", name, *column) for name, column in columns_of_runs.items()]
    write_csv(folder / "codebook.csv", ("table", "variable", "type", "description"), entries)
    write_csv(folder / "codebook-settings.csv", ("of", "setting", "description"), _settings())
    return maker


def _record_cells(run: PackedRun, state: RunState, series: Series) -> dict[str, Any]:
    header = state.header
    return {
        "game": state.settings.game,
        "file": run.file,
        "seed": series.design["seed"],
        "repeat": series.design["repeat"],
        "parent": header.parent.id if header.parent else None,
        "started": None if state.imported else f"{header.created:%Y-%m-%dT%H:%M:%SZ}",
        "version": None if state.imported else header.version,
        "seconds": series.seconds,
        "dollars": series.dollars,
    }


def _write_runs(
    path: Path, maker: ExhibitMaker, records: dict[Series, dict[str, Any]], games: set[GameName]
) -> dict[str, Column]:
    """Write a row for each run, in the order of the files, and return the table's columns."""
    rows = {}
    for group in maker.groups(Exhibit(table="runs")):
        for series in (*group.every_run, *group.copies):
            rows[series] = group.row_of(series) | records[series]

    columns = described_run_columns(run_columns(games)) | RECORD_COLUMNS
    for key in dict.fromkeys(key for series in records for key in series.swept):
        name = _variable_name(f"swept_{key}", columns)
        values = [series.design.get(key) for series in records]
        is_text = any(isinstance(value, str) for value in values)
        description = f"The value that the study's sweep gave {key}."
        columns[name] = Column("text" if is_text else "number", description)
        for series, value in zip(records, values, strict=True):
            rows[series][name] = value

    # A run has no cell for a measure of another game.
    write_csv(
        path, list(columns), ([rows[series].get(name) for name in columns] for series in records)
    )
    return columns


def _variable_name(text: str, taken: dict[str, Column]) -> str:
    """Return a name that Stata accepts, and that no other column has."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text)[:MAX_STATA_NAME_LENGTH]
    if name in taken:
        name = f"{name[: MAX_STATA_NAME_LENGTH - 5]}_{len(taken)}"
    return name


def _settings() -> Iterator[tuple[str, str, str]]:
    """Yield the description of each setting that a run file can have."""
    models: dict[str, type[BaseModel]] = {"market": MarketSettings, "event": MarketEvent}
    models |= {f"{name} seat": kind for name, kind in KINDS.items()}
    for owner, model in models.items():
        for key, field in model.model_fields.items():
            if field.description:
                yield owner, key, field.description
