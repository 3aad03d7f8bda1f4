"""Cutting a table down to the columns that the user chose."""

from collections.abc import Sequence
from dataclasses import replace

from market.analysis.formats.display import HEADINGS
from market.analysis.formats.journal_table import KEY_COLUMNS
from market.analysis.formats.table import Table
from market.errors import InputError, suggest


def with_columns(table: Table, written: Sequence[str]) -> Table:
    """Return the table with only these columns, in this order. With none, it is unchanged.

    Each item is a column's name or heading, or several with commas between them. The columns that
    say what a row is about always stay, and come first unless they are named.
    """
    names = [name.strip() for name in ",".join(written).split(",") if name.strip()]
    if not names:
        return table
    chosen = list(dict.fromkeys(_find_column(table, name) for name in names))
    keys = [column for column in table.columns if column in KEY_COLUMNS and column not in chosen]
    return replace(table, columns=(*keys, *chosen), details=())


def _find_column(table: Table, name: str) -> str:
    if name in table.all_columns:
        return name
    matches = []
    for column in table.all_columns:
        if name.lower() in (column.lower(), HEADINGS.get(column, column).lower()):
            matches.append(column)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"Several columns are headed '{name}'. Write {' or '.join(matches)}.")
    if "=" in name:
        raise InputError(
            f"--columns chooses a table's columns, and there is no '{name}'. To say which column "
            f"of a data file holds what, write --column {name}."
        )
    raise InputError(f"The table has no column '{name}'. {suggest(name, table.all_columns)}")
