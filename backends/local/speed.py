"""Measures how fast this machine is, in about a second and without llama.cpp or a model."""

import time
from functools import cache

MATRIX_SIZE = 768
MEASURING_SECONDS = 0.7


@cache
def gigaflops() -> float:
    """Return the best rate at which all the cores multiply matrices, which is most of inference."""
    import numpy as np  # imported here, so that start-up does not wait for it

    matrix = np.ones((MATRIX_SIZE, MATRIX_SIZE), np.float32)
    fastest_seconds = float("inf")
    deadline = time.perf_counter() + MEASURING_SECONDS
    while time.perf_counter() < deadline:
        started = time.perf_counter()
        np.matmul(matrix, matrix)
        fastest_seconds = min(fastest_seconds, time.perf_counter() - started)
    # The product of two n x n matrices takes n^3 multiplications and as many additions.
    return 2 * MATRIX_SIZE**3 / fastest_seconds / 1e9
