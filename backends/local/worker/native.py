"""A thin, typed layer over llama.cpp's C interface: a model, and a context with its KV cache."""

import ctypes
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from backends.local.alignment import round_up
from backends.local.fit import CELLS_PER_BLOCK, DEFAULT_STORAGE, CacheStorage
from backends.local.worker import devices, matmul
from backends.protocol import BackendError

Logits = NDArray[np.float32]
KV_CACHE_TYPES = {
    "f16": llama_cpp.GGML_TYPE_F16,
    "q8_0": llama_cpp.GGML_TYPE_Q8_0,
    "q4_0": llama_cpp.GGML_TYPE_Q4_0,
}
RECURRENT_STATE_ONLY = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
NO_BOUND = -1
"""In a range of positions, llama.cpp reads this as "from the start" or "to the end"."""
TEXT_BUFFER_BYTES = 1024
DEFAULT_CONTEXT_LENGTH = 2048


def has_amx_kernels() -> bool:
    """Return whether this build of llama.cpp has the kernels for Intel's AMX.

    They crash (see `llama-build.cmake`), and llama.cpp uses them for any weights that it repacks.
    """
    return b"AMX_INT8 = 1" in llama_cpp.llama_print_system_info()


class Model:
    """A GGUF opened by llama.cpp.

    If `gpu_layers` is `None`, only the vocabulary and the metadata are read. A `dry` model reads no
    more than that either, but it can make contexts, which log the memory that they would take.
    """

    def __init__(
        self,
        path: Path,
        gpu_layers: int | None = None,
        progress: Callable[[float], None] = lambda _: None,
        *,
        repack: bool = True,
        storage: CacheStorage = DEFAULT_STORAGE,
        dry: bool = False,
    ) -> None:
        def on_progress(share: float, _: object) -> bool:
            progress(share)
            return True  # False would cancel the loading

        self.storage = storage
        self.gpu_layers = gpu_layers or 0
        self.repacked = repack and not has_amx_kernels()

        params = llama_cpp.llama_model_default_params()
        params.no_alloc = dry
        params.vocab_only = gpu_layers is None
        params.n_gpu_layers = self.gpu_layers
        params.use_extra_bufts = self.repacked
        # Repacking copies the weights. A memory-mapped file would stay in memory beside the copy.
        if dry or (self.repacked and gpu_layers == 0):
            params.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE
        params.progress_callback = llama_cpp.llama_progress_callback(on_progress)
        self.pointer = llama_cpp.llama_model_load_from_file(os.fsencode(path), params)
        if not self.pointer:
            raise BackendError(
                f"llama.cpp cannot load {path}. It is damaged, cut short or of an unknown kind."
            )

        self.vocab = llama_cpp.llama_model_get_vocab(self.pointer)
        self.vocab_size: int = llama_cpp.llama_vocab_n_tokens(self.vocab)
        self._text_buffer = ctypes.create_string_buffer(TEXT_BUFFER_BYTES)
        if not dry and not params.vocab_only:
            # Our Q6_K kernel rounds in its own way. It is used only together with repacked Q4_K,
            # so that `repacked` in a run file tells which kernels gave its text.
            is_repacked_q4_k = self.repacked and "Q4_K" in self.quantisation
            matmul.use_our_q6_k_kernel(is_repacked_q4_k and not gpu_layers)

    def metadata(self, key: str) -> str | None:
        """Return a value of the GGUF's metadata as text, or `None` if the key is missing."""
        length = llama_cpp.llama_model_meta_val_str(
            self.pointer, key.encode(), self._text_buffer, len(self._text_buffer)
        )
        if length < 0:
            return None
        return self._text_buffer.value.decode(errors="replace")

    def hyperparameter(self, key: str, default: int = 0) -> int:
        """Return a whole number from the architecture's metadata, such as `block_count`."""
        architecture = self.metadata("general.architecture")
        value = self.metadata(f"{architecture}.{key}") or ""
        return int(value) if value.isdecimal() else default

    @property
    def weight_bytes(self) -> int:
        return int(llama_cpp.llama_model_size(self.pointer))

    @property
    def trained_context(self) -> int:
        """The context length that the model was trained for, in tokens."""
        return self.hyperparameter("context_length", DEFAULT_CONTEXT_LENGTH)

    @property
    def quantisation(self) -> str:
        """llama.cpp's name for the type of the weights, such as `Q4_K - Medium`."""
        file_type = self.metadata("general.file_type") or ""
        if not file_type.isdecimal():
            return "unknown"
        return str(llama_cpp.llama_ftype_name(int(file_type)).decode())

    @property
    def chat_template(self) -> str | None:
        template = llama_cpp.llama_model_chat_template(self.pointer, None)
        return str(template.decode()) if template else None

    @property
    def sliding_window(self) -> int:
        """How many tokens its sliding-window layers attend to, or 0 if it has no such layers."""
        return int(llama_cpp.llama_model_n_swa(self.pointer))

    @property
    def is_recurrent(self) -> bool:
        """Whether some or all of its layers keep a running state in place of keys and values."""
        return bool(
            llama_cpp.llama_model_is_recurrent(self.pointer)
            or llama_cpp.llama_model_is_hybrid(self.pointer)
        )

    @property
    def can_rewind(self) -> bool:
        """Whether a cached sequence can be cut back to any earlier token.

        A recurrent state cannot give a token back. Nor can a small window cache, which has already
        dropped the tokens that the earlier window would need.
        """
        has_small_window_cache = self.sliding_window and self.storage.window_cache == "small"
        return not self.is_recurrent and not has_small_window_cache

    @property
    def can_share_cache(self) -> bool:
        """Whether its sequences can be kept in one pool of cells.

        A recurrent state has no cells to share. A sliding window skips cells according to where a
        batch starts, which changes the rounding.
        """
        has_window = self.sliding_window or self.hyperparameter("attention.sliding_window")
        return not self.is_recurrent and not has_window

    @property
    def bos(self) -> int:
        """The beginning-of-sequence token, which is negative if there is none."""
        return int(llama_cpp.llama_vocab_bos(self.vocab))

    @property
    def eos(self) -> int:
        """The end-of-sequence token, which is negative if there is none."""
        return int(llama_cpp.llama_vocab_eos(self.vocab))

    @property
    def wants_bos(self) -> bool:
        """Whether every prompt must start with the beginning-of-sequence token."""
        return bool(llama_cpp.llama_vocab_get_add_bos(self.vocab))

    def ends_reply(self, token: int) -> bool:
        """Return whether this is one of the model's end-of-generation tokens."""
        return bool(llama_cpp.llama_vocab_is_eog(self.vocab, token))

    def control_texts(self) -> list[str]:
        """Return the text of every control token, such as `<|im_end|>`."""
        texts = []
        for token in range(self.vocab_size):
            if llama_cpp.llama_vocab_is_control(self.vocab, token):
                texts.append(self.piece(token).decode(errors="replace"))
        return texts

    def tokenize(self, text: str) -> list[int]:
        """Return the text's tokens. Control tokens in it are recognised, and none is added."""
        data = text.encode(errors="replace")
        # A token has at least one byte. The few extra places are for a tokenizer's leading space.
        tokens = (llama_cpp.llama_token * (len(data) + 8))()
        add_special = False
        parse_special = True
        count = llama_cpp.llama_tokenize(
            self.vocab, data, len(data), tokens, len(tokens), add_special, parse_special
        )
        return list(tokens[:count])

    def piece(self, token: int) -> bytes:
        """Return the token's bytes, which may be only a part of a UTF-8 character."""
        if token < 0:
            return b""
        length = llama_cpp.llama_token_to_piece(
            self.vocab, token, self._text_buffer, len(self._text_buffer), 0, True
        )
        return ctypes.string_at(self._text_buffer, max(length, 0))


class Row(NamedTuple):
    """One token of a batch."""

    sequence: int
    position: int
    token: int
    wants_logits: bool


class Context:
    """A llama.cpp context: a KV cache, and the buffers to evaluate batches against it.

    Each sequence has `length` cells of its own. If `shared`, all sequences draw on one pool of
    `length` cells instead. A batch may ask for the logits of up to `outputs` rows, or of one row
    for each sequence if that is more.
    """

    def __init__(
        self,
        model: Model,
        sequences: int,
        length: int,
        batch_size: int,
        *,
        shared: bool = False,
        outputs: int = 1,
    ) -> None:
        self.model = model
        streams = 1 if shared else sequences
        params = llama_cpp.llama_context_default_params()
        params.n_seq_max = sequences
        params.n_ctx = streams * round_up(length, CELLS_PER_BLOCK)
        # With a smaller micro-batch, llama.cpp would split our batches into shapes of its own.
        params.n_batch = params.n_ubatch = max(batch_size, sequences)
        params.n_threads = params.n_threads_batch = devices.threads()
        params.kv_unified = shared
        params.n_outputs_max = max(outputs, sequences)
        params.swa_full = model.storage.window_cache == "full"
        params.type_k = params.type_v = KV_CACHE_TYPES[model.storage.cache_type]
        # Otherwise a GPU build would run the large batches of a CPU model on the GPU.
        params.op_offload = model.gpu_layers > 0
        self._pointer = llama_cpp.llama_init_from_model(model.pointer, params)
        if not self._pointer:
            raise BackendError(
                f"There is not enough memory for a KV cache of {params.n_ctx:,} tokens. "
                "Close other programs, or use --layout brief or less reasoning."
            )
        self.length: int = llama_cpp.llama_n_ctx_seq(self._pointer)
        """The `length` that was really allocated, after rounding up."""
        self._memory = llama_cpp.llama_get_memory(self._pointer)
        self._batch: Any = llama_cpp.llama_batch_init(params.n_batch, 0, 1)

    def decode(self, rows: Sequence[Row]) -> None:
        """Run the model on one batch, which adds the batch's tokens to the cache."""
        batch = self._batch
        batch.n_tokens = len(rows)
        for index, row in enumerate(rows):
            batch.token[index] = row.token
            batch.pos[index] = row.position
            batch.n_seq_id[index] = 1
            batch.seq_id[index][0] = row.sequence
            batch.logits[index] = row.wants_logits
        status = llama_cpp.llama_decode(self._pointer, batch)
        if status != 0:
            raise RuntimeError(f"llama_decode returned {status}")

    def logits(self, row: int) -> Logits:
        """Return the logits of a row of the last batch, as a view that the next one overwrites."""
        pointer = llama_cpp.llama_get_logits_ith(self._pointer, row)
        return np.ctypeslib.as_array(pointer, (self.model.vocab_size,))

    def cut(self, sequence: int, length: int) -> None:
        """Keep only the sequence's first `length` tokens."""
        start = length or NO_BOUND
        if not llama_cpp.llama_memory_seq_rm(self._memory, sequence, start, NO_BOUND):
            raise RuntimeError("llama.cpp could not rewind a sequence")

    def drop_prefix(self, sequence: int, length: int) -> None:
        """Drop the sequence's first `length` tokens. The others keep their positions and cells."""
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, 0, length)

    def copy(self, source: int, target: int) -> None:
        """Replace `target` with a copy of all of `source`.

        There is no way to copy less: between streams, a partial copy aborts the process.
        """
        self.cut(target, 0)
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, NO_BOUND, NO_BOUND)

    def share(self, source: int, target: int, start: int, end: int) -> None:
        """In a shared pool, add to `target` the cells of `source` from `start` to before `end`."""
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, start, end)

    def move_down(self, owners: Collection[int], start: int, end: int, scratch: int) -> None:
        """In a shared pool, move the cells at these positions of `owners` to the first free cells.

        llama.cpp cannot move cells, but it can save a sequence and load it again. So the cells go
        by way of `scratch`, which must be an empty sequence.
        """
        # Save the cells.
        any_owner = next(iter(owners))
        self.share(any_owner, scratch, start, end)
        size = llama_cpp.llama_state_seq_get_size(self._pointer, scratch)
        saved = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data(self._pointer, saved, size, scratch)

        # Free them, and load them again. They land in the first free cells.
        for sequence in (scratch, *owners):
            llama_cpp.llama_memory_seq_rm(self._memory, sequence, start, end)
        if llama_cpp.llama_state_seq_set_data(self._pointer, saved, size, scratch) != size:
            raise RuntimeError("llama.cpp could not move cells")

        # Give them back to their owners.
        for sequence in owners:
            self.share(scratch, sequence, start, end)
        self.cut(scratch, 0)

    def snapshot(self, sequence: int) -> bytes:
        """Return a copy of the running state of the sequence's recurrent layers."""
        size = llama_cpp.llama_state_seq_get_size_ext(self._pointer, sequence, RECURRENT_STATE_ONLY)
        saved = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data_ext(
            self._pointer, saved, size, sequence, RECURRENT_STATE_ONLY
        )
        return bytes(saved)

    def restore(self, sequence: int, snapshot: bytes) -> None:
        """Put a snapshot back. The sequence can then be cut to the length that it had then."""
        saved = (ctypes.c_uint8 * len(snapshot)).from_buffer_copy(snapshot)
        bytes_read = llama_cpp.llama_state_seq_set_data_ext(
            self._pointer, saved, len(saved), sequence, RECURRENT_STATE_ONLY
        )
        if not bytes_read:
            raise RuntimeError("llama.cpp could not restore a snapshot")

    def free(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._pointer)
