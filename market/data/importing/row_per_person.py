"""Reshapes a sheet that has a row for each participant and a column for each period.

This is Stata's wide form: `subject, price_1, price_2, ..., forecast_1, forecast_2, ...`. The part
of a heading before its number is its *stem*.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from market.data.importing.headings import RoleFinder
from market.data.importing.limits import check_size
from market.data.importing.sheet import Column, Sheet, encode_column
from market.errors import InputError

# A stem that ends in a letter, up to two separators, and the period.
NUMBERED_HEADING = re.compile(r"(?P<stem>.*[^\W\d_])[\W_]{0,2}(?P<period>[0-9]{1,4})")
MAX_HEADING_LENGTH = 200

ColumnsByPeriod = Mapping[int, Mapping[str, Column]]


def numbered_columns(headings: Sequence[object]) -> dict[str, dict[int, int]]:
    """Return the position of each period's column, for every stem that several headings share.

    For `subject, price_1, price_2` that is `{"price": {1: 1, 2: 2}}`.
    """
    positions_by_stem: dict[str, dict[int, int]] = defaultdict(dict)
    for position, heading in enumerate(headings):
        match = _match_numbered(heading)
        if match:
            positions_by_stem[match["stem"]][int(match["period"])] = position
    return {stem: positions for stem, positions in positions_by_stem.items() if len(positions) > 1}


def is_heading_row(cells: Sequence[object], finder: RoleFinder) -> bool:
    """Return whether the cells are the headings of a sheet with a row for each participant."""
    if finder.has("price", cells):
        return False
    stems = list(numbered_columns(cells))
    if not finder.has("price", stems):
        return False
    # `price_1, price_2` could also be two markets, with the periods down the rows. So there must be
    # no period column, and either a column says whose each row is, or the user named the stem.
    if finder.has("period", cells):
        return False
    identifies_rows = any(finder.has(role, cells) for role in ("seat", "run", "group"))
    return identifies_rows or "price" in finder.named


def to_long_form(sheet: Sheet, finder: RoleFinder) -> Sheet:
    """Return the sheet with a row for each participant and period.

    A sheet that does not have a row for each participant comes back unchanged.
    """
    if not is_heading_row(sheet.headings, finder):
        return sheet
    positions_by_stem = numbered_columns(sheet.headings)
    price_stems = [stem for stem in positions_by_stem if finder.has("price", [stem])]
    price_periods = max((positions_by_stem[stem].keys() for stem in price_stems), key=len)

    columns_by_period: dict[int, dict[str, Column]] = defaultdict(dict)
    stacked_stems = set()
    stacked_positions = set()
    for stem, positions in positions_by_stem.items():
        # A questionnaire's q1 and q2 are numbered too. A stem's numbers are taken for periods only
        # if they are mostly those of the price.
        unmatched_periods = positions.keys() ^ price_periods
        follows_periods = len(unmatched_periods) * 2 < len(price_periods)
        if follows_periods or finder.has("forecast", [stem]):
            stacked_stems.add(stem)
            for period, position in positions.items():
                columns_by_period[period][stem] = sheet.columns[position]
                stacked_positions.add(position)

    shared_columns = {}
    for position, heading in enumerate(sheet.headings):
        if position in stacked_positions:
            continue
        # A column of a stacked stem is left over only if a later one has the same period.
        match = _match_numbered(heading)
        if match and match["stem"] in stacked_stems:
            raise InputError(
                f"{sheet.where} has two columns for {match['stem']} in period {match['period']}. "
                "Remove one."
            )
        shared_columns[heading] = sheet.columns[position]
    return stack_periods(sheet, shared_columns, columns_by_period, "period")


def stack_periods(
    sheet: Sheet,
    shared_columns: Mapping[str, Column],
    columns_by_period: ColumnsByPeriod,
    period_heading: str,
) -> Sheet:
    """Return a long sheet, which has all the rows of `sheet` once for each period.

    Each row has the shared columns, its period's own columns, and the period's number.
    """
    periods = list(columns_by_period)
    stems: dict[str, None] = {}  # a set that keeps its order
    for columns in columns_by_period.values():
        stems.update(dict.fromkeys(columns))
    check_size(sheet.where, sheet.rows.size * len(periods), len(shared_columns) + len(stems))

    long_columns = {}
    for heading, column in shared_columns.items():
        long_columns[heading] = Column(np.tile(column.codes, len(periods)), column.values)
    blanks = np.full(sheet.rows.size, "", object)
    for stem in stems:
        parts = []
        for columns in columns_by_period.values():
            parts.append(columns[stem].cells if stem in columns else blanks)
        long_columns[stem] = encode_column(np.concatenate(parts))
    long_columns[period_heading] = encode_column(np.repeat(periods, sheet.rows.size))
    return replace(
        sheet,
        headings=list(long_columns),
        columns=list(long_columns.values()),
        rows=np.tile(sheet.rows, len(periods)),
    )


def _match_numbered(heading: object) -> re.Match[str] | None:
    return NUMBERED_HEADING.fullmatch(str(heading).strip()[:MAX_HEADING_LENGTH])
