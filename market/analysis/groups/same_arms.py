"""Finds two groups that were set differently and yet got the same treatment."""

from collections.abc import Sequence

from market.analysis.measures.series import Series
from market.record.spans import Pairs
from market.record.treatment import REPLY_TREATMENTS
from market.settings.differences import SEAT_TREATMENTS

SHOWN_BY_SPANS = {*SEAT_TREATMENTS, *REPLY_TREATMENTS, "seats_changed_in"}
NOT_CHOSEN = {"served_by", "fingerprint"}


def why_not_two_arms(first: Sequence[Series], second: Sequence[Series]) -> str:
    """A sentence, if the groups differ only in settings that took no effect. Otherwise nothing.

    Groups that were set alike are not its business: to compare them is a fair check.
    """
    if not first or not second or any(series.imported for series in (*first, *second)):
        return ""
    differing = [key for key in SEAT_TREATMENTS if _as_set(first, key) != _as_set(second, key)]
    if not differing or set(map(_effect, first)) != set(map(_effect, second)):
        return ""
    return (
        f"They differ only in {' and '.join(differing)}, which made no difference to the model "
        "that answered, so they are one treatment. Vary a setting that it honours, or use another "
        "model."
    )


def _as_set(runs: Sequence[Series], key: str) -> set[tuple[int, str | None]]:
    values = set()
    for series in runs:
        for span in series.spans:
            values.add((span.seat, dict(span.occupant.settings).get(key)))
    return values


def _effect(series: Series) -> object:
    """All that was done in a run: the market's settings, and each change in what a seat got."""
    market = frozenset(
        (key, value)
        for key, value in series.treatment.items()
        if key not in SHOWN_BY_SPANS | NOT_CHOSEN
    )
    beginnings = sorted(
        (span.seat, stretch.start, span.occupant.effect or span.occupant.settings)
        for span in series.spans
        for stretch in span.stretches
    )
    changes = []
    current: dict[int, Pairs] = {}
    for seat, period, effect in beginnings:
        if current.get(seat) != effect:
            current[seat] = effect
            changes.append((seat, period, effect))
    return market, tuple(changes)
