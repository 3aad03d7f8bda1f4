"""Replaces llama.cpp's matrix kernels with the faster ones of `q4.c` and `q6.c`, on x86-64 Linux.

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
SUPPORTED_LLAMA_VERSION = "0.3.38"
"""The release of llama-cpp-python whose memory layouts the kernels read."""
# With contraction on, the compiler could fuse a multiplication with an addition, and so round
# differently from llama.cpp.
COMPILER = ("cc", "-O2", "-mavx2", "-mfma", "-mf16c", "-ffp-contract=off", "-shared", "-fPIC")
REQUIRED_CPU_FEATURES = {"avx2", "fma", "f16c"}

_library: ctypes.CDLL | None = None


def replace_llama_kernels() -> None:
    """Load our kernels, if they suit this machine. Call it before `llama_cpp` is imported."""
    global _library
    if "llama_cpp" in sys.modules or not _suits_this_machine():
        return
    try:
        _library = load_library(ctypes.RTLD_GLOBAL)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"Using llama.cpp's own kernels, which are slower: {error}", file=sys.stderr)


def is_in_use() -> bool:
    """Return whether our kernels have replaced llama.cpp's in this process."""
    return _library is not None


def use_our_q6_k_kernel(enabled: bool) -> None:
    """Turn our Q6_K kernel on or off for decode steps. It rounds differently from llama.cpp's."""
    if _library:
        ctypes.c_bool.in_dll(_library, "spirits_takes_q6_K").value = enabled


def load_library(mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    """Load the kernels as a shared library, and compile them first if need be.

    The library is cached beside Python's bytecode, if that folder can be written to.
    """
    command = _compile_command()
    cached_path = _cache_path(command)
    if cached_path.exists():
        return ctypes.CDLL(str(cached_path), mode)
    with tempfile.TemporaryDirectory() as folder:
        compiled_path = Path(folder) / cached_path.name
        subprocess.run([*command, "-o", compiled_path], check=True)
        with suppress(OSError):
            _copy_atomically(compiled_path, cached_path)
        return ctypes.CDLL(str(compiled_path), mode)


def _compile_command() -> list[str]:
    """Return the command that builds the kernels against the installed llama.cpp, without `-o`."""
    package = importlib.metadata.distribution("llama-cpp-python")
    headers = package.locate_file("include")
    libraries = package.locate_file("llama_cpp/lib")
    command = [*COMPILER, *map(str, SOURCES), f"-I{headers}", f"-L{libraries}"]
    command += [f"-Wl,-rpath,{libraries}", "-lggml-cpu", "-lggml-base", "-ldl"]
    return command


def _cache_path(command: list[str]) -> Path:
    """Return where the compiled library is cached. Its name changes with the sources or command."""
    inputs = [source.read_bytes() for source in SOURCES]
    inputs += [os.fsencode(argument) for argument in command]
    digest = hashlib.sha256(b"\0".join(inputs)).hexdigest()
    return Path(__file__).with_name("__pycache__") / f"matmul-{digest[:16]}.so"


def _copy_atomically(source: Path, target: Path) -> None:
    """Copy a file under another name and then rename it, so that no worker loads half of it."""
    target.parent.mkdir(exist_ok=True)
    unfinished = target.with_suffix(f".{os.getpid()}")
    shutil.copy(source, unfinished)
    unfinished.replace(target)


def _suits_this_machine() -> bool:
    return (
        importlib.util.find_spec("llama_cpp") is not None
        and (platform.system(), platform.machine()) == ("Linux", "x86_64")
        and os.environ.get("SPIRITS_KERNELS") != "off"
        and importlib.metadata.version("llama-cpp-python") == SUPPORTED_LLAMA_VERSION
        and REQUIRED_CPU_FEATURES.issubset(Path("/proc/cpuinfo").read_text("utf-8").split())
    )
