"""Each group's effect against a control, from runs that share their seeds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from market.analysis.groups import Group
from market.analysis.measures import YES_OR_NO, Row
from market.analysis.same_arms import why_not_two_arms
from market.analysis.series import Series
from market.analysis.statistics import paired_shares_interval, standard_error, student_interval
from market.analysis.table import Table
from market.errors import InputError

CONTROL = "control"
USUAL_MEASURES = ("bubble", "rd", "rdmax", "earnings")
COLUMNS = ("group", "measure", "pairs", "control", "mean", "effect", "low", "high")


class NothingToPair(InputError):
    pass


class Pair(NamedTuple):
    treated: Series
    control: Series


def base_name(group: Group) -> str:
    return (group.runs + group.left_out)[0].labels["base_group"]


def controls(groups: Sequence[Group]) -> list[tuple[Group, Group]]:
    """Each treated group with its control, at the same point of a sweep.

    That is the group whose name says so, or else the first.
    """
    points = defaultdict(list)
    for group in (group for group in groups if group.runs):
        points[tuple(group.swept_values.items())].append(group)
    found = []
    for alike in points.values():
        control = next(
            (each for each in alike if base_name(each).lower().startswith(CONTROL)), alike[0]
        )
        found += [(each, control) for each in alike if each is not control]
    return found


def _by_seed(group: Group) -> dict[object, Series]:
    """A copy may pair with a run that is none, so it counts here."""
    return {
        (series.design["seed"], series.labels.get("parent")): series
        for series in (*group.copies, *group.runs)
        if series.design["seed"] is not None
    }


def effects(groups: Sequence[Group], measures: Sequence[str] = USUAL_MEASURES) -> Table:
    rows = []
    points = []
    untested = []
    for group, control in controls(groups):
        if reason := why_not_two_arms(group.runs, control.runs):
            untested.append(f"'{group.name}' is not set against '{control.name}'. {reason}")
            continue
        theirs = _by_seed(control)
        pairs = [Pair(own, theirs[key]) for key, own in _by_seed(group).items() if key in theirs]
        measured = {
            series: each.row_of(series)
            for pair in pairs
            for series, each in zip(pair, (group, control), strict=True)
        }
        for measure in measures:
            known = [
                pair for pair in pairs if all(measured[each][measure] is not None for each in pair)
            ]
            if known:
                values = np.array([[measured[each][measure] for each in pair] for pair in known])
                names = {"group": group.name, "measure": measure, "against": control.name}
                rows.append(names | _effect(measure, known, *values.astype(float).T.tolist()))
                points.append(group.swept_values)
    if untested and not rows:
        raise NothingToPair(" ".join(untested))
    if not rows:
        raise NothingToPair(
            "Effects need two groups whose runs share their seeds, as those of a study do. For "
            "other groups, use `spirits compare`."
        )
    against = " and ".join(dict.fromkeys(base_name(each) for _, each in controls(groups)))
    note = f"Each group less {against}, over pairs of runs with one seed."
    if any(series.since > 1 for group in groups for series in group.runs):
        note += " Only the periods from the fork on count."
    note = " ".join([note, *untested])
    legend = (
        "The 95% interval is Student's, or for a share Newcombe's. Where nothing is left to "
        "chance, all repeats are one pair and the effect is exact."
    )
    table = Table("Effects", COLUMNS, rows, note, ("against", "method", "standard_error"), legend)
    return table.with_details(points)


def _effect(measure: str, pairs: list[Pair], treated: list[float], control: list[float]) -> Row:
    differences = np.subtract(treated, control).tolist()
    effect = float(np.mean(differences))
    distinct = len({(pair.treated.observation, pair.control.observation) for pair in pairs})
    interval: tuple[float | None, float | None]
    if len(pairs) == 1:
        interval, method = (None, None), "none"
    elif distinct == 1:
        interval, method = (effect, effect), "exact"
    elif measure in YES_OR_NO:
        interval, method = paired_shares_interval(treated, control), "Newcombe"
    elif np.ptp(differences) < 1e-12:
        interval, method = (effect, effect), "Student"
    else:
        interval, method = student_interval(differences), "Student"
    means = {"control": float(np.mean(control)), "mean": float(np.mean(treated)), "effect": effect}
    doubt = {"low": interval[0], "high": interval[1], "standard_error": standard_error(differences)}
    return {"pairs": distinct, **means, **doubt, "method": method}
