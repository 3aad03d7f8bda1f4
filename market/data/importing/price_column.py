"""Finds the sheets that have prices, and says what a file has instead if there are none."""

import re
from collections.abc import Sequence
from functools import partial

from market.data.importing import row_per_person
from market.data.importing.cells import Sheet
from market.data.importing.headings import Roles, listed
from market.data.importing.options import ImportOptions, Source, Warn
from market.data.importing.reader_process import ReaderProcess
from market.data.importing.sheets import MissingColumn, read_sheets
from market.errors import StrayFile, suggest

MENTIONS_A_PRICE = re.compile(r"pri[cjsx]|preis|pre[cçz]|koers|kurs|cours", re.I)


def sheets_with_prices(
    path: Source, options: ImportOptions, warn: Warn, reader: ReaderProcess
) -> list[Sheet]:
    roles = Roles(options.columns)
    is_heading = partial(_is_heading_row, roles)
    try:
        sheets = read_sheets(path, is_heading, "a price column", warn, options.encoding, reader)
    except MissingColumn as missing:
        raise StrayFile(path, _why_no_prices(missing.headings, roles.named.get("price"))) from None
    return [row_per_person.in_long_form(sheet, roles) for sheet in sheets]


def _is_heading_row(roles: Roles, cells: Sequence[object]) -> bool:
    return roles.has("price", cells) or row_per_person.is_heading_row(cells, roles)


def _why_no_prices(headings: Sequence[str], named: str | None) -> str:
    if not headings:
        return "has no prices under a row of headings, such as period,price, or in a MATLAB matrix"
    # Numbered columns go by their stem, unless the periods run down the rows.
    stems = [] if Roles({}).has("period", headings) else list(row_per_person.series_in(headings))
    names = [*stems, *headings]
    likely = [name for name in names if MENTIONS_A_PRICE.search(name)]
    if named:
        problem = f"has no column called '{named}'"
        nearest = suggest(named, likely or names)
        advice = nearest if nearest.endswith("?") else "Give --column price= one of them."
    else:
        problem = "has no column that is called a price"
        advice = "Name it with --column price=NAME."
        if likely:
            advice = f"If {likely[0][:60]} is the price, use --column 'price={likely[0][:60]}'."
    return f"{problem}. Its headings are {listed(headings)}. {advice}".removesuffix(".")
