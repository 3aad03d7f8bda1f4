"""What was done in a run: what names it, what must be equal to pool it, and its random draws."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from market.record.change_labels import label_changes, takeovers_by_models
from market.record.serving import serving_of
from market.record.spans import Occupant, as_set
from market.record.state import RunState
from market.settings.differences import MARKET_TREATMENTS, SEAT_TREATMENTS, plain
from market.settings.events import events_in_words
from market.text import composed, seats_in_words

REPLY_TREATMENTS = ("not_sent", "backend_chose", "answered_by")
NOT_SWEPT = ("group", "repeat", "parent")

Design = dict[str, float | str | None]


def treatment_of(state: RunState) -> dict[str, str]:
    """Each setting as it really was, with any change: `1; seat 2: 0.5 from period 9`."""
    settings = state.header.settings
    found = {"periods": str(settings.periods), "seats": str(len(settings.seats))}
    found |= {key: plain(value) for key, value in settings.base_economy.terms.items()}
    found["events"] = events_in_words(state.settings.events)
    if state.imported:
        return found
    for key in MARKET_TREATMENTS:
        values = {
            period: plain(getattr(state.settings_in(period), key))
            for period in (1, *_change_periods(state))
        }
        found[key] = _history([values])
    seats = [_takeovers(state, number) for number in state.seats]
    for key in (*SEAT_TREATMENTS, *REPLY_TREATMENTS):
        found[key] = _history(
            [{period: own.get(key, "") for period, own in seat.items()} for seat in seats]
        )
    prompts = state.header.templates.only(state.settings.wording).model_dump_json().encode()
    has_models = any(each.models for each in state.every_settings)
    found["prompts"] = hashlib.sha256(prompts).hexdigest()[:8] if has_models else "none"
    found["instructions"] = "user's" if state.header.templates.instructions else "reconstructed"
    changed = sorted({period for seat in seats for period in seat if period > 1})
    found["seats_changed_in"] = ", ".join(map(str, changed)) or "none"
    takeovers = takeovers_by_models(state)
    if takeovers:
        found["takeover"] = ", ".join(dict.fromkeys(takeovers))
    return found | serving_of(state)


def _change_periods(state: RunState) -> list[int]:
    return sorted({change.period for change in state.changes})


def _takeovers(state: RunState, number: int) -> dict[int, dict[str, str]]:
    """The seat's treatment from each period in which it got another."""
    found: dict[int, Occupant] = {}
    previous = None
    for period, answer in enumerate(state.seats[number].answers, 1):
        if answer.occupant is not previous and answer.occupant != previous:
            found[period] = answer.occupant
        previous = answer.occupant
    found = found or {1: as_set(state.settings.seat(number))}
    return {period: occupant.treatment for period, occupant in found.items()}


def _history(seats: Sequence[Mapping[int, str]]) -> str:
    """From each seat's value by the period in which it began."""
    opening = [seat[1] for seat in seats]
    parts = [opening[0] if len(set(opening)) == 1 else _in_seat_order(opening)]
    changes = defaultdict(list)
    for number, seat in enumerate(seats, 1):
        for before, (period, value) in zip(seat.values(), list(seat.items())[1:], strict=False):
            if value != before:
                changes[period, value].append(number)
    for (period, value), numbers in sorted(changes.items()):
        whose = "" if len(numbers) == len(seats) else f"{seats_in_words(numbers)}: "
        parts.append(f"{whose}{value or 'none'} from period {period}")
    return "; ".join(filter(None, parts))


def _in_seat_order(values: Sequence[str]) -> str:
    """In a large market, a stretch of like seats is counted."""
    if len(values) > 12:
        values = [
            f"{len(list(same))} x {each or 'none'}" for each, same in itertools.groupby(values)
        ]
    return ", ".join(value or "none" for value in values)


def swept(state: RunState) -> dict[str, str]:
    """The run's point in its study's sweep. A value that never reached a model says so."""
    labels = state.header.labels
    if state.imported or "repeat" not in labels:
        return {}
    point = {key: value for key, value in labels.items() if key not in NOT_SWEPT}
    openers = [seat.answers[0].occupant for seat in state.seats.values() if seat.answers]
    return {
        key: value + max((each.caveat(key) for each in openers), default="")
        for key, value in point.items()
    }


def design_of(state: RunState) -> Design:
    """The run's seed, repeat and swept values, as numbers where they are numbers."""
    seed = state.labels.get("seed") if state.imported else str(state.settings.seed)
    texts = {"seed": seed, "repeat": state.labels.get("repeat"), **swept(state)}
    return {key: _typed(text) if text else None for key, text in texts.items()}


def _typed(text: str) -> float | str:
    if re.fullmatch(r"-?[0-9]{1,19}", text):
        return int(text)
    return (
        float(text)
        if re.fullmatch(r"-?[0-9.]*[0-9](e[-+][0-9]{1,2})?", text) and text.count(".") < 2
        else text
    )


def forked_by_a_study(state: RunState) -> int:
    """The period at which it was, or 0. Such a study labels each run with its `at`."""
    parent = state.header.parent
    return parent.period if parent and state.header.labels.get("at") == str(parent.period) else 0


def first_counted(state: RunState) -> int:
    """The first period that a run's measures count."""
    return forked_by_a_study(state) or state.imported_first_counted


def changes_in_words(state: RunState) -> str:
    """What was changed under way, and when. A study's fork has its start in its group's name."""
    if state.imported:
        return state.labels.get("variant", "")
    return label_changes(state, after_period=forked_by_a_study(state))


def variant(state: RunState) -> str:
    """What sets the run apart from others of its group: its point in a sweep, and its changes."""
    parts = [f"{key}={value}" for key, value in swept(state).items()]
    return ", ".join(filter(None, [*parts, changes_in_words(state)]))


def full_name(state: RunState) -> str:
    """Such as `bubble fork, from period 9: seat 1 rule:fundamental`."""
    return ", ".join(filter(None, [composed(state.group), variant(state)]))


def draws(state: RunState) -> str:
    """The seeds that could shape the run. Rules without noise draw only their opening guess."""
    if state.imported:
        return state.labels.get("draws", "")
    seeds = {1: str(state.settings_in(1).seed)}
    for period in _change_periods(state):
        settings = state.settings_in(period)
        if settings.base_economy.price_noise or any(seat.is_random for seat in settings.seats):
            seeds[period] = str(settings.seed)
    return _history([seeds])
