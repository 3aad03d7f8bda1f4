"""Estimates the time and memory that local models will take, before they are downloaded.

With no model file there is no tokenizer, so sizes come from the catalogue and tokens are guessed
from the text.
"""

from collections import defaultdict
from os.path import commonprefix
from typing import NamedTuple

from backends.catalogue import Entry, resolve
from backends.local import files, fit, machine, sequences, speed
from backends.local.options import Options, Traits
from market.play.cost import USUAL
from market.play.seating import conversation_for
from market.settings.plan import Plan

BYTES_PER_GB = 1e9

# Work is counted in prompt tokens, and a generated token counts as more than one of those.
GIGAFLOP_PER_TOKEN_AND_GB = 1.6
"""The work of reading one prompt token, for each GB of weights.

It was fitted to smollm2-1.7b and smollm3-3b-q4 on the machine of docs/performance.md.
"""
GENERATED_TOKEN_COST = 1.8
ANSWER_TOKENS = {"brief": 50, "compact": 110, "paper": 110, "full": 110}
"""The usual length of an answer in each layout."""
TOOL_CALL_TOKENS = 35
TOOL_TURN_TOKENS = 60
"""The usual length of a call to a tool, and of what is read after it."""
MIN_PROMPT_TOKENS = 64
"""The fewest tokens that a seat is taken to read in a period, however much is cached."""
THINKING_BUDGET_SHARE = 0.3
"""How much of its thinking budget a model is guessed to use."""
DEFAULT_WEIGHTS_GB = 4.0
"""The size assumed for a model that is not on disk and has no size in the catalogue."""
WORKING_BYTES = 200_000_000
"""A guess at the memory of a worker's interpreter, vocabulary and compute buffers."""

TOKENS_PER_DIGIT = 1.25
LETTERS_PER_TOKEN = 5
SINGLE_TOKEN_MARKS = ".,:|\n"

SeatGroups = list[list[int]]
"""The numbers of one model's seats, with the seats of equal settings in one inner list."""


class Memory(NamedTuple):
    """The RAM that a market's local models need."""

    total: float
    """In GB, with the KV cache and the worker process."""
    includes_every_cache: bool
    """False if the catalogue lacks the size of some model's KV cache, so `total` is too low."""

    @property
    def fits(self) -> bool:
        """Whether that much RAM is free now."""
        return self.total * BYTES_PER_GB < machine.available_memory()


def memory_needed(plan: Plan) -> Memory:
    """Estimate the RAM that the market's local models need in its last period."""
    groups_by_model = _local_seat_groups(plan)
    if not groups_by_model:
        return Memory(0, includes_every_cache=True)

    footprints = [_footprint(plan, entry, groups) for entry, groups in groups_by_model.items()]
    # As when the models load, a large market gets only as many sequences as there is room for.
    footprints = sequences.limit_sequences_to_fit(footprints, fit.MemoryLimits.now(footprints, []))
    low_memory = any(seat.low_memory for seat in plan.settings.model_seats.values())
    return Memory(
        total=fit.bytes_needed(footprints, low_memory) / BYTES_PER_GB,
        includes_every_cache=all(entry.cache_bytes_per_token for entry in groups_by_model),
    )


def _footprint(plan: Plan, entry: Entry, seat_groups: SeatGroups) -> fit.Footprint:
    """Estimate one model's use of memory on a CPU."""
    prompts = []
    context_lengths = []
    for group in seat_groups:
        # Two seats of a group are enough to show where their prompts begin to differ.
        for seat in group[:2]:
            prompt = _longest_prompt(plan, seat, plan.settings.periods)
            prompts.append(prompt)
            quoted_tokens = _quoted_replies(plan, seat) * fit.USUAL_ANSWER_TOKENS
            reply_tokens = _local_options(plan, seat).max_tokens
            context_lengths.append(count_tokens(prompt) + quoted_tokens + reply_tokens)

    sizes = fit.ModelSizes(
        weights=round((_weights_gb(entry) or 0) * BYTES_PER_GB),
        token=entry.cache_bytes_per_token or 0,
        working=WORKING_BYTES,
    )
    seat_count = sum(len(group) for group in seat_groups)
    first_seat = seat_groups[0][0]
    return fit.Footprint(
        name=entry.name,
        facts=fit.ModelFacts(sizes=sizes),
        storage=fit.CacheStorage.of(plan.settings.model_seats[first_seat]),
        seats=(seat_count,),
        sequences=seat_count,
        context=max(context_lengths),
        common=count_tokens(commonprefix(prompts)),
    )


def cpu_seconds(plan: Plan) -> float:
    """Estimate how long the local models take on this CPU for a period in the middle of the run.

    Models take turns at the CPU, so their times add up.
    """
    gigaflop = 0.0
    for entry, seat_groups in _local_seat_groups(plan).items():
        tokens = _model_work(plan, seat_groups)
        weights_gb = _weights_gb(entry) or DEFAULT_WEIGHTS_GB
        gigaflop += tokens * weights_gb * GIGAFLOP_PER_TOKEN_AND_GB
    # With no local model there is no need to benchmark the CPU.
    if not gigaflop:
        return 0.0
    return gigaflop / speed.gigaflops()


def _model_work(plan: Plan, seat_groups: SeatGroups) -> float:
    """Return the work of all of one model's seats in a middle period, in prompt tokens."""
    work_by_group = []
    for group in seat_groups:
        work_by_group.append(len(group) * _seat_work(plan, group[0], shares_prefix=True))

    # The text that the seats' prompts have in common must still be read once, by the first seat.
    first_seat = seat_groups[0][0]
    work_alone = _seat_work(plan, first_seat, shares_prefix=False)
    work_shared = _seat_work(plan, first_seat, shares_prefix=True)
    return sum(work_by_group) + (work_alone - work_shared)


def _seat_work(plan: Plan, seat: int, *, shares_prefix: bool) -> float:
    """Return the work of one seat in a middle period, in prompt tokens.

    The start of its prompt is free as far as the KV cache holds it: from the seat's own previous
    prompt or, if it `shares_prefix`, from another seat's prompt in this period.
    """
    previous_period = plan.settings.periods // 2 + 1
    period = previous_period + 1
    prompt = _longest_prompt(plan, seat, period)
    previous_prompt = _longest_prompt(plan, seat, previous_period)
    cached_characters = len(commonprefix([prompt, previous_prompt]))
    if shares_prefix:
        neighbours_prompt = _longest_prompt(plan, seat, period, as_twin=True)
        cached_characters = max(cached_characters, len(commonprefix([prompt, neighbours_prompt])))

    conversation = conversation_for(plan.settings, plan.templates, seat)
    answer_tokens = ANSWER_TOKENS[conversation.layout] + conversation.extra_answer_tokens
    quoted_tokens = _quoted_replies(plan, seat) * answer_tokens
    prompt_tokens = max(count_tokens(prompt[cached_characters:]) + quoted_tokens, MIN_PROMPT_TOKENS)
    thinking_tokens = THINKING_BUDGET_SHARE * _local_options(plan, seat).thinking_budget
    work = prompt_tokens + GENERATED_TOKEN_COST * (answer_tokens + thinking_tokens)
    if plan.settings.model_seats[seat].tools:
        call_work = TOOL_TURN_TOKENS + GENERATED_TOKEN_COST * (TOOL_CALL_TOKENS + thinking_tokens)
        work += USUAL.tool_calls * call_work
    return work


def count_tokens(text: str) -> int:
    """Guess how many tokens a text has.

    Small models spell numbers digit by digit, and words at about five letters a token.
    """
    digit_tokens = TOKENS_PER_DIGIT * sum(character.isdigit() for character in text)
    mark_tokens = sum(character in SINGLE_TOKEN_MARKS for character in text)
    other_characters = len(text) - digit_tokens - mark_tokens
    return round(digit_tokens + mark_tokens + other_characters / LETTERS_PER_TOKEN)


def _local_seat_groups(plan: Plan) -> dict[Entry, SeatGroups]:
    """Return the seats of each local model, grouped by their settings."""
    numbers_by_settings = defaultdict(list)
    for number, seat in plan.settings.model_seats.items():
        numbers_by_settings[seat].append(number)

    groups_by_model = defaultdict(list)
    for seat, numbers in numbers_by_settings.items():
        entry = resolve(seat.model)
        if entry.is_local:
            groups_by_model[entry].append(numbers)
    return groups_by_model


def _weights_gb(entry: Entry) -> float | None:
    """Return the size of a model's files if they are on disk, or else the catalogue's figure."""
    if files.on_disk(entry):
        return sum(path.stat().st_size for path in files.model_files(entry)) / BYTES_PER_GB
    return entry.memory_gb


def _local_options(plan: Plan, seat: int) -> Options:
    """Return the seat's token limits and sampling, as far as the catalogue can tell them."""
    spec = plan.settings.model_seats[seat]
    entry = resolve(spec.model)
    return Options.resolve(spec, entry, Traits(can_think=entry.thinks))


def _quoted_replies(plan: Plan, seat: int) -> int:
    """Return how many of the seat's earlier replies its last prompt quotes."""
    conversation = conversation_for(plan.settings, plan.templates, seat)
    return conversation.quoted_replies(plan.settings.periods)


def _longest_prompt(plan: Plan, seat: int, period: int, as_twin: bool = False) -> str:
    """Return the longest text that `seat` could be sent in `period`, with quoted replies empty.

    With `as_twin` it is that of one more seat with the same settings, which need not exist.
    """
    conversation = conversation_for(plan.settings, plan.templates, seat)
    market_ending_then = plan.settings.model_copy(update={"periods": period})
    if as_twin:
        seats = (*plan.settings.seats, plan.settings.seat(seat))
        market_ending_then = market_ending_then.model_copy(update={"seats": seats})
        seat = len(seats)
    messages = conversation.longest(market_ending_then, seat)
    return "\n".join(message.content for message in messages)
