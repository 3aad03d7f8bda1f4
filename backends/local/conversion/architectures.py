"""The model families that can be converted, and what llama.cpp must be told about each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import gguf

from backends.protocol import DownloadError


class Architecture(NamedTuple):
    """What the conversion needs to know about a family, beyond its config.json."""

    gguf_architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    """llama.cpp's name for the regular expression that splits text before BPE."""
    chat_template_file: str
    """The file of the repository that holds the chat template."""


# Keyed by `model_type` and `vocab_size` in config.json. The type alone is not enough: other
# "llama" models have other pre-tokenizers, and would write nonsense with SmolLM2's.
ARCHITECTURES = {
    ("llama", 49_152): Architecture(gguf.MODEL_ARCH.LLAMA, "smollm", "tokenizer_config.json"),
    ("smollm3", 128_256): Architecture(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", "chat_template.jinja"),
}


def architecture_of(config: Mapping[str, Any]) -> Architecture:
    """Return the architecture that a config.json describes. Raises if it cannot be converted."""
    key = (config.get("model_type", ""), config.get("vocab_size", 0))
    if key not in ARCHITECTURES:
        raise DownloadError(
            "Only SmolLM2 and SmolLM3 can be converted from safetensors. Name a GGUF file instead."
        )
    return ARCHITECTURES[key]
