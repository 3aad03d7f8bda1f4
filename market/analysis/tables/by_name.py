"""The tables that can be made from groups of runs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import HEADLINES, Group, undecided_note
from market.analysis.groups.statistics import cohens_kappa, known, standard_error
from market.analysis.measures import bubbles, learning, published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import (
    MARKS,
    MEASURES,
    PAPERS_MEASURES,
    SPEC_EVIDENCE,
    TABLE_2,
    YES_OR_NO,
    Row,
    measure_path,
)
from market.analysis.measures.rule_fit import WINDOW
from market.analysis.measures.unknowns import Readings, Undecided, Verdict
from market.analysis.tables import seats as seat_tables
from market.analysis.tables import switching, uncertainty
from market.analysis.tables.effects import effects
from market.analysis.tables.far import with_far
from market.economy import PAPERS
from market.errors import InputError, suggest
from market.text import counted

TABLE_5 = ("rd", "rad", "gd", "gad", "rdmax", "iqr", "std")
RATIONAL_CONSTANTS = (400, 575, 0)
SHOWN_AS_BOUNDS = {*YES_OR_NO, *bubbles.CATEGORIES} - {"speculative"}
"""Shares of runs. SPEC keeps the paper's figure, and the note has its bounds."""
ALWAYS_WITH_BOUNDS = ("bubble", "half_life", "speculative")
BUBBLE_EVIDENCE = ("bubbles", "never_halved", "half_life_censored", "few_growth_rates")

Groups = Sequence[Group]


def _means(title: str, columns: Sequence[str], noted: Sequence[str], groups: Groups) -> Table:
    """A row of means for each group. The note has the bounds of the `noted` measures."""
    rows = [_row_of_means(group, columns) for group in groups]
    flags = [
        flag
        for flag in ("unfinished", *MARKS, "missed", "copies")
        if any(row[flag] for row in rows)
    ]
    bounded = [
        name
        for name in columns
        if name in ALWAYS_WITH_BOUNDS or any(row.get(f"{name}_undecided") for row in rows)
    ]
    details = tuple(f"{name}_{part}" for name in bounded for part in ("undecided", "low", "high"))
    columns = ("group", "runs", *columns, *flags)
    table = Table(title, columns, rows, undecided_note(groups, noted), details)
    return table.with_details(group.swept_values for group in groups)


def _row_of_means(group: Group, columns: Sequence[str]) -> Row:
    row = dict(group.summary)
    for name in columns:
        if name not in (*MEASURES, *bubbles.CATEGORIES):
            continue
        readings = group.readings(name)
        if name in SHOWN_AS_BOUNDS and readings.undecided and readings.is_measurable:
            row[f"{name}_range"] = readings.bounds
        elif name in MEASURES:
            row[f"{name}_se"] = standard_error(readings.counted)
    return row


def main(groups: Groups) -> Table:
    """Other economies than the paper's get the measures of convergence too."""
    others = () if all(group.is_papers_kind for group in groups) else learning.MEASURES[:2]
    columns = (*TABLE_2, "forecast_error", *others)
    table = _means("Means over runs (Table 2)", columns, (*HEADLINES, *others[:1]), groups)
    procedures = []
    if any(group.summary["speculative"] is not None for group in groups):
        procedures.append(Procedure.GROWTH)
    procedures += [group.bias.procedure for group in groups if group.values("bias")]
    has_errors = any(group.values("forecast_error") for group in groups)
    legend = "MAE is the mean miss of a forecast: a seat can miss by much and have no bias."
    return replace(
        table.with_note(uncertainty.shape_note(groups)),
        details=(*BUBBLE_EVIDENCE, *table.details),
        legend=legend if has_errors else "",
        procedures=tuple(procedures),
    )


def mispricing(groups: Groups) -> Table:
    return _means("Mispricing and volatility (Table 5)", TABLE_5, ("rd", "rad"), groups)


def errors(groups: Groups) -> Table:
    columns = ("dispersion_error", "common_error", "common_share")
    return _means("Forecast errors (Equation 3)", columns, ("common_error",), groups)


def categories(groups: Groups) -> Table:
    return _means("Shares of runs by category (B.7)", bubbles.CATEGORIES, ("bubble",), groups)


def convergence(groups: Groups) -> Table:
    legend = (
        f"A run has converged once its price stays within {learning.BAND:.0%} of the fundamental, "
        "up to any shock. The periods are means over the runs that did so, at first and after "
        "shocks. Coordination is the share of the squared error that all seats have in common."
    )
    table = _means("Convergence and coordination", learning.MEASURES, ("converged",), groups)
    return replace(table, legend=legend)


def runs(groups: Groups) -> Table:
    rows = [
        row
        for group in groups
        for row in (*group.run_rows, *map(group.row_of, [*group.left_out, *group.copies]))
    ]
    every = (each for group in groups for each in (*group.runs, *group.left_out, *group.copies))
    columns = (
        "run",
        "group",
        *PAPERS_MEASURES,
        "category",
        "periods",
        "finished",
        *MARKS,
        "missed",
        *SPEC_EVIDENCE,
        "copy_of",
        *learning.MEASURES,
        "forecast_error",
    )
    procedures = (Procedure.GROWTH, *(group.bias.procedure for group in groups))
    table = Table("Each run", columns, rows, undecided_note(groups), procedures=procedures)
    return table.with_details(series.design for series in every)


def _verdicts(groups: Groups) -> dict[str, list[Verdict]]:
    """By definition, for each run that could have a bubble."""
    verdicts = defaultdict(list)
    for series in (series for group in groups for series in group.every_run):
        if series.settings.base_economy.can_bubble and series.fundamental_known:
            for name, verdict in bubbles.definitions(series.path).items():
                verdicts[name].append(verdict)
    return verdicts


def _kappas(verdicts: dict[str, list[Verdict]]) -> dict[str, dict[str, float | None]]:
    """For each two definitions, over the runs that both decide."""
    labels = {
        name: [None if isinstance(verdict, Undecided) else verdict for verdict in of_runs]
        for name, of_runs in verdicts.items()
    }
    return {a: {b: cohens_kappa(labels[a], labels[b]) for b in labels} for a in labels}


def kappa(groups: Groups) -> Table:
    kappas = _kappas(_verdicts(groups))
    rows: list[Row] = [{"definition": name, **with_others} for name, with_others in kappas.items()]
    title = "Cohen's kappa between bubble definitions (A.5)"
    return Table(title, ("definition", *kappas), rows, undecided_note(groups, ["bubble"]))


def definitions(groups: Groups) -> Table:
    verdicts = _verdicts(groups)
    kappas = _kappas(verdicts)
    rows = []
    for name, with_others in kappas.items():
        readings = Readings.of(verdicts[name])
        others = known(value for other, value in with_others.items() if other != name)
        row: Row = {
            "definition": name,
            "bubble": readings.mean,
            "undecided": len(readings.undecided),
            "kappa_with_5f/3": with_others["5f/3"],
            "lowest_kappa": min(others, default=None),
        }
        if readings.undecided and readings.is_measurable:
            row["bubble_range"] = readings.bounds
        rows.append(row | readings.bounds.as_columns("bubble_"))
    counts = ("undecided",) if any(row["undecided"] for row in rows) else ()
    legend = (
        "5f/3 is a price above 5 times the fundamental for 3 periods in a row, the definition "
        "used elsewhere."
    )
    return Table(
        "Bubble definitions (A.5)",
        ("definition", "bubble", *counts, "kappa_with_5f/3", "lowest_kappa"),
        rows,
        undecided_note(groups, ["bubble"]),
        ("undecided", "bubble_low", "bubble_high"),
        legend,
    )


def nearest(groups: Groups) -> Table:
    rows = []
    lengths = set()
    for group in groups:
        if not group.runs or not group.is_papers_kind:
            continue
        fundamental = group.runs[0].settings.base_economy.fundamental
        names = {"group": group.name}
        for row in published.nearest(group.summary, fundamental):
            rows.append(row | names | {"published": row["name"]})
        lengths |= {series.path.prices.size for series in group.runs}
    legend = (
        "Published figures from the paper's Table 2, not measured here. The human row is Hommes "
        "et al. (2008). Distance goes by the four measures shown. It ignores a bubble's shape "
        "(T_peak, HALF, SPEC) and BIAS, so a speculative bubble can be nearest to a rational one."
    )
    if lengths - {published.PAPER_PERIODS}:
        legend += (
            f" The published runs have {published.PAPER_PERIODS} periods, and these have "
            f"{' or '.join(map(str, sorted(lengths)))}."
        )
    columns = ("group", "published", "distance", *TABLE_2[:4])
    return Table("Nearest published rows", columns, rows, undecided_note(groups), legend=legend)


def rational(groups: Groups) -> Table:
    paths = {c: np.array(PAPERS.rational_path(c, periods=50, cap=1000)) for c in RATIONAL_CONSTANTS}
    rows = [
        {"c": c} | measure_path(path, path[:, None], [PAPERS] * path.size, BiasTest())
        for c, path in paths.items()
    ]
    note = "Closed forms for the paper's market: 60 + c x 1.05^t up to the cap, then 60."
    return Table("Rational expectations", ("c", *TABLE_2, "std", "gd"), rows, note)


TABLES: dict[str, Callable[[Groups], Table]] = {
    "main": main,
    "mispricing": mispricing,
    "errors": errors,
    "categories": categories,
    "convergence": convergence,
    "intervals": uncertainty.intervals,
    "evidence": uncertainty.evidence,
    "earnings": seat_tables.earnings,
    "models": seat_tables.models,
    "rules": seat_tables.rules,
    "switching": switching.fits,
    "shares": switching.shares,
    "effects": effects,
    "nearest": nearest,
    "rational": rational,
    "definitions": definitions,
    "kappa": kappa,
    "runs": runs,
    "seats": seat_tables.seats,
    "rolling": seat_tables.rolling,
}
OF_FINISHED_RUNS = (
    *(seat_tables.earnings, seat_tables.models, seat_tables.rules, seat_tables.seats),
    *(seat_tables.rolling, switching.fits, switching.shares),
)


def make_table(name: str, groups: Groups, window: int = WINDOW) -> Table:
    if name.lower() not in TABLES:
        raise InputError(f"There is no table '{name}'. {suggest(name, TABLES)}")
    make = TABLES[name.lower()]
    table = seat_tables.rolling(groups, window) if make is seat_tables.rolling else make(groups)
    if make in OF_FINISHED_RUNS:
        table = table.with_note(_left_out_note(groups))
    return table if make is rational else with_far(table, groups)


def _left_out_note(groups: Groups) -> str:
    """Why a table of seats or of fitted rules lacks some runs."""
    sentences = []
    if unfinished := sum(len(group.left_out) for group in groups):
        sentences.append(f"It leaves out {counted(unfinished, 'unfinished run')}.")
        sentences.append(undecided_note([group for group in groups if group.left_out], ["bubble"]))
    if not all(series.fundamental_known for group in groups for series in group.runs):
        sentences.append("No rule is fitted where the data do not give the fundamental.")
    return " ".join(filter(None, sentences))
