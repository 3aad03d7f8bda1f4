"""How large a run's file will be. Every prompt is kept, and prompts grow with the history."""

import shutil
from collections import Counter
from pathlib import Path

from market.errors import InputError
from market.prompts.conversation import Conversation
from market.prompts.templates import Templates
from market.settings.market import MarketSettings

GB = 10**9
WORTH_A_WORD = 1 * GB
MAX_RUN_BYTES = 10 * GB
BYTES_AN_ANSWER = 500
"""The line of any seat's answer, without a model's prompt and reply."""
BYTES_A_REPLY = 600


def expected_bytes(settings: MarketSettings, templates: Templates, first_period: int = 1) -> int:
    """What the periods from `first_period` on will add to the file, at one attempt an answer."""
    periods = settings.periods - first_period + 1
    # Prompts grow evenly, so the middle one stands for all.
    middle = (first_period + settings.periods + 1) // 2
    up_to_middle = settings.model_copy(update={"periods": middle})
    bytes_a_period = BYTES_AN_ANSWER * len(settings.seats)
    bytes_a_period += sum(len(seat.instruction) for seat in settings.model_seats.values())
    # Seats with one memory are measured once, since a long prompt takes milliseconds to write.
    for memory, seats in Counter(seat.memory for seat in settings.model_seats.values()).items():
        conversation = Conversation(templates, settings.layout, memory)
        prompt = sum(len(message.content) for message in conversation.longest(up_to_middle))
        replies = conversation.quoted_replies(middle) + 1
        bytes_a_period += seats * (prompt + replies * BYTES_A_REPLY)
    return periods * bytes_a_period


def gigabytes(size: float) -> str:
    return f"{size / GB:,.0f} GB" if size >= 100 * GB else f"{size / GB:.3g} GB"


def require_within_limit(size: int) -> None:
    if size > MAX_RUN_BYTES:
        raise InputError(
            f"A run of this market would write about {gigabytes(size)}, since its file keeps "
            f"every prompt, and the limit is {gigabytes(MAX_RUN_BYTES)}. Use fewer seats or "
            "periods, or a lower memory."
        )


def require_free_disk(size: int, destination: Path) -> None:
    """`destination` need not exist yet."""
    destination = destination.absolute()
    try:
        existing = next(path for path in (destination, *destination.parents) if path.exists())
        disk = shutil.disk_usage(existing)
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
