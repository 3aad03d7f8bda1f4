"""Turns SmolLM2's published safetensors into a GGUF, so that no third party's copy is needed."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from backends.protocol import DownloadError

SIDE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
SMOLLM2_VOCABULARY = 49152

Weights = NDArray[np.float32]


def check_convertible(config: Mapping[str, Any]) -> None:
    """Other families need other pre-tokenizers and layouts, and would write nonsense."""
    if (config.get("model_type"), config.get("vocab_size")) != ("llama", SMOLLM2_VOCABULARY):
        raise DownloadError(
            "Only SmolLM2 can be converted from safetensors. Name a GGUF file instead."
        )


def convert(
    weights: Path,
    side_files: Mapping[str, Path],
    target: Path,
    name: str,
    quantisation: str,
    progress: Callable[[float], None],
) -> None:
    """Every matrix gets the same quantisation.

    With one kernel for all, any number of rows gives the same bits.
    """
    config, tokenizer, chat = (
        json.loads(side_files[file].read_text("utf-8")) for file in SIDE_FILES
    )
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, tokenizer, chat)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    kind = gguf.GGMLQuantizationType[quantisation]
    converted_bytes = 0
    for source_name, tensor in _read_bf16(weights):
        if count := heads.get(source_name.split(".")[-2]):
            tensor = _interleave_rotary_halves(tensor, count)
        target_name = str(names.get_name(source_name, try_suffixes=(".weight",)))
        if tensor.ndim == 1:
            writer.add_tensor(target_name, tensor)
        else:
            writer.add_tensor(target_name, gguf.quantize(tensor, kind), raw_dtype=kind)
        converted_bytes += 2 * tensor.size
        progress(converted_bytes / weights.stat().st_size)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: Mapping[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter,
    config: Mapping[str, Any],
    tokenizer: Mapping[str, Any],
    chat: Mapping[str, Any],
) -> None:
    ids: dict[str, int] = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.__getitem__)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])


def _read_bf16(path: Path) -> Iterator[tuple[str, Weights]]:
    """numpy has no bfloat16, but it is the top half of a float32."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = np.memmap(path, mode="r", offset=file.tell())
    header.pop("__metadata__", None)
    for name, info in header.items():
        if info["dtype"] != "BF16":
            raise DownloadError(
                f"Cannot convert {info['dtype']} weights. Name a GGUF file instead."
            )
        start, end = info["data_offsets"]
        halves = np.asarray(data[start:end]).view("<u2")
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(info["shape"])


def _interleave_rotary_halves(tensor: Weights, heads: int) -> Weights:
    """Transformers rotates the two halves of a head; llama.cpp rotates neighbouring pairs."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
