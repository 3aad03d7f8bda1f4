"""Puts the differences between two markets' settings into words, such as `seat 2 noise=3`."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from market.seats.base import SeatSettings
from market.seats.kinds.model import HOUSEKEEPING, ModelSettings
from market.seats.loader import FIELDS, changed_values
from market.settings.market import MarketSettings
from market.text import abridged, seats_in_words

MARKET_TREATMENTS = ("layout", "periods", "cap", "on_failure", "attempts")
"""The market's settings that can change in mid-run, and can change what a seat answers."""
SEAT_TREATMENTS = tuple(key for key in FIELDS if key not in HOUSEKEEPING)
"""A seat's settings that can change what it answers."""
HASH_DIGITS_SHOWN = 12


def plain(value: object) -> str:
    """A setting's value as labels and exports write it."""
    if value is None:
        return "default"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def differences(before: MarketSettings, after: MarketSettings, period: int) -> list[str]:
    """Each treatment that a change in `period` alters, with its new value, for a run's label."""
    words = _market_differences(before, after, MARKET_TREATMENTS)
    for event in after.events[len(before.events) :]:
        when = "" if event.period == period else f" in period {event.period}"
        words.append(event.in_words() + when)
    words += _line_up_differences(before, after, SEAT_TREATMENTS)
    if after.takeover != before.takeover or (period > 1 and model_takes_over(before, after)):
        words.append(f"takeover={after.takeover}")
    return words


def describe_change(before: MarketSettings, after: MarketSettings) -> str:
    """Every difference, for a message. Unlike a label, it names seeds, budgets and timeouts too."""
    market_keys = [key for key in MarketSettings.model_fields if key not in ("seats", "events")]
    words = _market_differences(before, after, market_keys)
    new_events = [event for event in after.events if event not in before.events]
    for event in new_events:
        words.append(f"{event.in_words()} in period {event.period}")
    if after.events != before.events and not new_events:
        words.append("other events")
    words += _line_up_differences(before, after, FIELDS)
    return ", ".join(words)


def model_takes_over(before: MarketSettings, after: MarketSettings) -> bool:
    """Whether the change puts a language model into a seat that another held."""
    return any(
        isinstance(new, ModelSettings) and new.model != old.model
        for old, new in zip(before.seats, after.seats, strict=True)
    )


def _market_differences(
    before: MarketSettings, after: MarketSettings, keys: Iterable[str]
) -> list[str]:
    changed_keys = [key for key in keys if getattr(after, key) != getattr(before, key)]
    return [f"{key}={plain(getattr(after, key))}" for key in changed_keys]


def _line_up_differences(
    before: MarketSettings, after: MarketSettings, keys: Collection[str]
) -> list[str]:
    """Seats that changed in the same way are named together, as in `seats 1-3 noise=2`."""
    seats_by_change = defaultdict(list)
    for number, (old, new) in enumerate(zip(before.seats, after.seats, strict=True), 1):
        change = " ".join(_seat_differences(old, new, keys))
        if change:
            seats_by_change[change].append(number)
    return [f"{seats_in_words(numbers)} {change}" for change, numbers in seats_by_change.items()]


def _seat_differences(old: SeatSettings, new: SeatSettings, keys: Collection[str]) -> list[str]:
    words = []
    is_replaced = old.model != new.model
    if is_replaced:
        words.append(new.short_name if new.short_name != old.short_name else new.model)
    changes = changed_values(old, new)
    for key in keys:
        if key == "model" or key not in changes:
            continue
        value = changes[key]
        # A setting that merely left with the seat's former holder is not worth naming.
        means_nothing_now = key not in type(new).model_fields or key == "sha256"
        if is_replaced and means_nothing_now and value == FIELDS[key].default:
            continue
        if key == "instruction":
            words.append(f'instruction="{abridged(value)}"')
        elif key == "sha256":
            words.append(f"sha256={value[:HASH_DIGITS_SHOWN]}")
        else:
            words.append(f"{key}={plain(value)}")
    return words
