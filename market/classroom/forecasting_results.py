"""Gives the `Debrief` of a class that forecasts to the people of its roster."""

from collections.abc import Mapping, Sequence

from market.classroom import debrief
from market.classroom.roster import Participant
from market.classroom.views import Comparison, FittedRule, RevealedSeat, Standing
from market.record.state import RunState


class ForecastingResults:
    def __init__(self, states: Mapping[int, RunState], people: Sequence[Participant]) -> None:
        self._debrief = debrief.Debrief(states, map(_in_debrief, people))

    @property
    def leaderboard(self) -> list[Standing]:
        return self._debrief.leaderboard

    @property
    def comparison(self) -> list[Comparison]:
        return self._debrief.comparison

    def seats(self, group: int) -> list[RevealedSeat]:
        return self._debrief.seats(group)

    def rank_of(self, person: Participant) -> int | None:
        return self._debrief.rank_of(_in_debrief(person))

    def rule_of(self, person: Participant) -> FittedRule | None:
        return self._debrief.rule_of(_in_debrief(person))

    def trades_of(self, person: Participant) -> None:
        return None


def _in_debrief(person: Participant) -> debrief.Participant:
    history = person.history
    return debrief.Participant(
        person.name,
        person.group,
        person.seat,
        history.first_period,
        history.last_period,
        earlier_seat=_in_debrief(person.earlier_seat) if person.earlier_seat else None,
    )
