"""From a sheet's rows to ordinary runs, refusing gaps, duplicates and contradictions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from market import __version__
from market.events import Imported, ImportedSeat, RunStarted
from market.importing.headings import Roles, natural
from market.importing.layout import Layout, Warn, read_layout
from market.importing.options import ImportOptions
from market.importing.sheets import Sheet, as_text, read_sheets
from market.plan import validate
from market.prompts.templates import Templates
from market.settings import MAX_IMPORTED_SEATS, MAX_PERIODS, MarketSettings, SeatSettings
from market.text import label_key, restore_cell

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
PRICE_TOLERANCE = 0.0151
"""Half a cent of rounding in the price, and a cent in the forecasts."""


class ImportedRun(NamedTuple):
    """The two events that make up an imported run's file."""

    header: RunStarted
    data: Imported


def import_runs(path: Path, options: ImportOptions, warn: Warn) -> Iterator[ImportedRun]:
    wanted = "a price column. Name it with --column price=NAME"
    for sheet in read_sheets(path, Roles(options.columns).is_heading_row, wanted):
        yield from _SheetRuns(read_layout(sheet, options, warn), options, path.stem, warn)


class _SheetRuns:
    def __init__(self, layout: Layout, options: ImportOptions, file_name: str, warn: Warn) -> None:
        self._layout = layout
        self._sheet: Sheet = layout.sheet
        self._options = options
        self._file_name = file_name
        self._warn = warn
        self._first_period = 1 if layout.periods is None else min(int(layout.periods.min()), 1)
        self._misfits: dict[str, list[str]] = defaultdict(list)

    def __iter__(self) -> Iterator[ImportedRun]:
        members, longest = self._members(), Counter[str]()
        periods = {key: self._periods(key[1], rows) for key, rows in members.items()}
        prices = {key: self._prices(key[1], rows, periods[key]) for key, rows in members.items()}
        for (group, _), own in prices.items():
            longest[group] = max(longest[group], own.size)
        for key, rows in members.items():
            yield self._run(*key, rows, periods[key], prices[key], longest[key[0]])
        for cause, names in self._misfits.items():
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            self._warn(f"{self._sheet.where}: the prices of run {names[0]}{more} break the price equation. {cause}")

    def _text(self, role: str, index: int) -> str:
        cells = [restore_cell(as_text(self._sheet.columns[at].at(index))) for at in self._layout.roles[role]]
        if "" in cells and role in ("run", "group", "seat"):
            raise self._sheet.error(index, f"the {role} is blank. Fill it in on every row, unmerging any cells.")
        return "/".join(cells)

    def _split(self, rows: Indices, positions: list[int]) -> list[Indices]:
        """`rows` by their cells in the given columns."""
        keys = np.array([self._sheet.columns[at].codes[rows] for at in positions] or [np.zeros_like(rows)])
        order = np.lexsort(keys)
        return np.split(rows[order], np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1)

    def _members(self) -> dict[tuple[str, str], Indices]:
        """The rows of each group and run. Where there is no run column, a group is one run."""
        roles, found = self._layout.roles, dict[tuple[str, str], Indices]()
        for rows in self._split(np.arange(self._sheet.rows.size), roles["group"] + roles["run"]):
            group = self._text("group", rows[0])
            key = (group or self._file_name, self._text("run", rows[0]) or group or self._sheet.name)
            found[key] = np.sort(np.concatenate([found[key], rows])) if key in found else rows
        return dict(sorted(found.items(), key=lambda item: (natural(item[0][0]), natural(item[0][1]))))

    def _periods(self, run: str, rows: Indices) -> Indices:
        """Counted from 0."""
        written = self._layout.periods
        periods = np.arange(rows.size) if written is None else written[rows] - self._first_period
        present = np.unique(periods)
        if (gaps := np.flatnonzero(present != np.arange(present.size))).size:
            after = rows[np.argmax(periods == present[gaps[0]])]
            raise self._sheet.error(after, f"run {run} has a gap: {self._period(gaps[0])} is missing. Add its rows.")
        if present.size > MAX_PERIODS + 1:
            raise self._sheet.error(rows[-1], f"run {run} has over {MAX_PERIODS:,} periods. Use --column run=NAME.")
        return periods

    def _period(self, index: int) -> str:
        return f"period {index + self._first_period}"

    def _prices(self, run: str, rows: Indices, periods: Indices) -> Floats:
        """The last two periods may have forecasts and no price yet."""
        if not self._layout.roles["seat"]:
            self._refuse_duplicates(f"run {run}", rows, periods)
        written, prices = self._layout.prices[rows], np.full(periods.max() + 1, np.nan)
        given = ~np.isnan(written)
        prices[periods[given]] = written[given]
        if (clashes := np.flatnonzero(given & (prices[periods] != written))).size:
            at = clashes[0]
            two = f"{written[at]:g} and {prices[periods[at]]:g}"
            raise self._sheet.error(
                rows[at], f"run {run} has two prices in {self._period(periods[at])}: {two}. Mend one."
            )
        count = int(np.isfinite(prices).cumprod().sum())
        if np.isfinite(prices[count:]).any() or prices.size - count > 2:
            blank = rows[np.argmax(periods == count)]
            raise self._sheet.error(blank, f"run {run} has a gap: {self._period(count)} has no price. Fill it in.")
        return prices[:count]

    def _refuse_duplicates(self, whose: str, rows: Indices, periods: Indices) -> None:
        if (repeated := np.flatnonzero(np.bincount(periods) > 1)).size:
            first, second = rows[periods == repeated[0]][:2]
            raise self._sheet.error(
                second,
                f"{whose} has a duplicate of {self._period(repeated[0])}, first seen in row {self._sheet.rows[first]}. "
                "Remove one, or if they are different runs or seats use --column run=NAME or seat=NAME.",
            )

    def _seats(self, run: str, rows: Indices, periods: Indices, count: int) -> Iterator[tuple[str, ImportedSeat]]:
        layout, headings = self._layout, self._sheet.headings
        if layout.roles["seat"]:
            parts = {self._text("seat", part[0]): part for part in self._split(rows, layout.roles["seat"])}
            heading = headings[layout.roles["seat"][0]]
            sources = [(f"{heading} {name}", parts[name], layout.forecasts[0]) for name in sorted(parts, key=natural)]
        else:
            sources = [
                (headings[at], rows, own) for at, own in zip(layout.roles["forecast"], layout.forecasts, strict=True)
            ]
        for name, own_rows, column in sources:
            own_periods = periods[np.searchsorted(rows, own_rows)]
            self._refuse_duplicates(f"{name} of run {run}", own_rows, own_periods)
            forecasts = np.full(periods.max() + 1, np.nan)
            forecasts[own_periods] = column[own_rows]
            length = int(np.isfinite(forecasts).cumprod().sum())
            if length < count:
                place = np.concatenate([own_rows[own_periods == length], rows[periods == length]])[0]
                gap = f"run {run} has a gap: {name} has no forecast of {self._period(length)}. Fill it in."
                raise self._sheet.error(place, gap)
            ordered = own_rows[np.argsort(own_periods)][:length]
            reasons = [self._text("justification", row) for row in ordered] if layout.roles["justification"] else []
            seat = ImportedSeat(forecasts=tuple(forecasts[:length].tolist()), justifications=tuple(reasons))
            yield self._text("model", own_rows[np.argmax(own_periods)]) or name, seat

    def _run(self, group: str, run: str, rows: Indices, periods: Indices, prices: Floats, longest: int) -> ImportedRun:
        seats = list(self._seats(run, rows, periods, prices.size))
        if len(seats) > MAX_IMPORTED_SEATS:
            raise self._sheet.error(rows[0], f"run {run} has over {MAX_IMPORTED_SEATS} seats. Use --column run=NAME.")
        lengths = {len(seat.forecasts) for _, seat in seats}
        stopped_in_mid_period = max(lengths, default=0) > prices.size + 1
        settings = {
            "seats": [SeatSettings(model=f"data:{name}") for name, _ in seats],
            "periods": max(longest, prices.size + stopped_in_mid_period, 1),
            "interest": self._options.interest,
            "dividend": self._options.dividend,
            "seed": 0,
        }
        header = RunStarted(
            id=run,
            created=datetime.now(UTC),
            version=__version__,
            settings=validate(MarketSettings, settings),
            templates=Templates(texts={}),
            labels=self._labels(rows) | {"group": group},
        )
        self._check_price_equation(run, prices, [seat for _, seat in seats])
        data = Imported(source=self._file_name, prices=tuple(prices.tolist()), seats=tuple(seat for _, seat in seats))
        return ImportedRun(header, data)

    def _labels(self, rows: Indices) -> dict[str, str]:
        """Every other column that is constant within the run."""
        roles = self._layout.roles
        used = {at for role, positions in roles.items() if role not in ("run", "group") for at in positions}
        return {
            label_key(heading): restore_cell(as_text(column.at(rows[0])))
            for at, (heading, column) in enumerate(zip(self._sheet.headings, self._sheet.columns, strict=True))
            if at not in used and heading and (column.codes[rows] == column.codes[rows[0]]).all()
        }

    def _check_price_equation(self, run: str, prices: Floats, seats: list[ImportedSeat]) -> None:
        if not seats:
            return
        length = min(len(seat.forecasts) for seat in seats)
        means = np.mean([seat.forecasts[:length] for seat in seats], axis=0)
        implied = (means + self._options.dividend) / (1 + self._options.interest)

        def fits(lead: int) -> bool:
            count = max(min(prices.size, length - lead), 0)
            return bool(np.all(np.abs(prices[:count] - implied[lead : lead + count]) <= PRICE_TOLERANCE))

        if fits(1):
            return
        if prices.size > 3 and (fits(0) or fits(2)):
            way = "a period early" if fits(0) else "a period late"
            cause = f"The forecasts stand {way} (off by one): a row must hold the forecast of its own period."
        else:
            cause = "Check for an off-by-one, a missing or extra seat, and --interest and --dividend."
        self._misfits[cause].append(run)
