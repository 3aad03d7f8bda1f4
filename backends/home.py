"""Where the user's files live: the platform's folders, or all under SPIRITS_HOME."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs


def _path_in_variable(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().absolute() if value else None


def _folder(platform_folder: Callable[[str], Path]) -> Path:
    """Return SPIRITS_HOME if it is set, and otherwise our folder of this kind on the platform."""
    return _path_in_variable("SPIRITS_HOME") or platform_folder("machine-spirits")


def config_dir() -> Path:
    return _folder(platformdirs.user_config_path)


def runs_dir() -> Path:
    return _folder(platformdirs.user_data_path) / "runs"


def probes_dir() -> Path:
    return _folder(platformdirs.user_data_path) / "probes"


def asked_dir() -> Path:
    return _folder(platformdirs.user_data_path) / "asked"


def datasets_dir() -> Path:
    return _folder(platformdirs.user_data_path) / "data"


def stand_ins_dir() -> Path:
    return _folder(platformdirs.user_data_path) / "stand-ins"


def models_dir_override() -> Path | None:
    """Return the folder for models that the user has named in SPIRITS_MODELS, if any."""
    return _path_in_variable("SPIRITS_MODELS")


def models_dir() -> Path:
    return models_dir_override() or _folder(platformdirs.user_data_path) / "models"


def cache_dir() -> Path:
    return _folder(platformdirs.user_cache_path) / "cache"


def recordings_dir() -> Path:
    return cache_dir() / "recordings"


def logs_dir() -> Path:
    return _folder(platformdirs.user_log_path) / "logs"
