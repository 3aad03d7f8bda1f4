"""The exact pooled KV cache for CPUs, in which no seat's text depends on another's.

It adds two things to `PooledCache`:

- Every batch is padded up to the next shape in which a token gets the same bits. `calibrate` in
  the `kernels` module finds those shapes when the model loads.
- `OrderedCellTable` keeps each sequence's cells in token order, so attention sums in one order.

A decode step may therefore have spare rows, which speculative decoding fills with drafts.
"""

from collections.abc import Sequence

from backends.local.alignment import round_up
from backends.local.worker.cache import PADDING_TOKEN
from backends.local.worker.kernels import MIN_PREFILL_ROWS, ROW_MULTIPLE
from backends.local.worker.kv_cell_table import OrderedCellTable
from backends.local.worker.native import Model, Row
from backends.local.worker.pooled_cache import PooledCache


class SharedCache(PooledCache):
    """A pooled cache that pads every decode step to one of `step_sizes`."""

    name = "shared"
    exact = True
    _cell_table_class = OrderedCellTable

    def __init__(self, model: Model, sequences: int, cells: int, step_sizes: Sequence[int]) -> None:
        self.step_sizes = step_sizes
        super().__init__(model, sequences, cells)

    def _pad_prefill(self, tokens: list[int]) -> list[int]:
        # The padding follows the prompt in the same sequence. Attention is causal, so the prompt's
        # tokens never see it.
        batch_size = max(MIN_PREFILL_ROWS, round_up(len(tokens), ROW_MULTIPLE))
        return tokens + [PADDING_TOKEN] * (batch_size - len(tokens))

    def _pad_step(self, rows: list[Row]) -> list[Row]:
        batch_size = min(size for size in self.step_sizes if size >= len(rows))
        padding = []
        for position in range(batch_size - len(rows)):
            # Padding asks for logits too, so that the output layer gets a batch of the same size.
            padding.append(Row(self._padding_sequence, position, PADDING_TOKEN, wants_logits=True))
        return rows + padding
