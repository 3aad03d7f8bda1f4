"""Makes a folder, or a zip of one, appear whole or not at all."""

import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from market.errors import InputError
from market.files import refuse_if_exists


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill. If the block ends well it becomes `path`, or a zip there."""
    refuse_if_exists(path)
    workspace = path.absolute().with_name(f".{secrets.token_hex(8)}.part")
    try:
        folder = workspace / "content"
        folder.mkdir(parents=True)
        yield folder
        result = folder
        if is_zip(path):
            result = workspace / "content.zip"
            _zip(folder, result, path.stem)
        # A rename would replace a file, or an empty folder, that has appeared meanwhile.
        refuse_if_exists(path)
        result.rename(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Free some space, or choose another place."
        ) from error
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def _zip(folder: Path, archive: Path, top_folder: str) -> None:
    with zipfile.ZipFile(archive, "x", zipfile.ZIP_DEFLATED) as zipped:
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                zipped.write(file, f"{top_folder}/{file.relative_to(folder).as_posix()}")
