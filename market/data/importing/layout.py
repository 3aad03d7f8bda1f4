"""Works out a sheet's form (long, wide or prices alone) and reads its columns."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from market.data.export import FORMAT_1_COLUMNS, SCOPE_COLUMNS
from market.data.importing.cells import Column, Sheet, as_text
from market.data.importing.headings import (
    ALIASES,
    NEVER_A_PARTICIPANT,
    PARTICIPANT,
    Roles,
    listed,
    natural,
    plain,
)
from market.data.importing.numbers import parse_columns, rough_numbers
from market.data.importing.options import ImportOptions, Warn
from market.data.importing.periods import Periods, practice_columns, without_other_periods
from market.data.importing.summary_rows import without_summary_rows
from market.errors import InputError
from market.numbers import readings
from market.text import label_key

NEAR = 3
"""A column of forecasts is mostly within this factor of the price."""


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    roles: dict[str, list[int]]
    """Column positions.

    A sheet is long if it has a `seat` column, and otherwise has a `forecast` column a seat.
    """
    prices: NDArray[np.float64]
    forecasts: list[NDArray[np.float64]]
    periods: Periods
    is_export: bool
    """Whether `spirits export` wrote it."""


def read_layout(sheet: Sheet, options: ImportOptions, warn: Warn) -> Layout | None:
    """`None` if all of its rows are practice, or outside `--periods`."""
    finder = Roles(options.columns, sheet.roles)
    wanted = [role for role in ALIASES if not (options.prices_only and role == "forecast")]
    roles = {
        role: finder.find(role, sheet.headings, sheet.where) if role in wanted else []
        for role in ALIASES
    }
    keys = [label_key(heading) for heading in sheet.headings]
    is_export = set(FORMAT_1_COLUMNS) <= set(keys)
    for role in ("settings", "draws", "label", "news", "mark", *SCOPE_COLUMNS):
        roles[role] = [at for at, key in enumerate(keys) if is_export and key == role]
    for role in ("group", "run"):  # a column that was never filled in names nothing
        roles[role] = [at for at in roles[role] if not sheet.columns[at].is_empty]
    sheet = without_summary_rows(sheet, roles, warn)
    if "practice" not in finder.named:
        roles["practice"] = practice_columns(sheet, roles)
    sheet, periods = without_other_periods(sheet, roles, options, warn)
    if not sheet.rows.size:
        return None
    if roles["seat"] and all(
        sheet.columns[at].is_empty for at in roles["seat"] + roles["forecast"]
    ):
        roles |= {"seat": [], "forecast": []}  # our own export of prices alone
    elif roles["seat"]:
        if len(roles["period"]) != 1 or len(roles["forecast"]) > 1:
            role = "forecast" if len(roles["period"]) == 1 else "period"
            raise InputError(
                f"{sheet.where} has seats, so it needs one {role} column. Its headings are "
                f"{listed(sheet.headings)}. Use --column {role}=NAME."
            )
        if not roles["forecast"] and not options.prices_only:
            warn(
                f"{sheet.where} has seats but no column that is called a forecast, so only its "
                f"prices are read. Its headings are {listed(sheet.headings)}. Name one with "
                "--column forecast=NAME, or confirm with --prices-only."
            )
    elif "forecast" not in finder.named and not options.prices_only:
        roles["forecast"] = _participants(sheet, roles, warn)
    prices, *forecasts = _numbers(sheet, roles, options)
    if not roles["period"]:
        skipped = " Its blank rows are skipped." if np.any(np.diff(sheet.rows) > 1) else ""
        warn(f"{sheet.where} has no period column, so its rows are taken in order.{skipped}")
    return Layout(sheet, roles, prices, forecasts, periods, is_export)


def _numbers(
    sheet: Sheet, roles: dict[str, list[int]], options: ImportOptions
) -> list[NDArray[np.float64]]:
    """The prices, and then each column of forecasts."""
    words = {code.strip().lower() for code in options.missing}
    numbers = {value for code in words for value in readings(code).values()}

    def is_missing(cell: object) -> bool:
        return as_text(cell).lower() in words or any(
            value in numbers for value in readings(cell).values()
        )

    columns = list(sheet.columns)
    for at in roles["forecast"] if words else ():
        columns[at] = Column(
            columns[at].codes, ["" if is_missing(cell) else cell for cell in columns[at].values]
        )
    remedy = (
        "Mend the cell. If it marks a missed forecast, give it as --missing; or read no "
        "forecasts, with --prices-only."
    )
    positions = [roles["price"][0], *roles["forecast"]]
    remedies = dict.fromkeys(roles["forecast"], remedy)
    return parse_columns(replace(sheet, columns=columns), positions, options.decimal, remedies)


def _participants(sheet: Sheet, roles: dict[str, list[int]], warn: Warn) -> list[int]:
    taken = {at for role, positions in roles.items() if role != "forecast" for at in positions}
    free = [at for at, heading in enumerate(sheet.headings) if at not in taken]
    free = [at for at in free if not NEVER_A_PARTICIPANT.fullmatch(plain(sheet.headings[at]))]
    numeric = [
        at
        for at in free
        if np.isfinite(rough_numbers(sheet.columns[at])).any()
        and _mostly_numbers(sheet.columns[at])
    ]
    numbered = [at for at in free if PARTICIPANT.fullmatch(plain(sheet.headings[at]))]
    chosen = sorted(numbered, key=lambda at: natural(sheet.headings[at])) or roles["forecast"]
    if set(numeric) <= set(numbered):
        return chosen
    remedy = "If that is wrong, use --column forecast=A,B,C"
    if not chosen and not any(
        _is_near(sheet.columns[at], sheet.columns[roles["price"][0]]) for at in numeric
    ):
        names = ", ".join(sheet.headings[at] for at in numeric)
        warn(
            f"{sheet.where}: only its prices are read, since the numbers under {names} are "
            f"nothing like them. {remedy}."
        )
        return []
    chosen = chosen or numeric
    names = ", ".join(sheet.headings[at] for at in chosen)
    warn(f"{sheet.where}: the forecasts are taken from {names}. {remedy}, or --prices-only.")
    return chosen


def _mostly_numbers(column: Column) -> bool:
    """Of the cells that are filled in, since a participant may have left early."""
    return bool(
        np.isfinite(rough_numbers(column)).sum()
        > column.where(lambda cell: not readings(cell)).sum()
    )


def _is_near(column: Column, price: Column) -> bool:
    numbers = rough_numbers(column)
    prices = rough_numbers(price)
    near = (numbers <= prices * NEAR) & (prices <= numbers * NEAR)
    return bool(near.sum() * 2 >= np.isfinite(numbers + prices).sum())
