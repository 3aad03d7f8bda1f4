"""The tables with a row of means for each group, and the table of the runs behind them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, runs_of, undecided_note
from market.analysis.groups.statistics import standard_error
from market.analysis.measures import learning
from market.analysis.measures.bubbles import CATEGORIES
from market.analysis.measures.by_game import GAME_MEASURES, games_of
from market.analysis.measures.game import ForecastingMeasures
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import (
    ALL_MEASURES,
    MARKS,
    PAPERS_MEASURES,
    SPEC_EVIDENCE,
    TABLE_2,
    YES_OR_NO,
    Row,
)
from market.analysis.measures.series import Series
from market.analysis.tables.uncertainty import shape_note
from market.economy import GameName

TABLE_5 = ("rd", "rad", "gd", "gad", "rdmax", "iqr", "std")
# The shares of runs that are shown as their bounds when some runs are undecided. SPEC keeps the
# paper's figure, and the note has its bounds.
SHOWN_AS_BOUNDS = {*YES_OR_NO, *CATEGORIES} - {"speculative"}
# JSON and CSV have the bounds of these measures even when no run is undecided.
ALWAYS_WITH_BOUNDS = ("bubble", "half_life", "speculative")
BUBBLE_EVIDENCE = ("bubbles", "never_halved", "half_life_censored", "few_growth_rates")
# Each of these counts gets a column only if it is above zero in some group.
IRREGULARITIES = ("unfinished", *MARKS, "missed", "refused", "copies")
RUN_COLUMNS = (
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
# What only a forecasting run can have, besides the measures that other games leave null.
FORECASTING_RUN_COLUMNS = ("capped", "repeated", "clipped", "missed", *SPEC_EVIDENCE)


def run_columns(games: Collection[GameName]) -> tuple[str, ...]:
    """Return the columns of a table with a row for each run, for runs of these games."""
    added: list[str] = []
    unused: set[str] = set()
    for name, game in GAME_MEASURES.items():
        if name in games:
            added += [*game.own, *game.own_counts]
            unused.update(game.not_applicable)
    if not added:
        return RUN_COLUMNS
    unused = set() if "forecasting" in games else unused.union(FORECASTING_RUN_COLUMNS)
    run, group, *measures = (column for column in RUN_COLUMNS if column not in unused)
    return (run, group, "game", *measures, *added)


def run_row(group: Group, series: Series, columns: Sequence[str]) -> Row:
    """Return a run's row, with a cell for each of the `run_columns`."""
    row = group.row_of(series)
    if "game" in columns:
        row["game"] = series.labels["game"]
    return row | {column: row.get(column) for column in columns}


def main(groups: Sequence[Group]) -> Table:
    """Return the paper's Table 2. Any other economy gets two measures of convergence as well."""
    measures = [*TABLE_2, "forecast_error"]
    noted = list(ForecastingMeasures.headlines)
    if not all(group.is_papers_kind for group in groups):
        measures += ["converged", "periods_to_converge"]
        noted.append("converged")
    table = table_of_means("Means over runs (Table 2)", measures, noted, groups)

    # The footnote explains only the columns that have values.
    procedures = []
    if any(group.summary["speculative"] is not None for group in groups):
        procedures.append(Procedure.GROWTH)
    procedures += [group.bias.procedure for group in groups if group.values("bias")]
    legend = ""
    if any(group.values("forecast_error") for group in groups):
        legend = "MAE is the mean miss of a forecast: a seat can miss by much and have no bias."
    return replace(
        table.with_note(shape_note(groups)),
        details=(*BUBBLE_EVIDENCE, *table.details),
        legend=legend,
        procedures=tuple(procedures),
    )


def mispricing(groups: Sequence[Group]) -> Table:
    """Return the paper's Table 5."""
    return table_of_means("Mispricing and volatility (Table 5)", TABLE_5, ["rd", "rad"], groups)


def errors(groups: Sequence[Group]) -> Table:
    """Return the two parts of the squared forecast error in the paper's Equation 3."""
    measures = ["dispersion_error", "common_error", "common_share"]
    return table_of_means("Forecast errors (Equation 3)", measures, ["common_error"], groups)


def categories(groups: Sequence[Group]) -> Table:
    """Return the share of each group's runs in each category of the paper's B.7."""
    return table_of_means("Shares of runs by category (B.7)", CATEGORIES, ["bubble"], groups)


def convergence(groups: Sequence[Group]) -> Table:
    """Return whether and when each group's prices converge, and how far its seats coordinate."""
    legend = (
        f"A run has converged once its price stays within {learning.BAND:.0%} of the fundamental, "
        "up to any shock. The periods are means over the runs that did so, at first and after "
        "shocks. Coordination is the share of the squared error that all seats have in common."
    )
    title = "Convergence and coordination"
    table = table_of_means(title, learning.MEASURES, ["converged"], groups)
    return replace(table, legend=legend)


def runs(groups: Sequence[Group]) -> Table:
    """Return a row for every run, including the unfinished ones and the copies."""
    rows = []
    designs = []
    columns = run_columns(games_of(runs_of(groups)))
    procedures = [Procedure.GROWTH] if "speculative" in columns else []
    for group in groups:
        procedures.append(group.bias.procedure)
        for series in (*group.every_run, *group.copies):
            rows.append(run_row(group, series, columns))
            designs.append(series.design)
    note = undecided_note(groups)
    table = Table("Each run", columns, rows, note, procedures=tuple(procedures))
    return table.with_details(designs)


def summaries(groups: Sequence[Group]) -> list[Row]:
    """Return every measure of each group. With trading runs, all rows have the same keys."""
    if "game" not in run_columns(games_of(runs_of(groups))):
        return [group.summary for group in groups]
    blanks = dict.fromkeys(["group", "game", *(key for group in groups for key in group.summary)])
    return [blanks | group.summary | {"game": group.game_label} for group in groups]


def table_of_means(
    title: str, measures: Sequence[str], noted: Sequence[str] | None, groups: Sequence[Group]
) -> Table:
    """Return a row of means for each group, with a note on the bounds of the `noted` measures.

    If they are `None`, each group's game chooses them.
    """
    rows = [_row_of_means(group, measures) for group in groups]

    columns = ["group", "runs", *measures]
    for irregularity in IRREGULARITIES:
        if any(row.get(irregularity) for row in rows):
            columns.append(irregularity)

    details = []
    for name in measures:
        if name in ALWAYS_WITH_BOUNDS or any(row.get(f"{name}_undecided") for row in rows):
            details += [f"{name}_undecided", f"{name}_low", f"{name}_high"]

    # A group has no cell for what only another game measures.
    rows = [dict.fromkeys((*columns, *details)) | row for row in rows]
    table = Table(title, tuple(columns), rows, undecided_note(groups, noted), tuple(details))
    return table.with_details(group.swept_values for group in groups)


def _row_of_means(group: Group, measures: Sequence[str]) -> Row:
    """Return the group's summary, with the bounds or the standard error to show for each mean."""
    row = dict(group.summary)
    for name in measures:
        if name not in ALL_MEASURES and name not in CATEGORIES:
            continue  # `common_share` is a ratio of two means, and no run has it
        readings = group.readings(name)
        if name in SHOWN_AS_BOUNDS and readings.undecided and readings.is_measurable:
            row[f"{name}_range"] = readings.bounds
        elif name in ALL_MEASURES:
            row[f"{name}_se"] = standard_error(readings.counted)
    return row
