"""The table of how far each group's outcomes lie from those of people, or of any other runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from market.analysis.formats.table import Table, join_sentences
from market.analysis.groups.fill_ins import fill_ins_in_words
from market.analysis.groups.group import Group, undecided_note
from market.analysis.groups.same_market import (
    difference_between_markets,
    difference_from_human_market,
)
from market.analysis.inference.intervals import mean_interval, modes_of
from market.analysis.measures import published
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.published import DISTANCE_MEASURES
from market.analysis.measures.rows import Row, possible_values
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import UNBOUNDED, Bounds
from market.analysis.tables.arrange import display_name
from market.text import some_of

PEOPLE = "people"
GAP_COLUMNS = tuple(f"{measure}_gap" for measure in DISTANCE_MEASURES)
COLUMNS = ("group", "target", "runs", "distance", "low", "high", *GAP_COLUMNS)
LEGEND = (
    "Distance goes by the means of RD, RDMAX, IQR and the bubble rate, each in units of its "
    "standard deviation over the paper's Table 2, the first three on a nearly logarithmic scale. "
    "It ignores a bubble's shape, and chance alone keeps it above 0. A gap is the group's mean "
    "minus the target's."
)
PEOPLE_LEGEND = (
    "The people are the six groups of Hommes et al. (2008), as that table gives them. Their means "
    "are taken as exact, so the interval leaves out their own uncertainty."
)


class Profile(NamedTuple):
    """The means of `DISTANCE_MEASURES` in some runs, with their 95% intervals."""

    means: Row
    intervals: Mapping[str, Bounds]
    fundamental: float


def distance(groups: Sequence[Group], targets: Sequence[Group] = ()) -> Table:
    """Return each group's distance to each of the `targets`, or else to the paper's people."""
    profiles = {id(group): _profile_of(group) for group in (*groups, *targets)}
    targets_or_people: Sequence[Group | None] = targets or (None,)
    rows = []
    sweep_points = []
    groups_by_reason = defaultdict(list)
    for group in groups:
        for target in targets_or_people:
            name = display_name(target) if target else PEOPLE
            row = dict.fromkeys(COLUMNS) | {"group": group.name, "target": name}
            row["runs"] = len(group.runs)
            row["target_runs"] = len(target.runs) if target else int(published.people()["runs"])
            row["why_none"] = _why_not_comparable(group, target)
            if not row["why_none"]:
                target_profile = profiles[id(target)] if target else _profile_of_people()
                row |= _distance_cells(profiles[id(group)], target_profile)
            if row["why_none"]:
                groups_by_reason[name, row["why_none"]].append(group.name)
            rows.append(row)
            sweep_points.append(group.swept_values)

    sentences = [undecided_note([*groups, *targets])]
    for (name, reason), names in groups_by_reason.items():
        sentences.append(f"No distance to {name} is given for {some_of(names)}: {reason}.")
    if any(row["distance"] is not None and row["bubble_gap"] is None for row in rows):
        sentences.append("In an economy without bubbles, the bubble rate is left out.")
    for target_group in targets:
        fill_ins = fill_ins_in_words(target_group.every_run)
        if fill_ins:
            sentences.append(f"In the target, {target_group.name}: {fill_ins}")
    legend = LEGEND if targets else f"{LEGEND} {PEOPLE_LEGEND}"
    title = "Distance to the target" if targets else "Distance to people"
    details = ("target_runs", "why_none")
    note = join_sentences(sentences)
    table = Table(title, COLUMNS, rows, note, details, legend, (Procedure.DISTANCE,))
    return table.with_details(sweep_points)


def _why_not_comparable(group: Group, target: Group | None) -> str | None:
    for series in _one_run_of_each_market(group):
        if not series.fundamental_known:
            return "the data do not give the fundamental"
        if target is None:
            differences = [difference_from_human_market(series)]
        else:
            others = _one_run_of_each_market(target)
            differences = [difference_between_markets(series, other) for other in others]
        for difference in differences:
            if difference:
                return f"the market has {difference}"
    return None


def _one_run_of_each_market(group: Group) -> list[Series]:
    runs = {}
    for series in group.every_run:
        runs[series.since, series.fundamental_known, *series.treatment.items()] = series
    return list(runs.values())


def _profile_of(group: Group) -> Profile:
    economy = group.every_run[0].settings.base_economy
    means = {}
    intervals = {}
    for measure in DISTANCE_MEASURES:
        if measure == "bubble" and not economy.can_bubble:
            continue
        readings = group.readings(measure)
        means[measure] = readings.mean
        low, high = mean_interval(readings, measure, modes_of(measure, group.every_run)).bounds
        intervals[measure] = Bounds(max(low, possible_values(measure).low), high)
    return Profile(means, intervals, economy.fundamental)


def _profile_of_people() -> Profile:
    means = {measure: published.people()[measure] for measure in DISTANCE_MEASURES}
    intervals = {measure: Bounds(mean, mean) for measure, mean in means.items()}
    return Profile(means, intervals, published.PAPER_FUNDAMENTAL)


def _distance_cells(profile: Profile, target: Profile) -> Row:
    for whose, means in (("its", profile.means), ("the target's", target.means)):
        for measure, mean in means.items():
            if mean is None:
                return {"why_none": f"none of {whose} runs decides {measure}"}
    row: Row = {f"{name}_gap": mean - target.means[name] for name, mean in profile.means.items()}
    offsets = _position(profile.means, profile) - _position(target.means, target)
    row["distance"] = float(np.linalg.norm(offsets))
    return row | distance_interval(profile, target).as_columns()


def distance_interval(profile: Profile, target: Profile) -> Bounds:
    """Return the least and the most distance between means that lie within their intervals."""
    lowest, highest = _corners(profile)
    targets_lowest, targets_highest = _corners(target)
    least = np.maximum(np.maximum(lowest - targets_highest, targets_lowest - highest), 0)
    most = np.maximum(highest - targets_lowest, targets_highest - lowest)
    bounds = Bounds(float(np.linalg.norm(least)), float(np.linalg.norm(most)))
    return UNBOUNDED if bounds == (0, np.inf) else bounds


def _corners(profile: Profile) -> tuple[np.ndarray, np.ndarray]:
    lows = {measure: bounds.low for measure, bounds in profile.intervals.items()}
    highs = {measure: bounds.high for measure, bounds in profile.intervals.items()}
    return _position(lows, profile), _position(highs, profile)


def _position(means: Row, profile: Profile) -> np.ndarray:
    # Where neither side can have a bubble, that coordinate adds nothing to a distance.
    return published.position({"bubble": 0.0} | means, profile.fundamental)
