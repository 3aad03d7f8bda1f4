"""Keeps an old-style mouse report, as sent after a tmux reattach, from crashing the console."""

import codecs
from functools import partial

from textual.drivers import linux_driver


def tolerate_invalid_utf8_input() -> None:
    """Make Textual replace input bytes that are not UTF-8, instead of raising an error.

    An old-style mouse report gives the pointer's position as raw bytes.
    """
    lenient_decoder = partial(codecs.getincrementaldecoder("utf-8"), errors="replace")
    # The driver has no option for this, so the function that it imported is replaced.
    # tests/console/test_textual_internals.py fails if the driver stops using that function.
    vars(linux_driver)["getincrementaldecoder"] = lambda encoding: lenient_decoder
