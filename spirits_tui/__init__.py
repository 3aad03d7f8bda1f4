"""The `spirits` command and its console. The public Python API is `spirits_tui.api`."""

from importlib.util import find_spec
from pathlib import Path

# Such plain names are easily taken by a user's own files.
for _package in ("backends", "market", "widgets"):
    _spec = find_spec(_package)
    if _spec and _spec.origin and Path(_spec.origin).parents[1] != Path(__file__).parents[1]:
        raise ImportError(
            f"{_spec.origin} hides Machine Spirits' own package `{_package}`. Rename it, or move "
            "it."
        )
