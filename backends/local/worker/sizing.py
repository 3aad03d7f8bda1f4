"""Measures how much memory a model will take, without loading it.

llama.cpp can do a dry run, in which a model and its contexts allocate nothing but log what they
would allocate. Its C interface has no other way to those figures, so the log is parsed.
"""

import ctypes
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import llama_cpp
import psutil

from backends.local.fit import CacheStorage, ModelSizes
from backends.local.worker.kernels import should_repack
from backends.local.worker.native import Context, Model
from backends.protocol import BackendError

MIB = 1 << 20
TRIAL_LENGTH = 16_384
"""It is longer than any sliding window, so a window's cache is the one that has fewer cells."""
TRIAL_BATCH = 256
KV_CACHE_LINE = re.compile(r"llama_kv_cache\w*: size = *([\d.]+) MiB \( *(\d+) cells")
RECURRENT_STATE_LINE = re.compile(r"llama_memory_recurrent: size = *([\d.]+) MiB")
COMPUTE_BUFFER_LINE = re.compile(r"compute buffer size = *([\d.]+) MiB")
BYTES_PER_Q4_0_WEIGHT = 18 / 32
BYTES_PER_LOGIT = 4


def dry_model(path: Path) -> tuple[Model, ModelSizes]:
    """Open a GGUF without its weights, and return it with the sizes of all that it would allocate.

    The model can tokenize, but not decode.
    """
    process = psutil.Process()
    interpreter_bytes = process.memory_info().rss
    with _capture_log() as loading_log:
        # With a small window cache, the sliding-window layers show up as a cache of their own.
        model = Model(path, 0, storage=CacheStorage(window_cache="small"), dry=True)
    vocabulary_bytes = process.memory_info().rss - interpreter_bytes

    context_log = _dry_context_log(model)
    full_token_bytes, window_token_bytes = _kv_bytes_per_token(context_log)
    compute_bytes = _total_bytes(COMPUTE_BUFFER_LINE, context_log)
    sizes = ModelSizes(
        weights=model.weight_bytes + _duplicate_embedding_bytes(model, "".join(loading_log)),
        token=full_token_bytes,
        window_token=window_token_bytes,
        window=model.sliding_window,
        state=round(_total_bytes(RECURRENT_STATE_LINE, context_log)),
        logits=BYTES_PER_LOGIT * model.vocab_size,
        # The vocabulary counts twice, because this model stays open beside the real one.
        working=round(interpreter_bytes + 2 * vocabulary_bytes + compute_bytes),
        can_quantise=_can_quantise_cache(model),
    )
    return model, sizes


def _kv_bytes_per_token(context_log: str) -> tuple[int, int]:
    """Return the bytes that a token takes in the full-attention and the sliding-window layers."""
    full_attention = []
    sliding_window = []
    for mebibytes, cells in KV_CACHE_LINE.findall(context_log):
        bytes_per_cell = float(mebibytes) * MIB / int(cells)
        if int(cells) >= TRIAL_LENGTH:
            full_attention.append(bytes_per_cell)
        else:
            sliding_window.append(bytes_per_cell)
    return round(sum(full_attention)), round(sum(sliding_window))


def _total_bytes(line_pattern: re.Pattern[str], log: str) -> float:
    """Add up the sizes on all the lines that match. The log gives them in MiB."""
    return sum(float(mebibytes) for mebibytes in line_pattern.findall(log)) * MIB


def _duplicate_embedding_bytes(model: Model, loading_log: str) -> int:
    """Return the size of the second copy of the embeddings, or 0 if there is none.

    Tied embeddings also serve as the output layer. If that layer is repacked, it is a second copy.
    """
    is_tied = loading_log.count("loading tensor token_embd.weight") > 1
    is_repacked = "REPACK model buffer" in loading_log and should_repack(model.quantisation, 0)
    is_q4_0 = "'token_embd.weight' (q4_0)" in loading_log
    if not (is_tied and is_repacked and is_q4_0):
        return 0
    weight_count = model.vocab_size * model.hyperparameter("embedding_length")
    return round(weight_count * BYTES_PER_Q4_0_WEIGHT)


def _can_quantise_cache(model: Model) -> bool:
    """Return whether llama.cpp accepts a quantised KV cache for this dry model, by trying one."""
    model.storage = CacheStorage(cache_type="q8_0")
    try:
        return bool(_dry_context_log(model))
    except BackendError:
        return False


def _dry_context_log(model: Model) -> str:
    """Return what llama.cpp logs as it creates a context of one sequence."""
    with _capture_log() as lines:
        Context(model, 1, TRIAL_LENGTH, TRIAL_BATCH).free()
    return "".join(lines)


@contextmanager
def _capture_log() -> Iterator[list[str]]:
    """Send llama.cpp's log to a list for the length of the block."""
    lines: list[str] = []

    def append_line(level: int, text: bytes, _: object) -> None:
        lines.append(text.decode(errors="replace"))

    callback = llama_cpp.llama_log_callback(append_line)
    previous_callback = llama_cpp.llama_log_callback()
    previous_data = ctypes.c_void_p()
    llama_cpp.llama_log_get(ctypes.byref(previous_callback), ctypes.byref(previous_data))
    llama_cpp.llama_log_set(callback, None)
    try:
        yield lines
    finally:
        llama_cpp.llama_log_set(previous_callback, previous_data)
