"""The table of `spirits compare --equivalent`, which tests that groups are alike within a margin.

A test that finds no difference does not show that there is none. This one can show that the
difference is small.
"""

import math
from collections.abc import Sequence

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.fill_ins import fill_in_legend
from market.analysis.groups.group import Group, runs_of, undecided_note
from market.analysis.groups.slices import pools_seeds, seed_of
from market.analysis.groups.statistics import holm
from market.analysis.inference.equivalence import LEVEL, means_equivalence, shares_equivalence
from market.analysis.inference.intervals import modes_of
from market.analysis.measures.by_game import GAME_MEASURES
from market.analysis.measures.game import ForecastingMeasures
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import Row
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import SHARE, Bounds, Undecided
from market.analysis.tables import compare, far
from market.analysis.tables.effects import as_bounds, calm_and_bubble_means
from market.analysis.tables.observations import observations, seat_results
from market.analysis.tables.overlaps import overlaps, share_early_periods
from market.analysis.tables.trading.by_name import trading_note
from market.errors import InputError
from market.text import counted

COLUMNS = ("measure", "runs_a", "runs_b", "difference", "low", "high", "p", "p_holm", "alike")
DETAILS = ("mean_a", "mean_b", "margin", "paired", "method", *compare.UNDECIDED_COLUMNS)
CAVEAT_COLUMNS = ("far_a", "far_b", "filled_a", "filled_b")

Results = dict[Series, float | Undecided]


def alike_table(
    groups: Sequence[Group], measures: Sequence[str], margin: float, seat: int | None, named: bool
) -> Table:
    """Test that each later group's mean is within `margin` of the first's, for each measure.

    With a `seat`, the measures are that seat's. With `named`, columns give the groups' names.
    """
    if not 0 < margin < math.inf:
        raise InputError(
            f"--equivalent takes a margin above 0, not {margin:g}. Give the largest difference "
            "that would not matter, in the measure's own units, as in --equivalent 0.1."
        )
    first, *others = groups
    rows = []
    for other in others:
        _check_comparable(first, other)
        rows += [_row(first, other, measure, margin, seat) for measure in dict.fromkeys(measures)]

    # A row without a test still counts, since its test was asked for.
    p_values = [1.0 if row["p"] is None else row["p"] for row in rows]
    for row, corrected in zip(rows, holm(p_values), strict=True):
        row["p_holm"] = None if row["p"] is None else corrected
        row["alike"] = "yes" if corrected < LEVEL else "not shown"

    caveats = [column for column in CAVEAT_COLUMNS if any(column in row for row in rows)]
    rows = [dict.fromkeys(caveats) | row for row in rows]
    names = compare.NAME_COLUMNS if named else ("group_b",) * (len(others) > 1)
    columns = (*names, *COLUMNS, *caveats)
    if any(row[column] for row in rows for column in compare.UNDECIDED_COLUMNS):
        columns += compare.UNDECIDED_COLUMNS

    sentences = [_finding(row, names_group=len(others) > 1) for row in rows]
    if not seat:
        sentences.append(undecided_note(groups, measures))
    for other in others:
        sentences += cautions(first, other, seat)
    sentences.append(trading_note(groups, measures))
    title = f"Two one-sided tests of a margin of {margin:g}" + (
        f", for seat {seat}" if seat else ""
    )
    procedures = tuple(row["procedure"] for row in rows if row["procedure"])
    note = join_sentences(dict.fromkeys(sentences))
    return Table(title, columns, rows, note, DETAILS, _legend(rows, columns, groups), procedures)


def _check_comparable(first: Group, second: Group) -> None:
    compare.check_two_treatments(first, second)
    for group in (first, second):
        if pools_seeds(group):
            raise InputError(
                f"{group.name} pools cells of a study that share their seeds, so its runs are not "
                "independent, and could look alike too easily. Keep one cell with --where."
            )


def cautions(first: Group, second: Group, seat: int | None) -> list[str]:
    """Return a sentence for each reason why the groups may be alike whatever their treatments."""
    sentences = overlaps(first, second, seat)
    if share_early_periods(first, second):
        sentences.append("Those periods are measured too, which makes the groups more alike.")
    return sentences


def _row(first: Group, second: Group, measure: str, margin: float, seat: int | None) -> Row:
    a = observations(first, measure, seat)
    b = observations(second, measure, seat)
    is_share = compare.choose_test(measure, seat) is Procedure.FISHER
    if is_share and margin >= 1:
        raise InputError(
            f"{measure} is a share, and any two lie within {margin:g} of each other. Give a "
            "margin below 1, such as 0.1 for ten percentage points."
        )
    sample_a, sample_b, is_paired = _samples(
        _results(first, measure, seat), _results(second, measure, seat)
    )
    humps = _humps(first, second, measure, seat)
    if is_share:
        test = shares_equivalence(sample_a, sample_b, margin, is_paired)
    else:
        test = means_equivalence(sample_a, sample_b, margin, is_paired, humps)

    assert a.mean is not None and b.mean is not None
    row = compare.group_cells(first, second, measure, seat, a, b) | {
        "difference": a.mean - b.mean,
        "margin": margin,
        "paired": is_paired,
        "p": test.p,
        "method": test.procedure.label if test.procedure else "none",
        "procedure": test.procedure,
        "only_kind": None if is_share or humps else _only_kind_of_run(first, second),
    }
    return row | test.interval.as_columns() | compare.caveat_cells(first, second, seat)


def _results(group: Group, measure: str, seat: int | None) -> Results:
    """Return the measure in each run to which it applies."""
    if seat is None:
        results = {series: group.measures_of(series).get(measure) for series in group.every_run}
    else:
        results = seat_results(group, measure, seat)
    return {series: result for series, result in results.items() if result is not None}


def _samples(first: Results, second: Results) -> tuple[list[Bounds], list[Bounds], bool]:
    """Return each group's values, and whether they pair up by seed. If so, they are in step."""
    first_by_seed = {seed_of(series): result for series, result in first.items()}
    second_by_seed = {seed_of(series): result for series, result in second.items()}
    has_unique_seeds = len(first_by_seed) == len(first) and len(second_by_seed) == len(second)
    is_paired = has_unique_seeds and first_by_seed.keys() == second_by_seed.keys()
    second_results = list(second.values())
    if is_paired:
        second_results = [second_by_seed[seed] for seed in first_by_seed]
    return list(map(as_bounds, first.values())), list(map(as_bounds, second_results)), is_paired


def _humps(first: Group, second: Group, measure: str, seat: int | None) -> Bounds | None:
    """Return a measure's usual value in each of two kinds of run, if the groups have both."""
    if measure == "bias":  # the seats of one run tend to be biased together
        return SHARE
    if seat is None:
        return calm_and_bubble_means(measure, first, second)
    if _only_kind_of_run(first, second) or not modes_of("rd", first.every_run):
        return None
    values = [
        value for group in (first, second) for value in observations(group, measure, seat).values
    ]
    return Bounds(min(values), max(values))


def _only_kind_of_run(first: Group, second: Group) -> str | None:
    """Return words such as "without a bubble", if all runs of both groups are of one kind."""
    kinds = first.kinds_of_run() | second.kinds_of_run()
    if len(kinds) != 1:
        return None
    [kind] = kinds
    words = [GAME_MEASURES[group.game].kinds_of_run[kind] for group in (first, second)]
    return ", or ".join(dict.fromkeys(words))


def _finding(row: Row, names_group: bool) -> str:
    """Say what one row shows, and no more."""
    subject = f"The means of {row['measure']}"
    if names_group:
        subject = f"Against {row['group_b']}: the means of {row['measure']}"
    margin = f"{row['margin']:g}"
    if row["p"] is None:
        return f"{subject} cannot be tested, as the runs are too few or do not vary."
    if row["alike"] == "yes":
        sentence = f"{subject} differ by less than {margin}, at the {LEVEL:.0%} level."
        if row["only_kind"]:
            sentence += f" That holds only among runs {row['only_kind']}, as all of these are."
        if row["only_kind"] in ForecastingMeasures.kinds_of_run.values():
            sentence += " To bound how often the other kind occurs, test the measure bubble."
        return sentence
    sentence = f"{subject} are not shown to be within {margin}"
    if abs(row["difference"]) >= row["margin"]:
        return f"{sentence}: in these runs they are {abs(row['difference']):.3g} apart."
    return f"{sentence}, nor to be further apart. More runs could settle it."


def _legend(rows: Sequence[Row], columns: Sequence[str], groups: Sequence[Group]) -> str:
    sentences = [
        "The difference is A's mean minus B's, and low and high are its 90% interval. Alike is "
        f"yes if p_holm, which is corrected for {counted(len(rows), 'test')} by Holm's method, is "
        f"under {LEVEL}. It is about the means only, and needs a margin that was chosen before "
        "the runs were seen."
    ]
    if any(row["paired"] for row in rows):
        sentences.append("Where both groups have the same seeds, the runs are paired by seed.")
    if "undecided_a" in columns:
        sentences.append("The tests take the undecided runs at their least favourable.")
    if "far_a" in columns:
        sentences.append(far.LEGEND)
    if "filled_a" in columns:
        sentences.append(fill_in_legend(runs_of(groups)))
    return join_sentences(sentences)
