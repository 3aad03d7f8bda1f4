"""A stream of cells for each seat: for GPUs, sliding windows and recurrent layers.

Results are repeatable because every batch has a shape that depends on no neighbour:

- A prompt is read alone, in batches that start at multiples of the chunk size. Only whole chunks
are reused. - Every step has one row for every sequence. Idle sequences get a filler token. - A GPU
divides up attention by the length of the longest sequence in the batch. There an extra sequence,
the anchor, is always the longest. Results then depend on the context's length, and on no neighbour.
"""

from collections.abc import Mapping, Sequence

from backends.local.tokens import common_start
from backends.local.worker.cache import FILLER, Claim
from backends.local.worker.kernels import SHORT_BATCH
from backends.local.worker.native import Context, Logits, Model, Row

GPU_BATCH = 256


class SplitCache:
    step_sizes = ()

    def __init__(self, model: Model, count: int, length: int) -> None:
        self._model = model
        self._count = count
        self._chunk = GPU_BATCH if model.gpu_layers else SHORT_BATCH
        self.anchored = model.gpu_layers > 0 and count > 1 and model.can_rewind
        self._usual_length = length
        self._allocate(length)

    def expect(self, claim: Claim) -> None:
        """Streams take no room from each other."""

    def begin(self, claim: Claim) -> int | None:
        if not self._fits(claim):
            return None
        shared = [self._reusable_length(text, claim.text) for text in self._texts]
        keep = shared[claim.sequence]
        # A copy moves a whole stream, which a few tokens are not worth.
        if max(shared) >= keep + SHORT_BATCH:
            keep = max(shared)
            self._context.copy(shared.index(keep), claim.sequence)
        self._rewind(claim.sequence, keep)
        self._texts[claim.sequence] = claim.text[:keep]
        return keep

    def read(self, claim: Claim) -> int:
        start = self._held[claim.sequence]
        tokens = claim.text[start : start + self._chunk]
        self._context.decode(
            [Row(claim.sequence, at, token, False) for at, token in enumerate(tokens, start)]
        )
        self._texts[claim.sequence] += tokens
        self._held[claim.sequence] += len(tokens)
        return self._held[claim.sequence]

    def step(self, tokens: Mapping[int, Sequence[int]]) -> dict[int, list[Logits]]:
        rows = []
        for sequence in range(self._count):
            if not self._model.can_rewind:  # what a step adds cannot be taken back
                self._texts[sequence] = []
            if sequence not in tokens:
                self._rewind(sequence, len(self._texts[sequence]))
            [token] = tokens.get(sequence, [FILLER])
            rows.append(Row(sequence, self._held[sequence], token, True))
        if self.anchored:
            self._context.cut(self._count, self.length)
            rows.append(Row(self._count, self.length, FILLER, True))
        self._context.decode(rows)
        for sequence in tokens:
            self._held[sequence] += 1
        return {sequence: [self._context.logits(sequence)] for sequence in tokens}

    def take_back(self, sequence: int, count: int) -> None:
        self._rewind(sequence, self._held[sequence] - count)

    def end(self, sequence: int) -> None:
        """The stream stays the sequence's own."""

    def make_room(self, claims: Sequence[Claim]) -> None:
        self.free()
        self._allocate(max(map(self._length_for, claims)))

    def free(self) -> None:
        self._context.free()

    def _allocate(self, length: int) -> None:
        streams = self._count + 1 if self.anchored else self._count
        self._asked_length = length
        self._context = Context(self._model, streams, length + self._chunk, self._chunk)
        self.length = self._context.length - self._chunk  # the rest is for fillers
        self._texts: list[list[int]] = [[] for _ in range(self._count)]
        self._held = [0] * self._count
        if self.anchored:
            self._lay_anchor()

    def _fits(self, claim: Claim) -> bool:
        if self.anchored:
            return self._length_for(claim) == self._asked_length
        return claim.length <= self.length

    def _length_for(self, claim: Claim) -> int:
        """From the request alone, so that a resumed run gives it the same context."""
        length = self._usual_length
        while length < claim.length:
            length += length // 8 + 1
        return min(length, self._model.trained_context)

    def _lay_anchor(self) -> None:
        """Only its last token is kept, which takes no time to attend to."""
        for start in range(0, self.length, self._chunk):
            self._context.decode(
                [Row(self._count, at, FILLER, False) for at in range(start, start + self._chunk)]
            )
        self._context.forget(self._count, self.length - 1)

    def _rewind(self, sequence: int, length: int) -> None:
        self._context.cut(sequence, length)
        self._held[sequence] = length

    def _reusable_length(self, cached: list[int], text: list[int]) -> int:
        if cached == text:
            return len(text)
        length = common_start(cached, text)
        length -= length % self._chunk
        return length if self._model.can_rewind or length == len(cached) else 0
