"""Keeps an old-style mouse report, as after a tmux reattach, from closing the console."""

import codecs
from functools import partial

from textual.drivers import linux_driver


def forgive_bytes_that_are_not_text() -> None:
    """Such a report holds raw bytes, and Textual's driver has no option but to decode strictly."""
    forgiving = partial(codecs.getincrementaldecoder("utf-8"), errors="replace")
    vars(linux_driver)["getincrementaldecoder"] = lambda encoding: forgiving
