"""The stand-ins that are known by name, such as `standin:qwen3-14b`."""

from collections.abc import Callable
from pathlib import Path

from market.errors import InputError
from market.text import name_key

SCHEME = "standin:"

PAPERS_MODELS = {
    "qwen3-14b": "Qwen3-14B",
    "qwen3-14b-no-reasoning": "Qwen3-14B no reasoning",
    "qwen3-32b": "Qwen3-32B",
    "qwen2.5-7b": "Qwen2.5-7B",
    "olmo3-7b-think": "OLMO-Think",
    "olmo3-7b-instruct": "OLMO-Instruct",
    "r1-llama-8b": "R1-Llama",
    "r1-qwen-14b": "R1-Qwen",
    "gemma3-27b": "Gemma",
    "o3-mini": "o3-mini",
    "o3": "o3",
    "gpt-4o-mini": "GPT-4o Mini",
    "gpt-4.1": "GPT-4.1",
    "gpt-5-mini": "GPT-5 Mini",
    "gemini-2.5-flash": "Gemini-2.5-Flash",
    "gemini-3-flash": "Gemini-3-Flash",
}
"""Maps each model's name in the catalogue to the name of its group in the authors' data."""


def _names_by_spelling() -> dict[str, str]:
    names = {}
    for name, authors_name in PAPERS_MODELS.items():
        names[name_key(name)] = name
        names[name_key(authors_name)] = name
    names[name_key("gemma-3-27b-it")] = "gemma3-27b"
    return names


_NAME_BY_SPELLING = _names_by_spelling()


def known_name(written: str) -> str | None:
    """Return the catalogue name of one of the paper's models, however it is spelt, or `None`."""
    if "/" in written:  # a path, even if it looks like a name
        return None
    return _NAME_BY_SPELLING.get(name_key(written))


def is_stand_in(model: str) -> bool:
    """Return whether a seat's `model` is a stand-in, even one that was read back from an export."""
    return model.removeprefix("data:").startswith(SCHEME)


def _no_store(name: str) -> Path:
    raise InputError(f"There is no store of stand-ins in which to find {name}. Name a file.")


find_file: Callable[[str], Path] = _no_store
"""Returns the file of a stand-in that is known by name.

`market` does not know where the user's data are kept, so `spirits_tui.runtime` replaces this
function when it is imported.
"""
