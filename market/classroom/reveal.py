"""Gives out as much of the debrief as the host has revealed, and no more."""

from functools import cached_property

from market.classroom.class_game import Results
from market.classroom.classroom import Classroom
from market.classroom.group import Group
from market.classroom.roster import Participant
from market.classroom.views import STAGES, ParticipantDebrief, RevealedSeat, Stage


class Reveal:
    """Nothing is revealed before the class has ended, so the debrief is worked out only once."""

    def __init__(self, classroom: Classroom) -> None:
        self._classroom = classroom

    def has_reached(self, stage: Stage) -> bool:
        return STAGES.index(self._classroom.stage) >= STAGES.index(stage)

    @cached_property
    def fundamentals(self) -> list[float]:
        settings = self._classroom.header.settings
        return settings.fundamentals[: settings.periods]

    @cached_property
    def debrief(self) -> Results:
        states = {group.number: group.state for group in self._classroom.groups if group.state}
        # The host may have freed a seat for the very name that it had, so that is not shown.
        seated = [person for person in self._classroom.roster.people if not person.is_removed]
        return self._classroom.game.results(states, seated)

    def seats_of(self, group: Group) -> list[RevealedSeat] | None:
        if not (self.has_reached("seats") and group.state):
            return None
        return self.debrief.seats(group.number)

    def to_person(self, person: Participant) -> ParticipantDebrief | None:
        if not self.has_reached("fundamental"):
            return None
        seats = self.seats_of(self._classroom.group_of(person))
        rank = ranked = rule = trades = None
        if self.has_reached("results"):
            rank = self.debrief.rank_of(person)
            ranked = len(self.debrief.leaderboard)
            rule = self.debrief.rule_of(person)
            trades = self.debrief.trades_of(person)
        return ParticipantDebrief(
            stage=self._classroom.stage,
            fundamentals=self.fundamentals,
            seat=person.seat if seats else None,
            seats=seats,
            rank=rank,
            ranked=ranked,
            rule=rule,
            trades=trades,
        )
