"""Puts the software into a package: Machine Spirits as a wheel, pinned libraries, and a script.

Machine Spirits is on no package index, where anyone could register its name. So the requirements
name the wheel's file, and the wheel is made here from the code that is running, with no network.
"""

import base64
import hashlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

from market import __version__
from market.errors import InputError
from market.study.environment import (
    DISTRIBUTION,
    INSTALL_FOLDER,
    own_requirements,
    this_environment,
)

PACKAGES = ("backends", "market", "spirits_tui", "widgets")
# Only these are taken, so that nothing else that lies in a source tree gets in.
SOURCE_SUFFIXES = frozenset(
    {".py", ".toml", ".jinja", ".csv", ".xz", ".tcss", ".c", ".cmake"}
    | {".html", ".css", ".js", ".svg", ".md", ".LICENSE"}
)
EXTRAS = ("local", "cluster")
ZIP_DATE = (2000, 1, 1, 0, 0, 0)
"""A fixed date for the wheel's files, so that the same code gives the same bytes."""

_WHEEL_STEM = f"{DISTRIBUTION.replace('-', '_')}-{__version__}"
WHEEL = f"code/{_WHEEL_STEM}-py3-none-any.whl"

REBUILD_SCRIPT = '''\
"""Rebuilds the tidy data and every exhibit from the run files. It needs no network, model or key.

    python rebuild.py [FOLDER]

The results go into FOLDER, or a new folder `rebuilt`. Nothing in the package is changed.
"""

import sys
from pathlib import Path

try:
    from spirits_tui import api
except ImportError as error:
    sys.exit(f"{error}. In the package's folder, run: pip install -r requirements.txt")

if __name__ == "__main__":
    try:
        folder = api.rebuild(Path(__file__).parent, *sys.argv[1:2])
    except api.InputError as error:
        sys.exit(f"Error: {error}")
    print(f"Rebuilt in {folder}")
'''


def write_software(package: Path) -> None:
    environment = this_environment()
    if not environment.libraries:
        raise InputError(
            "This copy of Machine Spirits does not say which libraries it needs, so they cannot be "
            "pinned. Install it with pip, and try again."
        )
    lines = [
        f"# Install from this folder, with Python {environment.python}.",
        "# Machine Spirits is on no package index. It comes from the file below.",
        f"./{WHEEL}",
        *(f"{name}=={version}" for name, version in environment.libraries.items()),
    ]
    (package / "requirements.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (package / "rebuild.py").write_text(REBUILD_SCRIPT, "utf-8")
    _write_wheel(package / WHEEL)


def _write_wheel(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    record_name = f"{_WHEEL_STEM}.dist-info/RECORD"
    record = []
    with zipfile.ZipFile(path, "x") as wheel:
        for name, content in _wheel_files():
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
            record.append(f"{name},sha256={digest.rstrip('=')},{len(content)}\n")
            wheel.writestr(_zip_entry(name), content)
        wheel.writestr(_zip_entry(record_name), "".join([*record, f"{record_name},,\n"]))


def _zip_entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, ZIP_DATE)
    entry.compress_type = zipfile.ZIP_DEFLATED
    entry.external_attr = 0o100644 << 16  # a plain file that all may read
    return entry


def _wheel_files() -> Iterator[tuple[str, bytes]]:
    for package in PACKAGES:
        for file in sorted((INSTALL_FOLDER / package).rglob("*")):
            name = file.relative_to(INSTALL_FOLDER).as_posix()
            if file.suffix in SOURCE_SUFFIXES and "/." not in name and file.is_file():
                yield name, file.read_bytes()

    metadata = [
        "Metadata-Version: 2.1",
        f"Name: {DISTRIBUTION}",
        f"Version: {__version__}",
        "Requires-Python: >=3.11",
        *(f"Provides-Extra: {extra}" for extra in EXTRAS),
    ]
    for requirement in own_requirements():
        if 'extra == "dev"' not in str(requirement):
            metadata.append(f"Requires-Dist: {requirement}")
    descriptions = {
        "METADATA": metadata,
        "WHEEL": [
            "Wheel-Version: 1.0",
            "Generator: spirits pack",
            "Root-Is-Purelib: true",
            "Tag: py3-none-any",
        ],
        "entry_points.txt": ["[console_scripts]", "spirits = spirits_tui.__main__:main"],
    }
    for name, lines in descriptions.items():
        yield f"{_WHEEL_STEM}.dist-info/{name}", ("\n".join(lines) + "\n").encode()
