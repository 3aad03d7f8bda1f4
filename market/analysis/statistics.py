"""Statistics over runs."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

RESAMPLES = 10_000


def known(values: Iterable[float | None]) -> list[float]:
    return [float(value) for value in values if value is not None]


def mean(values: Iterable[float | None]) -> float | None:
    present = known(values)
    return sum(present) / len(present) if present else None


def bootstrap_interval(values: Sequence[float]) -> tuple[float, float] | tuple[None, None]:
    """The 95% percentile interval of the mean. It is seeded and sorts its input, so the same runs give the same one."""
    if len(values) < 2:
        return None, None
    generator, sample = np.random.default_rng(0), np.sort(values)
    means = [generator.choice(sample, (RESAMPLES // 20, sample.size)).mean(axis=1) for _ in range(20)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def cohens_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """(observed - chance) / (1 - chance) agreement. Undefined where both raters always give one and the same label."""
    if not first:
        return None
    observed = sum(a == b for a, b in zip(first, second, strict=True)) / len(first)
    chance = sum(first.count(label) * second.count(label) for label in set(first)) / len(first) ** 2
    return (observed - chance) / (1 - chance) if chance < 1 else None
