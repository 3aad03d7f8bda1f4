"""From a sheet's rows to ordinary runs, refusing gaps, duplicates and contradictions."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from market import __version__
from market.data.importing import authors
from market.data.importing.cells import as_text
from market.data.importing.economy import distinct_numbers, economy_of
from market.data.importing.equation import check_equation
from market.data.importing.labels import RunLabels
from market.data.importing.layout import Layout, read_layout
from market.data.importing.members import Members
from market.data.importing.options import ImportOptions, Source, Warn
from market.data.importing.price_column import sheets_with_prices
from market.data.importing.reader_process import ReaderProcess
from market.economy import ECONOMIES
from market.numbers import BLANKS
from market.prompts.templates import Templates
from market.record.events import Imported, ImportedSeat, RunStarted
from market.record.marks import MARKS, Mark, mark_in_front_of, without_mark_in_front
from market.seats.kinds.data import DataSettings
from market.settings.market import MAX_PERIODS, MAX_SEATS, MarketSettings
from market.settings.plan import validate
from market.text import composed, label_key, restore_cell, some_of

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
PAPERS_CAP = MarketSettings.model_fields["cap"].default
LABELLED_ROLES = ("run", "group", "fundamental", "interest", "dividend", "draws", "economy")
UNKNOWN_FUNDAMENTAL = (
    "the fundamental is not known, so measures that need it are left blank. Give it with "
    "--fundamental, or for each run in a column called fundamental, in the data or in --labels."
)
ROUGH_FUNDAMENTAL = (
    "the prices obey the equation with the economy's usual fundamental, but their noise could hide "
    "one that is some percent off. To be sure of it, give --fundamental."
)


class ImportedRun(NamedTuple):
    """The two events that make up an imported run's file."""

    header: RunStarted
    data: Imported


def import_runs(
    path: Source,
    options: ImportOptions,
    warn: Warn,
    reader: ReaderProcess,
    labels: RunLabels | None,
) -> Iterator[ImportedRun]:
    """A run that is shorter than the longest of its group is unfinished."""
    remarks: dict[str, list[str]] = defaultdict(list)
    runs: list[ImportedRun] = []
    for sheet in sheets_with_prices(path, options, warn, reader):
        if layout := read_layout(sheet, options, warn):
            runs += _SheetRuns(layout, options, labels, composed(path.stem), remarks)
    for remark, names in remarks.items():
        warn(f"{path}, {'runs' if len(names) > 1 else 'run'} {some_of(names, 3)}: {remark}")
    longest = Counter[tuple[str, str]]()
    for header, data in runs:
        longest[_lot(header)] = max(longest[_lot(header)], len(data.prices))
    for header, data in runs:
        settings = header.settings.model_copy(
            update={"periods": max(header.settings.periods, longest[_lot(header)])}
        )
        yield ImportedRun(header.model_copy(update={"settings": settings}), data)


def _lot(header: RunStarted) -> tuple[str, str]:
    return header.labels["group"], header.labels.get("variant", "")


class _SheetRuns:
    def __init__(
        self,
        layout: Layout,
        options: ImportOptions,
        labels: RunLabels | None,
        file_name: str,
        remarks: dict[str, list[str]],
    ) -> None:
        """`remarks` gathers each warning with the runs that it is about."""
        self._layout = layout
        self._sheet = layout.sheet
        self._options = options
        self._file_name = file_name
        self._remarks = remarks
        self._members = Members(layout, file_name, lambda text, run: remarks[text].append(run))
        self._run_labels = labels
        self._first_period = 1
        """The number that the file gives the first period of the run in hand."""

    def __iter__(self) -> Iterator[ImportedRun]:
        for (group, run, _), rows in self._members.runs().items():
            periods = self._periods(run, rows)
            prices = self._prices(run, rows, periods)
            seats = list(self._seats(run, rows, periods, prices.size))
            if prices.size or self._layout.is_export:
                yield self._run(group, run, rows, periods, prices, seats)
            else:
                self._remarks["left out, since no period has a price."].append(run)

    def _periods(self, run: str, rows: Indices) -> Indices:
        """Counted from 0."""
        numbering = self._layout.periods
        periods = np.arange(rows.size)
        if numbering.numbers is not None:
            self._first_period = numbering.first_of(numbering.numbers[rows])
            periods = numbering.numbers[rows] - self._first_period
        present = np.unique(periods)
        if (gaps := np.flatnonzero(present != np.arange(present.size))).size:
            after = rows[np.argmax(periods == present[gaps[0]])]
            is_practice = gaps[0] + self._first_period in numbering.practice
            cause = "is practice" if is_practice else "is missing. Add its rows"
            raise self._sheet.error(
                after,
                f"run {run} has a gap: {self._period(gaps[0])} {cause}. To read only the periods "
                f"after it, use --periods {present[gaps[0]] + self._first_period}-.",
            )
        if present.size > MAX_PERIODS + 1:
            raise self._sheet.error(
                rows[-1], f"run {run} has over {MAX_PERIODS:,} periods. Use --column run=NAME."
            )
        return periods

    def _period(self, index: int) -> str:
        return f"period {index + self._first_period}"

    def _prices(self, run: str, rows: Indices, periods: Indices) -> Floats:
        """Up to the last that the run has.

        A session that ended early leaves blanks after it, or rows of zeros.
        """
        if not self._layout.roles["seat"]:
            self._refuse_duplicates(f"run {run}", rows, periods)
        written = self._layout.prices[rows]
        prices = np.full(periods.max() + 1, np.nan)
        given = ~np.isnan(written)
        prices[periods[given]] = written[given]
        if (clashes := np.flatnonzero(given & (prices[periods] != written))).size:
            at = clashes[0]
            two = f"{written[at]:g} and {prices[periods[at]]:g}"
            remedy = (
                "Mend one, or if they are of different markets use --column run=NAME or "
                "run=NAME,NAME."
            )
            raise self._sheet.error(
                rows[at],
                f"run {run} has two prices in {self._period(periods[at])}: {two}. {remedy}",
            )
        if self._layout.forecasts:
            played = (written > 0) | np.any(
                [column[rows] > 0 for column in self._layout.forecasts], axis=0
            )
            prices[periods[played].max(initial=-1) + 1 :] = np.nan
        count = int(np.isfinite(prices).cumprod().sum())
        if np.isfinite(prices[count:]).any():
            blank = rows[np.argmax(periods == count)]
            raise self._sheet.error(
                blank, f"run {run} has a gap: {self._period(count)} has no price. Fill it in."
            )
        if count and prices.size - count > 2:
            self._remarks[
                "the prices end before the rows do, as when a session ends early."
            ].append(run)
        return prices[:count]

    def _refuse_duplicates(self, whose: str, rows: Indices, periods: Indices) -> None:
        if (repeated := np.flatnonzero(np.bincount(periods) > 1)).size:
            first, second = rows[periods == repeated[0]][:2]
            raise self._sheet.error(
                second,
                f"{whose} has a duplicate of {self._period(repeated[0])}, first seen in row "
                f"{self._sheet.rows[first]}. Remove one, or if they are different runs or seats "
                "use --column run=NAME or seat=NAME.",
            )

    def _seats(
        self, run: str, rows: Indices, periods: Indices, count: int
    ) -> Iterator[tuple[str, ImportedSeat]]:
        """Those that made any forecast. One that is missed stays missing."""
        layout = self._layout
        headings = self._sheet.headings
        if layout.roles["seat"] and layout.forecasts:
            heading = headings[layout.roles["seat"][0]]
            sources = [
                (f"{heading} {name}", seat_rows, layout.forecasts[0])
                for name, seat_rows in self._members.seats(run, rows).items()
            ]
        else:
            sources = [
                (headings[at], rows, own)
                for at, own in zip(layout.roles["forecast"], layout.forecasts, strict=True)
            ]
        lead = 1 if self._options.forecasts_for == "next" else 0
        for name, own_rows, column in sources:
            own_periods = periods[np.searchsorted(rows, own_rows)]
            self._refuse_duplicates(f"{name} of run {run}", own_rows, own_periods)
            row_of = np.full(max(periods.max() + 1 + lead, count), -1)
            row_of[own_periods + lead] = own_rows
            row_of = row_of[: count + 2]
            forecasts = np.where(row_of < 0, np.nan, column[row_of])
            if not layout.is_export:  # zeros after the last price only fill the rows
                forecasts[count:][forecasts[count:] == 0] = np.nan
            made = np.flatnonzero(np.isfinite(forecasts))
            if made.size:
                length = max(count, made[-1] + 1)
                seat = self._seat(name, forecasts[:length], row_of[:length])
                yield seat.occupants[-1][0] if seat.occupants else name, seat
            elif count:
                self._remarks[f"{name} made no forecast, and is left out."].append(run)

    def _seat(self, name: str, forecasts: Floats, row_of: Indices) -> ImportedSeat:
        """`row_of` has each forecast's row, or -1."""
        roles = self._layout.roles
        marks = []
        justifications = []
        if roles["justification"]:
            for row in row_of:
                text = "" if row < 0 else self._members.text("justification", row)
                mark = None if row < 0 else self._mark(row, text)
                marks.append(mark)
                justifications.append(without_mark_in_front(mark, text))
        occupants = []
        labels = []
        if roles["model"]:
            present = row_of[row_of >= 0]
            for row in row_of:
                row = row if row >= 0 else present[0]
                occupants.append(
                    (self._members.text("model", row) or name, self._members.text("settings", row))
                )
                labels.append(self._members.text("label", row))
        return ImportedSeat(
            forecasts=tuple(
                None if math.isnan(forecast) else forecast for forecast in forecasts.tolist()
            ),
            justifications=tuple(justifications),
            marks=tuple(marks),
            occupants=tuple(occupants),
            labels=tuple(labels) if any(labels) else (),
        )

    def _mark(self, row: int, justification: str) -> Mark | None:
        """Only our own exports have marks, and the older ones have no column for them."""
        if not self._layout.is_export:
            return None
        if not self._layout.roles["mark"]:
            return mark_in_front_of(justification)
        written = self._members.text("mark", row).lower()
        for mark in MARKS:
            if written == mark:
                return mark
        if written not in BLANKS:
            raise self._sheet.error(
                row, f"'{written[:40]}' is no mark. Leave it blank, or write {' or '.join(MARKS)}."
            )
        return None

    def _run(
        self,
        group: str,
        run: str,
        rows: Indices,
        periods: Indices,
        prices: Floats,
        named: list[tuple[str, ImportedSeat]],
    ) -> ImportedRun:
        seats = tuple(seat for _, seat in named)
        if len(seats) > MAX_SEATS:
            raise self._sheet.error(
                rows[0], f"run {run} has over {MAX_SEATS:,} seats. Use --column run=NAME."
            )
        stated = economy_of(self._layout, rows, periods, self._options_for(group, run, rows))
        economy = stated.settings
        horizon = economy.get("horizon") or ECONOMIES[economy.get("economy", "asset")].horizon
        stopped_in_mid_period = any(len(seat.forecasts) >= prices.size + horizon for seat in seats)
        least_periods = prices.size + 1 if stopped_in_mid_period else prices.size
        first_rows = rows[np.unique(periods, return_index=True)[1]]
        values = economy | {
            "seats": [DataSettings(model=f"data:{name}") for name, _ in named],
            "periods": int(max([least_periods, 1, *self._stated("planned_periods", rows[:1])])),
            "cap": min(
                max(
                    [PAPERS_CAP, *(max(filter(None, seat.forecasts), default=0) for seat in seats)]
                ),
                1e12,
            ),
            "seed": 0,
        }
        settings = validate(MarketSettings, values, f"{self._sheet.where}, run {run}: ")
        verdict = check_equation(prices, seats, settings.course)
        fundamental_known = stated.states_fundamental or verdict.confirms_fundamental
        if stated.remark and fundamental_known and not self._layout.is_export:
            self._remarks[stated.remark].append(run)
        if verdict.advice:
            self._remarks[f"the prices break the price equation. {verdict.advice}"].append(run)
        if verdict.confirms_fundamental and verdict.is_rough and not stated.states_fundamental:
            self._remarks[ROUGH_FUNDAMENTAL].append(run)
        if not fundamental_known:
            self._remarks[UNKNOWN_FUNDAMENTAL].append(run)
        horizon_is_assumed = economy.keys().isdisjoint(("economy", "horizon"))
        labels = self._labels(rows) | _occupant_labels(seats) | {"group": group}
        if authors.is_unnamed_treatment(labels):
            labels["variant"] = authors.UNNAMED_TREATMENT
            self._remarks[
                "a seed of -1 marks a prompt treatment in the authors' data, so these runs get "
                "rows of their own. `spirits data fetch authors` names each treatment."
            ].append(run)
        header = RunStarted(
            id=run,
            created=datetime.now(UTC),
            version=__version__,
            settings=settings,
            templates=Templates(texts={}),
            labels=labels,
        )
        marked = self._layout.is_export and labels.get("draws") != ""
        return ImportedRun(
            header,
            Imported(
                source=self._file_name,
                prices=tuple(prices.tolist()),
                seats=seats,
                marked=marked,
                horizon_in_doubt=horizon_is_assumed and verdict.follows_own_period,
                fundamental_known=fundamental_known,
                caps=tuple(self._stated("cap", first_rows)),
                first_counted=self._first_counted(rows),
            ),
        )

    def _stated(self, role: str, rows: Indices) -> list[float]:
        """The numbers that one of our exports has in these rows of a column, if it has that."""
        if not self._layout.roles[role]:
            return []
        [position] = self._layout.roles[role]
        numbers = []
        for row in rows:
            numbers += distinct_numbers(self._sheet, position, np.array([row]), self._options)
        return numbers

    def _first_counted(self, rows: Indices) -> int:
        """Counted from the first period that is read, which `--periods` may move."""
        stated = max(self._stated("first_counted", rows[:1]), default=self._first_period)
        return max(int(stated) - self._first_period + 1, 1)

    def _options_for(self, group: str, run: str, rows: Indices) -> ImportOptions:
        """The flags hold for every run, so the run's own row in `--labels` comes before them."""
        if not self._run_labels:
            return self._options
        labelled = self._run_labels.economy_of(run, group)
        for position in self._layout.roles["fundamental"]:
            # The file's own may move, where a label can only name the first.
            if distinct_numbers(self._sheet, position, rows, self._options):
                labelled.pop("fundamental", None)
        for term, value in labelled.items():
            if getattr(self._options, term) not in (None, value):
                flag = f"--{term.replace('_', '-')}"
                self._remarks[f"the {term} in the labels is used in place of {flag}."].append(run)
        return replace(self._options, **labelled)

    def _labels(self, rows: Indices) -> dict[str, str]:
        """Every other column that is constant within the run."""
        roles = self._layout.roles
        used = {
            at
            for role, positions in roles.items()
            if role not in LABELLED_ROLES
            for at in positions
        }
        if not roles["forecast"]:
            used -= set(roles["model"])
        labels = {
            label_key(heading): restore_cell(as_text(column.at(rows[0])))
            for at, (heading, column) in enumerate(
                zip(self._sheet.headings, self._sheet.columns, strict=True)
            )
            if at not in used and heading and (column.codes[rows] == column.codes[rows[0]]).all()
        }
        if not self._layout.is_export:
            labels.pop("draws", None)
        return labels


def _occupant_labels(seats: tuple[ImportedSeat, ...]) -> dict[str, str]:
    """The seats' models and settings, if the data give them, so unlike runs never pool unseen."""
    labels = {}
    for at, key in enumerate(("model", "settings")):
        held = [" then ".join(dict.fromkeys(pair[at] for pair in seat.occupants)) for seat in seats]
        if any(seat.occupants for seat in seats):
            labels[key] = (
                held[0] if len(set(held)) == 1 else ", ".join(each or "none" for each in held)
            )
    return labels
