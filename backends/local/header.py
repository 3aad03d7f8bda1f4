"""Reads a GGUF's header quickly, to tell what kind of model the file holds.

The `gguf` package's reader makes an array for each token of the vocabulary, which takes seconds a
model. This one skips over arrays. The format is described in docs/gguf.md in ggml's sources.
"""

import mmap
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from backends.local.alignment import round_up

# The types of metadata values, by their codes in the file. Numbers map to formats of `struct`.
NUMBER_FORMATS = {
    0: "B",
    1: "b",
    2: "H",
    3: "h",
    4: "I",
    5: "i",
    6: "f",
    7: "?",
    10: "Q",
    11: "q",
    12: "d",
}
STRING_TYPE = 8
ARRAY_TYPE = 9

UINT32 = "I"
UINT64 = "Q"
SUPPORTED_VERSIONS = (2, 3)
DEFAULT_ALIGNMENT = 32
MAX_DIMENSIONS = 4


class Header(NamedTuple):
    """The metadata of a GGUF, and the names of its tensors."""

    values: dict[str, Any]
    """The metadata by key. An array is given as `None`."""
    tensors: tuple[str, ...]

    @property
    def architecture(self) -> str:
        return str(self.values.get("general.architecture", ""))

    @property
    def writes_text(self) -> bool:
        """Whether it is a model that generates text.

        A GGUF may also hold a vision projector, an adapter, an image model, an embedding model or
        a reranker.
        """
        is_model = self.values.get("general.type", "model") == "model"
        has_tokenizer = "tokenizer.ggml.model" in self.values
        pools_its_output = bool(self.values.get(f"{self.architecture}.pooling_type"))
        is_causal = bool(self.values.get(f"{self.architecture}.attention.causal", True))
        return is_model and has_tokenizer and is_causal and not pools_its_output

    @property
    def has_template(self) -> bool:
        return bool(self.values.get("tokenizer.chat_template"))

    @property
    def needs_ollama_engine(self) -> bool:
        """Whether it is in a form that Ollama's own engine loads and llama.cpp does not.

        That engine has its own name for gpt-oss, and keeps vision tensors in the model's file.
        """
        has_vision_tensors = any(name.startswith("v.") for name in self.tensors)
        return self.architecture == "gptoss" or has_vision_tensors


def read_header(path: Path) -> Header | None:
    """Return the file's header, or `None` if the file is not a GGUF, is damaged or is cut short."""
    try:
        stat = path.stat()
        if not path.is_file():  # opening a named pipe would block
            return None
        return _parse_header(path, stat.st_size, stat.st_mtime_ns)
    except (OSError, ValueError, KeyError, TypeError, ArithmeticError, struct.error):
        return None


@lru_cache(maxsize=512)
def _parse_header(path: Path, file_size: int, _modified_ns: int) -> Header | None:
    """Parse the header. The last argument only makes the cache miss when the file has changed."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        reader = _Reader(data)
        if reader.unpack("4s") != b"GGUF" or reader.unpack(UINT32) not in SUPPORTED_VERSIONS:
            return None
        tensor_count = reader.count()
        value_count = reader.count()

        values = {}
        for _ in range(value_count):
            key = reader.string()
            values[key] = reader.metadata_value()

        tensor_names = []
        tensor_data_size = 0
        for _ in range(tensor_count):
            tensor_names.append(reader.string())
            tensor_data_size = max(tensor_data_size, _read_tensor_end(reader))

    # The tensors' data follows the header. A file that ends before it does is unfinished.
    alignment = int(values.get("general.alignment", DEFAULT_ALIGNMENT))
    tensor_data_start = round_up(reader.offset, alignment)
    if tensor_names and tensor_data_start + tensor_data_size > file_size:
        return None
    return Header(values, tuple(tensor_names))


class _Reader:
    """Reads the little-endian values of a header one after another."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self.offset = 0

    def unpack(self, struct_format: str) -> Any:
        """Read one value in a format of `struct`."""
        [value] = struct.unpack_from(f"<{struct_format}", self._data, self.offset)
        self.offset += struct.calcsize(struct_format)
        return value

    def count(self) -> int:
        """Read a number of items or bytes. One too large for the file raises `ValueError`."""
        count: int = self.unpack(UINT64)
        if count > len(self._data) - self.offset:
            raise ValueError("a count exceeds the rest of the file")
        return count

    def string(self) -> str:
        length = self.count()
        return str(self.unpack(f"{length}s").decode(errors="replace"))

    def metadata_value(self) -> Any:
        """Read a value and the type code before it. An array is skipped, and gives `None`."""
        value_type = self.unpack(UINT32)
        if value_type == STRING_TYPE:
            return self.string()
        if value_type != ARRAY_TYPE:
            return self.unpack(NUMBER_FORMATS[value_type])

        item_type = self.unpack(UINT32)
        item_count = self.count()
        if item_type == STRING_TYPE:
            self._skip_strings(item_count)
        else:
            self.offset += item_count * struct.calcsize(NUMBER_FORMATS[item_type])
        return None

    def _skip_strings(self, count: int) -> None:
        # This loop runs for every token of the vocabulary, so it uses only local names.
        length_field = struct.Struct(f"<{UINT64}")
        length_bytes = length_field.size
        unpack_length = length_field.unpack_from
        data = self._data
        offset = self.offset
        for _ in range(count):
            offset += length_bytes + unpack_length(data, offset)[0]
        self.offset = offset


def _read_tensor_end(reader: _Reader) -> int:
    """Read a tensor's shape, type and offset, and return the offset at which its data ends."""
    from gguf import GGML_QUANT_SIZES  # imported here, so that start-up does not wait for numpy

    dimension_count = min(reader.unpack(UINT32), MAX_DIMENSIONS)
    weight_count = 1
    for _ in range(dimension_count):
        weight_count *= reader.unpack(UINT64)
    # A type that the gguf package does not know counts as empty, so only its start is checked.
    weights_per_block, bytes_per_block = GGML_QUANT_SIZES.get(reader.unpack(UINT32), (1, 0))
    start: int = reader.unpack(UINT64)
    return start + weight_count // weights_per_block * bytes_per_block
