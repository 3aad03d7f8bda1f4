"""Which seat, replaced when, would most likely have stopped a bubble.

Each candidate is screened by a few replays. The best is then replayed with fresh seeds, beside
the unchanged market, so that the luck which picked it does not flatter it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import NamedTuple

from market.analysis.story.facts import bubble_in_view, kinds_of_seat, pushers
from market.analysis.story.moments import telling_name
from market.bubble import BUBBLE_MULTIPLE
from market.play.fork import Recast
from market.play.what_if import SCEPTIC, play_out, runs_high, what_if, with_sceptics
from market.record.stages import coming_settings
from market.record.state import RunState
from market.settings.market import MarketSettings
from market.text import seats_listed

SUSPECTS = 6
SCREENING = range(8)
CONFIRMING = range(8, 38)
"""What is added to the run's seed."""
AFTERMATH = 15
"""A bubble that is only put off by fewer periods than this, from its peak, was not stopped."""
ENOUGH = 0.75
GUESSWORK = 0.25
"""From this share of far forecasts on, the verdict opens by saying that it is a guess."""


class Trial(NamedTuple):
    at: int
    seats: tuple[int, ...]
    replays: list[RunState]

    @property
    def stopped(self) -> int:
        return len([replay for replay in self.replays if not runs_high(replay, self.at)])

    @property
    def share(self) -> float:
        return self.stopped / len(self.replays)

    @property
    def score(self) -> str:
        return f"{self.stopped} of {len(self.replays)}"

    @property
    def typical_peak(self) -> float:
        """The median, over the replays, of the highest price from the change on."""
        return median(max(replay.prices[self.at - 1 :]) for replay in self.replays)


class Cure(NamedTuple):
    best: Trial
    control: Trial
    trials: dict[tuple[int, int], Trial]
    """By seat and period. The best one is there with its fresh seeds, as the sentence has it."""
    sentence: str

    @property
    def far_share(self) -> float | None:
        """Of the stand-ins' forecasts, those far from what they have seen. `None` without any."""
        verdicts = []
        for replay in (*self.best.replays, *self.control.replays):
            for seat in replay.seats.values():
                verdicts += [answer.is_far for answer in seat.answers[self.best.at - 1 :]]
        made = len(verdicts) - verdicts.count(None)
        return verdicts.count(True) / made if made else None

    @property
    def verdict(self) -> str:
        """The sentence, after a warning if it rests mostly on guesses."""
        far = self.far_share or 0
        if far < GUESSWORK:
            return self.sentence
        return (
            f"This is only a guess: the stand-ins made {far:.0%} of their forecasts far from "
            f"anything that they have seen. {self.sentence}"
        )


@dataclass
class Search:
    state: RunState
    period: int
    """The one in view."""
    recast: Recast | None = None
    """Puts stand-ins into the seats that cannot be played at once."""
    on_progress: Callable[[float], None] = lambda share: None

    def __post_init__(self) -> None:
        self._bubble = bubble_in_view(self.state, self.period)
        self._last = min(self._bubble.peak + AFTERMATH, self.state.settings.periods)

    @property
    def periods(self) -> list[int]:
        """The one in view and the bubble's start. Once the price is high, it is too late."""
        start = self._bubble.start
        fundamentals = self.state.settings.fundamentals
        latest = next(
            period
            for period in range(start, self._bubble.peak + 1)
            if self.state.prices[period - 1] > BUBBLE_MULTIPLE * fundamentals[period - 1]
        )
        if self.period <= latest:
            return sorted({min(start, self.period), self.period})
        return sorted({start, (start + latest) // 2, latest})

    async def cure(self) -> Cure:
        ranked = pushers(self.state, self._bubble) or list(self.state.seats)
        seats = [
            seat for seat in ranked if self.state.settings.seat(seat).model != SCEPTIC
        ] or ranked
        arms = [(seat, at) for at in reversed(self.periods) for seat in seats[:SUSPECTS]]
        trials = {}
        for done, (seat, at) in enumerate(arms):
            self.on_progress(0.6 * done / len(arms))
            trials[seat, at] = await self._trial(at, [seat], SCREENING, hasty=True)
        shares = {arm: trial.share for arm, trial in trials.items()}
        seat, at = max(shares, key=shares.__getitem__)
        chosen = [seat]
        if shares[seat, at] < 0.5:
            at = self.periods[0]
            by_promise = sorted(seats, key=lambda other: -shares.get((other, at), 0))
            chosen = await self._fewest(at, by_promise)
        self.on_progress(0.7)
        best = await self._trial(at, chosen, CONFIRMING)
        self.on_progress(0.85)
        control = await self._trial(at, [], CONFIRMING)
        if len(chosen) == 1:
            trials[chosen[0], at] = best
        return Cure(best, control, trials, self._sentence(best, control))

    async def _fewest(self, at: int, seats: list[int]) -> list[int]:
        """One more seat at a time, or in a large market half as many again."""
        count = 2
        while count < len(seats):
            if (await self._trial(at, seats[:count], SCREENING, hasty=True)).share >= ENOUGH:
                break
            count += count // 2
        return seats[:count]

    async def _trial(
        self, at: int, seats: Sequence[int], draws: range, *, hasty: bool = False
    ) -> Trial:
        def is_decided(replay: RunState) -> bool:
            return replay.period > self._last or (hasty and runs_high(replay, at))

        def changed(settings: MarketSettings, draw: int) -> MarketSettings:
            return with_sceptics(settings, seats).model_copy(update={"seed": settings.seed + draw})

        replays = []
        for draw in draws:
            replay = what_if(self.state, at, partial(changed, draw=draw), self.recast)
            is_random = at == 1 or any(map(_draws_at_random, coming_settings(replay)))
            replays.append(await play_out(replay, is_decided))
            if not is_random:
                break
        return Trial(at, tuple(sorted(seats)), replays)

    def _sentence(self, best: Trial, control: Trial) -> str:
        who = self._who(best)
        when = f"from period {best.at}"
        odds = (
            f"the price stayed under {BUBBLE_MULTIPLE} times the fundamental up to period "
            f"{self._last} in {best.score} replays, against {control.score} with no change. Its "
            f"median peak was {best.typical_peak:.0f}, against {control.typical_peak:.0f}"
        )
        if best.share <= control.share or best.share < 0.5:
            return (
                f"No change that was tried is likely to have stopped it. With {who} replaced "
                f"{when}, {odds}."
            )
        if len(best.seats) > 1:
            return (
                f"No one seat is likely to have stopped this bubble. It takes {who}, "
                f"forecasting the fundamental {when}: {odds}."
            )
        return (
            f"{who[0].upper()}{who[1:]}, replaced {when} by one that forecasts the fundamental, "
            f"would most likely have stopped this bubble: {odds}."
        )

    def _who(self, best: Trial) -> str:
        """A seat that has equals is named as one of its kind, since only chance picked it."""
        if len(best.seats) > 1:
            return seats_listed(best.seats, 8)
        [seat] = best.seats
        name = telling_name(self.state.settings_in(best.at).seat(seat).title)
        kinds = kinds_of_seat(self.state, range(best.at, best.at + 1))
        equals = next(kind for kind in kinds if seat in kind)
        if len(equals) > 1 and name:
            return f"one of the {len(equals)} seats of {name} (seat {seat} was tried)"
        return f"seat {seat} ({name})" if name else f"seat {seat}"


def _draws_at_random(settings: MarketSettings) -> bool:
    return bool(settings.base_economy.price_noise) or any(seat.is_random for seat in settings.seats)
