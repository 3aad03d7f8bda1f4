"""A KV cache in which all sequences draw on one pool of cells (llama.cpp's unified cache).

A prefix that several prompts have in common is prefilled once and stored once.

Batches are not padded, so their shape, and with it the rounding of the logits, depends on which
other seats are writing. `SharedCache` adds what it takes to be exact.
"""

from collections.abc import Mapping, Sequence

from backends.local.tokens import common_prefix_length
from backends.local.worker.cache import CacheClaim
from backends.local.worker.kernels import MIN_PREFILL_ROWS
from backends.local.worker.kv_cell_table import SPARE_SEQUENCES, CellTable
from backends.local.worker.native import Context, Logits, Model, Row

CPU_PREFILL_BATCH = 256
"""Longer batches are no faster on a CPU, and they delay progress reports and cancelling."""
GPU_PREFILL_BATCH = 512
"""This is llama.cpp's own default."""
RESERVED_CELLS = MIN_PREFILL_ROWS
"""Cells that no request can claim, so that padding and drafts always have room."""


class PooledCache:
    """A pooled cache without padding. `Cache` documents the public methods."""

    name = "pooled"
    exact = False
    step_sizes: Sequence[int] = ()
    _cell_table_class = CellTable

    def __init__(self, model: Model, sequences: int, cells: int) -> None:
        self._model = model
        self._sequence_count = sequences
        self._padding_sequence = sequences  # the first of the spare ones
        self._prefill_batch = GPU_PREFILL_BATCH if model.gpu_layers else CPU_PREFILL_BATCH
        self._allocate(cells)

    def expect(self, claim: CacheClaim) -> None:
        """Drop the cached tokens that the new prompt does not share, to leave room for others."""
        reusable = common_prefix_length(self._prompts[claim.sequence], claim.prompt)
        self._truncate(claim.sequence, reusable)

    def begin(self, claim: CacheClaim) -> int | None:
        self._drop_finished_replies()
        self.expect(claim)

        # Another sequence may hold more of this prompt, such as a common system prompt.
        prefix_lengths = [common_prefix_length(prompt, claim.prompt) for prompt in self._prompts]
        longest_prefix = max(prefix_lengths)
        if longest_prefix > prefix_lengths[claim.sequence]:
            source = prefix_lengths.index(longest_prefix)
            self._cells.share_prefix(source, claim.sequence, longest_prefix)
            self._prompts[claim.sequence] = claim.prompt[:longest_prefix]

        if not self._has_room(claim):
            return None
        # Reserve room for the longest reply now, so that the pool cannot run out in mid-reply.
        if claim.max_new_tokens:
            self._reserved_lengths[claim.sequence] = claim.length
        return longest_prefix

    def read(self, claim: CacheClaim) -> int:
        start = len(self._prompts[claim.sequence])
        end = start + self._prefill_batch
        # A short remainder joins this batch, since a batch of its own could be mostly padding.
        if len(claim.prompt) <= end + MIN_PREFILL_ROWS:
            end = len(claim.prompt)
        tokens = claim.prompt[start:end]

        rows = []
        for position, token in enumerate(self._pad_prefill(tokens), start):
            rows.append(Row(claim.sequence, position, token, wants_logits=False))
        self._cells.decode(rows)

        self._prompts[claim.sequence] += tokens
        self._truncate(claim.sequence, end)  # removes the padding
        return end

    def step(self, tokens: Mapping[int, Sequence[int]]) -> dict[int, list[Logits]]:
        rows = []
        for sequence, new_tokens in tokens.items():
            for position, token in enumerate(new_tokens, self._cells.length_of(sequence)):
                rows.append(Row(sequence, position, token, wants_logits=True))
        self._cells.decode(self._pad_step(rows))
        self._cells.truncate(self._padding_sequence, 0)

        logits: dict[int, list[Logits]] = {sequence: [] for sequence in tokens}
        for index, row in enumerate(rows):
            logits[row.sequence].append(self._context.logits(index))
        return logits

    def roll_back(self, sequence: int, count: int) -> None:
        self._cells.truncate(sequence, self._cells.length_of(sequence) - count)

    def end(self, sequence: int) -> None:
        self._reserved_lengths.pop(sequence, None)

    def reallocate(self, claims: Sequence[CacheClaim]) -> None:
        """Replace the pool with one in which every sequence could be as long as the longest claim.

        The seats of a market have prompts of similar length, so this avoids growing once for each.
        """
        longest = max(claims, key=lambda claim: claim.length)
        prefix_lengths = []
        for sequence, prompt in enumerate(self._prompts):
            if sequence != longest.sequence:
                prefix_lengths.append(common_prefix_length(prompt, longest.prompt))
        shared_by_all = min(prefix_lengths, default=0)
        needed = shared_by_all + self._sequence_count * (longest.length - shared_by_all)

        # Grow by an eighth at least, so that slowly growing prompts seldom empty the cache.
        smallest_growth = self.capacity // 8
        self.free()
        self._allocate(max(needed, self.capacity + smallest_growth))

    def free(self) -> None:
        self._context.free()

    def _pad_prefill(self, tokens: list[int]) -> list[int]:
        """Return the tokens of a prefill batch with any padding. This class adds none."""
        return tokens

    def _pad_step(self, rows: list[Row]) -> list[Row]:
        """Return the rows of a decode step with any padding. This class adds none."""
        return rows

    def _allocate(self, cells: int) -> None:
        """Create an empty pool in which requests can claim at least so many cells."""
        self._context = Context(
            self._model,
            sequences=self._sequence_count + SPARE_SEQUENCES,
            length=cells + RESERVED_CELLS,
            batch_size=self._prefill_batch + MIN_PREFILL_ROWS,
            shared=True,
            outputs=max(self.step_sizes, default=1),
        )
        self.capacity = self._context.length - RESERVED_CELLS
        self._cells = self._cell_table_class(self._context, self._sequence_count)
        self._prompts: list[list[int]] = [[] for _ in range(self._sequence_count)]
        """Each sequence's prefilled tokens, without those that decode steps have added."""
        self._reserved_lengths: dict[int, int] = {}
        """The length that each sequence with a request under way may grow to."""

    def _drop_finished_replies(self) -> None:
        """Cut every idle sequence back to its prompt.

        The next prompt may quote the reply, but its cells cannot be reused. They came from decode
        steps, which round differently from the prefill that a resumed run would give them.
        """
        for sequence, prompt in enumerate(self._prompts):
            if sequence not in self._reserved_lengths:
                self._truncate(sequence, len(prompt))

    def _has_room(self, claim: CacheClaim) -> bool:
        """Return whether this request and all those under way can reach their full lengths."""
        final_lengths = self._reserved_lengths | {claim.sequence: claim.length}
        cells_to_come = 0
        for sequence, final_length in final_lengths.items():
            cells_to_come += max(final_length - self._cells.length_of(sequence), 0)
        return self._cells.live_cells + cells_to_come <= self.capacity

    def _truncate(self, sequence: int, length: int) -> None:
        self._cells.truncate(sequence, length)
        del self._prompts[sequence][length:]
