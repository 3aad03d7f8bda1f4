"""Compares lists of tokens, to find how much of a prompt is already in the KV cache."""

from bisect import bisect_left


def common_prefix_length(first: list[int], second: list[int]) -> int:
    """Return how many tokens the two lists share before they first differ.

    It bisects on the prefix length, because comparing whole slices runs in C and is far quicker
    than a Python loop over thousands of tokens.
    """

    def differs(length: int) -> bool:
        return first[:length] != second[:length]

    lengths = range(1, min(len(first), len(second)) + 1)
    # The index of the first length that differs is the number of lengths that do not.
    return bisect_left(lengths, True, key=differs)
