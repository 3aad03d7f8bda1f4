"""The debrief of a class that forecasts: who held the seats, who won, and the paper beside it.

    debrief = Debrief({1: first_state, 2: second_state}, [Participant("Ann", group=1, seat=2)])
    debrief.seats(1), debrief.leaderboard, debrief.comparison
    debrief.rank_of(ann), debrief.rule_of(ann)

This module loads numpy and scipy, so import it only once a debrief is wanted.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from market.analysis.groups.group import Group
from market.analysis.measures import published
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.rule_fit import Rule
from market.analysis.measures.series import Series
from market.analysis.story.resemblance import clear_rule, nearest_model
from market.classroom.revealed import points_of_holder, revealed_seats, seat_kind
from market.classroom.views import Comparison, FittedRule, RevealedSeat, SeatKind, Standing
from market.record.spans import Span
from market.record.state import RunState

PAPERS_PEOPLE = "People (Hommes et al., 2008)"


class Participant(NamedTuple):
    """A person of the class, with the periods in which their seat's answers were theirs."""

    name: str
    group: int
    seat: int
    first_period: int = 1
    last_period: int | None = None
    """It is `None` unless they lost the seat before the end."""
    earlier_seat: "Participant | None" = None
    """The same person, if they lost another seat before they took this one."""


class _Competitor(NamedTuple):
    """Whoever has a row of the leaderboard."""

    name: str
    kind: SeatKind
    group: int
    points: float
    rule_kind: str | None
    participant: Participant | None = None


class Debrief:
    """The debrief of some groups, which are given by number. Each part is computed once.

    Groups may be unfinished. Make a new debrief once one of them has played on.
    """

    def __init__(self, states: Mapping[int, RunState], participants: Iterable[Participant]) -> None:
        self._states = dict(states)
        self._participants = list(participants)
        self._series: dict[int, Series] = {}
        self._seats: dict[int, list[RevealedSeat]] = {}
        self._rules: dict[Participant, FittedRule | None] = {}

    def seats(self, group: int) -> list[RevealedSeat]:
        """Return who held each of a group's seats, and some of what they wrote."""
        if group not in self._seats:
            state = self._states[group]

            def points_of(seat: int) -> float:
                return points_of_holder(state.seats[seat], state.settings.seat(seat).model)

            self._seats[group] = revealed_seats(state, points_of)
        return self._seats[group]

    # One person

    def rule_of(self, participant: Participant) -> FittedRule | None:
        """Return the rule that a person's own forecasts show, or `None` if they show none.

        For someone who held several seats, it is that of the latest in which they show one.
        """
        if participant not in self._rules:
            rule = self._fit(participant)
            if rule is None and participant.earlier_seat:
                rule = self.rule_of(participant.earlier_seat)
            self._rules[participant] = rule
        return self._rules[participant]

    def rank_of(self, participant: Participant) -> int | None:
        """Return a person's place on the leaderboard, or `None` if no group of theirs played."""
        return self._ranks.get(participant)

    def _fit(self, participant: Participant) -> FittedRule | None:
        if participant.group not in self._states:
            return None
        rule = self._clear_rule(participant.group, self._span_of(participant))
        if rule is None:
            return None
        return FittedRule(
            kind=rule.in_words(),
            price_weight=rule.price_weight,
            own_weight=rule.own_weight,
            fundamental_weight=rule.fundamental_weight,
            trend=rule.trend,
            r_squared=rule.r_squared,
            resembles=nearest_model(rule, self._series_of(participant.group), participant.seat),
        )

    def _span_of(self, participant: Participant) -> Span | None:
        """Return the periods in which the person held their seat, or `None` if there are none."""
        state = self._states[participant.group]
        last_period = participant.last_period
        if last_period is None:
            last_period = state.period
        for span in state.spans(participant.seat):
            if not span.occupant.is_person:
                continue
            stretches = []
            for stretch in span.stretches:
                start = max(stretch.start, participant.first_period)
                stop = min(stretch.stop, last_period + 1)
                if start < stop:
                    stretches.append(range(start, stop))
            if stretches:
                return replace(span, stretches=tuple(stretches))
        return None

    def _clear_rule(self, group: int, span: Span | None) -> Rule | None:
        if span is None:
            return None
        # A rule has a weight on the last forecast, which in the first period was someone else's.
        return clear_rule(self._series_of(group), span, first=span.periods[0] + 1)

    def _series_of(self, group: int) -> Series:
        if group not in self._series:
            self._series[group] = Series.of(self._states[group])
        return self._series[group]

    # The leaderboard

    @cached_property
    def leaderboard(self) -> list[Standing]:
        """A row for each person and each other seat of the groups that have played, best first."""
        return [standing for _, standing in self._standings]

    @cached_property
    def _ranks(self) -> dict[Participant, int]:
        ranks = {}
        for competitor, standing in self._standings:
            if competitor.participant:
                ranks[competitor.participant] = standing.rank
        return ranks

    @cached_property
    def _standings(self) -> list[tuple[_Competitor, Standing]]:
        best_first = sorted(self._competitors(), key=lambda competitor: -competitor.points)

        standings = []
        # Points are shown as whole numbers, so those that look equal share a place.
        rank_by_whole_points: dict[int, int] = {}
        for place, competitor in enumerate(best_first, 1):
            standing = Standing(
                rank=rank_by_whole_points.setdefault(round(competitor.points), place),
                name=competitor.name,
                kind=competitor.kind,
                group=competitor.group,
                points=competitor.points,
                rule_kind=competitor.rule_kind,
            )
            standings.append((competitor, standing))
        return standings

    def _competitors(self) -> list[_Competitor]:
        competitors = []
        for person in self._participants:
            seats = self._seats_played_by(person)
            if seats:
                points = sum(self._points_in(seat.group, self._span_of(seat)) for seat in seats)
                rule_kind = self._rule_kind_in(seats)
                competitors.append(
                    _Competitor(person.name, "person", seats[0].group, points, rule_kind, person)
                )
        for group in self._groups_that_played:
            for span in self._series_of(group).spans:
                kind = seat_kind(span.occupant.model)
                if kind != "person":
                    points = self._points_in(group, span)
                    rule = self._clear_rule(group, span)
                    rule_kind = rule.in_words() if rule else None
                    competitors.append(
                        _Competitor(span.occupant.title, kind, group, points, rule_kind)
                    )
        return competitors

    def _seats_played_by(self, person: Participant) -> list[Participant]:
        """Return the person in each seat that they held in a group that played, latest first."""
        seats = []
        if person.group in self._states and self._states[person.group].prices:
            seats.append(person)
        if person.earlier_seat:
            seats += self._seats_played_by(person.earlier_seat)
        return seats

    def _rule_kind_in(self, seats: list[Participant]) -> str | None:
        """Return the `kind` of what `rule_of` gives, without its search for a model like it."""
        for seat in seats:
            rule = self._clear_rule(seat.group, self._span_of(seat))
            if rule:
                return rule.in_words()
        return None

    def _points_in(self, group: int, span: Span | None) -> float:
        if span is None:
            return 0.0
        earnings = self._states[group].seats[span.seat].earnings
        return sum(earnings[index] for index in span.scored(len(earnings)))

    @property
    def _groups_that_played(self) -> list[int]:
        return sorted(group for group, state in self._states.items() if state.prices)

    # The class beside the paper

    @cached_property
    def comparison(self) -> list[Comparison]:
        """The class, then each of several groups, and in the paper's economy the paper's rows."""
        series_by_group = {group: self._series_of(group) for group in self._groups_that_played}
        runs = list(series_by_group.values())
        if not runs:
            return []
        rows = [_measured_row("This class", runs, is_class=True)]
        if len(runs) > 1:
            for group, series in series_by_group.items():
                rows.append(_measured_row(f"Group {group}", [series], is_class=False))
        if all(_is_in_papers_economy(series) for series in runs):
            rows += _published_rows()
        return rows


def _measured_row(name: str, runs: list[Series], is_class: bool) -> Comparison:
    """Return the means over these runs, each taken over the periods that it has."""
    pooled = Group(name, BiasTest(), includes_unfinished=True, runs=runs)
    bubbles = pooled.readings("bubble")
    # The paper's markets had 50 periods, and a shorter one has less time for a bubble.
    lengths = sorted({series.prices.size for series in runs})
    if lengths != [published.PAPER_PERIODS]:
        extent = str(lengths[0]) if len(lengths) == 1 else f"{lengths[0]} to {lengths[-1]}"
        name += f" ({extent} {'period' if lengths == [1] else 'periods'})"
    return Comparison(
        name=name,
        source="class" if is_class else "group",
        rd=pooled.readings("rd").mean,
        rdmax=pooled.readings("rdmax").mean,
        # An unfinished market can settle only that it has a bubble, so a mean over the settled
        # ones would be too high.
        bubble=None if bubbles.undecided else bubbles.mean,
    )


def _is_in_papers_economy(series: Series) -> bool:
    return all(map(published.is_papers_economy, series.settings.course[: series.prices.size]))


def _published_rows() -> list[Comparison]:
    """Return the people of the paper's Table 2, and then its models."""
    people = []
    models = []
    for row in published.table_2():
        measures = {name: row[name] for name in ("rd", "rdmax", "bubble")}
        if row["name"] == published.PEOPLE:
            people.append(Comparison(name=PAPERS_PEOPLE, source="paper-people", **measures))
        elif published.is_model(row):
            models.append(Comparison(name=row["name"], source="paper-model", **measures))
    return people + models
