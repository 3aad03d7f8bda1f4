"""What happened in a run, in plain words."""

import itertools
import math

from market.analysis.story.facts import (
    Bubble,
    bubbles_of,
    cap_hits,
    deepest_fall,
    instigators,
    is_bubble_ruled_out,
    shocks,
    top_earners,
)
from market.analysis.story.moments import change_in_words, telling_name
from market.analysis.story.parent import difference
from market.bubble import BUBBLE_MULTIPLE, BUBBLE_PERIODS, stretches_above
from market.record.spans import names
from market.record.state import RunState
from market.text import counted, seats_listed, some_of

MOST_SHOCKS_TOLD = 3


def ranking(state: RunState) -> list[tuple[int, float]]:
    """Seats and their total earnings, the best first."""
    return sorted(
        ((number, seat.total()) for number, seat in state.seats.items()), key=lambda pair: -pair[1]
    )


def holders(state: RunState, number: int) -> str:
    """The seat's title, or if it changed hands each occupant's, with periods and earnings."""
    spans = state.spans(number)
    if len(spans) < 2:
        return spans[0].occupant.title if spans else state.settings.seat(number).title
    earnings = state.seats[number].earnings
    parts = []
    for span, name in zip(spans, names(spans), strict=True):
        points = sum(
            earnings[at] for at in span.scored(len(earnings)) if not math.isnan(earnings[at])
        )
        parts.append(f"{name} in periods {span.when}, {points:,.0f} points")
    return "; ".join(parts)


def summarise(state: RunState) -> str:
    if not state.prices:
        return "No period has been played."
    sentences = []
    if not state.finished:
        sentences.append(f"After {len(state.prices)} of {state.settings.periods} periods:")
    bubbles = bubbles_of(state)
    sentences += _bubble_story(state, bubbles) if bubbles else _story_without_a_bubble(state)
    sentences += _about_shocks(state)
    sentences += _about_the_cap(state)
    sentences += _about_forecasts_not_given(state)
    sentences += _about_earnings(state)
    return "\n\n".join(filter(None, [difference(state), " ".join(sentences)]))


def _about_shocks(state: RunState) -> list[str]:
    happened = shocks(state.settings, len(state.prices))
    sentences = []
    for shock in happened[:MOST_SHOCKS_TOLD]:
        news = [event for event in shock.events if event.news]
        if any(event.seats is None for event in news):
            told = "all seats were sent news"
        elif news:
            readers = sorted({seat for event in news for seat in event.seats or ()})
            told = f"news went to {seats_listed(readers)}"
        else:
            told = "no news was sent"
        change = change_in_words(shock)
        what = f"came a shock ({change}), and " if change else ""
        sentences.append(f"In period {shock.period} {what}{told}.")
    if untold := happened[MOST_SHOCKS_TOLD:]:
        sentences.append(f"Events followed in {counted(len(untold), 'more period')}.")
    return sentences


def _about_the_cap(state: RunState) -> list[str]:
    hits = cap_hits(state, state.period)
    if not hits:
        return []
    period, first_seats = next(iter(hits.items()))
    count = sum(map(len, hits.values()))
    who = (
        _name(state, first_seats[0], period)
        if len(first_seats) == 1
        else seats_listed(first_seats, 6)
    )
    if count == len(first_seats):
        return [f"In period {period}, {who} ran into the cap."]
    return [f"{counted(count, 'seat')} ran into the cap, first {who} in period {period}."]


def _about_forecasts_not_given(state: RunState) -> list[str]:
    """Those that the market changed, that stand-ins made, or that are missing."""
    answers = [answer for seat in state.seats.values() for answer in seat.answers]
    sentences = []
    marked = sum(bool(answer.mark) for answer in answers)
    if marked:
        sentences.append(f"The market capped, clipped or repeated {counted(marked, 'forecast')}.")
    by_stand_ins = [answer.is_far for answer in answers if answer.is_far is not None]
    if by_stand_ins:
        sentences.append(
            f"Stand-ins made {counted(len(by_stand_ins), 'forecast')}, "
            f"{sum(by_stand_ins) / len(by_stand_ins):.0%} of them far from anything that they had "
            "seen."
        )
    missed = sum(math.isnan(points) for seat in state.seats.values() for points in seat.earnings)
    if missed:
        sentences.append(f"The seats missed {counted(missed, 'forecast')}.")
    return sentences


def _about_earnings(state: RunState) -> list[str]:
    winners = top_earners(state)
    if not winners:
        return []
    points = f"{state.seats[winners[0]].total():,.0f} points"
    if len(winners) > 1:
        return [f"The most was earned by {seats_listed(winners, 6)}: {points} each."]
    return [f"The most was earned by {_seat(winners[0], holders(state, winners[0]))}: {points}."]


def _name(state: RunState, number: int, period: int) -> str:
    """The seat, with whoever answered for it in `period`."""
    spans = state.spans(number)
    held = (name for span, name in zip(spans, names(spans), strict=True) if period in span.periods)
    return _seat(number, next(held, state.settings_in(period).seat(number).title))


def _seat(number: int, name: str) -> str:
    return f"seat {number} ({name})" if telling_name(name) else f"seat {number}"


def _story_without_a_bubble(state: RunState) -> list[str]:
    prices = state.prices
    settings = state.settings
    fundamentals = settings.fundamentals[: len(prices)]
    extent = f"between {min(prices):.2f} and {max(prices):.2f}"
    if not state.fundamental_known:
        return [
            f"The price moved {extent}, and ended at {prices[-1]:.2f}.",
            *_about_a_fall(prices),
            "The data do not give the fundamental, so no bubble can be told without --fundamental.",
        ]
    extent += f", against {_worth(fundamentals)}"
    if not settings.base_economy.can_bubble:
        return [f"The price moved {extent}.", _convergence(prices, fundamentals)]

    threshold = f"{BUBBLE_MULTIPLE * fundamentals[-1]:g}"
    if len(set(fundamentals)) > 1:
        threshold = f"{BUBBLE_MULTIPLE} times the fundamental"
    high = stretches_above(prices, fundamentals)
    fall = _about_a_fall(prices)
    if state.finished:
        verb = "moved" if high or fall else "stayed"
        course = f"The price {verb} {extent}, and ended at {prices[-1]:.2f}."
    else:
        course = f"The price has moved {extent}, and stands at {prices[-1]:.2f}."
    if is_bubble_ruled_out(state):
        definition = f"{BUBBLE_PERIODS} periods in a row above {threshold}"
        return [course, *fall, f"The cap keeps a bubble, which is {definition}, out of reach."]

    sentences = ["No bubble formed." if state.finished else "No bubble so far.", course, *fall]
    if high and high[-1][-1] == len(prices):
        sentences.append(
            f"It has been above {threshold} for the last {counted(len(high[-1]), 'period')}, "
            f"and {BUBBLE_PERIODS} in a row make a bubble."
        )
    elif high:
        sentences.append(
            f"It passed {threshold}, but never for the {BUBBLE_PERIODS} periods in a row of a "
            "bubble."
        )
    elif max(prices) > 2 * max(fundamentals):
        sentences.append(f"A bubble is {BUBBLE_PERIODS} periods in a row above {threshold}.")
    return sentences


def _about_a_fall(prices: list[float]) -> list[str]:
    fall = deepest_fall(prices)
    if not fall:
        return []
    return [
        f"It crashed from {prices[fall.top - 1]:.2f} in period {fall.top} to "
        f"{prices[fall.bottom - 1]:.2f} in period {fall.bottom}."
    ]


def _worth(fundamentals: list[float]) -> str:
    values = [f"{value:g}" for value, _ in itertools.groupby(fundamentals)]
    if len(values) > 4:
        return f"a fundamental that moved from {values[0]} to {values[-1]}"
    return f"a fundamental of {', then '.join(values)}"


def _convergence(prices: list[float], fundamentals: list[float]) -> str:
    from market.analysis.measures.learning import BAND, SETTLED_PERIODS

    pairs = enumerate(zip(prices, fundamentals, strict=True), 1)
    last_far = max((period for period, (p, f) in pairs if abs(p - f) > BAND * f), default=0)
    if len(prices) - last_far < SETTLED_PERIODS:
        return f"It has not settled within {BAND:.0%} of that, and stands at {prices[-1]:.2f}."
    return f"From period {last_far + 1} it stayed within {BAND:.0%} of that."


def _bubble_story(state: RunState, bubbles: list[Bubble]) -> list[str]:
    first = bubbles[0]
    sentences = []
    subject = "A bubble"
    if len(bubbles) > 1:
        when = some_of([str(each.peak) for each in bubbles])
        sentences.append(f"{len(bubbles)} bubbles formed, with peaks in periods {when}.")
        subject = "The first"
    peak = state.prices[first.peak - 1]
    times = peak / state.settings.economy_in(first.peak).fundamental
    verb = "peaked at"
    ending = "never fell by half" if state.finished else "has not yet fallen by half"
    if first.crash:
        ending = f"fell by half within {counted(first.crash - first.peak, 'period')}"
    elif first.peak == len(state.prices):
        verb = "reached"
        ending = "had not turned by the end" if state.finished else "has not yet turned"
    sentences.append(
        f"{subject} began in period {first.start}, {verb} {peak:.2f} in period {first.peak}, "
        f"{times:.1f} times the fundamental, and {ending}."
    )
    return sentences + _instigator(state, first)


def _instigator(state: RunState, first: Bubble) -> list[str]:
    """Whose forecasts, of those that set the bubble's first prices, were the highest."""
    leaders = instigators(state, first)
    if not leaders:
        return []
    number = leaders.seats[0]
    if len(leaders.seats) == 1:
        owners = {_name(state, number, period) for period in first.beginning}
        who = owners.pop() if len(owners) == 1 else f"seat {number}"
        return [f"As it began, the highest forecasts came from {who}."]
    answers = state.seats[number].answers
    titles = {telling_name(answers[period - 1].occupant.title) for period in first.beginning}
    kind = f" ({titles.pop()})" if len(titles) == 1 and all(titles) else ""
    if leaders.are_everyone:
        # Outside data that name nobody do not say whether their seats were alike.
        is_known = kind and not state.imported
        return [f"As it began, all seats were of one kind{kind}."] if is_known else []
    who = seats_listed(leaders.seats, 6)
    return [f"As it began, the highest forecasts came, on average, from {who}{kind}."]
