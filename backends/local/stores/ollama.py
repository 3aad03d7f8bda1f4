"""Finds the GGUF of a model in Ollama's folder, without Ollama's server.

Ollama stores a model like a container image. The file `manifests/HOST/NAMESPACE/NAME/TAG` lists its
layers, and each layer is a file in `blobs/` that is named after its hash. One layer is the GGUF.

From Ollama 0.40 on, tags are under `manifests-v2/`, as links to blobs. Such a tag may list one
child manifest for each runner (inference engine), of which only some were pulled.
"""

import difflib
import itertools
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from pydantic import BaseModel, Field

from backends.protocol import BackendError

MANIFEST_FOLDERS = ("manifests-v2", "manifests")
"""Ollama looks in them in this order."""
DEFAULT_PREFIXES = ("registry.ollama.ai/", "ollama.com/", "library/")
"""Ollama leaves these out when it shows a name."""
GGUF_RUNNERS = ("llamacpp", "ggml")
"""The first is preferred: a GGUF for `ggml` may be in a form that only Ollama can load."""
DIGEST_PATTERN = r"^sha256[:-][0-9a-f]{64}$"
MODEL_LAYER = "application/vnd.ollama.image.model"
ADAPTER_LAYER = "application/vnd.ollama.image.adapter"
APP_SETTINGS = "Library/Application Support/Ollama/db.sqlite"
SERVICE_SETTINGS = Path("/etc/systemd/system")
SERVICE_FOLDERS = ("/usr/share/ollama/.ollama/models", "/var/lib/ollama")


class Layer(BaseModel):
    """One file of a model: its GGUF, an adapter, a template and so on."""

    media_type: str = Field(alias="mediaType")
    digest: str = Field(pattern=DIGEST_PATTERN)


class Manifest(BaseModel):
    """A manifest in any of its three forms.

    It has a model's `layers`, or it lists child `manifests`, or it is such a child. A child names
    its `runner`, and may give the `digest` of the blob that holds its real manifest.
    """

    layers: list[Layer] | None = None
    manifests: list["Manifest"] | None = None
    runner: str = ""
    digest: str | None = Field(default=None, pattern=DIGEST_PATTERN)


def folders() -> list[Path]:
    """Return the folders in which Ollama may keep its models. They may not exist.

    If OLLAMA_MODELS is set, that is the only one.
    """
    chosen_folder = os.environ.get("OLLAMA_MODELS", "").strip("\"' ")
    if chosen_folder:
        return [Path(chosen_folder).expanduser().absolute()]
    candidates = [
        *_folders_chosen_in_app(),
        f"{Path.home()}/.ollama/models",
        *_folders_chosen_for_service(),
        *SERVICE_FOLDERS,
    ]
    return list(dict.fromkeys(map(Path, candidates)))  # without repeats, and in order


def manifests() -> dict[str, Path]:
    """Return the path of every model's manifest, under the name that `ollama list` shows."""
    paths_by_name: dict[str, Path] = {}
    for folder, manifest_folder in itertools.product(folders(), MANIFEST_FOLDERS):
        with suppress(OSError):
            for path in sorted((folder / manifest_folder).glob("*/*/*/[!.]*")):
                host, namespace, model, tag = path.parts[-4:]
                if path.exists():  # an older Ollama deletes the blob behind a link
                    name = _short_name(f"{host}/{namespace}/{model}:{tag}")
                    paths_by_name.setdefault(name, path)
    return paths_by_name


def weights(name: str) -> Path:
    """Return the GGUF of `NAME` or `NAME:TAG`. Raises `BackendError` if there is no single one."""
    manifest_path = _find_manifest(name)
    blobs_folder = manifest_path.parents[4] / "blobs"  # beside the folder of manifests
    try:
        layers = _layers(Manifest.model_validate_json(manifest_path.read_bytes()), blobs_folder)
    except (OSError, ValueError) as error:
        raise BackendError(
            f"Ollama's manifest {manifest_path} is unreadable. {pull_again_advice(name)}"
        ) from error

    model_layers = [layer for layer in layers if layer.media_type == MODEL_LAYER]
    if len(model_layers) != 1:
        raise BackendError(f"Ollama does not keep {name} as one GGUF. {use_server_advice(name)}")
    if any(layer.media_type == ADAPTER_LAYER for layer in layers):
        raise BackendError(
            f"Ollama's {name} has an adapter, without which it would be another model. "
            + use_server_advice(name)
        )
    return _blob_path(blobs_folder, model_layers[0].digest)


def pull_again_advice(name: str) -> str:
    return f"Get it again with `ollama pull {name}`."


def use_server_advice(name: str) -> str:
    return (
        f"Ollama's server can still run it: use the seat openai:{name} with "
        "base_url = http://127.0.0.1:11434/v1."
    )


def _layers(manifest: Manifest, blobs_folder: Path) -> list[Layer]:
    """Return the model's layers. In a list of children, the best GGUF that was pulled counts."""
    if not manifest.manifests:
        return manifest.layers or []
    children = [child for child in manifest.manifests if child.runner.lower() in GGUF_RUNNERS]
    children.sort(key=lambda child: GGUF_RUNNERS.index(child.runner.lower()))

    first_incomplete: list[Layer] = []
    for child in children:
        layers = _layers_of_child(child, blobs_folder)
        if layers and all(_blob_path(blobs_folder, layer.digest).is_file() for layer in layers):
            return layers
        if not first_incomplete:
            first_incomplete = layers
    return first_incomplete  # so that a later error can name the missing file


def _layers_of_child(child: Manifest, blobs_folder: Path) -> list[Layer]:
    """Return the layers in the child's own blob if that was pulled, and else any that it lists."""
    if child.digest:
        manifest_blob = _blob_path(blobs_folder, child.digest)
        if manifest_blob.is_file():
            return Manifest.model_validate_json(manifest_blob.read_bytes()).layers or []
    return child.layers or []


def _blob_path(blobs_folder: Path, digest: str) -> Path:
    return blobs_folder / digest.replace(":", "-")


def _find_manifest(name: str) -> Path:
    """Return a name's manifest. As in Ollama, case is ignored and the default tag is `latest`."""
    paths_by_name = manifests()
    has_tag = ":" in name.rpartition("/")[2]  # a colon before the last slash is a host's port
    wanted = _short_name(name if has_tag else f"{name}:latest")
    if wanted in paths_by_name:
        return paths_by_name[wanted]
    for known_name, path in paths_by_name.items():
        if known_name.lower() == wanted.lower():
            return path

    # Suggest the model's other tags, or else the nearest name.
    tag_prefix = f"{name.lower()}:"
    suggestions = [known for known in paths_by_name if known.lower().startswith(tag_prefix)]
    if not suggestions:
        suggestions = difflib.get_close_matches(wanted, paths_by_name, n=1)
    hint = ""
    if suggestions:
        sources = " or ".join(f"ollama:{suggestion}" for suggestion in suggestions)
        hint = f"Did you mean {sources}? "
    searched_folders = ", ".join(map(str, folders()))
    raise BackendError(
        f"Ollama has no {wanted} that can be read in {searched_folders}. {hint}Get "
        f"it with `ollama pull {name}`, or set OLLAMA_MODELS to the folder that has it."
    )


def _short_name(name: str) -> str:
    for prefix in DEFAULT_PREFIXES:
        name = name.removeprefix(prefix)
    return name


def _folders_chosen_in_app() -> list[str]:
    """Return the "Model location" of the macOS app, if one is set."""
    settings = Path.home() / APP_SETTINGS
    if not os.access(settings, os.R_OK):
        return []
    import sqlite3  # imported here, since few machines need it

    read_only_uri = f"{settings.as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(read_only_uri, uri=True, timeout=1)) as database:
            rows = database.execute("SELECT models FROM settings").fetchall()
    except sqlite3.Error:
        return []
    return [folder for (folder,) in rows if folder]


def _folders_chosen_for_service() -> Iterator[str]:
    """Yield the values of OLLAMA_MODELS in the Linux service's unit files.

    Users set it there with `systemctl edit`, so it is not in our own environment.
    """
    with suppress(OSError, ValueError):
        # systemd lets later files override earlier ones, so they come first.
        overrides = sorted(SERVICE_SETTINGS.glob("ollama.service.d/*.conf"), reverse=True)
        for unit_file in (*overrides, SERVICE_SETTINGS / "ollama.service"):
            for assignments in re.findall(r"^\s*Environment\s*=(.*)", unit_file.read_text(), re.M):
                for assignment in shlex.split(assignments):
                    variable, _, value = assignment.partition("=")
                    if variable == "OLLAMA_MODELS":
                        yield value
