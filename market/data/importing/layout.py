"""Works out what each column of a sheet holds, and parses its prices and forecasts.

A sheet has one of three forms:

- long: a `seat` column and one `forecast` column, with a row for each period and seat;
- wide: a column of forecasts for each seat, with a row for each period;
- prices alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from market.data.export import CORE_COLUMNS, SCOPE_COLUMNS
from market.data.importing.forecast_columns import guess_forecast_columns
from market.data.importing.headings import ALIASES, Positions, RoleFinder, list_headings
from market.data.importing.numbers import parse_columns
from market.data.importing.options import ImportOptions, Warn
from market.data.importing.periods import PeriodNumbering, practice_columns, select_periods
from market.data.importing.sheet import Column, Floats, Sheet, as_text
from market.data.importing.summary_rows import without_summary_rows
from market.errors import InputError
from market.numbers import readings
from market.text import label_key, restore_cell

# In any file but our own export, a column with one of these headings is an ordinary column.
EXPORT_ONLY_ROLES = (
    "settings",
    "draws",
    "label",
    "news",
    "mark",
    "fill_in",
    "signal",
    "tool_calls",
    "message",
    "notes",
    *SCOPE_COLUMNS,
)
BAD_FORECAST_REMEDY = (
    "Mend the cell. If it marks a missed forecast, give it as --missing; or read no forecasts, "
    "with --prices-only."
)


@dataclass(frozen=True)
class Layout:
    """A sheet of data rows, with the roles of its columns and their numbers."""

    sheet: Sheet
    roles: Positions
    prices: Floats
    """The price in each row, or NaN."""
    forecasts: list[Floats]
    """The numbers in each of the columns in `roles["forecast"]`."""
    periods: PeriodNumbering
    is_export: bool
    """Whether `spirits export` wrote the sheet."""

    def text(self, role: str, row: int) -> str:
        """Return the row's cell for `role`, or "" if no column has that role.

        Cells of several columns are joined by slashes. A blank run, group or seat is an error.
        """
        cells = []
        for position in self.roles[role]:
            cells.append(restore_cell(as_text(self.sheet.columns[position].at(row))))
        if "" in cells and role in ("run", "group", "seat"):
            raise self.sheet.error(
                row, f"the {role} is blank. Fill it in on every row, unmerging any cells."
            )
        return "/".join(cells)


def read_layout(sheet: Sheet, options: ImportOptions, warn: Warn) -> Layout | None:
    """Return the sheet's layout, or `None` if all its rows are practice or outside `--periods`."""
    finder = RoleFinder(options.columns, sheet.roles)
    is_export = set(CORE_COLUMNS) <= {label_key(heading) for heading in sheet.headings}
    roles = _roles_by_heading(sheet, finder, options.prices_only, is_export)

    # Drop the rows that are not data.
    sheet = without_summary_rows(sheet, roles, warn)
    if "practice" not in finder.named:
        roles["practice"] = practice_columns(sheet, roles)
    sheet, periods = select_periods(sheet, roles, options, warn)
    if not sheet.rows.size:
        return None

    # Decide which of the three forms the sheet has.
    if roles["seat"]:
        seat_positions = roles["seat"] + roles["forecast"]
        if all(sheet.columns[position].is_empty for position in seat_positions):
            # Our own export of prices alone has these columns, but leaves them empty.
            roles["seat"] = []
            roles["forecast"] = []
        else:
            _check_long_form(sheet, roles, options.prices_only, warn)
    elif "forecast" not in finder.named and not options.prices_only:
        roles["forecast"] = guess_forecast_columns(sheet, roles, warn)

    prices, *forecasts = _parse_prices_and_forecasts(sheet, roles, options)
    if not roles["period"]:
        warning = f"{sheet.where} has no period column, so its rows are taken in order."
        if np.any(np.diff(sheet.rows) > 1):
            warning += " Its blank rows are skipped."
        warn(warning)
    return Layout(sheet, roles, prices, forecasts, periods, is_export)


def _roles_by_heading(
    sheet: Sheet, finder: RoleFinder, prices_only: bool, is_export: bool
) -> dict[str, list[int]]:
    """Return the positions of every role's columns, as far as the headings tell them."""
    roles: dict[str, list[int]] = {role: [] for role in (*ALIASES, *EXPORT_ONLY_ROLES)}
    for role in ALIASES:
        if role == "forecast" and prices_only:
            continue
        roles[role] = finder.find(role, sheet.headings, sheet.where)
    if is_export:
        for position, heading in enumerate(sheet.headings):
            key = label_key(heading)
            if key in EXPORT_ONLY_ROLES:
                roles[key].append(position)
    for role in ("group", "run"):  # a column that was never filled in names nothing
        roles[role] = [position for position in roles[role] if not sheet.columns[position].is_empty]
    return roles


def _check_long_form(sheet: Sheet, roles: Positions, prices_only: bool, warn: Warn) -> None:
    """Check that a sheet with a seat column has one period column and one forecast column."""

    def needs_one_column(role: str) -> InputError:
        return InputError(
            f"{sheet.where} has seats, so it needs one {role} column. Its headings are "
            f"{list_headings(sheet.headings)}. Use --column {role}=NAME."
        )

    if len(roles["period"]) != 1:
        raise needs_one_column("period")
    if len(roles["forecast"]) > 1:
        raise needs_one_column("forecast")
    if not roles["forecast"] and not prices_only:
        warn(
            f"{sheet.where} has seats but no column that is called a forecast, so only its "
            f"prices are read. Its headings are {list_headings(sheet.headings)}. Name one with "
            "--column forecast=NAME, or confirm with --prices-only."
        )


def _parse_prices_and_forecasts(
    sheet: Sheet, roles: Positions, options: ImportOptions
) -> list[Floats]:
    """Return the prices, followed by each column of forecasts."""
    columns = list(sheet.columns)
    if options.missing:
        for position in roles["forecast"]:
            columns[position] = _blank_out(columns[position], options.missing)
    # They are parsed together, so that any of them can show which decimal mark all of them use.
    fill_in_positions = roles["fill_in"][:1] if len(roles["forecast"]) == 1 else []
    positions = [roles["price"][0], *roles["forecast"], *fill_in_positions]
    remedies = dict.fromkeys(roles["forecast"], BAD_FORECAST_REMEDY)
    numbers = parse_columns(replace(sheet, columns=columns), positions, options.decimal, remedies)
    if fill_in_positions:
        # An export keeps fill-ins apart. A run has them among its forecasts, each with its mark.
        prices, forecasts, fill_ins = numbers
        return [prices, np.where(np.isnan(fill_ins), forecasts, fill_ins)]
    return numbers


def _blank_out(column: Column, missing: Sequence[str]) -> Column:
    """Return the column with a blank for each cell that `--missing` names. -99 also names -99.0."""
    missing_texts = {text.strip().lower() for text in missing}
    missing_numbers: set[float] = set()
    for text in missing_texts:
        missing_numbers.update(readings(text).values())

    values = []
    for value in column.values:
        is_missing_text = as_text(value).lower() in missing_texts
        is_missing_number = not missing_numbers.isdisjoint(readings(value).values())
        values.append("" if is_missing_text or is_missing_number else value)
    return Column(column.codes, values)
