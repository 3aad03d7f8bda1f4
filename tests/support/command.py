"""The installed `spirits` command, as a user runs it."""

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


def start(*arguments):
    return subprocess.Popen(
        [SPIRITS, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def read_until(process, words):
    assert any(words in line for line in iter(process.stderr.readline, "")), f"it ended without saying {words!r}"
