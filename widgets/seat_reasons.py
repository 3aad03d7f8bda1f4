"""One seat's justifications as a list, and the chart of its forecasts that goes beside it."""

import math

from rich.table import Table
from rich.text import Text

from market.record.marks import Mark, mark_in_words
from market.record.state import RunState
from market.text import one_line
from widgets.chart_data import ChartData, Series
from widgets.colours import Colours
from widgets.games import answer_words
from widgets.quotes import quote_marks

NO_REASON = "It gave no reason."
WHY_NO_REASON: dict[Mark | None, str] = {
    "capped": "Its own forecasts were above the cap.",
    "repeated": "None of its replies could be used.",
    "filled": "No answer came in time.",
}
"""What stands in for the justification of a forecast that the market put in."""
PERIOD_COLUMN_WIDTH = 4


def readable_periods(state: RunState, seat_number: int) -> range:
    """Return the periods in which the seat has answered and the market has set a price."""
    answered = len(state.seats[seat_number].answers)
    return range(1, min(answered, len(state.prices)) + 1)


def reason_row(state: RunState, seat_number: int, period: int, colours: Colours) -> Table:
    """Return one period's row: its number, then the answer and price above the justification."""
    answer = state.seats[seat_number].answers[period - 1]
    body = Text(one_line(answer.justification))
    if not body:
        body = Text(WHY_NO_REASON.get(answer.mark, NO_REASON), colours.muted)
    row = Table.grid(expand=True)
    row.add_column(width=PERIOD_COLUMN_WIDTH)
    row.add_column(ratio=1, overflow="fold")
    row.add_row(Text(str(period), "bold"), _headline(state, seat_number, period, colours))
    row.add_row("", body)
    return row


def _headline(state: RunState, seat_number: int, period: int, colours: Colours) -> Text:
    """Return the line with what the seat decided, what came of it, and any remarks."""
    answers = state.seats[seat_number].answers
    answer = answers[period - 1]
    words = answer_words(state)
    decision, results = words.in_brief(state, seat_number, period)

    remarks = list(results)
    if answer.mark:
        remarks.append(mark_in_words(answer.mark))
    if answer.thought:
        remarks.append("thought first")
    if period > 1 and answer.occupant.title != answers[period - 2].occupant.title:
        remarks.append(f"now {one_line(answer.occupant.title)}")
    return Text.assemble(
        (decision, f"bold {colours.seat(seat_number)}"),
        (words.before_results + ", ".join(remarks), colours.muted),
    )


def forecasts_chart(state: RunState, seat_number: int, period: int, colours: Colours) -> ChartData:
    """Return the price and the seat's forecasts of it, with a vertical line at `period`."""
    prices = tuple(enumerate(state.prices, 1))
    # A forecast is drawn at the period that it was about, which may be one past the last price.
    forecasts = tuple(enumerate(state.seats[seat_number].given_forecasts[: len(prices) + 1], 1))
    values = [value for _, value in (*prices, *forecasts) if not math.isnan(value)]
    low = min(values, default=0)
    series = (
        Series(((period, low),), colours.muted, "moment", "│"),
        Series(forecasts, colours.seat(seat_number), "dots"),
        Series(prices, colours.price),
        quote_marks(state, len(prices), colours),
    )
    last_period = max(len(prices), len(forecasts), 2)
    return ChartData(series, last_period, low, max(values, default=1))
