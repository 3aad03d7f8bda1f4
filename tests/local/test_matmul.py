"""Our matrix kernels, beside those of llama.cpp that they replace."""

import ctypes
import pickle
import platform
import subprocess
import sys
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
import pytest

from backends.local.worker import kernels, matmul
from tests.support.gguf_files import random_model

pytestmark = pytest.mark.skipif(
    platform.system() != "Linux" or b"AVX2 = 1" not in llama_cpp.llama_print_system_info(),
    reason="the kernels are for x86-64 Linux with AVX2",
)

COLUMNS = 24
KINDS = {
    # kernel, the function that quantises its tokens, weights a block, bytes of a group of weights
    # and of tokens, and the half-precision scales that open a group of weights
    "Q4_0": ("ggml_gemm_q4_0_8x8_q8_0", "ggml_quantize_mat_q8_0_4x8", 32, 144, 136, 8),
    "Q4_K": ("ggml_gemm_q4_K_8x8_q8_K", "ggml_quantize_mat_q8_K_4x8", 256, 1152, 1168, 16),
}


@pytest.fixture(scope="module")
def theirs():
    library = ctypes.CDLL(str(Path(llama_cpp.__file__).with_name("lib") / "libggml-cpu.so"))
    library.ggml_cpu_init()
    return library


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


def product(library, theirs, kind, tokens, weight_byte=None):
    kernel, quantise, block, weight_bytes, token_bytes, scales = KINDS[kind]
    count, width = tokens.shape
    chance = np.random.default_rng(1)
    weights = chance.integers(0, 256, (COLUMNS // 8 * width // block, weight_bytes), np.uint8)
    if weight_byte is not None:
        weights[:] = weight_byte
    halves = chance.normal(size=(len(weights), scales)).astype(np.float16)
    weights[:, : 2 * scales] = halves.view(np.uint8)
    groups = np.zeros((count // 4, width // block * token_bytes), np.uint8)
    for number, group in enumerate(groups):
        quantiser = getattr(theirs, quantise)
        quantiser(address(tokens[4 * number]), address(group), ctypes.c_int64(width))
    output = np.zeros((count, COLUMNS), np.float32)
    stride = ctypes.c_size_t(COLUMNS)
    getattr(library, kernel)(
        width, address(output), stride, address(weights), address(groups), count, COLUMNS
    )
    return output


def random_tokens(count, width=768):
    return np.random.default_rng(count).normal(size=(count, width)).astype(np.float32)


@pytest.mark.parametrize("count", [4, 8, 16, 20, 76])
def test_q4_0_gives_llama_cpps_very_bits(theirs, count):
    ours, expected = (
        product(library, theirs, "Q4_0", random_tokens(count))
        for library in (matmul.load_library(), theirs)
    )
    assert expected.any() and ours.tobytes() == expected.tobytes()


@pytest.mark.parametrize("count", [4, 20])
def test_q4_k_differs_only_by_rounding(theirs, count):
    ours, expected = (
        product(library, theirs, "Q4_K", random_tokens(count))
        for library in (matmul.load_library(), theirs)
    )
    assert np.abs(ours - expected).max() < 1e-5 * np.abs(expected).max()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("kind", "largest_weights"), [("Q4_0", 0x77), ("Q4_K", 0xFF)])
def test_the_largest_weights_and_activations_do_not_overflow(theirs, kind, largest_weights, sign):
    tokens = np.full((4, 256), sign, np.float32)
    ours, expected = (
        product(library, theirs, kind, tokens, largest_weights)
        for library in (matmul.load_library(), theirs)
    )
    assert ours == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_tokens_bits_do_not_depend_on_its_batch(theirs, kind):
    tokens = random_tokens(24)
    together = product(matmul.load_library(), theirs, kind, tokens)
    apart = product(matmul.load_library(), theirs, kind, tokens[14:18])
    assert apart.any() and together[14:18].tobytes() == apart.tobytes()


@pytest.mark.parametrize(("setting", "replaced"), [("", True), ("off", False)])
def test_llama_cpp_binds_to_them_unless_they_are_switched_off(monkeypatch, setting, replaced):
    """The dynamic linker reports each binding. A new llama-cpp-python fails here first."""
    monkeypatch.setenv("SPIRITS_KERNELS", setting)
    monkeypatch.setenv("LD_DEBUG", "bindings")
    program = f"import {matmul.__name__} as m; m.replace_llama_kernels(); import llama_cpp"
    log = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr
    for kernel, *_ in KINDS.values():
        bindings = [line for line in log.splitlines() if f"`{kernel}'".encode() in line]
        assert bindings and all((b"matmul-" in line) is replaced for line in bindings)


def test_k_quants_are_repacked_only_for_these_kernels(monkeypatch):
    assert not kernels.should_repack("Q4_K - Medium", 0)
    monkeypatch.setattr(matmul, "is_in_use", lambda: True)
    assert kernels.should_repack("Q4_K - Medium", 0)
    assert not kernels.should_repack("Q4_K - Medium", 0, experts=8)
    assert not kernels.should_repack("Q5_K - Medium", 0)


Q6_K_PROGRAM = """
import ctypes, pickle, sys
from backends.local.worker import matmul
matmul.replace_llama_kernels()
import llama_cpp
from backends.local.worker import kernels
from backends.local.worker.native import Context, Model, Row

source, target = sys.argv[1:]
params = llama_cpp.llama_model_quantize_default_params()
params.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M
params.allow_requantize = True
llama_cpp.llama_model_quantize(source.encode(), target.encode(), ctypes.byref(params))
model = Model(target, gpu_layers=0)
context = Context(model, 1, 64, 64, outputs=7)
context.decode([Row(0, at, 300 + at, True) for at in range(7)])
logits = [context.logits(row).copy() for row in range(7)]
pickle.dump((logits, kernels.calibrate(model, 6)), sys.stdout.buffer)
"""


def test_a_q4_k_m_file_gets_llama_cpps_logits_and_needs_no_padding_to_eight(tmp_path, monkeypatch):
    source = random_model(tmp_path / "q4_0.gguf", "dense", width=256)

    def play(setting):
        monkeypatch.setenv("SPIRITS_KERNELS", setting)
        command = [sys.executable, "-c", Q6_K_PROGRAM, source, tmp_path / "q4_k_m.gguf"]
        logits, steps = pickle.loads(subprocess.run(command, capture_output=True).stdout)
        return np.array(logits), steps

    (ours, our_steps), (expected, _) = play(""), play("off")
    kinds = {
        tensor.tensor_type.name for tensor in gguf.GGUFReader(tmp_path / "q4_k_m.gguf").tensors
    }
    assert kinds == {"F32", "Q4_K", "Q6_K"}
    # A last bit can tip an activation's rounding to 8 bits, which later layers then carry.
    assert 0 < np.abs(ours - expected).max() < 0.02 * np.abs(expected).max()
    assert our_steps == (4, 8, 12, 16)
