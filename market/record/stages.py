"""A run's settings over time, and how a fork follows the changes that its parent made later.

A fork should differ from its parent only in what the user asked for. Suppose that a run is forked
at period 5, and that the parent gave seat 2 to another rule in period 14. Then the fork makes the
same change in period 14, unless the user has put something else into that seat.

For this, a fork's header lists its parent's stages: the settings at the fork, and those after each
later change. The step from one stage to the next is a change for the fork to follow.
"""

from collections.abc import Sequence
from itertools import pairwise

from market.record.entries import SettingsChanged, Stage
from market.record.state import RunState
from market.seats.base import SeatSettings
from market.seats.loader import changed_values, with_values
from market.settings.changes import CHANGEABLE_KEYS
from market.settings.market import MarketSettings

FOLLOWED_SETTINGS = tuple(key for key in CHANGEABLE_KEYS if key != "budget")
"""The market's settings in which a fork follows its parent.

The budget is not among them, since a fork has its parent's latest budget from the start.
"""


def stages_from(state: RunState, first_period: int) -> tuple[Stage, ...]:
    """Return the run's settings in `first_period`, and in each later period in which they change.

    Every stage has the run's latest budget, and all of its events, which name their own periods.
    """
    stages = _stages_so_far(state)
    # If the run is a fork itself, it may still have changes of its own parent ahead of it.
    for change in coming_changes(state):
        stages[change.period] = Stage(period=change.period, settings=change.settings)

    first_stage = _stage_in_force(stages, first_period)
    if first_stage.period < first_period:
        first_stage = Stage(period=first_period, settings=first_stage.settings)
    later_stages = [stages[period] for period in sorted(stages) if period > first_period]

    # Once all have the same events and budget, a stage that changed only those is redundant.
    latest_values = {"events": state.settings.events, "budget": state.settings.budget}
    distinct_stages: list[Stage] = []
    for stage in (first_stage, *later_stages):
        settings = stage.settings.model_copy(update=latest_values)
        if not distinct_stages or settings != distinct_stages[-1].settings:
            distinct_stages.append(stage.model_copy(update={"settings": settings}))
    return tuple(distinct_stages)


def _stage_in_force(stages: dict[int, Stage], period: int) -> Stage:
    return stages[max(start for start in stages if start <= period)]


def _stages_so_far(state: RunState) -> dict[int, Stage]:
    """Return the stages that the run's recorded changes make, by their first period."""
    stages = {1: Stage(period=1, settings=state.header.settings)}
    for change, progress in zip(state.changes, state.progress_at_changes, strict=True):
        previous = _stage_in_force(stages, change.period)

        # A seat that had already answered played this period with its old settings.
        seats = list(change.settings.seats)
        for number in progress.answered:
            seats[number - 1] = previous.settings.seat(number)
        settings = change.settings.model_copy(update={"seats": tuple(seats)})

        # A fork plays a period from its start, so it cannot reproduce a change that came after a
        # failed attempt (which shifts the seat's seeds), or a setting of the market that only
        # some of the seats played under.
        market_changed = any(
            getattr(settings, key) != getattr(previous.settings, key) for key in FOLLOWED_SETTINGS
        )
        part_way = bool(progress.failed or (progress.answered and market_changed))
        if previous.period == change.period and previous.part_way:
            part_way = True

        stages[change.period] = Stage(period=change.period, settings=settings, part_way=part_way)
        if progress.answered:  # the change reaches those seats in the next period
            stages[change.period + 1] = Stage(period=change.period + 1, settings=change.settings)
    return stages


def due_change(state: RunState) -> SettingsChanged | None:
    """Return the parent's change that a fork must make before its current period, if any."""
    if state.finished:
        return None
    for before, after in _steps_to_follow(state):
        if after.period == state.period:
            settings = follow(state.settings, before.settings, after.settings)
            return SettingsChanged(period=state.period, settings=settings, inherited=True)
    return None


def coming_changes(state: RunState) -> list[SettingsChanged]:
    """Return the changes that a fork has yet to take from its parent, if the user makes no more."""
    changes = []
    settings = state.settings
    for before, after in _steps_to_follow(state):
        if after.period <= settings.periods:
            settings = follow(settings, before.settings, after.settings)
            changes.append(SettingsChanged(period=after.period, settings=settings, inherited=True))
    return changes


def coming_settings(state: RunState) -> list[MarketSettings]:
    """Return the present settings, followed by those of each of `coming_changes`."""
    return [state.settings, *(change.settings for change in coming_changes(state))]


def _steps_to_follow(state: RunState) -> list[tuple[Stage, Stage]]:
    """Return the parent's changes that still lie ahead, each as the stages before and after it."""
    parent = state.header.parent
    if not parent or not parent.followed:
        return []
    followed_periods = {change.period for change in state.changes if change.inherited}
    steps = []
    for before, after in pairwise(parent.stages):
        if after.period >= state.period and after.period not in followed_periods:
            steps.append((before, after))
    return steps


def settings_through(settings: MarketSettings, stages: Sequence[Stage]) -> list[MarketSettings]:
    """Return `settings`, and then what they become as they follow each stage after the first."""
    all_settings = [settings]
    for before, after in pairwise(stages):
        all_settings.append(follow(all_settings[-1], before.settings, after.settings))
    return all_settings


def follow(
    fork: MarketSettings, before: MarketSettings, after: MarketSettings, *, overrule: bool = False
) -> MarketSettings:
    """Return the fork's settings with the change that its parent made from `before` to `after`.

    This is a three-way merge. Where the fork already differs from `before`, the user chose that
    value, and it stays. With `overrule`, the parent's change wins there too.
    """
    updates: dict[str, object] = {}
    for key in FOLLOWED_SETTINGS:
        old, new = getattr(before, key), getattr(after, key)
        if new != old and (overrule or getattr(fork, key) == old):
            updates[key] = new

    seats = []
    for seat, old_seat, new_seat in zip(fork.seats, before.seats, after.seats, strict=True):
        seats.append(_follow_seat(seat, old_seat, new_seat, overrule))
    updates["seats"] = tuple(seats)
    return fork.model_copy(update=updates)


def _follow_seat(
    seat: SeatSettings, before: SeatSettings, after: SeatSettings, overrule: bool
) -> SeatSettings:
    """Do what `follow` does, for one seat of the fork."""
    if after == before:  # the parent did not change it
        return seat
    if seat == before:  # the user did not change it
        return after
    if seat.model not in (before.model, after.model):
        # The user gave the seat to another model, for which the parent's change was not meant.
        return after if overrule else seat

    # Both changed it, so merge setting by setting.
    parents_changes = changed_values(before, after)
    if not overrule:
        for key_set_by_user in changed_values(before, seat):
            parents_changes.pop(key_set_by_user, None)
    return with_values(seat, parents_changes)
