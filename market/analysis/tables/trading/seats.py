"""The tables about traders: their wealth, their gains, and whether they act on their forecasts.

A row is about one occupant, and covers only the periods in which it held the seat.
"""

from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, MeasuredSpan
from market.analysis.groups.statistics import mean
from market.analysis.tables import seats as seat_tables

MEASURES = ("wealth", "gain", "trade_profit", "shares_traded", "consistency", "forecast_error")
DETAILS = ("opening_wealth", "refused")
LEGEND = (
    "Wealth is the cash at the end, after the buy-back, and only a seat's last occupant has it. "
    "Gain is the change in wealth, with interest and dividends. Trade_profit is what the trades "
    "added to the final wealth, against making none, and sums to 0 over a market. These three need "
    "a finished run. Consistent is the share of answers with no bid above the seat's own forecast "
    "and no offer below it, and MAE a forecast's mean miss."
)


def wealth(groups: Sequence[Group]) -> Table:
    """Return each seat's wealth and gain, as means over the runs."""
    return _pooled_table("Wealth by seat", ("group", "seat", "model"), groups)


def models(groups: Sequence[Group]) -> Table:
    """Return the same by model, as means over its seats and runs."""
    return _pooled_table("Wealth by model", ("group", "model"), groups)


def _pooled_table(title: str, keys: tuple[str, ...], groups: Sequence[Group]) -> Table:
    rows = []
    for name_cells, spans in seat_tables.pool_spans(groups, keys):
        row = name_cells | {"runs": len({measured.series for measured in spans})}
        for column in (*MEASURES, *DETAILS):
            row[column] = mean(measured.row.get(column) for measured in spans)
        row["earnings"] = _points(spans)
        rows.append(row)

    note = "Each figure is a mean for one seat in one run."
    columns = (*keys, "runs", *MEASURES)
    if _has_forecasters(groups):
        columns += ("earnings",)
        note += " A forecaster has only earnings: its mean points per forecast, out of 1300."
    return _with_details(seat_tables.seat_table(title, columns, rows, note, groups))


def _points(spans: Sequence[MeasuredSpan]) -> float | None:
    paid = [measured for measured in spans if measured.row["earnings"] is not None]
    return seat_tables.mean_points(paid)


def seats(groups: Sequence[Group]) -> Table:
    """Return a row for every occupant of every seat in every run."""
    columns: tuple[str, ...] = ("run", "group", "seat", "model", *MEASURES, "squared_error", "bias")
    if _has_forecasters(groups):
        columns += ("earnings", *seat_tables.RULE_COLUMNS)
    columns += ("forecasts", "bias_p")

    rows = []
    designs = []
    for group in groups:
        for measured in group.span_rows:
            rows.append(dict.fromkeys((*MEASURES, *DETAILS)) | measured.row)
            designs.append(measured.series.design)
    table = _with_details(
        seat_tables.seat_table("Each seat of each run", columns, rows, "", groups)
    )
    table = replace(table, procedures=tuple(group.bias.procedure for group in groups))
    return table.with_details(designs)


def _has_forecasters(groups: Sequence[Group]) -> bool:
    return any(group.game == "forecasting" for group in groups)


def _with_details(table: Table) -> Table:
    """Add the legend and the `DETAILS`, and show those that matter to these rows."""
    columns = table.columns
    opening_wealths = {row["opening_wealth"] for row in table.rows} - {None}
    if len(opening_wealths) > 1:
        position = columns.index("wealth")
        columns = (*columns[:position], "opening_wealth", *columns[position:])
    if any(row["refused"] for row in table.rows):
        columns += ("refused",)
    return replace(table, columns=columns, details=(*table.details, *DETAILS), legend=LEGEND)
