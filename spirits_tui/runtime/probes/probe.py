"""A probe that is ready to ask its questions: what they will cost, asking them, and the results."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from backends.pool import ModelPool
from backends.remote.prices import tariff_for
from market.errors import MarketStopped
from market.play.cost import dollars
from market.play.meter import Meter
from market.probes.interview import Interview, meter_for
from market.record.bill import Bill
from market.text import counted
from spirits_tui.runtime.consent import Consent
from spirits_tui.runtime.notices import about_reply
from spirits_tui.runtime.quote import Quote

if TYPE_CHECKING:
    from market.analysis.formats.table import Table

Conduct = Callable[[Interview, ModelPool, Meter], Awaitable[None]]
"""Calls `Interview.conduct`, and shows its progress in the caller's own way."""


@dataclass
class Probe:
    """The interviews of one command or API call, and how their replies become tables."""

    interviews: Sequence[Interview]
    tables: "Callable[[], dict[str, Table]]"
    """Makes the tables, by name. Call it after `ask`."""
    asks_first: bool = False
    """Whether naming a paid model is not enough to pay it, since it may read whole runs."""
    _agreed_budget: float | None = None

    @property
    def bill(self) -> Bill:
        """What this process's own calls have cost."""
        return sum((interview.bill for interview in self.interviews), Bill())

    def describe_pending(self) -> list[str]:
        """Return for each interview how many questions are left to ask, and their likely cost."""
        lines = []
        for interview in self.interviews:
            questions = counted(len(interview.pending), "question")
            line = f"{interview.seat.short_name}: {questions} to ask, of {len(interview.queries):,}"
            if interview.pending:
                line += f"; expected cost: {interview.estimate(tariff_for(interview.seat))}"
            lines.append(line)
        return lines

    def quote(self) -> Quote | None:
        """Return what the user has yet to agree to, if anything. A budget is itself agreement."""
        unfinished = self._unfinished()
        if not self.asks_first or not unfinished or unfinished[0].plan.settings.budget:
            return None

        names = []
        most_expected = 0.0
        # The meter starts a call only if the budget could pay for its longest possible reply.
        last_reservation = 0.0
        for interview in unfinished:
            name = interview.seat.short_name
            tariff = tariff_for(interview.seat)
            if tariff is None:
                return Quote(f"The price of {name} is unknown, so no budget can be kept.", None)
            if not tariff.is_free:
                names.append(name)
                most_expected += interview.estimate(tariff).high
                last_reservation = max(last_reservation, interview.dearest_call(tariff))
        if not names:
            return None

        total = meter_for(self.interviews).spent + most_expected + last_reservation
        budget = math.ceil(total * 100) / 100
        text = f"This pays for {' and '.join(names)}, within a budget of {dollars(budget)}."
        return Quote(text, budget)

    def accept(self, quote: Quote) -> None:
        self._agreed_budget = quote.budget

    async def ask(self, *, download: bool, conduct: Conduct) -> None:
        """Conduct the unfinished interviews one after another.

        With `download`, their models may be downloaded. So a model that only a run file names must
        be on disk, or have been agreed to, before it is given an interview.
        """
        unfinished = self._unfinished()
        if not unfinished:
            return
        # The meter is made from all the interviews, so that their earlier costs count too.
        meter = meter_for(self.interviews, self._agreed_budget)
        seats = [interview.seat for interview in unfinished]
        async with Consent.to_typed_seats(seats, download=download).give(ModelPool()) as pool:
            # A missing key for the last model should show before the first is paid for.
            pool.check(seats)
            for interview in unfinished:
                try:
                    await conduct(interview, pool, meter)
                except MarketStopped as error:
                    stop = MarketStopped(
                        f"{error} The replies so far are kept: the same command carries on."
                    )
                    stop.path = interview.journal.path
                    raise stop from error

    def notices(self) -> list[str]:
        """Return the distinct notices about the replies, such as that a setting was ignored."""
        notices = []
        for interview in self.interviews:
            for query in interview.queries:
                for exchange in interview.attempts(query):
                    notices += about_reply(interview.seat, exchange.reply)
        return list(dict.fromkeys(notices))

    def _unfinished(self) -> list[Interview]:
        return [interview for interview in self.interviews if interview.pending]
