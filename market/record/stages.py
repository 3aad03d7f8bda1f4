"""A run's settings over time, and how a branch follows the changes that its parent made later.

A branch is its parent, except for what was asked. So where the parent changed a setting after the
fork, the branch changes it in the same period, unless the user has given it another value there.
"""

from collections.abc import Sequence
from itertools import pairwise

from market.record.events import SettingsChanged, Stage
from market.record.state import RunState
from market.seats.base import SeatSettings
from market.seats.loader import changed_values, with_values
from market.settings.changes import CHANGEABLE
from market.settings.market import MarketSettings

FOLLOWED_SETTINGS = tuple(key for key in CHANGEABLE if key != "budget")
"""The budget is no treatment. A branch has its parent's latest one from the start."""


def stages_from(state: RunState, first_period: int) -> tuple[Stage, ...]:
    """The settings in force in `first_period`, and in each later period that had others.

    Every stage has the run's latest budget, and all of its events, which name their own periods.
    """
    stages = _stages_so_far(state)
    for change in coming_changes(state):
        stages[change.period] = Stage(period=change.period, settings=change.settings)
    opening = stages[max(period for period in stages if period <= first_period)]
    if opening.period < first_period:
        opening = Stage(period=first_period, settings=opening.settings)

    latest = {"events": state.settings.events, "budget": state.settings.budget}
    kept: list[Stage] = []
    later = [stages[period] for period in sorted(stages) if period > first_period]
    for stage in (opening, *later):
        settings = stage.settings.model_copy(update=latest)
        if not kept or settings != kept[-1].settings:
            kept.append(stage.model_copy(update={"settings": settings}))
    return tuple(kept)


def _stages_so_far(state: RunState) -> dict[int, Stage]:
    """By period. A change reaches a seat that has already answered only in the next period."""
    stages = {1: Stage(period=1, settings=state.header.settings)}
    for change, progress in zip(state.changes, state.progress_at_changes, strict=True):
        before = stages[max(period for period in stages if period <= change.period)]
        seats = tuple(
            before.settings.seat(number) if number in progress.answered else seat
            for number, seat in enumerate(change.settings.seats, 1)
        )
        settings = change.settings.model_copy(update={"seats": seats})
        market_changed = any(
            getattr(settings, key) != getattr(before.settings, key) for key in FOLLOWED_SETTINGS
        )
        # Failed attempts shift a seat's seeds, and a setting of the market cannot differ by seat.
        part_way = bool(progress.failed or (progress.answered and market_changed))
        part_way |= before.period == change.period and before.part_way
        stages[change.period] = Stage(period=change.period, settings=settings, part_way=part_way)
        if progress.answered:
            stages[change.period + 1] = Stage(period=change.period + 1, settings=change.settings)
    return stages


def due_change(state: RunState) -> SettingsChanged | None:
    """The parent's change that the branch must make before it plays the period in hand, if any."""
    if state.finished:
        return None
    for before, after in _steps_to_follow(state):
        if after.period == state.period:
            settings = follow(state.settings, before.settings, after.settings)
            return SettingsChanged(period=state.period, settings=settings, inherited=True)
    return None


def coming_changes(state: RunState) -> list[SettingsChanged]:
    """All that the branch has yet to take over from its parent, if the user changes no more."""
    changes = []
    settings = state.settings
    for before, after in _steps_to_follow(state):
        if after.period <= settings.periods:
            settings = follow(settings, before.settings, after.settings)
            changes.append(SettingsChanged(period=after.period, settings=settings, inherited=True))
    return changes


def coming_settings(state: RunState) -> list[MarketSettings]:
    """The present settings, and those that the run will take over from its parent."""
    return [state.settings, *(change.settings for change in coming_changes(state))]


def _steps_to_follow(state: RunState) -> list[tuple[Stage, Stage]]:
    parent = state.header.parent
    if not parent or not parent.followed:
        return []
    made = {change.period for change in state.changes if change.inherited}
    return [
        (before, after)
        for before, after in pairwise(parent.stages)
        if after.period >= state.period and after.period not in made
    ]


def settings_through(settings: MarketSettings, stages: Sequence[Stage]) -> list[MarketSettings]:
    """`settings`, and what they become as they follow each stage after the first."""
    course = [settings]
    for before, after in pairwise(stages):
        course.append(follow(course[-1], before.settings, after.settings))
    return course


def follow(
    branch: MarketSettings, before: MarketSettings, after: MarketSettings, *, overrule: bool = False
) -> MarketSettings:
    """The branch's settings, with what the parent changed from `before` to `after`.

    A value in which the branch already differs from `before` is the user's, and stays, unless it
    is to be `overrule`d.
    """
    changes: dict[str, object] = {}
    for key in FOLLOWED_SETTINGS:
        old, new = getattr(before, key), getattr(after, key)
        if new != old and (overrule or getattr(branch, key) == old):
            changes[key] = new
    changes["seats"] = tuple(
        _follow_seat(seat, old_seat, new_seat, overrule)
        for seat, old_seat, new_seat in zip(branch.seats, before.seats, after.seats, strict=True)
    )
    return branch.model_copy(update=changes)


def _follow_seat(
    seat: SeatSettings, before: SeatSettings, after: SeatSettings, overrule: bool
) -> SeatSettings:
    if after == before:
        return seat
    if seat == before:
        return after
    if seat.model not in (before.model, after.model):
        # The user gave the seat to another, for whom the change was not meant.
        return after if overrule else seat
    changes = changed_values(before, after)
    if not overrule:
        for set_by_the_user in changed_values(before, seat):
            changes.pop(set_by_the_user, None)
    return with_values(seat, changes)
