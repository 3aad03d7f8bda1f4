"""Makes a package's tidy data and exhibits again from its run files, for its `rebuild.py`."""

import itertools
import os
from pathlib import Path

from market.package.exhibits import write_exhibit
from market.package.manifest import read_manifest
from market.package.tidy import write_tidy_data
from market.package.whole_folder import new_folder

REBUILT_FOLDER = "rebuilt"


def rebuild(package: Path, out: Path | None = None) -> Path:
    """Write the derived files under `out`, at the paths that they have in the package.

    Without `out` they go into a new folder in the package: `rebuilt`, `rebuilt-2` and so on.
    """
    manifest = read_manifest(package)
    out = out or _free_folder(package)
    with new_folder(out) as folder:
        maker = write_tidy_data(package, manifest.runs, folder)
        for exhibit in manifest.exhibits:
            write_exhibit(folder, exhibit.name, exhibit.declaration, maker)
    return out


def _free_folder(package: Path) -> Path:
    path = package / REBUILT_FOLDER
    numbers = itertools.count(2)
    while os.path.lexists(path):
        path = package / f"{REBUILT_FOLDER}-{next(numbers)}"
    return path
