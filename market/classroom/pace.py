"""Decides when a group may open its next period: pausing, stepping, and keeping groups in step."""

from collections.abc import Iterable, Sequence

from market.classroom.group import Group


class Pace:
    """A pause stops the clocks. A period that is open can still be answered, and gets its price."""

    def __init__(self, groups: Sequence[Group], in_step: bool) -> None:
        self.in_step = in_step
        self.is_paused = False
        self._groups = groups

    def set_paused(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        for group in self._groups:
            group.step_target = 0
        self.wake_all()

    def step(self, groups: Iterable[Group]) -> None:
        """Let each of these groups of a paused class play one period, with its clock running."""
        for group in groups:
            group.step_target = group.period
        self.wake_all()

    def is_paused_for(self, group: Group) -> bool:
        return self.is_paused and group.period > group.step_target

    def may_open_period(self, group: Group) -> bool:
        if self.is_paused_for(group):
            return False
        # A group that is further behind started late or had stopped. It catches up by itself.
        return not (self.in_step and self._any_group_is_playing(group.period - 1))

    def after_move(self, group: Group) -> None:
        """Follow a group's new price, or its stop."""
        self._set_clock(group)
        if self.in_step and (group.problem or not self._any_group_is_playing(group.period - 1)):
            self.wake_all()

    def wake_all(self) -> None:
        for group in self._groups:
            self._set_clock(group)
            group.wake()

    def _set_clock(self, group: Group) -> None:
        group.deadlines.run(not self.is_paused_for(group))
        if group.desk:
            group.desk.review()

    def _any_group_is_playing(self, period: int) -> bool:
        """Return whether some group is in this period, and can be expected to finish it."""
        for group in self._groups:
            if group.period == period and group.is_under_way and not group.problem and group.people:
                return True
        return False
