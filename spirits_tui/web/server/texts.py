"""The texts of a class's pages, and a host's replacements for them."""

import re
import tomllib
from functools import cache
from pathlib import Path

import tomli_w

from market.classroom.welcome import TEXTS
from market.errors import InputError, nearest_choice
from market.settings.plan import read_toml
from market.text import without_controls

SHIPPED = Path(__file__).parents[1] / "texts.toml"
_PLACEHOLDER = re.compile(r"\{([a-z_-]+)\}")


@cache
def page_texts() -> dict[str, str]:
    return tomllib.loads(SHIPPED.read_text("utf-8"))


def all_texts() -> dict[str, str]:
    """Return every text that a host can replace, by key."""
    return TEXTS | page_texts()


def as_file() -> str:
    """Return a `--texts` file that has every text as shipped."""
    comment = (
        "# The paragraphs on the deadline and on messages, and the questions. If\n"
        "# `instructions-text` is not empty, people read it in place of the instructions.\n"
    )
    server_texts = {key: text for key, text in TEXTS.items() if key not in page_texts()}
    return f"{SHIPPED.read_text('utf-8')}\n{comment}{tomli_w.dumps(server_texts)}"


def read_replacements(path: Path) -> dict[str, str]:
    """Read a host's `--texts` file. Raises `InputError` for a text that no page could use."""
    defaults = all_texts()
    replacements = {}
    for written_key, text in read_toml(path).items():
        key = written_key.strip().lower().replace("_", "-")
        if key not in defaults:
            nearest = nearest_choice(key, defaults)
            hint = f"Did you mean {nearest}?" if nearest else "`spirits texts` lists them."
            raise InputError(f"{path}: there is no text '{written_key}'. {hint}")
        if key in replacements:
            raise InputError(f"{path}: {key} is given twice. Remove one.")
        if not isinstance(text, str):
            raise InputError(f"{path}: {key} must be text in quotes.")
        known = _PLACEHOLDER.findall(defaults[key])
        # Any refusal may quote the server's own message.
        if key.startswith("refusal-"):
            known.append("message")
        unknown = sorted(set(_PLACEHOLDER.findall(text)) - set(known))
        if unknown:
            allowed = ", ".join(f"{{{name}}}" for name in dict.fromkeys(known)) or "none"
            raise InputError(
                f"{path}: {key} has {{{unknown[0]}}}, which would not be filled in. It may have "
                f"{allowed}."
            )
        replacements[key] = without_controls(text).strip()
    return replacements
