"""Draws the private signals of seats that have a `signal_sd`."""

import random

from market.prompts.information import Signal
from market.seats.knowledge import access_of
from market.settings.market import MarketSettings


def signal_for(settings: MarketSettings, seat: int, period: int) -> Signal | None:
    """Return a seat's reading of the period's fundamental, or `None` if it gets no signals.

    The draw has a generator of its own, so it moves no other random number. It depends only on the
    seed, the seat and the period, so another `signal_sd` scales the same errors. Released runs can
    be repeated only while this formula stays exactly as it is.
    """
    sd = access_of(settings.seat(seat)).signal_sd
    if sd is None:
        return None
    error = random.Random(f"signal {settings.seed} {seat} {period}").gauss(0, sd)
    # A reading below zero is kept, since cutting it off would bias the readings upwards.
    value = round(settings.economy_in(period).fundamental + error, 2)
    return Signal(period, value, sd)
