"""Finds which seat, replaced in which period, would most likely have stopped a bubble.

A seat is replaced by the rule that forecasts the fundamental. Each candidate is first screened
with a few replays. The best is then replayed with fresh seeds, beside the unchanged market, so
that the luck which made it the best does not inflate the result that is reported.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import NamedTuple

from market.analysis.story.facts import bubble_in_view, kinds_of_seat, seats_by_opening_forecast
from market.analysis.story.moments import informative_name
from market.bubble import BUBBLE_MULTIPLE
from market.games.forecasting.economy import as_forecasting
from market.play.fork import Recast
from market.play.what_if import (
    FUNDAMENTAL_RULE,
    exceeds_bubble_level,
    play_out,
    what_if,
    with_fundamental_rule,
)
from market.record.stages import coming_settings
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.text import seats_listed

# A replay's seed is the run's seed plus an offset. The two stages share no offset.
SCREENING_SEED_OFFSETS = range(8)
CONFIRMING_SEED_OFFSETS = range(8, 38)

MAX_CANDIDATE_SEATS = 6
PERIODS_AFTER_PEAK = 15
"""Replays go on this long after the peak, so that a delayed bubble does not count as stopped."""
LIKELY_SHARE = 0.5
"""A change is called likely to stop the bubble if it does so in this share of its replays."""
SUFFICIENT_SHARE = 0.75
"""When several seats are needed, more are added until this share of the replays is stopped."""
GUESS_FAR_SHARE = 0.25
"""From this `Cure.far_share` on, the verdict opens by saying that it is a guess."""
MAX_SEATS_NAMED = 8

# Rough shares of the work that are done at each stage, for the progress report.
PROGRESS_AFTER_SCREENING = 0.6
PROGRESS_BEFORE_CONFIRMING = 0.7
PROGRESS_BEFORE_CONTROL = 0.85


class Trial(NamedTuple):
    """The replays of one change, in which `seats` forecast the fundamental from period `at`."""

    at: int
    seats: tuple[int, ...]
    replays: list[RunState]

    @property
    def stopped(self) -> int:
        """The number of replays whose price stayed under the threshold of a bubble."""
        return sum(not exceeds_bubble_level(replay, self.at) for replay in self.replays)

    @property
    def stopped_share(self) -> float:
        return self.stopped / len(self.replays)

    @property
    def score(self) -> str:
        """The stopped replays in words, such as `27 of 30`."""
        return f"{self.stopped} of {len(self.replays)}"

    @property
    def median_peak(self) -> float:
        """The median, over the replays, of the highest price from the change on."""
        return median(max(replay.prices[self.at - 1 :]) for replay in self.replays)


SingleSeatTrials = dict[tuple[int, int], Trial]
"""Trials that replace one seat, by that seat and the period of the change."""


class Cure(NamedTuple):
    """The result of a search: the best change, and the evidence for it."""

    best: Trial
    control: Trial
    """The same replays as `best`, with no seat replaced."""
    trials: SingleSeatTrials
    sentence: str

    @property
    def far_share(self) -> float | None:
        """The share of the stand-ins' forecasts that were far from anything they were fitted to.

        It is `None` if no stand-in played.
        """
        far_flags = []
        for replay in (*self.best.replays, *self.control.replays):
            for seat in replay.seats.values():
                far_flags += [answer.is_far for answer in seat.answers[self.best.at - 1 :]]
        # The flag is None on the answers of seats that are not stand-ins.
        stand_in_forecasts = len(far_flags) - far_flags.count(None)
        if not stand_in_forecasts:
            return None
        return far_flags.count(True) / stand_in_forecasts

    @property
    def verdict(self) -> str:
        """The sentence, preceded by a warning if the stand-ins often had to extrapolate."""
        far_share = self.far_share or 0
        if far_share < GUESS_FAR_SHARE:
            return self.sentence
        return (
            f"This is only a guess: the stand-ins made {far_share:.0%} of their forecasts far from "
            f"anything that they have seen. {self.sentence}"
        )


@dataclass
class Search:
    """A search for the change that stops one bubble of a run. `cure` carries it out."""

    state: RunState
    period: int
    """The period in view. The bubble is the last to have begun by then, or else the first."""
    recast: Recast | None = None
    """Puts stand-ins into the seats that cannot be played instantly."""
    on_progress: Callable[[float], None] = lambda share: None

    def __post_init__(self) -> None:
        remedy = "To try a change yourself, fork the run and give a seat to rule:fundamental."
        as_forecasting(self.state.settings.base_economy, "The search for a cure", remedy)
        self._bubble = bubble_in_view(self.state, self.period)
        self._last_period = min(self._bubble.top + PERIODS_AFTER_PEAK, self.state.settings.periods)

    @property
    def periods(self) -> list[int]:
        """The periods in which a change is tried, in order.

        They are the bubble's start and the period in view. If the price has passed the threshold
        before the period in view, that is too late, and three periods of the rise are tried.
        """
        start = self._bubble.start
        first_high = self._first_high_period()
        if self.period <= first_high:
            return sorted({min(start, self.period), self.period})
        midway = (start + first_high) // 2
        return sorted({start, midway, first_high})

    def _first_high_period(self) -> int:
        """Return the bubble's first period with a price above the threshold."""
        fundamentals = self.state.settings.fundamentals
        for period in range(self._bubble.start, self._bubble.top + 1):
            if self.state.prices[period - 1] > BUBBLE_MULTIPLE * fundamentals[period - 1]:
                return period
        raise AssertionError("A bubble passes the threshold between its start and its peak.")

    async def cure(self) -> Cure:
        """Screen the candidates, confirm the best with fresh seeds, and return the result."""
        candidates = self._candidate_seats()
        trials = await self._screen_single_seats(candidates[:MAX_CANDIDATE_SEATS])
        period, seats = await self._choose_change(candidates, trials)

        self.on_progress(PROGRESS_BEFORE_CONFIRMING)
        best = await self._run_trial(period, seats, CONFIRMING_SEED_OFFSETS)
        self.on_progress(PROGRESS_BEFORE_CONTROL)
        control = await self._run_trial(period, [], CONFIRMING_SEED_OFFSETS)

        if len(seats) == 1:
            # The table of trials must show the same count as the sentence.
            trials[seats[0], period] = best
        return Cure(best, control, trials, self._describe(best, control))

    def _candidate_seats(self) -> list[int]:
        """Return the seats worth replacing, the highest forecaster at the bubble's start first."""
        ranked = seats_by_opening_forecast(self.state, self._bubble) or list(self.state.seats)
        settings = self.state.settings
        replaceable = [seat for seat in ranked if settings.seat(seat).model != FUNDAMENTAL_RULE]
        return replaceable or ranked

    async def _screen_single_seats(self, seats: list[int]) -> SingleSeatTrials:
        """Try each seat alone in each of the periods."""
        periods = self.periods
        trial_count = len(periods) * len(seats)
        trials: SingleSeatTrials = {}
        # The first of several equally good trials is chosen, so this order favours a late change.
        for period in reversed(periods):
            for seat in seats:
                self.on_progress(PROGRESS_AFTER_SCREENING * len(trials) / trial_count)
                trials[seat, period] = await self._screen(period, [seat])
        return trials

    async def _choose_change(
        self, candidates: list[int], trials: SingleSeatTrials
    ) -> tuple[int, list[int]]:
        """Return the period and the seats of the most promising change."""
        shares = {change: trial.stopped_share for change, trial in trials.items()}
        best_seat, best_period = max(shares, key=lambda change: shares[change])
        if shares[best_seat, best_period] >= LIKELY_SHARE:
            return best_period, [best_seat]

        # No one seat will do, so replace several, as early as possible.
        earliest = self.periods[0]
        best_first = sorted(candidates, key=lambda seat: -shares.get((seat, earliest), 0))
        return earliest, await self._fewest_sufficient_seats(earliest, best_first)

    async def _fewest_sufficient_seats(self, period: int, seats: list[int]) -> list[int]:
        """Return the first few of `seats` that together stop the bubble, or else all of them.

        The count grows by half each time (2, 3, 4, 6, 9, ...), so a large market needs few trials.
        """
        count = 2
        while count < len(seats):
            trial = await self._screen(period, seats[:count])
            if trial.stopped_share >= SUFFICIENT_SHARE:
                break
            count += count // 2
        return seats[:count]

    async def _screen(self, period: int, seats: Sequence[int]) -> Trial:
        """Run a short trial. Only its count is used, so a replay ends at its first high price."""
        return await self._run_trial(period, seats, SCREENING_SEED_OFFSETS, stop_when_high=True)

    async def _run_trial(
        self, period: int, seats: Sequence[int], offsets: range, *, stop_when_high: bool = False
    ) -> Trial:
        """Replay the run with `seats` replaced from `period`, once for each offset of the seed."""

        def should_stop(replay: RunState) -> bool:
            if replay.period > self._last_period:
                return True
            return stop_when_high and exceeds_bubble_level(replay, period)

        def change(settings: MarketSettings, offset: int) -> MarketSettings:
            replaced = with_fundamental_rule(settings, seats)
            return replaced.model_copy(update={"seed": settings.seed + offset})

        replays = []
        for offset in offsets:
            replay = what_if(self.state, period, partial(change, offset=offset), self.recast)
            # In period 1 even a rule without noise draws its opening forecasts at random.
            depends_on_seed = period == 1 or any(map(_has_randomness, coming_settings(replay)))
            replays.append(await play_out(replay, should_stop))
            if not depends_on_seed:
                break
        return Trial(period, tuple(sorted(seats)), replays)

    def _describe(self, best: Trial, control: Trial) -> str:
        """Return the finding in words, with the counts on which it rests."""
        who = self._name_seats(best)
        when = f"from period {best.at}"
        evidence = (
            f"the price stayed under {BUBBLE_MULTIPLE} times the fundamental up to period "
            f"{self._last_period} in {best.score} replays, against {control.score} with no change. "
            f"Its median peak was {best.median_peak:.0f}, against {control.median_peak:.0f}"
        )
        if best.stopped_share <= control.stopped_share or best.stopped_share < LIKELY_SHARE:
            return (
                f"No change that was tried is likely to have stopped it. With {who} replaced "
                f"{when}, {evidence}."
            )
        if len(best.seats) > 1:
            return (
                f"No one seat is likely to have stopped this bubble. It takes {who}, "
                f"forecasting the fundamental {when}: {evidence}."
            )
        return (
            f"{who[0].upper()}{who[1:]}, replaced {when} by one that forecasts the fundamental, "
            f"would most likely have stopped this bubble: {evidence}."
        )

    def _name_seats(self, trial: Trial) -> str:
        """Return the trial's seats in words, such as `seat 2 (qwen3-14b)`.

        A seat that is set up like others is named as one of them, since only chance picked it.
        """
        if len(trial.seats) > 1:
            return seats_listed(trial.seats, MAX_SEATS_NAMED)
        [seat] = trial.seats
        name = informative_name(self.state.settings_in(trial.at).seat(seat).title)
        if not name:
            return f"seat {seat}"
        for alike_seats in kinds_of_seat(self.state, range(trial.at, trial.at + 1)):
            if seat in alike_seats and len(alike_seats) > 1:
                return f"one of the {len(alike_seats)} seats of {name} (seat {seat} was tried)"
        return f"seat {seat} ({name})"


def _has_randomness(settings: MarketSettings) -> bool:
    """Return whether the price or any seat's forecast depends on the seed."""
    return bool(settings.base_economy.price_noise) or any(seat.is_random for seat in settings.seats)
