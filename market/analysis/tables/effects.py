"""Each group's effect against a control, from runs that share their seeds."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import HEADLINES, Group, undecided_note
from market.analysis.groups.same_arms import why_not_two_arms
from market.analysis.groups.statistics import mean, standard_error
from market.analysis.groups.unknown_words import why_no_value
from market.analysis.inference.intervals import (
    NO_INTERVAL,
    Interval,
    difference_interval,
    humps_of,
    paired_shares_interval,
)
from market.analysis.measures.procedures import Procedure
from market.analysis.measures.rows import YES_OR_NO, Row
from market.analysis.measures.series import Series
from market.analysis.measures.unknowns import Bounds, Readings, Undecided
from market.errors import InputError

CONTROL = "control"
USUAL_MEASURES = ("bubble", "rd", "rdmax", "earnings")
COLUMNS = ("group", "measure", "pairs", "control", "mean", "effect", "low", "high")
DETAILS = ("against", "method", "standard_error", "undecided")


class NothingToPair(InputError):
    pass


class Pair(NamedTuple):
    """One measure in two runs with one seed."""

    treated: float | Undecided
    control: float | Undecided
    runs: tuple[object, object]
    """Equal for pairs that are copies of each other."""

    @property
    def difference(self) -> float | Undecided:
        treated, control = _bounds(self.treated), _bounds(self.control)
        for side in (self.treated, self.control):
            if isinstance(side, Undecided):
                bounds = Bounds(treated.low - control.high, treated.high - control.low)
                return Undecided(side.reason, bounds)
        return treated.low - control.low


def base_name(group: Group) -> str:
    return group.every_run[0].labels["base_group"]


def controls(groups: Sequence[Group]) -> list[tuple[Group, Group]]:
    """Each treated group with its control.

    At each point of a sweep, the control is the group whose name says so, or else the first. A
    group that is alone at its point is set against the first point of its own sweep.
    """
    by_point = defaultdict(list)
    first_points: dict[tuple[str, int], Group] = {}
    for group in groups:
        by_point[tuple(group.swept_values.items())].append(group)
        first_points.setdefault(_sweep_of(group), group)
    pairs = []
    for at_one_point in by_point.values():
        named = [group for group in at_one_point if base_name(group).lower().startswith(CONTROL)]
        control = (named or at_one_point)[0]
        if len(at_one_point) == 1:
            control = first_points[_sweep_of(control)]
        pairs += [(group, control) for group in at_one_point if group is not control]
    return pairs


def effects(groups: Sequence[Group], measures: Sequence[str] = USUAL_MEASURES) -> Table:
    rows = []
    points = []
    procedures = []
    untested = []
    for group, control in controls(groups):
        if reason := why_not_two_arms(group.runs, control.runs):
            untested.append(f"'{group.name}' is not set against '{control.name}'. {reason}")
            continue
        runs = _runs_with_one_seed(group, control)
        for measure in measures:
            pairs = _pairs(group, control, runs, measure)
            if Readings.of(pair.difference for pair in pairs).is_measurable:
                effect, procedure = _effect(measure, pairs, _gap(measure, group, control))
                names = {"group": group.name, "measure": measure, "against": control.name}
                rows.append(names | effect)
                points.append(group.swept_values)
                procedures.append(procedure)
    if not rows:
        raise NothingToPair(" ".join(untested) or _why_nothing_pairs(groups, measures))
    columns: tuple[str, ...] = COLUMNS
    legend = "Where nothing is left to chance, all repeats are one pair and the effect is exact."
    if any(row["undecided"] for row in rows):
        columns = (*COLUMNS, "undecided")
        legend += " The interval holds however the undecided pairs turn out."
    note = " ".join([_note(groups), *untested])
    table = Table("Effects", columns, rows, note, DETAILS, legend, (*filter(None, procedures),))
    bounded = [measure for measure in measures if measure in HEADLINES] or measures
    return table.with_note(undecided_note(groups, bounded)).with_details(points)


def _sweep_of(group: Group) -> tuple[str, int]:
    """Forks from different periods are measured over different periods, so they are not alike."""
    return base_name(group), group.every_run[0].since


def _note(groups: Sequence[Group]) -> str:
    names = []
    for group, control in controls(groups):
        is_at_its_point = group.swept_values == control.swept_values
        shares_its_name = base_name(group) == base_name(control)
        names.append(
            base_name(control) if is_at_its_point and not shares_its_name else control.name
        )
    note = (
        f"Each group less {' and '.join(dict.fromkeys(names))}, over pairs of runs with one seed."
    )
    if any(series.since > 1 for group in groups for series in group.every_run):
        note += " Only the periods from the fork on count."
    return note


def _why_nothing_pairs(groups: Sequence[Group], measures: Sequence[str]) -> str:
    if len(groups) < 2:
        return (
            "Effects need two groups, and these runs make one. Add a group, or split it with --by."
        )
    if not controls(groups):
        return (
            "No two of these groups share a point of a sweep, or a sweep and the period of their "
            "fork. Add a control group, or use `spirits compare`."
        )
    if not any(_runs_with_one_seed(*pair) for pair in controls(groups)):
        return (
            "Effects need groups whose runs share their seeds, as those of a study do. For other "
            "groups, use `spirits compare`."
        )
    why = why_no_value([group.readings(measure) for group in groups for measure in measures])
    return f"No pair of runs has a value of {' or '.join(measures)}. {why}"


def _by_seed(group: Group) -> dict[object, Series]:
    """A copy may pair with a run that is none, so it counts here. A finished run comes first."""
    return {
        (series.design["seed"], series.labels.get("parent")): series
        for series in sorted((*group.copies, *group.every_run), key=lambda series: series.finished)
        if series.design["seed"] is not None
    }


def _runs_with_one_seed(group: Group, control: Group) -> list[tuple[Series, Series]]:
    untreated = _by_seed(control)
    return [(run, untreated[seed]) for seed, run in _by_seed(group).items() if seed in untreated]


def _pairs(
    group: Group, control: Group, runs: Sequence[tuple[Series, Series]], measure: str
) -> list[Pair]:
    pairs = []
    for treated, untreated in runs:
        pair = Pair(
            group.measures_of(group.copies.get(treated, treated))[measure],
            control.measures_of(control.copies.get(untreated, untreated))[measure],
            (treated.observation, untreated.observation),
        )
        if pair.treated is not None and pair.control is not None:
            pairs.append(pair)
    return pairs


def _gap(measure: str, group: Group, control: Group) -> float | None:
    """How far apart the two kinds of run lie, if some runs had a bubble and some had none."""
    if not humps_of(measure, group.every_run):
        return None
    rows = group.run_rows + control.run_rows
    calm, bubbling = (
        mean(row[measure] for row in rows if row["bubble"] is kind) for kind in (False, True)
    )
    return None if calm is None or bubbling is None else abs(bubbling - calm)


def _bounds(value: float | Undecided) -> Bounds:
    return value.bounds if isinstance(value, Undecided) else Bounds(float(value), float(value))


def paired_interval(measure: str, pairs: Sequence[Pair], gap: float | None) -> Interval:
    if len(pairs) < 2:
        return NO_INTERVAL
    if measure not in YES_OR_NO:
        return difference_interval(Readings.of(pair.difference for pair in pairs), gap)
    treated_low, treated_high = zip(*(_bounds(pair.treated) for pair in pairs), strict=True)
    control_low, control_high = zip(*(_bounds(pair.control) for pair in pairs), strict=True)
    low = paired_shares_interval(treated_low, control_high).low
    high = paired_shares_interval(treated_high, control_low).high
    return Interval(Bounds(low, high), Procedure.BONETT_PRICE)


def _effect(measure: str, pairs: list[Pair], gap: float | None) -> tuple[Row, Procedure | None]:
    decided = [pair for pair in pairs if not isinstance(pair.difference, Undecided)]
    differences = Readings.of(pair.difference for pair in pairs)
    distinct = len({pair.runs for pair in decided})
    if distinct == 1 and len(pairs) > 1 and not differences.undecided:
        bounds, procedure, method = differences.bounds, None, "exact"
    else:
        bounds, procedure = paired_interval(measure, pairs, gap)
        method = procedure.label if procedure else "none"
    row: Row = {
        "pairs": distinct,
        "undecided": len(differences.undecided),
        "control": Readings.of(pair.control for pair in decided).mean,
        "mean": Readings.of(pair.treated for pair in decided).mean,
        "effect": differences.mean,
        "standard_error": standard_error(differences.values),
        "method": method,
    }
    if measure in YES_OR_NO and differences.undecided:
        row |= {
            "control_range": Readings.of(pair.control for pair in pairs).bounds,
            "mean_range": Readings.of(pair.treated for pair in pairs).bounds,
            "effect_range": differences.bounds,
        }
    return row | bounds.as_columns(), procedure
