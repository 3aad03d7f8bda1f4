"""Finds a class's folder, and reads what an earlier process left in it."""

import base64
import hmac
import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from market import __version__
from market.classroom.journal import Entry, Journal, Opened, Switched, read_journal
from market.classroom.terms import Terms, changes_to_class
from market.data.class_files import JOURNAL, PEOPLE_LIST
from market.errors import InputError
from market.record.runfile import SUFFIX
from market.settings.plan import Plan

TOKEN_BYTES = 18
HOURS_TO_CARRY_ON = 6
"""Without a folder being named, a class that crashed is taken up only if it did so this lately."""


def new_token() -> str:
    return secrets.token_urlsafe(TOKEN_BYTES)


def token_from(key: str, header: Opened) -> str:
    """Return the token that a caller's secret key always gives in this class."""
    digest = hmac.digest(header.host_token.encode(), key.encode(errors="replace"), "sha256")
    return base64.urlsafe_b64encode(digest[:TOKEN_BYTES]).decode()


def default_folder(parent: Path, plan: Plan, terms: Terms) -> Path:
    """Return this very class's folder in `parent` if it has just crashed, or else a new one."""
    for path in sorted(parent.glob(f"class-*/{JOURNAL}"), reverse=True):
        if time.time() - path.stat().st_mtime > HOURS_TO_CARRY_ON * 3600:
            continue
        with suppress(InputError):  # it is damaged, or another process is hosting it
            Journal(path).close()
            entries, _ = read_journal(path)
            if entries and entries[-1] != Switched(to="closed"):
                _require_same_class(entries, plan, terms, path.parent)
                return path.parent
    return parent / _new_id()


def open_folder(folder: Path, plan: Plan, terms: Terms) -> tuple[Journal | None, list[Entry]]:
    """Return the folder's journal, locked, and its entries.

    A new class has only its header, and no journal yet. So nothing is written until its seats have
    passed their checks, and a mistyped command does not claim the folder.
    """
    if (folder / JOURNAL).exists():
        journal, entries = Journal.reopen(folder / JOURNAL)
        try:
            if entries:
                _require_same_class(entries, plan, terms, folder)
                return journal, entries
        except InputError:
            journal.close()
            raise
        journal.close()  # a crash came before the header was written

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a class needs a folder. Choose another --out.")
    in_the_way = [*folder.glob(f"group-*{SUFFIX}"), *folder.glob(PEOPLE_LIST)]
    if in_the_way:
        raise InputError(
            f"{folder} has {min(in_the_way).name} but no {JOURNAL}, so no class can carry on "
            "there, and nothing is overwritten. Choose another --out."
        )
    return None, [_new_header(plan, terms)]


def create_journal(folder: Path, header: Opened) -> Journal:
    journal, entries = Journal.reopen(folder / JOURNAL)
    try:
        if entries:
            raise InputError(f"Another class has just opened in {folder}. Choose another --out.")
        journal.add(header)
    except InputError:
        journal.close()
        raise
    return journal


def _new_id() -> str:
    return f"class-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def _new_header(plan: Plan, terms: Terms) -> Opened:
    return Opened(
        id=_new_id(),
        created=datetime.now(UTC),
        version=__version__,
        name=plan.name,
        settings=plan.settings,
        templates=plan.templates,
        terms=terms,
        host_token=new_token(),
        projector_token=new_token(),
    )


def _require_same_class(entries: list[Entry], plan: Plan, terms: Terms, folder: Path) -> None:
    header = entries[0]
    assert isinstance(header, Opened)
    changes = changes_to_class(header.plan, header.terms, plan, terms)
    if changes:
        raise InputError(
            f"{folder} holds a class that was opened with another command. This one has "
            f"{'; '.join(changes)}. Repeat the first command to carry on, or choose another --out."
        )
