"""The table of `spirits power`: runs, hours and dollars, from a pilot."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group, undecided_note
from market.analysis.inference import pilot
from market.analysis.inference.power import MOST_RUNS, Goal, fewest_runs
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import YES_OR_NO, Row
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Readings
from market.analysis.tables import far
from market.analysis.tables.compare import observations
from market.analysis.tables.effects import controls
from market.errors import InputError

COLUMNS = (
    *("group_b", "measure", "mean_a", "mean_b", "runs", "runs_low", "runs_high"),
    *("power", "hours", "dollars", "if_half"),
)
DETAILS = ("group_a", "pilot_a", "pilot_b", "test")


class Effort(NamedTuple):
    """Of one run. `None` where it is not known."""

    seconds: float | None
    dollars: float | None
    is_estimate: bool = False


def pairs_to_plan(groups: Sequence[Group], *, has_effect: bool) -> list[tuple[Group, Group]]:
    """The first group against each other, or in a sweep each control against those at its point.

    A given effect needs no second group.
    """
    groups = [group for group in groups if group.runs]
    if not groups:
        raise InputError("No run is finished. A pilot needs whole runs.")
    if len(groups) == 1 and has_effect:
        return [(groups[0], groups[0])]
    if len(groups) == 1:
        raise InputError(
            "One group shows no effect. Add a second, or give the difference to detect, as in "
            "--measure bubble --effect -0.3."
        )
    paired = [(control, treated) for treated, control in controls(groups)]
    return paired or [(groups[0], other) for other in groups[1:]]


def power_table(
    pairs: Sequence[tuple[Group, Group]],
    measures: Sequence[str],
    effect: float | None,
    goal: Goal,
    efforts: Mapping[Series, Effort],
) -> Table:
    """Each pair is A and B. With an `effect`, B's mean is taken to be A's plus that."""
    if effect is not None and (len(measures) != 1 or not effect or not math.isfinite(effect)):
        raise InputError("--effect is a difference, not zero, in one --measure. Name that one.")
    rows = [_row(*pair, name, effect, goal, efforts) for pair in pairs for name in measures]
    groups = [group for pair in pairs for group in pair]
    notes = [
        f"Runs of each group for a power of {goal.power:g} in a {goal.alternative} test at "
        f"{goal.level:g}, if all of them finish. The low and high runs are a 95% interval for "
        "the runs that are truly needed, and if_half is the number if the effect is half as "
        f"large. A dash means over {MOST_RUNS:,} runs, or a figure that is not known. Hours and "
        "dollars are for both groups, one run at a time."
    ]
    if any(efforts[series].is_estimate for group in groups for series in group.runs):
        notes.append(
            "For a rehearsal they are rough estimates for the real models, with local ones on "
            "this machine's CPU."
        )
    if undecided := undecided_note(
        list({group.name: group for group in groups}.values()), measures
    ):
        notes.append(undecided)
    columns: tuple[str, ...] = COLUMNS
    if len(firsts := {first.name for first, _ in pairs}) > 1:
        columns = ("group_a", *columns)
    else:
        notes.insert(0, f"A is {firsts.pop()}.")
    if any("far" in group.summary for group in groups):
        columns += ("far_a", "far_b")
        notes.append(far.LEGEND)
    procedure = Procedure.POWER_FOR_A_GIVEN_EFFECT
    if effect is None:
        procedure = Procedure.POWER_FOR_THE_PILOTS_EFFECT
    return Table("Runs needed", columns, rows, " ".join(notes), DETAILS, procedures=(procedure,))


def _row(
    first: Group,
    second: Group,
    measure: str,
    effect: float | None,
    goal: Goal,
    efforts: Mapping[Series, Effort],
) -> Row:
    a = observations(first, measure, None)
    b = observations(second, measure, None) if effect is None else a
    outlook = _outlook(first.name, measure, a, b, effect)
    # A measure such as the half-life needs a bubble, so only some runs give a value.
    pilots = (first, second) if effect is None else (first,)
    yielding = min(_share_with_a_value(group, measure) for group in pilots)
    counts = [fewest_runs(partial(power, goal=goal), goal) for power in outlook]
    needed = counts[0]
    runs, runs_low, runs_high, if_half = (
        count and math.ceil(count / yielding - 1e-9) for count in counts
    )
    if runs:  # the interval comes from another approximation, and must not exclude the estimate
        runs_low = min(runs_low or runs, runs)
        runs_high = runs_high and max(runs_high, runs)
    if measure not in YES_OR_NO and (a.undecided or b.undecided):
        runs_high = None  # the undecided runs could be of any kind
    seconds, dollars = (_of_a_pair(first, second, efforts, part) for part in (0, 1))
    return {
        "group_a": first.name,
        "group_b": second.name if second is not first else f"A {effect:+g}",
        "measure": measure,
        "pilot_a": len(a.values),
        "pilot_b": len(b.values) if effect is None else None,
        "mean_a": a.mean,
        "mean_b": (b.mean or 0.0) + (effect or 0.0),
        "runs": runs,
        "runs_low": runs_low,
        "runs_high": runs_high,
        "power": needed and outlook.expected(needed, goal),
        "hours": runs * seconds / 3600 if runs and seconds is not None else None,
        "dollars": runs * dollars if runs and dollars is not None else None,
        "if_half": if_half,
        "test": (Procedure.FISHER if measure in YES_OR_NO else Procedure.MANN_WHITNEY).label,
        "far_a": first.summary.get("far"),
        "far_b": second.summary.get("far"),
    }


def _outlook(
    group: str, measure: str, a: Readings, b: Readings, effect: float | None
) -> pilot.Outlook:
    if measure in YES_OR_NO:
        if effect is None:
            return pilot.for_the_pilots_shares(a, b)
        if not -1e-9 <= (a.mean or 0) + effect <= 1 + 1e-9:
            raise InputError(
                f"{measure} is {a.mean:.2f} in {group}, so that effect takes it outside 0 to 1. "
                "Give a smaller one, or change its sign."
            )
        return pilot.for_a_given_change_of_share(a, effect)
    if min(len(a.values), len(b.values)) < 2:
        raise InputError(
            f"One run does not show how {measure} varies. Play more, with other seeds."
        )
    if effect is None:
        return pilot.for_the_pilots_difference(a.values, b.values)
    if np.ptp(a.values) < 1e-12:
        raise InputError(
            f"Every run of {group} has the same {measure}, which does not show how it varies. "
            "Take as the pilot a group in which it does."
        )
    return pilot.for_a_given_difference(a.values, effect)


def _share_with_a_value(group: Group, measure: str) -> float:
    return min(len(group.values(measure)) / len(group.runs), 1)


def _of_a_pair(
    first: Group, second: Group, efforts: Mapping[Series, Effort], part: int
) -> float | None:
    each = [[efforts[series][part] for series in group.runs] for group in (first, second)]
    total = sum(np.array(own, float).mean() for own in each)
    return None if math.isnan(total) else float(total)
