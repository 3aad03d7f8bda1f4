"""The tables about seats.

A row is about one occupant, and has only the periods in which it held the seat.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group
from market.analysis.groups.statistics import known, mean
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row
from market.analysis.measures.rule_fit import WIDEST_TELLING_MARGIN, WINDOW, Rule, rolling_rules
from market.analysis.measures.series import Series
from market.record.spans import Span

RULE_TERMS = Rule._fields[:4]
RULE_COLUMNS = Rule._fields[:7]
RULE_ERRORS = Rule._fields[7:]
MARGIN_LEGEND = (
    "Margin is the widest 95% margin of a rule's weights. Above "
    f"{WIDEST_TELLING_MARGIN:g}, the weights are mostly noise."
)
IDENTITY = ("settings", "periods", "label")

Measured = list[tuple[Series, Span, Row]]


def _by(groups: Sequence[Group], keys: tuple[str, ...]) -> list[tuple[Row, Measured]]:
    """The spans that agree in `keys` and in settings, each lot with the cells that name it."""
    lots = defaultdict(list)
    for group in groups:
        for series, span, row in sorted(group.span_rows, key=lambda each: each[1].seat):
            lots[tuple(row[key] for key in (*keys, "settings", "label"))].append(
                (series, span, row)
            )
    found = []
    for own in lots.values():
        held = dict.fromkeys(row["periods"] for *_, row in own)
        periods = " or ".join(held) if len(held) <= 3 else "various"
        found.append(
            (
                {key: own[0][2][key] for key in (*keys, "settings", "label")}
                | {"periods": periods},
                own,
            )
        )
    return found


def _table(
    title: str, columns: tuple[str, ...], rows: list[Row], note: str, groups: Sequence[Group]
) -> Table:
    """People are shown `settings`, `periods` and `label` only where they say something."""
    shown = ["settings"] if any(row["settings"] for row in rows) else []
    if any(
        len(series.spans) > len(series.settings.seats) for group in groups for series in group.runs
    ):
        shown.append("periods")
        note = (
            f"{note} A changed seat counts for each occupant in the periods in which it answered."
        ).strip()
    if any(row["label"] for row in rows):
        shown.append("label")
    table = Table(title, (*columns, *shown), rows, note, IDENTITY)
    return _with_margins(table) if "trend" in columns else table


def _with_margins(table: Table) -> Table:
    details = (*table.details, *RULE_ERRORS)
    return replace(
        table, details=details, legend=MARGIN_LEGEND, procedures=(Procedure.RULE_MARGIN,)
    )


def _earnings(title: str, keys: tuple[str, ...], groups: Sequence[Group]) -> Table:
    rows = []
    for names, own in _by(groups, keys):
        paid = [row for *_, row in own if row["forecasts"]]
        points = (
            np.average(
                [row["earnings"] for row in paid], weights=[row["forecasts"] for row in paid]
            )
            if paid
            else None
        )
        runs = len({series for series, _, row in own if row["forecasts"]})
        rows.append(names | {"runs": runs, "earnings": None if points is None else float(points)})
    return _table(
        title, (*keys, "runs", "earnings"), rows, "Mean points a forecast, out of 1300.", groups
    )


def earnings(groups: Sequence[Group]) -> Table:
    return _earnings("Earnings by seat", ("group", "seat", "model"), groups)


def models(groups: Sequence[Group]) -> Table:
    return _earnings("Earnings by model", ("group", "model"), groups)


def rules(groups: Sequence[Group]) -> Table:
    keys = ("group", "seat", "model")
    rows = []
    for names, own in _by(groups, keys):
        fitted = [row for *_, row in own if row["trend"] is not None]
        terms = {
            term: median(values) if (values := known(row[term] for row in fitted)) else None
            for term in (*RULE_TERMS, "margin", *RULE_ERRORS)
        }
        rows.append(
            names
            | {"runs": len(fitted), "identified": mean(row["identified"] for row in fitted)}
            | terms
        )
    note = (
        "Medians over runs of each seat's fitted rule, and of its standard errors. Identified is "
        "the share of runs that tell all terms apart."
    )
    return _table(
        "Forecasting rules",
        (*keys, "runs", *RULE_TERMS, "margin", "identified"),
        rows,
        note,
        groups,
    )


def seats(groups: Sequence[Group]) -> Table:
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
    rows = [row for group in groups for *_, row in group.span_rows]
    table = _table("Each seat of each run", columns, rows, "", groups)
    procedures = (*table.procedures, *(group.bias.procedure for group in groups))
    designs = (series.design for group in groups for series, *_ in group.span_rows)
    return replace(table, procedures=procedures).with_details(designs)


def rolling(groups: Sequence[Group], window: int = WINDOW) -> Table:
    rows = [
        {"run": series.run, "period": period} | group.identify(series, span) | rule._asdict()
        for group in groups
        for series in group.runs
        for span in series.spans
        for period, rule in rolling_rules(series, span, window).items()
    ]
    note = (
        f"Each seat's rule, fitted to the {window} periods up to each period. No window crosses a "
        "change of the seat."
    )
    columns = ("run", "seat", "period", *RULE_COLUMNS)
    details = ("group", "model", "settings", "label")
    return _with_margins(Table("Forecasting rules over time", columns, rows, note, details))
