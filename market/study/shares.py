"""Decides which of a study's runs get its budget, so that the money ends up in finished runs.

The meter keeps the budget, but treats all calls alike. Left to itself, it would spread $10 over
fifty runs at once and finish none. So each open run claims what its remaining periods are likely to
cost. A new run opens only if it fits beside all claims, and an open run plays its next period only
if that fits beside the claims of older runs.

For example, take runs that turn out to cost $4, and for simplicity $10 left at every step:

    step                          claims            what follows
    run A opens                   A unknown         B waits, since nobody knows what a run costs
    A plays its first period      A $4              B opens, as 4 + 4 <= 10
    B opens                       A $4, B $4        C waits, as 8 + 4 > 10
    A's replies grow very long    A $9.95, B $4     B waits too, if its next period costs over $0.05
    A ends                        B $4              B goes on, for as long as the meter allows

Claims are guesses, and they only decide who waits. They never stop a run, nor let a call through.
"""

import asyncio
import math

from market.play.cost import USUAL, Tariffs, call_cost, middle_period
from market.play.meter import Meter
from market.play.run import Run
from market.record.bill import Bill
from market.record.state import RunState
from market.study.definition import Cell
from market.study.folder import Slot, StudyFolder

RECENT_PERIODS = 3
SAFETY_FACTOR = 1.1
"""A seat's next period is expected to cost this many times its costliest recent one."""
UNKNOWN_COST = math.inf
"""The cost of a run in a cell that has not played a period yet."""


class BudgetShares:
    """Keeps the claims of a study's open runs on what is left of its budget."""

    def __init__(self, study_folder: StudyFolder, meter: Meter) -> None:
        self._meter = meter
        self._claims: dict[Slot, float] = {}
        """What the rest of each open run is likely to cost, oldest run first."""
        self._claims_changed = asyncio.Event()
        self._cost_per_period: dict[Cell, float] = {}
        for slot in study_folder.slots:
            if slot.status == "finished":
                self._cost_per_period[slot.cell] = slot.bill.at_most / slot.cell.periods_to_play

    def admit(self, slot: Slot) -> bool:
        """Give a run its claim if it can be finished along with the open ones. Return whether so.

        A free run is always admitted, and so is any run while no other claims anything.
        """
        cost = self._expected_cost(slot.cell, slot.periods_left)
        if cost and not self._fits_beside(cost, claimed=sum(self._claims.values())):
            return False
        self._claims[slot] = cost
        return True

    def release(self, slot: Slot) -> None:
        """Drop the claim of a run that has ended."""
        self._claims.pop(slot, None)
        self._claims_changed.set()

    def update_claim(self, slot: Slot, run: Run) -> None:
        """After a period, estimate anew the rest of this run, and so a period of its cell."""
        remaining_cost = _cost_of_remaining_periods(run.state, run.tariffs)
        self._claims[slot] = remaining_cost
        whole_run_cost = slot.bill.at_most + remaining_cost
        self._cost_per_period[slot.cell] = whole_run_cost / slot.cell.periods_to_play
        self._claims_changed.set()

    async def wait_for_older_runs(self, slot: Slot, run: Run) -> None:
        """Wait while this run's next period would take money that older runs are likely to need."""
        cost = _cost_of_next_period(run.state, run.tariffs)
        while cost and not self._fits_beside(cost, claimed=self._claimed_by_older_runs(slot)):
            self._claims_changed.clear()
            await self._claims_changed.wait()

    def _expected_cost(self, cell: Cell, periods: int) -> float:
        if not cell.plan.settings.models:
            return 0.0
        return self._cost_per_period.get(cell, UNKNOWN_COST) * periods

    def _claimed_by_older_runs(self, slot: Slot) -> float:
        position = list(self._claims).index(slot)
        return sum(list(self._claims.values())[:position])

    def _fits_beside(self, cost: float, claimed: float) -> bool:
        """Return whether the budget covers `cost` as well as what other runs have `claimed`."""
        if not claimed:
            return True  # there is no run to wait for, so only the meter can refuse
        if claimed == UNKNOWN_COST:
            return False
        if cost == UNKNOWN_COST:
            cost = claimed  # guess that a run of the new cell costs as much as all the open ones
        return claimed + cost <= self._meter.left


def _cost_of_next_period(state: RunState, tariffs: Tariffs) -> float:
    """Estimate what the answers that the current period still lacks will cost."""
    total = 0.0
    for number in state.unanswered:
        tariff = tariffs.get(number)
        if tariff is None or tariff.is_free:
            continue
        highest_recent_cost = max(_recent_costs(state, number), default=0.0)
        if highest_recent_cost:
            total += SAFETY_FACTOR * highest_recent_cost
        else:  # the seat's model has no past to go by
            templates = state.header.templates
            total += call_cost(state.settings, templates, number, tariff, state.period, USUAL)
    return total


def _recent_costs(state: RunState, number: int) -> list[float]:
    """Return what a seat's last few periods cost, leaving out those that another model played."""
    seat = state.seats[number]
    costs = []
    for period in range(max(1, state.period - RECENT_PERIODS), state.period):
        if seat.answers[period - 1].model == state.settings.seat(number).model:
            replies = [entry.reply for entry in seat.replies_in(period)]
            costs.append(sum(Bill.of(reply).at_most for reply in replies))
    return costs


def _cost_of_remaining_periods(state: RunState, tariffs: Tariffs) -> float:
    """Estimate the rest of a run: each period as the next one, plus the growth of the prompts."""
    if state.finished:
        return 0.0
    settings = state.settings
    templates = state.header.templates
    typical_period = middle_period(state.period, settings.periods)
    growth_cost = 0.0
    for number, tariff in tariffs.items():
        if tariff and tariff.input:
            growth_cost += call_cost(settings, templates, number, tariff, typical_period, USUAL)
            growth_cost -= call_cost(settings, templates, number, tariff, state.period, USUAL)
    periods_left = settings.periods - len(state.prices)
    return periods_left * (_cost_of_next_period(state, tariffs) + growth_cost)
