"""Groups tested against each other: by Mann-Whitney (the paper's 3.3), and shares by Fisher."""

from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.table import Table
from market.analysis.groups.cautions import differing_settings
from market.analysis.groups.grouping import Group, undecided_note
from market.analysis.groups.same_arms import why_not_two_arms
from market.analysis.groups.statistics import holm
from market.analysis.groups.unknown_words import why_no_value
from market.analysis.inference.two_groups import Alternative, p_value, wins
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import MEASURES, SEAT_MEASURES, YES_OR_NO, Row, limits
from market.analysis.measures.unknowns import Readings, Reason, Undecided
from market.analysis.tables import far
from market.errors import InputError, suggest
from market.text import composed, counted

TITLES = {Procedure.MANN_WHITNEY: "Mann-Whitney U test", Procedure.FISHER: "Fisher's exact test"}
NAMES = ("group_a", "group_b", "seat")
UNDECIDED = ("undecided_a", "undecided_b")
DETAILS = ("difference", "test", *UNDECIDED)


def pick_groups(groups: Sequence[Group], names: Sequence[str], ordered: bool) -> list[Group]:
    """Each name is a group's, or a part of only one's.

    Two groups need no names, unless order matters.
    """
    if not names and not ordered and len(groups) == 2:
        return list(groups)
    if len(names) < 2:
        listed = "; ".join(group.name for group in groups[:30])
        raise InputError(f"Name two groups with --group A --group B. The runs have: {listed}.")
    picked: dict[str, Group] = {}
    for name in map(composed, names):
        found = [group for group in groups if group.name == name]
        found = found or [group for group in groups if name.lower() in group.name.lower()]
        if len(found) > 1:
            listed = "; ".join(group.name for group in found[:30])
            raise InputError(
                f"'{name}' is not one group, but part of: {listed}. Name one, or pool with --by "
                "base_group."
            )
        if not found:
            raise InputError(
                f"'{name}' is not one group. {suggest(name, (repr(each.name) for each in groups))}"
            )
        if found[0].name in picked:
            raise InputError(f"Two names mean {found[0].name}. Name different groups.")
        picked[found[0].name] = found[0]
    return list(picked.values())


def comparison_table(
    first: Group,
    second: Group,
    measures: Sequence[str],
    alternative: Alternative,
    seat: int | None,
    named: bool,
) -> Table:
    if reason := why_not_two_arms(first.runs, second.runs):
        raise InputError(f"'{first.name}' and '{second.name}' cannot be compared. {reason}")
    rows = [
        _compare(first, second, measure, alternative, seat) for measure in dict.fromkeys(measures)
    ]
    if "far" in first.summary | second.summary:
        shares_far = {"far_a": first.summary.get("far"), "far_b": second.summary.get("far")}
        rows = [row | shares_far for row in rows]
    has_undecided = any(row[column] for row in rows for column in UNDECIDED)
    hidden = set(DETAILS) - set(UNDECIDED if has_undecided else ())
    hidden |= {"mean_a_range", "mean_b_range", *(() if named else NAMES)}
    columns = tuple(column for column in rows[0] if column not in hidden)
    procedures = tuple(dict.fromkeys(_test_of(measure, seat) for measure in measures))
    title = " and ".join(TITLES[procedure] for procedure in procedures)
    notes = ["A run is one observation."]
    if len(procedures) > 1:
        shares = [row["measure"] for row in rows if row["test"] == Procedure.FISHER.label]
        notes.append(f"Fisher's test gives the p of {', '.join(shares)}.")
    if has_undecided:
        notes.append("P is the largest that the undecided runs could make it.")
        notes.append("" if seat else undecided_note([first, second], measures))
    if differences := differing_settings(first.runs + second.runs):
        notes.append(f"The groups differ in {', '.join(differences)}.")
    notes += overlaps(first, second, seat)
    if "far_a" in columns:
        notes.append(far.LEGEND)
    title = f"{title} of seat {seat}" if seat else title
    note = " ".join(filter(None, notes))
    return corrected([Table(title, columns, rows, note, DETAILS, procedures=procedures)])[0]


def corrected(tables: Sequence[Table]) -> list[Table]:
    """With each `p_holm` corrected for all the tests in all these tables."""
    p_values = [row["p"] for table in tables for row in table.rows]
    adjusted = iter(holm(p_values))
    legend = (
        "The effect is Cliff's delta, the chance that a run of A exceeds one of B less the "
        f"chance of the reverse. p_holm is corrected for {counted(len(p_values), 'test')} by "
        "Holm's method, and for none made elsewhere."
    )
    return [
        replace(table, rows=[row | {"p_holm": next(adjusted)} for row in table.rows], legend=legend)
        for table in tables
    ]


def against_the_first(
    groups: Sequence[Group],
    measures: Sequence[str],
    alternative: Alternative,
    seat: int | None,
    named: bool,
) -> Table:
    """One table, and one correction. With more than two groups, each row names its B."""
    first, *others = groups
    tables = corrected(
        [comparison_table(first, other, measures, alternative, seat, named) for other in others]
    )
    if len(tables) == 1:
        return tables[0]
    columns = tuple(dict.fromkeys(column for table in tables for column in table.columns))
    columns = columns if named else ("group_b", *columns)
    rows = [row | {key: row.get(key) for key in columns} for table in tables for row in table.rows]
    notes = [
        f"Against {other.name}: {table.note}" for other, table in zip(others, tables, strict=True)
    ]
    return replace(tables[0], columns=columns, rows=rows, note=" ".join(notes))


def overlaps(first: Group, second: Group, seat: int | None) -> list[str]:
    """Why the two samples may not be independent, or not like for like."""
    found = []
    if shared := {series.observation for series in first.runs} & {
        series.observation for series in second.runs
    }:
        found.append(
            f"The groups have {counted(len(shared), 'run')} in common, so they are not "
            "independent samples."
        )
    elif _parents(first) & _family(second) or _parents(second) & _family(first):
        found.append(
            "The groups share early periods through forks, so they are not independent samples."
        )
    spans = [
        [span for span in series.spans if span.seat == seat] for series in first.runs + second.runs
    ]
    if any(len(own) > 1 for own in spans):
        found.append(
            f"Where seat {seat} was changed during a run, only its last occupant's periods are "
            "measured."
        )
    return found


def _parents(group: Group) -> set[str]:
    """Of the forks whose inherited periods count."""
    forks = (series for series in group.runs if "parent" in series.labels and series.since == 1)
    return {series.labels["parent"] for series in forks}


def _family(group: Group) -> set[str]:
    return _parents(group) | {series.run for series in group.runs}


def _test_of(measure: str, seat: int | None) -> Procedure:
    is_share = measure in YES_OR_NO or (measure == "bias" and seat is not None)
    return Procedure.FISHER if is_share else Procedure.MANN_WHITNEY


def _compare(
    first: Group, second: Group, measure: str, alternative: Alternative, seat: int | None
) -> Row:
    """`greater` tests whether the first group's values tend to be the larger.

    The effect is Cliff's (1993) delta, 2 U / (n m) - 1. For a yes or no it is the difference of the
    two shares.
    """
    a = observations(first, measure, seat)
    b = observations(second, measure, seat)
    assert a.mean is not None and b.mean is not None
    test = _test_of(measure, seat)
    p = p_value(a, b, test, alternative)
    u = wins(a.values, b.values)
    cliffs_delta = 2 * u / (len(a.values) * len(b.values)) - 1
    row: Row = {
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
        "alternative": alternative,
        "u": u,
        "p": p,
        "p_holm": p,
        "difference": a.mean - b.mean,
        "effect": a.mean - b.mean if test is Procedure.FISHER else cliffs_delta,
        "test": test.label,
    }
    for column, readings in (("mean_a", a), ("mean_b", b)):
        if test is Procedure.FISHER and readings.undecided:
            row[f"{column}_range"] = readings.bounds
    return row


def observations(group: Group, measure: str, seat: int | None) -> Readings:
    """A measure of the group's runs, or of one seat in them. At least one run has decided it."""
    choices = MEASURES if seat is None else SEAT_MEASURES
    if measure not in choices:
        raise InputError(
            f"A {'run' if seat is None else 'seat'} has no measure '{measure}'. "
            f"{suggest(measure, choices)}"
        )
    readings = group.readings(measure) if seat is None else _of_a_seat(group, measure, seat)
    if not readings.values:
        whose = "" if seat is None else f" for seat {seat}"
        raise InputError(
            f"No run of {group.name} has a value of {measure}{whose}. {why_no_value([readings])}"
        )
    return readings


def _of_a_seat(group: Group, measure: str, seat: int) -> Readings:
    """From the seat's last occupant in each run."""
    in_turn = sorted(group.span_rows, key=lambda measured: measured[1].stretches[-1].stop)
    last_values = {series: row[measure] for series, span, row in in_turn if span.seat == seat}
    unfinished = [
        Undecided(Reason.UNFINISHED, limits(measure))
        for series in group.left_out
        if seat <= len(series.settings.seats)
    ]
    return Readings.of([*last_values.values(), *unfinished])
