"""The draws of an answer as a table, for the command and the Python API."""

from collections.abc import Sequence

from market.analysis.formats.table import Table
from market.analysis.measures.rows import Row
from market.asking import spread
from market.asking.moment import Moment
from market.asking.redraw import Draw


def draws_table(moment: Moment, draws: Sequence[Draw]) -> Table:
    """Return a row for each draw and one for the answer that was given, by their forecasts."""
    rows: list[Row] = []
    for draw in spread.in_order_of_forecast(moment, draws):
        rows.append(
            {
                "draw": str(draw.number or "given"),
                "forecast": draw.forecast,
                "price": draw.price,
                "remark": spread.remark(draw),
                "justification": draw.justification,
                "over_cap": draw.over_cap,
                "seed": draw.seed,
            }
        )
    columns: tuple[str, ...] = ("draw", "forecast", "price")
    if any(row["remark"] for row in rows):
        columns += ("remark",)
    return Table(
        title=(
            f"Seat {moment.seat} ({moment.title}) in period {moment.period}, forecasting period "
            f"{moment.target}"
        ),
        columns=columns,
        rows=rows,
        note=" ".join([*spread.summary(moment, draws), *moment.caveats]),
        details=("remark", "justification", "over_cap", "seed"),
    )
