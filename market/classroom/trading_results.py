"""The debrief of a class that trades: who ended richest, and how far prices were from value.

This module loads numpy and scipy, so import it only once a debrief is wanted.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from statistics import fmean
from typing import NamedTuple

from market.analysis.groups.group import Group
from market.analysis.measures.bias import BiasTest
from market.analysis.measures.series import Series
from market.classroom.revealed import revealed_seats, seat_kind
from market.classroom.roster import Participant
from market.classroom.trading_wealth import Stint, final_wealth, gain_of, stints_of, wealth_of_seat
from market.classroom.views import Comparison, RevealedSeat, SeatKind, Standing, TradeSummary
from market.games.trading.orders import shares_traded
from market.record.state import RunState
from market.text import counted


class _Trader(NamedTuple):
    """Whoever has a row of the leaderboard."""

    name: str
    kind: SeatKind
    group: int
    wealth: float
    gain: float
    person: Participant | None = None


class TradingResults:
    """Groups may be unfinished, but must play no more. Each part is computed once."""

    def __init__(self, states: Mapping[int, RunState], people: Sequence[Participant]) -> None:
        self._states = dict(states)
        self._played = {group: state for group, state in sorted(states.items()) if state.trades}
        self._people = list(people)
        self._seats: dict[int, list[RevealedSeat]] = {}

    def seats(self, group: int) -> list[RevealedSeat]:
        if group not in self._seats:
            state = self._states[group]
            self._seats[group] = revealed_seats(state, partial(wealth_of_seat, state))
        return self._seats[group]

    # One person

    def rank_of(self, person: Participant) -> int | None:
        return self._ranks.get(person)

    def rule_of(self, person: Participant) -> None:
        return None

    def trades_of(self, person: Participant) -> TradeSummary | None:
        stints = stints_of(person, self._states.get)
        if not stints:
            return None
        bought = sold = 0
        for stint in stints:
            seat = stint.state.seats[stint.seat]
            for index in range(stint.periods_before, stint.last_period):
                traded = shares_traded(seat.answers[index].orders, seat.trades[index].fills)
                bought += traded.bought
                sold += traded.sold
        return TradeSummary(bought=bought, sold=sold, gain=gain_of(stints))

    # The leaderboard

    @cached_property
    def leaderboard(self) -> list[Standing]:
        return [standing for _, standing in self._standings]

    @cached_property
    def _ranks(self) -> dict[Participant, int]:
        return {trader.person: row.rank for trader, row in self._standings if trader.person}

    @cached_property
    def _standings(self) -> list[tuple[_Trader, Standing]]:
        richest_first = sorted(self._traders(), key=lambda trader: -trader.wealth)
        standings = []
        rank_by_wealth: dict[float, int] = {}
        for place, trader in enumerate(richest_first, 1):
            standing = Standing(
                rank=rank_by_wealth.setdefault(trader.wealth, place),
                name=trader.name,
                kind=trader.kind,
                group=trader.group,
                points=trader.wealth,
                rule_kind=None,
                gain=trader.gain,
            )
            standings.append((trader, standing))
        return standings

    def _traders(self) -> list[_Trader]:
        traders = []
        for person in self._people:
            stints = stints_of(person, self._states.get)
            if stints:
                traders.append(_trader(person.name, "person", stints, person))
        for group, state in self._played.items():
            played = len(state.trades)
            for seat in state.seats:
                for span in state.spans(seat):
                    if span.occupant.is_person:
                        continue
                    # One that was replaced holds from then on, as a person who left does.
                    first, last = span.periods[0], min(span.periods[-1], played)
                    stint = Stint(group, state, seat, first - 1, last)
                    kind = seat_kind(span.occupant.model)
                    traders.append(_trader(span.occupant.title, kind, [stint]))
        return traders

    # The markets

    @cached_property
    def comparison(self) -> list[Comparison]:
        """The class, and then each of several groups. The paper's markets did not trade."""
        series_by_group = {group: Series.of(state) for group, state in self._played.items()}
        if not series_by_group:
            return []
        rows = [_measured_row("This class", list(series_by_group.values()), is_class=True)]
        if len(series_by_group) > 1:
            for group, series in series_by_group.items():
                rows.append(_measured_row(f"Group {group}", [series], is_class=False))
        return rows


def _trader(
    name: str, kind: SeatKind, stints: list[Stint], person: Participant | None = None
) -> _Trader:
    return _Trader(name, kind, stints[-1].group, final_wealth(stints), gain_of(stints), person)


def _measured_row(name: str, runs: list[Series], is_class: bool) -> Comparison:
    """Return the means over these runs, each taken over the periods that it has."""
    pooled = Group(name, BiasTest(), includes_unfinished=True, runs=runs)
    # Turnover grows with the number of periods, so the row says how many there were.
    lengths = sorted({series.prices.size for series in runs})
    extent = counted(lengths[-1], "period")
    if len(lengths) > 1:
        extent = f"{lengths[0]} to {extent}"
    return Comparison(
        name=f"{name} ({extent})",
        source="class" if is_class else "group",
        rd=pooled.readings("rd").mean,
        rdmax=pooled.readings("rdmax").mean,
        bubble=None,
        rad=pooled.readings("rad").mean,
        turnover=fmean(series.trading.turnover() for series in runs if series.trading),
    )
