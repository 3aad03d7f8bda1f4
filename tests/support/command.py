"""The installed `spirits` command, as a user runs it."""

import signal
import subprocess
import sys
from pathlib import Path

SPIRITS = str(Path(sys.executable).with_name("spirits"))


def spirits(*arguments, status=0, **options):
    done = subprocess.run(
        [SPIRITS, *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


class Process(subprocess.Popen):
    def __exit__(self, failure, *details):
        if failure:
            self.kill()
        super().__exit__(failure, *details)


def start(*arguments):
    return Process(
        [SPIRITS, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def read_until(process, words):
    assert any(words in line for line in iter(process.stderr.readline, "")), f"it ended without saying {words!r}"
