"""How far a call market's prices lay from the fundamental, as typed facts.

The fundamental may fall by design, so a price is always judged against that of its own period. A
quote is never called a peak or a fall, since nobody paid it.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from market.record.state import RunState

NOTABLE_GAP = 0.25
"""A gap is told of if it is at least this share of the fundamental, as that is on average."""


class Mispricing(NamedTuple):
    """The measures of Stöckl, Huber and Kirchler (2010): mean p - f and |p - f|, over mean f."""

    rd: float
    rad: float


class Gap(NamedTuple):
    """A price at which shares changed hands, beside its period's fundamental."""

    period: int
    price: float
    fundamental: float

    @property
    def size(self) -> float:
        return self.price - self.fundamental


def mispricing(prices: Sequence[float], fundamentals: Sequence[float]) -> Mispricing:
    gaps = [price - value for price, value in zip(prices, fundamentals, strict=True)]
    mean_value = fmean(fundamentals)
    return Mispricing(fmean(gaps) / mean_value, fmean(map(abs, gaps)) / mean_value)


def gaps_of(state: RunState, cleared: int) -> list[Gap]:
    """Return a gap for each of the first `cleared` periods in which shares changed hands."""
    fundamentals = state.settings.fundamentals
    gaps = []
    for index, trade in enumerate(state.trades[:cleared]):
        if not trade.is_quote:
            gaps.append(Gap(index + 1, state.prices[index], fundamentals[index]))
    return gaps


def widest_gap(state: RunState, cleared: int, *, above: bool) -> Gap | None:
    """Return the first gap that is the widest above or below the fundamental, if it is notable."""
    sign = 1 if above else -1
    widest = max(gaps_of(state, cleared), key=lambda gap: round(sign * gap.size, 8), default=None)
    if widest is None:
        return None
    least_notable = NOTABLE_GAP * fmean(state.settings.fundamentals[:cleared])
    return widest if sign * widest.size >= least_notable else None


def fall_after(state: RunState, cleared: int, peak: Gap) -> Gap | None:
    """Return the first trade after `peak` by which a lower price had closed over half of its gap.

    A gap that closes only because a shock raised the fundamental is no fall.
    """
    for gap in gaps_of(state, cleared):
        has_narrowed = gap.size < peak.size / 2
        has_fallen = peak.price - gap.price > peak.size / 2
        if gap.period > peak.period and has_narrowed and has_fallen:
            return gap
    return None
