"""Recognises the data of a market with orders, which must not be read as a forecasting market.

Such a file can have columns called `price` and `forecast` too. Read as forecasts that set the
price, it would give wrong fundamentals, points that nobody earned, and quotes taken for prices.
"""

from collections.abc import Sequence
from dataclasses import replace

from market.data.export import CORE_COLUMNS
from market.data.importing.forecast_columns import NUMBERED_PARTICIPANT
from market.data.importing.headings import ALIASES, RoleFinder, heading_key, list_headings
from market.data.importing.options import ImportOptions, Warn
from market.data.importing.sheet import Sheet
from market.errors import InputError, StrayFile

# Headings, as `heading_key` gives them.
SIDES = {"side", "buysell", "buyorsell", "bidask", "isbid", "isbuy", "ordertype", "orderside"}
ORDER_TERMS = {"limit", "limitprice", "quantity", "qty", "filled", "size", "volume", "price"}
LIMITS = {"limit", "limitprice"}
QUANTITIES = {"quantity", "qty"}
CASH = {"cash", "cashafter", "cashbefore"}
SHARES = {"shares", "sharesafter", "sharesbefore", "assets", "stocks", "holdings"}
BIDS = {"bid", "bids", "bidprice", "buyprice"}
ASKS = {"ask", "asks", "askprice", "sellprice"}

ONLY_RUN_FILES = "Trading is analysed only from the run files that `spirits run` writes."


def refuse_by_headings(where: object, headings: Sequence[str], options: ImportOptions) -> None:
    """Raise `StrayFile` if these headings are of orders, or of what traders held."""
    keys = set(map(heading_key, headings))
    has_orders = (keys & SIDES and keys & ORDER_TERMS) or (keys & LIMITS and keys & QUANTITIES)
    if has_orders:
        raise StrayFile(
            where,
            "holds orders to buy and sell, and outside data with orders cannot be read",
            f"{ONLY_RUN_FILES} To measure this market's prices alone, save a table with a period "
            "and a price in each row, and give --fundamental. "
            + _how_to_correct(headings, SIDES | LIMITS),
        )
    # In a table of periods, such columns are only more figures of the market.
    has_seats = keys & set(ALIASES["seat"])
    has_trades = (
        (keys & CASH and keys & SHARES) or (keys & BIDS and keys & ASKS) or "orders" in keys
    )
    if has_seats and has_trades and not options.prices_only:
        raise StrayFile(
            where,
            "holds traders' orders or holdings, and outside data with orders cannot be read",
            f"{ONLY_RUN_FILES} If it has the market's price too, measure that alone with "
            "--prices-only and --fundamental. "
            + _how_to_correct(headings, CASH | SHARES | BIDS | ASKS | {"orders"}),
        )


def _how_to_correct(headings: Sequence[str], trading_keys: set[str]) -> str:
    """Name the headings that were taken as signs of trade, which they need not be."""
    signs = [heading for heading in headings if heading_key(heading) in trading_keys]
    return f"If nobody traded in this market, rename {list_headings(signs)}."


def screen_for_trading(sheet: Sheet, options: ImportOptions, warn: Warn) -> Sheet:
    """Return a sheet with prices as it may be read, which for trading is without forecasts.

    Raise `InputError` if it is of trading, and would be misread.
    """
    # An export of both games has empty columns of trading, once its trading rows are deleted.
    headings = []
    for heading, column in zip(sheet.headings, sheet.columns, strict=True):
        if not column.is_empty:
            headings.append(heading)
    keys = set(map(heading_key, headings))

    is_export = set(CORE_COLUMNS) <= set(map(heading_key, sheet.headings))
    if is_export and keys & {"openingshares", "buyback"}:
        raise InputError(
            f"{sheet.where} is an export with runs of the trading game, which cannot be read back. "
            "Name the run files that it was made from."
        )
    refuse_by_headings(sheet.where, headings, options)

    signs_of_trade = {key for key in keys if key.endswith("volume")}
    if _names_the_game(sheet):
        signs_of_trade.add("game")
    if not signs_of_trade:
        return sheet
    _allow_only_prices(sheet, keys, signs_of_trade, options, warn)
    # Otherwise columns near the price, such as the best bid, would be taken for forecasts.
    return replace(sheet, roles={**sheet.roles, "forecast": ""})


def _names_the_game(sheet: Sheet) -> bool:
    for heading, column in zip(sheet.headings, sheet.columns, strict=True):
        if heading_key(heading) == "game" and "trading" in column.values:
            return True
    return False


def _has_forecasts(sheet: Sheet, keys: set[str], options: ImportOptions) -> bool:
    named_columns = RoleFinder(options.columns, sheet.roles).named
    if "forecast" in named_columns:
        return bool(named_columns["forecast"])
    return any(key in ALIASES["forecast"] or NUMBERED_PARTICIPANT.fullmatch(key) for key in keys)


def _allow_only_prices(
    sheet: Sheet, keys: set[str], signs_of_trade: set[str], options: ImportOptions, warn: Warn
) -> None:
    """Let a trading market's prices be measured on their own, if the user means that."""
    has_forecasts = _has_forecasts(sheet, keys, options)
    states_fundamental = (
        options.fundamental
        or options.labels
        or (options.interest and options.dividend)
        or keys & set(ALIASES["fundamental"])
    )
    if not options.prices_only and (has_forecasts or not states_fundamental):
        raise StrayFile(
            sheet.where,
            "is of a market in which people trade, and such outside data cannot be read",
            "To measure its prices alone, give --prices-only and --fundamental. "
            + _how_to_correct(sheet.headings, signs_of_trade),
        )
    warn(
        f"{sheet.where} is of a market with trade, and only its prices are measured. So quotes "
        "count as prices, and RD and RAD divide by each period's fundamental, where a trading "
        "run's divide by the mean."
    )
