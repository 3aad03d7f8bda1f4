"""Which of a study's runs get its budget, so that the money ends in finished runs.

The meter keeps the budget. Left to itself, it would spread $10 over fifty runs at once and finish
none. So each open run claims what its remaining periods are likely to cost, and older claims come
first. With $10 left and runs of $4, two runs open, and a third only once those have finished.

These are guesses, and they only decide who waits. They never stop a run, nor let a call through.
"""

import asyncio
import math

from market.play.cost import USUAL, Tariffs, call_cost
from market.play.meter import Meter
from market.play.run import Run
from market.record.state import Bill, RunState
from market.study.cells import Cell
from market.study.folder import Slot, StudyFolder

RECENT_PERIODS = 3
MARGIN = 1.1
UNKNOWN = math.inf
"""The cost of a run in a group that has not played a period yet."""


class Shares:
    def __init__(self, study_folder: StudyFolder, meter: Meter) -> None:
        self._meter = meter
        self._claims: dict[Slot, float] = {}
        """What the rest of each open run is likely to cost, oldest run first."""
        self._period_costs = {
            slot.cell: slot.bill.at_most / slot.cell.periods_to_play
            for slot in study_folder.slots
            if slot.status == "finished"
        }
        self._claims_changed = asyncio.Event()

    def admit(self, slot: Slot) -> bool:
        """Open a run if it can be finished along with the open ones, or if it is the only one."""
        cost = self._expected_cost(slot.cell, slot.periods_left)
        if cost and not self._can_spare(cost, claimed=sum(self._claims.values())):
            return False
        self._claims[slot] = cost
        return True

    def release(self, slot: Slot) -> None:
        self._claims.pop(slot, None)
        self._claims_changed.set()

    def learn(self, slot: Slot, run: Run) -> None:
        """After a period, work out anew what the rest of this run costs, and so its group's."""
        rest = _cost_of_the_rest(run.state, run.tariffs)
        self._claims[slot] = rest
        self._period_costs[slot.cell] = (slot.bill.at_most + rest) / slot.cell.periods_to_play
        self._claims_changed.set()

    async def wait_for_older_runs(self, slot: Slot, run: Run) -> None:
        """Wait while this run's next period would take money that older runs are likely to need."""
        cost = _cost_of_next_period(run.state, run.tariffs)
        while cost and not self._can_spare(cost, claimed=self._claims_older_than(slot)):
            self._claims_changed.clear()
            await self._claims_changed.wait()

    def _expected_cost(self, cell: Cell, periods: int) -> float:
        if not cell.plan.settings.models:
            return 0.0
        return self._period_costs.get(cell, UNKNOWN) * periods

    def _claims_older_than(self, slot: Slot) -> float:
        position = list(self._claims).index(slot)
        return sum(list(self._claims.values())[:position])

    def _can_spare(self, cost: float, claimed: float) -> bool:
        """Whether `cost` can be paid, and the claims of other runs as well."""
        if not claimed:
            return True  # there is no run to wait for
        if claimed == UNKNOWN:
            return False
        if cost == UNKNOWN:
            cost = claimed  # guess that the new group's run is as dear as all the open ones
        return claimed + cost <= self._meter.left


def _cost_of_next_period(state: RunState, tariffs: Tariffs) -> float:
    """A little more than each seat's dearest recent period. A new seat is taken to be usual."""
    total = 0.0
    for number in state.unanswered:
        tariff = tariffs.get(number)
        if tariff is None or tariff.is_free:
            continue
        dearest = max(_recent_costs(state, number), default=0.0)
        if dearest:
            total += MARGIN * dearest
        else:
            templates = state.header.templates
            total += call_cost(state.settings, templates, number, tariff, state.period, USUAL)
    return total


def _recent_costs(state: RunState, number: int) -> list[float]:
    """What a seat's last few periods cost, leaving out those that another model played."""
    seat = state.seats[number]
    costs = []
    for period in range(max(1, state.period - RECENT_PERIODS), state.period):
        if seat.answers[period - 1].model == state.settings.seat(number).model:
            replies = [attempt.reply for attempt in seat.attempts.get(period, ())]
            costs.append(sum(Bill.of(reply).at_most for reply in replies))
    return costs


def _cost_of_the_rest(state: RunState, tariffs: Tariffs) -> float:
    """Each period left costs as much as the next, plus what the prompts will have grown by."""
    if state.finished:
        return 0.0
    settings = state.settings
    templates = state.header.templates
    middle = (state.period + settings.periods + 1) // 2
    growth = 0.0
    for number, tariff in tariffs.items():
        if tariff and tariff.input:
            growth += call_cost(settings, templates, number, tariff, middle, USUAL)
            growth -= call_cost(settings, templates, number, tariff, state.period, USUAL)
    periods_left = settings.periods - len(state.prices)
    return periods_left * (_cost_of_next_period(state, tariffs) + growth)
