"""Changing the settings of a market that is under way."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from backends.catalogue import resolve
from backends.protocol import BackendError
from market.economy import TERMS
from market.errors import InputError
from market.seats.base import SeatSettings
from market.seats.kinds.model import ModelSettings
from market.seats.loader import as_written
from market.seats.pinned import PinnedSettings
from market.seats.registry import kind_of
from market.settings.events import MarketEvent
from market.settings.market import MarketSettings
from market.settings.plan import (
    PLAN_KEYS,
    SEAT_KEYS,
    expand_seats,
    tidy_keys,
    validate,
    validate_seat,
)
from market.text import label_key

OF_THE_MODEL = ("input_price", "output_price", "sha256", "stands_for")
"""These describe one model, and leave the seat with it. All that else the user set stays."""
OF_THE_SERVER = ("base_url", "api_key_env", "requests_per_minute")
"""These leave too if the new model has another provider, whose key is not for that address."""
SEAT_CHANGE = re.compile(r"\s*(all|[0-9]{1,4}(?:-[0-9]{1,4})?)(?:\.([\w-]+))?\s*", re.I)
"""Seats, and one of their settings: `3`, `1-4.noise` or `all.instruction`."""
CHANGEABLE = ("seed", "periods", "layout", "cap", "attempts", "on_failure", "takeover", "budget")
OF_AN_EVENT = (*TERMS, "news", "seats", "period")


def change_market(settings: MarketSettings, changes: Mapping[str, Any]) -> MarketSettings:
    return validate(
        MarketSettings,
        dict(settings) | {key: value for key, value in changes.items() if value is not None},
    )


def change_seat(
    settings: MarketSettings, number: int, changes: Mapping[str, Any]
) -> MarketSettings:
    return change_seats(settings, {number: changes})


def change_seats(
    settings: MarketSettings, changes: Mapping[int, Mapping[str, Any]]
) -> MarketSettings:
    """A file that is named again is taken as it now is, for every seat that plays from it."""
    seats = list(settings.seats)
    pins = {}
    for number, own in changes.items():
        if number not in settings.seat_numbers:
            raise InputError(f"There is no seat {number}. The seats are 1 to {len(seats)}.")
        seats[number - 1] = seat = changed_seat(seats[number - 1], own, f"seat {number}: ")
        if isinstance(seat, PinnedSettings) and seat.file:
            pins[seat.file] = seat.sha256
    for at, seat in enumerate(seats):
        if isinstance(seat, PinnedSettings) and seat.file in pins:
            seats[at] = seat.model_copy(update={"sha256": pins[seat.file]})
    return change_market(settings, {"seats": seats})


def changed_seat(seat: SeatSettings, changes: Mapping[str, Any], where: str) -> SeatSettings:
    old = dict(as_written(seat))
    changes = tidy_keys(changes, ("model", "count", *SEAT_KEYS))
    if "model" in changes and "sha256" not in changes:
        [named] = expand_seats([{"model": changes["model"], "count": 1}], Path.cwd())
        changes |= named
    if (model := str(changes.get("model", seat.model))) != seat.model:
        old = settings_that_stay(old, seat.model, model)
        if kind_of(model) is not type(seat):
            del old["label"]
    changed = validate_seat(old | changes, where)
    if changes.get("instruction") and not isinstance(changed, ModelSettings):
        raise InputError(
            f"{where}it is no language model, so it would ignore an instruction. Change its model "
            "too."
        )
    return changed


def settings_that_stay(
    settings: Mapping[str, Any], old_model: str, new_model: str
) -> dict[str, Any]:
    """Those of a seat's settings that it keeps when another model takes it."""
    leaving = {"model", *OF_THE_MODEL}
    if _provider_of(old_model) != _provider_of(new_model):
        leaving.update(OF_THE_SERVER)
    return {key: value for key, value in settings.items() if key not in leaving}


def _provider_of(model: str) -> str:
    """Such as `openai` for `gpt-5-mini` and for `openai:my-model`."""
    try:
        return resolve(model.strip()).scheme
    except BackendError:  # a rule, say, or a misspelt name that is reported once it is seated
        return model


def apply_seat_changes(
    settings: MarketSettings, written: Mapping[Any, Any], folder: Path = Path()
) -> MarketSettings:
    """Changes as users write them: `{"3": "rule:naive", "all.temperature": 0.5}`.

    A setting for `all` goes to the seats that have it.
    """
    changes: dict[int, dict[str, Any]] = defaultdict(dict)
    for name, value in sorted(dotted(written).items(), key=lambda pair: "." in pair[0]):
        if not (match := SEAT_CHANGE.fullmatch(name)):
            raise InputError(
                f"'{name}' is not a seat change. Write N=SEAT or N.KEY=VALUE, as in 3=rule:naive. "
                "N may be a range such as 1-3, or all."
            )
        [key] = tidy_keys({match[2] or "model": value}, ("model", *SEAT_KEYS))
        if match[1].lower() == "all":
            models = (
                changes.get(at, {}).get("model", seat.model)
                for at, seat in enumerate(settings.seats, 1)
            )
            numbers = [
                at for at, model in enumerate(models, 1) if key in kind_of(str(model)).model_fields
            ]
        else:
            first, _, last = match[1].partition("-")
            numbers = list(range(int(first), int(last or first) + 1))
        if not numbers:
            raise InputError(f"{name} would change nothing: there is no such seat with a {key}.")
        own = (
            expand_seats([{"model": value, "count": 1}], folder)[0]
            if key == "model"
            else {key: value}
        )
        for number in numbers:
            changes[number] |= own
    return change_seats(settings, changes)


def dotted(table: Mapping[Any, Any]) -> dict[str, Any]:
    """TOML reads an unquoted `1.noise` as a table in a table."""
    found: dict[str, Any] = {}
    for name, value in table.items():
        if isinstance(value, Mapping) and SEAT_CHANGE.fullmatch(str(name)):
            found |= {f"{name}.{key}": own for key, own in value.items()}
        else:
            found[str(name)] = value
    return found


def apply_assignments(
    settings: MarketSettings, written: Mapping[str, Any], period: int
) -> MarketSettings:
    """Changes to a market under way, from `period` on. Its terms and its news make an event."""
    fixed = {label_key(key) for key in written} & {"economy", "horizon", "slope", "price_noise"}
    if fixed or (fixed := {label_key(key) for key in written} & PLAN_KEYS.keys()):
        raise InputError(f"A run keeps its {min(fixed)} to the end. Start a new one with it.")
    given = tidy_keys(written, (*CHANGEABLE, *OF_AN_EVENT, "events", *SEAT_KEYS))
    settings = change_market(settings, {key: given.get(key) for key in CHANGEABLE})
    if "periods" in given and settings.periods < period:
        raise InputError(f"The run has reached period {period}. Give it at least as many periods.")
    if of_seats := {f"all.{key}": given[key] for key in SEAT_KEYS if key in given}:
        settings = apply_seat_changes(settings, of_seats)
    events: list[MarketEvent] = []
    if "events" in given:
        listed = validate(MarketSettings, dict(settings) | {"events": given["events"]})
        events += listed.events
    if event := {key: given[key] for key in OF_AN_EVENT if key in given}:
        events.append(validate(MarketEvent, {"period": period} | event))
    for each in events:
        if not period <= each.period <= settings.periods:
            raise InputError(
                f"An event cannot be added in period {each.period}. "
                + (
                    f"Choose one from {period} to {settings.periods}."
                    if period <= settings.periods
                    else "Fork the run earlier."
                )
            )
    return change_market(settings, {"events": (*settings.events, *events)})
