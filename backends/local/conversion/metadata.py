"""Writes a GGUF's metadata: the network's shape, the tokenizer and the chat template."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import gguf

from backends.local.conversion.architectures import Architecture, architecture_of


@dataclass(frozen=True)
class Metadata:
    """The contents of a repository's config.json, tokenizer.json and chat template."""

    architecture: Architecture
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    chat_template: str

    @classmethod
    def read(cls, read_file: Callable[[str], str]) -> Self:
        """Collect the metadata from a repository's files, whose text `read_file` gives by name."""
        config = json.loads(read_file("config.json"))
        architecture = architecture_of(config)
        chat_template = read_file(architecture.chat_template_file)
        if architecture.chat_template_file.endswith(".json"):
            chat_template = json.loads(chat_template)["chat_template"]
        tokenizer = json.loads(read_file("tokenizer.json"))
        return cls(architecture, config, tokenizer, chat_template)

    def add_to(self, writer: gguf.GGUFWriter) -> None:
        """Add all the metadata to a GGUF that is being written.

        Do not reorder the keys. That would change the file's checksum, which run files record.
        """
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
        for added_token in self.tokenizer["added_tokens"]:
            text = added_token["content"]
            token_ids[text] = added_token["id"]
            if added_token["special"]:
                token_types[text] = gguf.TokenType.CONTROL
            else:
                token_types[text] = gguf.TokenType.USER_DEFINED

        # In a GGUF, a token's id is its place in the list.
        tokens = sorted(token_ids, key=lambda text: token_ids[text])
        writer.add_tokenizer_model("gpt2")  # llama.cpp's name for any byte-level BPE
        writer.add_tokenizer_pre(self.architecture.pre_tokenizer)
        writer.add_token_list(tokens)
        writer.add_token_types([token_types[token] for token in tokens])
        writer.add_token_merges([_merge_text(pair) for pair in self.tokenizer["model"]["merges"]])
        writer.add_bos_token_id(self.config["bos_token_id"])
        writer.add_eos_token_id(self.config["eos_token_id"])
        writer.add_add_bos_token(False)


def _merge_text(pair: str | list[str]) -> str:
    """Return a BPE merge as "a b". A tokenizer.json has that form or ["a", "b"], by its version."""
    return pair if isinstance(pair, str) else " ".join(pair)
