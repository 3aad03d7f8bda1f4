"""What commands print: results on standard output, and progress and warnings on standard error."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from market.errors import InputError
from market.files import write_all_new
from market.text import without_controls

if TYPE_CHECKING:
    from market.analysis.formats.table import Table

Style = Literal["table", "json", "csv", "markdown", "latex", "journal"]


def say(text: str) -> None:
    """Print a message on standard error, without any control characters that it may hold."""
    # The terminal may be gone, which is no reason to stop a run or to crash.
    with suppress(OSError):
        print(without_controls(text), file=sys.stderr)


def print_result(pieces: Iterable[str]) -> None:
    """Write text to standard output, adding no newlines.

    If the output is redirected to a full disk, this raises `InputError`, because that is for the
    user to mend and is no fault in this program.
    """
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        raise  # `cli.main` ends quietly on this one
    except OSError as error:
        discard_further_output()
        raise InputError(
            f"Cannot write the output: {error.strerror}. It is incomplete. Free some space, or "
            "send it elsewhere."
        ) from error


def discard_further_output() -> None:
    """Point standard output at the null device, after a write to it has failed.

    Otherwise Python would try to flush it again as it exits, and print a second error.
    """
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_json(value: object) -> None:
    print_result([json.dumps(value, indent=2), "\n"])


def print_table(table: "Table", style: Style = "table", caption: str | None = None) -> None:
    """Print a table in the given format. A `caption` replaces its title."""
    # Imported late to keep start-up fast.
    from market.analysis.formats.writers import render

    table = replace(table, title=caption or table.title)
    print_result([render(table, style, shutil.get_terminal_size().columns), "\n"])


def print_tables(tables: Mapping[str, "Table"], style: Style) -> None:
    """Print tables one after another, or in JSON as one object with each one's note and rows."""
    if style == "json":
        document = {}
        for name, table in tables.items():
            document[name] = {"note": table.footnote, "rows": table.rows}
        print_json(document)
        return
    for index, table in enumerate(tables.values()):
        if index > 0:
            print()
        print_table(table, style)


def write_new_files(files: Mapping[Path, bytes]) -> None:
    """Write files and print their paths. If any exists or cannot be written, none is written."""
    write_all_new({path.expanduser(): content for path, content in files.items()})
    for path in files:
        print(path)
