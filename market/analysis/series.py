"""A run reduced to the numbers and labels that analysis needs, so that thousands fit in memory."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from market.settings import MarketSettings
from market.state import RunState

Floats = NDArray[np.float64]

MARKET_TREATMENTS = ("layout", "periods", "interest", "dividend", "cap", "on_failure")
SEAT_TREATMENTS = (
    *("model", "temperature", "memory", "reasoning", "instruction", "top_p", "top_k", "min_p"),
    *("thinking_budget", "max_tokens", "grammar", "json_schema", "noise", "gain"),
)


@dataclass(frozen=True)
class Series:
    run: str
    labels: dict[str, str]
    settings: MarketSettings
    prices: Floats
    forecasts: Floats
    """Periods by seats: `forecasts[k]` was made for `prices[k]`. Prices alone have no columns here."""
    own: NDArray[np.bool_]
    """Where a forecast is the seat's own, and not capped, clipped or repeated."""
    marks: Counter[str]
    finished: bool
    imported: bool
    treatment: dict[str, str]
    """What must be equal for runs to be pooled."""
    models: tuple[str, ...]
    """What answered, where the run says: a provider's own name for the model, or a file and its hash."""

    @classmethod
    def of(cls, state: RunState, cleared: int | None = None) -> Self:
        """The whole run, or its first `cleared` periods."""
        count, seats = len(state.prices[:cleared]), list(state.seats.values())
        own = np.ones((count, len(seats)), bool)
        marks: Counter[str] = Counter()
        for column, seat in enumerate(seats):
            for given, answer in enumerate(seat.answers, 1):
                if answer.mark:
                    marks[answer.mark] += 1
                    own[given if given > 1 else 0 : given + 1, column] = False
        treatment = _treatment(state)
        facts = {} if state.imported else {"seed": str(state.settings.seed), "lineup": state.settings.lineup}
        return cls(
            run=state.id,
            labels=treatment | facts | state.header.labels | {"run": state.id, "group": state.group},
            settings=state.settings,
            prices=np.array(state.prices[:count], float),
            forecasts=np.array([seat.forecasts[:count] for seat in seats], float).reshape(len(seats), count).T,
            own=own,
            marks=marks,
            finished=state.finished,
            imported=state.imported,
            treatment=treatment,
            models=_answering_models(state),
        )

    @property
    def fundamental(self) -> float:
        return self.settings.fundamental

    @property
    def has_forecasts(self) -> bool:
        return self.forecasts.size > 0


def _treatment(state: RunState) -> dict[str, str]:
    settings, labels = state.header.settings, state.header.labels
    if state.imported:
        stated = {key: labels[key] for key in (*MARKET_TREATMENTS, *SEAT_TREATMENTS) if key in labels}
        return stated | {"interest": f"{settings.interest:g}", "dividend": f"{settings.dividend:g}"}
    found = {key: _plain(getattr(settings, key)) for key in MARKET_TREATMENTS}
    for key in SEAT_TREATMENTS:
        values = [_plain(getattr(seat, key)) for seat in settings.seats]
        found[key] = values[0] if len(set(values)) == 1 else ", ".join(values)
    found["seats"] = str(len(settings.seats))
    prompts = state.header.templates.of_layout(settings.layout).model_dump_json().encode()
    found["prompts"] = hashlib.sha256(prompts).hexdigest()[:8] if settings.models else "none"
    found["instructions"] = "user's" if state.header.templates.instructions else "reconstructed"
    changed = [
        str(change.period)
        for change in state.changes
        if any(new.treatment != old.treatment for new, old in zip(change.settings.seats, settings.seats, strict=True))
    ]
    found["seats_changed_in"] = ", ".join(changed) or "none"
    return found


def _plain(value: object) -> str:
    return "default" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _answering_models(state: RunState) -> tuple[str, ...]:
    names = set()
    for seat in state.seats.values():
        file = (
            f" ({seat.identity.get('quantisation')}, SHA-256 {seat.identity['sha256']})"
            if "sha256" in seat.identity
            else ""
        )
        names |= {each.reply.model + file for tries in seat.attempts.values() for each in tries if each.messages}
    return tuple(sorted(names))
