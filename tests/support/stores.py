"""Puts model files where Ollama and Hugging Face's cache would keep them."""

import hashlib
import json

import gguf
import numpy as np

from backends.local.stores import hugging_face, ollama
from tests.support.gguf_files import write_and_close

CHAT = {"tokenizer.ggml.model": "gpt2", "tokenizer.chat_template": "{{ messages }}"}
"""The metadata that makes a GGUF count as a chat model."""
DIGEST_OF_MISSING_BLOB = "sha256:" + "0" * 64


def stub(path, values=CHAT, *, architecture="llama", tensors=("output.weight",), split=0):
    """Write a GGUF that can be listed but not played, and return its path.

    `values` is its metadata. With `split`, it is written in parts of so many tensors.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=split)
    writer.add_token_list(["a", "bc"])
    writer.add_token_types([gguf.TokenType.NORMAL] * 2)
    for key, value in values.items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name in tensors:
        writer.add_tensor(name, np.ones((2, 32), np.float32))
    write_and_close(writer)
    return path


def into_hub_cache(repo, file, data, commit="a" * 40):
    """Store a file in Hugging Face's cache at the tip of the main branch, and return its path."""
    repo_folder = hugging_face.repo_folder(repo)
    path = repo_folder / "snapshots" / commit / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(_write_blob(repo_folder, "", data))
    (repo_folder / "refs").mkdir(exist_ok=True)
    (repo_folder / "refs/main").write_text(commit)
    return path


def into_ollama(name, **layers):
    """Store a model in Ollama's older layout, and return the blob of its `model` layer, if any.

    `name` is HOST/NAMESPACE/MODEL/TAG, or just MODEL/TAG. Each keyword is a layer's kind and bytes.
    """
    blobs = {kind: _write_ollama_blob(data) for kind, data in layers.items()}
    if name.count("/") == 1:
        name = f"registry.ollama.ai/library/{name}"
    manifest = ollama.folders()[0] / "manifests" / name
    manifest.parent.mkdir(parents=True, exist_ok=True)
    entries = [_layer_entry(kind, blob) for kind, blob in blobs.items()]
    # The manifest of a cloud model has null for its layers.
    manifest.write_text(json.dumps({"schemaVersion": 2, "layers": entries or None}))
    return blobs.get("model")


def into_ollama_v2(name, weights):
    """Store a model MODEL/TAG as Ollama 0.40 does, and return the weights' blobs by runner.

    `weights` is a GGUF's bytes. For a tag with a variant for each runner, it is a dict of bytes by
    runner, with `None` for a variant that was not pulled.
    """
    blobs = {}
    if isinstance(weights, dict):
        variants = []
        for runner, data in weights.items():
            digest = DIGEST_OF_MISSING_BLOB
            if data:
                blobs[runner] = _write_ollama_blob(data)
                digest = _digest_of(_write_runner_manifest(runner, blobs[runner]))
            variants.append({"runner": runner, "digest": digest})
        manifest = _write_ollama_blob(json.dumps({"manifests": variants}).encode())
    else:
        blobs["llamacpp"] = _write_ollama_blob(weights)
        manifest = _write_runner_manifest("llamacpp", blobs["llamacpp"])

    # In this layout a manifest is a blob too, and the tag is a link to it.
    link = ollama.folders()[0] / "manifests-v2/ollama.com/library" / name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"../../../../blobs/{manifest.name}")
    return blobs


def _write_runner_manifest(runner, weights_blob):
    kind = "tensor" if runner == "mlx" else "model"
    manifest = {"layers": [_layer_entry(kind, weights_blob)]}
    return _write_ollama_blob(json.dumps(manifest).encode())


def _layer_entry(kind, blob):
    return {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": _digest_of(blob)}


def _digest_of(ollama_blob):
    return ollama_blob.name.replace("-", ":")


def _write_ollama_blob(data):
    return _write_blob(ollama.folders()[0], "sha256-", data)


def _write_blob(folder, prefix, data):
    """Write bytes to a file that is named after their hash, and return its path."""
    path = folder / "blobs" / (prefix + hashlib.sha256(data).hexdigest())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path
