"""What a market is expected to take, in time and money, before it starts."""

import os
from collections import Counter
from collections.abc import Sequence

from backends.catalogue import resolve
from backends.local.fit import available_ram
from backends.remote.prices import tariff_for
from market.cost import Estimate, estimate
from market.plan import Plan
from market.settings import MarketSettings, SeatSettings
from market.study.ledger import Ledger
from market.text import duration
from spirits_tui import preferences

CORE_SECONDS_PER_GB = 14.0
"""One seat's compact period without reasoning, scaled from smollm2-135m. Everything else here is a guess."""
PAPER_LAYOUT, THINKING, GPU_GAIN, API_SECONDS, DOUBT = 6.0, 8.0, 25.0, 12.0, 3.0
RULE_SECONDS = 0.001


def _pace_key(settings: MarketSettings) -> str:
    return (
        f"pace of {settings.lineup}, {settings.layout}, {'/'.join(sorted({seat.reasoning for seat in settings.seats}))}"
    )


def note_pace(settings: MarketSettings, seconds_per_period: float | None) -> None:
    if seconds_per_period and settings.models and not settings.human_seat:
        preferences.remember(_pace_key(settings), seconds_per_period)


def _guess(seat: SeatSettings, layout: str, gpu: bool) -> float:
    entry = resolve(seat.model)
    if not entry.is_local:
        return API_SECONDS
    seconds = CORE_SECONDS_PER_GB * (entry.size_gb or 4) / (GPU_GAIN * 4 if gpu else min(os.cpu_count() or 2, 8))
    return seconds * ((PAPER_LAYOUT if layout == "paper" else 1) + THINKING * (seat.reasoning != "off"))


def expected_time(work: Sequence[tuple[MarketSettings, int]], gpu: bool = False) -> str:
    """For so many periods of each market, one after another."""
    total, guessed, known = 0.0, False, preferences.recall()
    for settings, periods in work:
        seats = [seat for seat in settings.seats if seat.kind == "model"]
        if not isinstance(pace := known.get(_pace_key(settings)), float):
            local = sum(_guess(seat, settings.layout, gpu) for seat in seats if resolve(seat.model).is_local)
            pace = max([RULE_SECONDS, local, *(_guess(seat, settings.layout, gpu) for seat in seats)])
            guessed |= bool(seats)
        total += pace * periods
    if any(settings.human_seat for settings, _ in work):
        return "as long as you take"
    if guessed:
        return f"{duration(total / DOUBT)} to {duration(total * DOUBT)} (a guess until it has run here)"
    return f"about {duration(total)}" if total >= 10 else "seconds"


def expected_cost(plan: Plan, first_period: int = 1) -> Estimate:
    """Slow the first time that it meets a paid model."""
    seats = {number: seat for number, seat in enumerate(plan.settings.seats, 1) if seat.kind == "model"}
    tariffs = {number: tariff_for(seat) for number, seat in seats.items()}
    return estimate(plan.settings, plan.templates, tariffs, first_period)


def memory_outlook(settings: MarketSettings) -> str:
    """By the weights alone. The exact check, with the context, comes before period 1."""
    gigabytes = sum(entry.size_gb or 0 for entry in map(resolve, settings.models) if entry.is_local)
    verdict = "fit in the free RAM" if gigabytes * 1e9 < available_ram() else "do not fit in the free RAM at once"
    return f"{gigabytes:g} GB of models {verdict}" if gigabytes else ""


def study_outlook(ledger: Ledger) -> dict[str, str]:
    """What the runs that are not finished will take. Calls count one attempt for each answer."""
    ahead = Counter((slot.cell, len(slot.prices) + 1) for slot in ledger.slots if slot.status != "finished")
    work = [(cell.plan.settings, runs * (cell.plan.settings.periods - at + 1)) for (cell, at), runs in ahead.items()]
    costs = [(expected_cost(cell.plan, at), runs) for (cell, at), runs in ahead.items()]
    low, high = sum(cost.low * runs for cost, runs in costs), sum(cost.high * runs for cost, runs in costs)
    calls = sum(periods * sum(seat.kind == "model" for seat in settings.seats) for settings, periods in work)
    return {
        "runs": f"{ahead.total():,} to play, of {len(ledger.slots):,}",
        "calls": f"{calls:,} to models" + ", and more if replies are rejected" * bool(calls),
        "cost": str(Estimate(low, high, max((cost.unpriced_seats for cost, _ in costs), default=0))),
        "time": expected_time(work) + ", one run at a time" * bool(calls),
    }
