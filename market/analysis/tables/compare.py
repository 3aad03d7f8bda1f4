"""The table of `spirits compare`, which tests groups against each other.

A number gets a Mann-Whitney test, as in the paper's 3.3, and a yes or no gets Fisher's exact test.
"""

from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.cautions import differing_settings
from market.analysis.groups.fill_ins import fill_in_legend
from market.analysis.groups.group import Group, runs_of, undecided_note
from market.analysis.groups.same_treatment import why_one_treatment
from market.analysis.groups.statistics import holm
from market.analysis.inference.two_groups import Alternative, mann_whitney_u, p_value
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import (
    YES_OR_NO,
    Row,
)
from market.analysis.measures.unknowns import Readings
from market.analysis.tables import far
from market.analysis.tables.observations import observations
from market.analysis.tables.overlaps import overlaps
from market.analysis.tables.trading.by_name import trading_note
from market.errors import InputError
from market.settings.differences import SEAT_TREATMENTS
from market.text import counted

TITLES = {Procedure.MANN_WHITNEY: "Mann-Whitney U test", Procedure.FISHER: "Fisher's exact test"}
NAME_COLUMNS = ("group_a", "group_b", "seat")
UNDECIDED_COLUMNS = ("undecided_a", "undecided_b")
DETAILS = ("difference", "test", *UNDECIDED_COLUMNS)


def compare_with_first(
    groups: Sequence[Group],
    measures: Sequence[str],
    alternative: Alternative,
    seat: int | None,
    named: bool,
) -> Table:
    """Test each later group against the first, in one table with one correction for all tests.

    The arguments are those of `comparison_table`.
    """
    first, *others = groups
    tables = []
    for other in others:
        tables.append(comparison_table(first, other, measures, alternative, seat, named))
    tables = with_holm_correction(tables)
    if len(tables) == 1:
        return tables[0]

    # With more than two groups, each row must say which one is its B.
    every_column = [] if named else ["group_b"]
    for table in tables:
        every_column += table.columns
    columns = tuple(dict.fromkeys(every_column))

    rows = []
    notes = []
    for other, table in zip(others, tables, strict=True):
        notes.append(f"Against {other.name}: {table.note}")
        for row in table.rows:
            # A column that only another comparison has is null here.
            rows.append(row | {column: row.get(column) for column in columns})
    return replace(tables[0], columns=columns, rows=rows, note=" ".join(notes))


def comparison_table(
    first: Group,
    second: Group,
    measures: Sequence[str],
    alternative: Alternative,
    seat: int | None,
    named: bool,
) -> Table:
    """Test group A (`first`) against group B (`second`), with a row for each measure.

    The alternative `greater` is that A's values tend to be the larger. With a `seat`, the measures
    are that seat's and not the run's. With `named`, the table has columns for the groups' names.
    """
    check_two_treatments(first, second)
    rows = []
    for measure in dict.fromkeys(measures):
        rows.append(_comparison_row(first, second, measure, alternative, seat))

    # The columns are the keys of a row, in their order, apart from these.
    hidden = {"difference", "test", "mean_a_range", "mean_b_range"}
    if not _has_undecided(rows):
        hidden.update(UNDECIDED_COLUMNS)
    if not named:
        hidden.update(NAME_COLUMNS)
    columns = tuple(column for column in rows[0] if column not in hidden)

    procedures = tuple(dict.fromkeys(choose_test(measure, seat) for measure in measures))
    title = " and ".join(TITLES[procedure] for procedure in procedures)
    if seat:
        title += f" of seat {seat}"
    note = _note(first, second, rows, seat)
    [table] = with_holm_correction(
        [Table(title, columns, rows, note, DETAILS, procedures=procedures)]
    )
    return table


def check_two_treatments(first: Group, second: Group) -> None:
    """Raise `InputError` if the groups differ only in a setting that took no effect."""
    reason = why_one_treatment(first.runs, second.runs)
    if reason:
        raise InputError(f"'{first.name}' and '{second.name}' cannot be compared. {reason}")


def _has_undecided(rows: Sequence[Row]) -> bool:
    return any(row["undecided_a"] or row["undecided_b"] for row in rows)


def _note(first: Group, second: Group, rows: Sequence[Row], seat: int | None) -> str:
    sentences = ["A run is one observation."]
    by_fisher = [row["measure"] for row in rows if row["test"] == Procedure.FISHER.label]
    if 0 < len(by_fisher) < len(rows):
        sentences.append(f"Fisher's test gives the p-value of {', '.join(by_fisher)}.")
    if _has_undecided(rows):
        sentences.append("Each p-value is the largest that the undecided runs could make it.")
        if not seat:
            measures = [row["measure"] for row in rows]
            sentences.append(undecided_note([first, second], measures))
    differing = differing_settings(first.runs + second.runs)
    # Between two games nearly every setting differs, and `trading_note` names those that matter.
    if differing and first.game == second.game:
        sentences.append(f"The groups differ in {', '.join(differing)}.")
    elif differing:
        shared = [key for key in differing if key in SEAT_TREATMENTS]
        sentences.append(f"Their seats differ in {', '.join(shared)}." if shared else "")
    sentences.append(trading_note([first, second], [row["measure"] for row in rows]))
    sentences += overlaps(first, second, seat)
    if "far_a" in rows[0]:
        sentences.append(far.LEGEND)
    if "filled_a" in rows[0]:
        sentences.append(fill_in_legend(runs_of([first, second])))
    return join_sentences(sentences)


def with_holm_correction(tables: Sequence[Table]) -> list[Table]:
    """Return the tables with each `p_holm` corrected for all the tests in all of them."""
    p_values = []
    for table in tables:
        p_values += [row["p"] for row in table.rows]
    legend = (
        "The effect is Cliff's delta: the chance that a run of A exceeds one of B, minus the "
        f"chance of the reverse. p_holm is corrected for {counted(len(p_values), 'test')} by "
        "Holm's method, but not for any test made elsewhere."
    )

    # The corrected values come in the order of the rows.
    corrected_p_values = iter(holm(p_values))
    corrected_tables = []
    for table in tables:
        rows = [row | {"p_holm": next(corrected_p_values)} for row in table.rows]
        corrected_tables.append(replace(table, rows=rows, legend=legend))
    return corrected_tables


def choose_test(measure: str, seat: int | None) -> Procedure:
    """Return Fisher's test for a yes or no, and the Mann-Whitney test for a number."""
    # One seat is biased or not, whereas a run has a share of biased seats.
    if measure in YES_OR_NO or (measure == "bias" and seat is not None):
        return Procedure.FISHER
    return Procedure.MANN_WHITNEY


def _comparison_row(
    first: Group, second: Group, measure: str, alternative: Alternative, seat: int | None
) -> Row:
    """Test one measure, and return its row.

    The effect is Cliff's (1993) delta, 2 U / (n m) - 1 for groups of n and m runs. For a yes or no
    it is the difference of the two shares.
    """
    a = observations(first, measure, seat)
    b = observations(second, measure, seat)
    assert a.mean is not None and b.mean is not None
    test = choose_test(measure, seat)
    p = p_value(a, b, test, alternative)
    u = mann_whitney_u(a.values, b.values)
    cliffs_delta = 2 * u / (len(a.values) * len(b.values)) - 1
    difference = a.mean - b.mean
    row = group_cells(first, second, measure, seat, a, b) | {
        "alternative": alternative,
        "u": u,
        "p": p,
        "p_holm": p,  # `with_holm_correction` replaces it, once all the tests are known
        "difference": difference,
        "effect": difference if test is Procedure.FISHER else cliffs_delta,
        "test": test.label,
    }
    for column, readings in (("mean_a", a), ("mean_b", b)):
        if test is Procedure.FISHER and readings.undecided:
            row[f"{column}_range"] = readings.bounds
    return row | caveat_cells(first, second, seat)


def group_cells(
    first: Group, second: Group, measure: str, seat: int | None, a: Readings, b: Readings
) -> Row:
    """Return the cells that say what a row compares. `a` and `b` are the groups' `observations`."""
    return {
        "measure": measure,
        "seat": seat,
        "group_a": first.name,
        "group_b": second.name,
        "runs_a": len(a.values),
        "runs_b": len(b.values),
        "undecided_a": len(a.undecided),
        "undecided_b": len(b.undecided),
        "mean_a": a.mean,
        "mean_b": b.mean,
    }


def caveat_cells(first: Group, second: Group, seat: int | None) -> Row:
    """Return each group's share of far forecasts and its count of fill-ins, if either has any."""
    row: Row = {}
    if first.has_stand_ins or second.has_stand_ins:
        row["far_a"] = first.summary.get("far")
        row["far_b"] = second.summary.get("far")
    if first.has_fill_ins or second.has_fill_ins:
        row["filled_a"] = _fill_in_count(first, seat)
        row["filled_b"] = _fill_in_count(second, seat)
    return row


def _fill_in_count(group: Group, seat: int | None) -> int | None:
    """Count the fill-ins of a group, or of one seat in it. Outside data do not give them."""
    count: int | None = group.summary["filled"]
    if count is None or seat is None:
        return count
    return sum(len(series.absences.get(seat, ())) for series in group.every_run)
