"""A thin, typed layer over llama.cpp's C interface."""

import ctypes
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from backends.local.fit import FULL_STORAGE, Storage
from backends.local.worker import devices, matmul
from backends.protocol import BackendError

Logits = NDArray[np.float32]
CELL_TYPES = {
    "f16": llama_cpp.GGML_TYPE_F16,
    "q8_0": llama_cpp.GGML_TYPE_Q8_0,
    "q4_0": llama_cpp.GGML_TYPE_Q4_0,
}
RECURRENT_PART = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY


def has_amx_kernels() -> bool:
    """llama.cpp repacks for them where it can, and they crash: see `llama-build.cmake`."""
    return b"AMX_INT8 = 1" in llama_cpp.llama_print_system_info()


class Model:
    """A GGUF. Without `gpu_layers` only its vocabulary and metadata are read.

    A `dry` one reads no more than that, but its contexts log the memory that they would take.
    """

    def __init__(
        self,
        path: Path,
        gpu_layers: int | None = None,
        progress: Callable[[float], None] = lambda _: None,
        *,
        repack: bool = True,
        storage: Storage = FULL_STORAGE,
        dry: bool = False,
    ) -> None:
        def on_progress(share: float, _: object) -> bool:
            progress(share)
            return True

        self.storage = storage
        params = llama_cpp.llama_model_default_params()
        params.no_alloc = dry
        params.vocab_only = gpu_layers is None
        params.n_gpu_layers = self.gpu_layers = gpu_layers or 0
        params.use_extra_bufts = self.repacked = repack and not has_amx_kernels()
        # Repacking makes a copy, beside which a mapped file would stay in memory.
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
        self._buffer = ctypes.create_string_buffer(1024)
        if not dry and not params.vocab_only:
            # Only here, so that `repacked` in a run file says which kernels gave its text.
            is_repacked_q4_k = self.repacked and "Q4_K" in self.quantisation
            matmul.take_over_q6_k(is_repacked_q4_k and not gpu_layers)

    def metadata(self, key: str) -> str | None:
        length = llama_cpp.llama_model_meta_val_str(
            self.pointer, key.encode(), self._buffer, len(self._buffer)
        )
        return self._buffer.value.decode(errors="replace") if length >= 0 else None

    def dimension(self, key: str, default: int = 0) -> int:
        """A whole number from the architecture's own metadata."""
        value = self.metadata(f"{self.metadata('general.architecture')}.{key}") or ""
        return int(value) if value.isdecimal() else default

    @property
    def weight_bytes(self) -> int:
        return int(llama_cpp.llama_model_size(self.pointer))

    @property
    def trained_context(self) -> int:
        return self.dimension("context_length", 2048)

    @property
    def quantisation(self) -> str:
        code = self.metadata("general.file_type") or ""
        return (
            str(llama_cpp.llama_ftype_name(int(code)).decode()) if code.isdecimal() else "unknown"
        )

    @property
    def chat_template(self) -> str | None:
        template = llama_cpp.llama_model_chat_template(self.pointer, None)
        return str(template.decode()) if template else None

    @property
    def window(self) -> int:
        """How many tokens its sliding-window layers see, or 0 if it has none."""
        return int(llama_cpp.llama_model_n_swa(self.pointer))

    @property
    def is_recurrent(self) -> bool:
        """In some layers at least."""
        return bool(
            llama_cpp.llama_model_is_recurrent(self.pointer)
            or llama_cpp.llama_model_is_hybrid(self.pointer)
        )

    @property
    def can_rewind(self) -> bool:
        """No token can be taken back from a running state, or from a window that has moved on."""
        return not self.is_recurrent and not (self.window and self.storage.window_cache == "small")

    @property
    def can_share_cache(self) -> bool:
        """A sliding window skips cells by where a batch starts, which changes the rounding."""
        return not (self.is_recurrent or self.window or self.dimension("attention.sliding_window"))

    @property
    def bos(self) -> int:
        return int(llama_cpp.llama_vocab_bos(self.vocab))

    @property
    def eos(self) -> int:
        return int(llama_cpp.llama_vocab_eos(self.vocab))

    @property
    def wants_bos(self) -> bool:
        return bool(llama_cpp.llama_vocab_get_add_bos(self.vocab))

    def ends_reply(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self.vocab, token))

    def control_texts(self) -> list[str]:
        controls = (
            token
            for token in range(self.vocab_size)
            if llama_cpp.llama_vocab_is_control(self.vocab, token)
        )
        return [self.piece(token).decode(errors="replace") for token in controls]

    def tokenize(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        tokens = (llama_cpp.llama_token * (len(data) + 8))()
        count = llama_cpp.llama_tokenize(
            self.vocab, data, len(data), tokens, len(tokens), False, True
        )
        return list(tokens[:count])

    def piece(self, token: int) -> bytes:
        if token < 0:
            return b""
        length = llama_cpp.llama_token_to_piece(
            self.vocab, token, self._buffer, len(self._buffer), 0, True
        )
        return ctypes.string_at(self._buffer, max(length, 0))


class Row(NamedTuple):
    """One token of a batch."""

    sequence: int
    position: int
    token: int
    wants_logits: bool


class Context:
    """A key-value cache: `length` cells for each sequence, or if `shared` for them all.

    A batch may want the logits of `outputs` rows, or of one for each sequence.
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
        params = llama_cpp.llama_context_default_params()
        params.n_seq_max = sequences
        params.n_ctx = (1 if shared else sequences) * (length + -length % 256)
        params.n_batch = params.n_ubatch = max(batch_size, sequences)
        params.n_threads = params.n_threads_batch = devices.threads()
        params.kv_unified = shared
        params.n_outputs_max = max(outputs, sequences)
        params.swa_full = model.storage.window_cache == "full"
        params.type_k = params.type_v = CELL_TYPES[model.storage.cache_type]
        params.op_offload = model.gpu_layers > 0
        self._pointer = llama_cpp.llama_init_from_model(model.pointer, params)
        if not self._pointer:
            raise BackendError(
                f"There is no memory for a cache of {params.n_ctx:,} tokens. "
                "Close other programs, or use --layout brief or less reasoning."
            )
        self.length: int = llama_cpp.llama_n_ctx_seq(self._pointer)
        self._memory = llama_cpp.llama_get_memory(self._pointer)
        self._batch: Any = llama_cpp.llama_batch_init(params.n_batch, 0, 1)

    def decode(self, rows: Sequence[Row]) -> None:
        batch = self._batch
        batch.n_tokens = len(rows)
        for index, row in enumerate(rows):
            batch.token[index] = row.token
            batch.pos[index] = row.position
            batch.n_seq_id[index] = 1
            batch.seq_id[index][0] = row.sequence
            batch.logits[index] = row.wants_logits
        if status := llama_cpp.llama_decode(self._pointer, batch):
            raise RuntimeError(f"llama_decode returned {status}")

    def logits(self, row: int) -> Logits:
        """A view that the next `decode` overwrites."""
        return np.ctypeslib.as_array(
            llama_cpp.llama_get_logits_ith(self._pointer, row), (self.model.vocab_size,)
        )

    def cut(self, sequence: int, length: int) -> None:
        if not llama_cpp.llama_memory_seq_rm(self._memory, sequence, length or -1, -1):
            raise RuntimeError("llama.cpp could not rewind a sequence")

    def forget(self, sequence: int, length: int) -> None:
        """Drop the first `length` tokens. The others stay where they are."""
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, 0, length)

    def copy(self, source: int, target: int) -> None:
        """Always the whole sequence: copying part of one between streams aborts the process."""
        self.cut(target, 0)
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, -1, -1)

    def share(self, source: int, target: int, start: int, end: int) -> None:
        """In a shared pool, let `target` hold the cells of `source` between two positions."""
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, start, end)

    def move_down(self, owners: Collection[int], start: int, end: int, scratch: int) -> None:
        """In a shared pool, move `owners`' cells between two positions to the first free ones."""
        self.share(next(iter(owners)), scratch, start, end)
        size = llama_cpp.llama_state_seq_get_size(self._pointer, scratch)
        saved = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data(self._pointer, saved, size, scratch)
        for sequence in (scratch, *owners):
            llama_cpp.llama_memory_seq_rm(self._memory, sequence, start, end)
        if llama_cpp.llama_state_seq_set_data(self._pointer, saved, size, scratch) != size:
            raise RuntimeError("llama.cpp could not move cells")
        for sequence in owners:
            self.share(scratch, sequence, start, end)
        self.cut(scratch, 0)

    def snapshot(self, sequence: int) -> bytes:
        """The running state of the recurrent layers."""
        size = llama_cpp.llama_state_seq_get_size_ext(self._pointer, sequence, RECURRENT_PART)
        saved = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data_ext(self._pointer, saved, size, sequence, RECURRENT_PART)
        return bytes(saved)

    def restore(self, sequence: int, snapshot: bytes) -> None:
        """Afterwards the sequence can be cut to the length at which the snapshot was taken."""
        saved = (ctypes.c_uint8 * len(snapshot)).from_buffer_copy(snapshot)
        if not llama_cpp.llama_state_seq_set_data_ext(
            self._pointer, saved, len(saved), sequence, RECURRENT_PART
        ):
            raise RuntimeError("llama.cpp could not restore a snapshot")

    def free(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._pointer)
