"""Saves the state of recurrent layers, so that models that have them can reuse a cached prefix.

Attention layers can be cut back to any token. A recurrent layer has only its running state, so it
can go back only to a point at which that state was saved. The useful points are those where
prompts diverge: from another seat's prompt, or from the same seat's previous one.
"""

from collections import deque

from backends.local.tokens import common_prefix_length
from backends.local.worker.cache import CacheClaim


class Snapshots:
    """The saved states of each sequence, and the recent prompts that show where to save more."""

    def __init__(self, sequences: int, chunk_size: int) -> None:
        self._chunk_size = chunk_size
        self._recent_prompts: list[deque[list[int]]] = [deque(maxlen=2) for _ in range(sequences)]
        """Each sequence's previous prompt and its current one."""
        self._states: list[dict[int, bytes]] = [{} for _ in range(sequences)]
        """Each sequence's states, by the number of tokens that it held when each was saved."""

    def note_prompt(self, claim: CacheClaim) -> None:
        """Remember the prompt as the sequence's current one. Noting it twice changes nothing."""
        prompts = self._recent_prompts[claim.sequence]
        if not prompts or prompts[-1] != claim.prompt:
            prompts.append(claim.prompt)

    def is_wanted(self, claim: CacheClaim, length: int) -> bool:
        """Return whether to save the state after `length` tokens of this prompt.

        It is saved at the end of the last whole chunk that some other recent prompt shares.
        """
        if length % self._chunk_size != 0:
            return False
        for sequence, prompts in enumerate(self._recent_prompts):
            for prompt in prompts:
                if sequence == claim.sequence and prompt == claim.prompt:
                    continue
                diverges_at = common_prefix_length(prompt, claim.prompt)
                if length <= diverges_at < length + self._chunk_size:
                    return True
        return False

    def add(self, sequence: int, length: int, state: bytes) -> None:
        """Save a state, and drop older ones to bound the memory.

        A sequence keeps its first state, which most prompts share, and its last two.
        """
        states = self._states[sequence]
        states[length] = state
        for stale_length in list(states)[1:-2]:
            del states[stale_length]

    def longest_within(self, sequence: int, limit: int) -> int:
        """Return the length of the sequence's longest snapshot of at most `limit` tokens, or 0."""
        return max((length for length in self._states[sequence] if length <= limit), default=0)

    def state_at(self, sequence: int, length: int) -> bytes:
        """Return the state that was saved after the sequence's first `length` tokens."""
        return self._states[sequence][length]

    def inherit(self, source: int, target: int, limit: int) -> None:
        """Replace the snapshots of `target` with those of `source` within `limit` tokens.

        The two may be the same sequence, which then only loses its later snapshots.
        """
        states = self._states[source].items()
        self._states[target] = {length: state for length, state in states if length <= limit}
