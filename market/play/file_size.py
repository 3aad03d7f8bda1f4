"""Estimates the size of a run's file, and refuses a run that would write too much.

The file keeps every prompt, and each prompt holds the history so far. So with language models, the
size grows with the square of the number of periods.
"""

import shutil
from collections import defaultdict
from pathlib import Path

from market.errors import InputError
from market.play.cost import middle_period
from market.prompts.templates import Templates
from market.prompts.tool_turns import MAX_CALLS
from market.settings.market import MarketSettings

GB = 10**9
LARGE_FILE_BYTES = 1 * GB
"""From this size on, the user is told beforehand."""
MAX_RUN_BYTES = 10 * GB
BYTES_PER_ANSWER = 500
"""The size of any seat's `attempt` entry, without a model's prompt and reply."""
BYTES_PER_REPLY = 600


def expected_bytes(settings: MarketSettings, templates: Templates, first_period: int = 1) -> int:
    """Estimate what the periods from `first_period` on add to the file, if no attempt fails."""
    typical_period = middle_period(first_period, settings.periods)
    # That period's prompt is the longest prompt of a run that ends there.
    shortened = settings.model_copy(update={"periods": typical_period})
    model_seats = settings.model_seats.values()

    bytes_per_period = BYTES_PER_ANSWER * len(settings.seats)
    bytes_per_period += sum(len(seat.instruction) for seat in model_seats)
    # Seats that are alike are measured once, since a long prompt takes milliseconds to render.
    numbers_by_seat = defaultdict(list)
    for number, seat in settings.model_seats.items():
        numbers_by_seat[seat.model_copy(update={"instruction": "", "label": ""})].append(number)
    for seat, numbers in numbers_by_seat.items():
        conversation = seat.conversation(settings.rules_of_game, templates, settings.layout)
        messages = conversation.longest(shortened, numbers[0])
        prompt_bytes = sum(len(message.content) for message in messages)
        replies = conversation.quoted_replies(typical_period) + 1  # and the period's own reply
        requests = 1 + MAX_CALLS if seat.tools else 1  # each call keeps its prompt too
        bytes_per_period += len(numbers) * requests * (prompt_bytes + replies * BYTES_PER_REPLY)

    period_count = settings.periods - first_period + 1
    header_bytes = len(templates.model_dump_json()) if first_period == 1 else 0
    return header_bytes + period_count * bytes_per_period


def gigabytes(size: float) -> str:
    """Write a number of bytes as `1.25 GB` or `1,250 GB`."""
    if size >= 100 * GB:
        return f"{size / GB:,.0f} GB"
    return f"{size / GB:.3g} GB"


def require_within_limit(size: int) -> None:
    """Raise `InputError` if `size` bytes are more than one run may write."""
    if size > MAX_RUN_BYTES:
        raise InputError(
            f"A run of this market would write about {gigabytes(size)}, since its file keeps "
            f"every prompt, and the limit is {gigabytes(MAX_RUN_BYTES)}. Use fewer seats or "
            "periods, or a lower memory."
        )


def require_free_disk(size: int, destination: Path) -> None:
    """Raise `InputError` if `size` bytes do not fit at `destination`, which need not exist yet."""
    destination = destination.absolute()
    try:
        existing_path = destination
        while not existing_path.exists():  # the root always does
            existing_path = existing_path.parent
        disk = shutil.disk_usage(existing_path)
    except OSError:
        return  # a path that cannot be used is reported when it is written
    # Some network file systems report a size of zero.
    if disk.total and size > disk.free:
        raise InputError(
            f"This would write about {gigabytes(size)} to {destination}, and that disk has "
            f"{gigabytes(disk.free)} free. Free some space, or choose another disk with --out."
        )


def require_room(
    settings: MarketSettings, templates: Templates, first_period: int, path: Path
) -> None:
    """Raise `InputError` if the rest of a run would pass the limit or fill the disk."""
    size = expected_bytes(settings, templates, first_period)
    require_within_limit(size)
    require_free_disk(size, path)
