"""Sheets with a row for each participant and a column for each period, as in Stata's wide form."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from market.data.importing.cells import Column, Sheet, check_size, column_of
from market.data.importing.headings import Roles
from market.errors import InputError

NUMBERED_HEADING = re.compile(r"(?P<stem>.*[^\W\d_])[\W_]{0,2}(?P<period>[0-9]{1,4})")

ColumnsByPeriod = Mapping[int, Mapping[str, Column]]


def _numbered(heading: object) -> re.Match[str] | None:
    return NUMBERED_HEADING.fullmatch(str(heading).strip()[:200])


def series_in(headings: Sequence[object]) -> dict[str, dict[int, int]]:
    """The position of each period's column, for each stem that several headings share.

    The stem of `price_1` and `price_2` is `price`.
    """
    positions: dict[str, dict[int, int]] = defaultdict(dict)
    for position, heading in enumerate(headings):
        if match := _numbered(heading):
            positions[match["stem"]][int(match["period"])] = position
    return {stem: periods for stem, periods in positions.items() if len(periods) > 1}


def is_heading_row(cells: Sequence[object], roles: Roles) -> bool:
    """Numbered prices could also be a market in each column, with the periods down the rows.

    So there must be no period column, and the user or a column must say whose each row is.
    """
    if roles.has("price", cells) or not roles.has("price", list(series_in(cells))):
        return False
    names_its_rows = any(roles.has(role, cells) for role in ("seat", "run", "group"))
    return not roles.has("period", cells) and (names_its_rows or "price" in roles.named)


def in_long_form(sheet: Sheet, roles: Roles) -> Sheet:
    """With a row for each participant and period. Any other sheet comes back as it is."""
    if not is_heading_row(sheet.headings, roles):
        return sheet
    series = series_in(sheet.headings)
    price_periods = max((series[stem] for stem in series if roles.has("price", [stem])), key=len)
    by_period: dict[int, dict[str, Column]] = defaultdict(dict)
    shared = dict(enumerate(sheet.headings))
    for stem, positions in series.items():
        # A questionnaire's q1 and q2 are numbered too, but not through the periods.
        is_series = len(positions.keys() ^ price_periods.keys()) * 2 < len(price_periods)
        if is_series or roles.has("forecast", [stem]):
            for period, position in positions.items():
                by_period[period][stem] = sheet.columns[position]
                del shared[position]
    stacked_stems = {stem for columns in by_period.values() for stem in columns}
    for heading in shared.values():
        match = _numbered(heading)
        if match and match["stem"] in stacked_stems:
            raise InputError(
                f"{sheet.where} has two columns for {match['stem']} in period {match['period']}. "
                "Remove one."
            )
    same_throughout = {heading: sheet.columns[position] for position, heading in shared.items()}
    return stacked(sheet, same_throughout, by_period, "period")


def stacked(
    sheet: Sheet, shared: Mapping[str, Column], by_period: ColumnsByPeriod, period_heading: str
) -> Sheet:
    """The sheet's rows once for each period, with `shared` columns and that period's own."""
    fields = dict.fromkeys(field for columns in by_period.values() for field in columns)
    check_size(sheet.where, sheet.rows.size * len(by_period), len(shared) + len(fields))
    long_columns = {
        heading: Column(np.tile(column.codes, len(by_period)), column.values)
        for heading, column in shared.items()
    }
    blank = np.full(sheet.rows.size, "", object)
    for field in fields:
        parts = [
            columns[field].cells if field in columns else blank for columns in by_period.values()
        ]
        long_columns[field] = column_of(np.concatenate(parts))
    long_columns[period_heading] = column_of(np.repeat(list(by_period), sheet.rows.size))
    return replace(
        sheet,
        headings=list(long_columns),
        columns=list(long_columns.values()),
        rows=np.tile(sheet.rows, len(by_period)),
    )
