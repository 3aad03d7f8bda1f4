"""Converts between a seat's typed settings and the flat table in which users write them.

In a market file, a flag or a run file, a seat is one table that may hold keys of any kind of seat.
A market-wide `temperature`, for example, also reaches the table of a rule, which has no such
setting. The rule keeps it as `dormant`, so that it applies if a model later takes the seat.

Only this module handles that form. Other code reads the fields of a seat's own class, and changes
or compares seats with the functions here.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny
from pydantic.fields import FieldInfo

from market.seats.base import SeatSettings
from market.seats.registry import KINDS, kind_of
from market.seats.tools.names import without_pins


def _fields_of_every_kind() -> dict[str, FieldInfo]:
    fields: dict[str, FieldInfo] = {}
    for kind in KINDS.values():
        fields |= kind.model_fields
    del fields["dormant"]
    return fields


FIELDS = _fields_of_every_kind()
"""Every key that a seat's table may hold."""
_DEFAULTS = {key: field.default for key, field in FIELDS.items() if not field.is_required()}


def load_seat(table: Mapping[str, Any]) -> SeatSettings:
    """Validate a flat table as the kind of seat that its `model` names."""
    # A stored seat brings its dormant settings along. A key in the table itself overrides them.
    values = dict(table.get("dormant", ())) | dict(table)
    kind = kind_of(str(values.get("model", "")))
    of_other_kinds = {}
    for key in FIELDS:
        if key in values and key not in kind.model_fields:
            of_other_kinds[key] = values.pop(key)
    return kind.model_validate(values | {"dormant": _dormant_settings(of_other_kinds)})


def _dormant_settings(of_other_kinds: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    """Validate each setting with the kind that has it, and keep those that are not the default."""
    validated: dict[str, Any] = {}
    for kind in KINDS.values():
        values = {key: of_other_kinds[key] for key in kind.model_fields if key in of_other_kinds}
        # Defaults need no validation. They are compared by `repr` because `True == 1.0`, and
        # `temperature = true` must still be refused.
        if all(repr(value) == repr(_DEFAULTS[key]) for key, value in values.items()):
            continue
        settings = kind.model_validate(values | {"model": kind.example})
        for key in values:
            validated[key] = getattr(settings, key)
    return tuple((key, value) for key, value in validated.items() if value != _DEFAULTS[key])


@lru_cache(maxsize=1024)
def as_written(seat: SeatSettings) -> Mapping[str, Any]:
    """Return the seat's flat table with every key in it, for a form, a label or an export."""
    of_its_kind = {key: value for key, value in seat if key != "dormant"}
    return {"model": seat.model} | _DEFAULTS | dict(seat.dormant) | of_its_kind


def as_short_table(seat: SeatSettings) -> dict[str, Any]:
    """Return the shortest table that gives this seat, for a market file.

    The hash of a seat's file is left out, so that the market file still works after an edit.
    """
    table = seat.model_dump(exclude_defaults=True, exclude={"dormant", "sha256"})
    table |= dict(seat.model_dump(include={"dormant"}).get("dormant", ()))
    if "tools" in table:
        table["tools"] = without_pins(table["tools"])
    return table


def with_values(seat: SeatSettings, changes: Mapping[str, Any]) -> SeatSettings:
    """Return a copy of the seat with other values. A new `model` may change its kind."""
    return load_seat({**as_written(seat), **changes})


def changed_values(old: SeatSettings, new: SeatSettings) -> dict[str, Any]:
    """Return the settings in which `new` differs from `old`, with their new values."""
    old_table = as_written(old)
    return {key: value for key, value in as_written(new).items() if value != old_table[key]}


def _load_if_a_table(value: Any) -> Any:
    return load_seat(value) if isinstance(value, Mapping) else value


AnySeat = SerializeAsAny[Annotated[SeatSettings, BeforeValidator(_load_if_a_table)]]
"""The type of a pydantic field that holds a seat of any kind."""
