"""Gathers from a run what a seat's `sees`, `history` and `signal_sd` let it know."""

from market.prompts.information import NO_INFORMATION, Information, Round, Signal
from market.prompts.observation import Observation
from market.record.signals import signal_for
from market.record.state import RunState
from market.seats.knowledge import access_of
from market.settings.market import MarketSettings


def information_for(state: RunState, number: int, period: int) -> Information:
    """Return the information of seat `number` in the current period, or as yet in the next."""
    settings = state.settings
    access = access_of(settings.seat(number))
    if not access:
        return NO_INFORMATION
    return Information(
        access,
        seat=number,
        seat_count=len(settings.seats),
        rounds=_closed_rounds(state) if access.sees_other_seats else (),
        opening_economy=settings.base_economy,
        economies=settings.course[:period] if access.sees_economy else (),
        signals=_signals(state, number, period) if access.signal_sd is not None else (),
    )


def opening_observation(settings: MarketSettings, number: int) -> Observation:
    """Return enough of a seat's view to render its instructions, before there is a run."""
    information = Information(
        access_of(settings.seat(number)),
        seat=number,
        seat_count=len(settings.seats),
        opening_economy=settings.base_economy,
        economies=settings.course[:1],
    )
    return Observation(1, settings.periods, settings.base_economy, information=information)


def _closed_rounds(state: RunState) -> tuple[Round, ...]:
    """Return the forecasts that were given in periods that have a price.

    Those of the current period are left out, so a seat that is asked late knows no more.
    """
    economy = state.settings.base_economy
    last_target = economy.target(len(state.prices)) if state.prices else 0
    for target in range(len(state.rounds) + 1, last_target + 1):
        forecasts = [seat.forecasts[target - 1] for seat in state.seats.values()]
        state.rounds.append(Round.of(target, economy, forecasts))
    return tuple(state.rounds)


def _signals(state: RunState, number: int, period: int) -> tuple[Signal, ...]:
    """Return the signals with which the seat has answered, and that of `period`."""
    seat = state.seats[number]
    signals = list(seat.signals.values())
    if len(seat.answers) < period <= state.settings.periods:
        newest = signal_for(state.settings, number, period)
        assert newest
        signals.append(newest)
    return tuple(signals)
