"""Naming and deleting run files. Neither touches a run that another process is playing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from market.errors import InputError
from market.files import refuse_existing
from market.record.lines import LineWriter
from market.record.runfile import SUFFIX, read_header
from market.text import one_line

LONGEST_NAME = 80


def rename_run(path: Path, name: str) -> Path:
    """Give a run's file a name, which commands then take like its id. The run is not changed."""
    name = one_line(name).removesuffix(SUFFIX)
    if not 0 < len(name) <= LONGEST_NAME or name.startswith(".") or set(name) & set("/\\:"):
        raise InputError(
            f"A name has 1 to {LONGEST_NAME} characters, with no slash, colon or leading dot."
        )
    renamed = path.with_name(name + SUFFIX)
    if renamed != path:
        refuse_existing(renamed)
        with _locked(path):
            path.rename(renamed)
    return renamed


def delete_run(path: Path) -> None:
    with _locked(path):
        path.unlink()


def find_run(folder: Path, run_id: str) -> Path | None:
    """The file in `folder` that holds the run with this id, whatever it has been named."""
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(InputError):
            if read_header(path).id == run_id:
                return path
    return None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with closing(LineWriter(path, 0)):
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot change {path}: {error.strerror}. Check its folder."
            ) from error
