"""What the console remembers between uses: the theme, and how fast line-ups ran here.

Losing it does no harm.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from backends.home import config_dir


def markets_dir() -> Path:
    return config_dir() / "markets"


def recall() -> dict[str, Any]:
    with suppress(OSError, ValueError):
        if isinstance(
            stored := json.loads((config_dir() / "console.json").read_text("utf-8")), dict
        ):
            return stored
    return {}


def remember(key: str, value: str | float) -> None:
    with suppress(OSError):
        config_dir().mkdir(parents=True, exist_ok=True)
        (config_dir() / "console.json").write_text(
            json.dumps(recall() | {key: value}, indent=1), "utf-8"
        )
