"""Lets the workers of one market take turns at the CPU.

llama.cpp's threads spin while they wait for each other, so two workers on the same cores each run
at far less than half their speed. This is a pair of locks on a nameless file, and a worker that
dies lets go of it.
"""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO

QUEUE = 0
CORES = 1


@cache
def shared_file() -> IO[bytes]:
    """The parent's, which its children inherit."""
    return tempfile.TemporaryFile()


@contextmanager
def holding(descriptor: int) -> Iterator[None]:
    """Whoever is next holds `QUEUE`, so a worker that lets go cannot at once take over again."""
    fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, QUEUE)
    fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, CORES)
    fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, QUEUE)
    try:
        yield
    finally:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, CORES)
