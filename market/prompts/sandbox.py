"""Renders users' templates in a child process, with limits on time, memory and output.

A run file from a stranger carries its own templates. Jinja's sandbox keeps them away from Python,
but it does not stop an endless loop or a string that fills the memory. A process can be killed
whatever it is doing. `jinja_renderer.py` is the child, and describes the messages.
"""

import atexit
import json
import os
import selectors
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from market.prompts import jinja_renderer

MAX_BYTES = 300_000_000
MAX_SECONDS = 2.0
"""The most CPU time for one rendering. Unlike clock time, it is the same on a busy machine."""
SECONDS_ADDED_PER_USE = 0.05
"""Each template has an allowance of CPU time, which starts at `MAX_SECONDS` and is topped up by
this much on each use. So a template cannot take nearly the limit again and again."""
SPARE_CHARACTERS = 200_000
"""How much a template may write, on top of four times the length of its source and values."""
MEMORY_POLL_SECONDS = 0.02

LIMIT_MESSAGES = {
    "time": f"it takes over {MAX_SECONDS:g} seconds. Give it fewer or shorter loops",
    "memory": f"it takes over {MAX_BYTES // 10**6} MB of memory. Have it build less text",
    "length": f"it writes over {SPARE_CHARACTERS:,} characters. Have it write less",
}


class TemplateFailed(Exception):
    """The template has an error. The message is Jinja's."""


class LimitExceeded(Exception):
    """The template passed a limit. The message says which, and gives the remedy."""


def render(source: str, values: Mapping[str, Any], *, rounds_numbers: bool = False) -> str:
    """Render a template in the child process. `values` must be serialisable as JSON."""
    job = json.dumps({"source": source, "values": values, "rounds_numbers": rounds_numbers})
    return _render_cached(source, job)


# The cache matters because every seat asks for the same instructions in every period.
@lru_cache(maxsize=32)
def _render_cached(source: str, job: str) -> str:
    return _RENDERER.render(source, job)


class _RendererProcess:
    """Manages the child, which is started when first needed and again after it has been killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._parent_pid = 0
        self._seconds_left_by_source: dict[str, float] = {}

    def render(self, source: str, job: str) -> str:
        """Send a job to the child and return its text, charging the time to `source`."""
        with self._lock:
            seconds_left = self._seconds_left_by_source.get(source, MAX_SECONDS)
            seconds_allowed = min(seconds_left + SECONDS_ADDED_PER_USE, MAX_SECONDS)
            limits = {"seconds": seconds_allowed, "characters": SPARE_CHARACTERS + 4 * len(job)}
            try:
                reply = self._exchange(f"{json.dumps(limits)}\n{job}\n")
            except BaseException:
                # After Ctrl+C, say, the child's late reply would be taken for the next job's.
                self.stop()
                raise
            if "exceeded" in reply:
                self.stop()
            seconds_used = reply.get("seconds", 0)
            self._seconds_left_by_source[source] = max(seconds_allowed - seconds_used, 0)

        if "exceeded" in reply:
            raise LimitExceeded(LIMIT_MESSAGES[reply["exceeded"]])
        if "error" in reply:
            raise TemplateFailed(reply["error"])
        return str(reply["text"])

    def stop(self) -> None:
        """Kill the child, unless it belongs to a process from which this one was forked."""
        process = self._process
        self._process = None
        if process and self._parent_pid == os.getpid():
            # Leaving `with process` closes the pipes and waits for the child to end.
            with suppress(BrokenPipeError), process:
                process.kill()

    def _exchange(self, request: str) -> dict[str, Any]:
        """Send one request and return the reply. If the child gives none, the result says why."""
        process = self._running_process()
        assert process.stdin and process.stdout
        # A broken pipe means that the child has ended. Its exit status is looked at below.
        with suppress(BrokenPipeError):
            process.stdin.write(request.encode())
            process.stdin.flush()

        # Watch the child's memory while waiting, since not every system lets it limit its own.
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ)
            while not selector.select(MEMORY_POLL_SECONDS):
                if _resident_bytes(process.pid) > MAX_BYTES:
                    return {"exceeded": "memory"}

        line = process.stdout.readline()
        if line.endswith(b"\n"):
            return dict(json.loads(line))
        if process.wait() == -signal.SIGPROF:  # the signal of the child's CPU timer
            return {"exceeded": "time", "seconds": MAX_SECONDS}
        return {"error": f"the process that renders it ended with status {process.returncode}"}

    def _running_process(self) -> "subprocess.Popen[bytes]":
        # A forked copy of this program must not share its parent's pipes, so it starts its own.
        is_our_child = self._parent_pid == os.getpid()
        if self._process is not None and is_our_child and self._process.poll() is None:
            return self._process

        self.stop()
        self._parent_pid = os.getpid()
        self._process = subprocess.Popen(
            # -P keeps the script's folder off `sys.path`, where our files could shadow a library.
            [sys.executable, "-P", jinja_renderer.__file__, str(MAX_BYTES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that Ctrl+C reaches only the parent
        )
        return self._process


def _resident_bytes(pid: int) -> int:
    """Return the memory that a process holds, or 0 if it has ended."""
    import psutil

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


_RENDERER = _RendererProcess()
atexit.register(_RENDERER.stop)
