"""The meter through which every paid call goes, in runs, forks, studies and probes alike.

What a call costs is known only when it ends. So before each call, and before each retry, the meter
sets aside the call's ceiling: what it would cost if its reply reached `max_tokens`. When the call
ends, its real cost takes the place of the ceiling. A call starts only if both of these hold:

1. Spent + set aside + an average call is within the budget. So a budget is seldom passed at all.
2. Spent + set aside + its own ceiling is at most 10% over it. So it is never passed by more.

A call that does not fit waits for those under way, which mostly cost far less than their ceilings.
If none is under way and it still does not fit, it is refused with `BudgetReached`.

For example, take a budget of $1.00, and six seats whose calls cost $0.01 with a ceiling of $0.30:

    spent    calls at once
    $0.00    3, since a fourth ceiling would make $1.20
    $0.45    2
    $0.75    1
    $0.85    none, since one long reply would make $1.15

A call whose cost is known only as a range, such as one that was cut off, counts at the top of it.

To put a new kind of call through the meter, make it with a `MeteredModel`.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from backends.protocol import Tariff
from market.errors import BudgetReached
from market.play.cost import describe_cost, dollars
from market.record.state import Bill
from market.text import counted

OVERDRAFT = 1.1
ROUNDING = 1e-9
"""Sums of floats are a little off: fifteen calls of a cent must fit a budget of $0.15."""


@dataclass(frozen=True, eq=False)
class Hold:
    """Money set aside for one call."""

    dollars: float
    tariff: Tariff


class Meter:
    def __init__(self, budget: Callable[[], float | None], earlier: Bill) -> None:
        """`budget` is asked each time, since a user can raise it. `earlier` counts against it."""
        self.bill = earlier
        self._budget = budget
        self._holds: set[Hold] = set()
        self._dearest_call: dict[Tariff, float] = defaultdict(float)
        self._largest_hold = 0.0
        self._refused_hold = 0.0
        self._queue = asyncio.Lock()
        self._call_ended = asyncio.Event()

    @property
    def budget(self) -> float | None:
        return self._budget()

    @property
    def spent(self) -> float:
        """The most that the calls so far can have cost.

        A call with no price on record, such as one made before its seat was given prices, counts
        as the dearest call that could be made now.
        """
        return self.bill.at_most + self.bill.unpriced_calls * self._largest_hold

    @property
    def left(self) -> float:
        """How much more can be spent before calls are refused."""
        budget = self.budget
        assert budget is not None
        return min(budget, OVERDRAFT * budget - self._largest_hold) - self.spent

    async def set_aside(self, ceiling: float, tariff: Tariff, on_wait: Callable[[], None]) -> Hold:
        """Wait until a call fits the budget. Raises `BudgetReached` if it never will."""
        # Calls go in the order in which they came, so cheap ones cannot keep a dear one waiting.
        if self._queue.locked():
            on_wait()
        async with self._queue:
            while True:
                # A server that has billed past a ceiling, ignoring `max_tokens`, may do so again.
                hold = Hold(max(ceiling, self._dearest_call[tariff]), tariff)
                self._largest_hold = max(self._largest_hold, hold.dollars)
                if self._fits(hold):
                    self._holds.add(hold)
                    return hold
                if not self._holds:
                    self._refused_hold = hold.dollars
                    raise self.refusal()
                on_wait()
                self._call_ended.clear()
                await self._call_ended.wait()

    def settle(self, hold: Hold, charge: Bill) -> None:
        """Count what a call cost in place of what was set aside for it."""
        self._holds.remove(hold)
        self.bill += charge
        self._dearest_call[hold.tariff] = max(self._dearest_call[hold.tariff], charge.dollars)
        self._call_ended.set()

    def refusal(self) -> BudgetReached:
        """Why a call was refused, with the bill as it stands now."""
        budget = self.budget
        assert budget is not None
        so_far = describe_cost(self.bill) or dollars(0)
        reason = f"{so_far} of the {dollars(budget)} budget is spent"
        if self.spent + self._average_call() > budget:
            reason += ", and the rest will not pay for another call"
        else:
            reason += (
                f", and the next call would cost {dollars(self._refused_hold)} if its reply "
                "reached max_tokens"
            )
        if in_doubt := self.bill.unpriced_calls + self.bill.uncounted_calls:
            reason += (
                f". The exact cost of {counted(in_doubt, 'call')} is unknown, so the most that "
                "is possible is counted"
            )
        return BudgetReached(f"{reason}. Carry on with a larger --budget.")

    def _fits(self, hold: Hold) -> bool:
        budget = self.budget
        if budget is None or not hold.dollars:
            return True
        committed = self.spent + sum(other.dollars for other in self._holds)
        likely_total = committed + min(self._average_call(), hold.dollars)
        worst_total = committed + hold.dollars
        return likely_total <= budget + ROUNDING and worst_total <= OVERDRAFT * budget + ROUNDING

    def _average_call(self) -> float:
        calls = self.bill.priced_calls + self.bill.uncounted_calls
        return self.bill.at_most / calls if calls else 0.0
