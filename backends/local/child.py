"""Starts helper processes, and exchanges packets with them as lines of JSON on stdin and stdout.

`Child` is the parent's end of the pipes, and `ParentLink` is the child's.
"""

import asyncio
import json
import os
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

from backends.home import logs_dir
from backends.local import cpu_lock

Packet = dict[str, Any]
MAX_PACKET_BYTES = 1 << 26
MAX_LOG_BYTES = 1 << 22
"""A log that has grown beyond this is emptied when the next child starts."""
PARTING_SECONDS = 2
"""How long a child that has closed its connection is given to exit."""
CLEANUP_SECONDS = 10
"""How long a child that is told to stop is given to remove its unfinished files."""
STDIN = 0
STDOUT = 1
STDERR = 2


class Child:
    """A helper process, as its parent sees it. Its stderr goes to the file `log`."""

    def __init__(self, process: asyncio.subprocess.Process, log: Path) -> None:
        self._process = process
        self.log = log

    @classmethod
    async def start(cls, module: str, log_name: str) -> Self:
        """Run `module` in a new Python process. It must create a `ParentLink` first thing."""
        log = logs_dir() / f"{log_name}.log"
        lock_descriptor = cpu_lock.shared_file().fileno()
        # -P keeps the user's working folder off the import path, where it could shadow our code.
        command = (sys.executable, "-P", "-m", module, str(lock_descriptor))
        with _open_log(log) as log_file:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log_file,
                pass_fds=[lock_descriptor],
                limit=MAX_PACKET_BYTES,
                start_new_session=True,  # so that Ctrl+C reaches only the parent
            )
        return cls(process, log)

    def send(self, packet: Packet) -> None:
        """Send a packet without waiting. It is dropped if the child is gone."""
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps(packet).encode() + b"\n")

    async def receive(self) -> Packet | None:
        """Return the next packet, or `None` once the child has closed its end."""
        assert self._process.stdout
        line = await self._process.stdout.readline()
        if not line.endswith(b"\n"):  # the end of the stream, perhaps in mid-packet
            return None
        packet: Packet = json.loads(line)
        return packet

    async def how_it_ended(self) -> str:
        """Return a few words on why the child stopped answering, such as "exit status 1".

        A child that is still running after a short wait is killed.
        """
        try:
            status = await asyncio.wait_for(self._process.wait(), PARTING_SECONDS)
        except TimeoutError:
            await self.kill()
            return "it closed its connection"
        if status >= 0:
            return f"exit status {status}"
        # A negative status is the number of the signal that ended it.
        return (signal.strsignal(-status) or "a signal").lower()

    async def stop(self) -> None:
        """Close the child's stdin, give it time to clean up, and then kill it if need be."""
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._process.communicate(), CLEANUP_SECONDS)
        await self.kill()

    async def kill(self) -> None:
        """Kill the child at once, and wait until it is gone."""
        with suppress(ProcessLookupError):
            if self._process.returncode is None:
                os.kill(self._process.pid, signal.SIGKILL)
        await self._process.communicate()


def _open_log(path: Path) -> IO[bytes]:
    """Open a child's log for writing. If that fails, the child runs without one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        is_too_long = path.exists() and path.stat().st_size > MAX_LOG_BYTES
        return path.open("wb" if is_too_long else "ab")
    except OSError:
        return Path(os.devnull).open("wb")


class ParentLink:
    """The child's connection to its parent. Packets from the parent arrive in `inbox`.

    The process exits as soon as the parent hangs up or dies. With `cleans_up`, the main thread
    first gets one `KeyboardInterrupt`, so that its `finally` blocks run. SIGTERM does the same.
    """

    def __init__(self, *, cleans_up: bool = False) -> None:
        self._cleans_up = cleans_up
        if cleans_up:
            signal.signal(signal.SIGTERM, _interrupt_once)
        # Keep the pipe for packets, and send whatever a library prints to the log instead.
        self._to_parent = os.fdopen(os.dup(STDOUT), "w")
        os.dup2(STDERR, STDOUT)
        self.cpu_lock = int(sys.argv[1])
        """The file descriptor to pass to `cpu_lock.holding`."""
        self.inbox: queue.SimpleQueue[Packet] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, packet: Packet, *, flush: bool = True) -> None:
        self._to_parent.write(json.dumps(packet) + "\n")
        if flush:
            self.flush()

    def flush(self) -> None:
        self._to_parent.flush()

    def _listen(self) -> None:
        """Fill the inbox until the parent hangs up, and then end the process."""
        try:
            for line in os.fdopen(os.dup(STDIN), "rb"):
                self.inbox.put(json.loads(line))
        finally:
            if self._cleans_up:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
                time.sleep(CLEANUP_SECONDS)  # the process ends sooner if the main thread does
            # This works even while the main thread is deep in llama.cpp.
            os._exit(0)


def _interrupt_once(*_: object) -> None:
    """Raise `KeyboardInterrupt`, and ignore later signals, which would interrupt the cleanup."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt
