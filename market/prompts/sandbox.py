"""Renders templates that are not ours in a process of their own, within limits.

Templates arrive in run files from strangers. Jinja's sandbox keeps them from Python, but not from
a loop that never ends or a text that fills the memory. A process can be stopped whatever it does.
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
"""Of processor time, so that a busy machine refuses no template that an idle one takes."""
SECONDS_EARNED_BY_A_USE = 0.05
"""What a template may take on average, once it has used up `MAX_SECONDS`."""
SPARE_CHARACTERS = 200_000
"""How much a template may write beyond four times its own text and its values."""
WATCH_SECONDS = 0.02

EXCESSES = {
    "time": f"it takes over {MAX_SECONDS:g} seconds. Give it fewer or shorter loops",
    "memory": f"it takes over {MAX_BYTES // 10**6} MB of memory. Have it build less text",
    "length": f"it writes over {SPARE_CHARACTERS:,} characters. Have it write less",
}


class TemplateFailed(Exception):
    """The template has a fault. The message is Jinja's."""


class LimitExceeded(Exception):
    """The template takes too much. The message says of what, and gives the remedy."""


def render(source: str, values: Mapping[str, Any], *, rounds_numbers: bool = False) -> str:
    """The template's text. `values` must be such as JSON can hold."""
    job = json.dumps({"source": source, "values": values, "rounds_numbers": rounds_numbers})
    return _render_once(source, job)


@lru_cache(maxsize=32)
def _render_once(source: str, job: str) -> str:
    """Every seat asks for the same instructions in every period."""
    return _RENDERER.render(source, job)


class _Renderer:
    """The process, which is started when first needed and again after it has been stopped."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._parent = 0
        self._seconds_left: dict[str, float] = {}

    def render(self, source: str, job: str) -> str:
        with self._lock:
            saved = self._seconds_left.get(source, MAX_SECONDS)
            seconds = min(saved + SECONDS_EARNED_BY_A_USE, MAX_SECONDS)
            limits = {"seconds": seconds, "characters": SPARE_CHARACTERS + 4 * len(job)}
            try:
                reply = self._exchange(f"{json.dumps(limits)}\n{job}\n")
            except BaseException:
                self.stop()  # or its late reply would be taken for the next template's
                raise
            if "exceeded" in reply:
                self.stop()
            self._seconds_left[source] = max(seconds - reply.get("seconds", 0), 0)
        if "exceeded" in reply:
            raise LimitExceeded(EXCESSES[reply["exceeded"]])
        if "error" in reply:
            raise TemplateFailed(reply["error"])
        return str(reply["text"])

    def stop(self) -> None:
        process, self._process = self._process, None
        if process and self._parent == os.getpid():
            with suppress(BrokenPipeError), process:
                process.kill()

    def _exchange(self, request: str) -> dict[str, Any]:
        process = self._running_process()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):  # then it has ended, and its status says why
            process.stdin.write(request.encode())
            process.stdin.flush()
        with selectors.DefaultSelector() as output:
            output.register(process.stdout, selectors.EVENT_READ)
            while not output.select(WATCH_SECONDS):
                if _resident_bytes(process.pid) > MAX_BYTES:
                    return {"exceeded": "memory"}
        line = process.stdout.readline()
        if line.endswith(b"\n"):
            return dict(json.loads(line))
        if process.wait() == -signal.SIGPROF:
            return {"exceeded": "time", "seconds": MAX_SECONDS}
        return {"error": f"the process that renders it ended with status {process.returncode}"}

    def _running_process(self) -> "subprocess.Popen[bytes]":
        # A forked copy of this program must not share the pipes of its parent.
        if self._process is None or self._parent != os.getpid() or self._process.poll() is not None:
            self.stop()
            self._parent = os.getpid()
            self._process = subprocess.Popen(
                [sys.executable, "-P", jinja_renderer.__file__, str(MAX_BYTES)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl+C is for this program to handle
            )
        return self._process


def _resident_bytes(pid: int) -> int:
    import psutil

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


_RENDERER = _Renderer()
atexit.register(_RENDERER.stop)
