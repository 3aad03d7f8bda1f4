"""How fast this machine is, measured in about a second without llama.cpp or a model."""

import time
from functools import cache

SIZE = 768
SECONDS = 0.7


@cache
def gigaflops() -> float:
    """The best rate of multiplying matrices on all cores, which is most of a CPU's work here."""
    import numpy as np

    matrix = np.ones((SIZE, SIZE), np.float32)
    fastest = float("inf")
    deadline = time.perf_counter() + SECONDS
    while (started := time.perf_counter()) < deadline:
        np.matmul(matrix, matrix)
        fastest = min(fastest, time.perf_counter() - started)
    return 2 * SIZE**3 / fastest / 1e9
