"""Puts a run's changes into the words of its label, such as `from period 9: seat 2 rule:naive`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from market.record.entries import Parent, SettingsChanged
from market.record.stages import follow
from market.record.state import RunState
from market.settings.differences import differences, model_takes_over
from market.settings.events import MarketEvent
from market.settings.market import MarketSettings


def label_changes(state: RunState, after_period: int = 0) -> str:
    """Describe the user's changes, and what a fork did with its parent's later changes.

    An example is `from period 5: no change; as in its parent: interest=0.1 in period 10`.

    With `after_period`, only the user's changes after that period are described. A study of forks
    uses this, since a run's group already says how it began.
    """
    parts = []
    for period, descriptions in sorted(_user_changes(state).items()):
        if descriptions and period > after_period:
            parts.append(f"from period {period}: {', '.join(descriptions)}")
    parent = state.header.parent
    if parent and not after_period:
        parts += _describe_inherited_changes(state)
        parts += _describe_departures(state, parent)
    return "; ".join(parts)


def takeovers_by_models(state: RunState) -> list[str]:
    """Return the `takeover` setting at each change that gave a model a seat after period 1."""
    takeovers: list[str] = []
    for before, change in _changes_with_previous_settings(state):
        if change.period > 1 and model_takes_over(before, change.settings):
            takeovers.append(change.settings.takeover)
    return takeovers


def _changes_with_previous_settings(
    state: RunState,
) -> Iterator[tuple[MarketSettings, SettingsChanged]]:
    return zip(state.settings_history[:-1], state.changes, strict=True)


def _is_parents_later_change(state: RunState, change: SettingsChanged) -> bool:
    """Return whether the run is a fork, and took `change` from its parent at or after the fork."""
    parent = state.header.parent
    return change.inherited and parent is not None and change.period >= parent.period


def _user_changes(state: RunState) -> dict[int, list[str]]:
    """Describe, by period, all changes but those that a fork took from its parent's future."""
    descriptions: dict[int, list[str]] = defaultdict(list)
    reseeded_periods = set()
    for before, change in _changes_with_previous_settings(state):
        if _is_parents_later_change(state, change):
            continue
        descriptions[change.period] += differences(before, change.settings, change.period)
        if change.settings.seed != before.seed:
            reseeded_periods.add(change.period)

    # A new seed is no treatment, so a fork's label names it only if nothing else was changed.
    parent = state.header.parent
    if parent and not descriptions[parent.period]:
        was_reseeded = parent.period in reseeded_periods
        descriptions[parent.period] = ["new seed" if was_reseeded else "no change"]
    return descriptions


def _describe_inherited_changes(state: RunState) -> list[str]:
    """Describe the changes that a fork took from its parent: those it kept, then those it undid.

    The user undoes one by giving the setting another value in the very same period.
    """
    kept = []
    undone = []
    for before, change in _changes_with_previous_settings(state):
        if not _is_parents_later_change(state, change):
            continue
        as_played = _settings_as_played(state, change)
        took_effect = _dated_differences(before, as_played, change.period)
        for description in _dated_differences(before, change.settings, change.period):
            if description in took_effect:
                kept.append(description)
            else:
                undone.append(description)

    parts = []
    if kept:
        parts.append(f"as in its parent: {', '.join(kept)}")
    if undone:
        parts.append(f"without its parent's {', '.join(undone)}")
    return parts


def _settings_as_played(state: RunState, inherited: SettingsChanged) -> MarketSettings:
    """Return the settings with which the period of an inherited change was really played.

    Their events are the inherited ones, less any shock that the user replaced.
    """
    inherited_events = inherited.settings.events
    # Events are only ever appended, so those past the inherited ones were added later.
    added_events = state.settings.events[len(inherited_events) :]
    kept_events = tuple(event for event in inherited_events if not _replaced(event, added_events))
    return state.settings_in(inherited.period).model_copy(update={"events": kept_events})


def _replaced(event: MarketEvent, later_events: tuple[MarketEvent, ...]) -> bool:
    """Return whether a later event sets all of this shock's terms again, in the same period."""
    if event.news or not event.terms:
        return False  # news reaches the seats whatever follows it
    for later in later_events:
        if later.period == event.period and later.terms.keys() >= event.terms.keys():
            return True
    return False


def _dated_differences(before: MarketSettings, after: MarketSettings, period: int) -> list[str]:
    """Describe each difference with its period, as in `seat 2 rule:naive from period 14`."""
    descriptions = []
    for event in after.events:
        if event not in before.events:
            descriptions.append(f"{event.in_words()} in period {event.period}")
    # With equal events on both sides, `differences` does not name the new ones again.
    before_with_new_events = before.model_copy(update={"events": after.events})
    for description in differences(before_with_new_events, after, period):
        descriptions.append(f"{description} from period {period}")
    return descriptions


def _describe_departures(state: RunState, parent: Parent) -> list[str]:
    """Describe the parent's later changes that the fork did not make, or not in the same way."""
    if not parent.stages:
        return []  # the file does not say what the parent did later
    if not parent.followed:
        dropped_events = set(parent.stages[0].settings.events) - set(state.settings.events)
        if len(parent.stages) > 1 or dropped_events:
            return ["without its parent's later changes"]
        return []

    departures = []
    reached_periods = {change.period for change in state.changes if change.inherited}
    for before, after in pairwise(parent.stages):
        # Whatever forcing the parent's change on the fork would still alter, the fork skipped.
        settings = state.settings_in(after.period)
        forced = follow(settings, before.settings, after.settings, overrule=True)
        skipped = _dated_differences(settings, forced, after.period)
        if skipped and after.period in reached_periods:
            departures.append(f"without its parent's {', '.join(skipped)}")
    for stage in parent.stages:
        if stage.part_way and stage.period <= state.period:
            departures.append(f"its parent's change in period {stage.period} came part way through")
    return departures
