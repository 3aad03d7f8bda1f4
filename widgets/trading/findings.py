"""Formats a trading run's analysis for the console. It imports numpy, which is slow."""

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from market.analysis.formats.display import cell
from market.analysis.groups.trading_cautions import quote_caution
from market.analysis.measures.rows import Row
from market.analysis.measures.series import Series
from market.analysis.measures.trading.measures import TradingMeasures, trading_of
from market.analysis.measures.unknowns import with_nulls
from market.record.spans import Span
from market.settings.market import MAX_SEATS_SHOWN_SINGLY
from widgets.colours import Colours
from widgets.findings_parts import TOO_EARLY, errors_table, new_table, occupant_name, with_notes

MEASURE_LABELS = {
    "rd": "Mean overpricing",
    "rad": "Mean distance from fundamental",
    "peak_price": "Highest price",
    "turnover": "Volume over all shares",
    "quotes": "Prices that were only quotes",
    "refused": "Replies with refused orders",
    "consistency": "Orders agree with forecast",
    "forecast_error": "Mean forecast error",
}
EVERY_SEAT = "`spirits analyse --table wealth` has every seat."


def boxes(series: Series, results: Row, colours: Colours) -> list[RenderableType]:
    """Return the run's measures, its forecast errors, the seats' wealth, and their orders."""
    if not series.path.prices.size:
        return [Text(TOO_EARLY)] * 4
    values = with_nulls(results) | {"turnover": trading_of(series).turnover(series.since)}
    return [
        _measures_table(series, values, colours),
        errors_table(values, colours),
        _wealth_table(series, colours),
        _orders_table(series, colours),
    ]


def _measures_table(series: Series, values: Row, colours: Colours) -> RenderableType:
    table = new_table(colours, "", "", "", right_aligned=[1])
    for name, label in MEASURE_LABELS.items():
        table.add_row(label, Text(cell(values[name]), "bold"), Text(f"({name})", colours.muted))
    notes = ["The first two are shares of the mean fundamental, where 1 is 100%."]
    quotes = quote_caution([series])
    if quotes:
        notes.append(quotes[0].upper() + quotes[1:])
    return with_notes(table, notes, colours)


def _wealth_table(series: Series, colours: Colours) -> RenderableType:
    """List each seat's wealth so far, under the name of its latest occupant."""
    trading = trading_of(series)
    opening = trading.wealth_before(series.since)
    latest_spans = {}
    for span in sorted(_shown_spans(series), key=lambda span: (span.seat, span.periods[-1])):
        latest_spans[span.seat] = span

    table = new_table(colours, "seat", "at first", "wealth", "gain", right_aligned=[1, 2, 3])
    for seat, span in latest_spans.items():
        before, now = opening[seat - 1], trading.wealth[-1, seat - 1]
        amounts = (f"{before:,.2f}", f"{now:,.2f}", f"{now - before:+z,.2f}")
        table.add_row(occupant_name(span, colours), *amounts)

    if series.finished:
        note = "This is final: the shares have been bought back."
    else:
        value = "quote, at which nothing traded" if trading.is_quote[-1] else "price"
        note = f"This is not final: shares count at the latest {value}."
    return with_notes(_captioned(table, series), [note], colours)


def _orders_table(series: Series, colours: Colours) -> RenderableType:
    """List how much each occupant traded, and how its orders stood to its forecasts."""
    table = new_table(colours, "seat", "traded", "agree", "error", right_aligned=[1, 2, 3])
    spans = _shown_spans(series)
    seat_numbers = [span.seat for span in spans]
    for span in spans:
        name = occupant_name(span, colours)
        if seat_numbers.count(span.seat) > 1:
            name.append(f"\n  periods {span.when}", colours.muted)
        row = TradingMeasures().of_span(series, span)
        agree = cell(None) if row["consistency"] is None else f"{row['consistency']:.0%}"
        table.add_row(name, cell(row["shares_traded"]), agree, cell(row["forecast_error"]))
    note = (
        "Orders agree with a seat's forecast if no bid is above it and no offer below it. A dash "
        "means that it gave no forecast, or no orders with one."
    )
    return with_notes(_captioned(table, series), [note], colours)


def _shown_spans(series: Series) -> list[Span]:
    return [
        span for span in series.spans if span.seat <= MAX_SEATS_SHOWN_SINGLY and series.scored(span)
    ]


def _captioned(table: Table, series: Series) -> Table:
    if series.settings.is_large:
        table.caption = EVERY_SEAT
    return table
