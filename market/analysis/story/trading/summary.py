"""The sentences of a trading run's summary.

Each function with `about` in its name returns the sentences on one topic, which may be none. None
tells a seat's gain or its opening wealth, since a participant reads them too.
"""

import itertools

from market.analysis.story.trading.facts import Gap, fall_after, gaps_of, mispricing, widest_gap
from market.analysis.story.words import (
    MAX_SEATS_LISTED,
    about_fill_ins,
    fundamentals_in_words,
    seat_with_name,
)
from market.bubble import BUBBLE_MULTIPLE, bubble_stretches
from market.games.trading.settlement import wealth_before
from market.record.spans import span_names
from market.record.state import RunState
from market.text import counted, seats_listed


def about_prices(state: RunState) -> list[str]:
    cleared = len(state.prices)
    fundamental = _fundamental_in_words(state.settings.fundamentals[:cleared])
    traded_prices = [gap.price for gap in gaps_of(state, cleared)]
    if not traded_prices:
        return [
            "No share changed hands, so every price is only a quote.",
            f"The quotes were {_extent(state.prices)}, against {fundamental}.",
        ]
    return [
        f"Shares traded {_extent(traded_prices)}, against {fundamental}.",
        *_about_mispricing(state),
        *_about_widest_gaps(state),
        *_about_the_papers_bubble(state),
        *_about_volume(state),
    ]


def about_seats(state: RunState) -> list[str]:
    return _about_refused_orders(state) + about_fill_ins(state) + _about_wealth(state)


def category(state: RunState) -> str:
    if all(trade.is_quote for trade in state.trades):
        return "no trade"
    fundamentals = state.settings.fundamentals[: len(state.prices)]
    return f"RAD {mispricing(state.prices, fundamentals).rad:.2f}"


def wealth_of(state: RunState, number: int, cleared: int) -> float:
    return wealth_before(state, number, cleared + 1)


def occupants_in_words(state: RunState, number: int) -> str:
    """A later occupant inherits the seat's cash and shares, so none has a wealth of its own."""
    spans = state.spans(number)
    if not spans:
        return state.settings.seat(number).title
    if len(spans) == 1:
        return spans[0].occupant.title
    named_spans = zip(span_names(spans), spans, strict=True)
    return "; ".join(f"{name} {span.in_periods}" for name, span in named_spans)


def _extent(prices: list[float]) -> str:
    if min(prices) == max(prices):
        return f"at {prices[0]:.2f}"
    return f"between {min(prices):.2f} and {max(prices):.2f}"


def _fundamental_in_words(fundamentals: list[float]) -> str:
    in_cents = [round(value, 2) for value in fundamentals]
    changes = [later - earlier for earlier, later in itertools.pairwise(in_cents)]
    if len(changes) > 1 and max(changes) < 0:
        return f"a fundamental that fell from {in_cents[0]:g} to {in_cents[-1]:g}"
    return fundamentals_in_words(in_cents)


def _about_mispricing(state: RunState) -> list[str]:
    rd, rad = mispricing(state.prices, state.settings.fundamentals[: len(state.prices)])
    return [
        f"On average the price missed the fundamental by {rad:.0%} of its mean "
        f"(RAD {rad:.2f}, RD {rd:+z.2f})."
    ]


def _about_widest_gaps(state: RunState) -> list[str]:
    cleared = len(state.prices)
    sentences = []
    peak = widest_gap(state, cleared, above=True)
    if peak:
        sentence = f"It traded furthest above value in {_gap_in_words(peak)}"
        fall = fall_after(state, cleared, peak)
        if fall:
            sentence += f", and was back down to {fall.price:.2f} in period {fall.period}"
        sentences.append(f"{sentence}.")
    trough = widest_gap(state, cleared, above=False)
    if trough:
        sentences.append(f"It traded furthest below value in {_gap_in_words(trough)}.")
    return sentences


def _gap_in_words(gap: Gap) -> str:
    return f"period {gap.period}, at {gap.price:.2f} for a share worth {gap.fundamental:.2f}"


def _about_the_papers_bubble(state: RunState) -> list[str]:
    """Say so if the forecasting paper's strict definition is met. Most traders' bubbles miss it."""
    stretches = bubble_stretches(state.prices, state.settings.fundamentals)
    if not stretches:
        return []
    first = stretches[0]
    quotes = sum(state.trades[period - 1].is_quote for period in first)
    sentence = (
        f"In periods {first[0]} to {first[-1]} the price was above {BUBBLE_MULTIPLE} times the "
        "fundamental"
    )
    if quotes:
        sentence += f", though in {quotes} of them it was only a quote"
    return [f"{sentence}."]


def _about_volume(state: RunState) -> list[str]:
    volume = sum(trade.volume for trade in state.trades)
    outstanding = sum(state.trades[0].shares)
    sentences = [
        f"{counted(volume, 'share')} changed hands, with {outstanding:,} in the market: a turnover "
        f"of {volume / outstanding:.2f}."
    ]
    quotes = sum(trade.is_quote for trade in state.trades)
    if quotes:
        sentences.append(
            f"In {counted(quotes, 'period')} nothing traded, and RAD and RD count the quote."
        )
    return sentences


def _about_refused_orders(state: RunState) -> list[str]:
    refusals_by_seat = {}
    for number, seat in state.seats.items():
        attempts = itertools.chain.from_iterable(seat.attempts.values())
        refusals = sum(attempt.outcome == "bad-orders" for attempt in attempts)
        if refusals:
            refusals_by_seat[number] = refusals
    if not refusals_by_seat:
        return []
    who = seats_listed(list(refusals_by_seat), MAX_SEATS_LISTED)
    times = counted(sum(refusals_by_seat.values()), "time")
    return [f"The market refused the orders of {who}, {times} in all."]


def _about_wealth(state: RunState) -> list[str]:
    wealth = state.trades[-1].wealth
    subject = "Final wealth"
    if not state.finished:
        last = "quote" if state.trades[-1].is_quote else "price"
        subject = f"With shares at the last {last}, wealth"
    if min(wealth) == max(wealth):
        return [f"{subject} is {wealth[0]:,.2f} for every seat."]
    return [
        f"{subject} runs from {min(wealth):,.2f} for {_holders(state, min(wealth))} to "
        f"{max(wealth):,.2f} for {_holders(state, max(wealth))}."
    ]


def _holders(state: RunState, amount: float) -> str:
    """Name the seats whose latest wealth is this amount."""
    wealth_by_seat = enumerate(state.trades[-1].wealth, 1)
    seats = [number for number, wealth in wealth_by_seat if wealth == amount]
    if len(seats) > 1:
        return seats_listed(seats, MAX_SEATS_LISTED)
    return seat_with_name(seats[0], occupants_in_words(state, seats[0]))


def to_the_cent(fundamental: float) -> str:
    """Write a fundamental like the prices beside it, but a whole one plainly: `44.03` or `14`."""
    return f"{fundamental:.2f}".removesuffix(".00")
