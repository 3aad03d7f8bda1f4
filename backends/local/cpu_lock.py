"""A lock with which the workers of one main process take turns at the CPU, a batch at a time.

llama.cpp's threads spin while they wait for each other, so two workers on the same cores each run
at far less than half their speed. The lock is made of file locks on a nameless temporary file, so
the system releases it if its holder dies.
"""

import fcntl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO

# The offsets of the two bytes of the file that are locked.
NEXT_IN_LINE_BYTE = 0
CPU_BYTE = 1


@cache
def shared_file() -> IO[bytes]:
    """Return the main process's lock file, whose descriptor its children inherit."""
    return tempfile.TemporaryFile()


@contextmanager
def holding(descriptor: int) -> Iterator[None]:
    """Wait for the CPU, and hold it for the length of the block.

    With a single lock, a worker could release it and take it again before another woke up. So a
    worker holds a second lock while it waits, and the one that has just had its turn must queue.
    """
    fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, NEXT_IN_LINE_BYTE)
    fcntl.lockf(descriptor, fcntl.LOCK_EX, 1, CPU_BYTE)
    fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, NEXT_IN_LINE_BYTE)
    try:
        yield
    finally:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, CPU_BYTE)
