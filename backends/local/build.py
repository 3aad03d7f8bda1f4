"""Tells whether llama.cpp is built, is being built or failed to build, without importing it.

The build runs in another process (see `install`), which holds a lock on the log until it ends.
"""

import asyncio
import fcntl
import importlib.util
import re
import sys
from pathlib import Path

from backends.local.child import Child
from backends.local.fit import Gpu
from backends.protocol import Activity, BackendError, Report

GPU_LIBRARIES = ("cuda", "metal", "vulkan", "hip", "sycl", "musa", "opencl")
LOG = Path(sys.prefix) / "llama-build.log"
# It names the library itself, since an install from a wheel or a git URL has no project folder.
NOT_INSTALLED_MESSAGE = (
    "Local models need the `local` extra, which is not installed. Run `make setup` in a clone of "
    "the project, or else `pip install llama-cpp-python==0.3.38`."
)
PROGRESS_LINE = re.compile(rb"^ *\[ *(\d+)(?:/(\d+)|%)\]", re.M)
"""Ninja shows its progress as [3/86], and Make as [ 3%]."""
ERROR_LINE = re.compile(r"^.*\berror(?::| at ).*$", re.I | re.M)
MAX_ERROR_CHARACTERS = 200
POLL_SECONDS = 0.5


def _package_folder() -> Path | None:
    """Return the folder of the `llama_cpp` package, or `None` if it is not installed."""
    spec = importlib.util.find_spec("llama_cpp")
    if spec is None or not spec.origin:
        return None
    return Path(spec.origin).parent


def progress() -> float | None:
    """Return how far the running build has come, from 0 to 1, or `None` if none is running."""
    if not _is_log_locked():
        return None
    progress_lines = PROGRESS_LINE.findall(LOG.read_bytes())
    if not progress_lines:
        return 0.0
    done, total = progress_lines[-1]
    return int(done) / int(total or 100)  # a percentage has no total


def _is_log_locked() -> bool:
    try:
        with LOG.open("rb") as log:
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:  # there is no log
        return False
    return False


def is_installed() -> bool:
    """Return whether llama.cpp can be used now: it is installed, and is not being rebuilt."""
    return _package_folder() is not None and progress() is None


def is_installed_or_building() -> bool:
    """Return whether llama.cpp is installed or is being built."""
    return progress() is not None or _package_folder() is not None


def has_failed() -> bool:
    """Return whether a build was tried and left no llama.cpp installed."""
    return LOG.exists() and not is_installed_or_building()


def failure() -> str:
    """Return the message that tells the user why llama.cpp is missing, and what to do."""
    if not LOG.exists():
        return NOT_INSTALLED_MESSAGE
    cause = ""
    first_error = ERROR_LINE.search(LOG.read_text("utf-8", "replace"))
    if first_error:
        cause = f" The first error is: {first_error[0].strip()[:MAX_ERROR_CHARACTERS]}."
    return (
        "llama.cpp did not build. It needs a C++ compiler (build-essential, or Xcode's "
        f"tools).{cause} The full log is in {LOG}. Run `make setup` to try again."
    )


async def wait_until_built(report: Report) -> None:
    """Wait for any running build, and report its progress. Raises if llama.cpp is then missing."""
    while True:
        share_done = progress()
        if share_done is None:
            break
        report(Activity("building", share_done))
        await asyncio.sleep(POLL_SECONDS)
    if not is_installed():
        raise BackendError(failure())


async def find_gpu() -> Gpu | None:
    """Return the GPU that llama.cpp would use, or `None`. A short-lived worker is asked."""
    if not _has_gpu_library():  # which spares a CPU build the start of a process
        return None
    child = await Child.start("backends.local.worker", "devices")
    try:
        child.send({"id": 0, "order": "gpu"})
        packet = await child.receive()
        if not packet or not packet.get("result"):
            return None
        return Gpu.model_validate(packet["result"])
    finally:
        await child.kill()


def _has_gpu_library() -> bool:
    """Return whether llama.cpp is installed and was built for some kind of GPU."""
    folder = _package_folder()
    if folder is None or not is_installed():
        return False
    return any(list(folder.glob(f"lib/*ggml-{name}*")) for name in GPU_LIBRARIES)
