"""Lets the console end when its terminal is closed in the middle of drawing."""

from contextlib import suppress

from textual.drivers import linux_driver
from textual.drivers._writer_thread import WriterThread


class DrainingWriter(WriterThread):
    """Throws away what it is given once the terminal is gone.

    Textual's own writer dies there. Its queue then fills, and the next write waits for ever,
    so the app cannot close its run, and no signal but SIGKILL ends it.
    """

    def run(self) -> None:
        # `None` is the signal to stop.
        for text in iter(self._queue.get, None):
            with suppress(OSError):
                self._file.write(text)
                if self._queue.empty():
                    self._file.flush()
        with suppress(OSError):
            self._file.flush()


def survive_a_closed_terminal() -> None:
    # The driver has no option for this, so the class that it imported is replaced.
    vars(linux_driver)["WriterThread"] = DrainingWriter
