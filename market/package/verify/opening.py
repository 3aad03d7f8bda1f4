"""Gives a package as a folder. A zip is unpacked into a temporary one, within limits."""

import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from market.errors import InputError
from market.package.manifest import MANIFEST
from market.text import abridged, composed

MAX_FILES = 500_000
MAX_BYTES = 50_000_000_000
MAX_DEPTH = 16
"""The most parts of a path. A zip inside the zip is a file like any other, and is not opened."""
MAC_FOLDER = "__MACOSX"
"""macOS adds this folder to a zip that it makes."""
# Python unpacks the other methods without a limit on memory.
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ENCRYPTED = 0x1


@contextmanager
def opened(path: Path) -> Iterator[Path]:
    """Yield the folder that holds the package's manifest. Raises `InputError` if there is none."""
    if path.is_dir():
        yield _folder_with_manifest(path, path)
        return
    if not path.is_file():
        raise InputError(f"There is no package at {path}. Check the path.")
    with tempfile.TemporaryDirectory(prefix="spirits-verify-") as temporary:
        _unpack(path, Path(temporary))
        yield _folder_with_manifest(Path(temporary), path)


def _folder_with_manifest(folder: Path, named: Path) -> Path:
    """Return the folder, or else the only one inside it, as a zip usually has."""
    if (folder / MANIFEST).is_file():
        return folder
    inner_folders = [path.parent for path in folder.glob(f"*/{MANIFEST}")]
    if len(inner_folders) == 1 and not inner_folders[0].is_symlink():
        return inner_folders[0]
    cause = f"holds {len(inner_folders)} packages" if inner_folders else f"has no {MANIFEST}"
    raise InputError(
        f"{named} is not a package, since it {cause}. Name a folder or a zip that `spirits pack` "
        "wrote."
    )


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            for member in _checked_members(archive, path, shutil.disk_usage(folder).free):
                target = folder / composed(member.filename)
                target.parent.mkdir(parents=True, exist_ok=True)
                # `zipfile` gives no more than the size that the member declares.
                with archive.open(member) as source, target.open("xb") as copy:
                    shutil.copyfileobj(source, copy)
    except (FileExistsError, NotADirectoryError) as error:
        raise _refusal(path, "it has two entries for one path") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError) as error:
        raise InputError(
            f"{path} is not a zip, or is damaged: {error}. Fetch it again, or name the package's "
            "folder."
        ) from error
    except OSError as error:
        raise InputError(
            f"Cannot unpack {path}: {error.strerror}. Unpack it yourself, and name the folder."
        ) from error


def _checked_members(
    archive: zipfile.ZipFile, path: Path, free_bytes: int
) -> list[zipfile.ZipInfo]:
    """Return the files to unpack, having checked all of them before any is written."""
    members = archive.infolist()
    if len(members) > MAX_FILES:
        raise _refusal(path, f"it has over {MAX_FILES:,} files")
    size = sum(member.file_size for member in members)
    if size > MAX_BYTES:
        raise _refusal(path, f"it would take over {MAX_BYTES / 1e9:g} GB")
    if size > free_bytes:
        raise InputError(
            f"{path} would take {size / 1e9:.1f} GB, and the temporary folder has less. Set TMPDIR "
            "to a larger disk."
        )

    files = []
    for member in members:
        problem = _problem_with(member)
        if problem:
            raise _refusal(path, f"its entry {abridged(member.filename, 80)} {problem}")
        if not member.is_dir() and not member.filename.startswith(f"{MAC_FOLDER}/"):
            files.append(member)
    return files


def _problem_with(member: zipfile.ZipInfo) -> str:
    parts = member.filename.removesuffix("/").split("/")
    if any(part in ("", ".", "..") for part in parts) or "\\" in member.filename:
        return "is not a plain path inside the package"
    if len(parts) > MAX_DEPTH:
        return f"is over {MAX_DEPTH} folders deep"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a link"
    if member.flag_bits & ENCRYPTED:
        return "needs a password"
    if member.compress_type not in METHODS:
        return "is not compressed by the usual method, Deflate"
    return ""


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is not unpacked, since {cause}. Ask for the package as `spirits pack` wrote it."
    )
