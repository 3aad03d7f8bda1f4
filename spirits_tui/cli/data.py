"""The options of every command that reads runs or outside data."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from market.importing.options import ImportOptions
from market.numbers import Decimal
from market.plan import parse_assignments
from market.sources import load_states
from market.state import RunState
from spirits_tui.cli.common import find_run
from spirits_tui.speech import say

if TYPE_CHECKING:
    from market.analysis.groups import Group
    from market.analysis.tables import Table

Style = Literal["table", "json", "csv", "markdown", "latex"]
Errors = Literal["classic", "hc3", "hac"]

Paths = Annotated[list[Path], typer.Argument(help="Run files, run ids, folders, or CSV, Parquet or xlsx data.")]
By = Annotated[str, typer.Option(metavar="COLUMN", help="The label to group by, or several with commas.")]
Where = Annotated[list[str] | None, typer.Option(metavar="LABEL=VALUE", help="Keep matching runs. Also != and *.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="ROLE=NAME", help="Name a column of the data.")]
DecimalMark = Annotated[Decimal | None, typer.Option(help="The data's decimal mark, if it is ambiguous.")]
Interest = Annotated[float, typer.Option(help="Of outside data; run files have their own.")]
Dividend = Annotated[float, typer.Option(help="Of outside data; run files have their own.")]
BiasLevel = Annotated[float, typer.Option(min=1e-9, max=0.5, help="The level of the bias test.")]
BiasErrors = Annotated[Errors, typer.Option(help="The bias test's error model.")]
Unfinished = Annotated[bool, typer.Option("--include-unfinished", help="Count unfinished runs in the means.")]
Json = Annotated[bool, typer.Option("--json", help="Short for --format json.")]
Format = Annotated[Style, typer.Option("--format", help="How to print it.")]


class Inputs:
    """Reads what a command line names, and says and keeps every warning."""

    def __init__(
        self,
        paths: list[Path],
        columns: list[str] | None = None,
        decimal: Decimal | None = None,
        interest: float = 0.05,
        dividend: float = 3.0,
    ) -> None:
        self.paths = [find_run(path) for path in paths]
        self.options = ImportOptions(parse_assignments(columns or []), decimal, interest, dividend)
        self.warnings: list[str] = []

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        say(f"Warning: {text}")

    def states(self) -> Iterator[RunState]:
        return load_states(self.paths, self.options, self.warn)

    def groups(
        self,
        by: str = "group",
        where: list[str] | None = None,
        level: float = 0.05,
        errors: Errors = "classic",
        unfinished: bool = False,
    ) -> list["Group"]:
        from market.analysis.bias import BiasTest
        from market.analysis.groups import make_groups
        from market.analysis.series import Series

        groups = make_groups(map(Series.of, self.states()), by, where or (), BiasTest(level, errors), unfinished)
        for warning in (warning for group in groups for warning in group.warnings()):
            self.warn(warning)
        return groups


def print_table(table: "Table", style: Style = "table") -> None:
    from market.analysis.formats import render

    print(render(table, style, shutil.get_terminal_size().columns))


def print_tables(tables: Mapping[str, "Table"], style: Style) -> None:
    """One after another, or in JSON as one object that also keeps their notes."""
    if style == "json":
        print(json.dumps({name: {"note": table.note, "rows": table.rows} for name, table in tables.items()}, indent=2))
        return
    for index, table in enumerate(tables.values()):
        print(end="\n" * bool(index))
        print_table(table, style)
