"""Safetensors become a GGUF: the weights from shards, and the tokenizer as published."""

import json
import random
import tracemalloc
from collections import namedtuple
from pathlib import Path

import gguf
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError
from tokenizers import Tokenizer

from backends.local import fetch
from backends.local.checksum import sha256
from backends.local.conversion import weights
from backends.local.conversion.metadata import Metadata
from backends.local.worker.native import Model
from backends.protocol import DownloadError
from tests.support.command import spirits

WIDTH = 64
CONFIG = {
    "model_type": "smollm3",
    "vocab_size": 128_256,
    "max_position_embeddings": 512,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "rope_theta": 1e4,
    "rms_norm_eps": 1e-6,
    "bos_token_id": 2,
    "eos_token_id": 2,
}
TOKENIZER = {
    "model": {"vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]},
    "added_tokens": [
        {"id": 2, "content": "<|end|>", "special": True},
        {"id": 3, "content": "<think>", "special": False},
    ],
}
SMALL_FILES = {
    "config.json": json.dumps(CONFIG),
    "tokenizer.json": json.dumps(TOKENIZER),
    "chat_template.jinja": "{{ messages }}",
}
SOURCE = "hf:owner/repo/model.safetensors.index.json"
VARIED_TEXTS = [
    'Period 12: 1234.56, -0.5% and 1e-3.\n\n{"justification": "It\'s up", "prediction": 61.5}',
    "WE'LL see; they'd've   spaced\tout \r\n\r\n  trailing   ",
    "Fundamentalwert über 60 € — ¿qué? 泡沫经济 バブル экономика مرحبا हिन्दी 👩‍🚀🇳🇱",
    "<|im_start|>user\nhi<|im_end|>\n<think>\n\n</think>\n<tool_call><code>x</code>",
    "def f(x):\n\treturn x**2  # https://example.org/a_b?c=1&d=2\n",
    "cafe\u0301 caf\u00e9 \u00a0\u2009 ½ ²³ ٣٤٥ 0000000123456789",
]


def bf16(values):
    return gguf.quantize(values.astype(np.float32), gguf.GGMLQuantizationType.BF16)


def safetensors(tensors):
    header = {}
    data = b""
    for name, values in tensors.items():
        offsets = [len(data), len(data) + 2 * values.size]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += bf16(values).tobytes()
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def test_a_sharded_model_is_fetched_and_converted_whole(hub):
    rows = np.arange(WIDTH)[:, np.newaxis] * np.ones(WIDTH)
    shards = {
        "one.safetensors": {"model.embed_tokens.weight": rows[:4]},
        "two.safetensors": {
            "model.layers.0.self_attn.q_proj.weight": rows,
            "model.norm.weight": np.arange(WIDTH),
        },
    }
    index = {name: shard for shard, tensors in shards.items() for name in tensors}
    hub.files = {name: text.encode() for name, text in SMALL_FILES.items()}
    hub.files["model.safetensors.index.json"] = json.dumps({"weight_map": index}).encode()
    hub.files |= {shard: safetensors(tensors) for shard, tensors in shards.items()}

    path = spirits("models", "pull", SOURCE).stdout.strip()

    assert path.endswith("owner/repo/model-Q8_0.gguf")
    reader = gguf.GGUFReader(path)
    found = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in reader.tensors}
    assert found["token_embd.weight"] == pytest.approx(rows[:4], abs=0.05)
    assert found["output_norm.weight"].tolist() == list(range(WIDTH))
    # In each head, row i of the first half is followed by row i of the second.
    assert found["blk.0.attn_q.weight"][:4, 0].round().tolist() == [0, 16, 1, 17]
    assert found["blk.0.attn_q.weight"][32:34, 0].round().tolist() == [32, 48]
    assert reader.fields["general.architecture"].contents() == "smollm3"
    assert reader.fields["tokenizer.ggml.token_type"].contents()[2:] == [
        gguf.TokenType.CONTROL,
        gguf.TokenType.USER_DEFINED,
    ]


def test_an_unknown_family_is_refused_before_its_weights_are_fetched(hub):
    hub.files = {"config.json": b'{"model_type": "qwen3"}', "model.safetensors": b"weights"}
    done = spirits("models", "pull", "hf:owner/repo/model.safetensors", status=2)
    assert "Only SmolLM2 and SmolLM3 can be converted" in done.stderr
    assert [name for name, _ in hub.sent] == ["config.json"]


def test_a_tensor_is_never_held_whole_as_floats(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "MAX_FLOATS_IN_MEMORY", 1 << 12)
    embeddings = np.ones((1 << 14, WIDTH), np.float32)
    shard = tmp_path / "model.safetensors"
    shard.write_bytes(safetensors({"model.embed_tokens.weight": embeddings}))
    metadata = Metadata.read(SMALL_FILES.__getitem__)
    tracemalloc.start()
    weights.write_gguf([shard], metadata, tmp_path / "m.gguf", "m", "Q4_0", lambda share: None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < embeddings.nbytes / 3


def test_the_download_and_the_converted_file_must_fit_one_disk_together(tmp_path, monkeypatch):
    usage = namedtuple("Usage", "free")(7e9)
    monkeypatch.setattr("shutil.disk_usage", lambda folder: usage)
    fetch._check_disks({tmp_path / "hub": 6.2e9})
    with pytest.raises(DownloadError, match=r"needs 7\.9 GB .* has 7\.0 GB free"):
        fetch._check_disks({tmp_path / "hub": 6.2e9, tmp_path / "models": 1.7e9})


def test_smollm2_is_the_file_that_released_runs_name(smollm_file):
    assert sha256(smollm_file) == "4cf2863f611f8e9adbf2fa02854fad1ed4d4c537eef01ac6eeea304005a5c60a"


@pytest.fixture(scope="session")
def smollm3_small_files():
    """The publisher's own. Hugging Face's cache spares the download."""
    try:
        return {name: hf_hub_download("HuggingFaceTB/SmolLM3-3B", name) for name in SMALL_FILES}
    except HfHubHTTPError as error:
        pytest.skip(f"Hugging Face answered {error.response.status_code} for SmolLM3's tokenizer")


def test_smollm3s_tokens_are_its_publishers(smollm3_small_files, tmp_path):
    def read_file(name):
        return Path(smollm3_small_files[name]).read_text("utf-8")

    writer = gguf.GGUFWriter(tmp_path / "vocabulary.gguf", "smollm3")
    Metadata.read(read_file).add_to(writer)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    ours = Model(tmp_path / "vocabulary.gguf")
    publishers = Tokenizer.from_file(smollm3_small_files["tokenizer.json"]).compile()

    chance = random.Random(0)
    characters = "".join(VARIED_TEXTS)
    jumbles = ["".join(chance.choices(characters, k=60)) for _ in range(300)]
    for text in [*VARIED_TEXTS, *jumbles]:
        assert ours.tokenize(text) == list(publishers.encode(text).ids), text
    assert not ours.wants_bos
