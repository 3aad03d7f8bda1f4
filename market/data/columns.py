"""What each column of an export holds. A package's codebook is made from these descriptions."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from market.seats.base import SeatSettings
from market.settings.market import MarketSettings


class Column(NamedTuple):
    kind: Literal["text", "integer", "number", "yes or no"]
    description: str


def _of_setting(key: str) -> str:
    """Return the first sentence of a setting's description, without its default and its limits."""
    fields = MarketSettings.model_fields | SeatSettings.model_fields
    first_sentence, _, _ = str(fields[key].description).partition(". ")
    return f"{first_sentence.rstrip('.')}."


EXPORT_COLUMNS = {
    "run": Column("text", "The run's id."),
    "group": Column("text", "The run's group in its study, or else its line-up."),
    "period": Column("integer", "The period that the forecast is of, counted from 1."),
    "seat": Column("integer", "The seat's number, counted from 1."),
    "model": Column("text", "The model, rule or person that made the forecast."),
    "forecast": Column(
        "number", "The seat's forecast of this period's price. Blank if it gave none."
    ),
    "price": Column("number", "The period's price. Blank if the run ended before it."),
    "earnings": Column("number", "The points that the forecast earned."),
    "justification": Column("text", "The reason that the seat gave for its forecast."),
    "settings": Column(
        "text", "The seat's settings that are not the defaults. It names the model that answered."
    ),
    "variant": Column("text", "The run's swept values, and what was changed in mid-run."),
    "draws": Column("text", "The seeds that could shape the run."),
    "interest": Column("number", _of_setting("interest")),
    "dividend": Column("number", _of_setting("dividend")),
    "label": Column("text", _of_setting("label")),
    "economy": Column("text", _of_setting("economy")),
    "horizon": Column("integer", _of_setting("horizon")),
    "slope": Column("number", _of_setting("slope")),
    "fundamental": Column("number", _of_setting("fundamental")),
    "price_noise": Column("number", _of_setting("price_noise")),
    "news": Column("text", "The news that reached the seat in this period."),
    "seed": Column(
        "text", f"{_of_setting('seed')} It is text, as it can have more digits than a float holds."
    ),
    "repeat": Column("text", "The run's number within its group in a study, counted from 0."),
    "mark": Column(
        "text",
        "Blank if the forecast is the seat's own. Otherwise capped (it stayed above the cap), "
        "repeated (the last one was reused), clipped (it was moved into range) or filled (a person "
        "did not answer in time).",
    ),
    "cap": Column("number", _of_setting("cap")),
    "planned_periods": Column("integer", "The length that the run was to have."),
    "first_counted": Column("integer", "The first period that the run's measures count."),
    "fill_in": Column("number", "What the market took in place of an absent person's forecast."),
    "tool_calls": Column(
        "integer", "The calls to tools that led to the forecast. Blank if the seat had no tools."
    ),
    "message": Column("text", "The message to other seats that came with the forecast."),
    "notes": Column("text", "The private notes that the seat wrote with the forecast."),
    "signal": Column("number", "The seat's newest private reading of the fundamental."),
    # An export has these only if one of its runs is of the trading game.
    "game": Column("text", "The run's game: forecasting or trading."),
    "volume": Column("integer", "The shares that changed hands in the period, among all seats."),
    "quote": Column("yes or no", "Whether the price is only a quote, at which nothing traded."),
    "orders": Column(
        "text", "The orders that the market took from the seat, each with its quantity and limit."
    ),
    "bought": Column("integer", "The shares that the seat bought, at the period's price."),
    "sold": Column("integer", "The shares that the seat sold, at the period's price."),
    "dividend_paid": Column("number", "What each share paid at the end of the period."),
    "cash": Column(
        "number", "The seat's cash after trading, interest and dividends, without the buy-back."
    ),
    "shares": Column("integer", "The seat's shares after trading."),
    "wealth": Column(
        "number", "Cash plus shares at the period's price, or at the buy-back in the last period."
    ),
    "gain": Column(
        "number", "The period's change in wealth. Opening shares count at the fundamental."
    ),
    "refused": Column(
        "integer", "The seat's replies whose orders were refused first. Blank for a person."
    ),
    "opening_cash": Column("number", "The cash with which the seat began the run."),
    "opening_shares": Column("integer", "The shares with which the seat began the run."),
    "dividends": Column("text", "What a share could pay. Each amount is equally likely."),
    "buyback": Column("number", _of_setting("buyback")),
}
# These take the place of those above in an export that has trading runs.
WITH_TRADING_RUNS = {
    "earnings": Column("number", "The points that the forecast earned. Blank in trading."),
    "fundamental": Column("number", "What a share is worth in this period."),
    "mark": Column(
        "text", f"{EXPORT_COLUMNS['mark'].description} A trader's fill-in sends no orders."
    ),
}
ORDER_COLUMNS = {
    **{name: EXPORT_COLUMNS[name] for name in ("run", "group", "variant")},
    "period": Column("integer", "The period, counted from 1."),
    "seat": EXPORT_COLUMNS["seat"],
    "model": Column("text", "The model, rule or person that sent the order."),
    "order": Column("integer", "The order's place in the seat's answer, counted from 1."),
    "side": Column("text", "Buy or sell."),
    "quantity": Column("integer", "The most shares that the order was for."),
    "limit": Column("number", "The highest price for a purchase, or the lowest for a sale."),
    "filled": Column("integer", "The shares that it traded. Blank if the run ended before that."),
    **{name: EXPORT_COLUMNS[name] for name in ("price", "volume", "quote", "forecast")},
    "cash_before": Column("number", "The seat's cash when the period began."),
    "shares_before": Column("integer", "The seat's shares when the period began."),
    **{name: EXPORT_COLUMNS[name] for name in ("label", "seed", "repeat")},
}
"""The columns of `spirits export --orders`, in their order."""


def described_export_columns(names: Sequence[str]) -> dict[str, Column]:
    """Return the descriptions of an export that has these columns."""
    descriptions = EXPORT_COLUMNS
    if "volume" in names:
        descriptions = EXPORT_COLUMNS | WITH_TRADING_RUNS
    return {name: descriptions[name] for name in names}
