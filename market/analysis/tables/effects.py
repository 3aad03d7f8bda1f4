"""The table of each group's effect against a control, from pairs of runs that share a seed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, runs_of, undecided_note
from market.analysis.groups.same_treatment import why_one_treatment
from market.analysis.groups.statistics import mean, standard_error
from market.analysis.groups.undecided_text import why_no_value
from market.analysis.inference.intervals import (
    NO_INTERVAL,
    Interval,
    difference_interval,
    modes_of,
    paired_shares_interval,
)
from market.analysis.measures.by_game import leading_measures
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import YES_OR_NO, Row
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Bounds, Readings, Undecided
from market.errors import InputError

# A group whose name begins with this word is the control.
CONTROL_PREFIX = "control"
COLUMNS = ("group", "measure", "pairs", "control", "mean", "effect", "low", "high")
DETAILS = ("against", "method", "standard_error", "undecided")


class NothingToPair(InputError):
    """The groups have no pair of runs from which an effect could be measured."""


class Pair(NamedTuple):
    """One measure in a treated run, and in the control's run with the same seed."""

    treated: float | Undecided
    control: float | Undecided
    runs: tuple[object, object]
    """The `Series.observation` of each run, which makes it equal for pairs that are copies."""

    @property
    def difference(self) -> float | Undecided:
        """The treated value minus the control's. It is undecided if either of them is."""
        treated = as_bounds(self.treated)
        control = as_bounds(self.control)
        for value in (self.treated, self.control):
            if isinstance(value, Undecided):
                bounds = Bounds(treated.low - control.high, treated.high - control.low)
                return Undecided(value.reason, bounds)
        return treated.low - control.low


def as_bounds(value: float | Undecided) -> Bounds:
    if isinstance(value, Undecided):
        return value.bounds
    return Bounds(float(value), float(value))


def effects(groups: Sequence[Group], measures: Sequence[str] = ()) -> Table:
    """Return each group's mean difference from its control, with a 95% interval, by measure.

    Without `measures`, the runs' game chooses them. Raises `NothingToPair` if no row can be made.
    """
    game = leading_measures(runs_of(groups))
    measures = measures or game.effects
    rows = []
    sweep_points = []
    procedures = []
    refusals = []
    for group, control in controls(groups):
        reason = why_one_treatment(group.runs, control.runs)
        if reason:
            refusals.append(f"'{group.name}' is not compared with '{control.name}'. {reason}")
            continue
        paired_runs = pair_runs_by_seed(group, control)
        for measure in measures:
            pairs = _paired_values(group, control, paired_runs, measure)
            if not Readings.of(pair.difference for pair in pairs).is_measurable:
                continue
            gap = _gap_between_calm_and_bubble(measure, group, control)
            cells, procedure = _effect_cells(measure, pairs, gap)
            rows.append({"group": group.name, "measure": measure, "against": control.name} | cells)
            sweep_points.append(group.swept_values)
            if procedure:
                procedures.append(procedure)
    if not rows:
        raise NothingToPair(" ".join(refusals) or _why_nothing_pairs(groups, measures))

    columns: tuple[str, ...] = COLUMNS
    legend = "If all repeats are identical, they count as one pair and the effect is exact."
    if any(row["undecided"] for row in rows):
        columns = (*COLUMNS, "undecided")
        legend += " The interval holds however the undecided pairs turn out."
    note = " ".join([_note(groups), *refusals])
    table = Table("Effects", columns, rows, note, DETAILS, legend, tuple(procedures))

    headlines = [measure for measure in measures if measure in game.headlines]
    table = table.with_note(undecided_note(groups, headlines or measures))
    return table.with_details(sweep_points)


def controls(groups: Sequence[Group]) -> list[tuple[Group, Group]]:
    """Return each treated group with its control.

    At each point of a sweep, the control is the group whose name says so, or else the first. A
    group that is alone at its point is set against the first point of its own sweep.
    """
    groups_by_point = defaultdict(list)
    first_of_sweep: dict[tuple[str, int], Group] = {}
    for group in groups:
        groups_by_point[tuple(group.swept_values.items())].append(group)
        first_of_sweep.setdefault(_sweep_key(group), group)

    comparisons = []
    for peers in groups_by_point.values():
        named = [group for group in peers if group.base_name.lower().startswith(CONTROL_PREFIX)]
        if len(peers) == 1:
            control = first_of_sweep[_sweep_key(peers[0])]
        elif named:
            control = named[0]
        else:
            control = peers[0]
        # If each game has a control of its own, its groups are set against that one.
        control_by_game = {group.game: group for group in reversed(named) if len(peers) > 1}
        for group in peers:
            own_control = control_by_game.get(group.game, control)
            if group is not own_control:
                comparisons.append((group, own_control))
    return comparisons


def _sweep_key(group: Group) -> tuple[str, int]:
    """Return a key that is equal for the points of one sweep.

    Forks from different periods are measured over different periods, so their keys differ.
    """
    return group.base_name, group.every_run[0].since


def pair_runs_by_seed(group: Group, control: Group) -> list[tuple[Series, Series]]:
    """Return each run of `group` with the run of `control` that has its seed, if one has."""
    control_runs = _runs_by_seed(control)
    paired_runs = []
    for seed, treated_run in _runs_by_seed(group).items():
        if seed in control_runs:
            paired_runs.append((treated_run, control_runs[seed]))
    return paired_runs


def _runs_by_seed(group: Group) -> dict[object, Series]:
    """Return the group's runs by their seed and, for a fork, their parent.

    Copies are included, because a copy may pair with a run that is not one.
    """
    runs: dict[object, Series] = {}
    # Finished runs come last, so that they replace unfinished ones with the same seed.
    for series in sorted((*group.copies, *group.every_run), key=lambda series: series.finished):
        seed = series.design["seed"]
        if seed is not None:
            runs[seed, series.labels.get("parent")] = series
    return runs


def _paired_values(
    group: Group, control: Group, paired_runs: Sequence[tuple[Series, Series]], measure: str
) -> list[Pair]:
    """Return the measure in each pair of runs, if it applies to both."""
    pairs = []
    for treated_run, control_run in paired_runs:
        # A copy is measured by its original, which may have been played further.
        treated_value = group.measures_of(group.copies.get(treated_run, treated_run)).get(measure)
        control_value = control.measures_of(control.copies.get(control_run, control_run)).get(
            measure
        )
        if treated_value is not None and control_value is not None:
            runs = (treated_run.observation, control_run.observation)
            pairs.append(Pair(treated_value, control_value, runs))
    return pairs


def _gap_between_calm_and_bubble(measure: str, group: Group, control: Group) -> float | None:
    """Return how far a bimodal measure's means lie apart in calm runs and in runs with a bubble.

    It is `None` unless the two groups have runs of both kinds between them.
    """
    means = calm_and_bubble_means(measure, group, control)
    return means.high - means.low if means else None


def calm_and_bubble_means(measure: str, group: Group, control: Group) -> Bounds | None:
    """Return a bimodal measure's means in the two kinds of run, if the groups have both kinds."""
    if not modes_of(measure, group.every_run):
        return None
    values_by_kind = defaultdict(list)
    for source in (group, control):
        for series, row in zip(source.runs, source.run_rows, strict=True):
            values_by_kind[source.is_wild(series)].append(row.get(measure))
    calm_mean = mean(values_by_kind[False])
    bubble_mean = mean(values_by_kind[True])
    if calm_mean is None or bubble_mean is None:
        return None
    return Bounds(*sorted((calm_mean, bubble_mean)))


def paired_interval(measure: str, pairs: Sequence[Pair], gap: float | None) -> Interval:
    """Return the 95% interval for the mean difference. `difference_interval` explains `gap`."""
    if len(pairs) < 2:
        return NO_INTERVAL
    if measure not in YES_OR_NO:
        return difference_interval(Readings.of(pair.difference for pair in pairs), gap)

    # Each end takes the undecided runs at the extremes that push it outwards.
    treated_low, treated_high = zip(*[as_bounds(pair.treated) for pair in pairs], strict=True)
    control_low, control_high = zip(*[as_bounds(pair.control) for pair in pairs], strict=True)
    low = paired_shares_interval(treated_low, control_high).low
    high = paired_shares_interval(treated_high, control_low).high
    return Interval(Bounds(low, high), Procedure.BONETT_PRICE)


def _effect_cells(
    measure: str, pairs: list[Pair], gap: float | None
) -> tuple[Row, Procedure | None]:
    """Return the numbers of one row, and the procedure behind its interval."""
    decided = [pair for pair in pairs if not isinstance(pair.difference, Undecided)]
    differences = Readings.of(pair.difference for pair in pairs)
    distinct_pairs = len({pair.runs for pair in decided})

    if distinct_pairs == 1 and len(pairs) > 1 and not differences.undecided:
        # Every repeat is a copy of one pair, so chance plays no part and the effect is exact.
        interval = Interval(differences.bounds, None)
        method = "exact"
    else:
        interval = paired_interval(measure, pairs, gap)
        method = interval.procedure.label if interval.procedure else "none"

    row: Row = {
        "pairs": distinct_pairs,
        "undecided": len(differences.undecided),
        "control": Readings.of(pair.control for pair in decided).mean,
        "mean": Readings.of(pair.treated for pair in decided).mean,
        "effect": differences.mean,
        "standard_error": standard_error(differences.values),
        "method": method,
    }
    if measure in YES_OR_NO and differences.undecided:
        row["control_range"] = Readings.of(pair.control for pair in pairs).bounds
        row["mean_range"] = Readings.of(pair.treated for pair in pairs).bounds
        row["effect_range"] = differences.bounds
    return row | interval.bounds.as_columns(), interval.procedure


def _note(groups: Sequence[Group]) -> str:
    """Say which groups are the controls, and which periods are measured."""
    control_names = []
    for group, control in controls(groups):
        # A control that exists at every point of a sweep is named once, by its base name.
        is_at_same_point = group.swept_values == control.swept_values
        if is_at_same_point and group.base_name != control.base_name:
            control_names.append(control.base_name)
        else:
            control_names.append(control.name)
    listed = " and ".join(dict.fromkeys(control_names))
    note = f"An effect is the group minus {listed}, over pairs of runs with the same seed."

    for group in groups:
        if any(series.since > 1 for series in group.every_run):
            return f"{note} Only the periods from the fork on count."
    return note


def _why_nothing_pairs(groups: Sequence[Group], measures: Sequence[str]) -> str:
    if len(groups) < 2:
        return (
            "Effects need two groups, and these runs make one. Add a group, or split it with --by."
        )
    comparisons = controls(groups)
    if not comparisons:
        return (
            "None of these groups has a control: another group with the same swept values, or "
            "another point of its own sweep that was forked in the same period. Add a control "
            "group, or use `spirits compare`."
        )
    if not any(pair_runs_by_seed(group, control) for group, control in comparisons):
        return (
            "Effects need groups whose runs share their seeds, as those of a study do. For other "
            "groups, use `spirits compare`."
        )
    readings = []
    for group in groups:
        readings += [group.readings(measure) for measure in measures]
    return f"No pair of runs has a value of {' or '.join(measures)}. {why_no_value(readings)}"
