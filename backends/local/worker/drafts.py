"""Speculative decoding with n-gram drafts: guesses the next tokens from recent prompts and replies.

On a CPU, a decode step with a few more rows costs little more, and a padded step has rows to spare
anyway. So those rows are given drafts. The scheduler accepts a draft only if the seat then samples
that very token from its own random stream. Drafts therefore save steps and never change a reply.

There is no draft model, only counts of which token followed which n-gram. The JSON keys that the
grammar forces are the easiest to guess.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

PSEUDOCOUNTS = {8: 0.3, 4: 0.6, 3: 1.0, 2: 2.0, 1: 4.0}
"""For each n-gram length, the count that is set aside for continuations not yet seen.

A short n-gram says little about what follows it, so it needs more sightings to be trusted.
"""
MAX_NGRAM_LENGTH = max(PSEUDOCOUNTS)
MAX_NGRAMS = 100_000
"""Beyond this many n-grams all counts are forgotten, which bounds the memory."""
MAX_DRAFTS_PER_SEQUENCE = 7
MIN_ACCEPTANCE_CHANCE = 0.05
MAX_SEQUENCES_WITH_DRAFTS = 12
"""With more sequences than this decoding, a step is full enough without drafts."""
STEP_OVERHEAD_ROWS = 2.5
"""The fixed cost of a step, in rows. It is the time to fetch the weights from memory once."""


class Draft(NamedTuple):
    """A guessed token of one sequence."""

    sequence: int
    token: int
    chance: float
    """The estimated chance that it is accepted, which needs the drafts before it to be right."""


class Drafter:
    """Counts n-grams over all sequences, and chooses the drafts and the size of each step."""

    def __init__(self) -> None:
        self._next_token_counts: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)

    def learn(self, tokens: Sequence[int], count: int) -> None:
        """Count each of the last `count` tokens as a continuation of the n-grams before it."""
        if len(self._next_token_counts) > MAX_NGRAMS:
            self._next_token_counts.clear()
        first_position = max(len(tokens) - count, MAX_NGRAM_LENGTH)
        for position in range(first_position, len(tokens)):
            for length in PSEUDOCOUNTS:
                ngram = tuple(tokens[position - length : position])
                self._next_token_counts[ngram][tokens[position]] += 1

    def plan(
        self, histories: Mapping[int, Sequence[int]], step_sizes: Sequence[int]
    ) -> dict[int, list[int]]:
        """Return the next step's batch: for each sequence, its last token and then its drafts.

        `histories` has all the tokens of each decoding sequence, oldest request first. When there
        are very many, the newest may be left out until a later step.
        """
        batch = {sequence: [history[-1]] for sequence, history in histories.items()}
        if not step_sizes:
            return batch
        sequence_count = len(histories)

        # With many sequences, take the largest step that they fill without drafts or padding.
        full_sizes = [size for size in step_sizes if size <= sequence_count]
        if full_sizes and sequence_count > min(MAX_SEQUENCES_WITH_DRAFTS, max(step_sizes)):
            return dict(islice(batch.items(), max(full_sizes)))

        # The likeliest drafts get the spare rows. A sequence's chances fall from each draft to the
        # next, so sorting keeps its drafts in order.
        drafts = []
        for sequence, history in histories.items():
            drafts += self._drafts_for(sequence, history)
        drafts.sort(key=lambda draft: -draft.chance)

        spare_rows = _best_step_size(sequence_count, drafts, step_sizes) - sequence_count
        for draft in drafts[:spare_rows]:
            batch[draft.sequence].append(draft.token)
        return batch

    def _drafts_for(self, sequence: int, history: Sequence[int]) -> list[Draft]:
        """Return the likeliest continuation of a sequence, as far as it is worth checking."""
        recent_tokens = list(history[-MAX_NGRAM_LENGTH:])
        drafts: list[Draft] = []
        chance = 1.0
        while len(drafts) < MAX_DRAFTS_PER_SEQUENCE:
            token_chance, token = self._predict(recent_tokens)
            chance *= token_chance
            if chance < MIN_ACCEPTANCE_CHANCE:
                break
            drafts.append(Draft(sequence, token, chance))
            recent_tokens.append(token)
        return drafts

    def _predict(self, recent_tokens: list[int]) -> tuple[float, int]:
        """Return the chance of the likeliest next token, and that token.

        Each n-gram length proposes its commonest continuation, and the most confident one wins:

            chance = times that token followed / (times any token followed + pseudocount)
        """
        best = (0.0, 0)
        for length, pseudocount in PSEUDOCOUNTS.items():
            counts = self._next_token_counts.get(tuple(recent_tokens[-length:]))
            if counts:
                [(token, times_seen)] = counts.most_common(1)
                chance = times_seen / (counts.total() + pseudocount)
                best = max(best, (chance, token))
        return best


def _best_step_size(sequence_count: int, drafts: list[Draft], step_sizes: Sequence[int]) -> int:
    """Return the step size with the most expected tokens for its cost.

    Every sequence gains one token for certain, and one more for each accepted draft:

        throughput = (sequences + sum of the chances of the drafts that fit) / (rows + overhead)
    """

    def throughput(size: int) -> float:
        drafts_that_fit = drafts[: size - sequence_count]
        expected_tokens = sequence_count + sum(draft.chance for draft in drafts_that_fit)
        return expected_tokens / (size + STEP_OVERHEAD_ROWS)

    large_enough = [size for size in step_sizes if size >= sequence_count]
    return max(large_enough, key=throughput)
