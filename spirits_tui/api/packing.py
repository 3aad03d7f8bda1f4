"""The API's functions that write a replication package, and rebuild its exhibits."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from market.errors import InputError
from spirits_tui.api.loading import Data, as_sources, import_options
from spirits_tui.api.user_warnings import warn
from spirits_tui.runtime.packing import write_package


def pack(
    paths: Data | Iterable[Data],
    out: str | Path = "package",
    *,
    exhibits: str | Path | Mapping[str, Mapping[str, Any]] | None = None,
    title: str | None = None,
    **reading: Any,
) -> Path:
    """Write a replication package as a folder, or as a `.zip` file, and return its path.

    `paths` is anything that `load_runs` reads, and `reading` takes its keywords. `exhibits` is a
    file that declares some, or a dict such as `{"table-1": {"table": "main"}}`.
    """
    sources = as_sources([paths])
    if not sources:
        raise InputError("There is nothing to pack. Give a folder of runs, or run files.")
    package = Path(out).expanduser()
    declared = Path(exhibits) if isinstance(exhibits, str) else exhibits
    warnings: list[str] = []
    write_package(
        sources, package, warnings.append, import_options(reading, "pack"), declared, title
    )
    for warning in warnings:
        warn(warning)
    return package


def rebuild(package: str | Path, out: str | Path | None = None) -> Path:
    """Make a package's tidy data and exhibits again from its run files, and return their folder.

    That is `out`, or else a new folder `rebuilt` in the package. No code of the package is run.
    """
    # Imported late, because matplotlib is slow to load.
    from market.package import rebuild as rebuilding

    return rebuilding.rebuild(Path(package).expanduser(), Path(out).expanduser() if out else None)
