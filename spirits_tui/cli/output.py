"""Results on standard output."""

import os
import sys
from collections.abc import Iterable

from market.errors import InputError


def print_result(pieces: Iterable[str]) -> None:
    """A full disk behind a redirection is the user's to mend, and no fault in this program."""
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        # Or Python would try again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(
            f"Cannot write the output: {error.strerror}. It is incomplete. Free some space, or "
            "send it elsewhere."
        ) from error
