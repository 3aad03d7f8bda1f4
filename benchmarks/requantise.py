"""Writes a Q4_K_M copy of a model that is on disk: `python -m benchmarks.requantise MODEL FILE`.

Most GGUFs that people have are in that quantisation. Use the copy only for timing, since its
weights have been rounded twice.
"""

import ctypes
import os
import sys
from pathlib import Path

import llama_cpp

from backends.catalogue import resolve
from backends.local.files import check_files
from benchmarks.kernels import start_llama_quietly


def write_q4_k_m(source: Path, target: Path) -> None:
    """Quantise a GGUF to Q4_K_M, even if it is quantised already."""
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M
    params.allow_requantize = True
    failed = llama_cpp.llama_model_quantize(
        os.fsencode(source), os.fsencode(target), ctypes.byref(params)
    )
    if failed:
        sys.exit(f"llama.cpp could not write {target}.")


def main(model: str, target: str) -> None:
    start_llama_quietly()
    write_q4_k_m(check_files(resolve(model))[0], Path(target))


if __name__ == "__main__":
    main(*sys.argv[1:])
