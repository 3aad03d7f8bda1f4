"""Builds the table of `spirits power`: the runs that a study needs, with their time and cost."""

from collections.abc import Sequence

from market.analysis.formats.table import Table
from market.analysis.groups.group import Group, runs_of
from market.analysis.inference.power import Goal
from market.analysis.measures.by_game import leading_measures
from market.analysis.measures.series import Series
from market.analysis.tables.planning import Effort, pairs_to_plan, power_table
from market.fitting.rehearsal import with_real_models
from market.prompts.templates import load_templates
from market.seats.stand_in.names import is_stand_in
from market.settings.plan import Plan
from spirits_tui.runtime.estimates import expected_cost, expected_pace

UNKNOWN_EFFORT = Effort(None, None, is_estimate=True)


def runs_needed(
    groups: Sequence[Group],
    measures: Sequence[str],
    effect: float | None,
    goal: Goal,
    *,
    in_order: bool,
) -> Table:
    """Return the table of runs needed to detect an effect, with `groups` as the pilot.

    Without an `effect`, it is the difference that the pilot shows. `in_order` says that the user
    listed the groups, so the first is the one that the others are compared with.
    """
    pairs = pairs_to_plan(groups, has_effect=effect is not None)
    # A sweep keeps its pairs, which set each group against the control at the same point.
    if in_order and len(groups) > 1 and not groups[0].swept_values:
        first, *others = groups
        pairs = []
        for other in others:
            if first.runs and other.runs:
                pairs.append((first, other))

    efforts = _effort_by_run(groups)
    chosen_measures = [name.lower() for name in measures] or _default_measures(pairs)
    return power_table(pairs, chosen_measures, effect, goal, efforts)


def _default_measures(pairs: Sequence[tuple[Group, Group]]) -> list[str]:
    """Return those of the game's headline measures for which every group has values."""
    measures = []
    groups = [group for pair in pairs for group in pair]
    for name in leading_measures(runs_of(groups)).headlines:
        if all(first.values(name) and second.values(name) for first, second in pairs):
            measures.append(name)
    # If there is none, asking for RD brings the error that tells the user why.
    return measures or ["rd"]


def _effort_by_run(groups: Sequence[Group]) -> dict[Series, Effort]:
    """Return the time and cost of each run, or of its real counterpart if stand-ins played it."""
    efforts = {}
    for group in groups:
        rehearsal_effort = None
        for series in group.runs:
            # `far` has an entry for each stand-in that played.
            if not series.far:
                efforts[series] = Effort(series.seconds, series.dollars)
                continue
            # One estimate serves all of a group's runs.
            if rehearsal_effort is None:
                rehearsal_effort = _effort_with_real_models(series)
            efforts[series] = rehearsal_effort
    return efforts


def _effort_with_real_models(series: Series) -> Effort:
    """Estimate the time and cost of a run with the real models in place of its stand-ins."""
    if series.imported:
        return UNKNOWN_EFFORT
    plan = Plan(with_real_models(series.settings), load_templates())
    # A stand-in that is still there has no known model, as when it stands for people.
    if any(is_stand_in(seat.model) for seat in plan.settings.seats):
        return UNKNOWN_EFFORT

    cost = expected_cost(plan, series.since)
    periods = plan.settings.periods - series.since + 1
    seconds = expected_pace(plan, gpu=False).seconds * periods
    if cost.unpriced_seats:
        return Effort(seconds, None, is_estimate=True)
    # The two bounds can be many times apart, so the single figure is their geometric mean.
    return Effort(seconds, (cost.low * cost.high) ** 0.5, is_estimate=True)
