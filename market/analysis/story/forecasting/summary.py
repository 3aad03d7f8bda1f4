"""The sentences of a forecasting run's summary.

Each function with `about` in its name returns the sentences on one topic, which may be none.
"""

import math

from market.analysis.story.facts import (
    bubbles_of,
    cap_hits,
    deepest_fall,
    instigators,
    is_bubble_ruled_out,
    top_earners,
)
from market.analysis.story.words import (
    MAX_SEATS_LISTED,
    about_fill_ins,
    fundamentals_in_words,
    informative_name,
    seat_in_period,
    seat_with_name,
)
from market.bubble import BUBBLE_MULTIPLE, BUBBLE_PERIODS, Bubble, stretches_above
from market.record.spans import span_names
from market.record.state import RunState
from market.text import counted, seats_listed, some_of


def about_prices(state: RunState) -> list[str]:
    bubbles = bubbles_of(state)
    if bubbles:
        return _about_bubbles(state, bubbles) + _about_instigators(state, bubbles[0])
    return _about_prices_without_a_bubble(state)


def about_seats(state: RunState) -> list[str]:
    return _about_the_cap(state) + _about_irregular_forecasts(state) + _about_earnings(state)


def category(state: RunState) -> str | None:
    # This import loads numpy, which the launcher starts without.
    from market.analysis.measures.bubbles import category_of_prices

    return category_of_prices(state.settings, state.prices)


def points_of(state: RunState, number: int, cleared: int) -> float:
    return state.seats[number].total(cleared)


def occupants_in_words(state: RunState, number: int) -> str:
    """Say who held a seat. If it changed hands, each occupant gets its periods and its points."""
    spans = state.spans(number)
    if not spans:
        return state.settings.seat(number).title
    if len(spans) == 1:
        return spans[0].occupant.title

    earnings = state.seats[number].earnings
    parts = []
    for span, name in zip(spans, span_names(spans), strict=True):
        span_earnings = [earnings[index] for index in span.scored(len(earnings))]
        points = sum(earned for earned in span_earnings if not math.isnan(earned))
        parts.append(f"{name} {span.in_periods}, {points:,.0f} points")
    return "; ".join(parts)


# The price, in a run with bubbles


def _about_bubbles(state: RunState, bubbles: list[Bubble]) -> list[str]:
    sentences = []
    subject = "A bubble"
    if len(bubbles) > 1:
        top_periods = some_of([str(bubble.top) for bubble in bubbles])
        sentences.append(f"{len(bubbles)} bubbles formed, with peaks in periods {top_periods}.")
        subject = "The first"

    first = bubbles[0]
    verb = "peaked at"
    if first.crash:
        ending = f"fell by half within {counted(first.crash - first.top, 'period')}"
    elif first.top == len(state.prices):
        verb = "reached"
        ending = "had not turned by the end" if state.finished else "has not yet turned"
    else:
        ending = "never fell by half" if state.finished else "has not yet fallen by half"

    top_price = state.prices[first.top - 1]
    multiple = top_price / state.settings.economy_in(first.top).fundamental
    sentences.append(
        f"{subject} began in period {first.start}, {verb} {top_price:.2f} in period {first.top}, "
        f"{multiple:.1f} times the fundamental, and {ending}."
    )
    return sentences


def _about_instigators(state: RunState, bubble: Bubble) -> list[str]:
    """Say whose forecasts, of those that set the bubble's first prices, were the highest."""
    leaders = instigators(state, bubble)
    if not leaders:
        return []
    number = leaders.seats[0]

    # In both cases below, an occupant is named only if it held the seat throughout the beginning.
    if len(leaders.seats) == 1:
        descriptions = {seat_in_period(state, number, period) for period in bubble.beginning}
        who = descriptions.pop() if len(descriptions) == 1 else f"seat {number}"
        return [f"As it began, the highest forecasts came from {who}."]

    answers = state.seats[number].answers
    titles = {informative_name(answers[period - 1].occupant.title) for period in bubble.beginning}
    title = titles.pop() if len(titles) == 1 else ""
    if leaders.are_everyone:
        # Outside data do not say whether their seats were alike.
        if not title or state.imported:
            return []
        return [f"As it began, all seats were of one kind ({title})."]

    who = seats_listed(leaders.seats, MAX_SEATS_LISTED)
    if title:
        who += f" ({title})"
    return [f"As it began, the highest forecasts came, on average, from {who}."]


# The price, in a run without a bubble


def _about_prices_without_a_bubble(state: RunState) -> list[str]:
    prices = state.prices
    fundamentals = state.settings.fundamentals[: len(prices)]
    extent = f"between {min(prices):.2f} and {max(prices):.2f}"
    if not state.fundamental_known:
        return [
            f"The price moved {extent}, and ended at {prices[-1]:.2f}.",
            *_about_a_fall(prices),
            "The data do not give the fundamental, so no bubble can be told without --fundamental.",
        ]

    extent += f", against {fundamentals_in_words(fundamentals)}"
    if not state.settings.base_economy.can_bubble:
        return [f"The price moved {extent}.", *_about_convergence(prices, fundamentals)]

    fall = _about_a_fall(prices)
    if not state.finished:
        movement = f"The price has moved {extent}, and stands at {prices[-1]:.2f}."
    elif fall or stretches_above(prices, fundamentals):
        movement = f"The price moved {extent}, and ended at {prices[-1]:.2f}."
    else:
        movement = f"The price stayed {extent}, and ended at {prices[-1]:.2f}."

    if is_bubble_ruled_out(state):
        definition = f"{BUBBLE_PERIODS} periods in a row above {_threshold_in_words(fundamentals)}"
        return [movement, *fall, f"The cap keeps a bubble, which is {definition}, out of reach."]
    verdict = "No bubble formed." if state.finished else "No bubble so far."
    return [verdict, movement, *fall, *_about_a_near_bubble(prices, fundamentals)]


def _about_a_near_bubble(prices: list[float], fundamentals: list[float]) -> list[str]:
    """Say why a high price was not a bubble."""
    threshold = _threshold_in_words(fundamentals)
    high_stretches = stretches_above(prices, fundamentals)
    if high_stretches and high_stretches[-1][-1] == len(prices):
        periods = counted(len(high_stretches[-1]), "period")
        return [
            f"It has been above {threshold} for the last {periods}, and {BUBBLE_PERIODS} in a row "
            "make a bubble."
        ]
    if high_stretches:
        return [
            f"It passed {threshold}, but never for the {BUBBLE_PERIODS} periods in a row of a "
            "bubble."
        ]
    if max(prices) > 2 * max(fundamentals):
        return [f"A bubble is {BUBBLE_PERIODS} periods in a row above {threshold}."]
    return []


def _about_a_fall(prices: list[float]) -> list[str]:
    fall = deepest_fall(prices)
    if not fall:
        return []
    return [
        f"It crashed from {prices[fall.top - 1]:.2f} in period {fall.top} to "
        f"{prices[fall.bottom - 1]:.2f} in period {fall.bottom}."
    ]


def _about_convergence(prices: list[float], fundamentals: list[float]) -> list[str]:
    # This import loads numpy, which most summaries do without.
    from market.analysis.measures.learning import BAND, SETTLED_PERIODS

    last_outside_band = 0
    for period, (price, fundamental) in enumerate(zip(prices, fundamentals, strict=True), 1):
        if abs(price - fundamental) > BAND * fundamental:
            last_outside_band = period
    if len(prices) - last_outside_band < SETTLED_PERIODS:
        return [f"It has not settled within {BAND:.0%} of that, and stands at {prices[-1]:.2f}."]
    return [f"From period {last_outside_band + 1} it stayed within {BAND:.0%} of that."]


def _threshold_in_words(fundamentals: list[float]) -> str:
    """Give a bubble's threshold as a price, or as a multiple if the fundamental moved."""
    if len(set(fundamentals)) > 1:
        return f"{BUBBLE_MULTIPLE} times the fundamental"
    return f"{BUBBLE_MULTIPLE * fundamentals[-1]:g}"


# The seats


def _about_the_cap(state: RunState) -> list[str]:
    seats_by_period = cap_hits(state, state.period)
    if not seats_by_period:
        return []
    first_period = min(seats_by_period)
    first_seats = seats_by_period[first_period]
    if len(first_seats) == 1:
        who = seat_in_period(state, first_seats[0], first_period)
    else:
        who = seats_listed(first_seats, MAX_SEATS_LISTED)

    count = sum(len(seats) for seats in seats_by_period.values())
    if count == len(first_seats):
        return [f"In period {first_period}, {who} ran into the cap."]
    return [f"{counted(count, 'seat')} ran into the cap, first {who} in period {first_period}."]


def _about_irregular_forecasts(state: RunState) -> list[str]:
    """Count the forecasts that the market changed, that stand-ins made, or that are missing."""
    answers = []
    missed = 0
    for seat in state.seats.values():
        answers += seat.answers
        missed += sum(math.isnan(points) for points in seat.earnings)

    sentences = []
    changed = sum(answer.mark not in (None, "filled") for answer in answers)
    if changed:
        sentences.append(f"The market capped, clipped or repeated {counted(changed, 'forecast')}.")
    sentences += about_fill_ins(state)
    # Only a stand-in's answer says whether it was far.
    is_far = [answer.is_far for answer in answers if answer.is_far is not None]
    if is_far:
        sentences.append(
            f"Stand-ins made {counted(len(is_far), 'forecast')}, {sum(is_far) / len(is_far):.0%} "
            "of them far from anything that they had seen."
        )
    if missed:
        sentences.append(f"The seats missed {counted(missed, 'forecast')}.")
    return sentences


def _about_earnings(state: RunState) -> list[str]:
    winners = top_earners(state)
    if not winners:
        return []
    points = f"{state.seats[winners[0]].total():,.0f} points"
    if len(winners) > 1:
        who = seats_listed(winners, MAX_SEATS_LISTED)
        return [f"The most was earned by {who}: {points} each."]
    who = seat_with_name(winners[0], occupants_in_words(state, winners[0]))
    return [f"The most was earned by {who}: {points}."]
