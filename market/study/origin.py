"""Writes a study that was given as Python values in the form of a study file and its flags."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import tomli_w

from market.text import storable


def as_toml(table: Mapping[str, Any]) -> str:
    return tomli_w.dumps(_plain(table))


def as_flag(key: str, value: Any) -> str:
    """Return a setting as `--set` takes it, as in `memory=4`."""
    plain = _plain(value)
    return f"{key}={plain if isinstance(plain, str) else _inline(plain)}"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = [f"{_inline(key)} = {_inline(item)}" for key, item in value.items()]
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()


def _plain(value: Any) -> Any:
    """Return a value in the types that TOML has."""
    if isinstance(value, bool | int | float):
        # numpy's float is a subclass, which would be written as `np.float64(2.0)`.
        return float(value) if isinstance(value, float) else value
    if isinstance(value, str | PurePath):
        return storable(str(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):  # an array or a number of numpy's
        return _plain(value.tolist())
    # The `str` of a function or of another object may hold an address in memory, or a key.
    name = getattr(value, "__name__", type(value).__name__)
    return f"python:{name}" if callable(value) else name
