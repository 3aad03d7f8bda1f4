"""Estimates how much context and memory a market's models will take, before they are loaded.

The records here also travel between the main process and the workers.
"""

import math
import os
from collections.abc import Sequence
from typing import NamedTuple, Self

from backends.local import machine
from backends.local.alignment import round_up
from backends.local.options import Options, Traits
from backends.model_spec import CacheType, ModelSpec, WindowCache
from backends.protocol import BackendError
from backends.record import Record

USUAL_ANSWER_TOKENS = 256
"""The length that is assumed for each earlier answer that a prompt will quote."""
GPU_RESERVE_BYTES = 400_000_000
"""The memory that is left free for a GPU's driver and kernels."""
CACHE_SIZE_RATIO: dict[CacheType, float] = {"f16": 1, "q8_0": 34 / 64, "q4_0": 18 / 64}
"""32 numbers take 64 bytes at 16 bits, and 34 or 18 with their scale when they are quantised."""
CELLS_PER_BLOCK = 256
"""llama.cpp rounds a KV cache up to whole blocks of so many cells. A cell holds one token."""
SNAPSHOTS_PER_SEQUENCE = 2
"""How many saved copies of its recurrent state a sequence is assumed to have."""
SPARE_SHARE = 0.85
"""The share of the free memory that may be filled with sequences that only add speed."""

# The cells that the worker's caches add for padding. They mirror `RESERVED_CELLS` in
# worker/pooled_cache.py, and the chunk sizes in worker/split_cache.py.
CPU_PADDING_CELLS = 64
GPU_PADDING_CELLS = 256


class Gpu(Record):
    """The GPUs that llama.cpp can use, counted as one."""

    name: str
    free_bytes: int
    shares_ram: bool
    """Whether its memory is part of the machine's RAM, as on an integrated GPU."""


class CacheStorage(Record):
    """The settings that decide how a model's KV cache is stored."""

    cache_type: CacheType = "f16"
    window_cache: WindowCache = "full"

    @classmethod
    def of(cls, spec: ModelSpec) -> Self:
        return cls(cache_type=spec.cache_type, window_cache=spec.window_cache)


DEFAULT_STORAGE = CacheStorage()


class ModelSizes(Record):
    """The memory that the parts of a model take. All sizes but `window` are in bytes."""

    weights: int
    token: int
    """One token's keys and values in the layers that attend to every token, at 16 bits."""
    window_token: int = 0
    """One token's keys and values in the sliding-window layers, at 16 bits."""
    window: int = 0
    """How many tokens the sliding-window layers attend to."""
    state: int = 0
    """The state of the recurrent layers, for one sequence."""
    logits: int = 0
    """The logits of one row of a batch."""
    working: int = 0
    """The worker's interpreter, vocabulary and compute buffers."""
    can_quantise: bool = True
    """Whether llama.cpp accepts a quantised KV cache for this model."""


class ModelFacts(Record):
    """What a worker learns about its model without loading the weights.

    An estimate for a model that is not downloaded yet has only the sizes.
    """

    sizes: ModelSizes
    quantisation: str = ""
    sha256: tuple[str, ...] = ()
    """One checksum for each part of the GGUF."""
    layers: int = 0
    experts: int = 0
    trained_context: int = 0
    traits: Traits = Traits()
    can_share_cache: bool = True
    """Whether its sequences can be kept in one pool of cells."""
    gpu: Gpu | None = None
    build: str = ""


class Footprint(Record):
    """One model with the size of KV cache that is planned for it, from which its memory follows."""

    name: str
    facts: ModelFacts
    storage: CacheStorage = DEFAULT_STORAGE
    seats: tuple[int, ...]
    """The number of seats that the model has in each kind of market that it is to serve."""
    sequences: int
    """The number of sequences for one market. If there are more seats, they take turns."""
    markets: int = 1
    """How many markets it serves at once."""
    context: int
    """The most tokens that one sequence is expected to hold."""
    common: int = 0
    """The length of the prefix that all the prompts of a market are expected to share."""

    def for_low_memory(self) -> Self:
        """Return this footprint for low-memory mode, in which all seats share one sequence."""
        return self.model_copy(update={"sequences": 1, "seats": (1,)})

    def for_markets(self, markets: int) -> Self:
        """Return this footprint for so many markets at once."""
        return self.model_copy(update={"markets": markets})

    @property
    def all_sequences(self) -> int:
        """The number of sequences for all the markets together."""
        return self.markets * self.sequences

    @property
    def pool_cells(self) -> int:
        """The cells that a pooled cache needs. It stores a market's common prefix only once."""
        return self.markets * (self.common + self.sequences * (self.context - self.common))

    @property
    def total_bytes(self) -> int:
        """The worker's estimated peak memory, in RAM and on the GPU together."""
        sizes = self.facts.sizes
        kv_cache_bytes = round(self._f16_cache_bytes() * CACHE_SIZE_RATIO[self.storage.cache_type])
        state_bytes = sizes.state * (1 + SNAPSHOTS_PER_SEQUENCE)
        logit_bytes = (
            2 * sizes.logits
        )  # llama.cpp copies them from its compute buffer to its output
        per_sequence_bytes = self.all_sequences * (state_bytes + logit_bytes)
        return sizes.weights + sizes.working + kv_cache_bytes + per_sequence_bytes

    def _f16_cache_bytes(self) -> int:
        """Return the size at 16 bits of the KV cache that the worker is likely to choose."""
        is_pooled = self.facts.can_share_cache and (self.markets > 1 or not self.facts.gpu)
        if is_pooled:
            cells = round_up(self.pool_cells + CPU_PADDING_CELLS, CELLS_PER_BLOCK)
            return cells * self.facts.sizes.token
        return self._f16_split_cache_bytes()

    def _f16_split_cache_bytes(self) -> int:
        """Return the size at 16 bits of a cache that has separate cells for each sequence."""
        sizes = self.facts.sizes
        padding_cells = GPU_PADDING_CELLS if self.facts.gpu else CPU_PADDING_CELLS
        cells = round_up(self.context + padding_cells, CELLS_PER_BLOCK)
        window_cells = cells
        if self.storage.window_cache == "small":
            window_cells = min(cells, round_up(sizes.window + padding_cells, CELLS_PER_BLOCK))

        streams = self.all_sequences
        can_rewind = not sizes.state and window_cells == cells
        if self.facts.gpu and can_rewind and self.markets == 1 and self.sequences > 1:
            streams += 1  # the anchor, which keeps a GPU's results repeatable
        return streams * (cells * sizes.token + window_cells * sizes.window_token)


def context_for(
    name: str, facts: ModelFacts, options: Options, prompt_tokens: int, quoted_replies: int
) -> int:
    """Return the tokens to set aside for a seat. Raises if the model's context is too short.

    The seat's last prompt has `prompt_tokens`, plus `quoted_replies` answers that are not written
    yet. If those turn out longer than usual, the worker grows its cache.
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


def bytes_needed(footprints: Sequence[Footprint], low_memory: bool = False) -> int:
    """Return the peak memory of these models. In low-memory mode, one is loaded at a time."""
    if low_memory:
        return max(footprint.for_low_memory().total_bytes for footprint in footprints)
    return sum(footprint.total_bytes for footprint in footprints)


class MemoryLimits(NamedTuple):
    """Two limits on the bytes that models may take."""

    whole: float
    """The hard limit, in RAM and on the GPU together."""
    spare: float
    """The lower limit for sequences that only add speed. They must push no layer off a GPU."""

    @classmethod
    def now(cls, footprints: Sequence[Footprint], loaded: Sequence[Footprint]) -> Self:
        """Return the present limits for the models of `footprints`.

        The memory of the `loaded` models counts as free, since they are to be kept or replaced.
        """
        gpus = [footprint.facts.gpu for footprint in footprints if footprint.facts.gpu]
        # Each worker measured this before it loaded its model.
        free_on_gpu = max((gpu.free_bytes for gpu in gpus), default=0)
        free_ram = machine.available_memory()

        has_discrete_gpu = any(not gpu.shares_ram for gpu in gpus)
        if has_discrete_gpu:
            all_memory = free_ram + free_on_gpu
            fast_memory = free_on_gpu
        else:
            all_memory = free_ram + bytes_needed(loaded)
            fast_memory = min(all_memory, free_on_gpu) if gpus else all_memory

        is_check_off = os.environ.get("SPIRITS_MEMORY_CHECK") == "off"
        return cls(whole=math.inf if is_check_off else all_memory, spare=SPARE_SHARE * fast_memory)


def gpu_layers(footprint: Footprint, gpu: Gpu | None) -> int:
    """Return how many of the model's layers fit on the GPU, taking them to be equal in size."""
    if gpu is None:
        return 0
    share_that_fits = (gpu.free_bytes - GPU_RESERVE_BYTES) / footprint.total_bytes
    layer_count = footprint.facts.layers + 1  # llama.cpp counts the output layer too
    return max(0, int(min(share_that_fits, 1) * layer_count))
