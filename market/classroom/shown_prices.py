"""Writes a group's prices for a terminal."""

from market.classroom.views import GroupView


def price_in_words(group: GroupView, period: int) -> str:
    """Return a period's price, as in `14.20`, or `14.20 quote` if nothing traded at it."""
    price = group.prices[period - 1]
    if price is None:
        return "no orders"
    return f"{price:.2f} quote" if is_quote(group, period) else f"{price:.2f}"


def is_quote(group: GroupView, period: int) -> bool:
    return bool(group.volumes) and group.volumes[period - 1] == 0


def price_points(group: GroupView) -> tuple[tuple[int, float], ...]:
    """Return each period that has a price to show, with that price."""
    periods = enumerate(group.prices, 1)
    return tuple((period, price) for period, price in periods if price is not None)
