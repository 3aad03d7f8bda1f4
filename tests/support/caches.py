"""Drives a KV cache without the scheduler."""

import platform
from pathlib import Path

import llama_cpp
import pytest

from backends.local.worker.cache import CacheClaim


def read(cache, sequence, text, steps=8):
    """Read a prompt's tokens into a sequence, and return how many of them were cached already.

    `steps` is the number of tokens for which room is kept after the prompt.
    """
    claim = CacheClaim(sequence, text, steps)
    cache.end(sequence)
    cached_tokens = cache.begin(claim)
    held_tokens = cached_tokens
    while held_tokens < len(text):
        held_tokens = cache.read(claim)
    return cached_tokens


def require_exact_kernels(calibration_found_them):
    """End a test that needs a shared cache, if the worker's calibration found no exact kernels.

    On a build that is known to have them, this is a failure of the calibration. On any other build
    it may be the truth, so the test is skipped.
    """
    if calibration_found_them:
        return
    if _build_is_known_to_be_exact():
        pytest.fail("the calibration found no exact kernels, although this build has them")
    pytest.skip("this build's kernels cannot share a cache repeatably")


def _build_is_known_to_be_exact():
    """Return whether this is a plain CPU build for x86-64 Linux with AVX2.

    It asks only llama.cpp and the system, so that no fault in our code can change the answer.
    """
    libraries = Path(llama_cpp.__file__).with_name("lib")
    return (
        (platform.system(), platform.machine()) == ("Linux", "x86_64")
        and b"AVX2 = 1" in llama_cpp.llama_print_system_info()
        and not llama_cpp.llama_supports_gpu_offload()
        and not any(libraries.glob("libggml-blas*"))
    )
