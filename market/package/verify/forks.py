"""Checks that the periods which a fork inherits are its parent's."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from market.errors import InputError
from market.package.manifest import PackedRun
from market.package.verify.findings import Difference, Differs, Verification, excerpts
from market.package.verify.same_values import first_mismatch
from market.record.runfile import read_run
from market.record.state import RunState

PARENTS_KEPT = 4
"""A study's forks come one after another, so few parents need to stay in memory."""


class ForkCheck:
    def __init__(self, folder: Path, runs: Sequence[PackedRun], result: Verification) -> None:
        self._folder = folder
        self._result = result
        self._runs_by_id: dict[str, list[PackedRun]] = defaultdict(list)
        for run in runs:
            self._runs_by_id[run.id].append(run)
        self._read = lru_cache(PARENTS_KEPT)(self._read_unless_damaged)

    def check(self, fork: RunState, packed: PackedRun) -> None:
        """Raise `Differs` unless the run is no fork, or agrees with its parent."""
        link = fork.header.parent
        if link is None:
            return
        inherited_count = max(link.period - 1, 0)
        if len(fork.prices) < inherited_count:
            what = "the fork lacks some of the periods that it inherits"
            raise Differs(Difference(packed.file, what, run=fork.id))
        mismatch = first_mismatch(link.prices[:inherited_count], fork.prices[:inherited_count])
        if mismatch:
            what = "the fork's first prices are not those that its header gives for its parent"
            values = excerpts(mismatch.expected, mismatch.found)
            raise Differs(Difference(packed.file, what, *values, run=fork.id))

        differences = []
        kind = "periods that forks inherit, against their parents"
        for candidate in self._runs_by_id.get(link.id, ()):
            parent = self._read(candidate.file) if candidate != packed else None
            if parent and _may_be_the_parent(parent, fork):
                differences.append(_first_difference(fork, packed, parent, candidate))
                if differences[-1] is None and not _lost_the_same(packed, candidate):
                    self._result.unchecked["forks' inherited texts, which lost other words"] += 1
        if not differences:
            kind = "periods that forks inherit from a run that is not in the package"
            self._result.unchecked[kind] += inherited_count
        elif None in differences:
            self._result.checked[kind] += inherited_count
        else:
            assert differences[0]
            raise Differs(differences[0])

    def _read_unless_damaged(self, file: str) -> RunState | None:
        try:
            return read_run(self._folder / file)
        except InputError:
            return None  # its own check will fail, and say why


def _may_be_the_parent(run: RunState, fork: RunState) -> bool:
    """Return whether a run with the parent's id is more than a namesake from another study."""
    link = fork.header.parent
    assert link
    has_its_prices = bool(link.prices) and tuple(run.prices[: len(link.prices)]) == link.prices
    return has_its_prices or run.header.settings == fork.header.settings


def _lost_the_same(fork: PackedRun, parent: PackedRun) -> bool:
    """Return whether their texts can be compared. Some words are removed only from some runs."""
    return {"name", "quotation"}.isdisjoint(set(fork.removed) ^ set(parent.removed))


def _first_difference(
    fork: RunState, packed: PackedRun, parent: RunState, packed_parent: PackedRun
) -> Difference | None:
    file, parent_file = packed.file, packed_parent.file
    with_texts = _lost_the_same(packed, packed_parent)
    link = fork.header.parent
    assert link

    def compare(what: str, expected: object, found: object, **place: Any) -> Difference | None:
        mismatch = first_mismatch(expected, found)
        if mismatch is None:
            return None
        detail = f" ({mismatch.place})" if mismatch.path else ""
        sentence = f"{what} is not as in its parent, {parent_file}{detail}"
        values = excerpts(mismatch.expected, mismatch.found)
        return Difference(file, sentence, *values, run=fork.id, **place)

    if len(parent.prices) < link.period - 1 or len(parent.seats) != len(fork.seats):
        return Difference(file, f"it inherits more than {parent_file} has", run=fork.id)

    for period in range(1, link.period):
        for seat in fork.seats:
            # A fork of outside data, or of a run in memory, keeps no replies.
            with_replies = with_texts and bool(fork.seats[seat].attempts.get(period))
            turns = (_turn(run, seat, period, with_replies) for run in (parent, fork))
            difference = compare("the fork's answer", *turns, period=period, seat=seat)
            if difference:
                return difference
        prices = parent.prices[period - 1], fork.prices[period - 1]
        difference = compare("the fork's price", *prices, period=period)
        if difference:
            return difference

    # The parent may have played on since the fork was made.
    kept = {"prices": link.prices, "earnings": link.earnings, "quotes": link.quotes}
    actual_earnings = []
    for seat_state, earnings in zip(parent.seats.values(), link.earnings, strict=False):
        actual_earnings.append(seat_state.earnings[: len(earnings)])
    actual = {"prices": parent.prices[: len(link.prices)], "earnings": actual_earnings}
    trades = parent.trades[: len(link.prices)]
    actual["quotes"] = [period for period, trade in enumerate(trades, 1) if trade.is_quote]
    return compare("what the header keeps for comparison", actual, kept, line=1)


def _turn(run: RunState, number: int, period: int, with_replies: bool) -> dict[str, Any]:
    """Return what a seat did in a period."""
    seat = run.seats[number]
    answer = seat.answers[period - 1]
    turn: dict[str, Any] = {
        "forecast": [None if math.isnan(value) else value for value in answer.forecasts],
        "orders": [order.model_dump() for order in answer.orders],
        "trade": seat.trades[period - 1]._asdict() if seat.trades else None,
        "mark": answer.mark,
    }
    if with_replies:
        turn["reply"] = [reply.model_dump() for reply in seat.replies_in(period)]
    return turn
