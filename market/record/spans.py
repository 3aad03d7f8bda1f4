"""Who held a seat, under what treatment, in which periods.

Whatever credits, groups or warns goes by this.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

from backends.protocol import Completion, Identity, Unhonoured
from market.record.effect import TRANSPORT, effect_of
from market.seats.base import SeatSettings, titled
from market.seats.kinds.model import ModelSettings
from market.seats.loader import FIELDS, as_written
from market.seats.registry import short_name_of
from market.settings.differences import SEAT_TREATMENTS, plain
from market.text import abridged

Pairs = tuple[tuple[str, str], ...]

BACKEND_CHOICES = (
    *("top_p", "top_k", "min_p", "thinking_budget", "max_tokens"),
    *("thinking_start", "template_date", "suppressed_tokens"),
)


@dataclass(frozen=True)
class Occupant:
    """The identity of whoever gave an answer.

    Two answers are of one treatment if their occupants are equal.
    """

    model: str
    settings: Pairs = ()
    """As the user set them."""
    unsent: Pairs = ()
    """What the model did not get, each with the value in force in its place, or with ""."""
    backend_chose: Pairs = ()
    """The values in force where the user set none."""
    answered_by: str = ""
    """The provider's own name for the model, or a file with its hash."""
    stated: str = ""
    """All that imported data say of the settings."""
    label: str = ""
    """The user's own name for it."""
    ignored: tuple[str, ...] = ()
    """Those of `unsent` that were in the request, and that the model did not go by."""
    effect: Pairs = field(default=(), compare=False)
    """For a language model, all that shaped its replies."""

    @property
    def short_name(self) -> str:
        return short_name_of(self.model)

    @property
    def title(self) -> str:
        return titled(self.label, self.short_name)

    def caveat(self, key: str) -> str:
        """What to write after a setting's value, if that value never reached the model."""
        return f" ({self.fate(key)})" if key in dict(self.unsent) else ""

    def fate(self, key: str) -> str:
        """What became of one of `unsent`: `not sent`, `sent low`, `ignored` or `taken as 1`."""
        in_its_place = dict(self.unsent)[key]
        if key in self.ignored:
            return f"taken as {in_its_place}" if in_its_place else "ignored"
        return f"sent {in_its_place}" if in_its_place else "not sent"

    @property
    def treatment(self) -> dict[str, str]:
        return dict(_treatment(self))

    def in_words(self, keys: Iterable[str] | None = None) -> str:
        """The given parts of its treatment, or else those that are not the default."""
        treatment = self.treatment
        if keys is None:
            if self.stated:
                return self.stated
            keys = [
                key
                for key, value in treatment.items()
                if key != "model" and value != _defaults().get(key, "")
            ]
        values = {key: treatment.get(key) or "none" for key in keys}
        if "instruction" in values:
            values["instruction"] = abridged(values["instruction"])
        if "sha256" in values:
            values["sha256"] = values["sha256"][:12]
        return "; ".join(
            value if key == "stated" else f"{key}={value}" for key, value in values.items()
        )


@lru_cache(maxsize=1024)
def _treatment(occupant: Occupant) -> dict[str, str]:
    found = {key: value + occupant.caveat(key) for key, value in occupant.settings}
    return found | {
        "model": occupant.model,
        "not_sent": " ".join(key for key, _ in occupant.unsent if key not in found),
        "backend_chose": ", ".join(f"{key} {value}" for key, value in occupant.backend_chose),
        "answered_by": occupant.answered_by,
        "stated": occupant.stated,
    }


@cache
def _defaults() -> dict[str, str]:
    return {key: plain(FIELDS[key].default) for key in SEAT_TREATMENTS}


@lru_cache(maxsize=1024)
def as_set(seat: SeatSettings) -> Occupant:
    settings = tuple((key, plain(as_written(seat)[key])) for key in SEAT_TREATMENTS)
    return Occupant(seat.model, settings, label=seat.label)


def occupant_of(seat: SeatSettings, reply: Completion | None, identity: Identity) -> Occupant:
    if reply is None or not isinstance(seat, ModelSettings):
        return as_set(seat)
    return _model_occupant(seat, reply.model, reply.unhonoured, json.dumps(identity))


@lru_cache(maxsize=1024)
def _model_occupant(
    seat: SeatSettings, answered_by: str, unhonoured: tuple[Unhonoured, ...], identity_json: str
) -> Occupant:
    """Cached so that equal occupants are one object, since every answer holds one."""
    identity = json.loads(identity_json)
    if "sha256" in identity:
        answered_by += f" ({identity.get('quantisation')}, SHA-256 {identity['sha256']})"
    unhonoured = tuple(entry for entry in unhonoured if entry.setting not in TRANSPORT)
    unsent = {entry.setting: entry.used_in_words for entry in unhonoured}
    chosen = tuple(pair for pair in _backend_choices(seat, identity) if pair[0] not in unsent)
    settings = as_set(seat).settings
    return Occupant(
        seat.model,
        settings,
        tuple(sorted(unsent.items())),
        chosen,
        answered_by,
        label=seat.label,
        ignored=tuple(sorted(entry.setting for entry in unhonoured if entry.ignored)),
        effect=(*effect_of(dict(settings), identity, unhonoured), ("answered_by", answered_by)),
    )


def _backend_choices(seat: SeatSettings, identity: Identity) -> list[tuple[str, str]]:
    """A local model's identity lists its values, and a remote one's has `parameters`."""
    parameters = identity.get("parameters")
    values = parameters if isinstance(parameters, dict) else identity
    values = {"max_tokens": values.get("max_completion_tokens")} | values
    found = [
        (key, plain(values[key]))
        for key in BACKEND_CHOICES
        if values.get(key) is not None and values[key] != getattr(seat, key, None)
    ]
    if isinstance(defaults := identity.get("server_defaults"), dict):
        found += [(key, plain(value)) for key, value in defaults.items()]
    if isinstance(parameters, dict) and "temperature" not in parameters:
        found.append(("temperature", "left to the provider"))
    return found


@dataclass(frozen=True)
class Span:
    """The periods in which one occupant answered for a seat."""

    seat: int
    occupant: Occupant
    stretches: tuple[range, ...]
    horizon: int

    @property
    def periods(self) -> list[int]:
        return [period for stretch in self.stretches for period in stretch]

    @property
    def when(self) -> str:
        """Such as `1-4, 9`."""
        return ", ".join(
            f"{each[0]}-{each[-1]}" if len(each) > 1 else str(each[0]) for each in self.stretches
        )

    def since(self, period: int) -> "Span":
        """From `period` on. One who left just before keeps the period of its last forecast."""
        stretches = [range(max(stretch.start, period), stretch.stop) for stretch in self.stretches]
        return replace(self, stretches=tuple(filter(None, stretches)) or (self.stretches[-1][-1:],))

    def scored(self, cleared: int) -> list[int]:
        """The positions, among a seat's forecasts, of its own that have met their price."""
        opening = range(self.horizon - 1) if self.stretches[0][0] == 1 else ()
        positions = (*opening, *(period + self.horizon - 2 for period in self.periods))
        return [position for position in positions if position < cleared]


def spans_of(seat: int, occupants: Sequence[Occupant], horizon: int) -> list[Span]:
    """From the occupant of each period. One who leaves and comes back has one span."""
    stretches = defaultdict(list)
    first = 1
    for occupant, same in itertools.groupby(occupants):
        end = first + len(list(same))
        stretches[occupant].append(range(first, end))
        first = end
    return [Span(seat, occupant, tuple(own), horizon) for occupant, own in stretches.items()]


def distinctions(occupants: Iterable[Occupant]) -> dict[Occupant, str]:
    """For each, the settings that tell it from the others with its short name.

    Alone under that, it needs none.
    """
    namesakes = defaultdict(list)
    for occupant in dict.fromkeys(occupants):
        namesakes[occupant.short_name].append(occupant)
    found: dict[Occupant, str] = {}
    for same in namesakes.values():
        treatments = [occupant.treatment for occupant in same]
        every_key = dict.fromkeys(key for treatment in treatments for key in treatment)
        keys = [
            key for key in every_key if len({treatment.get(key) for treatment in treatments}) > 1
        ]
        found |= {occupant: occupant.in_words(keys) for occupant in same}
    return found


def names(spans: Sequence[Span]) -> list[str]:
    """Each span's title, with whatever tells it from the others."""
    told_apart = distinctions(span.occupant for span in spans)
    return [
        " with ".join(filter(None, (span.occupant.title, told_apart[span.occupant])))
        for span in spans
    ]
