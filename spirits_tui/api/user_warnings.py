"""Gives the warnings that a command would print as Python warnings."""

import warnings

from market.text import without_controls


def warn(text: str, depth: int = 1) -> None:
    """Issue a warning that points at the user's own line of code.

    `depth` is the number of our functions between that line and this one. It is 1 when a public
    function calls `warn` itself.
    """
    warnings.warn(without_controls(text), stacklevel=depth + 2)
