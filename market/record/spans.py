"""Who held a seat in which periods, and with what settings.

A seat can change hands in mid-run, and a backend may not use the settings that it is given. So
every answer records its `Occupant`, and a `Span` gathers the periods of one occupant. Tables,
groups and warnings credit forecasts to spans, and never to the line-up with which a run began.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

from backends.protocol import Completion, Identity, Unhonoured
from market.record.effect import TRANSPORT_PARAMETERS, effect_of
from market.seats.base import SeatSettings, titled
from market.seats.kinds.model import ModelSettings
from market.seats.loader import FIELDS, as_written
from market.seats.registry import short_name_of
from market.settings.differences import SEAT_TREATMENTS, format_value
from market.settings.reach import unused_settings
from market.text import abridged

Pairs = tuple[tuple[str, str], ...]
"""Settings as (name, value) pairs. Unlike a dict, they can be hashed."""

BACKEND_CHOSEN_KEYS = (
    "top_p",
    "top_k",
    "min_p",
    "thinking_budget",
    "max_tokens",
    "thinking_start",
    "template_date",
    "suppressed_tokens",
)
"""Values that shape a reply, and that a backend may choose by itself."""

SHORT_HASH_LENGTH = 12


@dataclass(frozen=True)
class Occupant:
    """Whoever gave an answer: the model or rule, its settings, and what became of them.

    Two answers belong to one treatment if their occupants are equal.
    """

    model: str
    settings: Pairs = ()
    """The settings as the user gave them."""
    unsent: Pairs = ()
    """The settings that did not take effect, each with the value used instead, or with ""."""
    backend_chose: Pairs = ()
    """The values that the backend chose by itself."""
    answered_by: str = ""
    """For display: the provider's own name for the model, or a local file with its hash."""
    stated: str = ""
    """For imported data, the text in which they describe the settings."""
    label: str = ""
    """The user's own name for the seat."""
    ignored: tuple[str, ...] = ()
    """The names in `unsent` that were in the request, but that the model does not go by."""

    # These two say in another form what the fields above say, so equality leaves them out.
    effect: Pairs = field(default=(), compare=False)
    """For a language model, the settings that really shaped its replies. See `effect_of`."""
    model_file_sha256: str | None = field(default=None, compare=False)
    """For a local model, the hashes of its files, joined by commas. Otherwise it is `None`."""

    @property
    def short_name(self) -> str:
        return short_name_of(self.model)

    @property
    def title(self) -> str:
        """The short name, after the user's label if there is one."""
        return titled(self.label, self.short_name)

    @property
    def is_person(self) -> bool:
        """Whether it is a human seat, even one that was read back from an export."""
        return self.model.removeprefix("data:") == "human"

    def caveat(self, key: str) -> str:
        """Return what to write after a setting's value, such as ` (not sent)`, or "" if nothing."""
        return f" ({self.fate(key)})" if key in dict(self.unsent) else ""

    def fate(self, key: str) -> str:
        """Say what became of an unsent setting: `not sent`, `sent low`, `ignored`, `taken as 1`."""
        replacement = dict(self.unsent)[key]
        if key in self.ignored:
            return f"taken as {replacement}" if replacement else "ignored"
        return f"sent {replacement}" if replacement else "not sent"

    @property
    def treatment(self) -> dict[str, str]:
        """Everything about the occupant that can change its answers, as text by name."""
        return dict(_treatment(self))  # a copy, since the cached one is shared

    def in_words(self, keys: Iterable[str] | None = None) -> str:
        """Describe the `keys` of the treatment, as in `temperature=0.5; memory=4`.

        Without `keys`, it describes all that differs from the defaults.
        """
        if keys is None:
            if self.stated:
                return self.stated
            keys = self._non_default_keys()
        treatment = self.treatment
        parts = []
        for key in dict.fromkeys(keys):
            value = treatment.get(key) or "none"
            if key == "instruction":
                value = abridged(value)
            elif key == "sha256":
                value = value[:SHORT_HASH_LENGTH]
            parts.append(value if key == "stated" else f"{key}={value}")
        return "; ".join(parts)

    def _non_default_keys(self) -> list[str]:
        keys = []
        for key, value in self.treatment.items():
            if key != "model" and value != _default_settings().get(key, ""):
                keys.append(key)
        return keys


@lru_cache(maxsize=1024)
def _treatment(occupant: Occupant) -> dict[str, str]:
    settings = {key: value + occupant.caveat(key) for key, value in occupant.settings}
    # An unsent setting of the seat has its caveat above. Others, such as the seed, are listed.
    other_unsent = [key for key, _ in occupant.unsent if key not in settings]
    return settings | {
        "model": occupant.model,
        "not_sent": " ".join(other_unsent),
        "backend_chose": ", ".join(f"{key} {value}" for key, value in occupant.backend_chose),
        "answered_by": occupant.answered_by,
        "stated": occupant.stated,
    }


@cache
def _default_settings() -> dict[str, str]:
    return {key: format_value(FIELDS[key].default) for key in SEAT_TREATMENTS}


@lru_cache(maxsize=1024)
def occupant_from_settings(seat: SeatSettings) -> Occupant:
    """Return the occupant that the seat's settings alone describe, before any backend has a say."""
    # A seat's table keeps these for a successor, but no table may say that a rule was told them.
    values = {**as_written(seat), **{key: FIELDS[key].default for key in unused_settings(seat)}}
    settings = tuple((key, format_value(values[key])) for key in SEAT_TREATMENTS)
    return Occupant(seat.model, settings, label=seat.label)


def as_latecomer(person: Occupant, number: int) -> Occupant:
    """Label a seat's first, second or later latecomer, so that each has a span of their own."""
    label = "latecomer" if number == 1 else f"latecomer {number}"
    return replace(person, label=f"{person.label}, {label}" if person.label else label)


def occupant_of(seat: SeatSettings, reply: Completion | None, identity: Identity) -> Occupant:
    """Return the occupant that gave `reply`. `identity` is the backend's account of the model."""
    if reply is None or not isinstance(seat, ModelSettings):
        return occupant_from_settings(seat)
    # The identity goes as JSON because the cache needs arguments that can be hashed.
    return _model_occupant(seat, reply.model, reply.unhonoured, json.dumps(identity))


@lru_cache(maxsize=1024)
def _model_occupant(
    seat: SeatSettings, answered_by: str, unhonoured: tuple[Unhonoured, ...], identity_json: str
) -> Occupant:
    """Build a language model's occupant. The cache lets all of its answers share one object."""
    identity = json.loads(identity_json)
    file_hash = None
    if "sha256" in identity:
        file_hash = str(identity["sha256"])
        answered_by += f" ({identity.get('quantisation')}, SHA-256 {file_hash})"

    deviations = [item for item in unhonoured if item.setting not in TRANSPORT_PARAMETERS]
    unsent = {deviation.setting: deviation.used_in_words for deviation in deviations}
    ignored = [deviation.setting for deviation in deviations if deviation.ignored]
    choices = [(key, value) for key, value in _backend_choices(seat, identity) if key not in unsent]
    settings = occupant_from_settings(seat).settings
    return Occupant(
        model=seat.model,
        settings=settings,
        unsent=tuple(sorted(unsent.items())),
        backend_chose=tuple(choices),
        answered_by=answered_by,
        label=seat.label,
        ignored=tuple(sorted(ignored)),
        effect=(*effect_of(dict(settings), identity, deviations), ("answered_by", answered_by)),
        model_file_sha256=file_hash,
    )


def _backend_choices(seat: SeatSettings, identity: Identity) -> list[tuple[str, str]]:
    """List the values in force that came from the backend or the server, and not from the user."""
    # An API model's identity has them under `parameters`, and a local model's at the top level.
    parameters = identity.get("parameters")
    values = parameters if isinstance(parameters, dict) else identity
    values = {"max_tokens": values.get("max_completion_tokens")} | values

    choices = []
    for key in BACKEND_CHOSEN_KEYS:
        value = values.get(key)
        if value is not None and value != getattr(seat, key, None):
            choices.append((key, format_value(value)))
    server_defaults = identity.get("server_defaults")
    if isinstance(server_defaults, dict):
        choices += [(key, format_value(value)) for key, value in server_defaults.items()]
    if isinstance(parameters, dict) and "temperature" not in parameters:
        choices.append(("temperature", "left to the provider"))
    return choices


@dataclass(frozen=True)
class Span:
    """The periods in which one occupant answered for a seat."""

    seat: int
    occupant: Occupant
    stretches: tuple[range, ...]
    """Ranges of consecutive periods. There are several if the occupant left and came back."""
    horizon: int

    @property
    def periods(self) -> list[int]:
        return list(itertools.chain.from_iterable(self.stretches))

    @property
    def when(self) -> str:
        """The periods in words, such as `1-4, 9`."""
        parts = []
        for stretch in self.stretches:
            first, last = stretch[0], stretch[-1]
            parts.append(str(first) if first == last else f"{first}-{last}")
        return ", ".join(parts)

    @property
    def in_periods(self) -> str:
        """The periods as a phrase, such as `in period 3` or `in periods 1-4, 9`."""
        is_one_period = sum(map(len, self.stretches)) == 1
        return f"in period {self.when}" if is_one_period else f"in periods {self.when}"

    def since(self, period: int) -> "Span":
        """Return the part of the span from `period` on.

        If there is none, the span keeps its last period. That is for an occupant who left just
        before `period`, and whose last forecast is about it.
        """
        remaining = []
        for stretch in self.stretches:
            if stretch.stop > period:
                remaining.append(range(max(stretch.start, period), stretch.stop))
        if not remaining:
            remaining.append(self.stretches[-1][-1:])
        return replace(self, stretches=tuple(remaining))

    def scored(self, cleared: int) -> list[int]:
        """Return the indices into `SeatState.forecasts` of this occupant's scored forecasts.

        A forecast is scored if it is about one of the first `cleared` periods, which have a price.
        """
        indices: list[int] = []
        if self.stretches[0][0] == 1:
            # The first answer also forecasts the periods before its horizon.
            indices += range(self.horizon - 1)
        # An answer in period t is about period t + horizon - 1, and indices count from 0.
        indices += [period + self.horizon - 2 for period in self.periods]
        return [index for index in indices if index < cleared]


def spans_of(seat: int, occupants: Sequence[Occupant], horizon: int) -> list[Span]:
    """Return one span for each distinct occupant, given the seat's occupant in each period."""
    stretches_by_occupant = defaultdict(list)
    start = 1
    for occupant, repeats in itertools.groupby(occupants):
        stop = start + len(list(repeats))
        stretches_by_occupant[occupant].append(range(start, stop))
        start = stop

    spans = []
    for occupant, stretches in stretches_by_occupant.items():
        spans.append(Span(seat, occupant, tuple(stretches), horizon))
    return spans


def distinctions(occupants: Iterable[Occupant]) -> dict[Occupant, str]:
    """Describe each occupant by the settings that tell it from others of the same short name.

    Two `qwen3-14b` may get `temperature=0.5` and `temperature=1`. An occupant whose name is unique
    gets "".
    """
    by_short_name = defaultdict(list)
    for occupant in dict.fromkeys(occupants):
        by_short_name[occupant.short_name].append(occupant)

    descriptions = {}
    for namesakes in by_short_name.values():
        keys = _differing_keys([occupant.treatment for occupant in namesakes])
        for occupant in namesakes:
            descriptions[occupant] = occupant.in_words(keys)
    return descriptions


def _differing_keys(treatments: Sequence[dict[str, str]]) -> list[str]:
    """Return the keys on which the treatments do not all agree, in the order first met."""
    differing = []
    for key in dict.fromkeys(itertools.chain.from_iterable(treatments)):
        values = {treatment.get(key) for treatment in treatments}
        if len(values) > 1:
            differing.append(key)
    return differing


def span_names(spans: Sequence[Span]) -> list[str]:
    """Name each span so that it can be told from the others, as in `qwen3-14b with memory=4`."""
    descriptions = distinctions(span.occupant for span in spans)
    titles = []
    for span in spans:
        parts = (span.occupant.title, descriptions[span.occupant])
        titles.append(" with ".join(part for part in parts if part))
    return titles
