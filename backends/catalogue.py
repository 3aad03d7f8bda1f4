"""Model names, and what each one stands for."""

import difflib
import tomllib
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from backends.decoding import decode
from backends.home import config_dir
from backends.protocol import BackendError, Record
from backends.registry import Registry

LOCAL_SCHEMES = ("gguf", "hf", "ollama")
PROVIDER_PACKAGE = "backends.remote.providers"
SHIPPED = Path(__file__).with_name("catalogue.toml")
MAX_BYTES = 1_000_000


def schemes() -> tuple[str, ...]:
    return (*LOCAL_SCHEMES, *Registry[object](PROVIDER_PACKAGE, "PROVIDER"))


class Entry(Record):
    """A model's source, as `scheme:location`, and its defaults."""

    name: str
    source: str
    about: str = ""
    paper_name: str | None = None
    size_gb: float | None = Field(default=None, gt=0)
    """Of the download."""
    quantisation: Literal["Q4_0", "Q8_0"] | None = None
    """What safetensors are converted to, if not Q8_0."""
    converted_gb: float | None = Field(default=None, gt=0)
    cache_bytes_per_token: int | None = Field(default=None, gt=0)
    thinks: bool = False
    """This and the two above serve estimates.

    Once the file is on disk, the check before a run goes by the file.
    """
    top_p: float = Field(default=1.0, gt=0, le=1)
    top_k: int = Field(default=0, ge=0)
    min_p: float = Field(default=0.0, ge=0, le=1)
    max_tokens: int | None = Field(default=None, ge=1)
    justification_limit: int | None = Field(default=None, ge=1, le=1000)
    smaller: str | None = None
    """The model to offer where this one does not fit, or cannot be fetched."""
    ends: date | None = None
    successor: str | None = None
    answered_by: str | None = None

    @field_validator("source")
    @classmethod
    def _known_scheme(cls, source: str) -> str:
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
        """Of the weights alone."""
        return self.converted_gb or self.size_gb

    @property
    def disk_gb(self) -> float | None:
        """What fetching it takes: the download stays in Hugging Face's cache once converted."""
        return self.size_gb and self.size_gb + (self.converted_gb or 0)

    @property
    def smaller_advice(self) -> str:
        """A sentence to end an error with, or nothing."""
        return f" A smaller model is {self.smaller}." if self.smaller else ""

    @property
    def retired(self) -> bool:
        return self.ends is not None and self.ends <= date.today()

    def retirement(self) -> str | None:
        """What a user should know if the provider has replaced this model, or soon will."""
        if self.answered_by:
            return (
                f"{self.name} is retired: {self.answered_by} answers in its place, without an "
                "error."
            )
        if not self.successor:
            return None
        state = (
            "is superseded"
            if not self.ends
            else f"{'was retired by' if self.retired else 'retires on'} {self.ends}"
        )
        return (
            f"{self.name} {state}. Its successor is {self.successor}, which is a different model."
        )


def entries() -> dict[str, Entry]:
    """The shipped catalogue, with the user's entries laid over it."""
    found: dict[str, Entry] = {}
    for path in (SHIPPED, config_dir() / "catalogue.toml"):
        if path.is_file():
            found |= _read(path, path.stat().st_mtime_ns)
    return found


def resolve(name: str) -> Entry:
    """The entry for a catalogue name or for `scheme:location`."""
    known = entries()
    if name.lower() in known:
        return known[name.lower()]
    scheme, _, location = name.partition(":")
    if scheme.lower() in schemes() and location:
        source = f"{scheme.lower()}:{location}"
        # An entry that chooses a quantisation is not what its source means alone.
        same = (
            entry for entry in known.values() if entry.source == source and not entry.quantisation
        )
        return next(same, Entry(name=name, source=source))
    raise BackendError(
        f"There is no model called '{name}'. {_suggest(name, known)}`spirits models` lists the "
        "names."
    )


def _suggest(name: str, known: dict[str, Entry]) -> str:
    scheme, _, location = name.partition(":")
    if name.lower().endswith(".gguf") and not location:
        return f"For a file, write gguf:{name}. "
    if location:
        close = [
            f"{match}:{location}"
            for match in difflib.get_close_matches(scheme.lower(), (*schemes(), "rule"), 1)
        ]
    else:
        close = difflib.get_close_matches(name.lower(), known, 1)
    return f"Did you mean {close[0]}? " if close else ""


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BackendError(f"{path} is over the limit of {MAX_BYTES / 1e6:g} MB. Shorten it.")
        text = decode(path.read_bytes())
        if text is None:
            raise BackendError(f"{path} is not a text file that can be read. Save it as UTF-8.")
        return tomllib.loads(text)
    except (OSError, ValueError, RecursionError) as error:
        raise BackendError(
            f"{path} is not readable as TOML: {error}. Mend or remove it. Pasted text may have "
            "brought curly quotes, no-break spaces or ``` lines."
        ) from error


@lru_cache(maxsize=8)
def _read(path: Path, _changed: int) -> dict[str, Entry]:
    tables = _read_toml(path)
    found = {}
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise BackendError(
                f'{path}: {name} stands outside any model. Put a line like ["my-model"] above it.'
            )
        try:
            found[name.lower()] = Entry.model_validate({**table, "name": name.lower()})
        except ValidationError as error:
            first = error.errors()[0]
            keys = ", ".join(key for key in Entry.model_fields if key != "name")
            raise BackendError(
                f"{path}: [{name}] {first['loc'][0]}: {first['msg']}. The keys are {keys}."
            ) from error
    return found
