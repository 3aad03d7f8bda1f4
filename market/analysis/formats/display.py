"""A table's headings and values, as people read them."""

import math

from market.analysis.formats.table import Table
from market.analysis.measures.rows import Row
from market.text import one_line

HEADINGS = {name: name.upper() for name in ("rd", "rdmax", "rad", "gd", "gad", "iqr", "bias")} | {
    "bubble": "P_bub",
    "time_to_peak": "T_peak",
    "half_life": "HALF",
    "speculative": "SPEC",
    "forecast_error": "MAE",
    "runs_low": "low",
    "runs_high": "high",
    "no-bubble-low-volatility": "calm",
    "no-bubble-volatility": "volatile",
    "bubble-early": "early",
    "bubble-late": "late",
    "bubble-persistent": "persistent",
    "bubble-other": "other",
    "periods_to_converge": "T_conv",
    "periods_to_reconverge": "T_reconv",
    "forecast_spread": "spread",
    "fitness_memory": "memory",
    "price_weight": "price",
    "own_weight": "own",
    "fundamental_weight": "fundam.",
}
MAY_BE_TINY = ("p", "p_holm", "bias_p", "speculative_p", "intensity")


def cell(value: object, column: str = "") -> str:
    if value is None:
        return "-"
    if column in MAY_BE_TINY:
        return f"{value:.3g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    # A mean that is exactly 228.515 rounds up, whichever side of it the float lies.
    if isinstance(value, float):
        return f"{value + math.copysign(1e-9, value):z.2f}"
    return one_line(str(value))


def cell_of(row: Row, column: str) -> str:
    """A share that undecided runs could move is shown as its bounds, so that none is misquoted."""
    if bounds := row.get(f"{column}_range"):
        return "–".join(map(cell, dict.fromkeys(bounds)))
    return cell(row[column], column)


def grid(table: Table) -> list[list[str]]:
    """The headings and then the rows, as people read them."""
    rows = [[cell_of(row, column) for column in table.columns] for row in table.rows]
    return [[one_line(HEADINGS.get(column, column)) for column in table.columns], *rows]


def text_columns(table: Table) -> list[bool]:
    return [any(isinstance(row[column], str) for row in table.rows) for column in table.columns]
