"""The data that a name stands for: published runs, once fetched, and what is kept here."""

import re
from pathlib import Path
from urllib.parse import unquote

from backends.home import datasets_dir, recordings_dir, runs_dir, stand_ins_dir
from market.data.importing import authors
from market.errors import InputError
from market.record.recordings import recordings
from market.record.runfile import SUFFIX
from market.record.shelf import find_run

_MIRROR = re.compile(
    r"(?P<scheme>https?://)(?:(?P<login>[^/]*)@)?(?P<host>[\w.-]+|\[[\w:.]+\])(?P<port>:[0-9]+)?"
    r"(?P<path>(?:/[^?#]*)?)",
    re.I,
)


def fetch(name: str, source: str | None = None) -> Path:
    """The data's file. Data that are already there are not downloaded again."""
    if name.lower() != authors.NAME:
        raise InputError(f"There are no data called '{name}'. The only choice is {authors.NAME}.")
    path = datasets_dir() / authors.FILE_NAME
    if path.exists():
        return path
    address, login = _without_login(source or authors.SOURCE)
    return authors.fetch(datasets_dir(), address, login)


def _without_login(url: str) -> tuple[str, tuple[str, str] | None]:
    """A mirror's address, which errors and logs may repeat, and apart from it any password."""
    parts = _MIRROR.fullmatch(url.strip())
    # An @ after something like a port may end a password that has a / in it.
    if not parts or ("@" in parts["path"] and (parts["port"] or parts["login"])):
        raise InputError(
            "Write a mirror's address as https://HOST/PATH or https://USER:PASSWORD@HOST/PATH, "
            "with no query. In the password or the path, write / as %2F and @ as %40."
        )
    address = f"{parts['scheme']}{parts['host']}{parts['port'] or ''}{parts['path']}"
    if parts["login"] is None:
        return address, None
    user, _, password = parts["login"].partition(":")
    return address, (unquote(user), unquote(password))


def locate(name: Path) -> Path:
    """A path as given, or else the user's run with that id, a recording, or published data."""
    path = name.expanduser()
    if path.exists() or len(name.parts) != 1:
        return path
    if (stored := runs_dir() / f"{name.name.removesuffix(SUFFIX)}{SUFFIX}").exists():
        return stored
    if name.name in recordings():
        return recordings()[name.name].unpack(recordings_dir())
    if name.name == authors.NAME:
        return _authors_file()
    return find_run(runs_dir(), name.name) or path


def _authors_file() -> Path:
    if not is_fetched():
        raise InputError(
            f"The authors' runs are not on this machine. `spirits data fetch {authors.NAME}` "
            "downloads them."
        )
    return datasets_dir() / authors.FILE_NAME


def is_fetched() -> bool:
    return (datasets_dir() / authors.FILE_NAME).exists()


def stand_in_file(name: str) -> Path:
    """Of one of the paper's models. It is fitted to the authors' runs on first use."""
    path = stand_ins_dir() / f"{name}.json"
    if not path.exists():
        from market.fitting.store import fit_to_the_authors

        try:
            fit_to_the_authors(name, _authors_file(), path)
        except InputError as error:
            raise InputError(f"standin:{name} is fitted to the paper's runs. {error}") from error
    return path
