"""Estimates the time, money, memory and disk that a market or a study will take."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from backends.catalogue import resolve
from backends.model_spec import ServiceTier
from backends.remote.prices import tariff_for, uses_flex
from market.play.cost import CostEstimate, estimate_cost
from market.play.file_size import (
    LARGE_FILE_BYTES,
    expected_bytes,
    gigabytes,
    require_free_disk,
    require_within_limit,
)
from market.prompts.tool_turns import MAX_CALLS
from market.seats.kinds.standin import StandInSettings
from market.settings.market import MarketSettings
from market.settings.plan import Plan
from market.study.definition import Cell
from market.study.folder import StudyFolder
from market.text import duration
from spirits_tui.runtime import preferences
from spirits_tui.runtime.local_estimates import cpu_seconds, memory_needed

GPU_SPEED_UP = 15.0
"""A guess at how many times faster a local model is on a GPU than on this machine's CPU."""
API_SECONDS_PER_PERIOD = 12.0
"""A guess at the length of a period with API seats, which are all asked at once."""
FLEX_SECONDS_PER_PERIOD = 180.0
"""The same with a seat in the flex tier, whose calls may each wait for minutes."""
RULE_SECONDS_PER_PERIOD = 0.001
STAND_IN_SECONDS_PER_FORECAST = 0.001
"""A stand-in searches its record for each forecast, so it is slower than a rule."""

# The factor by which a time may be too high or too low, for each source of an estimate.
NO_UNCERTAINTY = 1.0
CPU_BENCHMARK_UNCERTAINTY = 1.5
GUESS_UNCERTAINTY = 3.0

SHORTEST_STATED_SECONDS = 10
"""A time that is known to be shorter than this is given as just "seconds"."""


class Pace(NamedTuple):
    """How long a period is expected to take."""

    seconds: float
    uncertainty: float
    """The true time should lie between `seconds` divided by this and multiplied by it."""


def _pace_key(settings: MarketSettings) -> str:
    """Return the key under which the measured pace of such a market is kept in the preferences."""
    reasoning_levels = sorted({seat.reasoning for seat in settings.model_seats.values()})
    key = f"pace of {settings.lineup}, {settings.layout}, {'/'.join(reasoning_levels)}"
    return f"{key}, flex" if _has_flex_seat(settings) else key


def _has_flex_seat(settings: MarketSettings) -> bool:
    return any(uses_flex(seat) for seat in settings.model_seats.values())


def remember_pace(settings: MarketSettings, seconds_per_period: float | None) -> None:
    """Remember how fast a market of models ran here, to estimate the next one like it."""
    # With a person in a seat, the time says more about the person than about the models.
    if seconds_per_period and settings.models and not settings.human_seats:
        preferences.remember(_pace_key(settings), seconds_per_period)


def expected_pace(plan: Plan, gpu: bool) -> Pace:
    """Return the pace that such a market had here before, or else an estimate of it."""
    settings = plan.settings
    measured_seconds = preferences.recall().get(_pace_key(settings))
    if isinstance(measured_seconds, float):
        return Pace(measured_seconds, NO_UNCERTAINTY)
    seats = settings.model_seats.values()
    if not seats:
        stand_in_count = sum(isinstance(seat, StandInSettings) for seat in settings.seats)
        seconds = RULE_SECONDS_PER_PERIOD + stand_in_count * STAND_IN_SECONDS_PER_FORECAST
        return Pace(seconds, NO_UNCERTAINTY)

    local_seconds = cpu_seconds(plan)
    if gpu:
        local_seconds /= GPU_SPEED_UP
    if not all(resolve(seat.model).is_local for seat in seats):
        # API seats answer while the local models work, so the slower of the two sets the pace.
        api_seconds = (
            FLEX_SECONDS_PER_PERIOD if _has_flex_seat(settings) else API_SECONDS_PER_PERIOD
        )
        return Pace(max(local_seconds, api_seconds), GUESS_UNCERTAINTY)

    # The benchmark says nothing about a GPU, nor about how long a model will choose to think.
    any_seat_thinks = any(resolve(seat.model).thinks and seat.reasoning != "off" for seat in seats)
    if gpu or any_seat_thinks:
        return Pace(local_seconds, GUESS_UNCERTAINTY)
    return Pace(local_seconds, CPU_BENCHMARK_UNCERTAINTY)


def expected_time(
    work: Sequence[tuple[Plan, int]], gpu: bool = False, *, with_basis: bool = True
) -> str:
    """Return in words how long `work` will take, such as "about 4 min" or "2 min to 18 min".

    `work` holds markets, each with a number of periods, which are played one after another.
    `with_basis` adds what a range rests on. The first call with a local model takes a second,
    because it benchmarks the CPU.
    """
    if any(plan.settings.human_seats for plan, _ in work):
        return "as long as you take"

    seconds = 0.0
    uncertainty = NO_UNCERTAINTY
    for plan, periods in work:
        pace = expected_pace(plan, gpu)
        seconds += pace.seconds * periods
        uncertainty = max(uncertainty, pace.uncertainty)

    if uncertainty == NO_UNCERTAINTY:
        if seconds >= SHORTEST_STATED_SECONDS:
            return f"about {duration(seconds)}"
        return "seconds"
    time_range = f"{duration(seconds / uncertainty)} to {duration(seconds * uncertainty)}"
    if not with_basis:
        return time_range
    if uncertainty == CPU_BENCHMARK_UNCERTAINTY:
        return f"{time_range} (by this machine's speed)"
    return f"{time_range} (a guess until it has run here)"


def expected_cost(
    plan: Plan, first_period: int = 1, tier: ServiceTier | None = None
) -> CostEstimate:
    """Return the likely cost in dollars of the periods from `first_period` on.

    With `tier`, it is what they would cost if every seat asked for that tier. The first call with a
    paid model is slow, because it loads the table of prices.
    """
    tariffs = {}
    for number, seat in plan.settings.model_seats.items():
        spec = seat.model_copy(update={"service_tier": tier}) if tier else seat
        tariffs[number] = tariff_for(spec)
    return estimate_cost(plan.settings, plan.templates, tariffs, first_period)


def expected_memory(plan: Plan) -> str:
    """Return in words how much RAM the market's local models need, or "" if it has none.

    This goes by the catalogue. An exact check, from the models' own files, comes before period 1.
    """
    memory = memory_needed(plan)
    if not memory.total:
        return ""
    verdict = "fits the free RAM" if memory.fits else "does not fit the free RAM"
    if not memory.includes_every_cache:
        return f"at least {memory.total:.1f} GB, which {verdict}; the cache is measured on loading"
    return f"{memory.total:.1f} GB with the cache, which {verdict}"


def study_estimates(study_folder: StudyFolder) -> dict[str, str]:
    """Return in words the runs, calls, cost and time that are left in a study.

    The disk space is added if it is large. The calls assume that every reply is accepted.
    """
    unfinished = _unfinished_runs(study_folder)
    work = []
    calls = 0
    most_tool_calls = 0
    for (cell, next_period), runs in unfinished.items():
        settings = cell.plan.settings
        periods_left = runs * (settings.periods - next_period + 1)
        work.append((cell.plan, periods_left))
        calls += periods_left * len(settings.model_seats)
        seats_with_tools = sum(bool(seat.tools) for seat in settings.model_seats.values())
        most_tool_calls += periods_left * seats_with_tools * MAX_CALLS

    facts = {
        "runs": f"{unfinished.total():,} to play, of {len(study_folder.slots):,}",
        "calls": f"{calls:,} to models",
        "cost": str(_cost_of_runs(unfinished)),
        "time": expected_time(work),
    }
    if most_tool_calls:
        facts["calls"] += f", up to {most_tool_calls:,} more to use tools"
    if calls:
        facts["calls"] += ", and more if replies are rejected"
        facts["time"] += ", one run at a time"

    total_bytes = sum(run_bytes * runs for run_bytes, runs in _bytes_to_write(study_folder))
    if total_bytes >= LARGE_FILE_BYTES:
        facts["disk"] = f"about {gigabytes(total_bytes)}"
    return facts


def flex_saving(study_folder: StudyFolder) -> str:
    """Say what the flex tier would save, or does save, on the rest of a study. It may be empty."""
    unfinished = _unfinished_runs(study_folder)
    as_set = _cost_of_runs(unfinished)
    in_flex = _cost_of_runs(unfinished, "flex")
    if in_flex.high < as_set.high:
        return (
            f"--set service_tier=flex would save {_difference(as_set, in_flex)}, but each call may "
            "wait up to 15 minutes"
        )
    in_standard = _cost_of_runs(unfinished, "standard")
    if as_set.high < in_standard.high:
        return f"saves {_difference(in_standard, as_set)}, which the cost above allows for"
    return ""


def _difference(dearer: CostEstimate, cheaper: CostEstimate) -> CostEstimate:
    return CostEstimate(dearer.low - cheaper.low, dearer.high - cheaper.high, unpriced_seats=0)


def require_room_for_study(study_folder: StudyFolder) -> None:
    """Raise `InputError` if a run file would pass the size limit, or the runs fill the disk."""
    total_bytes = 0
    for run_bytes, runs in _bytes_to_write(study_folder):
        require_within_limit(run_bytes)
        total_bytes += run_bytes * runs
    require_free_disk(total_bytes, study_folder.root)


def _unfinished_runs(study_folder: StudyFolder) -> Counter[tuple[Cell, int]]:
    """Count a study's unfinished runs, by their cell and the period that they play next.

    Runs that agree in both have the same work ahead, so one estimate serves them all.
    """
    counts: Counter[tuple[Cell, int]] = Counter()
    for slot in study_folder.slots:
        if slot.status != "finished":
            next_period = len(slot.prices) + 1
            counts[slot.cell, next_period] += 1
    return counts


def _cost_of_runs(
    unfinished: Counter[tuple[Cell, int]], tier: ServiceTier | None = None
) -> CostEstimate:
    """Return the likely cost of finishing the runs that `_unfinished_runs` counted."""
    lows = []
    highs = []
    most_unpriced_seats = 0
    for (cell, next_period), runs in unfinished.items():
        cost = expected_cost(cell.plan, next_period, tier)
        lows.append(cost.low * runs)
        highs.append(cost.high * runs)
        most_unpriced_seats = max(most_unpriced_seats, cost.unpriced_seats)
    return CostEstimate(sum(lows), sum(highs), most_unpriced_seats)


def _bytes_to_write(study_folder: StudyFolder) -> list[tuple[int, int]]:
    """Return pairs of the bytes that a run has yet to write, and the number of such runs."""
    sizes = []
    for (cell, next_period), runs in _unfinished_runs(study_folder).items():
        run_bytes = expected_bytes(cell.plan.settings, cell.plan.templates, next_period)
        sizes.append((run_bytes, runs))
    return sizes
