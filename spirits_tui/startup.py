"""Keeps the garbage collector from delaying the first frame, and later the keys."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """What imports create lives as long as the process, so it need never be swept."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # each frame makes thousands of short-lived objects
        gc.enable()
