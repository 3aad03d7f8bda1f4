"""Finds the file behind a name such as a run's id or `authors`, and downloads published runs."""

import re
from pathlib import Path
from urllib.parse import unquote

from backends.home import datasets_dir, recordings_dir, runs_dir, stand_ins_dir
from market.data.importing import authors
from market.errors import InputError
from market.record.manage import find_run
from market.record.recordings import recordings
from market.record.runfile import SUFFIX

_MIRROR_URL = re.compile(
    r"(?P<scheme>https?://)"
    r"(?:(?P<login>[^/]*)@)?"  # USER:PASSWORD@
    r"(?P<host>[\w.-]+|\[[\w:.]+\])"  # a name, or an IPv6 address in brackets
    r"(?P<port>:[0-9]+)?"
    r"(?P<path>(?:/[^?#]*)?)",  # with no query, which could hold a token
    re.IGNORECASE,
)


def fetch(name: str, source: str | None = None) -> Path:
    """Download published runs unless they are already here, and return their file.

    `source` is the address of a mirror to download from.
    """
    if name.lower() != authors.NAME:
        raise InputError(f"There are no data called '{name}'. The only choice is {authors.NAME}.")
    if is_fetched():
        return _authors_file()
    address, login = _split_off_login(source or authors.SOURCE)
    return authors.fetch(datasets_dir(), address, login)


def _split_off_login(url: str) -> tuple[str, tuple[str, str] | None]:
    """Split a mirror's URL into its address and, if it has them, its user name and password.

    Errors and logs may repeat the address, so no part of a password may stay in it.
    """
    parts = _MIRROR_URL.fullmatch(url.strip())
    # In `https://me:12/secret@host`, what looks like a port and a path may be a password.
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
    """Return the path that a command's argument stands for.

    An existing path stands for itself. A bare name may also be a run in the user's data folder, a
    shipped recording or `authors`. A name that matches nothing is returned as a path, for the
    caller to report when it cannot read it.
    """
    path = name.expanduser()
    is_bare_name = len(name.parts) == 1
    if path.exists() or not is_bare_name:
        return path

    run_file = runs_dir() / f"{name.name.removesuffix(SUFFIX)}{SUFFIX}"
    if run_file.exists():
        return run_file
    if name.name in recordings():
        return recordings()[name.name].unpack(recordings_dir())
    if name.name == authors.NAME:
        return _authors_file()
    # A renamed run is looked for last, because that reads the header of every run file.
    return find_run(runs_dir(), name.name) or path


def _authors_file() -> Path:
    """Return the file of the runs behind the paper, or raise if it has not been downloaded."""
    if not is_fetched():
        raise InputError(
            f"The authors' runs are not on this machine. `spirits data fetch {authors.NAME}` "
            "downloads them."
        )
    return datasets_dir() / authors.FILE_NAME


def fetched_file() -> Path | None:
    """Return the file of the runs behind the paper, or `None` if it has not been downloaded."""
    return _authors_file() if is_fetched() else None


def is_fetched() -> bool:
    """Return whether the runs behind the paper have been downloaded."""
    return (datasets_dir() / authors.FILE_NAME).exists()


def stand_in_file(name: str) -> Path:
    """Return the file of the stand-in for one of the paper's models, fitting it on first use."""
    path = stand_ins_dir() / f"{name}.json"
    if not path.exists():
        # Imported late to keep start-up fast.
        from market.fitting.store import fit_to_authors_runs

        try:
            fit_to_authors_runs(name, _authors_file(), path)
        except InputError as error:
            raise InputError(f"standin:{name} is fitted to the paper's runs. {error}") from error
    return path
