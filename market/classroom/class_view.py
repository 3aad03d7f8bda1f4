"""Builds the view of a whole class: for the projector, and with the host's panel for the host."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

from market.classroom.classroom import Classroom
from market.classroom.group import Group, describe_problem
from market.classroom.payments import points_of
from market.classroom.reveal import Reveal
from market.classroom.revealed import seat_kind
from market.classroom.roster import Participant
from market.classroom.views import ClassView, GroupView, HostGroup, HostPanel, HostSeat
from market.errors import MarketStopped
from market.play.cost import describe_cost

GroupStatus = Literal["filling", "playing", "held", "stopped", "finished"]

_cached_seat_kind = cache(seat_kind)


def class_view(
    classroom: Classroom, reveal: Reveal, join_url: str, host: HostPanel | None = None
) -> ClassView:
    shows_results = reveal.has_reached("results")
    names = [person.name for person in classroom.roster.people if not person.is_removed]
    return ClassView(
        game=classroom.header.settings.game,
        phase=classroom.phase,
        paused=classroom.pace.is_paused,
        in_step=classroom.pace.in_step,
        periods=classroom.header.settings.periods,
        join_url=join_url,
        joined=len(names),
        names=names,
        places=sum(len(group.settings.human_seats) for group in classroom.groups),
        groups=[_group_view(classroom, group, reveal) for group in classroom.groups],
        stage=classroom.stage,
        fundamentals=reveal.fundamentals if reveal.has_reached("fundamental") else None,
        leaderboard=reveal.debrief.leaderboard if shows_results else None,
        comparison=reveal.debrief.comparison if shows_results else None,
        host=host,
    )


def host_panel(
    classroom: Classroom,
    reveal: Reveal,
    is_connected: Callable[[Participant], bool],
    notices: list[str],
    projector_url: str,
) -> HostPanel:
    return HostPanel(
        lineup=classroom.header.settings.lineup,
        folder=str(classroom.folder),
        groups=[_host_group(group, classroom.groups, is_connected) for group in classroom.groups],
        fundamentals=reveal.fundamentals,
        cost=describe_cost(classroom.meter.bill, classroom.budget) or None,
        budget=classroom.budget,
        notices=notices,
        projector_url=projector_url,
        substitutes=list(classroom.game.substitutes),
    )


def _group_view(classroom: Classroom, group: Group, reveal: Reveal) -> GroupView:
    seconds_left = None
    if group.desk and classroom.terms.timeout:
        waits = [group.desk.seconds_left(seat) or 0.0 for seat in group.desk.awaited_seats]
        seconds_left = max(waits, default=None)
    return GroupView(
        number=group.number,
        status=_status(classroom, group),
        period=group.period,
        prices=list(classroom.game.shown_prices(group.state)) if group.state else [],
        volumes=[trade.volume for trade in group.state.trades] if group.state else [],
        seconds_left=seconds_left,
        paused=classroom.pace.is_paused_for(group),
        seats=reveal.seats_of(group),
    )


def _status(classroom: Classroom, group: Group) -> GroupStatus:
    if group.run and classroom.is_ended:
        return "finished"
    if group.problem:
        return "stopped"
    if group.desk is None:
        return "filling"
    if group.is_finished:
        return "finished"
    return "playing" if group.desk.is_open else "held"


def _host_group(
    group: Group, groups: Sequence[Group], is_connected: Callable[[Participant], bool]
) -> HostGroup:
    settings = group.settings
    state, desk = group.state, group.desk
    unanswered = state.unanswered if state and desk and desk.is_open else []

    seats = []
    for number in settings.seat_numbers:
        person = group.holder(number)
        points, fill_ins = _points_and_fill_ins(group, groups, number, person)
        host_seat = HostSeat(
            seat=number,
            kind=_cached_seat_kind(settings.seat(number).model),
            title=settings.seat(number).title,
            name=person.name if person else None,
            connected=bool(person and is_connected(person)),
            waited_for=number in unanswered,
            away=bool(person and desk and desk.is_away(person)),
            fill_ins=fill_ins,
            points=points,
        )
        seats.append(host_seat)

    problem = group.problem
    return HostGroup(
        number=group.number,
        file=group.path.name,
        seats=seats,
        problem=describe_problem(problem) if problem else None,
        failed_seats=list(problem.seats) if isinstance(problem, MarketStopped) else [],
    )


def _points_and_fill_ins(
    group: Group, groups: Sequence[Group], number: int, person: Participant | None
) -> tuple[float, int]:
    """Return the totals of whoever holds a seat, or of the seat itself while it is free."""
    if person:
        return points_of(person, groups), len(group.history_of(person).missed)
    if group.state is None:
        return 0.0, 0
    settings = group.settings
    points = group.game.points_of_seat(group.state, number, settings.seat(number).model)
    is_free = number in settings.human_seats
    return points, len(group.state.seats[number].absences) if is_free else 0
