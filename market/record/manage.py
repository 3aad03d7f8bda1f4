"""Renames, deletes and finds run files. A run that another process is playing is never changed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from market.errors import InputError
from market.files import refuse_if_exists
from market.record.lines import EXISTING_FILE, LineWriter
from market.record.runfile import SUFFIX, read_header
from market.text import one_line

MAX_NAME_LENGTH = 80
PATH_SEPARATORS = frozenset("/\\:")


def rename_run(path: Path, name: str) -> Path:
    """Rename a run's file and return its new path. Commands then take the name like the run's id.

    The file's content, including the id, stays as it is.
    """
    name = one_line(name).removesuffix(SUFFIX)
    has_valid_length = 0 < len(name) <= MAX_NAME_LENGTH
    if not has_valid_length or name.startswith(".") or set(name) & PATH_SEPARATORS:
        raise InputError(
            f"A name has 1 to {MAX_NAME_LENGTH} characters, with no slash, colon or leading dot."
        )
    new_path = path.with_name(name + SUFFIX)
    if new_path != path:
        refuse_if_exists(new_path)
        with _locked(path):
            path.rename(new_path)
    return new_path


def delete_run(path: Path) -> None:
    with _locked(path):
        path.unlink()


def find_run(folder: Path, run_id: str) -> Path | None:
    """Return the file in `folder` that holds the run with this id, whatever it has been named."""
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(InputError):  # the folder may hold other or damaged files
            if read_header(path).id == run_id:
                return path
    return None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Hold the lock that a playing run holds, and turn an `OSError` into a message."""
    with closing(LineWriter(path, EXISTING_FILE)):
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot change {path}: {error.strerror}. Check its folder."
            ) from error
