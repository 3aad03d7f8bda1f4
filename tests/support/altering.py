"""Alters a package as someone would who wanted the change to go unseen."""

import json
import shutil
from contextlib import contextmanager

from market.package.manifest import read_manifest, seal


def copy_of(package, folder):
    return shutil.copytree(package, folder / "copy")


def mend_checksums(package, **manifest_changes):
    seal(package, read_manifest(package).model_copy(update=manifest_changes))


def replace_once(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@contextmanager
def entries_of(path):
    """Yield a run file's entries as dicts, and write them back."""
    entries = [json.loads(line) for line in path.read_text().splitlines()]
    yield entries
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def find(entries, event, **fields):
    """Return the first entry of a kind that has these values."""
    wanted = ({"event": event} | fields).items()
    return next(entry for entry in entries if wanted <= entry.items())
