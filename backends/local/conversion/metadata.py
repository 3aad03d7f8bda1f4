"""The part of a GGUF that is not weights: the network's shape, the tokenizer and the template."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import gguf

from backends.local.conversion.architectures import Architecture, architecture_of


@dataclass(frozen=True)
class Metadata:
    architecture: Architecture
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    chat_template: str

    @classmethod
    def read(cls, read_file: Callable[[str], str]) -> Self:
        """Collect it from a repository's small files, which `read_file` gives by name."""
        config = json.loads(read_file("config.json"))
        architecture = architecture_of(config)
        chat_template = read_file(architecture.chat_template_file)
        if architecture.chat_template_file.endswith(".json"):
            chat_template = json.loads(chat_template)["chat_template"]
        return cls(architecture, config, json.loads(read_file("tokenizer.json")), chat_template)

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        """The order of the keys is part of the file's checksum, which stored runs go by."""
        self._add_network(writer)
        self._add_tokenizer(writer)
        writer.add_chat_template(self.chat_template)

    def _add_network(self, writer: gguf.GGUFWriter) -> None:
        config = self.config
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(config["num_attention_heads"])
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
        writer.add_rope_freq_base(config["rope_theta"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    def _add_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        token_ids: dict[str, int] = dict(self.tokenizer["model"]["vocab"])
        token_types = dict.fromkeys(token_ids, gguf.TokenType.NORMAL)
        # SmolLM2's added tokens are in its vocabulary too. SmolLM3's follow it.
        for added in self.tokenizer["added_tokens"]:
            token_ids[added["content"]] = added["id"]
            token_types[added["content"]] = (
                gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            )
        tokens = sorted(token_ids, key=token_ids.__getitem__)
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self.architecture.pre_tokenizer)
        writer.add_token_list(tokens)
        writer.add_token_types([token_types[token] for token in tokens])
        writer.add_token_merges([_merge_text(pair) for pair in self.tokenizer["model"]["merges"]])
        writer.add_bos_token_id(self.config["bos_token_id"])
        writer.add_eos_token_id(self.config["eos_token_id"])
        writer.add_add_bos_token(False)


def _merge_text(pair: str | list[str]) -> str:
    """A tokenizer.json gives a merge as "a b" or as ["a", "b"], by the version that saved it."""
    return pair if isinstance(pair, str) else " ".join(pair)
