"""Builds all that one person may see: the prices, their own numbers, and their own news."""

from typing import Literal

from market.classroom.class_game import Standpoint
from market.classroom.classroom import Classroom
from market.classroom.group import Group
from market.classroom.history import History
from market.classroom.information import information_view
from market.classroom.payments import whole_payment, whole_points
from market.classroom.reveal import Reveal
from market.classroom.roster import Participant
from market.classroom.talk import talk_view
from market.classroom.views import Completion, NewsItem, ParticipantView

Status = Literal["lobby", "asked", "waiting", "finished", "removed"]


def participant_view(classroom: Classroom, person: Participant, reveal: Reveal) -> ParticipantView:
    group = classroom.group_of(person)
    settings = group.state.settings if group.state else classroom.header.settings
    status = _status(classroom, group, person)

    # Someone who has no seat, or no run yet, sees an empty market.
    desk = None if person.is_removed else group.desk
    state = None if person.is_removed else group.state
    history = group.history_of(person) if state else History(first_period=1)
    prices = classroom.game.shown_prices(state) if state else []
    period = len(prices) + 1

    is_asked = status == "asked"
    is_unsaved = desk is not None and desk.is_unsaved(person.seat)
    targets = list(settings.base_economy.periods_asked(period)) if is_asked else []
    news = settings.news_for(person.seat, desk.latest_period) if desk else ()

    common = {
        "status": status,
        "name": person.name,
        "group": person.group,
        "period": period,
        "periods": settings.periods,
        "due": len(targets),
        "targets": targets,
        "seconds_left": desk.seconds_left(person.seat) if desk and is_asked else None,
        "paused": classroom.pace.is_paused_for(group),
        "away": desk is not None and status != "finished" and desk.is_away(person),
        "prices": prices,
        "news": [NewsItem(period=item.period, text=item.text) for item in news],
        "talk": talk_view(state, person.seat, history, is_unsaved) if state else None,
        "information": information_view(state, person.seat) if state else None,
        "completion": _completion(classroom, person) if status == "finished" else None,
        "debrief": None if person.is_removed else reveal.to_person(person),
    }
    standpoint = Standpoint(person, history, settings, state, is_asked, is_unsaved)
    return classroom.game.participant_view(common, standpoint)


def _status(classroom: Classroom, group: Group, person: Participant) -> Status:
    if person.is_removed:
        return "removed"
    if classroom.is_ended or group.is_finished:
        return "finished"
    if group.desk is None:
        return "lobby"
    return "asked" if group.desk.is_due(person) else "waiting"


def _completion(classroom: Classroom, person: Participant) -> Completion:
    terms = classroom.terms
    payment = float(whole_payment(person, classroom.groups, terms)) if terms.is_paid else None
    return Completion(
        points=whole_points(person, classroom.groups),
        payment=payment,
        currency=terms.currency,
        url=terms.completion_url,
    )
