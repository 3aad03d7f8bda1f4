"""What a market is expected to take, in time and money, before it starts."""

from collections import Counter
from collections.abc import Sequence

from backends.catalogue import resolve
from backends.remote.prices import tariff_for
from market.play.cost import Estimate, estimate
from market.play.file_size import (
    WORTH_A_WORD,
    expected_bytes,
    gigabytes,
    require_free_disk,
    require_within_limit,
)
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.study.cells import Cell
from market.study.folder import StudyFolder
from market.text import duration
from spirits_tui.runtime import preferences
from spirits_tui.runtime.local_estimates import cpu_seconds, memory_needed

GPU_GAIN = 15.0
API_SECONDS = 12.0
"""Both are guesses."""
MEASURED_DOUBT = 1.5
GUESSED_DOUBT = 3.0
RULE_SECONDS = 0.001


def _pace_key(settings: MarketSettings) -> str:
    return (
        f"pace of {settings.lineup}, {settings.layout}, "
        f"{'/'.join(sorted({seat.reasoning for seat in settings.model_seats.values()}))}"
    )


def note_pace(settings: MarketSettings, seconds_per_period: float | None) -> None:
    if seconds_per_period and settings.models and not settings.human_seat:
        preferences.remember(_pace_key(settings), seconds_per_period)


def pace(plan: Plan, gpu: bool) -> tuple[float, float]:
    """Seconds a period, and the factor by which that may be out."""
    settings = plan.settings
    if isinstance(known := preferences.recall().get(_pace_key(settings)), float):
        return known, 1.0
    seats = [(seat, resolve(seat.model)) for seat in settings.model_seats.values()]
    if not seats:
        return RULE_SECONDS, 1.0
    local = cpu_seconds(plan) / (GPU_GAIN if gpu else 1)
    if not all(entry.is_local for _, entry in seats):
        return max(local, API_SECONDS), GUESSED_DOUBT
    thinks = any(entry.thinks and seat.reasoning != "off" for seat, entry in seats)
    return local, GUESSED_DOUBT if gpu or thinks else MEASURED_DOUBT


def expected_time(
    work: Sequence[tuple[Plan, int]], gpu: bool = False, *, with_basis: bool = True
) -> str:
    """For so many periods of each market, one after another.

    The first local model takes a second to measure for.
    """
    if any(plan.settings.human_seat for plan, _ in work):
        return "as long as you take"
    total = 0.0
    doubt = 1.0
    for plan, periods in work:
        seconds, own_doubt = pace(plan, gpu)
        total += seconds * periods
        doubt = max(doubt, own_doubt)
    if doubt == 1:
        return f"about {duration(total)}" if total >= 10 else "seconds"
    basis = (
        "by this machine's speed" if doubt == MEASURED_DOUBT else "a guess until it has run here"
    )
    span = f"{duration(total / doubt)} to {duration(total * doubt)}"
    return f"{span} ({basis})" if with_basis else span


def expected_cost(plan: Plan, first_period: int = 1) -> Estimate:
    """Slow the first time that it meets a paid model."""
    tariffs = {number: tariff_for(seat) for number, seat in plan.settings.model_seats.items()}
    return estimate(plan.settings, plan.templates, tariffs, first_period)


def expected_memory(plan: Plan) -> str:
    """The exact check, from the files themselves, comes before period 1."""
    needed = memory_needed(plan)
    if not needed.total:
        return ""
    verdict = "fits the free RAM" if needed.fits else "does not fit the free RAM"
    if not needed.complete:
        return f"at least {needed.total:.1f} GB, which {verdict}; the cache is measured on loading"
    return f"{needed.total:.1f} GB with the cache, which {verdict}"


def study_estimates(study_folder: StudyFolder) -> dict[str, str]:
    """What the runs that are not finished will take. Calls count one attempt for each answer."""
    ahead = _runs_ahead(study_folder)
    work = [
        (cell.plan, runs * (cell.plan.settings.periods - at + 1))
        for (cell, at), runs in ahead.items()
    ]
    costs = [(expected_cost(cell.plan, at), runs) for (cell, at), runs in ahead.items()]
    low = sum(cost.low * runs for cost, runs in costs)
    high = sum(cost.high * runs for cost, runs in costs)
    calls = sum(periods * len(plan.settings.model_seats) for plan, periods in work)
    facts = {
        "runs": f"{ahead.total():,} to play, of {len(study_folder.slots):,}",
        "calls": f"{calls:,} to models" + (", and more if replies are rejected" if calls else ""),
        "cost": str(
            Estimate(low, high, max((cost.unpriced_seats for cost, _ in costs), default=0))
        ),
        "time": expected_time(work) + (", one run at a time" if calls else ""),
    }
    size = sum(file_size * runs for file_size, runs in _file_sizes(study_folder))
    if size >= WORTH_A_WORD:
        facts["disk"] = f"about {gigabytes(size)}"
    return facts


def require_room_for_study(study_folder: StudyFolder) -> None:
    """Raise `InputError` if a run would pass the limit, or all of them would fill the disk."""
    sizes = _file_sizes(study_folder)
    for file_size, _ in sizes:
        require_within_limit(file_size)
    require_free_disk(sum(file_size * runs for file_size, runs in sizes), study_folder.root)


def _runs_ahead(study_folder: StudyFolder) -> Counter[tuple[Cell, int]]:
    """How many unfinished runs there are, by cell and by the period that they play next."""
    return Counter(
        (slot.cell, len(slot.prices) + 1)
        for slot in study_folder.slots
        if slot.status != "finished"
    )


def _file_sizes(study_folder: StudyFolder) -> list[tuple[int, int]]:
    """The bytes that unfinished runs have yet to write, each with the number of such runs."""
    return [
        (expected_bytes(cell.plan.settings, cell.plan.templates, period), runs)
        for (cell, period), runs in _runs_ahead(study_folder).items()
    ]
