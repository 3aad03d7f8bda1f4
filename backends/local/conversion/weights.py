"""Writes the GGUF, holding only one quantised tensor in memory at a time."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from backends.local.conversion.metadata import Metadata
from backends.protocol import DownloadError

MAX_FLOATS_IN_MEMORY = 1 << 22
"""How much of a tensor is held as 32-bit floats. SmolLM3's embeddings alone would take 1 GB."""
HEAD_COUNT_KEYS = {"q_proj": "num_attention_heads", "k_proj": "num_key_value_heads"}
"""The projections that get rotary embeddings, and the config.json key that counts their heads."""
BYTES_PER_BF16 = 2


def write_gguf(
    shards: Sequence[Path],
    metadata: Metadata,
    target: Path,
    name: str,
    quantisation: str,
    progress: Callable[[float], None],
) -> None:
    """Convert the safetensors in `shards` to one GGUF at `target`.

    Every matrix gets the same quantisation. One kernel then serves them all, and gives a token the
    same bits in a batch of any size.
    """
    tensors = _list_tensors(shards)
    matrix_type = gguf.GGMLQuantizationType[quantisation]
    architecture = metadata.architecture.gguf_architecture
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    metadata.add_to(writer)

    # The header lists every tensor's name and size, so the data can follow tensor by tensor.
    gguf_names = gguf.get_tensor_name_map(architecture, metadata.config["num_hidden_layers"])
    for source_name, tensor in tensors.items():
        stored_type = _stored_type(tensor, matrix_type)
        byte_shape = gguf.quant_shape_to_byte_shape(tensor.shape, stored_type)
        gguf_name = str(gguf_names.get_name(source_name, try_suffixes=(".weight",)))
        writer.add_tensor_info(
            gguf_name, byte_shape, np.dtype(np.uint8), math.prod(byte_shape), stored_type
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    # Now the data, in the same order.
    total_bytes = sum(tensor.data_range.size for tensor in tensors.values())
    converted_bytes = 0
    for source_name, tensor in tensors.items():
        rows = _quantised_rows(tensor, _stored_type(tensor, matrix_type))
        projection = source_name.split(".")[-2]  # as in "model.layers.0.self_attn.q_proj.weight"
        if projection in HEAD_COUNT_KEYS:
            rows = _interleave_rotary_halves(rows, metadata.config[HEAD_COUNT_KEYS[projection]])
        writer.write_tensor_data(rows)
        converted_bytes += tensor.data_range.size
        progress(converted_bytes / total_bytes)
    writer.close()


def _list_tensors(shards: Sequence[Path]) -> dict[str, LocalTensor]:
    """Return where each tensor lies, by name, without reading any. Raises unless all are BF16."""
    tensors: dict[str, LocalTensor] = {}
    for shard in shards:
        tensors |= SafetensorsLocal(shard).tensors
    for tensor in tensors.values():
        if tensor.dtype != "BF16":
            raise DownloadError(f"Cannot convert {tensor.dtype} weights. Name a GGUF file instead.")
    return tensors


def _stored_type(
    tensor: LocalTensor, matrix_type: gguf.GGMLQuantizationType
) -> gguf.GGMLQuantizationType:
    """Return the tensor's type in the GGUF. Vectors, the norms' weights, are not quantised."""
    return gguf.GGMLQuantizationType.F32 if len(tensor.shape) == 1 else matrix_type


def _quantised_rows(
    tensor: LocalTensor, stored_type: gguf.GGMLQuantizationType
) -> NDArray[np.uint8]:
    """Return the tensor's bytes as the GGUF stores them, with an array row for each of its rows."""
    width = tensor.shape[-1]
    height = math.prod(tensor.shape[:-1])
    rows_at_once = max(MAX_FLOATS_IN_MEMORY // width, 1)
    rows = np.empty(gguf.quant_shape_to_byte_shape((height, width), stored_type), np.uint8)
    # The file is read and not mapped, since mapped pages would count as this process's memory.
    with tensor.data_range.filename.open("rb") as file:
        file.seek(tensor.data_range.offset)
        for first_row in range(0, height, rows_at_once):
            target_rows = rows[first_row : first_row + rows_at_once]
            row_count = len(target_rows)
            source_bytes = np.fromfile(file, np.uint8, BYTES_PER_BF16 * width * row_count)
            source_rows = source_bytes.reshape(row_count, -1)
            numbers = gguf.dequantize(source_rows, gguf.GGMLQuantizationType.BF16)
            target_rows[:] = gguf.quantize(numbers, stored_type).view(np.uint8)
    return rows


def _interleave_rotary_halves(rows: NDArray[np.uint8], heads: int) -> NDArray[np.uint8]:
    """Reorder the rows of a query or key projection for llama.cpp's rotary embeddings.

    Transformers rotates row i of a head's first half together with row i of its second half.
    llama.cpp rotates neighbouring rows. So a head with the rows 0 1 2 3 gets the order 0 2 1 3.
    """
    halves = rows.reshape(heads, 2, -1, rows.shape[1])
    return halves.swapaxes(1, 2).reshape(rows.shape)
