"""The means, the intervals and the single runs of trading, alone or beside forecasting."""

from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.group import Group, undecided_note
from market.analysis.measures.rows import Row
from market.analysis.tables import means, uncertainty

MISPRICING = ("rd", "rad")
MAIN_MEASURES = (*MISPRICING, "peak_price", "turnover", "quote_share", "consistency")
TRADED_MEASURES = ("traded_rd", "traded_rad")

DEVIATIONS_LEGEND = (
    "In trading, RD and RAD are the means of p - f and of |p - f|, over the mean fundamental f."
)
QUOTES_LEGEND = "Quoted is the share of prices at which nothing traded."
MAIN_LEGEND = (
    "Peak is the highest price, and turnover the total volume over the shares outstanding. "
    f"{QUOTES_LEGEND} Consistent is the share of answers with no bid above the seat's own "
    "forecast and no offer below it, and MAE a forecast's mean miss."
)
BUBBLE_LEGEND = "A bubble is a price above 5 times the fundamental for 3 periods in a row."


def main(groups: Sequence[Group]) -> Table:
    """Return each group's mispricing and its amount of trade."""
    measures = (*MAIN_MEASURES, "forecast_error")
    table = means.table_of_means("Means over runs", measures, None, groups)
    return replace(table, legend=join_sentences([DEVIATIONS_LEGEND, MAIN_LEGEND]))


def mispricing(groups: Sequence[Group]) -> Table:
    """Return every measure of mispricing, and RD and RAD without the quotes."""
    measures = (*means.TABLE_5, "quote_share", *TRADED_MEASURES)
    table = means.table_of_means("Mispricing and volatility", measures, MISPRICING, groups)
    sentences = [
        DEVIATIONS_LEGEND,
        "RDMAX is the largest p - f over that mean.",
        QUOTES_LEGEND,
        "RD_tr and RAD_tr leave those periods out.",
    ]
    return replace(table, legend=join_sentences(sentences))


def intervals(groups: Sequence[Group]) -> Table:
    """Return a 95% interval for each group's mean of each measure in the main table."""
    table = uncertainty.intervals(groups, (*MAIN_MEASURES, "forecast_error"))
    return replace(table, legend=join_sentences([DEVIATIONS_LEGEND, table.legend]))


def games(groups: Sequence[Group]) -> Table:
    """Return each group's RD and RAD with their 95% intervals, in one row."""
    rows = []
    procedures = []
    for group in groups:
        row: Row = {"group": group.name, "game": group.game_label, "runs": len(group.runs)}
        for measure in MISPRICING:
            interval = uncertainty.interval_of(group, measure)
            row[measure] = group.readings(measure).mean
            row |= interval.bounds.as_columns(f"{measure}_ci_")
            if interval.procedure:
                procedures.append(interval.procedure)
        rows.append(row)

    legend = (
        f"{DEVIATIONS_LEGEND} Low and high are a 95% interval, which needs two runs, and holds "
        "however any undecided runs turn out. `spirits compare` tests the difference."
    )
    note = undecided_note(groups, MISPRICING)
    table = Table("Mispricing by game", tuple(rows[0]), rows, note, (), legend, (*procedures,))
    return table.with_details(_swept_values_but_game(group) for group in groups)


def _swept_values_but_game(group: Group) -> dict[str, object]:
    return {key: value for key, value in group.swept_values.items() if key != "game"}


def runs(groups: Sequence[Group]) -> Table:
    """Return a row for every run, with the columns that its game, or the other one, has."""
    table = means.runs(groups)
    return replace(table, legend=join_sentences([DEVIATIONS_LEGEND, BUBBLE_LEGEND]))
