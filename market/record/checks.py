"""The fold's checks of prices and of changes, which show that a run file was edited or damaged."""

from market.games.moves import Clearing
from market.record.entries import PeriodCleared
from market.settings.market import MarketSettings

# How far a recorded number may be from the one that the fold works out.
NOISE_TOLERANCE = 2e-4
EARNINGS_TOLERANCE = 1e-6


class BrokenRecord(ValueError):
    """An entry cannot follow those before it."""


def check_clearing(entry: PeriodCleared, expected: Clearing, settings: MarketSettings) -> None:
    """Raise `BrokenRecord` unless the entry is what the seed and the seats' answers give."""
    period = entry.period
    noise = settings.economy_in(period).noise_in(period, settings.seed)
    if abs(entry.noise - noise) > NOISE_TOLERANCE:
        raise BrokenRecord(f"the noise of period {period} does not fit the run's seed")
    if entry.price != expected.price:
        raise BrokenRecord(
            f"period {period} has the price {entry.price}, but its answers give {expected.price}"
        )
    if entry.trade != expected.trade:
        raise BrokenRecord(f"the trade of period {period} does not fit its orders and its seed")
    earnings = zip(entry.earnings, expected.earnings, strict=True)
    for number, (recorded, worked_out) in enumerate(earnings, 1):
        if abs(recorded - worked_out) > EARNINGS_TOLERANCE:
            raise BrokenRecord(
                f"the earnings of seat {number} in period {period} do not fit its answer"
            )


def check_change(before: MarketSettings, after: MarketSettings, period: int) -> None:
    """Raise `BrokenRecord` if new settings in `period` would rewrite the past."""
    if len(after.seats) != len(before.seats):
        raise BrokenRecord("the number of seats changes")
    past_events_before = [event for event in before.events if event.period < period]
    past_events_after = [event for event in after.events if event.period < period]
    if after.base_economy != before.base_economy or past_events_after != past_events_before:
        raise BrokenRecord("the economy of earlier periods changes")
