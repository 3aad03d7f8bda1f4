"""Writes a model on disk again as Q4_K_M: `python -m benchmarks.requantise MODEL FILE`.

Most GGUFs that people have are of that kind. This copy is for timing only, since it is rounded
twice.
"""

import ctypes
import os
import sys

import llama_cpp

from backends.catalogue import resolve
from backends.local.files import check_files
from benchmarks.kernels import start_quietly


def main(model: str, target: str) -> None:
    start_quietly()
    source = check_files(resolve(model))[0]
    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M
    params.allow_requantize = True
    failed = llama_cpp.llama_model_quantize(
        os.fsencode(source), os.fsencode(target), ctypes.byref(params)
    )
    if failed:
        sys.exit(f"llama.cpp could not write {target}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
