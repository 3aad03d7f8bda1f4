"""Turns the program's tables into the DataFrames that the API returns."""

import pandas as pd

from market.analysis.formats.table import Table


def as_frame(table: Table) -> pd.DataFrame:
    """Return a table as a DataFrame, with the columns that a terminal hides too."""
    frame = pd.DataFrame(table.rows, columns=list(table.all_columns))
    frame.attrs = {"title": table.title, "note": table.footnote}
    return frame


def as_frames(tables: dict[str, Table]) -> dict[str, pd.DataFrame]:
    return {name: as_frame(table) for name, table in tables.items()}
