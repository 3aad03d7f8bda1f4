"""Puts the kernels of `matmul.c` in the place of llama.cpp's own, on x86-64 Linux.

llama.cpp's CPU library calls its matrix kernels through the dynamic linker, which takes the first
library that defines a name. So it is enough to load ours globally before `llama_cpp` is imported,
and llama.cpp itself stays as published. Where that cannot be done, its own kernels run.
"""

import ctypes
import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

SOURCE = Path(__file__).with_name("matmul.c")
WRITTEN_FOR = "0.3.38"
"""The release of llama-cpp-python whose memory layouts the kernels read."""
# llama.cpp calls these kernels only if it was itself built for AVX2, so the CPU needs no check.
# Fusing a multiplication with an addition would round differently from llama.cpp.
COMPILE = ("cc", "-O2", "-mavx2", "-mfma", "-mf16c", "-ffp-contract=off", "-shared", "-fPIC")

_library: ctypes.CDLL | None = None


def replace_llama_kernels() -> None:
    """Load the kernels, if they suit this machine. Call it before `llama_cpp` is imported."""
    global _library
    if "llama_cpp" in sys.modules or not _suits_this_machine():
        return
    try:
        _library = load_library(ctypes.RTLD_GLOBAL)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"Using llama.cpp's own kernels, which are slower: {error}", file=sys.stderr)


def is_in_use() -> bool:
    return _library is not None


def load_library(mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    """The compiled kernels. They are kept beside Python's bytecode, where that can be written."""
    digest = hashlib.sha256(SOURCE.read_bytes() + " ".join(COMPILE).encode()).hexdigest()
    kept = SOURCE.parent / "__pycache__" / f"matmul-{digest[:16]}.so"
    if kept.exists():
        return ctypes.CDLL(str(kept), mode)
    with tempfile.TemporaryDirectory() as folder:
        fresh = Path(folder) / kept.name
        subprocess.run([*COMPILE, SOURCE, "-o", fresh], check=True)
        with suppress(OSError):
            _keep(fresh, kept)
        return ctypes.CDLL(str(fresh), mode)


def _keep(fresh: Path, kept: Path) -> None:
    """Copy it in under another name first, so that no other worker loads half a file."""
    kept.parent.mkdir(exist_ok=True)
    unfinished = kept.with_suffix(f".{os.getpid()}")
    shutil.copy(fresh, unfinished)
    unfinished.replace(kept)


def _suits_this_machine() -> bool:
    return (
        importlib.util.find_spec("llama_cpp") is not None
        and (platform.system(), platform.machine()) == ("Linux", "x86_64")
        and os.environ.get("SPIRITS_KERNELS") != "off"
        and importlib.metadata.version("llama-cpp-python") == WRITTEN_FOR
    )
