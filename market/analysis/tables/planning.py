"""The table of `spirits power`: the runs, hours and dollars that a study needs, from a pilot."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.fill_ins import fill_in_note
from market.analysis.groups.group import Group, undecided_note
from market.analysis.inference import pilot
from market.analysis.inference.intervals import EQUALITY_TOLERANCE
from market.analysis.inference.power import MAX_RUNS, Goal, fewest_runs
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import YES_OR_NO, Row
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Readings
from market.analysis.tables import far
from market.analysis.tables.compare import choose_test
from market.analysis.tables.effects import controls
from market.analysis.tables.observations import observations
from market.analysis.tables.trading.by_name import trading_note
from market.errors import InputError

COLUMNS = (
    "group_b",
    "measure",
    "mean_a",
    "mean_b",
    "runs",
    "runs_low",
    "runs_high",
    "power",
    "hours",
    "dollars",
    "if_half",
)
DETAILS = ("group_a", "pilot_a", "pilot_b", "test")
SECONDS_PER_HOUR = 3600


class Effort(NamedTuple):
    """The time and the money that one run takes. Each is `None` where it is not known."""

    seconds: float | None
    dollars: float | None
    is_estimate: bool = False
    """Whether they are estimates for the real models, because stand-ins played the run."""


def pairs_to_plan(groups: Sequence[Group], *, has_effect: bool) -> list[tuple[Group, Group]]:
    """Return the pairs of groups (A, B) whose comparison is to be planned.

    Each control is paired with its treated groups, or else the first group with each other. If the
    user gives the effect, one group is enough, and is paired with itself.
    """
    groups = [group for group in groups if group.runs]
    if not groups:
        raise InputError("No run is finished, and a pilot needs finished runs. Finish some first.")
    first, *others = groups
    if not others and has_effect:
        return [(first, first)]
    if not others:
        raise InputError(
            "The pilot has only one group, so it shows no difference to plan for. Add a second "
            "group, or give the difference to detect, as in --measure bubble --effect -0.3."
        )
    with_controls = [(control, treated) for treated, control in controls(groups)]
    if with_controls:
        return with_controls
    return [(first, other) for other in others]


def power_table(
    pairs: Sequence[tuple[Group, Group]],
    measures: Sequence[str],
    effect: float | None,
    goal: Goal,
    efforts: Mapping[Series, Effort],
) -> Table:
    """Return the runs needed to reach the goal, for each pair of groups (A, B) and each measure.

    With an `effect`, B's mean is taken to be A's plus that. Without one, it is the pilot's.
    """
    if effect is not None and (len(measures) != 1 or not effect or not math.isfinite(effect)):
        raise InputError(
            "--effect is the difference to detect in one measure. Give a number other than zero, "
            "and exactly one --measure."
        )
    rows = []
    groups = []
    for first, second in pairs:
        groups += [first, second]
        for measure in measures:
            rows.append(_plan_row(first, second, measure, effect, goal, efforts))

    columns: tuple[str, ...] = COLUMNS
    notes = _notes(groups, measures, goal, efforts)
    # If every row has the same group A, the note names it and saves a column.
    first_names = {first.name for first, _ in pairs}
    if len(first_names) > 1:
        columns = ("group_a", *columns)
    else:
        notes.insert(0, f"A is {first_names.pop()}.")
    if any(group.has_stand_ins for group in groups):
        columns += ("far_a", "far_b")
        notes.append(far.LEGEND)

    if effect is None:
        procedure = Procedure.POWER_FOR_THE_PILOTS_EFFECT
    else:
        procedure = Procedure.POWER_FOR_A_GIVEN_EFFECT
    note = join_sentences(notes)
    return Table("Runs needed", columns, rows, note, DETAILS, procedures=(procedure,))


def _notes(
    groups: Sequence[Group], measures: Sequence[str], goal: Goal, efforts: Mapping[Series, Effort]
) -> list[str]:
    notes = [
        f"Runs of each group for a power of {goal.power:g} in a {goal.alternative} test at "
        f"{goal.level:g}, if all of them finish. The low and high runs are a 95% interval for "
        "the runs that are truly needed, and if_half is the number if the effect is half as "
        f"large. A dash means over {MAX_RUNS:,} runs, or a figure that is not known. Hours and "
        "dollars are for both groups, one run at a time."
    ]
    for group in groups:
        if any(efforts[series].is_estimate for series in group.runs):
            notes.append(
                "For a rehearsal they are rough estimates for the real models, with local ones on "
                "this machine's CPU."
            )
            break
    # A control is in several pairs, and is to be mentioned once.
    group_by_name = {group.name: group for group in groups}
    notes.append(undecided_note(list(group_by_name.values()), measures))
    runs = []
    for group in group_by_name.values():
        runs += group.every_run
    notes.append(fill_in_note(runs))
    notes.append(trading_note(list(group_by_name.values()), measures))
    return notes


def _plan_row(
    first: Group,
    second: Group,
    measure: str,
    effect: float | None,
    goal: Goal,
    efforts: Mapping[Series, Effort],
) -> Row:
    # With a given effect, B is taken to be A moved by that effect, so only A's pilot is used.
    pilot_group_b = second if effect is None else first
    a = observations(first, measure, seat=None)
    b = observations(pilot_group_b, measure, seat=None)
    outlook = _outlook(first.name, measure, a, b, effect)
    share_with_a_value = min(
        _share_with_a_value(first, measure), _share_with_a_value(pilot_group_b, measure)
    )
    needed = _runs_needed(outlook, goal, share_with_a_value)
    if measure not in YES_OR_NO and (a.undecided or b.undecided):
        needed["runs_high"] = None  # the undecided runs could have any value

    hours = None
    dollars = None
    pair_effort = _effort_of_a_pair(first, second, efforts)
    if needed["runs"] and pair_effort.seconds is not None:
        hours = needed["runs"] * pair_effort.seconds / SECONDS_PER_HOUR
    if needed["runs"] and pair_effort.dollars is not None:
        dollars = needed["runs"] * pair_effort.dollars
    return {
        "group_a": first.name,
        "group_b": second.name if second is not first else f"A {effect:+g}",
        "measure": measure,
        "pilot_a": len(a.values),
        "pilot_b": len(b.values) if effect is None else None,
        "mean_a": a.mean,
        "mean_b": (b.mean or 0.0) + (effect or 0.0),
        "runs": needed["runs"],
        "runs_low": needed["runs_low"],
        "runs_high": needed["runs_high"],
        "power": needed["power"],
        "hours": hours,
        "dollars": dollars,
        "if_half": needed["if_half"],
        "test": choose_test(measure, seat=None).label,
        "far_a": first.summary.get("far"),
        "far_b": second.summary.get("far"),
    }


def _runs_needed(outlook: pilot.Outlook, goal: Goal, share_with_a_value: float) -> Row:
    """Return the runs a group that each case of the outlook needs, and the power that they give.

    A measure such as the half-life needs a bubble, so only a share of the runs gives a value, and
    more runs must be played than values are needed. `None` stands for over `MAX_RUNS` values.
    """

    def values_needed(power_curve: pilot.PowerCurve) -> int | None:
        return fewest_runs(partial(power_curve, goal=goal), goal)

    def runs_for(values: int | None) -> int | None:
        if values is None:
            return None
        return math.ceil(values / share_with_a_value - 1e-9)  # rounding error must not add a run

    expected_values = values_needed(outlook.expected)
    runs = runs_for(expected_values)
    runs_low = runs_for(values_needed(outlook.at_best))
    runs_high = runs_for(values_needed(outlook.at_worst))

    # The interval comes from another approximation than the estimate, and must not exclude it.
    if runs is not None:
        if runs_low is None or runs_low > runs:
            runs_low = runs
        if runs_high is not None and runs_high < runs:
            runs_high = runs
    return {
        "runs": runs,
        "runs_low": runs_low,
        "runs_high": runs_high,
        "power": outlook.expected(expected_values, goal) if expected_values else None,
        "if_half": runs_for(values_needed(outlook.if_half)),
    }


def _outlook(
    group_name: str, measure: str, a: Readings, b: Readings, effect: float | None
) -> pilot.Outlook:
    """Choose among the four cases of `pilot`, or raise `InputError` if the pilot cannot serve."""
    if measure in YES_OR_NO:
        if effect is None:
            return pilot.for_the_pilots_shares(a, b)
        share_b = (a.mean or 0) + effect
        if not -1e-9 <= share_b <= 1 + 1e-9:
            raise InputError(
                f"{measure} is {a.mean:.2f} in {group_name}, so that effect takes it outside 0 to "
                "1. Give a smaller one, or change its sign."
            )
        return pilot.for_a_given_change_of_share(a, effect)

    if min(len(a.values), len(b.values)) < 2:
        raise InputError(
            f"One run does not show how {measure} varies. Play more, with other seeds."
        )
    if effect is None:
        return pilot.for_the_pilots_difference(a.values, b.values)
    if np.ptp(a.values) < EQUALITY_TOLERANCE:
        raise InputError(
            f"Every run of {group_name} has the same {measure}, which does not show how it varies. "
            "Take as the pilot a group in which it does."
        )
    return pilot.for_a_given_difference(a.values, effect)


def _share_with_a_value(group: Group, measure: str) -> float:
    """Return the share of the group's runs that give a value of the measure."""
    # An unfinished run may give a value without being among `runs`, so the ratio can exceed 1.
    return min(len(group.values(measure)) / len(group.runs), 1)


def _effort_of_a_pair(first: Group, second: Group, efforts: Mapping[Series, Effort]) -> Effort:
    """Return the mean effort of one run of A plus that of one run of B."""
    # In an array of floats `None` becomes NaN, so one unknown effort makes the total unknown.
    seconds = 0.0
    dollars = 0.0
    for group in (first, second):
        seconds += float(np.array([efforts[run].seconds for run in group.runs], float).mean())
        dollars += float(np.array([efforts[run].dollars for run in group.runs], float).mean())
    return Effort(
        seconds=None if math.isnan(seconds) else seconds,
        dollars=None if math.isnan(dollars) else dollars,
    )
