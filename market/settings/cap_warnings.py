"""Warns, before a market starts, that its cap is too low for the result to mean anything."""

from market.bubble import BUBBLE_MULTIPLE, BUBBLE_PERIODS
from market.settings.market import MarketSettings


def cap_remarks(settings: MarketSettings) -> list[str]:
    """Return a warning if the cap is below the fundamental or rules out a bubble, or else []."""
    if not settings.has_cap:
        return []
    highest_fundamental = max(settings.fundamentals[: settings.periods])
    if highest_fundamental > settings.cap:
        return [
            f"The fundamental of {highest_fundamental:g} is above the cap of {settings.cap:g}, so "
            "no seat can forecast it. Raise cap, unless that is what you want to test."
        ]

    # The cap is not to blame if the economy or the length of the run rules out a bubble anyway.
    could_bubble = settings.base_economy.can_bubble and settings.periods >= BUBBLE_PERIODS
    if could_bubble and not settings.can_reach_bubble():
        threshold = BUBBLE_MULTIPLE * highest_fundamental
        return [
            f"A bubble is a price above {threshold:g}, which the cap of {settings.cap:g} does not "
            "allow, so the measures of bubbles will be null. To have them, raise cap."
        ]
    return []
