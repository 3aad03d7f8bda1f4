"""A run reduced to the numbers and labels that analysis needs, so that thousands fit in memory."""

import hashlib
import itertools
import math
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

from market.analysis.measures.prices import Floats as Floats
from market.analysis.measures.prices import PricePath
from market.record.spans import Span
from market.record.state import RunState
from market.record.treatment import (
    Design,
    changes_in_words,
    design_of,
    draws,
    first_counted,
    swept,
    treatment_of,
)
from market.seats.loader import as_written
from market.seats.stand_in.names import is_stand_in
from market.settings.market import MarketSettings
from market.text import composed


@dataclass(frozen=True, eq=False)
class Series:
    run: str
    labels: dict[str, str]
    settings: MarketSettings
    prices: Floats
    forecasts: Floats
    """Periods by seats: `forecasts[k]` was made for `prices[k]`.

    A missed one is NaN. Prices alone have no columns.
    """
    own: NDArray[np.bool_]
    """Where a forecast is the seat's own, and not missed, capped, clipped or repeated."""
    marks: Counter[str] | None
    """`None` where the data do not say."""
    finished: bool
    imported: bool
    treatment: dict[str, str]
    """The settings that must be equal for runs to be pooled."""
    stated: tuple[str, ...]
    """The labels that come from columns of the data, or from a file of labels."""
    spans: tuple[Span, ...]
    swept: dict[str, str]
    changes: str
    draws: str
    created: datetime
    thought_with_reasoning_off: tuple[int, ...]
    """The seats that did."""
    horizon_in_doubt: bool
    fundamental_known: bool
    """If not, the settings hold only a placeholder, which nothing may be measured against."""
    highest_prices: Floats
    """The most that the cap allows, in each period that the run was to have."""
    design: Design
    since: int
    """The first period that counts: 1, or in a study of forks the one at which it branched."""
    parents_prices: tuple[float, ...]
    far: dict[Span, tuple[int, int]]
    """For each stand-in: its answers that were far from all that it has seen, and all of them."""
    seconds: float | None
    """What the periods that count took, each as long as its slowest seat."""
    dollars: float | None

    @classmethod
    def of(cls, state: RunState, cleared: int | None = None) -> Self:
        """The whole run, or its first `cleared` periods."""
        count = len(state.prices[:cleared])
        seats = list(state.seats.values())
        forecasts = (
            np.array([seat.forecasts[:count] for seat in seats], float).reshape(len(seats), count).T
        )
        own = np.isfinite(forecasts)
        marks: Counter[str] = Counter()
        since = first_counted(state)
        for column, seat in enumerate(seats):
            for given, answer in enumerate(seat.answers[:cleared], 1):
                if answer.mark:
                    marks[answer.mark] += given >= since
                    asked = state.settings.base_economy.periods_asked(given)
                    own[asked.start - 1 : asked.stop - 1, column] = False
        spans = tuple(span for number in state.seats for span in state.spans(number, cleared))
        treatment = {key: sys.intern(value) for key, value in treatment_of(state).items()}
        return cls(
            run=state.id,
            labels=_labels(state, treatment),
            settings=state.settings,
            prices=np.array(state.prices[:count], float),
            forecasts=forecasts,
            own=own,
            marks=+marks if state.marks_known else None,
            finished=count >= state.settings.periods,
            imported=state.imported,
            treatment=treatment,
            stated=tuple(
                key for key in state.labels if state.imported or key not in state.header.labels
            ),
            spans=spans,
            swept=swept(state),
            changes=changes_in_words(state),
            draws=draws(state),
            created=state.header.created,
            thought_with_reasoning_off=_thinkers(state),
            horizon_in_doubt=state.horizon_in_doubt,
            fundamental_known=state.fundamental_known,
            highest_prices=_highest_prices(state, forecasts),
            design=design_of(state),
            since=since,
            parents_prices=state.header.parent.prices if state.header.parent else (),
            far=_far(state, spans),
            seconds=None if state.imported else _seconds(state),
            dollars=None if state.imported or not state.bill.is_exact else state.bill.dollars,
        )

    @property
    def fundamentals(self) -> list[float]:
        """One for each price, or none if the fundamental is not known."""
        return self.settings.fundamentals[: self.prices.size] if self.fundamental_known else []

    @property
    def path(self) -> PricePath:
        """The prices of the periods that count."""
        counting = slice(self.since - 1, self.settings.periods)
        return PricePath(
            self.prices[counting],
            self.settings.course[counting],
            self.highest_prices[counting],
            self.fundamental_known,
        )

    @property
    def counted(self) -> tuple[Floats, Floats, list[float]]:
        """The prices, forecasts and fundamentals of the periods that count."""
        skipped = self.since - 1
        return self.prices[skipped:], self.forecasts[skipped:], self.fundamentals[skipped:]

    def scored(self, span: Span) -> list[int]:
        """The positions of the span's forecasts that have met their price, and count."""
        return [at for at in span.scored(self.prices.size) if at >= self.since - 1]

    @property
    def has_forecasts(self) -> bool:
        return bool(np.isfinite(self.forecasts).any())

    @property
    def missed(self) -> int:
        return int(np.isnan(self.forecasts).sum())

    @property
    def outcome(self) -> bytes:
        """Equal for runs with the same prices and forecasts."""
        return hashlib.sha256(self.prices.tobytes() + self.forecasts.tobytes()).digest()

    def is_the_start_of(self, other: "Series") -> bool:
        """Whether the other is this very market, played further."""
        periods = self.prices.size
        return (
            np.array_equal(self.prices, other.prices[:periods])
            and np.array_equal(self.forecasts, other.forecasts[:periods], equal_nan=True)
            and self.settings == other.settings
        )

    @property
    def observation(self) -> object:
        """Equal for copies: runs with the same outcome from the same random draws.

        Without draws, nothing is one.
        """
        return (self.draws, self.outcome) if self.draws else self


def _highest_prices(state: RunState, forecasts: Floats) -> Floats:
    settings = state.settings
    if state.caps:
        return np.array(state.highest_prices)
    # Outside data do not give their cap. It shows only where forecasts pile up at it.
    is_our_export = bool(draws(state))
    if not is_our_export and (forecasts == settings.cap).sum() < 2:
        return np.full(settings.periods, math.inf)
    return np.array(settings.highest_prices)


def _far(state: RunState, spans: tuple[Span, ...]) -> dict[Span, tuple[int, int]]:
    found = {}
    since = first_counted(state)
    for span in (span for span in spans if is_stand_in(span.occupant.model)):
        answers = state.seats[span.seat].answers
        if verdicts := [answers[period - 1].is_far for period in span.periods if period >= since]:
            found[span] = (verdicts.count(True), len(verdicts))
    return found


def _seconds(state: RunState) -> float:
    return sum(
        max(
            sum(each.seconds for each in seat.attempts.get(period, ()))
            for seat in state.seats.values()
        )
        for period in range(first_counted(state), state.period)
    )


def far_share(runs: Iterable[Series]) -> float | None:
    """Of the answers of stand-ins, if there are any."""
    counts = [each for series in runs for each in series.far.values()]
    return sum(far for far, _ in counts) / sum(given for _, given in counts) if counts else None


def _labels(state: RunState, treatment: dict[str, str]) -> dict[str, str]:
    if state.imported:
        terms = {key: treatment[key] for key in state.settings.base_economy.terms}
        labels = treatment | state.labels | terms
    else:
        lineups = (
            state.settings_in(period).lineup
            for period in (1, *(each.period for each in state.changes))
        )
        lineup = ", then ".join(name for name, _ in itertools.groupby(lineups))
        labels = (
            treatment
            | {"seed": str(state.settings.seed), "lineup": lineup}
            | state.labels
            | swept(state)
        )
        # A study's label gives the value with which the run began.
        labels |= {
            key: _true_label(state, key, labels[key], treatment[key])
            for key in swept(state)
            if key in treatment
        }
    group = composed(state.group)
    return labels | {"run": state.id, "group": group, "base_group": group}


def _true_label(state: RunState, key: str, label: str, done: str) -> str:
    def values(settings: MarketSettings) -> list[object]:
        return [
            getattr(settings, key, None),
            *(as_written(seat).get(key) for seat in settings.seats),
        ]

    changed = key != "seats" and any(
        values(each.settings) != values(state.header.settings) for each in state.changes
    )
    return done if changed else label


def _thinkers(state: RunState) -> tuple[int, ...]:
    return tuple(
        number
        for number, seat in state.seats.items()
        if any(
            answer.thought and ("reasoning", "off") in answer.occupant.settings
            for answer in seat.answers
        )
    )
