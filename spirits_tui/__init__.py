"""The `spirits` command and its console. The public Python API is `spirits_tui.api`."""

from importlib.util import find_spec
from pathlib import Path


def _refuse_shadowed_packages() -> None:
    """Raise `ImportError` if a user's module would be imported in place of one of our packages.

    Our packages have common names, so a `market.py` beside the user's script easily hides one.
    The import error that would follow does not point to that file.
    """
    install_folder = Path(__file__).parents[1]
    for package in ("backends", "market", "widgets"):
        spec = find_spec(package)
        if spec and spec.origin and Path(spec.origin).parents[1] != install_folder:
            raise ImportError(
                f"{spec.origin} hides Machine Spirits' own package `{package}`. Rename it, or "
                "move it."
            )


_refuse_shadowed_packages()
