"""What to say to a market that does not fit in memory: the changes with which it would."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NamedTuple

from backends.catalogue import resolve
from backends.local.fit import Footprint, bytes_needed
from backends.protocol import NoRoomError, Offer

Changes = Mapping[str, str | bool]
Reckon = Callable[[Changes], Awaitable[float]]
"""The bytes that the market would need after these changes; infinite if they cannot be made."""


class Saving(NamedTuple):
    setting: str
    value: str | bool
    words: str

    @property
    def flag(self) -> str:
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
"""Those that do least to the experiment come first."""
WORTHWHILE = 0.99


async def refusal(
    footprints: Sequence[Footprint], in_turn: bool, room: float, reckon: Reckon
) -> NoRoomError:
    need = bytes_needed(footprints, in_turn)
    parts = ", ".join(f"{each.name} {_gb(bytes_needed([each], in_turn))}" for each in footprints)
    cause = f"The models need about {_gb(need)} of memory ({parts}) and {_gb(room)} is free."
    if offers := await _single_changes(room, reckon):
        listed = "; ".join(offer.words for offer in offers)
        return NoRoomError(f"{cause} It would fit with {listed}.", offers)
    savings, least = await _several_changes(need, room, reckon)
    if least <= room:
        offer = _offer(savings, least)
        return NoRoomError(f"{cause} It would fit with {offer.words}.", [offer])
    smaller = "".join(resolve(footprint.name).smaller_advice for footprint in footprints)
    return NoRoomError(
        f"{cause} No setting brings that below {_gb(least)}. Close other programs, or choose "
        f"smaller models.{smaller} SPIRITS_MEMORY_CHECK=off tries anyway."
    )


async def _single_changes(room: float, reckon: Reckon) -> list[Offer]:
    """For each setting, the mildest value that is enough."""
    offers: dict[str, Offer] = {}
    for saving in SAVINGS:
        if saving.setting not in offers and (need := await reckon(_changes([saving]))) <= room:
            offers[saving.setting] = _offer([saving], need)
    return list(offers.values())


async def _several_changes(need: float, room: float, reckon: Reckon) -> tuple[list[Saving], float]:
    """One after another, until they are enough."""
    taken: list[Saving] = []
    for saving in SAVINGS:
        tried = [*(each for each in taken if each.setting != saving.setting), saving]
        if need > room and (lower := await reckon(_changes(tried))) < WORTHWHILE * need:
            taken = tried
            need = lower
    return taken, need


def _changes(savings: Sequence[Saving]) -> Changes:
    return {saving.setting: saving.value for saving in savings}


def _offer(savings: Sequence[Saving], need: float) -> Offer:
    words = " and ".join(saving.words for saving in savings)
    flags = " ".join(saving.flag for saving in savings)
    return Offer(_changes(savings), f"{words}, in {_gb(need)} ({flags})")


def _gb(size: float) -> str:
    return f"{size / 1e9:.{1 if size >= 1e9 else 2}f} GB"
