"""The options of every command that reads runs or outside data."""

import functools
import inspect
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from market.data.importing.options import ForecastsFor, ImportOptions
from market.data.sources import load_states
from market.economy import EconomyName
from market.numbers import Decimal
from market.record.state import RunState
from market.settings.plan import parse_assignments
from market.text import one_line
from spirits_tui.cli.output import print_result
from spirits_tui.cli.stderr import say
from spirits_tui.runtime import datasets

if TYPE_CHECKING:
    from market.analysis.formats.table import Table
    from market.analysis.groups.grouping import Group

Style = Literal["table", "json", "csv", "markdown", "latex", "journal"]
Errors = Literal["robust", "classic", "hc3", "hac"]

Paths = Annotated[
    list[Path], typer.Argument(help="Run files, run ids, folders, outside data, or `authors`.")
]
By = Annotated[
    str, typer.Option(metavar="COLUMN", help="The label to group by, or several with commas.")
]
Where = Annotated[
    list[str] | None, typer.Option(metavar="LABEL=VALUE", help="Keep matching runs. Also != and *.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column of the data."),
]
DecimalMark = Annotated[
    Decimal | None, typer.Option(help="The data's decimal mark, if it is ambiguous.")
]
Interest = Annotated[float | None, typer.Option(help="Of outside data: else the file's own.")]
Dividend = Annotated[float | None, typer.Option(help="Of outside data: else the file's own.")]
Fundamental = Annotated[
    float | None,
    typer.Option(help="Of outside data: else the file's own, or 60 if its forecasts confirm that."),
]
Feedback = Annotated[
    EconomyName | None, typer.Option(help="Of outside data: else the file's own, or asset.")
]
Horizon = Annotated[
    int | None, typer.Option(min=1, max=2, help="Of outside data: periods ahead of a forecast.")
]
Slope = Annotated[float | None, typer.Option(help="Of outside data with another economy.")]
PriceNoise = Annotated[float | None, typer.Option(min=0, help="Of outside data: its price's s.d.")]
PricesOnly = Annotated[
    bool, typer.Option("--prices-only", help="Read no forecasts from outside data.")
]
Timing = Annotated[
    ForecastsFor, typer.Option(help="Which period the forecast in a row of outside data is of.")
]
Missing = Annotated[
    list[str] | None,
    typer.Option(metavar="CELL", help="What marks a missed forecast, such as -99."),
]
Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Of text that is neither Unicode nor Windows-1252."),
]
Periods = Annotated[
    str | None,
    typer.Option(metavar="FIRST-LAST", help="Of outside data: read only these, as in 4-53 or 4-."),
]
Labels = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of labels, with a row for each run.")
]
BiasLevel = Annotated[float, typer.Option(min=1e-9, max=0.5, help="The level of the bias test.")]
BiasErrors = Annotated[
    Errors, typer.Option(help="The bias test's errors. `classic` is the plain F-test.")
]
Unfinished = Annotated[
    bool, typer.Option("--include-unfinished", help="Average unfinished runs as far as played.")
]
Chosen = Annotated[
    list[str] | None,
    typer.Option("--group", metavar="NAME", help="Only this group, in this order. Repeatable."),
]
Names = Annotated[
    list[str] | None,
    typer.Option("--name", metavar="OLD=NEW", help="What to call a group. Repeatable."),
]
Caption = Annotated[str | None, typer.Option(metavar="TEXT", help="In place of the table's title.")]
Sides = Annotated[
    Literal["two-sided", "greater", "less"], typer.Option(help="`greater` tests A above B.")
]
Json = Annotated[bool, typer.Option("--json", help="Short for --format json.")]
Format = Annotated[Style, typer.Option("--format", help="How to print it.")]


class Inputs:
    """Reads what a command line names, and says and keeps every warning."""

    def __init__(
        self,
        paths: Paths,
        columns: Columns = None,
        decimal: DecimalMark = None,
        interest: Interest = None,
        dividend: Dividend = None,
        fundamental: Fundamental = None,
        prices_only: PricesOnly = False,
        forecasts_for: Timing = "same",
        missing: Missing = None,
        encoding: Encoding = None,
        labels: Labels = None,
        economy: Feedback = None,
        horizon: Horizon = None,
        slope: Slope = None,
        price_noise: PriceNoise = None,
        periods: Periods = None,
    ) -> None:
        self.paths = [datasets.locate(path) for path in paths]
        self.options = ImportOptions(
            columns=parse_assignments(columns or []),
            decimal=decimal,
            interest=interest,
            dividend=dividend,
            fundamental=fundamental,
            prices_only=prices_only,
            forecasts_for=forecasts_for,
            missing=missing or (),
            encoding=encoding,
            labels=labels and labels.expanduser(),
            economy=economy,
            horizon=horizon,
            slope=slope,
            price_noise=price_noise,
            periods=periods,
        )
        self.warnings: list[str] = []

    def warn(self, text: str) -> None:
        self.warnings.append(text)
        say(f"Warning: {one_line(text)}")

    def states(self) -> Iterator[RunState]:
        return load_states(self.paths, self.options, self.warn)

    def groups(
        self,
        by: str = "group",
        where: list[str] | None = None,
        level: float = 0.05,
        errors: Errors = "robust",
        unfinished: bool = False,
        chosen: list[str] | None = None,
        names: list[str] | None = None,
    ) -> list["Group"]:
        from market.analysis.groups.grouping import make_groups
        from market.analysis.measures.bias import BiasTest
        from market.analysis.measures.series import Series
        from market.analysis.tables.arrange import arrange, read_names

        groups = make_groups(
            map(Series.of, self.states()), by, where or (), BiasTest(level, errors), unfinished
        )
        groups = arrange(groups, chosen or (), read_names(names or (), groups))
        for warning in (warning for group in groups for warning in group.warnings()):
            self.warn(warning)
        return groups


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the arguments of `Inputs`, and calls it with them in place of its first."""
    paths, *options = inspect.signature(Inputs).parameters.values()
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def with_inputs(**given: Any) -> None:
        command(Inputs(**{each.name: given.pop(each.name) for each in (paths, *options)}), **given)

    parameters = [paths, *own, *options]
    vars(with_inputs)["__signature__"] = inspect.Signature(parameters)
    with_inputs.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_inputs


def print_table(table: "Table", style: Style = "table", caption: str | None = None) -> None:
    from market.analysis.formats.writers import render

    table = replace(table, title=caption or table.title)
    print_result([render(table, style, shutil.get_terminal_size().columns), "\n"])


def print_json(value: object) -> None:
    print_result([json.dumps(value, indent=2), "\n"])


def print_tables(tables: Mapping[str, "Table"], style: Style) -> None:
    """One after another, or in JSON as one object that also keeps their notes."""
    if style == "json":
        print_json(
            {name: {"note": table.footnote, "rows": table.rows} for name, table in tables.items()}
        )
        return
    for index, table in enumerate(tables.values()):
        if index:
            print()
        print_table(table, style)
