"""Puts the differences between two markets' settings into words, such as `seat 2 noise=3`."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from market.seats.base import SeatSettings
from market.seats.kinds.model import SETTINGS_WITHOUT_EFFECT, ModelSettings
from market.seats.loader import FIELDS, changed_values
from market.seats.tools.names import short_name_of
from market.settings.market import MarketSettings
from market.text import abridged, numbers_in_words, seats_in_words

MARKET_TREATMENTS = ("layout", "periods", "cap", "on_failure", "attempts")
"""The market's settings that can change in mid-run, and can change what a seat answers."""
SEAT_TREATMENTS = tuple(key for key in FIELDS if key not in SETTINGS_WITHOUT_EFFECT)
"""A seat's settings that can change what it answers."""
HASH_DIGITS_SHOWN = 12


def format_value(value: object) -> str:
    """Write a setting's value as labels and exports show it. `None` is `default`."""
    if value is None:
        return "default"
    if isinstance(value, float):
        return numbers_in_words(value)
    if isinstance(value, tuple) and value and not isinstance(value[0], str):
        return numbers_in_words(value)
    if isinstance(value, tuple):
        return "+".join(map(short_name_of, value)) or "none"  # a tool loses its folder
    return str(value)


def differences(before: MarketSettings, after: MarketSettings, period: int) -> list[str]:
    """Describe a change made in `period`, for a run's label: `["cap=500", "seat 2 noise=3"]`.

    Only the settings that can affect the seats' answers are named.
    """
    words = _market_differences(before, after, MARKET_TREATMENTS)
    # A change can only append events, so the new ones are at the end.
    for event in after.events[len(before.events) :]:
        when = "" if event.period == period else f" in period {event.period}"
        words.append(event.in_words() + when)
    words += _line_up_differences(before, after, SEAT_TREATMENTS)
    # `takeover` decides what a new model sees of the past, so it is named even if unchanged.
    model_inherits_a_past = period > 1 and model_takes_over(before, after)
    if after.takeover != before.takeover or model_inherits_a_past:
        words.append(f"takeover={after.takeover}")
    return words


def describe_change(before: MarketSettings, after: MarketSettings) -> str:
    """Describe every difference, for a message. This includes seeds, budgets and timeouts."""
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
    """Return whether the change puts a language model into a seat that something else held."""
    for old, new in zip(before.seats, after.seats, strict=True):
        if isinstance(new, ModelSettings) and new.model != old.model:
            return True
    return False


def _market_differences(
    before: MarketSettings, after: MarketSettings, keys: Iterable[str]
) -> list[str]:
    changed_keys = [key for key in keys if getattr(after, key) != getattr(before, key)]
    return [f"{key}={format_value(getattr(after, key))}" for key in changed_keys]


def _line_up_differences(
    before: MarketSettings, after: MarketSettings, keys: Collection[str]
) -> list[str]:
    """Describe the seats' changes. Equal ones are named together: `seats 1/2/3 noise=2`."""
    seats_by_change = defaultdict(list)
    for number, (old, new) in enumerate(zip(before.seats, after.seats, strict=True), 1):
        change = " ".join(_seat_differences(old, new, keys))
        if change:
            seats_by_change[change].append(number)
    return [f"{seats_in_words(numbers)} {change}" for change, numbers in seats_by_change.items()]


def _seat_differences(old: SeatSettings, new: SeatSettings, keys: Collection[str]) -> list[str]:
    """Describe one seat's change: its new holder, if it has one, and then each new value."""
    words = []
    is_replaced = old.model != new.model
    if is_replaced:
        # Two files in different folders may have the same short name.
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
            words.append(f"{key}={format_value(value)}")
    return words
