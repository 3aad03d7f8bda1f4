"""Progress and warnings go to standard error, inert."""

import sys

from market.text import inert


def say(text: str) -> None:
    print(inert(text), file=sys.stderr)
