"""Puts a run's changes into the words of its label, such as `from period 9: seat 2 rule:naive`."""

from collections import defaultdict
from itertools import pairwise

from market.record.events import Parent
from market.record.stages import follow
from market.record.state import RunState
from market.settings.differences import differences, model_takes_over
from market.settings.events import MarketEvent
from market.settings.market import MarketSettings


def label_changes(state: RunState, after_period: int = 0) -> str:
    """The user's changes, and then how the run stands to the later changes of its parent.

    With `after_period`, as in a study of forks, what all its arms share is left out.
    """
    parent = state.header.parent
    asked: dict[int, list[str]] = defaultdict(list)
    inherited: list[str] = []
    overruled: list[str] = []
    reseeded = set()
    for (before, after), change in zip(pairwise(state.every_settings), state.changes, strict=True):
        if change.inherited and parent and change.period >= parent.period:
            # The user may have set it back, or to something else, in the very same period.
            in_force = _dated_differences(
                before, _as_played(state, after, change.period), change.period
            )
            for words in _dated_differences(before, after, change.period):
                (inherited if words in in_force else overruled).append(words)
            continue
        asked[change.period] += differences(before, after, change.period)
        if after.seed != before.seed:
            reseeded.add(change.period)
    # A new seed is no treatment, so a fork's label names it only if it is all that was asked.
    if parent and not asked[parent.period]:
        asked[parent.period] = ["new seed" if parent.period in reseeded else "no change"]

    parts = [
        f"from period {period}: {', '.join(asked[period])}"
        for period in sorted(asked)
        if asked[period] and period > after_period
    ]
    if parent and not after_period:
        if inherited:
            parts.append(f"as in its parent: {', '.join(inherited)}")
        if overruled:
            parts.append(f"without its parent's {', '.join(overruled)}")
        parts += _departures_from_parent(state, parent)
    return "; ".join(parts)


def _as_played(state: RunState, inherited: MarketSettings, period: int) -> MarketSettings:
    """The settings in force in `period`, with those inherited events that no later one replaced."""
    own_events = state.settings.events[len(inherited.events) :]

    def is_replaced(event: MarketEvent) -> bool:
        return (
            bool(event.terms)
            and not event.news
            and any(
                later.period == event.period and later.terms.keys() >= event.terms.keys()
                for later in own_events
            )
        )

    events = tuple(event for event in inherited.events if not is_replaced(event))
    return state.settings_in(period).model_copy(update={"events": events})


def _dated_differences(before: MarketSettings, after: MarketSettings, period: int) -> list[str]:
    """As `differences`, but each says its own period."""
    new_events = [event for event in after.events if event not in before.events]
    others = differences(before.model_copy(update={"events": after.events}), after, period)
    return [
        *(f"{event.in_words()} in period {event.period}" for event in new_events),
        *(f"{words} from period {period}" for words in others),
    ]


def _departures_from_parent(state: RunState, parent: Parent) -> list[str]:
    """The parent's later changes that the fork did not make, or could not make in the same way."""
    if not parent.stages:
        return []
    if not parent.followed:
        lost_events = set(parent.stages[0].settings.events) - set(state.settings.events)
        had_changes = len(parent.stages) > 1 or lost_events
        return ["without its parent's later changes"] if had_changes else []
    departures = []
    reached = {change.period for change in state.changes if change.inherited}
    for before, after in pairwise(parent.stages):
        settings = state.settings_in(after.period)
        overruled = follow(settings, before.settings, after.settings, overrule=True)
        skipped = _dated_differences(settings, overruled, after.period)
        if skipped and after.period in reached:
            departures.append(f"without its parent's {', '.join(skipped)}")
    for stage in parent.stages:
        if stage.part_way and stage.period <= state.period:
            departures.append(f"its parent's change in period {stage.period} came part way through")
    return departures


def takeovers_by_models(state: RunState) -> list[str]:
    """The `takeover` setting at each change that put a model into a seat with a past."""
    steps = zip(pairwise(state.every_settings), state.changes, strict=True)
    return [
        after.takeover
        for (before, after), change in steps
        if change.period > 1 and model_takes_over(before, after)
    ]
