"""The final wealth by which a class that trades is ranked and paid.

For someone who keeps a seat to the end of a whole market, it is the wealth in the run file. All
other cases follow from one idea: whoever gives no more answers holds what they have.
"""

from typing import NamedTuple

from market.classroom.class_game import StateOf
from market.classroom.roster import Participant
from market.games.trading import money
from market.games.trading.economy import as_trading
from market.games.trading.settlement import holding_before, settled
from market.record.state import RunState
from market.settings.market import MarketSettings


class Stint(NamedTuple):
    """The time for which someone traded in one seat."""

    group: int
    state: RunState
    seat: int
    periods_before: int
    """How many periods had been played when they took the seat."""
    last_period: int
    """The last period with a price in which the seat's orders may have been theirs."""

    @property
    def final_cents(self) -> int:
        return cents_if_held(self.state, self.seat, self.last_period)

    @property
    def gain_in_cents(self) -> int:
        """What their trades gained over holding what they took over."""
        return self.final_cents - cents_if_held(self.state, self.seat, self.periods_before)


def cents_if_held(state: RunState, seat: int, after_period: int) -> int:
    """Return what a seat's holding after a period comes to, if it trades no more.

    In a market that has not finished, a share counts at its fundamental. The last price would not
    do, since a single offer that nobody takes can put a quote anywhere.
    """
    played = len(state.trades)
    holding = holding_before(state, seat, after_period + 1)
    for period in range(after_period + 1, played + 1):
        interest = as_trading(state.settings.economy_in(period)).interest
        holding = settled(holding, 0, 0.0, interest, state.trades[period - 1].dividend)

    if state.finished:
        share_value = as_trading(state.settings.economy_in(played)).buyback
    else:
        share_value = state.settings.economy_in(played + 1).fundamental
    return money.to_cents(holding.cash) + holding.shares * money.to_cents(share_value)


def wealth_of_seat(state: RunState, seat: int) -> float:
    return money.from_cents(cents_if_held(state, seat, len(state.trades)))


def stints_of(person: Participant, state_of: StateOf) -> list[Stint]:
    """Return a person's time in each seat that counts, the earliest first.

    A seat does not count if its group has no price, or if they lost it without having answered.
    """
    stints = stints_of(person.earlier_seat, state_of) if person.earlier_seat else []
    state = state_of(person.group)
    if state is None or not state.trades:
        return stints
    played = len(state.trades)
    history = person.history.update(state.seats[person.seat])
    if person.is_removed and not history.answered:
        return stints
    periods_before = min(history.first_period - 1, played)
    last_period = min(max(history.answered), played) if person.is_removed else played
    return [*stints, Stint(person.group, state, person.seat, periods_before, last_period)]


def final_wealth(stints: list[Stint]) -> float:
    """Return a person's result.

    A later seat adds only what they gained or lost in it, so nobody is paid for two endowments.
    """
    if not stints:
        return 0.0
    first, *later = stints
    cents = first.final_cents + sum(stint.gain_in_cents for stint in later)
    return money.from_cents(max(cents, 0))


def gain_of(stints: list[Stint]) -> float:
    return money.from_cents(sum(stint.gain_in_cents for stint in stints))


def expected_wealth(settings: MarketSettings) -> float:
    """Return the mean final wealth of the people's seats, if all hold at average dividends."""
    course = [as_trading(economy) for economy in settings.course[: settings.periods]]
    holdings = [course[0].opening_holding(seat) for seat in settings.human_seats]
    cash = sum(holding.cash for holding in holdings) / len(holdings)
    shares = sum(holding.shares for holding in holdings) / len(holdings)
    for economy in course:
        cash = cash * (1 + economy.interest) + shares * economy.mean_dividend
    return cash + shares * course[-1].buyback
