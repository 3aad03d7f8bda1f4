"""What a market will take of a model's context and of memory, reckoned before loading."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Self

from backends.local import machine
from backends.local.options import Options, Traits
from backends.protocol import BackendError, CacheType, ModelSpec, Record, WindowCache

USUAL_ANSWER_TOKENS = 256
GPU_RESERVE = 400_000_000
"""Bytes for a GPU's driver and kernels."""
CELL_SHARE: dict[CacheType, float] = {"f16": 1, "q8_0": 34 / 64, "q4_0": 18 / 64}
"""32 numbers take 64 bytes, or 34 or 18 with their scale."""
CELL_BLOCK = 256
"""llama.cpp rounds a cache up to whole blocks of so many cells."""
SNAPSHOTS_A_SEQUENCE = 2
SPARE_SHARE = 0.85
"""Of the free memory, what may go to sequences that a market could do without."""


class Gpu(Record):
    name: str
    free_bytes: int
    shares_ram: bool


class Storage(Record):
    """How a model's cache is kept."""

    cache_type: CacheType = "f16"
    window_cache: WindowCache = "full"

    @classmethod
    def of(cls, spec: ModelSpec) -> Self:
        return cls(cache_type=spec.cache_type, window_cache=spec.window_cache)


FULL_STORAGE = Storage()


class Sizes(Record):
    """In bytes, but for `window`."""

    weights: int
    token: int
    """Keys and values of the layers that see every token, at 16 bits."""
    window_token: int = 0
    """The same for the layers that see only the last `window` tokens."""
    window: int = 0
    state: int = 0
    """One sequence's recurrent layers."""
    logits: int = 0
    """One row's."""
    working: int = 0
    """The worker's interpreter, vocabulary and compute buffers."""
    can_quantise: bool = True


class Facts(Record):
    """What a worker learns about its model without loading the weights.

    Until the file is there, only the sizes are known.
    """

    sizes: Sizes
    quantisation: str = ""
    sha256: tuple[str, ...] = ()
    layers: int = 0
    experts: int = 0
    trained_context: int = 0
    traits: Traits = Traits()
    can_share_cache: bool = True
    gpu: Gpu | None = None
    build: str = ""


class Footprint(Record):
    name: str
    facts: Facts
    storage: Storage = FULL_STORAGE
    seats: tuple[int, ...]
    """How many this model has, in each kind of market that it is to serve."""
    sequences: int
    """For one market. Seats take turns if there are more of them."""
    markets: int = 1
    context: int
    """Tokens for one seat."""
    common: int = 0
    """How many of them all seats of a market are expected to have in common."""

    @property
    def in_turn(self) -> Self:
        """In low-memory mode, where the seats share one sequence."""
        return self.model_copy(update={"sequences": 1, "seats": (1,)})

    @property
    def all_sequences(self) -> int:
        return self.markets * self.sequences

    @property
    def shared_cells(self) -> int:
        return self.markets * (self.common + self.sequences * (self.context - self.common))

    @property
    def total_bytes(self) -> int:
        sizes = self.facts.sizes
        states = sizes.state * (1 + SNAPSHOTS_A_SEQUENCE)
        logits = 2 * sizes.logits  # as computed, and as handed out
        cells = round(self._cell_bytes * CELL_SHARE[self.storage.cache_type])
        return sizes.weights + sizes.working + cells + self.all_sequences * (states + logits)

    @property
    def _cell_bytes(self) -> int:
        """As `worker/pooled_cache.py` or `worker/split_cache.py` will lay them out."""
        facts = self.facts
        sizes = facts.sizes
        if facts.can_share_cache and (self.markets > 1 or not facts.gpu):
            return _whole_blocks(self.shared_cells + 64) * sizes.token
        chunk = 256 if facts.gpu else 64
        length = window = _whole_blocks(self.context + chunk)
        if self.storage.window_cache == "small":
            window = min(length, _whole_blocks(sizes.window + chunk))
        can_rewind = not sizes.state and window == length
        anchors = 1 if facts.gpu and can_rewind and self.markets == 1 < self.sequences else 0
        return (self.all_sequences + anchors) * (length * sizes.token + window * sizes.window_token)


def _whole_blocks(cells: int) -> int:
    return cells + -cells % CELL_BLOCK


def context_for(
    name: str, facts: Facts, options: Options, prompt_tokens: int, quoted_replies: int
) -> int:
    """Tokens to set aside for one seat.

    The worker grows the context if answers run longer than usual.
    """
    prompt_tokens += quoted_replies * min(options.answer_tokens, USUAL_ANSWER_TOKENS)
    if prompt_tokens + options.max_tokens > facts.trained_context:
        raise BackendError(
            f"The last prompt will not fit {name}'s context of {facts.trained_context:,} tokens: "
            f"it needs about {prompt_tokens:,}, and {options.max_tokens:,} more for the reply. "
            "Use --layout brief or compact, or fewer periods, or lower memory, reasoning or "
            "max_tokens."
        )
    return prompt_tokens + options.max_tokens


def available_ram() -> int:
    return machine.available_memory()


def bytes_needed(footprints: Sequence[Footprint], in_turn: bool = False) -> int:
    if in_turn:
        return max(each.in_turn.total_bytes for each in footprints)
    return sum(each.total_bytes for each in footprints)


class Room(NamedTuple):
    """Bytes that models may take."""

    whole: float
    """In RAM and on the GPU together."""
    spare: float
    """The limit for sequences that only add speed. They must push no layer off a GPU."""

    @classmethod
    def now(cls, footprints: Sequence[Footprint], loaded: Sequence[Footprint]) -> Self:
        """What is `loaded` counts as free, since it is to be kept or replaced.

        A GPU's free memory is what a worker saw before it loaded.
        """
        gpus = [each.facts.gpu for each in footprints if each.facts.gpu]
        on_gpu = max((gpu.free_bytes for gpu in gpus), default=0)
        ram = machine.available_memory()
        if any(not gpu.shares_ram for gpu in gpus):
            whole = ram + on_gpu
            fast = on_gpu
        else:
            whole = ram + bytes_needed(loaded)
            fast = min(whole, on_gpu) if gpus else whole
        unchecked = os.environ.get("SPIRITS_MEMORY_CHECK") == "off"
        return cls(float("inf") if unchecked else whole, SPARE_SHARE * fast)


def gpu_layers(footprint: Footprint, gpu: Gpu | None) -> int:
    """As many layers as the GPU has room for. One more than the model has is the output layer."""
    if gpu is None:
        return 0
    share = (gpu.free_bytes - GPU_RESERVE) / footprint.total_bytes
    return max(0, int(min(share, 1) * (footprint.facts.layers + 1)))
