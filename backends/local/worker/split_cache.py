"""A KV cache with separate cells for each sequence, which llama.cpp calls a stream.

It serves wherever a pool cannot be exact: on GPUs, and for sliding-window and recurrent layers.

An exact one is repeatable because no batch has a shape that depends on another seat:

- A prompt is prefilled alone, in chunks that start at multiples of the chunk size. Only whole
  chunks are reused, so a warm cache holds what a cold one would compute.
- Every decode step has one row for every sequence. Idle sequences get a padding token.
- A GPU splits up the work of attention by the length of the longest sequence in the batch. So
  there we add one more sequence, the *anchor*, which is always the longest. The logits then depend
  on the length of the context, but not on any other seat.

One that is not exact has no anchor, and its steps have rows only from the first active sequence to
the last. Idle ones in between are still padded, because llama.cpp would split the batch in two at
a stream that is left out.
"""

from collections.abc import Mapping, Sequence

from backends.local.tokens import common_prefix_length
from backends.local.worker.cache import PADDING_TOKEN, CacheClaim
from backends.local.worker.kernels import MIN_PREFILL_ROWS
from backends.local.worker.native import Context, Logits, Model, Row
from backends.local.worker.snapshots import Snapshots

CPU_CHUNK = MIN_PREFILL_ROWS
GPU_CHUNK = 256
MIN_TOKENS_WORTH_A_COPY = MIN_PREFILL_ROWS
"""To reuse another sequence's prefix its whole stream is copied, which a few tokens don't repay."""


class SplitCache:
    """A cache with `length` cells for each sequence. `Cache` documents the public methods."""

    name = "split"
    step_sizes = ()  # a step has one row for each sequence, so there is none for drafts

    def __init__(self, model: Model, sequences: int, length: int, *, exact: bool = True) -> None:
        self.exact = exact
        self._model = model
        self._sequence_count = sequences
        self._chunk_size = GPU_CHUNK if model.gpu_layers else CPU_CHUNK
        self._can_rewind = model.can_rewind
        # A snapshot would restore a sliding window's cells in other places, and so change the
        # rounding. A model with both kinds of layer therefore gets no snapshots.
        self._takes_snapshots = model.is_recurrent and not model.sliding_window
        # The anchor's row is removed again before each step, so the model must be able to rewind.
        self.anchored = exact and model.gpu_layers > 0 and sequences > 1 and model.can_rewind
        self._anchor_sequence = sequences
        self._initial_length = length
        self._allocate(length)

    def expect(self, claim: CacheClaim) -> None:
        """Note the prompt, which helps to decide where recurrent state is worth saving."""
        self._snapshots.note_prompt(claim)

    def begin(self, claim: CacheClaim) -> int | None:
        if not self._fits(claim):
            return None
        self.expect(claim)
        target = claim.sequence

        # Start from the sequence's own cells, unless another sequence holds much more.
        prefix_lengths = []
        for sequence in range(self._sequence_count):
            prefix_lengths.append(self._reusable_length(sequence, claim.prompt))
        source = target
        if max(prefix_lengths) >= prefix_lengths[target] + MIN_TOKENS_WORTH_A_COPY:
            source = prefix_lengths.index(max(prefix_lengths))
            self._context.copy(source, target)
        reused = prefix_lengths[source]

        # Cut back to the common prefix. Recurrent state that has run past it needs a snapshot.
        self._snapshots.inherit(source, target, reused)
        if not self._can_rewind and 0 < reused < self._lengths[source]:
            self._context.restore(target, self._snapshots.state_at(target, reused))
        self._truncate(target, reused)
        self._prompts[target] = claim.prompt[:reused]
        return reused

    def read(self, claim: CacheClaim) -> int:
        sequence = claim.sequence
        start = self._lengths[sequence]
        tokens = claim.prompt[start : start + self._chunk_size]
        self._prefill(sequence, start, tokens)

        end = start + len(tokens)
        self._prompts[sequence] += tokens
        self._lengths[sequence] = end
        if self._takes_snapshots and self._snapshots.is_wanted(claim, end):
            self._snapshots.add(sequence, end, self._context.snapshot(sequence))
        return end

    def step(self, tokens: Mapping[int, Sequence[int]]) -> dict[int, list[Logits]]:
        if self.exact:
            sequences_in_batch = range(self._sequence_count)
        else:
            sequences_in_batch = range(min(tokens), max(tokens) + 1)

        rows = []
        for sequence in sequences_in_batch:
            if sequence in tokens:
                [token] = tokens[sequence]
            else:
                self._make_room_for_padding(sequence)
                token = PADDING_TOKEN
            rows.append(Row(sequence, self._lengths[sequence], token, wants_logits=True))
            self._lengths[sequence] += 1
        if self.anchored:
            self._context.cut(self._anchor_sequence, self.length)  # its row of the last step
            rows.append(Row(self._anchor_sequence, self.length, PADDING_TOKEN, wants_logits=True))
        self._context.decode(rows)

        first_sequence = sequences_in_batch.start
        return {sequence: [self._context.logits(sequence - first_sequence)] for sequence in tokens}

    def roll_back(self, sequence: int, count: int) -> None:
        self._truncate(sequence, self._lengths[sequence] - count)

    def end(self, sequence: int) -> None:
        """Do nothing, since a sequence's cells are never lent to another."""

    def reallocate(self, claims: Sequence[CacheClaim]) -> None:
        self.free()
        self._allocate(max(self._length_for(claim) for claim in claims))

    def free(self) -> None:
        self._context.free()

    def _allocate(self, length: int) -> None:
        """Create an empty cache in which each sequence can hold at least `length` tokens."""
        streams = self._sequence_count
        if self.anchored:
            streams += 1
        self._requested_length = length
        # Each stream has one chunk to spare, so that even a full sequence can take padding.
        self._context = Context(self._model, streams, length + self._chunk_size, self._chunk_size)
        self.length = self._context.length - self._chunk_size
        self._prompts: list[list[int]] = [[] for _ in range(self._sequence_count)]
        """Each sequence's prefilled tokens."""
        self._lengths = [0] * self._sequence_count
        """How many tokens each sequence holds: its prompt, its reply and any padding."""
        self._snapshots = Snapshots(self._sequence_count, self._chunk_size)
        if self.anchored:
            self._prefill_anchor()

    def _fits(self, claim: CacheClaim) -> bool:
        """Return whether the request can run in the cache as it is now allocated."""
        if self.anchored:
            # The logits depend on the context's length, so a larger context will not do either.
            return self._length_for(claim) == self._requested_length
        return claim.length <= self.length

    def _length_for(self, claim: CacheClaim) -> int:
        """Return the context length for a request: the initial one, grown by eighths until it fits.

        It depends on nothing but the request, so that a resumed run chooses the same length.
        """
        length = self._initial_length
        while length < claim.length:
            length += length // 8 + 1
        return min(length, self._model.trained_context)

    def _prefill(self, sequence: int, start: int, tokens: list[int]) -> None:
        rows = []
        for position, token in enumerate(tokens, start):
            rows.append(Row(sequence, position, token, wants_logits=False))
        self._context.decode(rows)

    def _prefill_anchor(self) -> None:
        """Make the anchor reach to the end of the context.

        Only its last token is then kept. That still makes it the longest sequence, but its own
        attention takes next to no time.
        """
        for start in range(0, self.length, self._chunk_size):
            self._prefill(self._anchor_sequence, start, [PADDING_TOKEN] * self._chunk_size)
        self._context.drop_prefix(self._anchor_sequence, self.length - 1)

    def _make_room_for_padding(self, sequence: int) -> None:
        """Prepare an idle sequence to take one more padding token.

        A model that can rewind goes back to its prompt. In one that cannot, padding piles up after
        the prompt. That is worth it only while a snapshot can bring part of the prompt back, and
        while the stream has room. Otherwise the sequence is emptied.
        """
        prompt = self._prompts[sequence]
        if self._can_rewind:
            self._truncate(sequence, len(prompt))
            return
        is_full = self._lengths[sequence] > self.length
        has_snapshot = self._snapshots.longest_within(sequence, len(prompt)) > 0
        if is_full or not has_snapshot:
            self._truncate(sequence, 0)
            prompt.clear()

    def _truncate(self, sequence: int, length: int) -> None:
        self._context.cut(sequence, length)
        self._lengths[sequence] = length

    def _reusable_length(self, sequence: int, prompt: list[int]) -> int:
        """Return how many tokens of `prompt` could be taken from what `sequence` holds."""
        length = common_prefix_length(self._prompts[sequence], prompt)
        # A last, partial chunk has the right bits only if the whole prompt is the same.
        is_same_prompt = length == len(self._prompts[sequence]) == len(prompt)
        if not is_same_prompt:
            length -= length % self._chunk_size
        if self._can_rewind or length == self._lengths[sequence]:
            return length
        return self._snapshots.longest_within(sequence, length)
