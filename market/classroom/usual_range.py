"""The range of prices outside which a page asks whether a typed number is meant."""

from collections.abc import Sequence

RECENT_PRICES = 3
USUAL_FACTOR = 2
USUAL_MARGIN = 10


def usual_range(prices: Sequence[float | None]) -> tuple[float, float] | None:
    """Return a range that a slip of the decimal mark would leave, or `None` before any price."""
    recent = [price for price in prices[-RECENT_PRICES:] if price is not None]
    if not recent:
        return None
    low = min(min(recent) / USUAL_FACTOR, min(recent) - USUAL_MARGIN)
    high = max(max(recent) * USUAL_FACTOR, max(recent) + USUAL_MARGIN)
    return round(max(low, 0.0), 2), round(high, 2)
