"""How many runs a study needs, and what they will take, for the command and the API."""

from collections.abc import Sequence

from market.analysis.formats.table import Table
from market.analysis.groups.grouping import Group
from market.analysis.inference.power import Goal
from market.analysis.measures.series import Series
from market.analysis.tables.planning import Effort, pairs_to_plan, power_table
from market.fitting.rehearsal import real_thing
from market.prompts.templates import load_templates
from market.seats.stand_in.names import is_stand_in
from market.settings.plan import Plan
from spirits_tui.runtime.estimates import expected_cost, pace

USUAL_MEASURES = ("bubble", "rd")


def runs_needed(
    groups: Sequence[Group],
    measures: Sequence[str],
    effect: float | None,
    goal: Goal,
    *,
    in_order: bool,
) -> Table:
    """If the user gave the groups `in_order`, the first is A."""
    pairs = pairs_to_plan(groups, has_effect=effect is not None)
    if in_order and len(groups) > 1 and not groups[0].swept_values:
        pairs = [(groups[0], other) for other in groups[1:] if other.runs and groups[0].runs]
    efforts: dict[Series, Effort] = {}
    for group in groups:
        efforts |= {series: Effort(series.seconds, series.dollars) for series in group.runs}
        if rehearsed := [series for series in group.runs if series.far]:
            efforts |= dict.fromkeys(rehearsed, _real_effort(rehearsed[0]))
    usual = [name for name in USUAL_MEASURES if _all_have(name, pairs)]
    # With no usual measure to go by, asking for RD brings the error that says why.
    chosen = [name.lower() for name in measures] or usual or ["rd"]
    return power_table(pairs, chosen, effect, goal, efforts)


def _all_have(measure: str, pairs: Sequence[tuple[Group, Group]]) -> bool:
    return all(group.values(measure) for pair in pairs for group in pair)


def _real_effort(series: Series) -> Effort:
    """Of the run with models in place of its stand-ins. One for people has no counterpart."""
    if series.imported:
        return Effort(None, None, is_estimate=True)
    plan = Plan(real_thing(series.settings), load_templates())
    if any(is_stand_in(seat.model) for seat in plan.settings.seats):
        return Effort(None, None, is_estimate=True)
    cost = expected_cost(plan, series.since)
    seconds = pace(plan, gpu=False)[0] * (plan.settings.periods - series.since + 1)
    dollars = None if cost.unpriced_seats else (cost.low * cost.high) ** 0.5
    return Effort(seconds, dollars, is_estimate=True)
