"""Samples a token from logits: temperature first, then top-k, top-p and min-p.

The probabilities are those of llama.cpp's chain of samplers. Every sequence in a batch needs a draw
at every step, so a draw passes over the whole vocabulary as few times as it can. For that reason
nothing is normalised. A token's *weight* is its probability relative to the likeliest token's:

    weight = exp((logit - highest logit) / temperature)

A draw uses exactly one uniform random number, and inverts the cumulative distribution.
"""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from backends.local.options import Options
from backends.local.worker.native import Logits
from backends.local.worker.vocabulary import Tokens

TOP_K_TABLE_ROWS = 64
SUM_BLOCK_SIZE = 512
NUCLEUS_FLOOR_GUESS = 1e-4
"""The tokens of at least this weight nearly always make up top-p by themselves."""
SMALLEST_WEIGHT = float(np.finfo(np.float32).tiny)
"""A bound just above 0, which keeps tokens of weight 0 from being drawn."""

Weights = NDArray[np.float32]


class Sampler:
    """Draws the tokens of one reply, from a random stream that no other reply shares."""

    def __init__(self, options: Options, seed: int, suppressed: Sequence[int] = ()) -> None:
        self._options = options
        self._random = random.Random(seed)
        self._suppressed = list(suppressed)

    def suppress(self, tokens: Sequence[int]) -> None:
        """Never draw these tokens from now on."""
        self._suppressed += tokens

    def draw(self, logits: Logits, among: Tokens | None = None) -> int:
        """Draw a token from the whole vocabulary, or only from `among` if that is given."""
        if self._suppressed:
            logits = logits.copy()  # they are a view of llama.cpp's own buffer
            logits[self._suppressed] = -np.inf
        quantile = self._random.random()
        if among is None:
            return choose(logits, self._options, quantile)
        return int(among[choose(logits.take(among), self._options, quantile)])


def choose(logits: Logits, options: Options, quantile: float) -> int:
    """Return the index of the logit that lies at `quantile`, from 0 to 1, of the distribution.

    With top-p the tokens are lined up by falling weight, and otherwise by index. Any order would
    give the same probabilities, but another would change the text that a seed gives.
    """
    if options.temperature == 0:
        return int(logits.argmax())
    if 0 < options.top_k < len(logits):
        candidates = _top_k_tokens(logits, options.top_k)
        return int(candidates[_choose_by_weight(logits[candidates], options, quantile)])
    return _choose_by_weight(logits, options, quantile)


def _top_k_tokens(logits: Logits, count: int) -> Tokens:
    """Return the `count` likeliest tokens, and any that tie with the last of them.

    Partitioning the whole vocabulary is slow, so it is narrowed first. With the logits laid out as
    a table, the top tokens must all lie in the `count` columns that have the highest maxima.
    """
    column_count = len(logits) // TOP_K_TABLE_ROWS
    if count >= column_count:
        return _indices_of_highest(logits, count)

    table_size = TOP_K_TABLE_ROWS * column_count
    column_maxima = logits[:table_size].reshape(TOP_K_TABLE_ROWS, column_count).max(axis=0)
    best_columns = _indices_of_highest(column_maxima, count)
    row_starts = column_count * np.arange(TOP_K_TABLE_ROWS)[:, np.newaxis]
    tokens_in_best_columns = (best_columns + row_starts).ravel()
    tokens_beyond_table = np.arange(table_size, len(logits))
    candidates = np.concatenate([tokens_in_best_columns, tokens_beyond_table])
    return candidates[_indices_of_highest(logits[candidates], count)]


def _indices_of_highest(values: Logits, count: int) -> Tokens:
    threshold = np.partition(values, -count)[-count]
    return np.flatnonzero(values >= threshold)


def _choose_by_weight(logits: Logits, options: Options, quantile: float) -> int:
    """Apply the temperature, top-p and min-p, and return the index that lies at `quantile`."""
    weights = logits - logits.max()
    if options.temperature != 1:
        weights /= options.temperature
    np.exp(weights, out=weights)

    if options.top_p < 1:
        return _choose_in_nucleus(weights, options, quantile)
    if options.min_p:
        # The likeliest token has a weight of 1, so min-p is simply a floor on the weights.
        candidates = np.flatnonzero(weights >= options.min_p)
        return int(candidates[_index_at_quantile(weights[candidates], quantile)])
    return _index_at_quantile(weights, quantile)


def _choose_in_nucleus(weights: Weights, options: Options, quantile: float) -> int:
    """Return the index at `quantile` of the nucleus: the likeliest tokens that make up top-p."""
    nucleus_weight = options.top_p * weights.sum(dtype=np.float64)
    candidates = _nucleus_candidates(weights, options, nucleus_weight)
    candidate_weights = weights[candidates]

    # Sorting weights is far quicker than sorting tokens by weight. So first find the drawn weight.
    ascending = np.sort(candidate_weights)
    cumulative = ascending[::-1].astype(np.float64).cumsum()
    # After min-p, the candidates may add up to less than top-p. Then all of them are kept.
    last_rank = min(int(np.searchsorted(cumulative, nucleus_weight)), len(cumulative) - 1)
    drawn_rank = int(np.searchsorted(cumulative, quantile * cumulative[last_rank]))
    drawn_weight = ascending[-1 - drawn_rank]

    # Then find its token. Tokens of equal weight are ranked by index.
    heavier_count = len(ascending) - np.searchsorted(ascending, drawn_weight, side="right")
    tied_tokens = candidates[candidate_weights == drawn_weight]
    return int(tied_tokens[drawn_rank - heavier_count])


def _nucleus_candidates(weights: Weights, options: Options, nucleus_weight: float) -> Tokens:
    """Return a few tokens that pass min-p and include the nucleus, so that only they are sorted."""
    floor = max(options.min_p, NUCLEUS_FLOOR_GUESS)
    candidates = np.flatnonzero(weights >= floor)
    if floor > options.min_p and weights[candidates].sum(dtype=np.float64) < nucleus_weight:
        # The guess cut too much. This floor is safe: all the tokens below it together weigh less
        # than what top-p drops, so top-p keeps none of them.
        floor = max(options.min_p, (1 - options.top_p) / len(weights), SMALLEST_WEIGHT)
        candidates = np.flatnonzero(weights >= floor)
    return candidates


def _index_at_quantile(weights: Weights, quantile: float) -> int:
    """Return the index at which the running sum of the weights reaches `quantile` of their total.

    A running sum over the whole vocabulary is slow, and plain sums of blocks are fast. So this
    finds the block first, and takes a running sum only within it.
    """
    whole_blocks_end = len(weights) - len(weights) % SUM_BLOCK_SIZE
    blocks = weights[:whole_blocks_end].reshape(-1, SUM_BLOCK_SIZE)
    block_sums = blocks.sum(axis=1, dtype=np.float64)
    remainder_sum = weights[whole_blocks_end:].sum(dtype=np.float64)
    cumulative = np.append(block_sums, remainder_sum).cumsum()
    target = max(quantile * cumulative[-1], SMALLEST_WEIGHT)
    block = int(np.searchsorted(cumulative, target))

    block_start = block * SUM_BLOCK_SIZE
    running_sum = weights[block_start : block_start + SUM_BLOCK_SIZE].cumsum(dtype=np.float64)
    weight_before_block = cumulative[block - 1] if block else 0
    # The two ways of adding up a block round differently, so the target could fall past its end.
    target_in_block = min(target - weight_before_block, running_sum[-1])
    return block_start + int(np.searchsorted(running_sum, target_in_block))
