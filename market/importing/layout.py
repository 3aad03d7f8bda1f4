"""Works out a sheet's form (long, wide or prices alone) and reads its columns."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from market.errors import InputError
from market.importing.headings import ALIASES, NEVER_A_PARTICIPANT, PARTICIPANT, Roles, natural, plain
from market.importing.numbers import parse_columns
from market.importing.options import ImportOptions
from market.importing.sheets import Sheet
from market.numbers import readings

Warn = Callable[[str], None]
SUMMARY_ROW = re.compile(r"\W*(total|sum|mean|average|median|note|source|end\b|exported|generated)|#", re.I)


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    roles: dict[str, list[int]]
    """Column positions. A sheet is long if it has a `seat` column, and otherwise has a `forecast` column a seat."""
    prices: NDArray[np.float64]
    forecasts: list[NDArray[np.float64]]
    periods: NDArray[np.intp] | None
    """As the file numbers them. Without them, rows are in order."""


def read_layout(sheet: Sheet, options: ImportOptions, warn: Warn) -> Layout:
    finder = Roles(options.columns)
    roles = {role: finder.find(role, sheet.headings, sheet.where) for role in ALIASES}
    sheet = _without_summary_rows(sheet, roles, warn)
    if roles["seat"] and all(sheet.columns[at].values == [""] for at in roles["seat"] + roles["forecast"]):
        roles |= {"seat": [], "forecast": []}  # our own export of prices alone
    elif roles["seat"]:
        for role in ("forecast", "period"):
            if len(roles[role]) != 1:
                raise InputError(f"{sheet.where} has seats, so it needs one {role} column. Use --column {role}=NAME.")
    elif "forecast" not in finder.named:
        roles["forecast"] = _participants(sheet, roles, warn)
    prices, *forecasts = parse_columns(sheet, [roles["price"][0], *roles["forecast"]], options.decimal)
    if not roles["period"]:
        skipped = " Its blank rows are skipped." if np.any(np.diff(sheet.rows) > 1) else ""
        warn(f"{sheet.where} has no period column, so its rows are taken in order.{skipped}")
    periods = _periods(sheet, roles["period"][0]) if roles["period"] else None
    return Layout(sheet, roles, prices, forecasts, periods)


def _without_summary_rows(sheet: Sheet, roles: dict[str, list[int]], warn: Warn) -> Sheet:
    """Totals and notes under the data: rows that have no period and start with a word that says so."""
    anchor = sheet.columns[(roles["period"] or roles["price"])[0]]
    numbered = np.array([not math.isnan(readings(value).get("point", math.nan)) for value in anchor.values])
    keep = np.ones(sheet.rows.size, bool)
    for index in np.flatnonzero(~numbered[anchor.codes])[:100]:
        first = next((str(cell) for column in sheet.columns if (cell := column.at(index)) != ""), "")
        if SUMMARY_ROW.match(first):
            warn(f"{sheet.where}, row {sheet.rows[index]}: '{first[:30]}' is not a period, and is left out.")
            keep[index] = False
    if not keep.any():
        raise InputError(f"{sheet.where} has no rows of data. Check that it is the right file.")
    return sheet if keep.all() else sheet.only(keep)


def _participants(sheet: Sheet, roles: dict[str, list[int]], warn: Warn) -> list[int]:
    taken = {at for role, positions in roles.items() if role != "forecast" for at in positions}
    free = [at for at, heading in enumerate(sheet.headings) if at not in taken]
    free = [at for at in free if not NEVER_A_PARTICIPANT.fullmatch(plain(sheet.headings[at]))]
    numeric = [at for at in free if _mostly_numbers(sheet, at)]
    numbered = [at for at in free if PARTICIPANT.fullmatch(plain(sheet.headings[at]))]
    chosen = sorted(numbered, key=lambda at: natural(sheet.headings[at])) or roles["forecast"] or numeric
    if numbered == numeric:
        return chosen
    names = ", ".join(sheet.headings[at] for at in chosen)
    warn(f"{sheet.where}: the forecasts are taken from {names}. If that is wrong, use --column forecast=A,B,C.")
    return chosen


def _mostly_numbers(sheet: Sheet, at: int) -> bool:
    column = sheet.columns[at]
    is_number = [any(not math.isnan(each) for each in readings(value).values()) for value in column.values]
    return bool(np.array(is_number)[column.codes].mean() > 0.5)


def _periods(sheet: Sheet, at: int) -> NDArray[np.intp]:
    [periods] = parse_columns(sheet, [at], None)
    broken = np.flatnonzero(periods != np.floor(periods))
    if broken.size:
        written = sheet.columns[at].at(broken[0])
        raise sheet.error(broken[0], f"the period '{written}' is not a whole number. Give every row its period.")
    return periods.astype(np.intp)
