"""Tunes the garbage collector, so that it delays neither start-up nor the response to a key."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Each frame of the console makes thousands of short-lived objects, so with Python's default
# threshold the collector would run during most frames.
ALLOCATIONS_BETWEEN_COLLECTIONS = 20_000


@contextmanager
def importing() -> Iterator[None]:
    """Pause garbage collection during a block of imports, and exempt their objects from it after.

    What imports create lives as long as the process, so scanning it for garbage is wasted time.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
        gc.enable()
