"""Finds a file's sheets that have prices, or tells the user what it has instead."""

import re
from collections.abc import Sequence
from functools import partial

from market.data.importing import row_per_person
from market.data.importing.file_reading import MissingColumn, read_sheets
from market.data.importing.headings import RoleFinder, list_headings
from market.data.importing.options import ImportOptions, Source, Warn
from market.data.importing.reader_process import ReaderProcess
from market.data.importing.sheet import Sheet
from market.data.importing.trading_data import refuse_by_headings, screen_for_trading
from market.errors import StrayFile, nearest_choice

# Parts of the word for a price or a quotation in several European languages.
MENTIONS_A_PRICE = re.compile(r"pri[cjsx]|preis|pre[cçz]|koers|kurs|cours", re.I)


def sheets_with_prices(
    path: Source, options: ImportOptions, warn: Warn, reader: ReaderProcess
) -> list[Sheet]:
    """Return the sheets that have a price column, with their periods down the rows."""
    finder = RoleFinder(options.columns)
    is_heading = partial(_is_heading_row, finder)  # it is pickled, so it cannot be a lambda
    try:
        sheets = read_sheets(path, is_heading, "a price column", warn, options.encoding, reader)
    except MissingColumn as missing:
        refuse_by_headings(path, missing.headings, options)
        raise _no_prices_error(path, missing.headings, finder.named.get("price")) from None
    sheets = [screen_for_trading(sheet, options, warn) for sheet in sheets]
    return [row_per_person.to_long_form(sheet, finder) for sheet in sheets]


def _is_heading_row(finder: RoleFinder, cells: Sequence[object]) -> bool:
    return finder.has("price", cells) or row_per_person.is_heading_row(cells, finder)


def _no_prices_error(path: object, headings: Sequence[str], named_price: str | None) -> StrayFile:
    """Return the error for a table without prices. `named_price` is from `--column`."""
    if not headings:
        return StrayFile(
            path,
            "has no prices under a row of headings, such as period,price, or in a MATLAB matrix",
        )

    # Without a period column, `mk_price_1, mk_price_2` are periods, and are named as `mk_price`.
    names = list(headings)
    if not RoleFinder({}).has("period", headings):
        names = [*row_per_person.numbered_columns(headings), *headings]
    likely_names = [name for name in names if MENTIONS_A_PRICE.search(name)]

    if named_price:
        problem = f"has no column called '{named_price}'"
        nearest = nearest_choice(named_price, likely_names or names)
        if nearest:
            advice = f"Did you mean {nearest}?"
        else:
            advice = "Name one of them with --column price=NAME."
    else:
        problem = "has no column that is called a price"
        advice = "Name it with --column price=NAME."
        if likely_names:
            likeliest = likely_names[0][:60]
            advice = f"If {likeliest} is the price, use --column 'price={likeliest}'."
    return StrayFile(path, problem, f"Its headings are {list_headings(headings)}. {advice}")
