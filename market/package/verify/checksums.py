"""Checks that a package has the files that its manifest lists, unchanged, and looks for others."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from market.files import read_text
from market.package.manifest import (
    CHECKSUMS,
    MANIFEST,
    MAX_MANIFEST_BYTES,
    Manifest,
    sha256_of_file,
)
from market.package.verify.findings import Difference, Differs, Verification
from market.package.verify.opening import MAX_DEPTH
from market.text import composed, some_of

LEFT_BY_SYSTEMS = (".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__")
"""File browsers and Python leave these wherever they look. Nothing here reads them."""


def check_files(folder: Path, manifest: Manifest, result: Verification) -> None:
    """Raise `Differs` for a file that is changed, missing or unlisted.

    A file that was added beside the package's own folders, such as a licence, is only reported.
    """
    for name in manifest.editable:
        if "/" in name or not name.endswith(".md"):
            raise Differs(Difference(MANIFEST, f"it exempts {name} from having a checksum"))
    for name in (MANIFEST, CHECKSUMS, *manifest.editable):
        _require_plain_file(folder, name)

    for name, expected in manifest.files.items():
        _require_plain_file(folder, name)
        found = sha256_of_file(folder / name)
        if found != expected:
            raise Differs(
                Difference(name, _how_it_changed(folder / name, expected), expected, found)
            )
        result.checked["files, against their checksums"] += 1
    _check_list_of_checksums(folder, manifest)

    additions = _additions(folder, manifest)
    if manifest.editable:
        kind = f"files that the author completes ({some_of(manifest.editable)})"
        result.unchecked[kind] += len(manifest.editable)
    if additions:
        kind = f"files and folders that were added after packing ({some_of(additions)})"
        result.unchecked[kind] += len(additions)


def _require_plain_file(folder: Path, name: str) -> None:
    path = folder
    for part in name.split("/"):
        path /= part
        # A link could lead out of the package, to a file that its readers will not get.
        if path.is_symlink():
            link = path.relative_to(folder).as_posix()
            raise Differs(Difference(link, "it is a link, and a package has none"))
    if not path.is_file():
        raise Differs(Difference(name, "the file is missing"))


def _how_it_changed(path: Path, expected: str) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for line in file:
            digest.update(line.replace(b"\r\n", b"\n"))
    if digest.hexdigest() == expected:
        return (
            "its line ends were changed to CRLF, as git can do on Windows. Fetch it again with "
            "core.autocrlf off"
        )
    return "the file has changed since it was packed, and has another SHA-256"


def _check_list_of_checksums(folder: Path, manifest: Manifest) -> None:
    """Check that `sha256sum -c` would test just what the manifest lists, and the manifest too."""
    listed = {}
    for line in read_text(folder / CHECKSUMS, MAX_MANIFEST_BYTES).splitlines():
        sha256, _, name = line.strip().partition(" ")
        if sha256:
            listed[name.lstrip(" *")] = sha256

    expected = manifest.files | {MANIFEST: sha256_of_file(folder / MANIFEST)}
    for name in expected | listed:
        if listed.get(name) == expected.get(name):
            continue
        if name == MANIFEST:
            what = f"it does not have the SHA-256 that {CHECKSUMS} gives it"
            raise Differs(Difference(MANIFEST, what, listed.get(name, "nothing"), expected[name]))
        what = f"it disagrees with the manifest about {name}"
        values = expected.get(name, "nothing"), listed.get(name, "nothing")
        raise Differs(Difference(CHECKSUMS, what, *values))


def _additions(folder: Path, manifest: Manifest) -> list[str]:
    """Return what was added at the top. Raises `Differs` for a file in the package's folders."""
    listed = {MANIFEST, CHECKSUMS, *manifest.editable, *manifest.files}
    own_folders = {name.partition("/")[0] for name in listed if "/" in name}
    additions = []
    for path in sorted(folder.iterdir()):
        if path.name in own_folders:
            for name in _files_under(path, path.name):
                if name not in listed:
                    raise Differs(Difference(name, "the manifest does not list this file"))
        elif path.name not in listed and path.name not in LEFT_BY_SYSTEMS:
            additions.append(path.name)
    return additions


def _files_under(folder: Path, folder_name: str) -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        name = f"{folder_name}/{composed(path.name)}"
        if path.name in LEFT_BY_SYSTEMS or path.name.startswith("._"):
            continue
        if path.is_dir() and not path.is_symlink() and name.count("/") < MAX_DEPTH:
            yield from _files_under(path, name)
        else:
            yield name
