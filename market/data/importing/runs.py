"""Imports a file of outside data as ordinary runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from market import __version__
from market.data.importing.column_labels import labels_from_columns
from market.data.importing.economy import StatedEconomy, read_economy
from market.data.importing.equation import EquationCheck, check_equation
from market.data.importing.labels_file import LabelsFile
from market.data.importing.layout import Layout, read_layout
from market.data.importing.numbers import distinct_numbers
from market.data.importing.options import ImportOptions, Source, Warn
from market.data.importing.price_column import sheets_with_prices
from market.data.importing.reader_process import ReaderProcess
from market.data.importing.row_splitter import RowSplitter
from market.data.importing.run_rows import RunRows, read_periods, read_prices
from market.data.importing.run_warnings import RunWarnings
from market.data.importing.seats import NamedSeat, read_seats
from market.data.importing.sheet import Floats, Indices
from market.games.forecasting.economy import ECONOMIES
from market.prompts.templates import Templates
from market.record.entries import Imported, RunStarted
from market.seats.kinds.data import DataSettings
from market.settings.market import MAX_SEATS, MarketSettings
from market.settings.validation import validate
from market.text import composed

DEFAULT_CAP: float = MarketSettings.model_fields["cap"].default
MAX_CAP = 1e12
UNKNOWN_FUNDAMENTAL = (
    "the fundamental is not known, so measures that need it are left blank. Give it with "
    "--fundamental, or for each run in a column called fundamental, in the data or in --labels."
)
ROUGH_FUNDAMENTAL = (
    "the prices obey the equation with the economy's usual fundamental, but their noise could hide "
    "one that is some percent off. To be sure of it, give --fundamental."
)


class ImportedRun(NamedTuple):
    """The two events that make up an imported run. Folding them gives its `RunState`."""

    header: RunStarted
    data: Imported


def import_runs(
    path: Source,
    options: ImportOptions,
    warn: Warn,
    reader: ReaderProcess,
    labels_file: LabelsFile | None,
) -> Iterator[ImportedRun]:
    """Yield the runs in one file or DataFrame, once all of it has been read and checked."""
    warnings = RunWarnings()
    runs: list[ImportedRun] = []
    for sheet in sheets_with_prices(path, options, warn, reader):
        layout = read_layout(sheet, options, warn)
        if layout:
            importer = _SheetImporter(layout, options, labels_file, composed(path.stem), warnings)
            runs += importer.runs()
    warnings.report(path, warn)
    yield from _with_planned_lengths(runs)


def _with_planned_lengths(runs: list[ImportedRun]) -> Iterator[ImportedRun]:
    """Yield each run with as many planned periods as the longest run of its group has prices.

    Outside data do not say how long a run was meant to be. This way, a session that ended early
    counts as unfinished.
    """
    longest: dict[tuple[str, str], int] = defaultdict(int)
    for header, data in runs:
        group = _group_and_variant(header)
        longest[group] = max(longest[group], len(data.prices))
    for header, data in runs:
        periods = max(header.settings.periods, longest[_group_and_variant(header)])
        settings = header.settings.model_copy(update={"periods": periods})
        yield ImportedRun(header.model_copy(update={"settings": settings}), data)


def _group_and_variant(header: RunStarted) -> tuple[str, str]:
    return header.labels["group"], header.labels.get("variant", "")


class _SheetImporter:
    """Builds the runs of one sheet."""

    def __init__(
        self,
        layout: Layout,
        options: ImportOptions,
        labels_file: LabelsFile | None,
        file_name: str,
        warnings: RunWarnings,
    ) -> None:
        self._layout = layout
        self._sheet = layout.sheet
        self._options = options
        self._labels_file = labels_file
        self._file_name = file_name
        self._warnings = warnings

    def runs(self) -> Iterator[ImportedRun]:
        splitter = RowSplitter(self._layout, self._file_name, self._warnings)
        forecasts_for = self._options.forecasts_for
        for key, rows in splitter.rows_by_run().items():
            run = read_periods(self._layout, key, rows)
            prices = read_prices(run, self._warnings)
            seats = read_seats(run, splitter, prices.size, forecasts_for, self._warnings)
            # One of our own runs may have stopped before its first price, and still counts.
            if prices.size or self._layout.is_export:
                yield self._build_run(run, prices, seats)
            else:
                self._warnings.add(run.name, "left out, since no period has a price.")

    def _build_run(self, run: RunRows, prices: Floats, seats: list[NamedSeat]) -> ImportedRun:
        if len(seats) > MAX_SEATS:
            raise self._sheet.error(
                run.rows[0], f"run {run.name} has over {MAX_SEATS:,} seats. Use --column run=NAME."
            )
        seat_data = tuple(seat.data for seat in seats)

        # Work out the economy, and test it against the prices.
        economy = read_economy(run, self._options_for(run))
        settings = self._market_settings(run, economy, prices.size, seats)
        check = check_equation(prices, seat_data, settings.course)
        fundamental_known = economy.states_fundamental or check.confirms_fundamental
        self._warn_about_economy(run, economy, check, fundamental_known)
        is_horizon_stated = "economy" in economy.settings or "horizon" in economy.settings

        labels = labels_from_columns(run, seat_data, self._warnings)
        header = RunStarted(
            id=run.name,
            created=datetime.now(UTC),
            version=__version__,
            settings=settings,
            templates=Templates(texts={}),
            labels=labels,
        )
        _, first_index_of_each_period = np.unique(run.periods, return_index=True)
        data = Imported(
            source=self._file_name,
            prices=tuple(prices.tolist()),
            seats=seat_data,
            # Blank draws show an export of outside data, whose marks were never known.
            marked=self._layout.is_export and labels.get("draws") != "",
            horizon_in_doubt=not is_horizon_stated and check.follows_own_period,
            fundamental_known=fundamental_known,
            caps=tuple(self._exported_numbers("cap", run.rows[first_index_of_each_period])),
            first_counted=self._first_counted(run),
        )
        return ImportedRun(header, data)

    def _options_for(self, run: RunRows) -> ImportOptions:
        """Return the options, with whatever the run's row in `--labels` says of its economy.

        That row overrules the flags, which hold for every run alike.
        """
        if not self._labels_file:
            return self._options
        terms = self._labels_file.economy_terms(run.name, run.group)
        # The data's own fundamental is kept: it may move, and a label can give only one value.
        for position in self._layout.roles["fundamental"]:
            if distinct_numbers(self._sheet, position, run.rows, self._options.decimal):
                terms.pop("fundamental", None)
        for term, value in terms.items():
            if getattr(self._options, term) not in (None, value):
                flag = f"--{term.replace('_', '-')}"
                warning = f"the {term} in the labels is used in place of {flag}."
                self._warnings.add(run.name, warning)
        return replace(self._options, **terms)

    def _market_settings(
        self, run: RunRows, economy: StatedEconomy, price_count: int, seats: list[NamedSeat]
    ) -> MarketSettings:
        """Return settings under which the run could have been played."""
        usual_horizon = ECONOMIES[economy.settings.get("economy", "asset")].horizon
        horizon = economy.settings.get("horizon") or usual_horizon

        # After n periods a seat has made n + horizon - 1 forecasts. If it has made more, the run
        # stopped in the middle of one more period.
        periods_begun = price_count
        if any(len(seat.data.forecasts) >= price_count + horizon for seat in seats):
            periods_begun += 1
        planned_periods = self._exported_numbers("planned_periods", run.rows[:1])

        values = economy.settings | {
            "seats": [DataSettings(model=f"data:{seat.name}") for seat in seats],
            "periods": int(max([periods_begun, 1, *planned_periods])),
            "cap": _cap_that_fits(seats),
            "seed": 0,
        }
        return validate(MarketSettings, values, f"{self._sheet.where}, run {run.name}: ")

    def _warn_about_economy(
        self, run: RunRows, economy: StatedEconomy, check: EquationCheck, fundamental_known: bool
    ) -> None:
        if economy.warning and fundamental_known and not self._layout.is_export:
            self._warnings.add(run.name, economy.warning)
        if check.advice:
            self._warnings.add(run.name, f"the prices break the price equation. {check.advice}")
        if check.confirms_fundamental and check.is_rough and not economy.states_fundamental:
            self._warnings.add(run.name, ROUGH_FUNDAMENTAL)
        if not fundamental_known:
            self._warnings.add(run.name, UNKNOWN_FUNDAMENTAL)

    def _first_counted(self, run: RunRows) -> int:
        """Return the first period that the measures count, as the imported run numbers it.

        An export of forks states one. It shifts if `--periods` drops the periods before it.
        """
        stated = self._exported_numbers("first_counted", run.rows[:1])
        if not stated:
            return 1
        return max(int(stated[0]) - run.first_period + 1, 1)

    def _exported_numbers(self, role: str, rows: Indices) -> list[float]:
        """Return the numbers in these rows of a column that only our exports have, if any."""
        if not self._layout.roles[role]:
            return []
        [position] = self._layout.roles[role]
        numbers = []
        for row in rows:
            one_row = np.array([row])
            numbers += distinct_numbers(self._sheet, position, one_row, self._options.decimal)
        return numbers


def _cap_that_fits(seats: Sequence[NamedSeat]) -> float:
    """Return the default cap on forecasts, or the highest forecast if that is above it."""
    cap = DEFAULT_CAP
    for seat in seats:
        forecasts = [forecast for forecast in seat.data.forecasts if forecast is not None]
        cap = max([cap, *forecasts])
    return min(cap, MAX_CAP)
