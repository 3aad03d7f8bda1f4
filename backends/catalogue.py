"""The catalogue of models: what a name such as `qwen3-4b` stands for.

The shipped catalogue.toml lists the known models. A file of the same name in the user's settings
folder adds entries or replaces them.
"""

import difflib
import tomllib
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from backends.decoding import decode
from backends.home import config_dir
from backends.protocol import BackendError
from backends.record import Record
from backends.registry import Registry

LOCAL_SCHEMES = ("gguf", "hf", "ollama")
PROVIDER_PACKAGE = "backends.remote.providers"
SHIPPED_CATALOGUE = Path(__file__).with_name("catalogue.toml")
MAX_CATALOGUE_BYTES = 1_000_000


def schemes() -> tuple[str, ...]:
    """Return every word that may stand before the colon in `scheme:location`."""
    api_schemes = Registry[object](PROVIDER_PACKAGE, "PROVIDER")
    return (*LOCAL_SCHEMES, *api_schemes)


class Entry(Record):
    """One model in the catalogue: where it comes from, how large it is, and its defaults."""

    name: str
    source: str
    """Where the model comes from, as `scheme:location`."""
    about: str = ""
    paper_name: str | None = None
    """What the paper calls this model, if it used it."""
    size_gb: float | None = Field(default=None, gt=0)
    """The size of the download."""
    quantisation: Literal["Q4_0", "Q8_0"] | None = None
    """The format that safetensors weights are converted to. The default is Q8_0."""

    # These three serve estimates made before the download. Afterwards the file itself is read.
    converted_gb: float | None = Field(default=None, gt=0)
    cache_bytes_per_token: int | None = Field(default=None, gt=0)
    thinks: bool = False

    # Defaults for a seat that does not set its own.
    top_p: float = Field(default=1.0, gt=0, le=1)
    top_k: int = Field(default=0, ge=0)
    min_p: float = Field(default=0.0, ge=0, le=1)
    max_tokens: int | None = Field(default=None, ge=1)
    justification_limit: int | None = Field(default=None, ge=1, le=1000)

    smaller: str | None = None
    """The model to suggest if this one does not fit in memory, or cannot be fetched."""
    ends: date | None = None
    """The day on which the provider retires the model."""
    successor: str | None = None
    answered_by: str | None = None
    """The model to which the provider silently reroutes calls to this retired name."""

    @field_validator("source")
    @classmethod
    def _check_source(cls, source: str) -> str:
        scheme, _, location = source.partition(":")
        if scheme not in schemes() or not location:
            raise ValueError(f"write it as SCHEME:LOCATION, with one of {', '.join(schemes())}")
        return source

    @property
    def scheme(self) -> str:
        return self.source.partition(":")[0]

    @property
    def location(self) -> str:
        return self.source.partition(":")[2]

    @property
    def is_local(self) -> bool:
        return self.scheme in LOCAL_SCHEMES

    @property
    def memory_gb(self) -> float | None:
        """The memory that the weights take, without the KV cache."""
        return self.converted_gb or self.size_gb

    @property
    def disk_gb(self) -> float | None:
        """The disk space that the download and its converted copy take together.

        Both count, because the download stays in Hugging Face's cache after the conversion.
        """
        if self.size_gb is None:
            return None
        return self.size_gb + (self.converted_gb or 0)

    @property
    def smaller_model_advice(self) -> str:
        """A sentence that suggests a smaller model, to append to an error. It may be empty."""
        return f" A smaller model is {self.smaller}." if self.smaller else ""

    @property
    def retired(self) -> bool:
        return self.ends is not None and self.ends <= date.today()

    def retirement(self) -> str | None:
        """Return a notice for the user if the provider has replaced this model, or soon will."""
        if self.answered_by:
            return (
                f"{self.name} is retired: {self.answered_by} answers in its place, without an "
                "error."
            )
        if not self.successor:
            return None
        if not self.ends:
            status = "is superseded"
        elif self.retired:
            status = f"was retired by {self.ends}"
        else:
            status = f"retires on {self.ends}"
        return (
            f"{self.name} {status}. Its successor is {self.successor}, which is a different model."
        )


def entries() -> dict[str, Entry]:
    """Return all entries by their lower-case name. A user's entry replaces a shipped one."""
    catalogue: dict[str, Entry] = {}
    for path in (SHIPPED_CATALOGUE, config_dir() / "catalogue.toml"):
        if path.is_file():
            catalogue |= _read_entries(path, path.stat().st_mtime_ns)
    return catalogue


def resolve(name: str) -> Entry:
    """Return the entry for a catalogue name or for `scheme:location`.

    A source that the catalogue does not list gets a new entry with the default values.
    """
    catalogue = entries()
    if name.lower() in catalogue:
        return catalogue[name.lower()]

    scheme, _, location = name.partition(":")
    if scheme.lower() not in schemes() or not location:
        raise BackendError(
            f"There is no model called '{name}'. {_suggestion(name, catalogue)}`spirits models` "
            "lists the names."
        )

    source = f"{scheme.lower()}:{location}"
    for entry in catalogue.values():
        # A bare source means the default quantisation, so an entry that picks one is no match.
        if entry.source == source and not entry.quantisation:
            return entry
    return Entry(name=name, source=source)


def _suggestion(name: str, catalogue: dict[str, Entry]) -> str:
    """Return a sentence that guesses what an unknown name was meant to be, or ""."""
    scheme, _, location = name.partition(":")
    if location:
        # `rule:trend` is no model, but users write it in the same place as one.
        close_schemes = difflib.get_close_matches(scheme.lower(), (*schemes(), "rule"), 1)
        guesses = [f"{close_scheme}:{location}" for close_scheme in close_schemes]
    elif name.lower().endswith(".gguf"):
        return f"For a file, write gguf:{name}. "
    elif name.lower().startswith("claude-"):
        return f"For Claude, write anthropic:{name}. "
    else:
        guesses = difflib.get_close_matches(name.lower(), catalogue, 1)
    return f"Did you mean {guesses[0]}? " if guesses else ""


@lru_cache(maxsize=8)
def _read_entries(path: Path, _modified_ns: int) -> dict[str, Entry]:
    """Read one catalogue file. Its modification time is in the cache's key, so edits are seen."""
    catalogue = {}
    for name, table in _read_toml(path).items():
        if not isinstance(table, dict):
            raise BackendError(
                f'{path}: {name} stands outside any model. Put a line like ["my-model"] above it.'
            )
        try:
            catalogue[name.lower()] = Entry.model_validate({**table, "name": name.lower()})
        except ValidationError as error:
            problem = error.errors()[0]
            keys = ", ".join(key for key in Entry.model_fields if key != "name")
            raise BackendError(
                f"{path}: [{name}] {problem['loc'][0]}: {problem['msg']}. The keys are {keys}."
            ) from error
    return catalogue


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_CATALOGUE_BYTES:
            raise BackendError(
                f"{path} is over the limit of {MAX_CATALOGUE_BYTES / 1e6:g} MB. Shorten it."
            )
        text = decode(path.read_bytes())
        if text is None:
            raise BackendError(f"{path} is not a text file that can be read. Save it as UTF-8.")
        return tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise BackendError(
            f"{path} is not readable as TOML: {error}. Mend or remove it. Pasted text may have "
            "brought curly quotes, no-break spaces or ``` lines."
        ) from error
