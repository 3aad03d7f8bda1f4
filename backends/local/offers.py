"""Words the error for a market that does not fit in memory, with the settings that would fit."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

from backends.catalogue import resolve
from backends.local.fit import Footprint, bytes_needed
from backends.protocol import NoRoomError, Offer

Changes = Mapping[str, str | bool]
EstimateBytes = Callable[[Changes], Awaitable[float]]
"""Returns the memory that the market would need after some changes, or infinity if it can't run."""


class Saving(NamedTuple):
    """One value of one setting that may save memory."""

    setting: str
    value: str | bool
    description: str
    """It completes the sentence "It would fit with ..."."""

    @property
    def flag(self) -> str:
        """How to make the change on the command line."""
        if self.setting == "low_memory":
            return "--low-memory"
        return f"--set {self.setting}={self.value}"


SAVINGS = (
    Saving("window_cache", "small", "a smaller window cache"),
    Saving("cache_type", "q8_0", "an 8-bit cache"),
    Saving("low_memory", True, "seats and models taking turns"),
    Saving("layout", "compact", "the compact layout"),
    Saving("layout", "brief", "the brief layout"),
    Saving("reasoning", "low", "less thinking"),
    Saving("reasoning", "off", "no thinking"),
    Saving("cache_type", "q4_0", "a 4-bit cache"),
)
"""The savings are in order of how much they change the experiment, the mildest first."""
MAX_USEFUL_RATIO = 0.99
"""A saving joins a combined offer only if it brings the memory below this share of what it was."""


async def no_room_error(
    footprints: Sequence[Footprint], low_memory: bool, free_bytes: float, estimate: EstimateBytes
) -> NoRoomError:
    """Return the error for models that need more than `free_bytes`.

    It offers each single change that is enough. If there is none, it offers one combination.
    """
    needed_bytes = bytes_needed(footprints, low_memory)
    model_sizes = []
    for footprint in footprints:
        model_sizes.append(f"{footprint.name} {_gigabytes(bytes_needed([footprint], low_memory))}")
    cause = (
        f"The models need about {_gigabytes(needed_bytes)} of memory ({', '.join(model_sizes)}) "
        f"and {_gigabytes(free_bytes)} is free."
    )

    offers = await _single_change_offers(free_bytes, estimate)
    if offers:
        alternatives = "; ".join(offer.words for offer in offers)
        return NoRoomError(f"{cause} It would fit with {alternatives}.", offers)

    savings, reduced_bytes = await _combine_savings(needed_bytes, free_bytes, estimate)
    if reduced_bytes <= free_bytes:
        offer = _offer(savings, reduced_bytes)
        return NoRoomError(f"{cause} It would fit with {offer.words}.", [offer])

    smaller_models = "".join(
        resolve(footprint.name).smaller_model_advice for footprint in footprints
    )
    return NoRoomError(
        f"{cause} No setting brings that below {_gigabytes(reduced_bytes)}. Close other programs, "
        f"or choose smaller models.{smaller_models} SPIRITS_MEMORY_CHECK=off tries anyway."
    )


async def _single_change_offers(free_bytes: float, estimate: EstimateBytes) -> list[Offer]:
    """Return an offer for each setting that is enough by itself, at its mildest such value."""
    offers_by_setting: dict[str, Offer] = {}
    for saving in SAVINGS:
        if saving.setting in offers_by_setting:
            continue
        needed_bytes = await estimate(_changes([saving]))
        if needed_bytes <= free_bytes:
            offers_by_setting[saving.setting] = _offer([saving], needed_bytes)
    return list(offers_by_setting.values())


async def _combine_savings(
    needed_bytes: float, free_bytes: float, estimate: EstimateBytes
) -> tuple[list[Saving], float]:
    """Add savings one by one until the market fits, or none is left.

    Returns those that helped, and the memory that the market needs with them.
    """
    chosen: list[Saving] = []
    for saving in SAVINGS:
        if needed_bytes <= free_bytes:
            break
        # A stronger value of a setting replaces the milder one.
        trial = [earlier for earlier in chosen if earlier.setting != saving.setting]
        trial.append(saving)
        trial_bytes = await estimate(_changes(trial))
        if trial_bytes < MAX_USEFUL_RATIO * needed_bytes:
            chosen = trial
            needed_bytes = trial_bytes
    return chosen, needed_bytes


def _changes(savings: Sequence[Saving]) -> Changes:
    return {saving.setting: saving.value for saving in savings}


def _offer(savings: Sequence[Saving], needed_bytes: float) -> Offer:
    description = " and ".join(saving.description for saving in savings)
    flags = " ".join(saving.flag for saving in savings)
    return Offer(_changes(savings), f"{description}, in {_gigabytes(needed_bytes)} ({flags})")


def _gigabytes(size_bytes: float) -> str:
    decimals = 1 if size_bytes >= 1e9 else 2
    return f"{size_bytes / 1e9:.{decimals}f} GB"
