"""A table's headings and values as text for people to read."""

import math

from market.analysis.formats.table import Table
from market.analysis.measures.rows import Row
from market.text import one_line

# A column that is not listed here is headed by its name.
HEADINGS = {
    "rd": "RD",
    "rdmax": "RDMAX",
    "rad": "RAD",
    "gd": "GD",
    "gad": "GAD",
    "iqr": "IQR",
    "bias": "BIAS",
    "bubble": "P_bub",
    "time_to_peak": "T_peak",
    "half_life": "HALF",
    "speculative": "SPEC",
    "forecast_error": "MAE",
    "peak_price": "peak",
    "quote_share": "quoted",
    "traded_rd": "RD_tr",
    "traded_rad": "RAD_tr",
    "consistency": "consistent",
    "opening_wealth": "opening",
    "shares_traded": "traded",
    "rd_ci_low": "low",
    "rd_ci_high": "high",
    "rad_ci_low": "low",
    "rad_ci_high": "high",
    "runs_low": "low",
    "runs_high": "high",
    "excess_low": "low",
    "excess_high": "high",
    "further_low": "low",
    "further_high": "high",
    "entropy_low": "low",
    "entropy_high": "high",
    "rd_sd_low": "low",
    "rd_sd_high": "high",
    "rd_sd": "RD_sd",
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
# These columns get three significant digits, since two decimals would often show 0.00.
MAY_BE_TINY = ("p", "p_holm", "bias_p", "speculative_p", "intensity")


def cell(value: object, column: str = "") -> str:
    """Format one value: a dash for `None`, yes or no for a bool, and a float with two decimals."""
    if value is None:
        return "-"
    if column in MAY_BE_TINY:
        return f"{value:.3g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        # The nudge makes a mean of exactly 228.515 round up, whichever side of it the float lies.
        return f"{value + math.copysign(1e-9, value):z.2f}"
    return one_line(str(value))


def cell_of(row: Row, column: str) -> str:
    """Format one cell of a row.

    A share that undecided runs could move is shown as its two bounds, so that nobody quotes it as
    if it were known.
    """
    bounds = row.get(f"{column}_range")
    if not bounds:
        return cell(row[column], column)
    low, high = bounds
    if low == high:
        return cell(low)
    return f"{cell(low)}–{cell(high)}"


def grid(table: Table) -> list[list[str]]:
    """Return the table's text as lines of cells: first the headings, and then each row."""
    lines = [[one_line(HEADINGS.get(column, column)) for column in table.columns]]
    for row in table.rows:
        lines.append([cell_of(row, column) for column in table.columns])
    return lines


def text_columns(table: Table) -> list[bool]:
    """Return, for each column, whether it holds text. Text is aligned left, and numbers right."""
    is_text = []
    for column in table.columns:
        is_text.append(any(isinstance(row[column], str) for row in table.rows))
    return is_text
