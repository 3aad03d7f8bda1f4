"""The seats' sequences in one context, evaluated so that a seat's logits depend on its own tokens alone.

Floating-point sums change with the shape of a batch, and one changed bit sooner or later changes a sampled
token. Two rules make the shapes the same however a run is played, stepped or resumed:

- A prompt is read alone, in chunks that start at multiples of the chunk size, and only whole chunks are reused.
  A warm cache therefore holds exactly what a cold one would compute.
- Every generation step has one row for every sequence. Idle sequences get a filler token.
"""

from collections.abc import Mapping

from backends.local.worker.native import Context, Logits, Model, Row

CPU_CHUNK, GPU_CHUNK = 64, 256
FILLER = 0


class Sequences:
    def __init__(self, model: Model, count: int, length: int) -> None:
        self.count = count
        self.chunk = GPU_CHUNK if model.gpu_layers else CPU_CHUNK
        self._can_rewind = model.can_rewind
        self._context = Context(model, count, length + 1, self.chunk)
        self.length = self._context.length - 1  # the last cell is for the filler
        self._reusable: list[list[int]] = [[] for _ in range(count)]
        self._held = [0] * count

    def begin(self, sequence: int, prompt: list[int]) -> int:
        """Keep the longest cached start of `prompt` that any sequence has, and return its length."""
        shared = [self._shared_length(cached, prompt) for cached in self._reusable]
        best = max(shared)
        if best > shared[sequence]:
            self._context.copy(shared.index(best), sequence)
        self._context.cut(sequence, best)
        self._reusable[sequence] = prompt[:best]
        self._held[sequence] = best
        return best

    def read(self, sequence: int, prompt: list[int]) -> Logits | None:
        """Read one more chunk of `prompt`. After the last, return the logits of the reply's first token."""
        start = self._held[sequence]
        end = min(start + self.chunk, len(prompt))
        self._context.decode([Row(sequence, at, prompt[at], at == end - 1) for at in range(start, end)])
        self._held[sequence] = end
        if end < len(prompt):
            if self._can_rewind:
                self._reusable[sequence] += prompt[start:end]
            return None
        return self._context.logits(end - start - 1)

    def held(self, sequence: int) -> int:
        return self._held[sequence]

    def step(self, tokens: Mapping[int, int]) -> dict[int, Logits]:
        """Append one token to each of the given sequences, in one batch."""
        everyone = range(self.count)
        idle = [sequence for sequence in everyone if sequence not in tokens]
        for sequence in idle:
            self._held[sequence] = len(self._reusable[sequence])
            self._context.cut(sequence, self._held[sequence])
        self._context.decode([Row(each, self._held[each], tokens.get(each, FILLER), True) for each in everyone])
        for sequence in tokens:
            self._held[sequence] += 1
        return {sequence: self._context.logits(sequence) for sequence in tokens}

    def free(self) -> None:
        self._context.free()

    def _shared_length(self, cached: list[int], prompt: list[int]) -> int:
        """In whole chunks, and short of the prompt's end, which must be read to get logits."""
        length = 0
        while (end := length + self.chunk) < len(prompt) and cached[length:end] == prompt[length:end]:
            length = end
        return length
