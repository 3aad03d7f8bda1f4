"""A run reduced to the numbers and labels that analysis needs, so that thousands fit in memory."""

import hashlib
import math
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

from market.analysis.measures.prices import Floats, PricePath
from market.analysis.measures.tool_tally import ToolTally, tally_tools
from market.analysis.measures.trades import TradingSeries
from market.record.spans import Span
from market.record.state import RunState
from market.record.treatment import (
    Design,
    changes_in_words,
    design_of,
    draws,
    first_counted,
    swept,
    swept_in_effect,
    treatment_of,
)
from market.seats.loader import as_written
from market.seats.stand_in.names import is_stand_in
from market.settings.market import MarketSettings
from market.text import composed

UNKNOWN_GAME = "unknown"
"""The label `game` of outside data that hold only prices, which any game could have set."""


@dataclass(frozen=True, eq=False)
class Series:
    """One run's prices, forecasts and labels, without its prompts and replies."""

    run: str
    """The run's id."""
    labels: dict[str, str]
    """The values by which runs can be grouped and filtered."""
    settings: MarketSettings
    prices: Floats
    forecasts: Floats
    """An array of periods by seats, in which `forecasts[k]` was made for `prices[k]`.

    A missed forecast is NaN. So is a fill-in, which no measure may take for a person's forecast.
    For data that hold only prices, the array has no columns.
    """
    own: NDArray[np.bool_]
    """True where a forecast is the seat's own: neither missed nor marked."""
    marks: Counter[str] | None
    """How many answers have each mark, such as `capped`, or `None` if the data do not say."""
    missed: int
    """The number of forecasts that the data lack. A fill-in is not among them."""
    absences: dict[int, frozenset[int]]
    """By seat, the measured periods in which its answer was a fill-in. Other seats have no key."""
    finished: bool
    imported: bool
    treatment: dict[str, str]
    """The settings that should be equal in runs that are pooled."""
    data_columns: tuple[str, ...]
    """The labels that come from columns of the data, or from a file of labels."""
    spans: tuple[Span, ...]
    """Who held each seat in which periods."""
    swept: dict[str, str]
    """The run's point in its study's sweep."""
    swept_in_effect: dict[str, str]
    """The same, with a remark such as `(not sent)` also on a value that a fork was given."""
    changes: str
    """What was changed while the run was under way, in words."""
    draws: str
    """The seeds that could shape the run. It is empty if the data do not give them."""
    created: datetime
    thought_with_reasoning_off: tuple[int, ...]
    """The seats that thought although their reasoning was off."""
    horizon_in_doubt: bool
    """Whether imported prices suggest another horizon than the settings give."""
    fundamental_known: bool
    """If it is false, the settings hold a placeholder that nothing may be measured against."""
    highest_prices: Floats
    """The highest price that the cap allows in each planned period."""
    design: Design
    """The run's seed, repeat and swept values."""
    since: int
    """The first period that is measured: 1, or in a study of forks the one at which it branched."""
    parent_prices: tuple[float, ...]
    far: dict[Span, tuple[int, int]]
    """For each stand-in, the number of answers far from all that it has seen, and of answers."""
    tool_tally: ToolTally
    seconds: float | None
    """The time that the measured periods took, each as long as its slowest seat."""
    dollars: float | None
    trading: TradingSeries | None = None
    """The volumes, holdings and orders of a trading run. Any other run has `None`."""

    @classmethod
    def of(cls, state: RunState, cleared: int | None = None) -> Self:
        """Reduce a whole run, or its first `cleared` periods."""
        prices = np.array(state.prices[:cleared], float)
        forecasts = _forecast_array(state, prices.size)
        is_own, marks = _substituted_forecasts(state, forecasts, cleared)
        spans: list[Span] = []
        for number in state.seats:
            spans += state.spans(number, cleared)
        # The runs of a study repeat the same values, so interning them saves memory.
        treatment = {key: sys.intern(value) for key, value in treatment_of(state).items()}
        parent = state.header.parent
        is_cost_known = not state.imported and state.bill.is_exact
        return cls(
            run=state.id,
            labels=_labels(state, treatment),
            settings=state.settings,
            prices=prices,
            forecasts=forecasts,
            own=is_own,
            marks=marks if state.marks_known else None,
            missed=_missed_count(state, prices.size),
            absences=_absences(state, cleared),
            finished=prices.size >= state.settings.periods,
            imported=state.imported,
            treatment=treatment,
            data_columns=_data_columns(state),
            spans=tuple(spans),
            swept=swept(state),
            swept_in_effect=swept_in_effect(state),
            changes=changes_in_words(state),
            draws=draws(state),
            created=state.header.created,
            thought_with_reasoning_off=_seats_that_thought_with_reasoning_off(state),
            horizon_in_doubt=state.horizon_in_doubt,
            fundamental_known=state.fundamental_known,
            highest_prices=_highest_prices(state, forecasts),
            design=design_of(state),
            since=first_counted(state),
            parent_prices=parent.prices if parent else (),
            far=_far_answers(state, spans),
            tool_tally=tally_tools(state),
            seconds=None if state.imported else _seconds_taken(state),
            dollars=state.bill.dollars if is_cost_known else None,
            trading=TradingSeries.of(state, cleared),
        )

    @property
    def fundamentals(self) -> list[float]:
        """The fundamental beside each price. The list is empty if it is not known."""
        if not self.fundamental_known:
            return []
        return self.settings.fundamentals[: self.prices.size]

    @property
    def path(self) -> PricePath:
        """The price path of the measured periods."""
        measured = slice(self.since - 1, self.settings.periods)
        return PricePath(
            self.prices[measured],
            self.settings.course[measured],
            self.highest_prices[measured],
            self.fundamental_known,
        )

    @property
    def counted(self) -> tuple[Floats, Floats, list[float]]:
        """The prices, forecasts and fundamentals of the measured periods."""
        skipped = self.since - 1
        return self.prices[skipped:], self.forecasts[skipped:], self.fundamentals[skipped:]

    def scored(self, span: Span) -> list[int]:
        """Return the indices of the span's forecasts that have met a measured period's price."""
        return [index for index in span.scored(self.prices.size) if index >= self.since - 1]

    @property
    def has_forecasts(self) -> bool:
        return bool(np.isfinite(self.forecasts).any())

    def fill_ins(self, span: Span) -> int:
        """Return how many of the span's answers, in the measured periods, were fill-ins."""
        return len(self.absences.get(span.seat, frozenset()).intersection(span.periods))

    @property
    def measures_inherited_periods(self) -> bool:
        """Whether this is a fork whose measures include the periods copied from its parent."""
        return "parent" in self.labels and self.since == 1

    @property
    def outcome(self) -> bytes:
        """A hash of the prices, the forecasts and any trades."""
        numbers = self.prices.tobytes() + self.forecasts.tobytes() + self._trades()
        return hashlib.sha256(numbers).digest()

    def _trades(self, periods: int | None = None) -> bytes:
        return self.trading.outcome(periods) if self.trading else b""

    @property
    def observation(self) -> object:
        """A key that is equal for copies: runs with the same outcome from the same seeds.

        A run whose seeds are not known is a copy of no other.
        """
        return (self.draws, self.outcome) if self.draws else self

    def is_the_start_of(self, other: "Series") -> bool:
        """Return whether `other` is this very market, played further."""
        periods = self.prices.size
        return (
            np.array_equal(self.prices, other.prices[:periods])
            and np.array_equal(self.forecasts, other.forecasts[:periods], equal_nan=True)
            and self._trades() == other._trades(periods)
            and self.settings == other.settings
        )


def far_share(runs: Iterable[Series]) -> float | None:
    """Return the share of stand-ins' answers that were far from all that they had seen.

    It is `None` if no stand-in answered.
    """
    far_answers = 0
    all_answers = 0
    for series in runs:
        for far_count, answer_count in series.far.values():
            far_answers += far_count
            all_answers += answer_count
    return far_answers / all_answers if all_answers else None


def _forecast_array(state: RunState, periods: int) -> Floats:
    """Return the forecasts of the first `periods` periods, with a column for each seat."""
    by_seat = [seat.given_forecasts[:periods] for seat in state.seats.values()]
    # Reshaping keeps the array two-dimensional when there are no seats.
    return np.array(by_seat, float).reshape(len(by_seat), periods).T


def _missed_count(state: RunState, periods: int) -> int:
    if state.trades:
        return 0  # a trader need not give a forecast
    return sum(sum(map(math.isnan, seat.forecasts[:periods])) for seat in state.seats.values())


def _absences(state: RunState, cleared: int | None) -> dict[int, frozenset[int]]:
    first = first_counted(state)
    last = state.period if cleared is None else cleared
    absences = {}
    for number, seat in state.seats.items():
        periods = frozenset(period for period in seat.absences if first <= period <= last)
        if periods:
            absences[number] = periods
    return absences


def _substituted_forecasts(
    state: RunState, forecasts: Floats, cleared: int | None
) -> tuple[NDArray[np.bool_], Counter[str]]:
    """Find the forecasts that the market substituted, and return `Series.own` and its `marks`."""
    is_own = np.isfinite(forecasts)
    marks: Counter[str] = Counter()
    since = first_counted(state)
    for column, seat in enumerate(state.seats.values()):
        for period, answer in enumerate(seat.answers[:cleared], 1):
            if not answer.mark:
                continue
            if period >= since:
                marks[answer.mark] += 1
            # An opening answer may hold the forecasts of two periods.
            asked = state.settings.base_economy.periods_asked(period)
            is_own[asked.start - 1 : asked.stop - 1, column] = False
    return is_own, marks


def _data_columns(state: RunState) -> tuple[str, ...]:
    if state.imported:
        return tuple(state.labels)
    return tuple(key for key in state.labels if key not in state.header.labels)


def _highest_prices(state: RunState, forecasts: Floats) -> Floats:
    """Return the highest possible price of each period, which is infinite if no cap is known."""
    settings = state.settings
    if state.caps:
        return np.array(state.highest_prices)
    # Outside data do not give their cap. It shows only where forecasts pile up at it.
    is_our_export = bool(draws(state))
    if not is_our_export and (forecasts == settings.cap).sum() < 2:
        return np.full(settings.periods, math.inf)
    return np.array(settings.highest_prices)


def _far_answers(state: RunState, spans: Iterable[Span]) -> dict[Span, tuple[int, int]]:
    """Count, for each stand-in's span, its far answers and all its answers."""
    counts = {}
    since = first_counted(state)
    for span in spans:
        if not is_stand_in(span.occupant.model):
            continue
        answers = state.seats[span.seat].answers
        is_far = [answers[period - 1].is_far for period in span.periods if period >= since]
        if is_far:
            counts[span] = (is_far.count(True), len(is_far))
    return counts


def _seconds_taken(state: RunState) -> float:
    """Return the time of the measured periods. Seats answer at once, so the slowest sets it."""
    period_seconds = []
    for period in range(first_counted(state), state.period):
        seat_seconds = []
        for seat in state.seats.values():
            seat_seconds.append(sum(reply.seconds for reply in seat.replies_in(period)))
        period_seconds.append(max(seat_seconds))
    return sum(period_seconds)


def _labels(state: RunState, treatment: dict[str, str]) -> dict[str, str]:
    """Return every label by which the run can be grouped or filtered."""
    if state.imported:
        # The economy's terms are those in force, even if a column of the data has their name.
        terms = {key: treatment[key] for key in state.settings.base_economy.terms}
        labels = treatment | state.labels | terms
    else:
        labels = treatment | {"seed": str(state.settings.seed), "lineup": _lineup_history(state)}
        sweep_point = swept(state)
        labels |= state.labels | sweep_point
        # A study's label gives only the value with which the run began. If the setting changed
        # later, the treatment has its whole history.
        for key in sweep_point:
            if key in treatment and key != "seats" and _was_changed(state, key):
                labels[key] = treatment[key]
    group = composed(state.group)
    labels.setdefault("game", state.settings.game if state.seats else UNKNOWN_GAME)
    return labels | {"run": state.id, "group": group, "base_group": group}


def _lineup_history(state: RunState) -> str:
    """Return the opening line-up, and then each different one that followed it."""
    lineups = [state.settings_in(1).lineup]
    for change in state.changes:
        lineup = state.settings_in(change.period).lineup
        if lineup != lineups[-1]:
            lineups.append(lineup)
    return ", then ".join(lineups)


def _was_changed(state: RunState, key: str) -> bool:
    """Return whether a setting, of the market or of any seat, changed during the run."""

    def values(settings: MarketSettings) -> list[object]:
        seat_values = [as_written(seat).get(key) for seat in settings.seats]
        return [getattr(settings, key, None), *seat_values]

    return any(values(change.settings) != values(state.header.settings) for change in state.changes)


def _seats_that_thought_with_reasoning_off(state: RunState) -> tuple[int, ...]:
    numbers = []
    for number, seat in state.seats.items():
        for answer in seat.answers:
            if answer.thought and ("reasoning", "off") in answer.occupant.settings:
                numbers.append(number)
                break
    return tuple(numbers)
