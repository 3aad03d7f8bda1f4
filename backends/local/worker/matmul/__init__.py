"""Puts the matrix kernels of `q4.c` and `q6.c` in the place of llama.cpp's own, on x86-64 Linux.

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

SOURCES = (Path(__file__).with_name("q4.c"), Path(__file__).with_name("q6.c"))
WRITTEN_FOR = "0.3.38"
"""The release of llama-cpp-python whose memory layouts the kernels read."""
# Fusing a multiplication with an addition would round differently from llama.cpp.
COMPILE = ("cc", "-O2", "-mavx2", "-mfma", "-mf16c", "-ffp-contract=off", "-shared", "-fPIC")
CPU_FEATURES = {"avx2", "fma", "f16c"}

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


def take_over_q6_k(takes: bool) -> None:
    """Say whether steps through Q6_K weights go to our kernel, which rounds in its own way."""
    if _library:
        ctypes.c_bool.in_dll(_library, "spirits_takes_q6_K").value = takes


def load_library(mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    """The compiled kernels. They are kept beside Python's bytecode, where that can be written."""
    installed = importlib.metadata.distribution("llama-cpp-python")
    headers = installed.locate_file("include")
    libraries = installed.locate_file("llama_cpp/lib")
    command = [*COMPILE, *map(str, SOURCES), f"-I{headers}", f"-L{libraries}"]
    command += [f"-Wl,-rpath,{libraries}", "-lggml-cpu", "-lggml-base", "-ldl"]
    recipe = [source.read_bytes() for source in SOURCES] + [os.fsencode(word) for word in command]
    digest = hashlib.sha256(b"\0".join(recipe)).hexdigest()
    kept = Path(__file__).with_name("__pycache__") / f"matmul-{digest[:16]}.so"
    if kept.exists():
        return ctypes.CDLL(str(kept), mode)
    with tempfile.TemporaryDirectory() as folder:
        fresh = Path(folder) / kept.name
        subprocess.run([*command, "-o", fresh], check=True)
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
        and CPU_FEATURES.issubset(Path("/proc/cpuinfo").read_text("utf-8").split())
    )
