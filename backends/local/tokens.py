"""Comparing lists of tokens."""

from collections.abc import Sequence


def common_start(first: Sequence[int], second: Sequence[int]) -> int:
    """How many tokens the two have in common before they first differ."""
    differences = (
        at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other
    )
    return next(differences, min(len(first), len(second)))
