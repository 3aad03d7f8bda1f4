"""Tiny GGUFs with random weights, which stand in for real models.

Each has the real chat template of a model family, and a token for each byte and for each of the
family's special marks. Its words are nonsense, but the grammar makes its answers valid JSON.
"""

from itertools import product
from typing import NamedTuple

import gguf
import numpy as np

from tests.support.gguf_files import add_to_catalogue, write_and_close
from tests.support.llama_sources import template

TINY = "hf:tests/tiny/tiny.gguf"
"""The name of the model that the `tiny_model` fixture puts on disk."""
WIDTH = 64
CHATML = ("<|im_end|>", "<|im_start|>")
THINK = ("<think>", "</think>")
MARK_END_AND_BRACE = ">{"
"""One ordinary token, with which a model can end `</think>` and begin its answer at once."""
WORDS = ["".join(letters) for letters in product("bcdfghjklmnpq", repeat=3)]
"""Extra tokens. The worker's calibration of its kernels uses token numbers up to about 2,000."""
MOST_DIGITS = b"-03456789"
"""With these suppressed, a random number is nearly always a forecast that the market accepts."""
FIRST_NON_ASCII_BYTE = 128


class Member(NamedTuple):
    """One model of a family: its chat template and its special tokens."""

    source: str
    """The name of the template in llama.cpp's sources."""
    controls: tuple[str, ...]
    """Control tokens, of which the first ends a reply."""
    added: tuple[str, ...] = ()
    """Special tokens that are shown as text, such as `<think>`."""
    edit: tuple[str, str] = ("", "")
    """Old and new text that turn `source` into a template which llama.cpp's sources lack."""
    name: str = "Tiny"

    @property
    def template(self):
        text = template(self.source)
        old, new = self.edit
        assert old in text
        return text.replace(old, new)


_R1 = ("<｜end▁of▁sentence｜>", "<｜User｜>", "<｜Assistant｜>")
_GRANITE = ("<|end_of_text|>", "<|start_of_role|>", "<|end_of_role|>")
_LLAMA = ("<|eot_id|>", "<|start_header_id|>", "<|end_header_id|>")
_PHI = ("<|end|>", "<|system|>", "<|user|>", "<|assistant|>")
_QWEN_SWITCH = "enable_thinking is defined and enable_thinking is false"
MEMBERS = {
    "qwen3": Member("Qwen-Qwen3-0.6B", CHATML, THINK),
    "qwen3-instruct": Member(
        "Qwen-Qwen3-0.6B", CHATML, THINK, (_QWEN_SWITCH, "false"), "Qwen3-4B-Instruct-2507"
    ),
    "qwen3.5": Member("Qwen3.5-4B", CHATML, THINK),
    "qwen2.5": Member("Qwen-Qwen2.5-7B-Instruct", CHATML),
    "olmo3-think": Member(
        "Qwen-Qwen2.5-7B-Instruct",
        CHATML,
        edit=(r"{{- '<|im_start|>assistant\n' }}", r"{{- '<|im_start|>assistant\n<think>' }}"),
    ),
    "r1-llama": Member("deepseek-ai-DeepSeek-R1-Distill-Llama-8B", _R1, THINK),
    "r1-qwen": Member("deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", _R1, THINK),
    "r1-first": Member(
        "deepseek-ai-DeepSeek-R1-Distill-Llama-8B", _R1, THINK, (r"<think>\n'}}", "'}}")
    ),
    "gemma2": Member("google-gemma-2-2b-it", ("<end_of_turn>", "<start_of_turn>")),
    "gemma4": Member(
        "google-gemma-4-31B-it", ("<turn|>", "<|turn>", "<|think|>"), ("<|channel>", "<channel|>")
    ),
    "gpt-oss": Member(
        "openai-gpt-oss-120b",
        ("<|return|>", "<|call|>", "<|start|>", "<|end|>", "<|channel|>", "<|message|>"),
    ),
    "ministral": Member(
        "mistralai-Ministral-3-14B-Reasoning-2512",
        ("</s>", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[INST]", "[/INST]", "[THINK]", "[/THINK]"),
    ),
    "granite3.3": Member("ibm-granite-granite-3.3-2B-Instruct", _GRANITE),
    "granite4": Member("ibm-granite-granite-4.1", _GRANITE, THINK),
    "lfm2": Member("LFM2-8B-A1B", CHATML),
    "lfm2.5-instruct": Member("LFM2.5-Instruct", CHATML, THINK, name="LFM2.5 1.2B Instruct"),
    "lfm2.5-thinking": Member("LFM2.5-Instruct", CHATML, THINK, name="LFM2.5 1.2B Thinking"),
    "lfm2.5-unnamed": Member("LFM2.5-8B-A1B", CHATML, THINK),
    "phi": Member("microsoft-Phi-3.5-mini-instruct", _PHI),
    "phi-reasoning": Member(
        "microsoft-Phi-3.5-mini-instruct",
        _PHI,
        edit=("<|system|>\n", "<|system|>Your name is Phi, an AI math expert. "),
    ),
    "llama3.1": Member("meta-llama-Llama-3.1-8B-Instruct", _LLAMA),
    "llama3.2": Member("meta-llama-Llama-3.2-3B-Instruct", _LLAMA),
    "smollm3": Member("HuggingFaceTB-SmolLM3-3B", CHATML, THINK),
}


def terse_gguf(path):
    """Write a model whose answers end by themselves, and so need no limit in the catalogue.

    It can write little but ASCII, so the quote that ends a justification comes up about once in a
    hundred tokens.
    """
    ordinary_tokens = len(_ordinary_tokens())
    suppressed = [*MOST_DIGITS, *range(FIRST_NON_ASCII_BYTE, ordinary_tokens)]
    return tiny_gguf(path, "qwen2.5", suppressed=suppressed)


def listed_wordy_model(home):
    """List a model that writes some 300 tokens an answer, and return its name.

    That gives a test the time to kill something while the model is writing.
    """
    home.mkdir(exist_ok=True)
    path = tiny_gguf(home / "wordy.gguf", "qwen2.5", suppressed=MOST_DIGITS)
    return add_to_catalogue(home, "wordy", path, justification_limit=1000)


def tiny_gguf(path, family, sampling=None, suppressed=b""):
    """Write a one-layer model of one of the `MEMBERS`, and return its path.

    `sampling` holds the values that the file suggests, and `suppressed` the tokens that it forbids.
    A byte's token number is the byte's value, so `suppressed` may be a string of bytes.
    """
    member = MEMBERS[family]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name(member.name)
    _add_shape(writer)
    vocabulary_size = _add_vocabulary(writer, member)
    writer.add_chat_template(member.template)
    if suppressed:
        writer.add_array("tokenizer.ggml.suppress_tokens", list(suppressed))
    for key, value in (sampling or {}).items():
        writer.add_key_value(f"general.sampling.{key}", value, gguf.GGUFValueType.get_type(value))
    _add_weights(writer, vocabulary_size)
    write_and_close(writer)
    return path


def _add_shape(writer):
    writer.add_context_length(65_536)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)


def _ordinary_tokens():
    """Return the tokens that every family has, of which the first 256 are the bytes."""
    # Byte-level BPE spells a byte that does not print as a letter from U+0100 on.
    substitutes = map(chr, range(256, 512))
    byte_tokens = []
    for character in map(chr, range(256)):
        if character.isprintable() and character != " ":
            byte_tokens.append(character)
        else:
            byte_tokens.append(next(substitutes))
    return [*byte_tokens, MARK_END_AND_BRACE, *WORDS]


def _add_vocabulary(writer, member):
    """Add the tokenizer, and return its number of tokens."""
    token_types = dict.fromkeys(_ordinary_tokens(), gguf.TokenType.NORMAL)
    token_types |= dict.fromkeys(["<bos>", *member.controls], gguf.TokenType.CONTROL)
    token_types |= dict.fromkeys(member.added, gguf.TokenType.USER_DEFINED)
    tokens = list(token_types)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(list(token_types.values()))
    writer.add_token_merges([" ".join(MARK_END_AND_BRACE)])
    writer.add_bos_token_id(tokens.index("<bos>"))
    writer.add_eos_token_id(tokens.index(member.controls[0]))
    return len(tokens)


def _add_weights(writer, vocabulary_size):
    rows_of_matrix = {"token_embd": vocabulary_size, "output": vocabulary_size}
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        rows_of_matrix[f"blk.0.{name}"] = WIDTH
    generator = np.random.default_rng(0)
    for name, rows in rows_of_matrix.items():
        matrix = generator.normal(0, 0.05, (rows, WIDTH)).astype(np.float32)
        writer.add_tensor(f"{name}.weight", matrix)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
