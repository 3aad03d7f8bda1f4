"""Whether llama.cpp is built or being built, and what it can do, found without loading it."""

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
MISSING = (
    "Local models need the `local` extra (llama-cpp-python), which is not installed. "
    'In the project\'s folder run `make setup`, or `pip install ".[local]"`.'
)
_STEP = re.compile(rb"^ *\[ *(\d+)(?:/(\d+)|%)\]", re.M)
"""Ninja counts steps as [3/86], and Make as [ 3%]."""


def _package_folder() -> Path | None:
    spec = importlib.util.find_spec("llama_cpp")
    return Path(spec.origin).parent if spec and spec.origin else None


def progress() -> float | None:
    """How far the build that is under way has come, or `None` if there is none."""
    try:
        with LOG.open("rb") as log:
            fcntl.flock(log, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        done, total = [(0, 0), *_STEP.findall(LOG.read_bytes())][-1]
        return int(done) / int(total or 100)
    except OSError:
        return None
    return None


def is_installed() -> bool:
    return _package_folder() is not None and progress() is None


def is_coming() -> bool:
    """Whether it is installed, or can be waited for."""
    return progress() is not None or _package_folder() is not None


def has_failed() -> bool:
    return LOG.exists() and not is_coming()


def failure() -> str:
    """Why local models cannot run."""
    if not LOG.exists():
        return MISSING
    errors = re.findall(r"^.*\berror(?::| at ).*$", LOG.read_text("utf-8", "replace"), re.I | re.M)
    cause = f" The first error is: {errors[0].strip()[:200]}." if errors else ""
    return (
        "llama.cpp did not build. It needs a C++ compiler (build-essential, or Xcode's "
        f"tools).{cause} All of it is in {LOG}. `make setup` tries again."
    )


async def wait_until_built(report: Report) -> None:
    while (share := progress()) is not None:
        report(Activity("building", share))
        await asyncio.sleep(0.5)
    if not is_installed():
        raise BackendError(failure())


async def find_gpu() -> Gpu | None:
    folder = _package_folder()
    if (
        not folder
        or not is_installed()
        or not any(any(folder.glob(f"lib/*ggml-{kind}*")) for kind in GPU_LIBRARIES)
    ):
        return None
    child = await Child.start("backends.local.worker", "devices")
    try:
        child.send({"id": 0, "order": "gpu"})
        packet = await child.receive()
        return Gpu.model_validate(packet["result"]) if packet and packet.get("result") else None
    finally:
        await child.kill()
