"""Changes the settings of a market that is under way, as a fork or a resume may.

Settings are immutable, so each function returns new, validated ones.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from backends.catalogue import resolve
from backends.protocol import BackendError
from market.errors import InputError
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.loader import as_written, with_values
from market.seats.pinned import PinnedSettings
from market.seats.registry import kind_of
from market.seats.tools.names import with_tools_pinned
from market.settings.events import TERMS, MarketEvent
from market.settings.game_checks import require_keys_of_game
from market.settings.market import MarketSettings
from market.settings.plan import (
    PLAN_KEYS,
    SEAT_KEYS,
    SEAT_TABLE_KEYS,
    Table,
    expand_seats,
    tidy_keys,
)
from market.settings.reach import require_usable
from market.settings.seat_prompts import STORED_NAMES, overridden_by, with_own_prompts
from market.settings.validation import validate, validate_seat
from market.text import label_key

MODEL_SPECIFIC_KEYS = ("input_price", "output_price", "sha256", "stands_for")
"""These settings describe one model, so they are dropped when another model takes the seat."""
PROVIDER_SPECIFIC_KEYS = ("base_url", "api_key_env", "requests_per_minute")
"""These are dropped too if the provider changes, so that no API key goes to the wrong server."""

SEAT_CHANGE = re.compile(r"\s*(all|human|[0-9]{1,4}(?:-[0-9]{1,4})?)(?:\.([\w-]+))?\s*", re.I)
"""Matches the seats to change, and perhaps one setting: `3`, `1-4.noise`, `human` or `all.gain`."""

CHANGEABLE_KEYS = (
    "seed",
    "periods",
    "layout",
    "cap",
    "attempts",
    "on_failure",
    "takeover",
    "budget",
)
"""The market's settings that can be given new values in the middle of a run."""
EVENT_KEYS = (*TERMS, "news", "seats", "period")
"""When these keys are assigned in the middle of a run, together they make one event."""


def change_market(settings: MarketSettings, changes: Mapping[str, Any]) -> MarketSettings:
    """Return the settings with new values for some fields. A value of `None` is ignored."""
    new_values = {key: value for key, value in changes.items() if value is not None}
    return validate(MarketSettings, dict(settings) | new_values).with_seats_pinned()


def require_same_economy(before: MarketSettings, after: MarketSettings) -> None:
    """Raise `InputError` if a change in mid-run would also change the periods that are over."""
    for key in ("game", *before.rules_of_game.economy_keys):
        if getattr(after, key) != getattr(before, key):
            raise _cannot_change(key)


def _cannot_change(key: str) -> InputError:
    return InputError(f"A run keeps its {key} to the end. To change it, start a new run.")


def change_seat(
    settings: MarketSettings, number: int, changes: Mapping[str, Any]
) -> MarketSettings:
    """Return the settings with new values for one seat."""
    return change_seats(settings, {number: changes})


def change_seats(
    settings: MarketSettings, changes: Mapping[int, Mapping[str, Any]]
) -> MarketSettings:
    """Return the settings with new values for several seats, which are given by number."""
    seats = list(settings.seats)
    hash_by_file = {}
    for number, seat_changes in changes.items():
        if number not in settings.seat_numbers:
            raise InputError(f"There is no seat {number}. The seats are 1 to {len(seats)}.")
        seat = _seat_with_changes(seats[number - 1], seat_changes, f"seat {number}: ")
        seats[number - 1] = seat
        if isinstance(seat, PinnedSettings) and seat.file:
            hash_by_file[seat.file] = seat.sha256

    # Naming a file again accepts it as it is now. Every other seat that plays from that file gets
    # the new hash too, since the old version is no longer there to play.
    for index, seat in enumerate(seats):
        if isinstance(seat, PinnedSettings) and seat.file in hash_by_file:
            seats[index] = seat.model_copy(update={"sha256": hash_by_file[seat.file]})
    return change_market(settings, {"seats": seats})


def changed_seat(seat: SeatSettings, changes: Mapping[str, Any], where: str) -> SeatSettings:
    """Return a seat's settings with `changes`. The message of any error begins with `where`."""
    return _seat_with_changes(seat, changes, where).pinned()


def _seat_with_changes(seat: SeatSettings, changes: Mapping[str, Any], where: str) -> SeatSettings:
    changes = with_tools_pinned(tidy_keys(changes, SEAT_TABLE_KEYS), Path.cwd())
    changes = with_own_prompts(changes, Path.cwd())
    if "model" in changes and "sha256" not in changes:
        changes |= _table_for_model(changes["model"], Path.cwd())

    kept = dict(as_written(seat))
    new_model = str(changes.get("model", seat.model))
    if new_model != seat.model:
        kept = settings_kept_by_new_model(kept, seat.model, new_model)
        # A label such as "optimist" would misdescribe a rule that replaces a model.
        if kind_of(new_model) is not type(seat):
            del kept["label"]

    new_seat = validate_seat(kept | changes, where)
    if changes.get("instruction") and not isinstance(new_seat, ModelSettings):
        raise InputError(
            f"{where}it is no language model, so it would ignore an instruction. Change its model "
            "too."
        )
    require_usable(new_seat, changes, where)
    return new_seat


def _table_for_model(model: Any, folder: Path) -> Table:
    """Return the table of a newly named seat, with the path and hash of any file that it has."""
    [table] = expand_seats([{"model": model, "count": 1}], folder)
    return table


def settings_kept_by_new_model(
    settings: Mapping[str, Any], old_model: str, new_model: str
) -> dict[str, Any]:
    """Return the settings that a seat keeps when another model takes it."""
    dropped_keys = {"model", *MODEL_SPECIFIC_KEYS}
    if _provider_of(old_model) != _provider_of(new_model):
        dropped_keys.update(PROVIDER_SPECIFIC_KEYS)
    return {key: value for key, value in settings.items() if key not in dropped_keys}


def _provider_of(model: str) -> str:
    """Return a model's scheme, such as `openai` for both `gpt-5-mini` and `openai:my-model`."""
    try:
        return resolve(model.strip()).scheme
    except BackendError:  # a rule, say, or a misspelt name that is reported once it is seated
        return model


def apply_seat_changes(
    settings: MarketSettings, written: Mapping[Any, Any], folder: Path = Path()
) -> MarketSettings:
    """Apply seat changes as users write them: `{"3": "rule:naive", "all.temperature": 0.5}`.

    A setting for `all` goes only to the seats whose kind has that setting. `human` names the
    seats that people held before these changes.
    """
    changes: dict[int, Table] = defaultdict(dict)
    # Changes of model have no dot and are sorted first, so that `all` sees each seat's new kind.
    for target, value in sorted(
        flatten_seat_changes(written).items(), key=lambda item: "." in item[0]
    ):
        match = SEAT_CHANGE.fullmatch(target)
        if not match:
            raise InputError(
                f"'{target}' is not a seat change. Write N=SEAT or N.KEY=VALUE, as in "
                "3=rule:naive. N may be a range such as 1-3, or all, or human."
            )
        which_seats, written_key = match.groups()
        change = tidy_keys({written_key or "model": value}, ("model", *SEAT_KEYS, *STORED_NAMES))
        [key] = change
        if key in STORED_NAMES:
            [(key, value)] = with_own_prompts(change, folder).items()

        if which_seats.lower() == "all":
            numbers = _seats_with_setting(key, settings, changes)
        elif which_seats.lower() == "human":
            numbers = settings.human_seats
            if not numbers:
                raise InputError(f"{target} would change nothing: no seat is human.")
        else:
            first, _, last = which_seats.partition("-")
            numbers = list(range(int(first), int(last or first) + 1))
        if not numbers:
            raise InputError(f"{target} would change nothing: no such seat has the setting {key}.")

        new_values = _table_for_model(value, folder) if key == "model" else {key: value}
        new_values = with_tools_pinned(new_values, folder)
        for number in numbers:
            changes[number] |= new_values
    return change_seats(settings, changes)


def _seats_with_setting(
    key: str, settings: MarketSettings, pending_changes: Mapping[int, Table]
) -> list[int]:
    """Return the seats whose kind will have the setting `key`, once the changes are made."""
    numbers = []
    for number, seat in enumerate(settings.seats, 1):
        model = pending_changes.get(number, {}).get("model", seat.model)
        if key in kind_of(str(model)).model_fields:
            numbers.append(number)
    return numbers


def flatten_seat_changes(table: Mapping[Any, Any]) -> dict[str, Any]:
    """Flatten seat changes, so that `{"1": {"noise": 2}}` becomes `{"1.noise": 2}`.

    The first form is what TOML makes of the unquoted line `1.noise = 2`.
    """
    flat: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping) and SEAT_CHANGE.fullmatch(str(name)):
            for key, inner_value in value.items():
                flat[f"{name}.{key}"] = inner_value
        else:
            flat[str(name)] = value
    return flat


def apply_assignments(
    settings: MarketSettings, written: Mapping[str, Any], period: int
) -> MarketSettings:
    """Apply the `--set KEY=VALUE` changes of a fork or a resume, from `period` on.

    A market's setting (`cap=500`) is replaced. A seat's setting (`noise=2`) goes to every seat that
    has it. New terms and news (`dividend=6`) are added as an event, so that the past is kept.
    """
    written_keys = {label_key(key) for key in written}
    game = settings.rules_of_game
    require_keys_of_game(game, written_keys - set(TERMS))  # an economy explains its own terms
    fixed_economy_keys = {"game", *game.economy_keys} - set(TERMS)
    for unchangeable in (fixed_economy_keys, PLAN_KEYS):
        refused_keys = written_keys.intersection(unchangeable)
        if refused_keys:
            raise _cannot_change(min(refused_keys))
    assignments = tidy_keys(written, (*CHANGEABLE_KEYS, *EVENT_KEYS, "events", *SEAT_KEYS))

    settings = change_market(settings, {key: assignments.get(key) for key in CHANGEABLE_KEYS})
    if "periods" in assignments and settings.periods < period:
        raise InputError(f"The run has reached period {period}. Give it at least as many periods.")

    if "layout" in assignments:
        seats = [with_values(seat, overridden_by(assignments)) for seat in settings.seats]
        settings = change_market(settings, {"seats": seats})

    seat_changes = {f"all.{key}": assignments[key] for key in SEAT_KEYS if key in assignments}
    if seat_changes:
        settings = apply_seat_changes(settings, seat_changes)

    new_events = _events_in(assignments, settings, period)
    for event in new_events:
        _check_event_is_still_to_come(event, period, settings.periods)
    return change_market(settings, {"events": (*settings.events, *new_events)})


def _events_in(assignments: Table, settings: MarketSettings, period: int) -> list[MarketEvent]:
    """Return the events listed under `events`, and then the one that any `EVENT_KEYS` make."""
    events: list[MarketEvent] = []
    if "events" in assignments:
        # Validating them as part of a market parses them, and checks them against its seats.
        values = dict(settings) | {"events": assignments["events"]}
        events += validate(MarketSettings, values).events
    event_values = {key: assignments[key] for key in EVENT_KEYS if key in assignments}
    if event_values:
        events.append(validate(MarketEvent, {"period": period} | event_values))
    return events


def _check_event_is_still_to_come(event: MarketEvent, period: int, last_period: int) -> None:
    if period <= event.period <= last_period:
        return
    if period <= last_period:
        remedy = f"Choose one from {period} to {last_period}."
    else:
        remedy = "Fork the run earlier."
    raise InputError(f"An event cannot be added in period {event.period}. {remedy}")
