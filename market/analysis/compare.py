"""Groups tested against each other: by Mann-Whitney (the paper's 3.3), and shares by Fisher."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from market.analysis import far
from market.analysis.cautions import differing_settings
from market.analysis.groups import Group
from market.analysis.measures import MEASURES, SEAT_MEASURES, YES_OR_NO, Row
from market.analysis.same_arms import why_not_two_arms
from market.analysis.statistics import holm, known
from market.analysis.table import Table
from market.errors import InputError, suggest
from market.text import composed, counted

Alternative = Literal["two-sided", "greater", "less"]

TESTS = {"Mann-Whitney": "Mann-Whitney U test", "Fisher": "Fisher's exact test"}
NAMES = ("group_a", "group_b", "seat")
DETAILS = ("difference", "test")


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
    columns = tuple(
        column for column in rows[0] if column not in DETAILS and (named or column not in NAMES)
    )
    title = " and ".join(TESTS[name] for name in dict.fromkeys(row["test"] for row in rows))
    notes = ["A run is one observation."]
    if 0 < len(shares := [row["measure"] for row in rows if row["test"] == "Fisher"]) < len(rows):
        notes.append(f"Fisher's test gives the p of {', '.join(shares)}.")
    if differences := differing_settings(first.runs + second.runs):
        notes.append(f"The groups differ in {', '.join(differences)}.")
    notes += overlaps(first, second, seat)
    if "far_a" in columns:
        notes.append(far.LEGEND)
    table = Table(
        f"{title} of seat {seat}" if seat else title, columns, rows, " ".join(notes), DETAILS
    )
    return corrected([table])[0]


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
    columns = max((table.columns for table in tables), key=len)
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


def _compare(
    first: Group, second: Group, measure: str, alternative: Alternative, seat: int | None
) -> Row:
    """`greater` tests whether the first group's values tend to be the larger.

    The effect is Cliff's (1993) delta, 2 U / (n m) - 1. For a yes or no it is the difference of the
    two shares.
    """
    from scipy.stats import fisher_exact, mannwhitneyu

    a = observations(first, measure, seat)
    b = observations(second, measure, seat)
    ranks = mannwhitneyu(a, b, alternative=alternative)
    is_share = measure in YES_OR_NO or (measure == "bias" and seat is not None)
    if is_share:
        p = fisher_exact(
            [[own.count(1), own.count(0)] for own in (a, b)], alternative=alternative
        ).pvalue
    else:
        p = 1.0 if len({*a, *b}) == 1 else ranks.pvalue
    return {
        "measure": measure,
        "seat": seat,
        "group_a": first.name,
        "group_b": second.name,
        "runs_a": len(a),
        "runs_b": len(b),
        "mean_a": float(np.mean(a)),
        "mean_b": float(np.mean(b)),
        "alternative": alternative,
        "u": float(ranks.statistic),
        "p": float(p),
        "p_holm": float(p),
        "difference": float(np.mean(a) - np.mean(b)),
        "effect": float(2 * ranks.statistic / (len(a) * len(b)) - 1),
        "test": "Fisher" if is_share else "Mann-Whitney",
    }


def observations(group: Group, measure: str, seat: int | None) -> list[float]:
    choices = MEASURES if seat is None else SEAT_MEASURES
    if measure not in choices:
        raise InputError(
            f"A {'run' if seat is None else 'seat'} has no measure '{measure}'. "
            f"{suggest(measure, choices)}"
        )
    rows = group.run_rows
    if seat is not None:
        in_turn = sorted(group.span_rows, key=lambda each: each[1].stretches[-1].stop)
        rows = list({series: row for series, span, row in in_turn if span.seat == seat}.values())
    values = known(row[measure] for row in rows)
    if not values:
        whose = "" if seat is None else f" for seat {seat}"
        raise InputError(
            f"No finished run of {group.name} has a value of {measure}{whose}. Choose another "
            "measure."
        )
    return values
