"""What to tell a user, before a market starts, when its cap leaves no room for a result."""

from market.bubble import BUBBLE_MULTIPLE, BUBBLE_PERIODS
from market.settings.market import MarketSettings


def cap_remarks(settings: MarketSettings) -> list[str]:
    """A sentence if the cap is below the fundamental, or rules out a bubble. Otherwise none."""
    fundamental = max(settings.fundamentals[: settings.periods])
    if fundamental > settings.cap:
        return [
            f"The fundamental of {fundamental:g} is above the cap of {settings.cap:g}, so no seat "
            "can forecast it. Raise cap, unless that is the treatment."
        ]
    could_bubble = settings.base_economy.can_bubble and settings.periods >= BUBBLE_PERIODS
    if could_bubble and not settings.can_reach_bubble():
        threshold = BUBBLE_MULTIPLE * fundamental
        return [
            f"A bubble is a price above {threshold:g}, which the cap of {settings.cap:g} does not "
            "allow, so the measures of bubbles will be null. To have them, raise cap."
        ]
    return []
