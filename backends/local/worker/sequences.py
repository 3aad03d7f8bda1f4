"""The seats' sequences in one context, evaluated so that a seat's logits depend on its own tokens alone.

Floating-point sums change with the kernel that a batch's shape selects, and one changed bit sooner or later
changes a sampled token. Three rules make the sums the same however a run is played, stepped or resumed:

- A prompt is read alone, in batches that give what a cold cache would. Where `_reads_alike_anywhere` finds that
  this build allows it, reading starts at the first changed token, in batches padded to select the same kernels.
  Elsewhere batches start at multiples of the chunk size, and only whole chunks are reused.
- Every generation step has one row for every sequence. Idle sequences get a filler token.
- A GPU divides up attention by the length of the longest sequence in the batch. There an extra sequence, the
  anchor, is always the longest. Results then depend on the context's length, and on no neighbour.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from backends.local.worker.native import Context, Logits, Model, Row

SHORT_BATCH = 64
"""On a CPU, attention takes a slower path with other rounding below 64 rows."""
LONG_BATCH = 256
"""A quarter faster for each token. Still longer ones would make progress and cancelling coarse."""
ROW_MULTIPLE = 8
"""Quantised matrix kernels take rows in groups, and round the rows left over differently."""
FILLER = 0


@cache
def _reads_alike_anywhere(model: Model) -> bool:
    """Whether a token's result is the same wherever its batch starts. Mixtures of experts and BLAS builds may fail."""
    if model.gpu_layers or not model.can_rewind:
        return False
    context, last = Context(model, 1, 2 * LONG_BATCH, LONG_BATCH), LONG_BATCH - 1
    results = []
    for start, length in ((0, LONG_BATCH), (LONG_BATCH - SHORT_BATCH + 5, SHORT_BATCH)):
        context.cut(0, start)
        context.decode([Row(0, at, 100 + at, at == last) for at in range(start, start + length)])
        results.append(context.logits(last - start).copy())
    context.free()
    return bool(np.array_equal(results[0], results[1]))


class Sequences:
    def __init__(self, model: Model, count: int, length: int) -> None:
        self.count = count
        self._chunk = LONG_BATCH if model.gpu_layers else SHORT_BATCH
        self._aligned = not _reads_alike_anywhere(model)
        self._can_rewind = model.can_rewind
        self.anchored = model.gpu_layers > 0 and count > 1 and model.can_rewind
        self._context = Context(model, count + self.anchored, length + self._chunk, LONG_BATCH + SHORT_BATCH)
        self.length = self._context.length - self._chunk  # the rest is for fillers
        self._reusable: list[list[int]] = [[] for _ in range(count)]
        self._held = [0] * count
        self._read_ahead: dict[int, tuple[list[int], Logits]] = {}
        if self.anchored:
            self._lay_anchor()

    def set_aside(self, sequence: int, prompt: list[int], logits: Logits) -> None:
        """Keep a prompt that has just been read, until it is asked for."""
        self._read_ahead[sequence] = prompt, logits.copy()

    def take_up(self, sequence: int, prompt: list[int]) -> Logits | None:
        """The logits that were set aside, if they are this prompt's."""
        kept, logits = self._read_ahead.pop(sequence, (None, None))
        if kept != prompt:
            return None
        self._rewind(sequence, len(prompt))
        return logits

    def begin(self, sequence: int, prompt: list[int]) -> int:
        """Keep the longest cached start of `prompt` that is to hand, and return its length."""
        shared = [self._shared_length(cached, prompt) for cached in self._reusable]
        keep = shared[sequence]
        if max(shared) >= keep + SHORT_BATCH:  # a copy moves a whole stream, which a few tokens are not worth
            keep = max(shared)
            self._context.copy(shared.index(keep), sequence)
        self._rewind(sequence, keep)
        self._reusable[sequence] = prompt[:keep]
        return keep

    def read(self, sequence: int, prompt: list[int]) -> Logits | None:
        """Read one more batch of `prompt`. After the last, return the logits of the reply's first token."""
        start = self._held[sequence]
        usual, longest = (self._chunk, self._chunk) if self._aligned else (LONG_BATCH, LONG_BATCH + SHORT_BATCH)
        last = len(prompt) - start <= longest
        end = len(prompt) if last else start + usual
        size = end - start if self._aligned else max(self._chunk, end - start + (start - end) % ROW_MULTIPLE)
        tokens = prompt[start:end] + [FILLER] * (size - (end - start))
        self._context.decode([Row(sequence, at, token, at == end - 1) for at, token in enumerate(tokens, start)])
        if start + size > end:
            self._context.cut(sequence, end)
        self._held[sequence] = end
        if self._can_rewind and not (last and self._aligned):
            self._reusable[sequence] += prompt[start:end]
        return self._context.logits(end - start - 1) if last else None

    def held(self, sequence: int) -> int:
        return self._held[sequence]

    def step(self, tokens: Mapping[int, int]) -> dict[int, Logits]:
        """Append one token to each of the given sequences, in one batch."""
        everyone = range(self.count)
        idle = [sequence for sequence in everyone if sequence not in tokens]
        for sequence in idle:
            if not self._can_rewind:  # the filler cannot be taken back
                self._read_ahead.pop(sequence, None)
            kept = self._read_ahead[sequence][0] if sequence in self._read_ahead else self._reusable[sequence]
            self._rewind(sequence, len(kept))
        rows = [Row(each, self._held[each], tokens.get(each, FILLER), True) for each in everyone]
        if self.anchored:
            self._context.cut(self.count, self.length)
            rows.append(Row(self.count, self.length, FILLER, True))
        self._context.decode(rows)
        for sequence in tokens:
            self._held[sequence] += 1
        return {sequence: self._context.logits(sequence) for sequence in tokens}

    def free(self) -> None:
        self._context.free()

    def _lay_anchor(self) -> None:
        """Only its last token is kept, which takes no time to attend to."""
        for start in range(0, self.length, self._chunk):
            self._context.decode([Row(self.count, at, FILLER, False) for at in range(start, start + self._chunk)])
        self._context.forget(self.count, self.length - 1)

    def _rewind(self, sequence: int, length: int) -> None:
        self._context.cut(sequence, length)
        self._held[sequence] = length

    def _shared_length(self, cached: list[int], prompt: list[int]) -> int:
        """Short of the prompt's end, which must be read to get logits."""
        limit = min(len(cached), len(prompt) - 1)
        length = next((at for at in range(limit) if cached[at] != prompt[at]), limit)
        return length - length % self._chunk if self._aligned else length
