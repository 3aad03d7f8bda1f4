"""The economy of an imported run: the user's, or else the file's.

The paper's fills in what neither states, and is then for the price equation to confirm.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from market.data.importing.cells import Sheet, as_text
from market.data.importing.headings import plain
from market.data.importing.layout import Layout
from market.data.importing.options import ImportOptions
from market.economy import ECONOMIES
from market.errors import InputError
from market.numbers import readings

TERMS = ("fundamental", "interest", "dividend")
PAPERS = ECONOMIES["asset"].public_facts
AMBIGUOUS = ("rate", "r")
"""Headings that mean the interest only if their number can be one."""


class StatedEconomy(NamedTuple):
    settings: dict[str, Any]
    states_fundamental: bool
    """Whether the user or the file gave it, or both the interest and the dividend."""
    remark: str
    """What the user should know of where the fundamental came from."""


def economy_of(
    layout: Layout, rows: NDArray[np.intp], periods: NDArray[np.intp], options: ImportOptions
) -> StatedEconomy:
    found = _form(layout, rows, options)
    is_asset = found.get("economy", "asset") == "asset"
    events = _shocks(layout, rows, periods, options, is_asset)
    opening = rows[periods < events[0]["period"] - 1] if events else rows
    if is_asset:
        terms, states_fundamental, remark = _asset_terms(
            layout.sheet, layout.roles, opening, options
        )
        if options.slope is not None:
            raise InputError("--slope is for --economy positive or negative. Give --interest.")
    else:
        given = {term: value for term in PAPERS if (value := getattr(options, term)) is not None}
        terms = given | _stated(layout, opening, options, ("slope", "fundamental"))
        states_fundamental = "fundamental" in terms
        remark = ""
    if events:
        remark = (
            f"{remark} The fundamental moves, and each price is measured against its own.".strip()
        )
    return StatedEconomy(found | terms | {"events": events}, states_fundamental, remark)


def _form(layout: Layout, rows: NDArray[np.intp], options: ImportOptions) -> dict[str, Any]:
    """Only what the user or the file states."""
    found: dict[str, Any] = _stated(layout, rows, options, ("horizon", "price_noise"))
    written = (as_text(layout.sheet.columns[at].at(rows[0])) for at in layout.roles["economy"])
    name = options.economy or next(written, "").strip().lower()
    return found | ({"economy": name} if name in ECONOMIES else {})


def _stated(
    layout: Layout, rows: NDArray[np.intp], options: ImportOptions, keys: tuple[str, ...]
) -> dict[str, float]:
    found = {}
    for key in keys:
        if (given := getattr(options, key)) is not None:
            found[key] = given
        elif layout.roles[key]:
            at = layout.roles[key][0]
            values = distinct_numbers(layout.sheet, at, rows, options)
            if len(values) > 1 or (key == "horizon" and values not in ([], [1], [2])):
                raise layout.sheet.error(
                    rows[0],
                    f"'{layout.sheet.headings[at]}' is not one value that a {key} can have. Give "
                    f"it with --{key.replace('_', '-')}.",
                )
            if values:
                found[key] = values[0]
    return found


def _shocks(
    layout: Layout,
    rows: NDArray[np.intp],
    periods: NDArray[np.intp],
    options: ImportOptions,
    is_asset: bool,
) -> list[dict[str, float]]:
    """Where the file's own fundamental moves. A laboratory's dividend moves by chance alone."""
    keys = tuple(PAPERS) if layout.is_export and is_asset else ("fundamental",)
    is_overruled = options.fundamental or (options.interest and options.dividend)
    columns = {key: layout.roles[key][0] for key in keys if layout.roles[key]}
    if is_overruled or all(
        len(distinct_numbers(layout.sheet, at, rows, options)) < 2 for at in columns.values()
    ):
        return []
    events = []
    before: dict[str, float] = {}
    for period in range(periods.max() + 1):
        now = dict(before)
        for key, at in columns.items():
            values = distinct_numbers(layout.sheet, at, rows[periods == period], options)
            if len(values) > 1 or min(values, default=1) <= 0:
                raise layout.sheet.error(
                    rows[periods == period][0],
                    f"'{layout.sheet.headings[at]}' is not one positive number in each period, "
                    "and the measures need one. Give it with --fundamental.",
                )
            if values:
                now[key] = values[0]
        if before and (changed := dict(now.items() - before.items())):
            events.append({"period": period + 1} | changed)
        before = now
    return events


def _asset_terms(
    sheet: Sheet, roles: Mapping[str, list[int]], rows: NDArray[np.intp], options: ImportOptions
) -> StatedEconomy:
    """fundamental = dividend / interest, so it settles whichever of the two the user did not."""
    given = {term: value for term in TERMS if (value := getattr(options, term)) is not None}
    remarks = []
    stated = {}
    for term in TERMS:
        if not roles[term] or term in given:
            continue
        values = distinct_numbers(sheet, roles[term][0], rows, options)
        heading = sheet.headings[roles[term][0]]
        value = values[0] if len(values) == 1 else math.nan
        if value > 0 and (term != "interest" or value < 1):
            stated[term] = value
        elif not values or plain(heading) in AMBIGUOUS:
            continue
        elif term == "fundamental" and given.keys() != set(PAPERS):
            cause = "is not one positive number throughout the run, and the measures need one"
            raise sheet.error(rows[0], f"'{heading}' {cause}. Give it with --fundamental.")
        elif term == "interest" and value >= 1:
            raise sheet.error(
                rows[0],
                f"'{heading}' is {value:g}, which is no rate such as 0.05. Give it with "
                "--interest.",
            )
    known = PAPERS | stated | given
    interest = known["interest"]
    dividend = known["dividend"]
    if given.keys() >= PAPERS.keys():
        if "fundamental" in known and not _agree(dividend / interest, known["fundamental"]):
            clash = (
                f"--dividend over --interest is {dividend / interest:g}, not the fundamental "
                f"{known['fundamental']:g}"
            )
            if "fundamental" in given:
                raise sheet.error(rows[0], f"{clash}. Give only two of the three.")
            remarks.append(f"{clash} that the file states. Yours is used.")
    elif "fundamental" in known:
        fundamental = known["fundamental"]
        interest_is_known = "interest" in given or (
            "interest" in stated and "dividend" not in given
        )
        if "dividend" in given or (
            "dividend" in stated and "fundamental" in stated and not interest_is_known
        ):
            interest = float(f"{dividend / fundamental:.12g}")
        else:
            dividend = float(f"{fundamental * interest:.12g}")
    if stated and (interest, dividend) != tuple(PAPERS.values()):
        remarks.append(
            f"by its own {' and '.join(stated)}, prices are measured against a fundamental of "
            f"{dividend / interest:g} (interest {interest:g}, dividend {dividend:g})."
        )
    states_fundamental = "fundamental" in known or (stated | given).keys() >= PAPERS.keys()
    terms = {"interest": interest, "dividend": dividend}
    return StatedEconomy(terms, states_fundamental, " ".join(remarks))


def _agree(first: float, second: float) -> bool:
    return math.isclose(first, second, abs_tol=0.005)


def distinct_numbers(
    sheet: Sheet, at: int, rows: NDArray[np.intp], options: ImportOptions
) -> list[float]:
    """The column's distinct numbers in these rows, without blanks. A word counts as 0."""
    column = sheet.columns[at]
    mark = options.decimal or ("point" if sheet.separator == "," else None)
    found = set()
    for code in np.unique(column.codes[rows]):
        cell = column.values[code]
        percent = isinstance(cell, str) and cell.endswith("%")
        possible = readings(cell[:-1] if percent else cell)
        numbers = {possible[mark]} if mark in possible else set(possible.values())
        numbers = {number for number in numbers if not math.isnan(number)} if possible else {0.0}
        if len(numbers) > 1:
            row = rows[np.argmax(column.codes[rows] == code)]
            raise sheet.error(
                row,
                f"'{cell}' under '{sheet.headings[at]}' reads two ways. Say which with --decimal.",
            )
        found |= {number / 100 if percent else number for number in numbers}
    return sorted(found)
