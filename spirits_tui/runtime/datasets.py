"""Published data that a name stands for, once the user has fetched them."""

from pathlib import Path

from backends.home import datasets_dir
from market.data.importing import authors
from market.errors import InputError


def fetch(name: str, source: str | None = None) -> Path:
    """The data's file. Data that are already there are not downloaded again."""
    if name.lower() != authors.NAME:
        raise InputError(f"There are no data called '{name}'. The only choice is {authors.NAME}.")
    path = datasets_dir() / authors.FILE_NAME
    return path if path.exists() else authors.fetch(datasets_dir(), source or authors.SOURCE)


def locate(path: Path) -> Path:
    """The path itself, unless nothing is there and it is the name of published data."""
    if path.exists() or str(path) != authors.NAME:
        return path
    if not is_fetched():
        raise InputError(
            f"The authors' runs are not on this machine. `spirits data fetch {authors.NAME}` "
            "downloads them."
        )
    return datasets_dir() / authors.FILE_NAME


def is_fetched() -> bool:
    return (datasets_dir() / authors.FILE_NAME).exists()
