"""The time and memory that local seats will take, reckoned before their models are fetched."""

from collections import defaultdict
from os.path import commonprefix
from typing import NamedTuple

from backends.catalogue import Entry, resolve
from backends.local import files, fit, sequences, speed
from backends.local.options import Options, Traits
from market.play.seating import conversation_for
from market.settings.plan import Plan

GIGAFLOP_PER_ROW_AND_GB = 1.6
"""Fitted to smollm2-1.7b and smollm3-3b-q4 on the machine of docs/performance.md."""
ROWS_PER_WRITTEN_TOKEN = 1.8
ANSWER_TOKENS = {"brief": 50, "compact": 110, "paper": 110}
SHORTEST_READ = 64
THOUGHT_SHARE = 0.3
"""How much of its thinking budget a model is guessed to use."""
UNKNOWN_GB = 4.0
WORKING_BYTES = 200_000_000
"""A worker's interpreter, vocabulary and compute buffers, until its file can be asked."""


class Memory(NamedTuple):
    total: float
    """In GB, with the cache and the worker."""
    complete: bool
    """False if the size of some model's cache is not in the catalogue."""

    @property
    def fits(self) -> bool:
        return self.total * 1e9 < fit.available_ram()


def memory_needed(plan: Plan) -> Memory:
    local = _local_seats(plan)
    if not local:
        return Memory(0, True)
    footprints = [_footprint(plan, entry, kinds) for entry, kinds in local.items()]
    footprints = sequences.taking_turns(footprints, fit.Room.now(footprints, []))
    complete = all(entry.cache_bytes_per_token for entry in local)
    return Memory(fit.bytes_needed(footprints, _in_turn(plan)) / 1e9, complete)


def _footprint(plan: Plan, entry: Entry, kinds: list[list[int]]) -> fit.Footprint:
    """As on a CPU, from what the catalogue says."""
    prompts = {
        seat: _prompt(plan, seat, plan.settings.periods) for seats in kinds for seat in seats[:2]
    }
    lengths = [
        count_tokens(prompt)
        + _quoted(plan, seat) * fit.USUAL_ANSWER_TOKENS
        + _options(plan, seat).max_tokens
        for seat, prompt in prompts.items()
    ]
    sizes = fit.Sizes(
        weights=round((_weights_gb(entry) or 0) * 1e9),
        token=entry.cache_bytes_per_token or 0,
        working=WORKING_BYTES,
    )
    count = sum(map(len, kinds))
    return fit.Footprint(
        name=entry.name,
        facts=fit.Facts(sizes=sizes),
        storage=fit.Storage.of(plan.settings.model_seats[kinds[0][0]]),
        seats=(count,),
        sequences=count,
        context=max(lengths),
        common=count_tokens(commonprefix(list(prompts.values()))),
    )


def cpu_seconds(plan: Plan) -> float:
    """For a period in the middle of the run. Models take turns at the CPU."""
    work = 0.0
    for entry, kinds in _local_seats(plan).items():
        rows = sum(len(seats) * _rows(plan, seats[0], follows=True) for seats in kinds)
        first = kinds[0][0]
        rows += _rows(plan, first, follows=False) - _rows(plan, first, follows=True)
        work += rows * (_weights_gb(entry) or UNKNOWN_GB) * GIGAFLOP_PER_ROW_AND_GB
    return work / speed.gigaflops() if work else 0.0


def _rows(plan: Plan, seat: int, *, follows: bool) -> float:
    """A seat that `follows` another finds read what their prompts have in common."""
    middle = plan.settings.periods // 2 + 1
    now = _prompt(plan, seat, middle + 1)
    before = _prompt(plan, seat, middle)
    neighbour = _prompt(plan, seat + 1, middle + 1, like=seat) if follows else ""
    known = max(len(commonprefix([now, other])) for other in (before, neighbour))
    answer = ANSWER_TOKENS[plan.settings.layout]
    read = max(count_tokens(now[known:]) + _quoted(plan, seat) * answer, SHORTEST_READ)
    thought = THOUGHT_SHARE * _options(plan, seat).thinking_budget
    return read + ROWS_PER_WRITTEN_TOKEN * (answer + thought)


def count_tokens(text: str) -> int:
    """Small models spell numbers digit by digit, and words at about five letters a token."""
    digits = sum(character.isdigit() for character in text)
    marks = sum(character in ".,:|\n" for character in text)
    return round(1.25 * digits + marks + (len(text) - 1.25 * digits - marks) / 5)


def _local_seats(plan: Plan) -> dict[Entry, list[list[int]]]:
    """For each model, the numbers of its seats, with those of equal settings together."""
    alike = defaultdict(list)
    for number, seat in plan.settings.model_seats.items():
        alike[seat].append(number)
    found = defaultdict(list)
    for seat, numbers in alike.items():
        if (entry := resolve(seat.model)).is_local:
            found[entry].append(numbers)
    return found


def _in_turn(plan: Plan) -> bool:
    return any(seat.low_memory for seat in plan.settings.model_seats.values())


def _weights_gb(entry: Entry) -> float | None:
    if files.on_disk(entry):
        return sum(path.stat().st_size for path in files.model_files(entry)) / 1e9
    return entry.memory_gb


def _options(plan: Plan, seat: int) -> Options:
    spec = plan.settings.model_seats[seat]
    entry = resolve(spec.model)
    return Options.resolve(spec, entry, Traits(can_think=entry.thinks))


def _quoted(plan: Plan, seat: int) -> int:
    return conversation_for(plan.settings, plan.templates, seat).quoted_replies(
        plan.settings.periods
    )


def _prompt(plan: Plan, seat: int, period: int, like: int | None = None) -> str:
    """What `seat` is sent in `period`, with the settings of the seat that it is `like`."""
    conversation = conversation_for(plan.settings, plan.templates, like or seat)
    messages = conversation.longest(plan.settings.model_copy(update={"periods": period}), seat)
    return "\n".join(message.content for message in messages)
