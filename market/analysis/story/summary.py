"""A summary of what happened in a run, in plain words.

Each function whose name begins with `_about` returns the sentences on one topic, which may be none.
"""

import itertools
import math

from market.analysis.story.facts import (
    Shock,
    bubbles_of,
    cap_hits,
    deepest_fall,
    instigators,
    is_bubble_ruled_out,
    shocks,
    top_earners,
)
from market.analysis.story.moments import MAX_SEATS_LISTED, change_in_words, informative_name
from market.analysis.story.parent import difference_from_parent
from market.bubble import BUBBLE_MULTIPLE, BUBBLE_PERIODS, Bubble, stretches_above
from market.record.spans import span_names
from market.record.state import RunState
from market.text import counted, seats_listed, some_of

MAX_SHOCKS_TOLD = 3
MAX_FUNDAMENTALS_LISTED = 4


def summarise(state: RunState) -> str:
    """Return a paragraph on the run. A fork gets one on how it differs from its parent first."""
    if not state.prices:
        return "No period has been played."
    sentences = []
    if not state.finished:
        sentences.append(f"After {len(state.prices)} of {state.settings.periods} periods:")
    bubbles = bubbles_of(state)
    if bubbles:
        sentences += _about_bubbles(state, bubbles)
        sentences += _about_instigators(state, bubbles[0])
    else:
        sentences += _about_prices_without_a_bubble(state)
    sentences += _about_shocks(state)
    sentences += _about_the_cap(state)
    sentences += _about_irregular_forecasts(state)
    sentences += _about_earnings(state)

    summary = " ".join(sentences)
    against_parent = difference_from_parent(state)
    if against_parent:
        return f"{against_parent}\n\n{summary}"
    return summary


# Seats


def ranking(state: RunState) -> list[tuple[int, float]]:
    """Return each seat's number with its total earnings, the best first."""
    totals = [(number, seat.total()) for number, seat in state.seats.items()]
    return sorted(totals, key=lambda number_and_total: -number_and_total[1])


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
        parts.append(f"{name} in periods {span.when}, {points:,.0f} points")
    return "; ".join(parts)


def _seat_in_period(state: RunState, number: int, period: int) -> str:
    """Name a seat, with whoever answered for it in `period`."""
    spans = state.spans(number)
    for span, name in zip(spans, span_names(spans), strict=True):
        if period in span.periods:
            return _seat_with_name(number, name)
    # The seat has not answered in that period yet.
    return _seat_with_name(number, state.settings_in(period).seat(number).title)


def _seat_with_name(number: int, name: str) -> str:
    return f"seat {number} ({name})" if informative_name(name) else f"seat {number}"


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
        descriptions = {_seat_in_period(state, number, period) for period in bubble.beginning}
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

    extent += f", against {_fundamentals_in_words(fundamentals)}"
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


def _fundamentals_in_words(fundamentals: list[float]) -> str:
    values = [f"{value:g}" for value, _ in itertools.groupby(fundamentals)]
    if len(values) > MAX_FUNDAMENTALS_LISTED:
        return f"a fundamental that moved from {values[0]} to {values[-1]}"
    return f"a fundamental of {', then '.join(values)}"


# The other topics


def _about_shocks(state: RunState) -> list[str]:
    all_shocks = shocks(state.settings, len(state.prices))
    sentences = []
    for shock in all_shocks[:MAX_SHOCKS_TOLD]:
        change = change_in_words(shock)
        news = _news_in_words(shock)
        if change:
            sentences.append(f"In period {shock.period} came a shock ({change}), and {news}.")
        else:
            sentences.append(f"In period {shock.period} {news}.")
    untold = len(all_shocks) - MAX_SHOCKS_TOLD
    if untold > 0:
        sentences.append(f"Events followed in {counted(untold, 'more period')}.")
    return sentences


def _news_in_words(shock: Shock) -> str:
    """Say which seats were sent news with a shock."""
    news_events = [event for event in shock.events if event.news]
    if not news_events:
        return "no news was sent"
    readers: set[int] = set()
    for event in news_events:
        if event.seats is None:
            return "all seats were sent news"
        readers.update(event.seats)
    return f"news went to {seats_listed(sorted(readers))}"


def _about_the_cap(state: RunState) -> list[str]:
    seats_by_period = cap_hits(state, state.period)
    if not seats_by_period:
        return []
    first_period = min(seats_by_period)
    first_seats = seats_by_period[first_period]
    if len(first_seats) == 1:
        who = _seat_in_period(state, first_seats[0], first_period)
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
    absent_seats = [number for number, seat in state.seats.items() if seat.absences]
    if absent_seats:
        fill_ins = counted(sum(answer.mark == "filled" for answer in answers), "answer")
        who = seats_listed(absent_seats, MAX_SEATS_LISTED)
        sentences.append(f"The market filled in {fill_ins} that {who} did not give in time.")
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
    who = _seat_with_name(winners[0], occupants_in_words(state, winners[0]))
    return [f"The most was earned by {who}: {points}."]
