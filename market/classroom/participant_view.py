"""Builds all that one person may see: the prices, their own numbers, and their own news."""

from typing import Literal

from market.classroom.classroom import Classroom
from market.classroom.group import Group
from market.classroom.history import History
from market.classroom.information import information_view
from market.classroom.payments import whole_payment, whole_points
from market.classroom.reveal import Reveal
from market.classroom.roster import Participant
from market.classroom.talk import talk_view
from market.classroom.views import Completion, NewsItem, ParticipantView
from market.economy import Economy
from market.games.forecasting.economy import as_forecasting
from market.record.seat_state import SeatState

RECENT_PRICES = 3
USUAL_FACTOR = 2
USUAL_MARGIN = 10

Status = Literal["lobby", "asked", "waiting", "finished", "removed"]


def participant_view(classroom: Classroom, person: Participant, reveal: Reveal) -> ParticipantView:
    group = classroom.group_of(person)
    settings = group.state.settings if group.state else classroom.header.settings
    economy = settings.base_economy
    status = _status(classroom, group, person)

    # Someone who has no seat, or no run yet, sees an empty market.
    desk = None if person.is_removed else group.desk
    state = None if person.is_removed else group.state
    seat = state.seats[person.seat] if state else SeatState(economy.horizon)
    prices = state.prices if state else []
    period = len(prices) + 1

    is_asked = status == "asked"
    history = group.history_of(person) if state else History(first_period=1)
    forecast_count = len(history.forecasts)
    is_unsaved = desk is not None and desk.is_unsaved(person.seat)
    if is_unsaved:  # it is not shown as taken until the disk has it
        forecast_count = economy.target(len(prices)) if prices else 0
    forecasts = history.forecasts[:forecast_count]
    last_forecast = forecasts[len(prices) - 1] if prices else None
    targets = list(economy.periods_asked(period)) if is_asked else []
    news = settings.news_for(person.seat, desk.latest_period) if desk else ()
    periods_over_cap = _periods_over_cap(person, seat)

    return ParticipantView(
        status=status,
        name=person.name,
        group=person.group,
        period=period,
        periods=settings.periods,
        due=len(targets),
        targets=targets,
        seconds_left=desk.seconds_left(person.seat) if desk and is_asked else None,
        paused=classroom.pace.is_paused_for(group),
        away=desk is not None and status != "finished" and desk.is_away(person),
        prices=prices,
        forecasts=forecasts,
        fill_ins=history.fill_ins[:forecast_count],
        points=history.points,
        total_points=history.total_points,
        last_miss=None if last_forecast is None else round(last_forecast - prices[-1], 10),
        cap=settings.cap if periods_over_cap else None,
        over_cap=is_asked and period in periods_over_cap,
        usual_range=_usual_range(prices, economy),
        news=[NewsItem(period=item.period, text=item.text) for item in news],
        talk=talk_view(state, person.seat, history, is_unsaved) if state else None,
        information=information_view(state, person.seat) if state else None,
        completion=_completion(classroom, person) if status == "finished" else None,
        debrief=None if person.is_removed else reveal.to_person(person),
    )


def _status(classroom: Classroom, group: Group, person: Participant) -> Status:
    if person.is_removed:
        return "removed"
    if classroom.is_ended or group.is_finished:
        return "finished"
    if group.desk is None:
        return "lobby"
    return "asked" if group.desk.is_due(person) else "waiting"


def _periods_over_cap(person: Participant, seat: SeatState) -> set[int]:
    """Return the periods in which this person, and no predecessor, forecast above the cap."""
    periods: set[int] = set()
    if seat.found_cap is None:
        return periods
    for period in seat.attempts:
        attempts = person.history.attempts_in(seat, period)
        if attempts and attempts[0].outcome == "over-cap":
            periods.add(period)
    return periods


def _usual_range(prices: list[float], economy: Economy) -> tuple[float, float]:
    """Return a range that a slip of the decimal mark would leave. It follows from public facts."""
    if not prices:
        return as_forecasting(economy).opening_range
    recent = prices[-RECENT_PRICES:]
    low = min(min(recent) / USUAL_FACTOR, min(recent) - USUAL_MARGIN)
    high = max(max(recent) * USUAL_FACTOR, max(recent) + USUAL_MARGIN)
    return round(max(low, 0.0), 2), round(high, 2)


def _completion(classroom: Classroom, person: Participant) -> Completion:
    terms = classroom.terms
    payment = float(whole_payment(person, classroom.groups, terms)) if terms.is_paid else None
    return Completion(
        points=whole_points(person, classroom.groups),
        payment=payment,
        currency=terms.currency,
        url=terms.completion_url,
    )
