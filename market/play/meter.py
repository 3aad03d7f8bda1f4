"""The meter that keeps paid calls within a budget, in runs, forks, studies and probes alike.

What a call costs is known only when it ends, and many calls run at once. So the meter works like a
card payment at a fuel pump. Before each call, and before each retry, it reserves the call's maximum
cost: what it would cost if its reply reached `max_tokens`. When the call ends, the reservation is
dropped and the real cost is charged. A call starts only if both of these hold:

1. spent + reserved + an average call <= budget, so that the budget is seldom passed at all
2. spent + reserved + this call's maximum <= 1.1 * budget, so that it is never passed by over 10%

A call that does not fit waits for those under way, which mostly cost far less than they reserved.
If none is under way and it still does not fit, it is refused with `BudgetReached`.

For example, take a budget of $1.00, and six seats whose calls cost $0.01 but could cost $0.30.
With $0.45 spent, all six are asked at once:

    step                   spent    reserved    rule 2 for the next call
    seat 1 asks            $0.45    $0.00       0.45 + 0.00 + 0.30 = 0.75, so it starts
    seat 2 asks            $0.45    $0.30       0.45 + 0.30 + 0.30 = 1.05, so it starts
    seat 3 asks            $0.45    $0.60       0.45 + 0.60 + 0.30 = 1.35, so seats 3 to 6 wait
    seat 1's call ends     $0.46    $0.30       0.46 + 0.30 + 0.30 = 1.06, so seat 3 starts

Fewer calls run at once as the money runs down. Past $0.80 none can start, since one long reply
would then pass $1.10, and the run stops with about $0.19 unspent.

A call whose cost is known only as a range, such as one that was cut off, counts at the top of it.

The rest of the budget's machinery:

    metered.py         wraps a model so that its calls reserve and settle. Use it for any new call
    charges.py         works out a call's maximum cost, and the range for one without token counts
    open_calls.py      notes the calls under way on disk, so that a crash does not hide them
    study/shares.py    decides which of a study's runs get the money first
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from backends.protocol import Tariff
from market.errors import BudgetReached
from market.play.cost import describe_cost, dollars
from market.record.bill import Bill
from market.text import counted

HARD_LIMIT_FACTOR = 1.1
"""Spending never passes this multiple of the budget."""
ROUNDING_TOLERANCE = 1e-9
"""Sums of floats are a little off, and fifteen calls of a cent must fit a budget of $0.15."""


# Compared by identity, since two calls may well reserve the same amount.
@dataclass(frozen=True, eq=False)
class Reservation:
    """Money that is held back for one call under way."""

    dollars: float
    tariff: Tariff


class Meter:
    """Counts what calls cost, and makes a call wait or fail if the budget cannot cover it."""

    def __init__(self, budget: Callable[[], float | None], earlier: Bill) -> None:
        """Start with `earlier` already spent.

        `budget` is a function because the user can change it in mid-run. `None` means no limit.
        """
        self.bill = earlier
        self._budget = budget
        self._reservations: set[Reservation] = set()
        self._highest_charge: dict[Tariff, float] = defaultdict(float)
        self._largest_reservation = 0.0
        self._last_refused_amount = 0.0
        self._queue = asyncio.Lock()
        self._call_ended = asyncio.Event()

    @property
    def budget(self) -> float | None:
        return self._budget()

    @property
    def spent(self) -> float:
        """The most that the finished calls can have cost.

        A call with no price on record, such as one made before its seat was given prices, counts
        as the largest reservation that any call has asked for.
        """
        return self.bill.at_most + self.bill.unpriced_calls * self._largest_reservation

    @property
    def left(self) -> float:
        """How much more can be spent before calls are refused. There must be a budget."""
        budget = self.budget
        assert budget is not None
        # By rule 2, calls stop once the largest reservation no longer fits under the hard limit.
        usable_budget = min(budget, HARD_LIMIT_FACTOR * budget - self._largest_reservation)
        return usable_budget - self.spent

    async def reserve(
        self, max_cost: float, tariff: Tariff, on_wait: Callable[[], None]
    ) -> Reservation:
        """Wait until a call fits the budget, and reserve its cost. `settle` must follow.

        `on_wait` is called whenever the call has to wait. Raises `BudgetReached` if it cannot fit.
        """
        # The lock serves calls in order of arrival, so cheap ones cannot starve a costly one.
        if self._queue.locked():
            on_wait()
        async with self._queue:
            while True:
                # A server that ignored `max_tokens` and billed past a maximum may do so again.
                amount = max(max_cost, self._highest_charge[tariff])
                self._largest_reservation = max(self._largest_reservation, amount)
                if self._fits(amount):
                    reservation = Reservation(amount, tariff)
                    self._reservations.add(reservation)
                    return reservation
                if not self._reservations:  # no call will end and free some money
                    self._last_refused_amount = amount
                    raise self.refusal()
                on_wait()
                self._call_ended.clear()
                await self._call_ended.wait()

    def settle(self, reservation: Reservation, charge: Bill) -> None:
        """Replace a call's reservation by what it really cost, and wake the next waiting call."""
        self._reservations.remove(reservation)
        self.bill += charge
        tariff = reservation.tariff
        self._highest_charge[tariff] = max(self._highest_charge[tariff], charge.dollars)
        self._call_ended.set()

    def refusal(self) -> BudgetReached:
        """Return the error that says why a call was refused, with the bill as it stands now."""
        budget = self.budget
        assert budget is not None
        spent_in_words = describe_cost(self.bill) or dollars(0)
        reason = f"{spent_in_words} of the {dollars(budget)} budget is spent"
        if self.spent + self._average_call_cost() > budget:  # rule 1
            reason += ", and the rest will not pay for another call"
        else:  # rule 2
            reason += (
                f", and the next call would cost {dollars(self._last_refused_amount)} if its reply "
                "reached max_tokens"
            )
        inexact_calls = self.bill.unpriced_calls + self.bill.ranged_calls
        if inexact_calls:
            reason += (
                f". The exact cost of {counted(inexact_calls, 'call')} is unknown, so the highest "
                "possible cost is counted"
            )
        return BudgetReached(f"{reason}. Carry on with a larger --budget.")

    def _fits(self, amount: float) -> bool:
        """Return whether a call that reserves `amount` passes both rules at the top of the file."""
        budget = self.budget
        if budget is None or not amount:
            return True
        committed = self.spent + sum(reservation.dollars for reservation in self._reservations)
        # A cheap model's call cannot cost the average of all models if its maximum is lower.
        likely_total = committed + min(self._average_call_cost(), amount)
        worst_total = committed + amount
        return (
            likely_total <= budget + ROUNDING_TOLERANCE
            and worst_total <= HARD_LIMIT_FACTOR * budget + ROUNDING_TOLERANCE
        )

    def _average_call_cost(self) -> float:
        paid_calls = self.bill.priced_calls + self.bill.ranged_calls
        return self.bill.at_most / paid_calls if paid_calls else 0.0
