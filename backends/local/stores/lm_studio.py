"""Finds LM Studio's models folder, in which files lie at `OWNER/REPO/FILE` as on Hugging Face."""

import json
from contextlib import suppress
from pathlib import Path


def folders() -> list[Path]:
    """Return the folders in which LM Studio may keep its models. They may not exist."""
    return [_models_folder(home) for home in _homes()]


def _homes() -> list[Path]:
    """Return the home that LM Studio's pointer file names, or else its new and its old default."""
    with suppress(OSError, ValueError):
        chosen_home = (Path.home() / ".lmstudio-home-pointer").read_text("utf-8-sig").strip()
        if chosen_home:
            return [_absolute(chosen_home)]
    return [Path.home() / ".lmstudio", Path.home() / ".cache/lm-studio"]


def _models_folder(home: Path) -> Path:
    """Return the folder that is chosen in this home's settings, or else the default one."""
    with suppress(OSError, ValueError):
        match json.loads((home / "settings.json").read_bytes()):
            case {"downloadsFolder": str(chosen_folder)} if chosen_folder:
                return _absolute(chosen_folder)
    return home / "models"


def _absolute(path: str) -> Path:
    """Return the path, taking one that is relative or starts with `~/` from the user's home."""
    return Path.home() / path.removeprefix("~/")
