"""Detecting two groups that were set differently and yet got the same treatment.

That happens when they differ only in a setting that the model ignores, such as its temperature.
"""

from collections.abc import Sequence

from market.analysis.measures.series import Series
from market.record.spans import Pairs
from market.record.treatment import REPLY_TREATMENTS
from market.settings.differences import SEAT_TREATMENTS

# The parts of a treatment that are about seats. A run's spans say what effect they had.
SEAT_KEYS = {*SEAT_TREATMENTS, *REPLY_TREATMENTS, "seats_changed_in"}
# The parts that a provider decides, and the user does not.
PROVIDER_KEYS = {"served_by", "fingerprint"}


def why_one_treatment(first: Sequence[Series], second: Sequence[Series]) -> str:
    """Return an explanation if two groups differ only in settings that took no effect.

    Otherwise the result is empty. It is empty too for groups that were set alike, since comparing
    those is a fair check.
    """
    if not first or not second or any(series.imported for series in (*first, *second)):
        return ""
    differing = []
    for key in SEAT_TREATMENTS:
        if _values_as_set(first, key) != _values_as_set(second, key):
            differing.append(key)
    if not differing:
        return ""
    if set(map(_effective_treatment, first)) != set(map(_effective_treatment, second)):
        return ""
    return (
        f"They differ only in {' and '.join(differing)}, which made no difference to the model "
        "that answered, so they are one treatment. Vary a setting that it honours, or use another "
        "model."
    )


def _values_as_set(runs: Sequence[Series], key: str) -> set[tuple[int, str | None]]:
    """Return each seat's number with each value that the user gave it for a setting."""
    values = set()
    for series in runs:
        for span in series.spans:
            values.add((span.seat, dict(span.occupant.settings).get(key)))
    return values


def _effective_treatment(series: Series) -> object:
    """Return a key for all that took effect in a run, in the market and in each seat."""
    market_settings = set()
    for key, value in series.treatment.items():
        if key not in SEAT_KEYS and key not in PROVIDER_KEYS:
            market_settings.add((key, value))

    takeovers = []
    for span in series.spans:
        # Only a language model has an `effect` that can differ from its settings.
        effect = span.occupant.effect or span.occupant.settings
        for stretch in span.stretches:
            takeovers.append((span.seat, stretch.start, effect))

    # A takeover is no change if the new occupant has the same effect as the one before.
    changes = []
    effect_by_seat: dict[int, Pairs] = {}
    for seat, period, effect in sorted(takeovers):
        if effect_by_seat.get(seat) != effect:
            effect_by_seat[seat] = effect
            changes.append((seat, period, effect))
    return frozenset(market_settings), tuple(changes)
