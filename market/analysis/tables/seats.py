"""The tables about seats: their earnings and their fitted rules.

A row is about one occupant, and covers only the periods in which it held the seat.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, MeasuredSpan
from market.analysis.groups.statistics import mean, without_nulls
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row
from market.analysis.measures.rule_fit import (
    MAX_INFORMATIVE_MARGIN,
    WEIGHT_ERRORS,
    WEIGHTS,
    WINDOW,
    rolling_rules,
)

RULE_COLUMNS = (*WEIGHTS, "r_squared", "identified", "margin")
MARGIN_LEGEND = (
    "Margin is the widest 95% margin of a rule's weights. Above "
    f"{MAX_INFORMATIVE_MARGIN:g}, the weights are mostly noise."
)
# The columns that tell two occupants with one model apart.
OCCUPANT_COLUMNS = ("settings", "periods", "label")
# A row whose runs have more different sets of periods than this says "various".
MAX_PERIOD_SETS_LISTED = 3


def earnings(groups: Sequence[Group]) -> Table:
    """Return the mean points for a forecast, by seat."""
    return _earnings_table("Earnings by seat", ("group", "seat", "model"), groups)


def models(groups: Sequence[Group]) -> Table:
    """Return the mean points for a forecast, by model."""
    return _earnings_table("Earnings by model", ("group", "model"), groups)


def _earnings_table(title: str, keys: tuple[str, ...], groups: Sequence[Group]) -> Table:
    rows = []
    for name_cells, spans in pool_spans(groups, keys):
        paid = [measured for measured in spans if measured.row["forecasts"]]
        run_count = len({measured.series for measured in paid})
        rows.append(name_cells | {"runs": run_count, "earnings": mean_points(paid)})
    note = "Mean points per forecast, out of 1300."
    return seat_table(title, (*keys, "runs", "earnings"), rows, note, groups)


def mean_points(paid: Sequence[MeasuredSpan]) -> float | None:
    """Return the mean points for a forecast. A span counts in proportion to its forecasts."""
    if not paid:
        return None
    span_means = [measured.row["earnings"] for measured in paid]
    forecast_counts = [measured.row["forecasts"] for measured in paid]
    return float(np.average(span_means, weights=forecast_counts))


def rules(groups: Sequence[Group]) -> Table:
    """Return each seat's fitted rule, as medians over the runs."""
    keys = ("group", "seat", "model")
    rows = []
    for name_cells, spans in pool_spans(groups, keys):
        fits = [measured.row for measured in spans if measured.row["trend"] is not None]
        row = name_cells | {"runs": len(fits)}
        row["identified"] = mean(fit["identified"] for fit in fits)
        for column in (*WEIGHTS, "margin", *WEIGHT_ERRORS):
            values = without_nulls(fit[column] for fit in fits)
            row[column] = median(values) if values else None
        rows.append(row)
    note = (
        "Medians over runs of each seat's fitted rule, and of its standard errors. Identified is "
        "the share of runs in which every weight could be estimated."
    )
    columns = (*keys, "runs", *WEIGHTS, "margin", "identified")
    return _with_margins(seat_table("Forecasting rules", columns, rows, note, groups))


def seats(groups: Sequence[Group]) -> Table:
    """Return a row for every occupant of every seat in every run."""
    columns = (
        "run",
        "group",
        "seat",
        "model",
        "earnings",
        "squared_error",
        "bias",
        *RULE_COLUMNS,
        "forecasts",
        "bias_p",
    )
    rows = []
    designs = []
    for group in groups:
        for measured in group.span_rows:
            rows.append(measured.row)
            designs.append(measured.series.design)
    table = _with_margins(seat_table("Each seat of each run", columns, rows, "", groups))
    bias_procedures = [group.bias.procedure for group in groups]
    table = replace(table, procedures=(*table.procedures, *bias_procedures))
    return table.with_details(designs)


def rolling(groups: Sequence[Group], window: int = WINDOW) -> Table:
    """Return, for each seat and period, the rule fitted to the `window` periods up to it."""
    rows = []
    for group in groups:
        for series in group.runs:
            for span in series.spans:
                for period, rule in rolling_rules(series, span, window).items():
                    row = {"run": series.run, "period": period} | group.identify(series, span)
                    rows.append(row | rule._asdict())
    note = (
        f"Each seat's rule, fitted to the {window} periods up to each period. No window crosses a "
        "change of the seat."
    )
    columns = ("run", "seat", "period", *RULE_COLUMNS)
    details = ("group", "model", "settings", "label")
    return _with_margins(Table("Forecasting rules over time", columns, rows, note, details))


def pool_spans(
    groups: Sequence[Group], keys: tuple[str, ...]
) -> list[tuple[Row, list[MeasuredSpan]]]:
    """Pool the spans that agree in the columns `keys`, and in their settings and label.

    Each pool comes with the cells that name its row.
    """
    name_columns = (*keys, "settings", "label")
    spans_by_name = defaultdict(list)
    for group in groups:
        for measured in sorted(group.span_rows, key=lambda measured: measured.span.seat):
            name = tuple(measured.row[column] for column in name_columns)
            spans_by_name[name].append(measured)

    pools = []
    for name, spans in spans_by_name.items():
        name_cells = dict(zip(name_columns, name, strict=True))
        period_sets = dict.fromkeys(measured.row["periods"] for measured in spans)
        if len(period_sets) <= MAX_PERIOD_SETS_LISTED:
            name_cells["periods"] = " or ".join(period_sets)
        else:
            name_cells["periods"] = "various"
        pools.append((name_cells, spans))
    return pools


def seat_table(
    title: str, columns: tuple[str, ...], rows: list[Row], note: str, groups: Sequence[Group]
) -> Table:
    """Make a table that shows each of `OCCUPANT_COLUMNS` only if it says something."""
    if any(row["settings"] for row in rows):
        columns += ("settings",)
    if any(_has_a_changed_seat(group) for group in groups):
        columns += ("periods",)
        note += " A changed seat counts for each occupant in the periods in which it answered."
    if any(row["label"] for row in rows):
        columns += ("label",)
    return Table(title, columns, rows, note.strip(), OCCUPANT_COLUMNS)


def _has_a_changed_seat(group: Group) -> bool:
    return any(len(series.spans) > len(series.settings.seats) for series in group.runs)


def _with_margins(table: Table) -> Table:
    """Add to a table of fitted rules their standard errors, and what its margins mean."""
    return replace(
        table,
        details=(*table.details, *WEIGHT_ERRORS),
        legend=MARGIN_LEGEND,
        procedures=(Procedure.RULE_MARGIN,),
    )
