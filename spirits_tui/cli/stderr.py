"""Progress and warnings go to standard error, inert."""

import sys
from contextlib import suppress

from market.text import inert


def say(text: str) -> None:
    # The terminal may be gone, which is no reason to stop a run or to crash.
    with suppress(OSError):
        print(inert(text), file=sys.stderr)
