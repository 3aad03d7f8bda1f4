"""What stand-ins are called, and which are known by name."""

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
"""Each one's name in the catalogue, and its group in the authors' data."""
_SPELLINGS = {name_key(word): pair[0] for pair in PAPERS_MODELS.items() for word in pair} | {
    name_key("gemma-3-27b-it"): "gemma3-27b"
}


def known_name(written: str) -> str | None:
    return None if "/" in written else _SPELLINGS.get(name_key(written))


def is_stand_in(model: str) -> bool:
    """Also where it was read back from an export."""
    return model.removeprefix("data:").startswith(SCHEME)


def _nowhere(name: str) -> Path:
    raise InputError(f"There is no store of stand-ins in which to find {name}. Name a file.")


find_file: Callable[[str], Path] = _nowhere
"""The file of a known name. `market` knows no folders, so the program that runs it sets this."""
