"""Ollama's folder: `manifests/HOST/NAMESPACE/NAME/TAG` lists layers, which lie in `blobs/`.

From Ollama 0.40 on, tags are under `manifests-v2/`, as links to blobs. Such a tag may list one
child manifest for each runner, of which only some were pulled.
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

LAYOUTS = ("manifests-v2", "manifests")
"""In the order in which Ollama looks."""
DEFAULT_PREFIXES = ("registry.ollama.ai/", "ollama.com/", "library/")
GGUF_RUNNERS = ("llamacpp", "ggml")
"""The best first: a GGUF for `ggml` may be in a form that only Ollama can load."""
DIGEST = r"^sha256[:-][0-9a-f]{64}$"
LAYER = "application/vnd.ollama.image."
APP_SETTINGS = "Library/Application Support/Ollama/db.sqlite"
SERVICE_SETTINGS = Path("/etc/systemd/system")
SERVICE_FOLDERS = ("/usr/share/ollama/.ollama/models", "/var/lib/ollama")
THROUGH_A_SERVER = (
    "Ollama itself can play it: seat openai:{} with base_url = http://127.0.0.1:11434/v1."
)


class Layer(BaseModel):
    kind: str = Field(alias="mediaType")
    digest: str = Field(pattern=DIGEST)


class Manifest(BaseModel):
    """A model's layers, or a list of children, or a child that names its manifest by `digest`."""

    layers: list[Layer] | None = None
    manifests: list["Manifest"] | None = None
    runner: str = ""
    digest: str | None = Field(default=None, pattern=DIGEST)


def folders() -> list[Path]:
    """OLLAMA_MODELS alone if it is set. Otherwise any that the app, a service or the user has."""
    if chosen := os.environ.get("OLLAMA_MODELS", "").strip("\"' "):
        return [Path(chosen).expanduser().absolute()]
    places = (*_chosen_in_app(), f"{Path.home()}/.ollama/models", *_chosen_for_service())
    return list(dict.fromkeys(Path(place) for place in (*places, *SERVICE_FOLDERS)))


def manifests() -> dict[str, Path]:
    """Under the names that `ollama list` shows."""
    by_name: dict[str, Path] = {}
    for folder, layout in itertools.product(folders(), LAYOUTS):
        with suppress(OSError):
            for path in sorted((folder / layout).glob("*/*/*/[!.]*")):
                *model, tag = path.parts[-4:]
                if path.exists():  # an older Ollama deletes the blob behind a link
                    by_name.setdefault(_short(f"{'/'.join(model)}:{tag}"), path)
    return by_name


def weights(name: str) -> Path:
    """The GGUF of `NAME` or `NAME:TAG`. As in Ollama, case does not matter."""
    manifest = _manifest_of(name)
    blobs = manifest.parents[4] / "blobs"
    try:
        layers = _layers(Manifest.model_validate_json(manifest.read_bytes()), blobs)
    except (OSError, ValueError) as error:
        raise BackendError(f"Ollama's manifest {manifest} is unreadable. {mend(name)}") from error
    models = [layer for layer in layers if layer.kind == f"{LAYER}model"]
    if len(models) != 1:
        raise BackendError(
            f"Ollama does not keep {name} as one GGUF. {THROUGH_A_SERVER.format(name)}"
        )
    if any(layer.kind == f"{LAYER}adapter" for layer in layers):
        raise BackendError(
            f"Ollama's {name} has an adapter, without which it would be another model. "
            + THROUGH_A_SERVER.format(name)
        )
    return _blob(blobs, models[0].digest)


def _layers(manifest: Manifest, blobs: Path) -> list[Layer]:
    """The model's layers. Of a list, those of the best child that is a GGUF and was pulled."""
    if not manifest.manifests:
        return manifest.layers or []
    children = [child for child in manifest.manifests if child.runner.lower() in GGUF_RUNNERS]
    children.sort(key=lambda child: GGUF_RUNNERS.index(child.runner.lower()))
    incomplete: list[Layer] = []
    for child in children:
        layers = child.layers or []
        if child.digest and _blob(blobs, child.digest).is_file():
            stored = _blob(blobs, child.digest).read_bytes()
            layers = Manifest.model_validate_json(stored).layers or []
        if layers and all(_blob(blobs, layer.digest).is_file() for layer in layers):
            return layers
        incomplete = incomplete or layers
    return incomplete  # so that the error can name the missing file


def _blob(blobs: Path, digest: str) -> Path:
    return blobs / digest.replace(":", "-")


def mend(name: str) -> str:
    return f"Get it again with `ollama pull {name}`."


def _manifest_of(name: str) -> Path:
    known = manifests()
    wanted = _short(name if ":" in name.rpartition("/")[2] else f"{name}:latest")
    for each in (wanted, *known):
        if each in known and each.lower() == wanted.lower():
            return known[each]
    tags = [each for each in known if each.lower().startswith(f"{name.lower()}:")]
    close = tags or difflib.get_close_matches(wanted, known, 1)
    hint = f"Did you mean {' or '.join(f'ollama:{each}' for each in close)}? " if close else ""
    raise BackendError(
        f"Ollama has no {wanted} that can be read in {', '.join(map(str, folders()))}. {hint}Get "
        f"it with `ollama pull {name}`, or set OLLAMA_MODELS to the folder that has it."
    )


def _short(name: str) -> str:
    for prefix in DEFAULT_PREFIXES:
        name = name.removeprefix(prefix)
    return name


def _chosen_in_app() -> list[str]:
    """The "Model location" of the macOS app."""
    settings = Path.home() / APP_SETTINGS
    if not os.access(settings, os.R_OK):
        return []
    import sqlite3

    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{settings.as_uri()}?mode=ro", uri=True, timeout=1)) as database,
    ):
        return [folder for (folder,) in database.execute("SELECT models FROM settings") if folder]
    return []


def _chosen_for_service() -> Iterator[str]:
    """On Linux the variable is set with `systemctl edit`, where no shell sees it."""
    with suppress(OSError, ValueError):
        overrides = sorted(SERVICE_SETTINGS.glob("ollama.service.d/*.conf"), reverse=True)
        for unit in (*overrides, SERVICE_SETTINGS / "ollama.service"):
            for line in re.findall(r"^\s*Environment\s*=(.*)", unit.read_text(), re.M):
                for variable, _, value in (word.partition("=") for word in shlex.split(line)):
                    if variable == "OLLAMA_MODELS":
                        yield value
