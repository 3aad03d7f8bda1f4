"""Who held a group's seats, and what they wrote at the market's telling moments."""

from collections.abc import Callable

from market.analysis.story.facts import bubbles_of
from market.classroom.views import RevealedSeat, SeatKind, Words
from market.record.seat_state import SeatState
from market.record.state import RunState
from market.seats.kinds.model import ModelSettings
from market.seats.registry import kind_of
from market.text import one_line

KINDS_BY_SCHEME: dict[str, SeatKind] = {
    "human": "person",
    "standin": "stand-in",
    "rule": "rule",
    "python": "program",
}
MAX_QUOTES = 3
MAX_QUOTE_LENGTH = 400


def seat_kind(model: str) -> SeatKind:
    """Return the kind of a seat's `model`, such as `person` for `human`."""
    if kind_of(model) is ModelSettings:
        return "model"
    scheme = model.partition(":")[0]
    return KINDS_BY_SCHEME.get(scheme, "program")


def revealed_seats(state: RunState, points_of: Callable[[int], float]) -> list[RevealedSeat]:
    """Describe each seat's present holder. What a predecessor wrote is left out."""
    periods = _telling_periods(state)
    return [_revealed_seat(state, number, points_of(number), periods) for number in state.seats]


def points_of_holder(seat: SeatState, model: str) -> float:
    """Return what the seat's present holder, whose model is given, has earned in it."""
    points = 0.0
    for period, earned in enumerate(seat.earnings, 1):
        occupant = seat.answer_for(period).occupant
        # Two people who held the seat in turn have one model, and different labels.
        if occupant.model == model and occupant.label == seat.answers[-1].occupant.label:
            points += earned
    return points


def _revealed_seat(
    state: RunState, number: int, points: float, telling_periods: list[int]
) -> RevealedSeat:
    holder = state.settings.seat(number)
    seat = state.seats[number]
    quotes = []
    for period in telling_periods:
        answer = seat.answers[period - 1]
        text = one_line(answer.justification)
        if text and answer.model == holder.model:
            if len(text) > MAX_QUOTE_LENGTH:
                text = f"{text[:MAX_QUOTE_LENGTH].rstrip()}…"
            move = answer.move
            forecast = move.forecasts[-1] if move.forecasts else None
            quotes.append(
                Words(period=period, forecast=forecast, orders=list(move.orders), text=text)
            )
    return RevealedSeat(
        seat=number,
        kind=seat_kind(holder.model),
        title=holder.title,
        points=points,
        words=sorted(quotes[:MAX_QUOTES], key=lambda words: words.period),
    )


def _telling_periods(state: RunState) -> list[int]:
    """Return the periods whose reasons say most about the market, the most telling first.

    They are the start, the top and the crash of a bubble. Then come the period after the sharpest
    move, in which the seats first saw it, and the first and the last period.
    """
    prices = state.prices
    if not prices:
        return []
    periods = []
    bubbles = bubbles_of(state)
    if bubbles:
        bubble = bubbles[0]
        periods += [bubble.beginning[-1], bubble.top]
        if bubble.crash:
            periods.append(bubble.crash)

    move_seen_in = {}
    for period in range(3, len(prices) + 1):
        move_seen_in[period] = abs(prices[period - 2] - prices[period - 3])
    if move_seen_in:
        periods.append(max(move_seen_in, key=lambda period: move_seen_in[period]))
    return list(dict.fromkeys([*periods, 1, len(prices)]))
