"""Finds the GPU and the number of CPU threads that llama.cpp can use."""

import ctypes
import os

import llama_cpp
from llama_cpp._ggml import libggml

from backends.local.fit import Gpu
from backends.local.machine import fast_cores

# Values of ggml's `enum ggml_backend_dev_type`.
DISCRETE_GPU = 1
INTEGRATED_GPU = 2


def chosen_threads() -> int | None:
    """Return the number of threads that the user set in SPIRITS_THREADS, if any."""
    setting = os.environ.get("SPIRITS_THREADS", "")
    return int(setting) if setting.isdecimal() else None


def threads() -> int:
    """Return how many threads llama.cpp is given: the user's choice, or one for each fast core."""
    return chosen_threads() or fast_cores()


def find_gpu() -> Gpu | None:
    """Return the machine's GPUs as a single one with all their free memory, or `None`.

    They count as one because llama.cpp spreads a model's layers over them. Integrated GPUs count
    only if there is no discrete one.
    """
    if os.environ.get("SPIRITS_GPU") == "off" or not llama_cpp.llama_supports_gpu_offload():
        return None
    all_gpus = _list_gpus()
    discrete_gpus = [gpu for gpu in all_gpus if not gpu.shares_ram]
    usable_gpus = discrete_gpus or all_gpus
    if not usable_gpus:
        return None
    free_bytes = sum(gpu.free_bytes for gpu in usable_gpus)
    return usable_gpus[0].model_copy(update={"free_bytes": free_bytes})


def _list_gpus() -> list[Gpu]:
    # llama-cpp-python does not declare these functions, and ctypes would assume that they give int.
    libggml.ggml_backend_dev_count.restype = ctypes.c_size_t
    libggml.ggml_backend_dev_get.restype = ctypes.c_void_p
    libggml.ggml_backend_dev_description.restype = ctypes.c_char_p

    gpus = []
    for index in range(libggml.ggml_backend_dev_count()):
        device = ctypes.c_void_p(libggml.ggml_backend_dev_get(ctypes.c_size_t(index)))
        device_type = libggml.ggml_backend_dev_type(device)
        if device_type not in (DISCRETE_GPU, INTEGRATED_GPU):
            continue
        free_bytes = ctypes.c_size_t()
        total_bytes = ctypes.c_size_t()
        libggml.ggml_backend_dev_memory(device, ctypes.byref(free_bytes), ctypes.byref(total_bytes))
        name = libggml.ggml_backend_dev_description(device).decode(errors="replace")
        # Apple's chips have unified memory, whichever type they report.
        shares_ram = device_type == INTEGRATED_GPU or "Apple" in name
        gpus.append(Gpu(name=name, free_bytes=free_bytes.value, shares_ram=shares_ram))
    return gpus
