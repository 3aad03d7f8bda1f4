"""The interface between the scheduler and a KV cache, and what makes a run repeatable.

Each reply is sampled from its own seeded random stream, so a run repeats if the logits do. That
does not come for free. Floating-point addition is not associative, and the order in which
llama.cpp adds depends on the shape of the batch and on where the tokens lie in the cache. Those in
turn depend on which other seats happen to be writing, and on whether the cache is warm or the run
was just resumed. One changed bit in the logits sooner or later changes a sampled token, and then
the rest of the run.

An *exact* cache is batch-invariant: a sequence gets the same logits, to the bit, whatever else is
in the batch and whatever the cache held before. There are three kinds of cache:

- `SharedCache` is exact, and is the usual one on a CPU. All sequences use one pool of cells, and
  batches are padded to shapes that were measured to give the same bits.
- `SplitCache` is for GPUs, sliding windows and recurrent layers. Each sequence has its own cells.
  It is exact for a single market, where every decode step is padded to one fixed shape.
- `PooledCache` has one pool and no padding, so it is not exact. It serves many markets at once
  where `SharedCache` cannot, as on a GPU.

For each request the scheduler calls `expect`, then `begin`, then `read` until the prompt is
prefilled, then `step` until the reply is finished, and last `end`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from backends.local.worker.native import Logits

PADDING_TOKEN = 0
"""The token in a padding row. Any would do, since its results are never used."""


class CacheClaim(NamedTuple):
    """The room that one request needs in the cache: its prompt, and the reply to come."""

    sequence: int
    prompt: list[int]
    max_new_tokens: int
    """The most tokens that decode steps may append. It is 0 for a prompt that is read ahead."""

    @property
    def length(self) -> int:
        """The most tokens that the sequence will hold."""
        return len(self.prompt) + self.max_new_tokens


class Cache(Protocol):
    """A KV cache for a fixed number of sequences."""

    name: str
    """The kind of cache, as the run file records it."""
    exact: bool
    """Whether a sequence's logits are independent of the other sequences."""

    @property
    def step_sizes(self) -> Sequence[int]:
        """The batch sizes that a decode step is padded to. Empty if the cache takes no drafts."""

    def expect(self, claim: CacheClaim) -> None:
        """Take note of a queued request, before any of the queued prompts is prefilled."""

    def begin(self, claim: CacheClaim) -> int | None:
        """Give the sequence the longest cached prefix of its prompt, and return that length.

        Returns `None` if the cache has no room for the request at present.
        """

    def read(self, claim: CacheClaim) -> int:
        """Prefill one more batch of the prompt, and return how many of its tokens are cached."""

    def step(self, tokens: Mapping[int, Sequence[int]]) -> dict[int, list[Logits]]:
        """Run one decode step, and return each sequence's logits after each of its tokens.

        `tokens` maps a sequence to the tokens to append to it. The logits are views that the next
        batch overwrites.
        """

    def roll_back(self, sequence: int, count: int) -> None:
        """Remove the sequence's last `count` tokens, which were rejected drafts."""

    def end(self, sequence: int) -> None:
        """Release the room reserved for the sequence's request. Its prompt stays cached."""

    def reallocate(self, claims: Sequence[CacheClaim]) -> None:
        """Replace the cache with an empty one that is sized for these waiting requests.

        No request may be under way, since all that is cached is lost.
        """

    def free(self) -> None:
        """Release the cache's memory."""
