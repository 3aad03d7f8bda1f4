"""What the installed llama.cpp build can do, found without loading it into this process."""

import importlib.util
from pathlib import Path

from backends.local.child import Child
from backends.local.fit import Gpu

GPU_LIBRARIES = ("cuda", "metal", "vulkan", "hip", "sycl", "musa", "opencl")
MISSING = (
    "Local models need the `local` extra (llama-cpp-python), which is not installed. "
    'In the project\'s folder run `make setup`, or `pip install ".[local]"`.'
)


def _package_folder() -> Path | None:
    spec = importlib.util.find_spec("llama_cpp")
    return Path(spec.origin).parent if spec and spec.origin else None


def is_installed() -> bool:
    return _package_folder() is not None


async def find_gpu() -> Gpu | None:
    folder = _package_folder()
    if not folder or not any(any(folder.glob(f"lib/*ggml-{kind}*")) for kind in GPU_LIBRARIES):
        return None
    child = await Child.start("backends.local.worker", "devices")
    try:
        child.send({"id": 0, "order": "gpu"})
        packet = await child.receive()
        return Gpu.model_validate(packet["result"]) if packet and packet.get("result") else None
    finally:
        await child.kill()
