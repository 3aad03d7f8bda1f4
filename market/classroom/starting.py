"""Decides when a group starts without the host: once it is full, or has waited long enough."""

import asyncio
from collections.abc import Callable, Sequence

from market.classroom.group import Group
from market.classroom.terms import Terms
from market.errors import InputError


class Starter:
    def __init__(
        self, groups: Sequence[Group], terms: Terms, start: Callable[[Group], None]
    ) -> None:
        self.when_full = False
        """Whether a full group starts by itself. It does once the host has started the class."""
        self._groups = groups
        self._terms = terms
        self._start = start
        self._timers: dict[Group, asyncio.TimerHandle] = {}

    def review(self) -> None:
        """Start the groups that are ready, and set a timer for any that must not wait for ever."""
        waiting = [group for group in self._groups if not group.run and group.people]
        if self.when_full and not self._waits_for_every_group:
            self._start_all([group for group in waiting if not group.free_seats])
        for group in waiting:
            if self._terms.start_after and not group.run and group not in self._timers:
                self._timers[group] = asyncio.get_running_loop().call_later(
                    self._terms.start_after, self._start_after_waiting, group
                )

    def cancel(self) -> None:
        for timer in self._timers.values():
            timer.cancel()

    @property
    def _waits_for_every_group(self) -> bool:
        """Groups in step start together, unless some have started already."""
        if not self._terms.in_step or any(group.run for group in self._groups):
            return False
        return any(group.free_seats for group in self._groups)

    def _start_after_waiting(self, group: Group) -> None:
        del self._timers[group]
        starting = self._groups if self._terms.in_step else [group]
        self._start_all([group for group in starting if group.people and not group.run])

    def _start_all(self, groups: list[Group]) -> None:
        for group in groups:
            try:
                self._start(group)
            except InputError as error:
                group.problem = error
