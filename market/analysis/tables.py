"""The tables that can be made from groups of runs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from market.analysis import bubbles, published
from market.analysis.bias import BiasTest
from market.analysis.groups import Group
from market.analysis.measures import MARKS, MEASURES, Row, measure_path
from market.analysis.rule_fit import WINDOW, Rule, rolling_rules
from market.analysis.statistics import bootstrap_interval, cohens_kappa, known, mean
from market.bubble import rational_path
from market.errors import InputError, suggest

TABLE_2 = ("rd", "rdmax", "iqr", "bubble", "time_to_peak", "half_life", "speculative", "bias")
TABLE_5 = ("rd", "rad", "gd", "gad", "rdmax", "iqr", "std")
RULE_TERMS = Rule._fields[:4]
RATIONAL_CONSTANTS = (400, 575, 0)

Groups = Sequence[Group]


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: list[Row]
    note: str = ""


def _summary(title: str, columns: Sequence[str], note: str = "") -> Callable[[Groups], Table]:
    def table(groups: Groups) -> Table:
        rows = [group.summary for group in groups]
        flags = [flag for flag in ("unfinished", *MARKS) if any(row[flag] for row in rows)]
        return Table(title, ("group", "runs", *columns, *flags), rows, note)

    return table


def runs(groups: Groups) -> Table:
    rows = [row for group in groups for row in (*group.run_rows, *map(group.row_of, group.left_out))]
    return Table("Each run", ("run", "group", *MEASURES, "category", "periods", "finished", *MARKS), rows)


def intervals(groups: Groups) -> Table:
    rows = []
    for group in groups:
        for measure in TABLE_2:
            if values := group.values(measure):
                low, high = bootstrap_interval(values)
                row = {"group": group.name, "measure": measure, "runs": len(values)}
                rows.append(row | {"mean": group.summary[measure], "low": low, "high": high})
    note = "95% percentile bootstrap over runs, 10,000 seeded resamples. With few runs the intervals are too narrow."
    return Table("Intervals on the means", ("group", "measure", "runs", "mean", "low", "high"), rows, note)


def _by_seat(groups: Groups, keys: tuple[str, ...]) -> dict[tuple[object, ...], list[Row]]:
    found = defaultdict(list)
    for group in groups:
        for row in group.seat_rows:
            found[tuple(row[key] for key in keys)].append(row)
    return found


def _earnings(title: str, keys: tuple[str, ...]) -> Callable[[Groups], Table]:
    def table(groups: Groups) -> Table:
        rows = [
            dict(zip(keys, key, strict=True))
            | {"runs": len({row["run"] for row in own}), "earnings": mean(row["earnings"] for row in own)}
            for key, own in _by_seat(groups, keys).items()
        ]
        return Table(title, (*keys, "runs", "earnings"), rows, "Mean points a period, out of 1300.")

    return table


def rules(groups: Groups) -> Table:
    keys, rows = ("group", "seat", "model"), []
    for key, own in _by_seat(groups, keys).items():
        fitted = [row for row in own if row["trend"] is not None]
        terms = {term: median(known(row[term] for row in fitted)) if fitted else None for term in RULE_TERMS}
        counts = {"runs": len(fitted), "identified": mean(row["identified"] for row in fitted)}
        rows.append(dict(zip(keys, key, strict=True)) | counts | terms)
    note = "Medians over runs of each seat's fitted rule. `identified` is the share of runs that tell all terms apart."
    return Table("Forecasting rules", (*keys, "runs", *RULE_TERMS, "identified"), rows, note)


def seats(groups: Groups) -> Table:
    columns = ("run", "group", "seat", "model", "earnings", "squared_error", "bias", *Rule._fields)
    return Table("Each seat of each run", columns, [row for group in groups for row in group.seat_rows])


def rolling(groups: Groups, window: int = WINDOW) -> Table:
    rows = [
        {"run": series.run, "seat": seat, "period": period} | rule._asdict()
        for group in groups
        for series in group.runs
        for seat in series.settings.seat_numbers
        for period, rule in rolling_rules(series, seat, window).items()
    ]
    note = f"Each seat's rule, fitted to the {window} periods up to each period."
    return Table("Forecasting rules over time", ("run", "seat", "period", *Rule._fields), rows, note)


def _verdicts(groups: Groups) -> dict[str, list[bool]]:
    found = defaultdict(list)
    for series in (series for group in groups for series in group.runs if series.prices.size):
        for name, verdict in bubbles.definitions(series.prices, series.fundamental).items():
            found[name].append(verdict)
    return found


def kappa(groups: Groups) -> Table:
    verdicts = _verdicts(groups)
    rows = [{"definition": a} | {b: cohens_kappa(verdicts[a], verdicts[b]) for b in verdicts} for a in verdicts]
    return Table("Cohen's kappa between bubble definitions (A.5)", ("definition", *verdicts), rows)


def definitions(groups: Groups) -> Table:
    verdicts, rows = _verdicts(groups), []
    for name, own in verdicts.items():
        others = known(cohens_kappa(own, other) for key, other in verdicts.items() if key != name)
        agreement = {"kappa_with_5f/3": cohens_kappa(own, verdicts["5f/3"]), "lowest_kappa": min(others, default=None)}
        rows.append({"definition": name, "bubble": mean(own)} | agreement)
    note = "5f/3 is a price above 5 times the fundamental for 3 periods in a row, the definition used elsewhere."
    return Table("Bubble definitions (A.5)", ("definition", "bubble", "kappa_with_5f/3", "lowest_kappa"), rows, note)


def nearest(groups: Groups) -> Table:
    rows = [
        row | {"group": group.name, "published": row["name"]}
        for group in groups
        if group.runs
        for row in published.nearest(group.summary, group.runs[0].fundamental)
    ]
    note = "Published figures from the paper's Table 2, not measured here. The human row is Hommes et al. (2008)."
    return Table("Nearest published rows", ("group", "published", "distance", *TABLE_2[:4]), rows, note)


def rational(groups: Groups) -> Table:
    paths = {c: np.array(rational_path(c)) for c in RATIONAL_CONSTANTS}
    rows = [{"c": c} | measure_path(path, path[:, None], 60, 0.05, BiasTest()) for c, path in paths.items()]
    note = "Closed forms for the paper's market: 60 + c x 1.05^t up to the cap, then 60."
    return Table("Rational expectations", ("c", *TABLE_2, "std", "gd"), rows, note)


TABLES: dict[str, Callable[[Groups], Table]] = {
    "main": _summary("Means over runs (Table 2)", TABLE_2, "Bubble shape and SPEC are means over bubble runs only."),
    "mispricing": _summary("Mispricing and volatility (Table 5)", TABLE_5),
    "errors": _summary("Forecast errors (Equation 3)", ("dispersion_error", "common_error", "common_share")),
    "categories": _summary("Shares of runs by category (B.7)", bubbles.CATEGORIES),
    "intervals": intervals,
    "earnings": _earnings("Earnings by seat", ("group", "seat", "model")),
    "models": _earnings("Earnings by model", ("group", "model")),
    "rules": rules,
    "nearest": nearest,
    "rational": rational,
    "definitions": definitions,
    "kappa": kappa,
    "runs": runs,
    "seats": seats,
    "rolling": rolling,
}


def make_table(name: str, groups: Groups, window: int = WINDOW) -> Table:
    if name.lower() not in TABLES:
        raise InputError(f"There is no table '{name}'. {suggest(name, TABLES)}")
    return rolling(groups, window) if name.lower() == "rolling" else TABLES[name.lower()](groups)
