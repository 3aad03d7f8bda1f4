"""Models as Ollama and Hugging Face's cache keep them."""

import hashlib
import json

import gguf
import numpy as np

from backends.local.stores import hugging_face, ollama

CHAT = {"tokenizer.ggml.model": "gpt2", "tokenizer.chat_template": "{{ messages }}"}


def stub(path, values=CHAT, *, architecture="llama", tensors=("output.weight",), split=0):
    """A GGUF that is good for listing, and not for playing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=split)
    writer.add_token_list(["a", "bc"])
    writer.add_token_types([1, 1])
    for key, value in values.items():
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name in tensors:
        writer.add_tensor(name, np.ones((2, 32), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _blob(folder, prefix, data):
    path = folder / "blobs" / (prefix + hashlib.sha256(data).hexdigest())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def into_ollama(where, **layers):
    """`where` is HOST/NAMESPACE/NAME/TAG, or its last two. Gives the first layer's blob."""
    folder = ollama.folders()[0]
    blobs = {kind: _blob(folder, "sha256-", data) for kind, data in layers.items()}
    library = "registry.ollama.ai/library" if where.count("/") == 1 else ""
    manifest = folder / "manifests" / library / where
    manifest.parent.mkdir(parents=True, exist_ok=True)
    listed = [
        {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": blob.name.replace("-", ":")}
        for kind, blob in blobs.items()
    ]
    manifest.write_text(json.dumps({"schemaVersion": 2, "layers": listed or None}))
    return next(iter(blobs.values()), None)


def into_hub_cache(repo, file, data, commit="a" * 40):
    """The commit becomes that of the main branch."""
    root = hugging_face.repo_folder(repo)
    path = root / "snapshots" / commit / file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(_blob(root, "", data))
    (root / "refs").mkdir(exist_ok=True)
    (root / "refs/main").write_text(commit)
    return path


def into_ollama_v2(where, weights):
    """Store a tag as Ollama 0.40 does, and give the GGUFs' blobs by runner.

    `weights` is a GGUF's bytes, or a dict of them by runner with `None` for one not pulled.
    """
    folder = ollama.folders()[0]
    blobs = {}

    def stored(manifest):
        return _blob(folder, "sha256-", json.dumps(manifest).encode())

    def manifest_for(runner, data):
        blobs[runner] = _blob(folder, "sha256-", data)
        kind = "tensor" if runner == "mlx" else "model"
        digest = blobs[runner].name.replace("-", ":")
        return {"layers": [{"mediaType": f"application/vnd.ollama.image.{kind}", "digest": digest}]}

    if isinstance(weights, dict):
        children = []
        for runner, data in weights.items():
            name = stored(manifest_for(runner, data)).name if data else "sha256-" + "0" * 64
            children.append({"runner": runner, "digest": name.replace("-", ":")})
        target = stored({"manifests": children})
    else:
        target = stored(manifest_for("llamacpp", weights))
    link = folder / "manifests-v2/ollama.com/library" / where
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(f"../../../../blobs/{target.name}")
    return blobs
