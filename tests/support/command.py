"""Runs the `spirits` command, in the test's own process where possible."""

import asyncio
import io
import signal
import subprocess
import sys
import threading
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from spirits_tui import cli
from tests.support import LONG_PATIENCE

SPIRITS = str(Path(sys.executable).with_name("spirits"))


def spirits(*arguments, status=0, **options):
    """Run the command to its end, check its exit status, and return a `CompletedProcess`.

    It gets a process of its own if it is given `options` for `subprocess.run`, or if the test is
    async, since the command starts its own event loop. That costs seconds of imports, so a test
    that calls it often should be neither.
    """
    command = [SPIRITS, *map(str, arguments)]
    if options or asyncio._get_running_loop():
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=LONG_PATIENCE,
            **options,
        )
    else:
        done = _run_in_this_process(command)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def _run_in_this_process(command):
    status = 0
    with (
        patch("sys.argv", command),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        try:
            cli.main()
        except SystemExit as ending:
            status = ending.code or 0
    return subprocess.CompletedProcess(command, status, stdout.getvalue(), stderr.getvalue())


class Process(subprocess.Popen):
    """A process that is killed when its test fails, or after `LONG_PATIENCE` seconds.

    So no wait for the process or for its output can hang.
    """

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self._deadline = threading.Timer(LONG_PATIENCE, self.kill)
        self._deadline.daemon = True
        self._deadline.start()

    def __exit__(self, failure, *details):
        if failure:
            self.kill()
        super().__exit__(failure, *details)
        self._deadline.cancel()


def start(*arguments):
    """Start the command in a process of its own, with pipes from its stdout and stderr."""
    return Process(
        [SPIRITS, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        preexec_fn=_restore_default_signals,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def _restore_default_signals():
    # A child would ignore SIGINT if pytest runs as a background job, and SIGHUP under nohup.
    for signal_number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(signal_number, signal.SIG_DFL)


def read_until(process, words):
    """Read the process's stderr up to the first line that holds `words`."""
    for line in iter(process.stderr.readline, ""):
        if words in line:
            return
    raise AssertionError(f"the command ended without saying {words!r}")
