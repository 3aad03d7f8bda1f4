"""What the console remembers between uses: the theme, and how fast markets ran here.

Losing these does no harm, so a file that cannot be read or written is never an error.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from backends.home import config_dir


def markets_dir() -> Path:
    """Return the folder in which the console's editor saves market files."""
    return config_dir() / "markets"


def _preferences_file() -> Path:
    return config_dir() / "console.json"


def recall() -> dict[str, Any]:
    """Return all stored preferences, or none if their file is missing or damaged."""
    try:
        preferences = json.loads(_preferences_file().read_text("utf-8"))
    except (OSError, ValueError):
        return {}
    return preferences if isinstance(preferences, dict) else {}


def remember(key: str, value: str | float) -> None:
    """Store one preference, and keep the others."""
    preferences = recall()
    preferences[key] = value
    with suppress(OSError):
        config_dir().mkdir(parents=True, exist_ok=True)
        _preferences_file().write_text(json.dumps(preferences, indent=1), "utf-8")
